//! Runs the real binary in a directory of its own.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use myhill::automata::Model;
use myhill::format::dot;
use tempfile::TempDir;

/// A shell script that is a door: a Mealy machine with two states.
pub const DOOR: &str = r#"
state=closed
while read -r line; do
    case "$line,$state" in
        open,closed) state=open; echo opened ;;
        close,open) state=closed; echo closed ;;
        *) echo "already $state" ;;
    esac
done
"#;

/// A job for `DOOR`, saved as `door.sh`.
pub const DOOR_JOB: &str = r#"
[system.subprocess]
command = ["sh", "door.sh"]

[inputs]
OPEN = "open"
CLOSE = "close"
"#;

/// A working directory, with its own state directory inside.
pub struct Sandbox(pub TempDir);

/// What a command did.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// A sandbox that holds these files.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            sandbox.write(name, text);
        }
        sandbox
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `myhill` with these arguments, not yet started.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_myhill"));
        command.args(args).current_dir(self.0.path()).env("MYHILL_STATE_DIR", self.path("state"));
        command
    }

    /// A shell that runs `script` with `myhill` on its path, not yet started.
    pub fn shell(&self, script: &str) -> Command {
        let own = Path::new(env!("CARGO_BIN_EXE_myhill")).parent().unwrap();
        let path = format!("{}:{}", own.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(self.0.path()).env("PATH", path);
        command.env("MYHILL_STATE_DIR", self.path("state"));
        command
    }

    /// Replaces a part of a file.
    #[track_caller]
    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from));
        self.write(name, &text.replace(from, to));
    }

    /// Runs `myhill` to its end, and checks its exit code.
    #[track_caller]
    pub fn run(&self, args: &[&str], code: i32) -> Ran {
        let output = self.command(args).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let ran = Ran {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        };
        assert_eq!(ran.code, Some(code), "{args:?}\n{}", ran.stderr);
        ran
    }
}

/// Waits until something holds.
#[track_caller]
pub fn eventually(holds: impl Fn() -> bool) {
    let pause = || std::thread::sleep(Duration::from_millis(10));
    assert!((0..2000).inspect(|_| pause()).any(|_| holds()), "it never happened");
}

impl Ran {
    /// The object on stdout.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The model on stdout.
    pub fn model(&self) -> Model {
        dot::read(&self.stdout, &Default::default()).unwrap()
    }

    /// Checks that stderr has all of these.
    #[track_caller]
    pub fn says(&self, parts: &[&str]) {
        for part in parts {
            assert!(self.stderr.contains(part), "{part:?} is not in:\n{}", self.stderr);
        }
    }
}
