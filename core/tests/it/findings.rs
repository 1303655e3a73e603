//! Crashes, hangs and rare answers are reported, and a single fault is not.

use myhill_core::acceptance::{Expected, Finding, FindingKind};
use myhill_core::automata::{Id, Input, Kind, Machine, Model, State, random};
use myhill_core::check::Verdict;
use myhill_core::check::mutants::{Mishap, Unreliable, noise};
use myhill_core::experiment::{Experiment, Outcome};
use myhill_core::query::{Cause, Executor, Limits, Stop};
use myhill_core::sul::{Answer, Fault, Incident, IncidentKind, Interface, Pool, Single, Sort, Sul};
use myhill_core::{Rng, Settings};
use rand::{RngExt, SeedableRng};
use strum::VariantArray;

use crate::support::{check, difference};

fn system(kind: Kind, seed: u64) -> (Machine, Model) {
    let machine = random::machine(&mut Rng::seed_from_u64(seed), kind, 6, 3, 3).minimize();
    let model = random::named(&machine);
    (machine, model)
}

/// The machine, with a mishap on input 1 in its last state.
fn flawed<'a>(
    machine: &'a Machine,
    model: &Model,
    mishap: Mishap,
    chance: f64,
    seed: u64,
) -> impl Pool + 'a {
    let place = (State::new(machine.len() - 1), Some(Input::new(1)));
    let fate =
        move |rng: &mut Rng, q, a| ((q, a) == place && rng.random_bool(chance)).then_some(mishap);
    Unreliable::new(machine, model, Rng::seed_from_u64(seed), fate)
}

/// A run that fails the test if it does not end.
fn learn(system: &mut dyn Pool, settings: &Settings) -> Outcome {
    let limits = Limits { inputs: Some(200_000), ..Limits::default() };
    Experiment::new(settings).run(&mut Executor::new(system).watched(Default::default(), limits))
}

/// The one finding, which must have a shortest word to the flaw.
#[track_caller]
fn the_finding<'a>(findings: &'a [Finding], machine: &Machine) -> &'a Finding {
    let [finding] = findings else { panic!("{findings:?}") };
    let way = machine.access_words().pop().flatten().unwrap();
    assert_eq!(
        (finding.word.len(), &**finding.word.last().unwrap()),
        (way.len() + 1, "i1"),
        "{finding:?}"
    );
    finding
}

const KINDS: [(Mishap, FindingKind); 4] = [
    (Mishap::Wrong, FindingKind::Intermittent),
    (Mishap::Fault, FindingKind::Intermittent),
    (Mishap::Timeout, FindingKind::Hang),
    (Mishap::Crash, FindingKind::Crash),
];

#[test]
fn a_mishap_on_one_transition_is_found_beside_the_usual_model() {
    for (seed, (mishap, kind)) in (0..).zip(KINDS.repeat(10)) {
        let (machine, model) = system(Kind::Mealy, seed);
        let outcome = learn(&mut flawed(&machine, &model, mishap, 0.1, seed), &Settings::default());
        assert_eq!(difference(&model, &outcome.model.unwrap()), None, "{mishap}, seed {seed}");
        let report = check(
            &model,
            &mut flawed(&machine, &model, mishap, 0.1, seed),
            &Settings::default(),
            &[],
        );
        assert_eq!(
            report.verdict,
            Verdict::Unreliable,
            "{mishap}, seed {seed}: {:?}",
            report.error
        );
        for findings in [outcome.findings, report.findings] {
            let finding = the_finding(&findings, &machine);
            assert!(finding.kind == kind && 2 * finding.times < finding.tries, "{finding:?}");
        }
    }
}

#[test]
fn a_crash_or_a_hang_that_repeats_is_an_output_and_a_finding() {
    for (seed, (mishap, name)) in
        (0..).zip([(Mishap::Crash, "SIGNAL_11"), (Mishap::Timeout, "HANG")].repeat(5))
    {
        let (machine, model) = system(Kind::Mealy, seed);
        let outcome = learn(&mut flawed(&machine, &model, mishap, 1.0, seed), &Settings::default());
        let finding = the_finding(&outcome.findings, &machine);
        assert_eq!((finding.output.as_deref(), finding.times), (Some(name), finding.tries));
        let learned = outcome.model.unwrap();
        let word: Vec<_> = finding.word.iter().flat_map(|a| learned.inputs.get(a)).collect();
        assert_eq!(learned.outputs.name(learned.automaton.answer(&word)), name);

        // That the model has it too does not make it pass, unless it is expected.
        let report = check(
            &learned,
            &mut flawed(&machine, &model, mishap, 1.0, seed),
            &Settings::default(),
            &[],
        );
        assert_eq!(report.verdict, Verdict::Unreliable, "{report:?}");
        let expected = |input: &str| Expected {
            kind: finding.kind,
            input: Some(input.into()),
            output: None,
            property: None,
        };
        assert!(expected("i1").covers(finding) && !expected("i2").covers(finding));
    }
}

#[test]
fn an_answer_that_was_seen_twice_on_a_quiet_system_is_always_reported() {
    let mut twice = 0;
    for seed in 0..100 {
        let (machine, model) = system(Kind::Mealy, seed);
        let (place, mut seen) = ((State::new(machine.len() - 1), Some(Input::new(1))), 0);
        // Half the systems never do it again.
        let fate = |rng: &mut Rng, q, a| {
            let strikes = (q, a) == place && (seed % 2 == 0 || seen < 2) && rng.random_bool(0.01);
            seen += u32::from(strikes);
            strikes.then_some(Mishap::Wrong)
        };
        let mut system = Unreliable::new(&machine, &model, Rng::seed_from_u64(seed), fate);
        let report = check(&model, &mut system, &Settings::default(), &[]);
        assert_eq!(report.verdict != Verdict::Same, seen > 1, "seed {seed}: {seen}, {report:?}");
        twice += u32::from(seen > 1);
    }
    assert!(twice > 20);
}

#[test]
fn noise_of_every_sort_is_no_finding() {
    for (seed, kind) in (0..).zip([Kind::Mealy, Kind::Moore, Kind::Dfa].repeat(30)) {
        let (machine, model) = system(kind, seed);
        let noisy = || {
            let noise = noise([Mishap::Wrong, Mishap::Timeout, Mishap::Fault].map(|m| (m, 0.001)));
            Unreliable::new(&machine, &model, Rng::seed_from_u64(seed), noise)
        };
        let outcome = learn(&mut noisy(), &Settings::default());
        assert_eq!(
            (difference(&model, &outcome.model.unwrap()), outcome.findings),
            (None, vec![]),
            "{seed}"
        );
        let report = check(&model, &mut noisy(), &Settings::default(), &[]);
        assert_eq!(report.verdict, Verdict::Same, "{seed}: {:?}", report.error);
    }
}

#[test]
fn one_mishap_at_any_position_never_changes_the_model() {
    let settings = Settings { effort: 0.02, ..Settings::default() };
    for kind in [Kind::Mealy, Kind::Moore] {
        let machine = random::machine(&mut Rng::seed_from_u64(1), kind, 3, 2, 3).minimize();
        let model = random::named(&machine);
        for &mishap in Mishap::VARIANTS {
            for position in (0..300).chain((300..).step_by(37)) {
                let mut count = 0;
                let fate = |_: &mut Rng, _, _| (count == position, count += 1).0.then_some(mishap);
                let mut system = Unreliable::new(&machine, &model, Rng::seed_from_u64(0), fate);
                let outcome = learn(&mut system, &settings);
                let case = format!("{kind}, {mishap} at {position}");
                assert_eq!(difference(&model, &outcome.model.expect(&case)), None, "{case}");
                let is_crash = |finding: &Finding| finding.kind == FindingKind::Crash;
                assert!(outcome.findings.iter().all(is_crash), "{case}: {:?}", outcome.findings);
                if count <= position {
                    break;
                }
                let may_crash = mishap == Mishap::Crash;
                assert!(
                    outcome.findings.len() == usize::from(may_crash) || kind == Kind::Moore,
                    "{case}"
                );
            }
        }
    }
}

/// A lock that, while it is armed, now and then answers a bad key otherwise, or crashes on it.
struct Lock {
    rng: Rng,
    is_armed: bool,
    crashes: bool,
}

impl Sul for Lock {
    fn reset(&mut self) -> Result<(), Fault> {
        self.is_armed = false;
        Ok(())
    }

    fn step(&mut self, input: &str) -> Result<Answer<'_>, Fault> {
        self.is_armed ^= input == "arm";
        let slips = self.is_armed && input == "bad" && self.rng.random_bool(0.1);
        let crash = Incident { kind: IncidentKind::Crash, detail: "signal 11".into() };
        Ok(match (slips, self.crashes) {
            (true, true) => Answer { is_final: true, incident: Some(crash), .."SIGNAL_11".into() },
            (true, false) => "unlocked".into(),
            _ => if self.is_armed { "armed" } else { "idle" }.into(),
        })
    }
}

#[test]
fn a_flaw_on_a_loop_that_tests_pass_again_and_again_stays_cheap() {
    for (seed, crashes) in (0..40).zip([false, true].into_iter().cycle()) {
        let lock = Lock { rng: Rng::seed_from_u64(seed), is_armed: false, crashes };
        let settings = Settings { seed, ..Settings::default() };
        let outcome = myhill_core::experiment::learn(lock, &["arm", "bad"], &settings);
        assert_eq!(outcome.model.unwrap().automaton.states(), 2, "seed {seed}");
        let words: Vec<_> = outcome.findings.iter().map(|finding| finding.word.join(" ")).collect();
        assert_eq!(words, ["arm bad"], "seed {seed}");
        assert!(outcome.statistics.cost.total() < 60_000, "seed {seed}");
    }
}

/// A machine whose reset does nothing.
struct Leaky<'a>(&'a Machine, &'a Model, State);

impl Sul for Leaky<'_> {
    fn reset(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    fn step(&mut self, input: &str) -> Result<Answer<'_>, Fault> {
        let Self(machine, model, state) = self;
        let input = model.inputs.get(input).unwrap();
        let output = machine.output(*state, input);
        *state = machine.target(*state, input);
        Ok(model.outputs.name(output).into())
    }
}

#[test]
fn a_reset_that_does_nothing_ends_the_run_with_a_diagnosis() {
    let mut named = 0;
    for seed in 0..60 {
        let states = 2 + seed as usize % 4;
        let machine = random::machine(&mut Rng::seed_from_u64(seed), Kind::Mealy, states, 2, 3);
        let model = random::named(&machine);
        let interface = Interface::new(Kind::Mealy, Sort::Stepwise, model.inputs.clone());
        let sul = Leaky(&machine, &model, State::INITIAL);
        match learn(&mut Single { sul, interface }, &Settings::default()).model {
            Err(Stop::Nondeterministic(found)) => named += u32::from(found.cause != Cause::Random),
            // The machine has fallen into a part in which it always answers alike.
            Ok(model) => assert_eq!(model.automaton.states(), 1, "seed {seed}"),
            Err(stop) => panic!("seed {seed}: {stop}"),
        }
    }
    assert!(named >= 45, "{named}");
}

#[test]
fn a_crash_that_was_missed_at_first_takes_the_place_of_that_answer() {
    for seed in 0..10 {
        let (machine, model) = system(Kind::Mealy, seed);
        let (place, mut visits) = ((State::new(machine.len() - 1), Some(Input::new(1))), 0);
        let fate = |_: &mut Rng, q, a| {
            visits += u32::from((q, a) == place);
            ((q, a) == place && visits > 1).then_some(Mishap::Crash)
        };
        let mut system = Unreliable::new(&machine, &model, Rng::seed_from_u64(seed), fate);
        let outcome = learn(&mut system, &Settings::default());
        assert!(outcome.model.is_ok(), "seed {seed}: {:?}", outcome.model.err());
        assert_eq!(the_finding(&outcome.findings, &machine).kind, FindingKind::Crash);
    }
}
