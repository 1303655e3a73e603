//! What the tests share.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::time::Duration;

use myhill_adapters::{Blueprint, Config, Probe};
use myhill_core::automata::Kind;
use myhill_core::sul::{Fault, Incident, Interface, Reply, Request, Sul, Symbol};

pub fn config(job: &str) -> Config {
    toml::from_str(job).unwrap_or_else(|error| panic!("{error}"))
}

pub fn blueprint_in(job: &str, directory: &Path) -> Blueprint {
    Blueprint::new(&config(job), directory).unwrap_or_else(|error| panic!("{error}"))
}

pub fn blueprint(job: &str) -> Blueprint {
    blueprint_in(job, Path::new("."))
}

/// A job whose system is the shell script `script`; `rest` may add to its table.
pub fn shell(script: &str, rest: &str) -> String {
    format!("[system.subprocess]\ncommand = ['sh', '-c', '''{script} ''']\n{rest}")
}

/// A system that is driven by the names of inputs.
pub struct System<S: ?Sized = dyn Probe> {
    pub sul: Box<S>,
    pub interface: Interface,
}

impl System {
    pub fn new(job: &str) -> Self {
        Self::of(&blueprint(job))
    }

    pub fn of(blueprint: &Blueprint) -> Self {
        // Without finals, words go on behind a close.
        let interface = Interface { finals: Vec::new(), ..blueprint.interface(Kind::Mealy) };
        Self { sul: blueprint.probe(0, Default::default()), interface }
    }
}

/// The system of `job` with its decorators, as a learner gets it.
pub fn decorated(job: &str, kind: Kind, repeats: &[(&str, u32)]) -> System<dyn Sul + Send> {
    let blueprint = blueprint(job);
    let repeats = repeats.iter().map(|&(name, cap)| (name.to_owned(), cap)).collect();
    System {
        sul: blueprint.sul(kind, 0, &repeats, Default::default()),
        interface: blueprint.interface(kind),
    }
}

impl<S: Sul + ?Sized> System<S> {
    /// Runs a word whose inputs are separated by blanks, after a reset.
    pub fn run(&mut self, word: &str) -> Reply {
        let word = word.split_whitespace().map(|name| self.interface.inputs.get(name).unwrap());
        self.sul.run(&Request::afresh(word.collect()), &self.interface)
    }

    pub fn names(&self, reply: &Reply) -> Vec<String> {
        reply.outputs.iter().map(|&output| self.interface.outputs.name(output)).collect()
    }

    pub fn try_ask(&mut self, word: &str) -> Result<Vec<String>, Fault> {
        let reply = self.run(word);
        reply.fault.clone().map_or(Ok(self.names(&reply)), Err)
    }

    /// The last output for `word`, and the crash or the hang that it stands for.
    #[track_caller]
    pub fn incident(&mut self, word: &str) -> (String, Incident) {
        let reply = self.run(word);
        assert!(reply.fault.is_none() && reply.incident.is_some(), "{reply:?}");
        (self.interface.outputs.name(reply.last()), *reply.incident.unwrap())
    }

    /// Resets it, and gives the output of that.
    #[track_caller]
    pub fn reset(&mut self, hard: bool) -> String {
        if hard {
            self.sul.harden_reset();
        }
        self.sul.reset().unwrap();
        name(self.sul.initial().unwrap().symbol)
    }

    #[track_caller]
    pub fn step(&mut self, input: &str) -> String {
        name(self.sul.step(input).unwrap().symbol)
    }

    #[track_caller]
    pub fn ask(&mut self, word: &str) -> Vec<String> {
        match self.try_ask(word) {
            Ok(outputs) => outputs,
            Err(fault) => panic!("{fault}"),
        }
    }

    /// The message of the fault that `word` meets.
    #[track_caller]
    pub fn fault(&mut self, word: &str) -> String {
        self.try_ask(word).unwrap_err().to_string()
    }
}

pub fn name(symbol: Symbol) -> String {
    let Symbol::Named(name) = symbol else { panic!("{symbol:?} is a verdict") };
    name.into_owned()
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// Serves each connection to a loopback port on a thread of its own, and gives the start of a job.
pub fn serve(handle: impl Fn(TcpStream) + Clone + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handle = handle.clone();
            std::thread::spawn(move || handle(stream));
        }
    });
    format!("[system.tcp]\naddress = '{address}'\n")
}

pub fn lines(stream: &TcpStream) -> impl Iterator<Item = String> {
    BufReader::new(stream).lines().map_while(Result::ok)
}

/// Writes to a peer that may be gone.
pub fn say(mut stream: impl Write, bytes: impl AsRef<[u8]>) {
    let _ = stream.write_all(bytes.as_ref());
}

pub fn sleep(milliseconds: u64) {
    std::thread::sleep(Duration::from_millis(milliseconds));
}

/// Waits for something that is bound to happen.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let happened = (0..1000).any(|_| {
        sleep(10);
        holds()
    });
    assert!(happened, "it never happened");
}

/// Whether the process exists and is no zombie.
pub fn is_running(pid: &str) -> bool {
    let ps = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output();
    !matches!(ps.unwrap().stdout.trim_ascii().first(), None | Some(b'Z'))
}
