//! Queries with shortest counterexamples, and how NL* scales.

use myhill_core::acceptance::OracleName;
use myhill_core::learn::LearnerName::{self, *};

use crate::run::{EQUIVALENCE, Family, LEARNERS, Language, MEMBERSHIP, Run, mean};

const NL: [LearnerName; 3] = [Nlstar, NlstarNoCons, NlstarRs];

pub fn print() {
    println!("Random minimal DFAs of 100 states, oracle exact, mean of 500\n");
    println!("| learner | membership queries | equivalence queries |\n|---|--:|--:|");
    let languages = dfas(100, 500);
    for learner in LEARNERS {
        let runs = learn_exactly(&languages, learner);
        let [membership, equivalence] = [MEMBERSHIP, EQUIVALENCE].map(|m| mean(&runs, m));
        println!("| `{learner}` | {membership:.0} | {equivalence:.1} |");
    }

    println!("\nLarge languages, oracle exact, the slowest run\n");
    println!("| language | learner | states | membership queries | CPU seconds |");
    println!("|---|---|--:|--:|--:|");
    let sixteenth = vec![Language::new(Family::FromTheRight, 16, 0)];
    for (name, languages) in [
        ("5 random DFAs of 1,000 states", dfas(1000, 5)),
        ("the 16th letter from the right", sixteenth),
    ] {
        for learner in NL {
            let runs = learn_exactly(&languages, learner).into_iter();
            let slowest = runs.max_by(|a, b| a.cpu_seconds.total_cmp(&b.cpu_seconds));
            let run = slowest.unwrap();
            println!(
                "| {name} | `{learner}` | {} | {} | {:.3} |",
                run.states, run.membership_queries, run.cpu_seconds
            );
        }
    }
    println!();
}

fn dfas(states: usize, count: u64) -> Vec<Language> {
    let language = |seed| Language::new(Family::Random, states, seed);
    (0..count).map(language).collect()
}

fn learn_exactly(languages: &[Language], learner: LearnerName) -> Vec<Run> {
    let learn = |language: &Language| language.learn(learner, OracleName::Exact);
    let runs: Vec<Run> = languages.iter().map(learn).collect();
    assert!(runs.iter().all(|run| run.right), "{learner}");
    runs
}
