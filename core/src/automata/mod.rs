//! Alphabets, words and state machines.

mod alphabet;
mod hopcroft;
mod id;
mod machine;
mod model;
pub mod nfa;
pub mod random;
mod splitting;

pub use alphabet::{Alphabet, MAX_INPUTS};
pub(crate) use id::id;
pub use id::{Id, Input, Output, State, Word};
pub use machine::{Kind, Machine};
pub use model::{Automaton, MAX_SUBSETS, Model};
pub use nfa::Nfa;
pub use splitting::SplittingTree;
