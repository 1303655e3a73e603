//! The learners for a teacher who may answer "don't care".

use std::sync::Arc;

use myhill_core::acceptance::OracleName;
use myhill_core::automata::{Id, Input, Kind, Output, State, Word, random};
use myhill_core::experiment::{Experiment, Outcome};
use myhill_core::format::samples::{self, Samples};
use myhill_core::learn::incomplete::{Encoding, Search};
use myhill_core::learn::{Explain, LearnerName};
use myhill_core::query::{Executor, Limits, Monitor, Stop};
use myhill_core::{Rng, Settings};
use rand::{RngExt, SeedableRng};

use crate::corpus;

type Method = (LearnerName, Encoding);

const AUTO: Method = (LearnerName::Auto, Encoding::HeuleVerwer);
const METHODS: [Method; 5] = [
    AUTO,
    (LearnerName::MergeSearch, Encoding::HeuleVerwer),
    (LearnerName::LstarBlanks, Encoding::HeuleVerwer),
    (LearnerName::LeuckerNeider, Encoding::HeuleVerwer),
    (LearnerName::LeuckerNeider, Encoding::BiermannFeldman),
];

fn run(
    samples: &Samples,
    settings: &Settings,
    explain: Option<Explain>,
    monitor: Arc<Monitor>,
) -> Outcome {
    let mut system = samples.system(Kind::Dfa);
    let mut executor = Executor::new(&mut system).watched(monitor, Limits::default());
    if settings.learner == LearnerName::Auto {
        samples.reveal(&mut executor).unwrap();
    }
    let mut experiment = Experiment { explain, ..Experiment::new(settings) };
    experiment.standards.teacher = Some(Box::new(samples.oracle()));
    experiment.run(&mut executor)
}

/// The size of the learned DFA, which must agree with the samples, and its lower bound.
fn learn(samples: &Samples, (learner, encoding): Method, budget: u64) -> (usize, usize) {
    let settings = Settings { learner, search: Search { budget, encoding }, ..Settings::default() };
    let Outcome { model, statistics, .. } = run(samples, &settings, None, Arc::default());
    let dfa = model.unwrap().automaton;
    assert!(samples.words().iter().all(|(word, verdict)| dfa.answer(word) == *verdict));
    let bound = statistics.lower_bound.unwrap();
    assert_eq!(statistics.minimal, Some(dfa.states() == bound));
    (dfa.states(), bound)
}

fn assert_minimum(samples: &Samples, methods: &[Method], states: usize, case: &str) {
    for &method in methods {
        let result = learn(samples, method, Search::default().budget);
        assert_eq!(result, (states, states), "{method:?} on {case}");
    }
}

fn labelled(words: impl IntoIterator<Item = (Word, bool)>) -> Samples {
    let line = |(word, accepted): (Word, bool)| {
        let letters: Vec<String> = word.iter().map(|a| format!("i{}", a.index())).collect();
        format!("{},{accepted}\n", letters.join(" "))
    };
    samples::read(&words.into_iter().map(line).collect::<String>()).unwrap()
}

/// Words of random lengths up to `longest`, labelled by a random DFA.
fn generate(seed: u64, states: usize, inputs: usize, count: usize, longest: usize) -> Samples {
    let rng = &mut Rng::seed_from_u64(seed);
    let target = random::machine(rng, Kind::Dfa, states, inputs, 2);
    labelled((0..count).map(|i| {
        let length = if i == 0 { longest } else { rng.random_range(0..=longest) };
        let word = random::word(rng, inputs, length);
        let accepted = target.answer(State::INITIAL, &word) == Output::ACCEPT;
        (word, accepted)
    }))
}

/// Tries every transition table, size by size.
fn brute_force(samples: &Samples) -> usize {
    let inputs = samples.inputs().len();
    let fits = |states: usize, table: usize| {
        let step =
            |q: usize, a: &Input| table / states.pow((q * inputs + a.index()) as u32) % states;
        let mut labels = vec![None; states];
        samples.words().iter().all(|(word, verdict)| {
            labels[word.iter().fold(0, step)].get_or_insert(verdict) == &verdict
        })
    };
    let is_enough = |&states: &usize| {
        (0..states.pow((states * inputs) as u32)).any(|table| fits(states, table))
    };
    (1..).find(is_enough).unwrap()
}

#[test]
fn the_example_of_the_slides_has_three_states() {
    let accepted = "ab aab bab aaab abab baab bbab".split(' ').map(|word| format!("{word},+\n"));
    let rejected = "aa ba bb aaa baa aba bba abb bbb".split(' ').map(|word| format!("{word},-\n"));
    let samples = samples::read(&accepted.chain(rejected).collect::<String>()).unwrap();
    assert_minimum(&samples, &METHODS, 3, "the example");
}

#[test]
fn all_learners_agree_with_brute_force() {
    let mut sizes = std::collections::BTreeSet::new();
    for seed in 0..240 {
        let (states, inputs) = [(6, 1), (4, 2), (3, 3)][seed % 3];
        let samples = generate(seed as u64, states, inputs, 4 + seed / 8, 12 / inputs);
        let minimum = brute_force(&samples);
        assert_minimum(&samples, &METHODS, minimum, &format!("seed {seed}"));
        sizes.insert(minimum);
    }
    assert_eq!(Vec::from_iter(sizes), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn all_learners_agree_with_each_other_beyond_brute_force() {
    for seed in 0..20 {
        let samples = generate(seed, 7, 2, 60, 7);
        let (states, _) = learn(&samples, AUTO, Search::default().budget);
        assert_minimum(&samples, &METHODS, states, &format!("seed {seed}"));
    }
}

#[test]
fn a_large_alphabet_works() {
    // Only the even letters toggle.
    let words = crate::support::words_up_to(300, 1).into_iter();
    let words = words.flat_map(|word| [[&[Input::new(0)], &word[..]].concat(), word]);
    let samples = labelled(words.map(|word| {
        let toggles = word.iter().filter(|a| a.index() % 2 == 0).count();
        (word, toggles % 2 == 0)
    }));
    assert_minimum(&samples, &METHODS, 2, "300 letters");
}

#[test]
fn any_budget_gives_a_consistent_dfa_and_a_true_bound() {
    let mut unproved = 0;
    for seed in 0..6 {
        let samples = generate(seed, 6, 2, 40, 8);
        let (minimum, _) = learn(&samples, AUTO, Search::default().budget);
        for method in METHODS {
            for budget in [0, 1_000, 10_000, 100_000, 300_000, 1_000_000] {
                let (states, bound) = learn(&samples, method, budget);
                assert!(
                    (bound..=states).contains(&minimum),
                    "{method:?}, {budget} steps, seed {seed}"
                );
                assert_eq!(learn(&samples, method, budget), (states, bound));
                unproved += usize::from(bound < states);
            }
        }
    }
    assert!(unproved > 30);
}

#[test]
fn an_endless_search_can_be_cancelled() {
    let rng = &mut Rng::seed_from_u64(0);
    let samples = labelled((0..100).map(|_| (random::word(rng, 2, 30), rng.random())));
    for (learner, encoding) in METHODS {
        let monitor = Arc::new(Monitor::default());
        let switch = monitor.clone();
        let cancel = move |line: &str| {
            if line.contains("at least 4 states") {
                switch.cancel();
            }
        };
        let search = Search { budget: u64::MAX, encoding };
        let settings = Settings { learner, search, ..Settings::default() };
        let outcome = run(&samples, &settings, Some(Arc::new(cancel)), monitor);
        assert!(matches!(outcome.model, Err(Stop::Cancelled)), "{learner}");
        assert_eq!(outcome.statistics.lower_bound, Some(4), "{learner}");
    }
}

#[test]
fn a_learner_that_needs_every_answer_names_those_that_do_not() {
    let samples = samples::read(",+\naa,-\n").unwrap();
    let outcome = run(
        &samples,
        &Settings { learner: LearnerName::Kv, ..Settings::default() },
        None,
        Arc::default(),
    );
    let message = outcome.model.unwrap_err().to_string();
    assert!(message.contains("\"don't care\" for the word a,"), "{message}");
    assert!(message.ends_with("lstar-blanks, leucker-neider, merge-search"), "{message}");
}

#[test]
fn merge_search_proves_a_large_complete_target_minimal() {
    let target = random::machine(&mut Rng::seed_from_u64(0), Kind::Dfa, 150, 3, 2).minimize();
    let model = random::named(&target);
    let outcome =
        crate::support::simulate(&model, LearnerName::MergeSearch, &[OracleName::ExactSampled], 0)
            .unwrap();
    assert_eq!(crate::support::difference(&model, &outcome.model.unwrap()), None);
    assert_eq!(outcome.statistics.lower_bound, Some(target.len()));
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_has_its_expected_sizes() {
    let table = corpus::table("samples", "expected.tsv");
    assert_eq!(table.len(), 1050);
    for (i, (cells, text)) in table.iter().enumerate() {
        let states = cells[1].parse().unwrap();
        // The benchmark runs the slower learners on many more.
        let methods = if i % 11 == 0 && states <= 9 { &METHODS[..] } else { &[AUTO] };
        assert_minimum(&samples::read(text).expect(&cells[0]), methods, states, &cells[0]);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn all_learners_agree_on_the_other_formats_of_the_corpus() {
    let wildcards = (1..=25).map(|i| format!("alpharegex/{i}"));
    let long = (0..4).map(|i| format!("end-labelled/longw04-{i}"));
    for name in wildcards.chain(long).chain(["next-hasnext.txt".to_owned()]) {
        let samples = samples::read(&corpus::file("samples", &name)).expect(&name);
        let (states, _) = learn(&samples, AUTO, Search::default().budget);
        let methods = if states <= 7 { &METHODS[..] } else { &[AUTO] };
        assert_minimum(&samples, methods, states, &name);
    }
}
