//! Reruns chapter 4 of ten Tije's thesis, and measures the other figures of `docs/experiments.md`.
//!
//! `cargo bench -p myhill-core --bench thesis` does both; `-- chapter` or `-- figures` picks one,
//! and `-- plots` draws the last run's plots again.

mod chapter;
mod figures;
#[path = "../../tests/it/from_the_right.rs"]
mod from_the_right;
mod plot;
mod run;

use std::error::Error;
use std::path::Path;

/// The allocator of the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("thesis");
    let part = std::env::args().skip(1).find(|word| word != "--bench");
    match part.as_deref() {
        None => {
            figures::print();
            chapter::rerun(&folder)?;
        }
        Some("figures") => figures::print(),
        Some("chapter") => chapter::rerun(&folder)?,
        Some("plots") => chapter::redraw(&folder)?,
        Some(other) => return Err(format!("{other} is not figures, chapter or plots").into()),
    }
    Ok(())
}
