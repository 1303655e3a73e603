//! The learners for a teacher who may answer "don't care".
//!
//! Each offers a smallest DFA that agrees with the answers so far, so the one that the teacher
//! accepts is minimal. Finding it is NP-hard (Gold), hence the `budget`. Once that is spent, all
//! three go on as `merge_search` does without any: by greedy state merging.

mod basis;
mod blanks;
mod budget;
mod colouring;
mod folding;
mod leucker_neider;
mod merge_search;
mod merging;
mod sat;
mod table;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Explain, Learner, LearnerName, Setup};
use crate::automata::{Automaton, Input, Machine};
use crate::query::{Executor, Stop};
use crate::sul::Interface;
use budget::{Budget, Halt};
use merge_search::MergeSearch;

/// How the smallest DFA is searched for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Search {
    /// The steps after which the search settles for a DFA that may not be the smallest.
    /// The default lasts about 30 seconds.
    pub budget: u64,
    /// How `leucker-neider` puts its question to the SAT solver.
    pub encoding: Encoding,
}

impl Default for Search {
    fn default() -> Self {
        Self { budget: 2_000_000_000, encoding: Encoding::default() }
    }
}

/// A formula for "some DFA of this size agrees with these words".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Encoding {
    /// Variables for the state of each word, and clauses for each pair of words.
    BiermannFeldman,
    /// Variables for the transitions too, which makes the formula linear in the words.
    #[default]
    HeuleVerwer,
}

pub(super) fn learner(name: LearnerName, _: &Interface, setup: &Setup) -> Box<dyn Learner> {
    let table: Option<Box<dyn TableLearner>> = match name {
        LearnerName::LstarBlanks => Some(Box::new(blanks::Blanks::new())),
        LearnerName::LeuckerNeider => {
            Some(Box::new(leucker_neider::LeuckerNeider::new(setup.search.encoding)))
        }
        _ => None,
    };
    Box::new(Incomplete {
        table,
        merge_search: MergeSearch::new(setup.seed),
        progress: Progress {
            budget: Budget::new(setup.search.budget),
            lower_bound: 1,
            explain: setup.explain.clone(),
        },
    })
}

/// A learner that has no hypothesis to offer once the budget is spent.
trait TableLearner {
    /// Takes in a word that refutes the last hypothesis.
    fn refine(&mut self, counterexample: &[Input]);

    /// A smallest DFA that agrees with the table.
    fn smallest(
        &mut self,
        executor: &mut Executor,
        progress: &mut Progress,
    ) -> Result<Machine, Halt>;
}

/// What the searches of one run have spent and proved.
struct Progress {
    budget: Budget,
    /// No smaller DFA agrees with the answers. More answers can only raise it.
    lower_bound: usize,
    explain: Option<Explain>,
}

impl Progress {
    fn prove(&mut self, states: usize, executor: &Executor) -> Result<(), Stop> {
        if states > self.lower_bound {
            self.lower_bound = states;
            self.explain(|| format!("the answers need at least {states} states"));
        }
        executor.found_states(self.lower_bound)
    }

    fn explain(&self, line: impl FnOnce() -> String) {
        if let Some(explain) = &self.explain {
            explain(&line());
        }
    }
}

struct Incomplete {
    table: Option<Box<dyn TableLearner>>,
    merge_search: MergeSearch,
    progress: Progress,
}

impl Learner for Incomplete {
    fn hypothesis(
        &mut self,
        executor: &mut Executor,
        counterexample: Option<&[Input]>,
    ) -> Result<Automaton<'_>, Stop> {
        let mut refuting = counterexample.map(<[Input]>::to_vec);
        while let Some(table) = &mut self.table {
            if let Some(word) = &refuting {
                table.refine(word);
            }
            match table.smallest(executor, &mut self.progress) {
                Ok(machine) => {
                    let hypothesis = machine.into();
                    // An answer outside the table is a counterexample that is already paid for.
                    refuting = executor.tree().disagreement(&hypothesis);
                    if refuting.is_none() {
                        return Ok(hypothesis);
                    }
                }
                Err(Halt::Spent) => self.table = None,
                Err(Halt::Stop(stop)) => return Err(stop),
            }
        }
        let machine = self.merge_search.hypothesis(executor, counterexample, &mut self.progress);
        machine.map(Automaton::from)
    }

    fn lower_bound(&self) -> Option<usize> {
        Some(self.progress.lower_bound)
    }
}
