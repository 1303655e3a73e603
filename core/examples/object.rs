//! Learns a Rust object: `cargo run -p myhill-core --example object`.

use myhill_core::{Answer, Fault, Settings, Sul, format::dot, learn, query::Stop};

#[derive(Default)]
struct Set(std::collections::BTreeSet<String>);

impl Sul for Set {
    fn reset(&mut self) -> Result<(), Fault> {
        self.0.clear();
        Ok(())
    }

    fn step(&mut self, input: &str) -> Result<Answer<'_>, Fault> {
        Ok(match input.strip_prefix("insert ") {
            Some(item) => self.0.insert(item.to_owned()).to_string().into(),
            None => self.0.pop_first().unwrap_or("empty".to_owned()).into(),
        })
    }
}

fn main() -> Result<(), Stop> {
    let outcome = learn(Set::default(), &["insert 1", "insert 2", "pop"], &Settings::default());
    print!("{}", dot::write(&outcome.model?));
    Ok(())
}
