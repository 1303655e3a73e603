//! Whether a process is at rest, as Linux's `/proc` tells.

use std::fs::File;
use std::io::Read;

/// How far down the process tree to look.
const DEPTH: usize = 3;

/// Whether the process and its descendants all wait for something, so that none of them is on its
/// way out. False where there is no telling.
pub(super) fn is_asleep(pid: u32) -> bool {
    is_at_rest(&pid.to_string(), 0)
}

fn is_at_rest(pid: &str, depth: usize) -> bool {
    // Children first: one that has ended has woken its parent by then.
    let children = read(&format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
    let mut children = children.split_whitespace();
    if depth < DEPTH && !children.all(|child| is_at_rest(child, depth + 1)) {
        return false;
    }
    let Some(stat) = read(&format!("/proc/{pid}/stat")) else {
        return depth > 0;
    };
    // The name, in parentheses, may hold anything. The state and the thread count come after it.
    let mut fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    match fields.next() {
        Some("S" | "T" | "t") => true,
        Some("Z") => depth > 0 && fields.nth(16) == Some("1"),
        _ => false,
    }
}

/// The start of a file, in one call.
fn read(path: &str) -> Option<String> {
    let mut buffer = [0; 512];
    let length = File::open(path).ok()?.read(&mut buffer).ok()?;
    Some(String::from_utf8_lossy(&buffer[..length]).into_owned())
}
