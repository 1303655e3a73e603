//! The CPU time of each feature through each interface, at its usual size and at ten times that.
//!
//! A first argument chooses the rows whose names contain it, and a second multiplies their sizes.
//! Needs Linux and Graphviz.

mod calls;
mod desk;
mod files;
mod jobs;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/it/daemon/support.rs"]
mod support;

use desk::{Desk, Times};

/// The command's, so that the library is timed with it too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

struct Table {
    filter: String,
    factor: usize,
}

impl Table {
    fn row(&self, name: &str, usual: usize, unit: &str, time: impl Fn(&Desk, usize) -> Times) {
        if !name.contains(&self.filter) {
            return;
        }
        let size = usual * self.factor;
        let [small, large] = [size, 10 * size].map(|size| time(&Desk::new(), size));
        let cells = small.iter().zip(large).map(|(small, large)| match small.zip(large) {
            Some((small, large)) => format!("{} → {}", milliseconds(small), milliseconds(large)),
            None => String::new(),
        });
        let cells = cells.collect::<Vec<_>>().join(" | ");
        let [small, large] =
            [small, large].map(|times| Vec::from_iter(times.into_iter().flatten()));
        let growth = large[0] / small[0];
        let gap = large[1..].iter().map(|time| time / large[0]).reduce(f64::max);
        let gap = gap.map(|gap| format!("{gap:.2}")).unwrap_or_default();
        println!("| {name} | {size} {unit} | {cells} | {growth:.1} | {gap} |");
    }
}

fn milliseconds(seconds: f64) -> String {
    let value = seconds * 1e3;
    format!("{value:.*}", usize::from(value < 10.0) + usize::from(value < 1.0))
}

fn main() {
    let mut args = std::env::args().skip(1).filter(|arg| arg != "--bench");
    let filter = args.next().unwrap_or_default();
    let table = Table { filter, factor: args.next().map_or(1, |factor| factor.parse().unwrap()) };
    println!("Milliseconds of CPU in all processes, at the usual size → at ten times that.");
    println!("Growth is that of the first interface. The gap is the slowest other one's time");
    println!("over the first one's, at the larger size.\n");
    println!("| feature | usual size | library | command | gRPC | growth | gap |");
    println!("|---|---|--:|--:|--:|--:|--:|");
    jobs::learning(&table);
    jobs::checking(&table);
    files::rows(&table);
    jobs::store(&table);
    calls::rows(&table);
}
