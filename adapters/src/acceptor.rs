//! A program that is run once for each word.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};

use crate::config::{self, Config, ConfigError, Key};
use crate::deadline::Deadline;
use crate::exchange::Exchange;
use crate::fault::{Cause, Fault};
use crate::host::{Host, Site};
use crate::input::{self, Input};
use crate::process::{Exit, Program};
use crate::reply::Patience;
use crate::transport::Scopes;
use crate::verdict::{Table, Verdict};

/// What all copies of an acceptor share.
#[derive(Debug)]
pub(crate) struct Plan {
    program: Program,
    separator: String,
    terminator: String,
    timeout: Duration,
    pub inputs: Vec<Input>,
    pub codes: Table<u8>,
}

impl Plan {
    pub fn new(
        config: &Config,
        acceptor: &config::Acceptor,
        scopes: &Scopes,
    ) -> Result<Self, ConfigError> {
        let only_timeout = config::Reply { timeout: config.reply.timeout, ..Default::default() };
        for (table, unused) in [
            ("server", config.server == Default::default()),
            ("reply", config.reply == only_timeout),
            ("outputs", config.outputs == Default::default()),
            ("reset", config.reset == Default::default()),
            ("verdicts", config.verdicts == Default::default()),
        ] {
            let cause = "an acceptor answers with its exit code, and takes only [inputs] and `reply.timeout`";
            Key::new(table).require(unused, cause)?;
        }
        for input in &config.inputs.0 {
            Key::new("inputs").at(&input.name).require(
                !input.close
                    && input.connection.is_none()
                    && input.timeout.or(input.silence).is_none(),
                "an acceptor's input takes only `send`, `hex` and `terminator`",
            )?;
        }
        let key = Key::new("system").at("acceptor");
        let patience = Patience::USUAL.with(config.reply.timeout, None, &Key::new("reply"))?;
        let or = |codes: &[u8], usual| {
            if codes.is_empty() { vec![usual] } else { codes.to_vec() }
        };
        let (accept, reject) = (or(&acceptor.accept, 0), or(&acceptor.reject, 1));
        Ok(Self {
            program: Program::new(
                &acceptor.command,
                &acceptor.env,
                scopes.command,
                &key,
                "command",
            )?,
            separator: acceptor.separator.clone().unwrap_or_default(),
            terminator: acceptor.terminator.clone().unwrap_or_else(|| "\n".to_owned()),
            timeout: patience.timeout,
            inputs: input::compile(&config.inputs, "", patience, scopes.command)?.0,
            codes: Table::new([&accept, &reject, &acceptor.dont_care], &key)?,
        })
    }
}

/// Runs a program once for each word, and takes its exit code as the verdict.
pub struct Acceptor {
    plan: Arc<Plan>,
    host: Host,
    started: bool,
    cancel: Arc<AtomicBool>,
    exchange: Exchange,
}

impl Acceptor {
    pub(crate) fn new(plan: Arc<Plan>, site: &Arc<Site>, cancel: Arc<AtomicBool>) -> Self {
        Self { plan, host: Host::new(site), started: false, cancel, exchange: Exchange::default() }
    }

    /// Asks for the verdict on `word`, which holds the numbers of inputs.
    pub fn run(&mut self, word: &[usize]) -> Result<Verdict, Fault> {
        let start = Instant::now();
        self.exchange.clear();
        let verdict = self.ask(word);
        self.exchange.elapsed = start.elapsed();
        verdict.map_err(|cause| {
            let phase = format!("on a word of length {}", word.len());
            Fault::new(&cause, &self.plan.program.title, &phase, &self.exchange, None)
        })
    }

    /// What passed for the latest word.
    pub fn last_exchange(&self) -> &Exchange {
        &self.exchange
    }

    fn ask(&mut self, word: &[usize]) -> Result<Verdict, Cause> {
        let (plan, host) = (&*self.plan, &mut self.host);
        let deadline = Deadline::after(plan.timeout, &self.cancel);
        deadline.slice()?;
        if !self.started {
            host.start(&self.cancel)?;
            self.started = true;
        }
        let messages = word.iter().filter_map(|&input| plan.inputs[input].message.as_ref());
        let pieces: Vec<_> = messages.map(|message| message.render(&host.values)).collect();
        let mut bytes = pieces.join(plan.separator.as_bytes());
        bytes.extend(plan.terminator.as_bytes());

        let (its_stdin, stdin) = io::pipe()?;
        let invocation = plan.program.invocation(host.directory(), &host.values);
        let process = host.spawn_logged(invocation, its_stdin.into())?;
        self.exchange.note_sent(&bytes);
        feed(stdin, &bytes, &deadline)?;
        let exit = process.wait(&deadline)?;
        let verdict = match exit {
            Some(Exit::Code(code)) => {
                u8::try_from(code).ok().and_then(|code| plan.codes.get(&code))
            }
            _ => None,
        };
        verdict.ok_or_else(|| {
            let cause = match exit {
                Some(_) => {
                    "its exit status is none of `accept`, `reject` and `dont-care`".to_owned()
                }
                None => deadline.missed("it did not exit").to_string(),
            };
            Cause::Failed(cause + &process.report("the program"))
        })
    }
}

/// Writes as much of `bytes` as the program cares to read, and closes its input.
fn feed(mut stdin: io::PipeWriter, mut bytes: &[u8], deadline: &Deadline) -> Result<(), Cause> {
    rustix::io::ioctl_fionbio(&stdin, true)?;
    while !bytes.is_empty() {
        match stdin.write(bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error.into()),
            Err(_) if deadline.poll(&mut [PollFd::new(&stdin, PollFlags::OUT)])? => {}
            Err(_) => return Err(deadline.missed("it did not read the word")),
        }
    }
    Ok(())
}
