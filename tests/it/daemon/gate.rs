//! A real system that a test can hold up.

use serde_json::{Value, json};

use super::support::{Api, Daemon};
use crate::support::Sandbox;

/// Counts `up` to four. It logs each input, and after 60 in all it waits until the file `open` exists.
const COUNTER: &str = r#"
n=0
while read -r line; do
    echo "$line" >> sent
    if [ ! -e open ] && [ "$(wc -l < sent)" -gt 60 ]; then
        touch held
        until [ -e open ]; do sleep 0.05; done
    fi
    case "$line" in
        up) n=$(( (n + 1) % 4 )); echo ok ;;
        zero) [ $n = 0 ] && echo yes || echo no ;;
    esac
done
"#;

const JOB: &str = r#"
system.subprocess.command = ["sh", "../counter.sh"]
inputs = ["up", "zero"]
reply.timeout = "2m"
learn = { oracles = ["wp"], extra-states = 3 }
"#;

/// A sandbox with that system as `systems/counter.toml`.
pub struct Gate(pub Sandbox);

impl Gate {
    pub fn new() -> Self {
        let sandbox = Sandbox::new(&[("counter.sh", COUNTER)]);
        std::fs::create_dir(sandbox.path("systems")).unwrap();
        sandbox.write("systems/counter.toml", JOB);
        Self(sandbox)
    }

    /// A daemon on which the system is declared.
    pub fn serve(&self, args: &[&str]) -> Daemon {
        Daemon::start(&self.0.path(""), &[&["--systems", "systems"], args].concat())
    }

    pub fn spec() -> Value {
        json!({ "declared": "counter" })
    }

    /// A job that is held up.
    pub async fn held_job(&self, api: &Api) -> u64 {
        let id = api.create(Self::spec()).await.unwrap();
        self.await_held();
        id
    }

    /// Waits until one more copy of the system is held up.
    pub fn await_held(&self) {
        let started = std::time::Instant::now();
        while std::fs::remove_file(self.0.path("systems/held")).is_err() {
            assert!(started.elapsed() < super::support::PATIENCE);
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    }

    pub fn open(&self) {
        self.0.write("systems/open", "");
    }

    /// The model that a local run learns.
    pub fn model(&self) -> String {
        self.0.run(&["learn", "systems/counter.toml"], 0).stdout
    }
}
