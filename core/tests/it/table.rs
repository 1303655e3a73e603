//! The learners of ten Tije's thesis, and TTT.

use std::sync::{Arc, Mutex};

use myhill_core::acceptance::{Exact, Oracle, OracleName};
use myhill_core::automata::{
    Alphabet, Automaton, Id, Input, Kind, Machine, Model, Nfa, Output, State, Word, random,
};
use myhill_core::experiment::{Experiment, Outcome};
use myhill_core::format::dot;
use myhill_core::learn::Explain;
use myhill_core::learn::LearnerName::{self, *};
use myhill_core::query::{Executor, Limit, Limits, Stop};
use myhill_core::simulation::Simulation;
use myhill_core::sul::{Interface, Pool, Reply, Request, Sort, Take, in_turn};
use myhill_core::{Rng, Settings};
use rand::{RngExt, SeedableRng};

use crate::from_the_right::from_the_right;
use crate::nfa::{minimal_dfa, random_nfa};
use crate::support::{difference, simulate};

const DETERMINISTIC: [LearnerName; 5] = [Lstar, LstarCol, LstarRs, Kv, Ttt];
const RESIDUAL: [LearnerName; 3] = [Nlstar, NlstarNoCons, NlstarRs];

/// Gives the first of its words that is a counterexample, or else a shortest one.
struct Scripted<'a> {
    words: &'a [Word],
    target: &'a Automaton<'a>,
}

impl Oracle for Scripted<'_> {
    fn counterexample(
        &mut self,
        executor: &mut Executor,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        let refutes = |word: &&Word| hypothesis.answer(word) != self.target.answer(word);
        match self.words.iter().find(refutes) {
            Some(word) => Ok(Some(word.clone())),
            None => Exact::shortest(self.target).counterexample(executor, hypothesis),
        }
    }
}

/// Without a teacher, the oracle is `random-walk`.
fn run<'a>(
    learner: LearnerName,
    explain: Option<Explain>,
    teacher: Option<Box<dyn Oracle + 'a>>,
    mut executor: Executor,
) -> Outcome {
    let oracles = Vec::from_iter(teacher.is_none().then_some(OracleName::RandomWalk));
    let settings = Settings { learner, oracles, ..Settings::default() };
    let mut experiment = Experiment { explain, ..Experiment::new(&settings) };
    experiment.standards.teacher = teacher.map(|teacher| teacher as _);
    experiment.run(&mut executor)
}

fn learn(model: &Model, learner: LearnerName, explain: Option<Explain>, words: &[Word]) -> Outcome {
    let target = &model.automaton;
    let mut system = Simulation::new(model, learner.default_kind(target.kind()));
    run(learner, explain, Some(Box::new(Scripted { words, target })), Executor::new(&mut system))
}

/// Each learner's outcome with shortest counterexamples, and with long ones.
fn outcomes(model: &Model, learners: &[LearnerName], seed: u64) -> Vec<(String, Outcome)> {
    let rng = &mut Rng::seed_from_u64(seed);
    let long: Vec<Word> = (8..16).map(|n| random::word(rng, model.inputs.len(), n)).collect();
    let cases = learners.iter().flat_map(|&l| [(l, &[][..]), (l, &long[..])]);
    let outcome = |(learner, words): (_, &[Word])| {
        let case = format!("{learner}, seed {seed}, {} long words", words.len());
        (case, learn(model, learner, None, words))
    };
    cases.map(outcome).collect()
}

/// What a learner says while it learns a model.
fn explanation(model: &Model, learner: LearnerName, words: &[Word]) -> Vec<String> {
    let lines = Arc::new(Mutex::new(Vec::new()));
    let sink = lines.clone();
    let explain: Option<Explain> =
        Some(Arc::new(move |line| sink.lock().unwrap().push(line.into())));
    let outcome = learn(model, learner, explain, words);
    assert_eq!(difference(model, &outcome.model.unwrap()), None);
    lines.lock().unwrap().clone()
}

/// The thesis's runs: `a`, `b` and all words longer than 2, with the counterexample `aaaa`.
fn worked_run(learner: LearnerName) -> String {
    let mut dfa = Machine::new(Kind::Dfa, 2);
    for accepts in [false, true, false, true] {
        dfa.add_state(Output::verdict(accepts));
    }
    for (q, a) in (0..3).flat_map(|q| Input::range(2).map(move |a| (q, a))) {
        dfa.set_target(State::new(q), a, State::new(q + 1));
    }
    let model = Model {
        inputs: ["a", "b"].into_iter().collect(),
        outputs: Alphabet::verdicts(),
        automaton: dfa.into(),
    };
    explanation(&model, learner, &[vec![Input::new(0); 4]]).join("\n") + "\n"
}

/// The tables are figures 3.3, 3.4 and 3.6 to 3.8, and the hypotheses figures 3.5 and 3.9.
#[test]
fn lstar_follows_section_3_1_2() {
    let run = worked_run(Lstar);
    assert_eq!(run, include_str!("table/lstar.txt"));
}

/// The tables are figures 3.15 to 3.17, 3.19 and 3.20, and the hypotheses figures 3.18 and 3.21.
#[test]
fn nlstar_follows_section_3_2_2() {
    let run = worked_run(Nlstar);
    assert_eq!(run, include_str!("table/nlstar.txt"));
}

#[test]
fn the_variants_treat_the_worked_example_as_the_thesis_says() {
    // Figure 3.11.
    let run = worked_run(LstarCol);
    assert!(run.contains("table: |S| = 4, |E| = 5\n") && !run.contains("not consistent"));
    // Section 3.1.5.
    assert!(worked_run(LstarRs).contains("a a a a, so its suffix a a joins E\n"));
    // Remark 1: the first hypothesis comes from figure 3.16, which is inconsistent.
    let run = worked_run(NlstarNoCons);
    let first = run.split("counterexample").next().unwrap();
    assert!(first.contains("hypothesis: 1 state") && !first.contains("not RFSA-consistent"));
}

#[test]
fn explanations_are_bounded_and_keep_control_characters_from_the_terminal() {
    let machine = random::machine(&mut Rng::seed_from_u64(1), Kind::Mealy, 150, 2, 2);
    let mut model = random::named(&machine);
    model.outputs = ["\x1b[2J", "two\nlines"].into_iter().collect();
    let lines = explanation(&model, LstarRs, &[]);
    assert!(lines.iter().all(|line| !line.contains(char::is_control)));
    assert!(lines.iter().any(|line| line.contains(r"two\nlines")));
    let longest = lines.split(|line| !line.starts_with(' ')).map(<[_]>::len);
    assert_eq!(longest.max(), Some(1 + 1 + 100 + 1 + 100));
}

#[test]
fn machines_are_learned_exactly() {
    let mut rng = Rng::seed_from_u64(2);
    for seed in 0..150 {
        let kind = [Kind::Mealy, Kind::Moore, Kind::Dfa][seed % 3];
        let (states, inputs, outputs) = (1 + seed % 31, 1 + seed % 4, 2 + seed % 5 / 3);
        let machine = match seed % 7 {
            0 => combination_lock(&mut rng, kind, states, inputs),
            _ => random::machine(&mut rng, kind, states, inputs, outputs).minimize(),
        };
        let model = random::named(&machine);
        for (case, outcome) in outcomes(&model, &DETERMINISTIC, seed as u64) {
            let learned = outcome.model.unwrap();
            assert_eq!(difference(&model, &learned), None, "{case}");
            assert_eq!(learned.automaton.states(), machine.len(), "{case}");
            assert!(outcome.statistics.equivalence_queries <= machine.len(), "{case}");
        }
    }
}

/// Only one long word shows the last states, so TTT's blocks grow large before they can be split.
fn combination_lock(rng: &mut Rng, kind: Kind, states: usize, inputs: usize) -> Machine {
    let mut lock = Machine::new(kind, inputs);
    for i in 0..states {
        let output = Output::verdict(i + 1 == states);
        let q = lock.add_state(output);
        for a in lock.inputs() {
            lock.set_output(q, a, output);
            lock.set_target(q, a, State::new(rng.random_range(0..=i)));
        }
        lock.set_target(q, random::input(rng, inputs), State::new((i + 1) % states));
    }
    lock.minimize()
}

/// Every variant, with short counterexamples or long, must write the same bytes as the canonical RFSA.
fn assert_canonical(target: Automaton, seed: u64) {
    let dfa = minimal_dfa(&target.as_nfa());
    let canonical = dot::write(&random::named(Nfa::canonical_rfsa(&dfa)));
    for (case, outcome) in outcomes(&random::named(target), &RESIDUAL, seed) {
        assert_eq!(dot::write(&outcome.model.unwrap()), canonical, "{case}");
    }
}

#[test]
fn the_rfsas_of_random_dfas_are_canonical() {
    for seed in 0..150 {
        let (rng, size) = (&mut Rng::seed_from_u64(seed), seed as usize);
        let dfa = match seed % 7 {
            0 => combination_lock(rng, Kind::Dfa, 1 + size % 13, 1 + size % 3),
            _ => random::machine(rng, Kind::Dfa, 1 + size % 25, 1 + size % 3, 2),
        };
        assert_canonical(dfa.into(), seed);
    }
}

#[test]
fn the_rfsas_of_random_nfas_are_canonical() {
    for seed in 0..400 {
        let nfa = random_nfa(&mut Rng::seed_from_u64(seed), 1 + seed as usize % 9);
        assert_canonical(nfa.into(), seed);
    }
}

#[test]
fn the_rfsas_of_random_regular_expressions_are_canonical() {
    for seed in 0..400 {
        let letters = 1 + seed as usize % 16;
        let (mut nfa, rng) = (Nfa::new(letters + 1, 2), &mut Rng::seed_from_u64(seed));
        let whole = expression(rng, &mut nfa, 1..letters + 1);
        nfa.set_initial(State::INITIAL);
        connect(&mut nfa, &[State::INITIAL], &whole.first);
        let accepting = whole.last.into_iter().chain(whole.nullable.then_some(State::INITIAL));
        accepting.for_each(|q| nfa.set_accepting(q));
        assert_canonical(nfa.into(), seed);
    }
}

/// Part of a regular expression, in Glushkov's construction: each letter is a state.
struct Expression {
    nullable: bool,
    first: Vec<(Input, State)>,
    last: Vec<State>,
}

fn expression(rng: &mut Rng, nfa: &mut Nfa, letters: std::ops::Range<usize>) -> Expression {
    let mut whole = if letters.len() == 1 {
        let q = State::new(letters.start);
        Expression { nullable: false, first: vec![(random::input(rng, 2), q)], last: vec![q] }
    } else {
        let middle = rng.random_range(letters.start + 1..letters.end);
        let left = expression(rng, nfa, letters.start..middle);
        let right = expression(rng, nfa, middle..letters.end);
        let is_union = rng.random_ratio(1, 3);
        if !is_union {
            connect(nfa, &left.last, &right.first);
        }
        let more_first = right.first.into_iter().filter(|_| is_union || left.nullable);
        let more_last = left.last.into_iter().filter(|_| is_union || right.nullable);
        Expression {
            nullable: match is_union {
                true => left.nullable || right.nullable,
                false => left.nullable && right.nullable,
            },
            first: left.first.into_iter().chain(more_first).collect(),
            last: right.last.into_iter().chain(more_last).collect(),
        }
    };
    if rng.random_ratio(1, 5) {
        connect(nfa, &whole.last, &whole.first);
        whole.nullable = true;
    }
    whole
}

fn connect(nfa: &mut Nfa, sources: &[State], targets: &[(Input, State)]) {
    for &q in sources {
        targets.iter().for_each(|&(a, p)| nfa.add_transition(q, a, p));
    }
}

#[test]
fn the_empty_language_has_no_state_and_the_full_one_has_one() {
    for (verdict, states) in [(Output::REJECT, 0), (Output::ACCEPT, 1)] {
        let mut dfa = Machine::new(Kind::Dfa, 2);
        dfa.add_state(verdict);
        assert_eq!(Nfa::canonical_rfsa(&dfa).len(), states);
        assert_canonical(dfa.into(), 0);
    }
}

/// The DFA would have a million states.
#[test]
fn an_rfsa_is_learned_and_tested_without_its_dfa() {
    let model = random::named(from_the_right(20));
    for learner in RESIDUAL {
        for oracle in [OracleName::Exact, OracleName::RandomWalk] {
            let learned = simulate(&model, learner, &[oracle], 0).unwrap().model.unwrap();
            assert_eq!(difference(&model, &learned), None);
            assert_eq!(learned.automaton.states(), 21);
        }
    }
    let refused = simulate(&model, NlstarRs, &[OracleName::Exact, OracleName::Wp], 0);
    let message = refused.unwrap().model.unwrap_err().to_string();
    assert!(message.contains("need the DFA of the hypothesis"), "{message}");
}

/// A whole-word system that a function answers for.
struct Acceptor<F>(Interface, F);

impl<F: FnMut(&[Input]) -> bool> Acceptor<F> {
    fn new(learner: LearnerName, accepts: F) -> Self {
        let (kind, inputs) = (learner.default_kind(Kind::Dfa), ["a", "b"].into_iter().collect());
        Self(Interface::new(kind, Sort::WholeWord, inputs), accepts)
    }
}

impl<F: FnMut(&[Input]) -> bool> Pool for Acceptor<F> {
    fn interface(&self) -> &Interface {
        &self.0
    }

    fn run_batch(&mut self, batch: &[Request], take: Take) {
        let reply =
            |request: &Request| Reply::verdict(request, Ok(Output::verdict(self.1(&request.word))));
        in_turn(batch, take, reply)
    }
}

fn limited(system: &mut dyn Pool, states: usize) -> Executor<'_> {
    let limits = Limits { states: Some(states), ..Limits::default() };
    Executor::new(system).watched(Arc::default(), limits)
}

#[test]
fn contradictory_answers_end_a_run_without_a_panic_or_a_loop() {
    for learner in DETERMINISTIC.into_iter().chain(RESIDUAL) {
        let mut noticed = 0;
        for seed in 0..100 {
            let mut rng = Rng::seed_from_u64(seed);
            let target = Automaton::from(random::machine(&mut rng, Kind::Dfa, 8, 2, 2));
            let mut system = Acceptor::new(learner, |word| {
                (target.answer(word) == Output::ACCEPT) != rng.random_ratio(1, 20)
            });
            let executor = limited(&mut system, 60).uncached();
            match run(learner, None, Some(Box::new(Exact::shortest(&target))), executor).model {
                Ok(model) => assert_eq!(model.automaton.difference(&target), None),
                Err(Stop::Failed(_)) => noticed += 1,
                Err(stop) => assert!(matches!(stop, Stop::Limit(Limit::States)), "{stop}"),
            }
        }
        assert!(noticed > 0, "{learner}");
    }
}

#[test]
fn a_language_that_is_not_regular_meets_the_limit_on_states() {
    for learner in DETERMINISTIC.into_iter().chain(RESIDUAL) {
        let is_balanced =
            |word: &[Input]| 2 * word.iter().map(|a| a.index()).sum::<usize>() == word.len();
        let mut system = Acceptor::new(learner, is_balanced);
        let outcome = run(learner, None, None, limited(&mut system, 8));
        assert!(matches!(outcome.model, Err(Stop::Limit(Limit::States))), "{learner}");
    }
}
