//! Wrong answers, faults and nondeterminism, on simulated systems.

use std::collections::BTreeSet;

use myhill_core::automata::{Id, Input, Kind, Machine, Output, State, Word, random};
use myhill_core::experiment::{Experiment, Outcome};
use myhill_core::learn::LearnerName;
use myhill_core::query::{Cause, Diagnosis, Evidence, Executor, Limits, Stop};
use myhill_core::simulation::Simulation;
use myhill_core::sul::{Fault, Interface, Pool, Reply, Request, Sort, Take, in_turn};
use myhill_core::traces::{Journal, Node, Occurrence, Segment, Traces, Tree};
use myhill_core::{Rng, Settings};
use rand::{RngExt, SeedableRng};

/// An answer that is about to be given.
struct Moment<'a> {
    copy: usize,
    /// The inputs since the reset, and the state that they lead to.
    word: &'a [Input],
    state: State,
    /// The right output.
    output: Output,
    /// Whether the reset was a hard one, as the first is.
    fresh: bool,
}

type Tamper<'a> = Box<dyn FnMut(Moment) -> Result<Output, Fault> + 'a>;

/// Copies of a machine, which take requests in turn, and whose every answer passes through `tamper`.
struct Rigged<'a> {
    machine: &'a Machine,
    interface: Interface,
    tamper: Tamper<'a>,
    /// What each copy has been sent since its reset.
    words: Vec<Word>,
    copy: usize,
    resets: usize,
}

impl<'a> Rigged<'a> {
    fn new(machine: &'a Machine, tamper: impl FnMut(Moment) -> Result<Output, Fault> + 'a) -> Self {
        let model = random::named(machine);
        Self {
            machine,
            interface: Simulation::new(&model, machine.kind()).interface().clone(),
            tamper: Box::new(tamper),
            words: vec![Word::new()],
            copy: 0,
            resets: 0,
        }
    }

    fn answer(&mut self) -> Result<Output, Fault> {
        let (machine, word) = (self.machine, &self.words[self.copy]);
        (self.tamper)(Moment {
            copy: self.copy,
            word,
            state: (word.iter()).fold(State::INITIAL, |q, &a| machine.target(q, a)),
            output: machine.answer(State::INITIAL, word),
            fresh: self.resets == 1,
        })
    }

    fn serve(&mut self, request: &Request, reply: &mut Reply) -> Result<(), Fault> {
        if request.resume.is_none() {
            self.words[self.copy].clear();
            self.resets += 1;
            if self.machine.kind() != Kind::Mealy {
                reply.first = self.answer()?;
            }
        }
        for &input in &request.word {
            self.words[self.copy].push(input);
            reply.sent += 1;
            reply.outputs.push(self.answer()?);
            if reply.may_end(request, &self.interface) {
                break;
            }
        }
        Ok(())
    }
}

impl Pool for Rigged<'_> {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn instances(&self) -> usize {
        self.words.len()
    }

    fn run_batch(&mut self, batch: &[Request], take: Take) {
        let reply = |request: &Request| {
            if self.interface.sort == Sort::WholeWord {
                self.words[0].clone_from(&request.word);
                return Reply::verdict(request, self.answer());
            }
            self.copy = request.resume.unwrap_or((self.copy + 1) % self.words.len());
            let mut reply = Reply { instance: self.copy, ..Reply::default() };
            reply.fault = self.serve(request, &mut reply).err();
            reply
        };
        in_turn(batch, take, reply)
    }

    fn harden_resets(&mut self) -> bool {
        self.resets = 0;
        true
    }
}

fn machine(kind: Kind, seed: u64) -> Machine {
    random::machine(&mut Rng::seed_from_u64(seed), kind, 6, 3, 3).minimize()
}

fn honest(moment: Moment) -> Result<Output, Fault> {
    Ok(moment.output)
}

/// The output, or another one if it is to be `wrong`.
fn garbled(output: Output, wrong: bool) -> Result<Output, Fault> {
    Ok(match wrong {
        true => Output::new(usize::from(output.index() == 0)),
        false => output,
    })
}

fn timeout() -> Result<Output, Fault> {
    Err(Fault::new("no reply"))
}

fn run(executor: &mut Executor, learner: LearnerName) -> Outcome {
    Experiment::new(&Settings { learner, effort: 0.2, ..Settings::default() }).run(executor)
}

fn learn(mut system: Rigged) -> Outcome {
    run(&mut Executor::new(&mut system), LearnerName::Auto)
}

#[track_caller]
fn assert_right(outcome: &Outcome, machine: &Machine) {
    let learned = &outcome.model.as_ref().unwrap().automaton;
    assert_eq!(learned.difference(&machine.into()), None);
    assert_eq!(learned.states(), machine.len());
}

#[track_caller]
fn diagnosis(outcome: Outcome) -> Diagnosis {
    match outcome.model {
        Err(Stop::Nondeterministic(diagnosis)) => *diagnosis,
        other => panic!(
            "{:?}, {:?} {:?}",
            other.map(|model| model.automaton.states()),
            outcome.findings,
            outcome.statistics.cost
        ),
    }
}

#[test]
fn one_wrong_answer_anywhere_is_outvoted() {
    for kind in [Kind::Mealy, Kind::Moore, Kind::Dfa] {
        let machine = machine(kind, 1);
        let usual = learn(Rigged::new(&machine, honest)).statistics.cost;
        let (mut repairs, mut costs) = (0, Vec::new());
        for wrong in (1..30).chain((30..usual.inputs).step_by(251)) {
            let mut count = 0;
            let outcome = learn(Rigged::new(&machine, |moment| {
                count += 1;
                garbled(moment.output, count == wrong)
            }));
            assert_right(&outcome, &machine);
            let cost = outcome.statistics.cost.total();
            // At worst the tests are spent once on a wrong model, and longer on the right one.
            assert!(cost < 4 * usual.total(), "{kind}, answer {wrong}: {cost}");
            costs.push(cost);
            repairs += outcome.statistics.repaired.len();
        }
        assert!(repairs > 10);
        costs.sort_unstable();
        assert!(2 * costs[costs.len() / 2] < 3 * usual.total(), "{kind}: {costs:?}");
    }
}

#[test]
fn every_learner_survives_steady_noise() {
    use LearnerName::*;
    for (learner, kind) in [
        (Lsharp, Kind::Mealy),
        (Lsharp, Kind::Moore),
        (Kv, Kind::Mealy),
        (Kv, Kind::Dfa),
        (Ttt, Kind::Moore),
        (Lstar, Kind::Mealy),
        (LstarRs, Kind::Dfa),
    ] {
        for seed in 0..4 {
            let (machine, mut rng) = (machine(kind, seed), Rng::seed_from_u64(seed));
            let mut system = Rigged::new(&machine, |moment| match rng.random_range(0..100) {
                0 => timeout(),
                draw => garbled(moment.output, draw == 1),
            });
            let outcome = run(&mut Executor::new(&mut system), learner);
            assert_right(&outcome, &machine);
            assert!(outcome.statistics.retries > 0);
        }
    }
}

#[test]
fn a_wrong_final_output_leaves_nothing_behind() {
    // The last state is a sink, which the final output 3 leads to.
    let mut machine = machine(Kind::Mealy, 2);
    let (sink, closed) = (machine.add_state(Output::NONE), Output::new(3));
    let row = machine.inputs().map(|a| (sink, a));
    for (q, a) in row.chain([(State::new(2), Input::new(0))]).collect::<Vec<_>>() {
        machine.set_target(q, a, sink);
        machine.set_output(q, a, closed);
    }
    let machine = machine.minimize();
    for seed in 0..10 {
        let mut rng = Rng::seed_from_u64(seed);
        let mut system = Rigged::new(&machine, |moment| match rng.random_range(0..100) {
            0 if moment.output != closed => Ok(closed),
            draw => garbled(moment.output, draw == 0),
        });
        system.interface.finals.push(closed);
        assert_right(&learn(system), &machine);
    }
}

#[test]
fn a_word_that_always_fails_is_named_and_not_recorded() {
    let machine = machine(Kind::Mealy, 3);
    let fatal = [0, 1].map(Input::new);
    let mut system = Rigged::new(&machine, |moment| match moment.word == fatal {
        true => timeout(),
        false => honest(moment),
    });
    let mut executor = Executor::new(&mut system);
    let message = executor.member(&fatal).unwrap_err().to_string();
    let word = executor.interface().inputs.show(&fatal);
    assert!(message.contains("no reply") && message.contains(&word), "{message}");
    assert_eq!((executor.tree().len(), executor.cost().resets), (1, 5));
}

#[test]
fn a_random_choice_is_diagnosed_with_a_short_word() {
    for seed in 0..10 {
        let (machine, mut rng) = (machine(Kind::Mealy, seed), Rng::seed_from_u64(seed));
        let found = diagnosis(learn(Rigged::new(&machine, |moment| {
            let unsteady = moment.state == State::new(machine.len() - 1);
            garbled(moment.output, unsteady && rng.random_bool(0.5))
        })));
        assert_eq!(found.cause, Cause::Random);
        assert!(found.word.len() < 2 * machine.len(), "{found}");
        let counts: Vec<u64> = found.answers.iter().map(|answer| answer.1).collect();
        assert!(matches!(counts[..], [most, rest] if most + rest >= 100 && 4 * rest > most));
    }
}

#[test]
fn a_system_that_changes_in_mid_run_is_not_called_random() {
    let machine = machine(Kind::Mealy, 4);
    for (q, a) in machine.states().flat_map(|q| machine.inputs().map(move |a| (q, a))) {
        let mut count = 0;
        let found = diagnosis(learn(Rigged::new(&machine, |moment| {
            count += 1;
            let before =
                moment.word.split_last().map(|(&a, way)| (machine.reach(State::INITIAL, way), a));
            garbled(moment.output, count > 1000 && before == Some((q, a)))
        })));
        assert_eq!(found.cause, Cause::Lasting, "{found}");
    }
}

#[test]
fn an_answer_that_only_a_restart_brings_back_is_a_leak() {
    let machine = machine(Kind::Mealy, 4);
    let found = diagnosis(learn(Rigged::new(&machine, |moment| {
        garbled(moment.output, moment.fresh && moment.word.len() == 1)
    })));
    assert!(matches!(found.cause, Cause::LeakingReset(_)), "{found}");
}

#[test]
fn a_leak_that_no_input_undoes_is_found() {
    // One state, in which each input has an output of its own.
    let mut machine = Machine::new(Kind::Mealy, 4);
    let state = machine.add_state(Output::NONE);
    machine.inputs().for_each(|a| machine.set_output(state, a, Output::new(a.index())));
    let pairs = machine.inputs().flat_map(|a| machine.inputs().map(move |b| (a, b)));
    for (writer, reader) in pairs.filter(|(a, b)| a != b) {
        let mut written = false;
        let found = diagnosis(learn(Rigged::new(&machine, |moment| {
            written &= !(moment.fresh && moment.word.len() == 1);
            written |= moment.word.last() == Some(&writer);
            garbled(moment.output, written && moment.word.last() == Some(&reader))
        })));
        assert!(matches!(found.cause, Cause::LeakingReset(_)), "{found}");
    }
}

#[test]
fn a_copy_that_disagrees_is_named() {
    let machine = machine(Kind::Mealy, 5);
    for odd in [0, 5] {
        let mut system = Rigged::new(&machine, |moment| {
            garbled(moment.output, moment.copy == odd && moment.state == State::new(3))
        });
        system.words.resize(8, Word::new());
        let name = format!("copy {}", odd + 1);
        assert_eq!(diagnosis(learn(system)).cause, Cause::Copies(vec![name]));
    }
}

/// A journal that keeps its views in memory.
struct Notes {
    traces: Option<Traces>,
    evidence: Evidence,
}

impl Journal for Notes {
    fn append(&mut self, segment: &Segment, evidence: Evidence) -> Result<(), String> {
        self.traces.iter_mut().for_each(|traces| traces.record(segment));
        self.evidence = evidence;
        Ok(())
    }

    fn append_occurrence(&mut self, occurrence: &Occurrence) -> Result<(), String> {
        self.traces.iter_mut().for_each(|traces| traces.record_occurrence(occurrence.clone()));
        Ok(())
    }
}

impl Notes {
    /// Those of a run that is stopped at a limit on its inputs.
    fn of(mut system: Rigged, inputs: u64) -> Self {
        let limits = Limits { inputs: Some(inputs), ..Limits::default() };
        let [own, empty] = [(); 2].map(|()| Traces::new(&system.interface));
        let mut notes = Self { traces: Some(own), evidence: Evidence::default() };
        let mut executor = Executor::new(&mut system)
            .watched(Default::default(), limits)
            .journaled(&mut notes, empty, Evidence::default());
        let stop = run(&mut executor, LearnerName::Auto).model.unwrap_err();
        assert!(matches!(stop, Stop::Limit(_)));
        let answers = |tree: &Tree| {
            let answered = Node::range(tree.len()).filter(|&node| tree.sightings(node) > 0);
            BTreeSet::from_iter(answered.map(|n| (tree.word(n), tree.output(n), tree.sightings(n))))
        };
        let held = answers(executor.tree());
        assert_eq!(answers(notes.traces.as_ref().unwrap().tree()), held);
        notes
    }

    fn resume(&mut self, mut system: Rigged) -> Result<Outcome, Stop> {
        let (traces, evidence) = (self.traces.take().unwrap(), self.evidence);
        let mut executor = Executor::new(&mut system).journaled(self, traces, evidence);
        executor.verify()?;
        Ok(run(&mut executor, LearnerName::Auto))
    }
}

#[test]
fn a_noisy_run_resumes_from_any_point() {
    for kind in [Kind::Mealy, Kind::Moore, Kind::Dfa] {
        let machine = machine(kind, 6);
        let noisy = |seed| {
            let mut rng = Rng::seed_from_u64(seed);
            Rigged::new(&machine, move |m| garbled(m.output, rng.random_bool(0.002)))
        };
        for inputs in [0, 5, 50, 500, 2000] {
            let resumed = Notes::of(noisy(inputs), inputs).resume(noisy(inputs + 1));
            assert_right(&resumed.unwrap(), &machine);
        }
    }
}

#[test]
fn old_answers_are_not_taken_for_those_of_a_changed_system() {
    let old = machine(Kind::Mealy, 7);
    let whole = learn(Rigged::new(&old, honest)).statistics.cost.inputs;
    for (q, a) in old.states().flat_map(|q| old.inputs().map(move |a| (q, a))) {
        let mut new = old.clone();
        new.set_output(q, a, garbled(old.output(q, a), true).unwrap());
        let mut notes = Notes::of(Rigged::new(&old, honest), whole - 1);
        let found = match notes.resume(Rigged::new(&new, honest)) {
            Err(Stop::Nondeterministic(found)) => *found,
            outcome => diagnosis(outcome.unwrap()),
        };
        assert_eq!(found.cause, Cause::Changed);
    }
}
