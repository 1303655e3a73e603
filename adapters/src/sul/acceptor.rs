//! A program that is run once for each word.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use myhill_core::automata::{Id, Output};
use myhill_core::sul::{Answer, Fault, Incident, IncidentKind, Interface, Reply, Request, Sul};

use super::{Probe, VerdictTable};
use crate::channel::{Scopes, feed};
use crate::config::{self, Checked, Config, Key};
use crate::deadline::{Deadline, Interrupt};
use crate::error::{Error, Result};
use crate::exchange::Exchange;
use crate::mapper::{InputSpecs, compile_inputs};
use crate::process::{Exit, Host, Program};
use crate::reader::Timeouts;

/// What all copies of an acceptor share.
#[derive(Debug)]
pub(crate) struct AcceptorSpec {
    program: Program,
    separator: String,
    terminator: String,
    timeout: Duration,
    pub inputs: InputSpecs,
    pub codes: VerdictTable<u8>,
}

impl AcceptorSpec {
    pub fn new(config: &Config, acceptor: &config::Acceptor, scopes: &Scopes) -> Checked<Self> {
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
        let timeouts = Timeouts::DEFAULT.with(config.reply.timeout, None, &Key::new("reply"))?;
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
            timeout: timeouts.timeout,
            inputs: compile_inputs(&config.inputs, "", timeouts, scopes.command)?.0,
            codes: VerdictTable::new([&accept, &reject, &acceptor.dont_care], &key)?,
        })
    }
}

/// Runs a program once for each word, and takes its exit code as the verdict.
pub(crate) struct AcceptorSul {
    spec: Arc<AcceptorSpec>,
    host: Host,
    started: bool,
    interrupt: Interrupt,
    exchange: Exchange,
}

impl AcceptorSul {
    pub fn new(spec: Arc<AcceptorSpec>, host: Host, interrupt: Interrupt) -> Self {
        Self { spec, host, started: false, interrupt, exchange: Exchange::default() }
    }

    /// The verdict, and the crash or the hang that it stands for.
    fn ask(&mut self, request: &Request) -> Result<(Output, Option<Incident>)> {
        let (spec, host) = (&*self.spec, &mut self.host);
        let deadline = Deadline::after(spec.timeout, &self.interrupt);
        deadline.slice()?;
        if !self.started {
            host.start(&self.interrupt)?;
            self.started = true;
        }
        let messages =
            request.word.iter().filter_map(|input| spec.inputs[input.index()].message.as_ref());
        let pieces: Vec<_> = messages.map(|message| message.render(&host.values)).collect();
        let mut bytes = pieces.join(spec.separator.as_bytes());
        bytes.extend(spec.terminator.as_bytes());

        let (its_stdin, stdin) = io::pipe()?;
        let invocation = spec.program.invocation(host.directory(), &host.values);
        let process = host.spawn_logged(invocation, its_stdin.into())?;
        self.exchange.note_sent(&bytes);
        let exit = match feed(stdin, &bytes, &deadline) {
            Err(error) if error.is_stall() => None,
            fed => fed.and_then(|()| process.wait(&deadline))?,
        };
        let incident = match exit {
            Some(Exit::Code(code)) => {
                let verdict = u8::try_from(code).ok().and_then(|code| spec.codes.get(&code));
                return verdict.map(|verdict| (verdict, None)).ok_or_else(|| {
                    let cause = "its exit status is none of `accept`, `reject` and `dont-care`";
                    Error::Failed(cause.to_owned() + &process.report("the program"))
                });
            }
            Some(signal) => process.incident("the program", signal),
            None => {
                let report = process.report("the program")
                    + "\n  hint: if it is only slow, raise `reply.timeout`";
                let fault = deadline.missed("it did not exit").fault(
                    &spec.program.title,
                    &self.exchange,
                    &report,
                );
                Incident { kind: IncidentKind::Hang, detail: fault.message }
            }
        };
        Ok((Output::REJECT, Some(incident)))
    }
}

impl Sul for AcceptorSul {
    fn reset(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    fn step(&mut self, _: &str) -> Result<Answer<'_>, Fault> {
        Err(Fault { retry: false, ..Fault::new("an acceptor takes only whole words") })
    }

    fn replaced(&self) -> Option<String> {
        self.host.replaced()
    }

    fn run(&mut self, request: &Request, _: &Interface) -> Reply {
        let start = Instant::now();
        self.exchange.clear();
        let answer = self.ask(request).map_err(|error| {
            let (title, length) = (&self.spec.program.title, request.word.len());
            error.fault(&format!("{title}, on a word of length {length}"), &self.exchange, "")
        });
        self.exchange.elapsed = start.elapsed();
        let incident =
            answer.as_ref().ok().and_then(|(_, incident)| incident.clone().map(Box::new));
        Reply { incident, ..Reply::verdict(request, answer.map(|(verdict, _)| verdict)) }
    }
}

impl Probe for AcceptorSul {
    fn exchange(&self) -> &Exchange {
        &self.exchange
    }
}
