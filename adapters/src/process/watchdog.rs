//! Cleaning up after this process is killed.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

/// Each line that it reads lists the live process groups. Its input ends when this process does,
/// by whatever signal; it then stops the groups of the last line and removes the directory `$1`.
const SCRIPT: &str = r#"
trap '' HUP INT TERM
while read -r line; do groups=$line; done
for group in $groups; do kill -s TERM -- "-$group"; done
sleep 0.1
for group in $groups; do kill -s KILL -- "-$group"; done
[ -z "$1" ] || rm -rf -- "$1"
"#;

/// A small shell that outlives this process just long enough to stop its children, since SIGKILL
/// runs no destructor.
#[derive(Debug)]
pub(crate) struct Watchdog(Mutex<State>);

#[derive(Debug)]
struct State {
    shell: Child,
    groups: Vec<u32>,
}

impl Watchdog {
    /// Starts one that also removes `directory`.
    pub fn start(directory: Option<&Path>) -> io::Result<Self> {
        let shell = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "myhill-watchdog"])
            .args(directory)
            .env_remove("groups")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self(Mutex::new(State { shell, groups: Vec::new() })))
    }

    pub fn watch(&self, group: u32) {
        self.update(|groups| groups.push(group));
    }

    pub fn forget(&self, group: u32) {
        self.update(|groups| groups.retain(|&other| other != group));
    }

    fn update(&self, change: impl FnOnce(&mut Vec<u32>)) {
        let state = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut state.groups);
        let groups: Vec<_> = state.groups.iter().map(u32::to_string).collect();
        if let Some(stdin) = &mut state.shell.stdin {
            // If someone killed the shell, the job can still go on without it.
            let _ = stdin.write_all((groups.join(" ") + "\n").as_bytes());
        }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        // All that it watched has been cleaned up in the ordinary way.
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}
