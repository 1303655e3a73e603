//! Whether a process is at rest, as Linux's `/proc` tells.

use std::fs::File;
use std::io::Read;

/// How far down the process tree to look, and at how many threads of a process.
const DEPTH: usize = 3;
const THREADS: usize = 32;

const SHELLS: [&str; 5] = ["sh", "ash", "bash", "dash", "zsh"];

#[derive(PartialEq)]
enum Activity {
    Busy,
    Asleep,
    Ended,
}

/// Whether the process and its descendants all wait for something, so that none of them is on its
/// way out. False where there is no telling. With `may_wrap`, a shell is taken to be there only
/// for its children.
pub(super) fn is_asleep(pid: u32, may_wrap: bool) -> bool {
    activity(&pid.to_string(), may_wrap, 0) == Activity::Asleep
}

fn activity(pid: &str, may_wrap: bool, depth: usize) -> Activity {
    // Children first: one that has ended has woken its parent by then.
    let children = read(&format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
    let children = children.split_whitespace().filter(|_| depth < DEPTH);
    let children: Vec<_> = children.map(|child| activity(child, may_wrap, depth + 1)).collect();
    let Some(stat) = Stat::read(&format!("/proc/{pid}/stat")) else {
        return Activity::Ended;
    };
    // A shell shows as asleep while it collects a child's status.
    let is_leaving =
        may_wrap && SHELLS.contains(&&*stat.name) && !children.contains(&Activity::Asleep);
    if stat.state == 'Z' && stat.threads == 1 {
        Activity::Ended
    } else if !stat.is_asleep() || is_leaving || children.contains(&Activity::Busy) {
        Activity::Busy
    } else if stat.threads == 1 || are_threads_asleep(pid) {
        Activity::Asleep
    } else {
        Activity::Busy
    }
}

fn are_threads_asleep(pid: &str) -> bool {
    let Ok(tasks) = std::fs::read_dir(format!("/proc/{pid}/task")) else {
        return false;
    };
    let others = tasks.flatten().filter_map(|task| task.file_name().into_string().ok());
    // The first thread last, since a fatal signal in any other wakes it.
    others.filter(|task| task != pid).take(THREADS).chain([pid.to_owned()]).all(|task| {
        Stat::read(&format!("/proc/{pid}/task/{task}/stat")).is_some_and(|stat| stat.is_asleep())
    })
}

/// Three fields of a `stat` file.
struct Stat {
    name: String,
    state: char,
    threads: u32,
}

impl Stat {
    fn read(path: &str) -> Option<Self> {
        let text = read(path)?;
        // The name, in parentheses, may hold anything.
        let (name, rest) = text.split_once('(')?.1.rsplit_once(')')?;
        let mut fields = rest.split_whitespace();
        let state = fields.next()?.chars().next()?;
        Some(Self { name: name.to_owned(), state, threads: fields.nth(16)?.parse().ok()? })
    }

    fn is_asleep(&self) -> bool {
        matches!(self.state, 'S' | 'T' | 't')
    }
}

/// The start of a file, in one call.
fn read(path: &str) -> Option<String> {
    let mut buffer = [0; 512];
    let length = File::open(path).ok()?.read(&mut buffer).ok()?;
    Some(String::from_utf8_lossy(&buffer[..length]).into_owned())
}
