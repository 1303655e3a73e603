//! Runs under noise, kills and cancellation, and what the store costs.
//!
//! `cargo bench --bench faults -- [PART [RUNS]]`, where the part is `corpus`, `findings`, `proxy`,
//! `kills`, `cancel`, `overhead` or `resume`. The first two need `MYHILL_CORPUS`, and the next four
//! redis-server.

mod corpus;
mod interruptions;
mod proxy;
mod store;
mod support;

/// A part's name, its usual number of runs, and the part itself.
type Part = (&'static str, u64, fn(u64));

const PARTS: [Part; 7] = [
    ("corpus", 5, corpus::run),
    ("findings", 20, corpus::findings),
    ("proxy", 32, proxy::run),
    ("kills", 100, interruptions::kills),
    ("cancel", 50, interruptions::cancel),
    ("overhead", 31, store::overhead),
    ("resume", 3, store::resume),
];

fn main() {
    let mut args = std::env::args().skip(1).filter(|arg| arg != "--bench");
    let wanted = args.next();
    let runs = args.next().map(|runs| runs.parse().expect("a number"));
    for (name, usual, part) in PARTS {
        if wanted.as_ref().is_none_or(|wanted| wanted == name) {
            println!("== {name}");
            part(runs.unwrap_or(usual));
        }
    }
}
