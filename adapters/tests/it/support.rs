//! What the tests share.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::time::Duration;

use myhill_adapters::{Adapter, Blueprint, Config};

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

/// An adapter that is driven by the names of inputs.
pub struct System {
    pub adapter: Adapter,
    names: Vec<String>,
}

impl System {
    pub fn new(job: &str) -> Self {
        Self::of(&blueprint(job))
    }

    pub fn of(blueprint: &Blueprint) -> Self {
        Self {
            adapter: blueprint.adapter(0, Default::default()),
            names: blueprint.input_names().map(str::to_owned).collect(),
        }
    }

    /// Resets it, and gives the outputs for a word whose inputs are separated by blanks.
    pub fn try_ask(&mut self, word: &str) -> Result<Vec<String>, myhill_adapters::Fault> {
        let number = |name| self.names.iter().position(|known| known == name).unwrap();
        let word: Vec<_> = word.split_whitespace().map(number).collect();
        let mut outputs = Vec::new();
        self.adapter.reset_and_run(false, &word, |output| outputs.push(output.to_owned()))?;
        Ok(outputs)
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
