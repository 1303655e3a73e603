//! `myhill simulate`: a model that stands in for the system.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions};

use super::model::ReadingArgs;
use super::output::print;
use super::{Exit, Failure};
use crate::adapters::escape;
use crate::automata::{Automaton, Input, Kind, Model, State};

/// The longest line that is read as one input.
const MAX_LINE: u64 = 1 << 20;

/// Each line is the name of an input, and is answered by a line with the output.
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The model, which is served on stdin and stdout unless a flag says otherwise
    #[arg(value_name = "MODEL.dot")]
    model: PathBuf,

    /// Listen on this loopback port, or a free one for 0; each connection starts afresh
    #[arg(long, value_name = "PORT")]
    tcp: Option<u16>,

    /// Serve on a pseudo-terminal, which stands in for a serial port
    #[arg(long, conflicts_with = "tcp")]
    pty: bool,

    /// The line that resets the model, unless it names an input
    #[arg(long, value_name = "LINE", default_value = "RESET")]
    reset: String,

    /// Wait this long before each reply, such as 5ms
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    delay: Option<Duration>,

    #[command(flatten)]
    reading: ReadingArgs,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let model = args.reading.read(&args.model)?.model;
    let server = Server { model: &model, args: &args };
    let failed = |what: &str, error: io::Error| Failure::unfinished(format!("{what}: {error}"));
    if let Some(port) = args.tcp {
        let (address, listener) = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .and_then(|listener| Ok((listener.local_addr()?, listener)))
            .map_err(|error| failed(&format!("cannot listen on port {port}"), error))?;
        print(format!("listening on {address}\n"))?;
        std::thread::scope(|scope| {
            for stream in listener.incoming().flatten() {
                scope.spawn(move || {
                    stream.set_nodelay(true).and_then(|()| server.serve(&stream, &stream))
                });
            }
        });
    } else if args.pty {
        if model.inputs.get(&args.reset).is_some() {
            let line = &args.reset;
            return Err(Failure::usage(format!(
                "{line} is an input of the model; choose another line with --reset"
            )));
        }
        let (device, _port, path) =
            open_pty().map_err(|error| failed("cannot open a pty", error))?;
        print(format!("listening on {path}\n"))?;
        server.serve(&device, &device).map_err(|error| failed(&path, error))?;
    } else {
        match server.serve(io::stdin(), io::stdout()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                return Err(failed("stdio", error));
            }
            _ => {}
        }
    }
    Ok(Exit::Done)
}

/// Our side of a raw pty, the client's side and its path. While we hold the client's side open too,
/// clients can come and go.
fn open_pty() -> io::Result<(File, File, String)> {
    let device = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    pty::grantpt(&device)?;
    pty::unlockpt(&device)?;
    let path = pty::ptsname(&device, [])?;
    let port = rustix::fs::open(&path, OFlags::RDWR | OFlags::NOCTTY, Mode::empty())?;
    let mut modes = termios::tcgetattr(&port)?;
    modes.make_raw();
    termios::tcsetattr(&port, OptionalActions::Now, &modes)?;
    Ok((device.into(), port.into(), path.to_string_lossy().into_owned()))
}

#[derive(Clone, Copy)]
struct Server<'a> {
    model: &'a Model,
    args: &'a Args,
}

/// Answers inputs from the initial state on.
type Run<'a> = Box<dyn FnMut(Input) -> &'a str + 'a>;

impl<'a> Server<'a> {
    /// Answers lines until there are no more.
    fn serve(self, input: impl Read, mut output: impl Write) -> io::Result<()> {
        let mut input = BufReader::new(input);
        let (_, mut run) = self.start();
        let mut line = Vec::new();
        while (&mut input).take(MAX_LINE).read_until(b'\n', &mut line)? > 0 {
            let text = String::from_utf8_lossy(&line);
            let name = text.trim_end_matches(['\r', '\n']);
            let reply = match self.model.inputs.get(name) {
                Some(input) => escape(run(input).as_bytes()),
                None if name == self.args.reset => {
                    let first;
                    (first, run) = self.start();
                    escape(first.as_bytes())
                }
                None => format!("error: there is no input {name:?}"),
            };
            std::thread::sleep(self.args.delay.unwrap_or_default());
            output.write_all((reply + "\n").as_bytes())?;
            output.flush()?;
            line.clear();
        }
        Ok(())
    }

    /// The reply to a reset, and a new run.
    fn start(self) -> (&'a str, Run<'a>) {
        let Model { outputs, automaton, .. } = self.model;
        let first = match automaton.kind() {
            Kind::Mealy => "OK",
            _ => outputs.name(automaton.answer(&[])),
        };
        let run: Run = match automaton {
            Automaton::Machine(machine) => {
                let mut state = State::INITIAL;
                Box::new(move |input| {
                    let output = machine.output(state, input);
                    state = machine.target(state, input);
                    outputs.name(output)
                })
            }
            Automaton::Nfa(nfa) => {
                let mut states = nfa.initial().clone();
                Box::new(move |input| {
                    states = nfa.step(&states, input);
                    outputs.name(nfa.verdict(&states))
                })
            }
        };
        (first, run)
    }
}
