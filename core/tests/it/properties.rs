//! Properties, on models and while learning.

use myhill_core::acceptance::{FindingKind, OracleName};
use myhill_core::automata::{Id, Kind, Model, Word, random};
use myhill_core::check::Verdict;
use myhill_core::check::mutants::{Mishap, Unreliable, noise};
use myhill_core::conformance::Guide;
use myhill_core::experiment::Experiment;
use myhill_core::learn::LearnerName;
use myhill_core::property::{Property, PropertyError, Requirement};
use myhill_core::query::Stop;
use myhill_core::simulation::Simulation;
use myhill_core::{Rng, Settings};
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::diff::model;
use crate::support::{check, words_up_to};

/// `MKD` works after `PASS`, and by mistake also after `QUIT`, from where there is no way back.
const SERVER: &str = "a PASS/230 b; a MKD/530 a; a QUIT/221 a
    b PASS/503 b; b MKD/257 b; b QUIT/221 c
    c PASS/503 c; c MKD/257 c; c QUIT/221 c";

const MKD_AFTER_QUIT: &str = r#"digraph { __start0 -> idle; bad [shape=doublecircle]
    idle -> idle [label=other]; idle -> left [label=QUIT]
    left -> left [label=other]; left -> idle [label="PASS/230"]; left -> bad [label="MKD / 2*"] }"#;

fn compile(property: Value, model: &Model) -> Result<Requirement, PropertyError> {
    let property: Property = serde_json::from_value(property).unwrap();
    Requirement::new(&property, &model.inputs, |_| Ok(MKD_AFTER_QUIT.into()))
}

fn witness(property: Value, model: &Model) -> Option<Vec<String>> {
    compile(property, model).unwrap().on_model(model).unwrap().witness
}

#[test]
fn each_form_has_its_shortest_violation() {
    let server = model(SERVER).model;
    let (made, login) = (json!({"outputs": ["257"]}), json!({"outputs": ["230"]}));
    let quit = json!({"inputs": ["QUIT"]});
    for (property, expected) in [
        (json!({"never": {"outputs": ["4*"]}}), None),
        (json!({"never": {"outputs": ["\\*"]}}), None),
        (json!({"never": {"outputs": ["*0*3"]}}), Some("PASS PASS")),
        (json!({"only": made, "after": login}), None),
        (json!({"only": made, "after": login, "until": quit}), Some("PASS QUIT MKD")),
        (json!({"always": {"inputs": ["QUIT"], "outputs": ["221"]}}), None),
        (json!({"always": {"inputs": ["MKD"], "outputs": ["257"]}}), Some("MKD")),
        (json!({"always": {"inputs": ["MKD"], "outputs": ["257"]}, "after": login}), None),
        (json!({"reachable": made}), None),
        (json!({"reachable": login}), Some("PASS")),
        (json!({"reachable": login, "until": login}), None),
        (json!({"forbidden": "bad.dot"}), Some("PASS QUIT MKD")),
    ] {
        let found = witness(property.clone(), &server).map(|word| word.join(" "));
        assert_eq!(found.as_deref(), expected, "{property}");
    }
}

#[test]
fn scopes_agree_with_a_search_of_all_words() {
    let rng = &mut Rng::seed_from_u64(0);
    let property = json!({
        "only": {"inputs": ["i0"], "outputs": ["o0"]},
        "after": {"inputs": ["i1"]},
        "until": {"outputs": ["o1"]},
    });
    let words = words_up_to(2, 9);
    for _ in 0..200 {
        let model = random::named(random::machine(rng, Kind::Mealy, 4, 2, 4));
        let breaks = |word: &&Word| {
            let outputs = model.automaton.trace(word);
            let steps: Vec<_> =
                word.iter().zip(outputs).map(|(a, o)| (a.index(), o.index())).collect();
            let Some((&(0, 0), before)) = steps.split_last() else {
                return false;
            };
            before.iter().rfind(|&&(a, o)| a == 1 || o == 1).is_none_or(|&(a, _)| a != 1)
        };
        let expected = words.iter().find(breaks).map(Vec::len);
        assert_eq!(witness(property.clone(), &model).map(|word| word.len()), expected);
    }
}

#[test]
fn mistakes_are_refused_or_flagged() {
    let server = model(SERVER).model;
    let mkd = json!({"inputs": ["MKD"]});
    for (property, message) in [
        (json!({}), "exactly one of"),
        (json!({"never": mkd, "reachable": mkd}), "exactly one of"),
        (json!({"only": mkd}), "needs `after` or `until`"),
        (json!({"always": mkd}), "needs `outputs`"),
        (json!({"never": {}}), "needs `inputs` or `outputs`"),
        (json!({"never": mkd, "after": {"inputs": ["pass"]}}), "no input is named \"pass\""),
    ] {
        let error = compile(property, &server).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let misspelt = compile(json!({"only": {"outputs": ["275"]}, "after": mkd}), &server).unwrap();
    assert!(misspelt.on_model(&server).unwrap().warning.unwrap().contains("275"));
}

fn learn(system: &Model, property: Value) -> Result<Model, Stop> {
    let requirements = &[compile(property, system).unwrap()];
    let settings =
        Settings { learner: LearnerName::Kv, oracles: vec![OracleName::Wp], ..Settings::default() };
    let mut experiment = Experiment::new(&settings);
    experiment.standards.requirements = requirements;
    experiment.run_on(&mut Simulation::new(system, Kind::Mealy)).model
}

#[test]
fn learning_stops_for_the_systems_violations_and_not_for_a_hypothesiss() {
    let system = model("a i/x b; a j/x a; b i/x a; b j/y c; c i/z c; c j/x c").model;
    // The first hypothesis has one state, and breaks both.
    let z = json!({"outputs": ["z"]});
    assert_eq!(learn(&system, json!({"reachable": z})).unwrap().automaton.states(), 3);
    let second = json!({"never": {"inputs": ["j"], "outputs": ["y"]}, "after": {"outputs": ["y"]}});
    assert!(learn(&system, second).is_ok());
    for (property, expected) in [
        (json!({"never": z}), "i j i"),
        (json!({"always": {"inputs": ["j"], "outputs": ["x"]}}), "i j"),
        (json!({"reachable": {"outputs": ["y"]}}), "i j"),
        (json!({"reachable": {"outputs": ["w"]}}), ""),
    ] {
        let Err(Stop::Violated { word, .. }) = learn(&system, property) else {
            panic!("no violation by {expected}");
        };
        assert_eq!(word.join(" "), expected);
    }
}

#[test]
fn noise_neither_hides_a_violation_nor_makes_one() {
    let server = model(SERVER).model;
    let machine = Guide::new(&server.automaton).machine;
    let properties = [
        json!({"forbidden": "bad.dot"}),
        json!({"never": {"inputs": ["QUIT"], "outputs": ["5*"]}}),
    ];
    let requirements = &properties.map(|property| compile(property, &server).unwrap());
    for seed in 0..200 {
        let noise = noise([(Mishap::Wrong, 0.02)]);
        let mut system = Unreliable::new(&machine, &server, Rng::seed_from_u64(seed), noise);
        let report = check(&server, &mut system, &Settings::default(), requirements);
        let broken = report.properties.iter().map(|result| result.witness.is_some());
        assert_eq!(
            Vec::from_iter(broken),
            [true, false],
            "{seed}: {:?} {:?}",
            report.error,
            report.findings
        );
        // Some wrong answer has broken the second, so it is not said to hold either.
        assert!(!report.properties[1].holds && report.findings.len() == 1, "{report:?}");
    }
}

#[test]
fn a_violation_is_reported_only_if_the_system_repeats_it() {
    let server = model(SERVER).model;
    let requirements = &[compile(json!({"forbidden": MKD_AFTER_QUIT}), &server).unwrap()];
    let run = |system| {
        check(
            &server,
            &mut Simulation::new(system, Kind::Mealy),
            &Settings::default(),
            requirements,
        )
    };
    assert_eq!(run(&server).verdict, Verdict::Violated);
    let mended = model(&SERVER.replace("c MKD/257", "c MKD/530")).model;
    let report = run(&mended);
    assert!(report.verdict == Verdict::Different && report.findings.is_empty());
    assert!(!report.properties[0].holds && report.properties[0].witness.is_none());
}

#[test]
fn a_property_that_the_model_keeps_is_broken_by_the_systems_trace() {
    let door = model("a key/ok b; a bad/no a; b key/ok b; b bad/no a").model;
    let requirements =
        &[compile(json!({"never": {"inputs": ["bad"], "outputs": ["ok"]}}), &door).unwrap()];
    let (machine, bad) = (Guide::new(&door.automaton).machine, door.inputs.get("bad"));
    // Always, now and then, and a single time.
    for (chance, once) in [(1.0, false), (0.03, false), (0.03, true)] {
        let mut spent = false;
        let fate = |rng: &mut Rng, _, input| {
            let strikes = input == bad && !spent && rng.random_bool(chance);
            spent |= strikes && once;
            strikes.then_some(Mishap::Wrong)
        };
        let mut system = Unreliable::new(&machine, &door, Rng::seed_from_u64(1), fate);
        let report = check(&door, &mut system, &Settings::default(), requirements);
        assert_ne!(report.verdict, Verdict::Same);
        let violation = report.findings.iter().find(|f| f.kind == FindingKind::Violation).unwrap();
        assert!(violation.word == ["bad"] || once, "{violation:?}");
        assert!(!report.properties[0].holds);
    }
}
