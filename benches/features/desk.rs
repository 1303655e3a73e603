//! A directory with a daemon, the inputs that go there, and the clock.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use myhill::Rng;
use myhill::automata::{Id, Kind, Machine, Model, Output, State, random};
use myhill::format::dot;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::time::ClockId;
use nix::unistd::Pid;
use rand::{RngExt, SeedableRng};

use crate::support::{Api, Daemon};

/// The seconds through the library, the command and gRPC, where they offer a feature.
pub type Times = [Option<f64>; 3];

pub const INPUTS: usize = 8;

/// A minimal machine of about so many states. Like a protocol, it refuses most inputs in each.
pub fn machine(kind: Kind, states: usize) -> Machine {
    let rng = &mut Rng::seed_from_u64(11);
    let mut machine = random::machine(rng, kind, states, INPUTS, 6);
    let ways = machine.access_words();
    for q in machine.states() {
        for a in machine.inputs() {
            // The last step of a shortest way stays, so that every state is still reached.
            let way = ways[machine.target(q, a).index()].as_deref().and_then(<[_]>::split_last);
            let needed =
                way.is_some_and(|(&b, to)| (machine.reach(State::INITIAL, to), b) == (q, a));
            if !needed && rng.random_bool(0.6) {
                machine.set_target(q, a, q);
                if kind == Kind::Mealy {
                    machine.set_output(q, a, Output::new(0));
                }
            }
        }
    }
    machine.minimize()
}

pub struct Desk {
    pub daemon: Daemon,
    pub api: Api,
    pub runtime: tokio::runtime::Runtime,
    directory: tempfile::TempDir,
}

impl Desk {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let daemon = Daemon::start(directory.path(), &[]);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { api: runtime.block_on(async { daemon.owner() }), daemon, runtime, directory }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), text).unwrap();
    }

    /// Writes a machine as DOT, and returns its model and that text.
    pub fn model(&self, name: &str, machine: Machine) -> (Model, String) {
        let model = random::named(machine);
        let text = dot::write(&model);
        self.write(name, &text);
        (model, text)
    }

    /// The CPU seconds so far of this process, the children that have ended, and the daemon.
    fn clock(&self) -> f64 {
        let usage = [UsageWho::RUSAGE_SELF, UsageWho::RUSAGE_CHILDREN].map(|who| {
            let usage = getrusage(who).unwrap();
            (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6
        });
        let daemon = ClockId::pid_cpu_clock_id(Pid::from_raw(self.daemon.child.id() as i32));
        usage[0] + usage[1] + Duration::from(daemon.unwrap().now().unwrap()).as_secs_f64()
    }

    /// The least of up to seven times, as many as fit in a second.
    pub fn time<T>(&self, mut work: impl FnMut() -> T) -> Option<f64> {
        let (start, mut times) = (self.clock(), Vec::new());
        while times.len() < 7 && self.clock() - start < 1.0 {
            let before = self.clock();
            std::hint::black_box(work());
            times.push(self.clock() - before);
        }
        times.into_iter().reduce(f64::min)
    }

    /// The time of a command that must end with `code`. It reads the file `stdin`, if there is one.
    pub fn command(&self, line: &str, code: i32) -> Option<f64> {
        self.time(|| {
            let stdin = match std::fs::File::open(self.path("stdin")) {
                Err(error) if error.kind() == ErrorKind::NotFound => Stdio::null(),
                file => file.unwrap().into(),
            };
            let ran = Command::new(env!("CARGO_BIN_EXE_myhill"))
                .args(line.split(' '))
                .current_dir(self.path(""))
                .env("MYHILL_STATE_DIR", self.path("state"))
                .stdin(stdin)
                .stdout(Stdio::null())
                .output()
                .unwrap();
            assert_eq!(ran.status.code(), Some(code), "{}", String::from_utf8_lossy(&ran.stderr));
        })
    }

    pub fn calls<T>(&self, calls: impl AsyncFn(&Api) -> T) -> Option<f64> {
        self.time(|| self.runtime.block_on(calls(&self.api)))
    }
}
