//! Reruns chapter 4 of ten Tije's thesis, and measures the other figures of `docs/experiments.md`.
//!
//! `cargo bench -p myhill-core --bench thesis` does both; `-- chapter` or `-- figures` picks one.

mod chapter;
mod figures;
mod plot;
mod run;

use std::error::Error;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    let parts: Vec<String> = std::env::args()
        .skip(1)
        .filter(|a| a != "--bench")
        .collect();
    let known = ["chapter", "figures"];
    if let Some(part) = parts.iter().find(|part| !known.contains(&part.as_str())) {
        return Err(format!("there is no part {part}, only chapter and figures").into());
    }
    let wanted = |name| parts.is_empty() || parts.iter().any(|part| part == name);
    if wanted("figures") {
        figures::print();
    }
    if wanted("chapter") {
        chapter::rerun(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("thesis"))?;
    }
    Ok(())
}
