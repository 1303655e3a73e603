//! `myhill learn`, as a user runs it.

use myhill::automata::{Kind, random};
use myhill::format::dot;
use rand::SeedableRng;

use crate::support::{DOOR, DOOR_JOB, Sandbox};

fn door(more: &str) -> Sandbox {
    Sandbox::new(&[("door.sh", DOOR), ("job.toml", &format!("{DOOR_JOB}{more}"))])
}

fn simulated(kind: Kind, states: usize) -> Sandbox {
    let machine = random::machine(&mut myhill::Rng::seed_from_u64(7), kind, states, 3, 3);
    Sandbox::new(&[("model.dot", &dot::write(&random::named(machine)))])
}

#[test]
fn learns_a_subprocess() {
    let ran = door("").run(&["learn", "job.toml"], 0);
    let model = ran.model();
    let word = ["OPEN", "OPEN", "CLOSE", "CLOSE"].map(|name| model.inputs.get(name).unwrap());
    let outputs: Vec<_> =
        model.automaton.trace(&word).into_iter().map(|o| model.outputs.name(o)).collect();
    assert_eq!(outputs, ["opened", "already open", "closed", "already closed"]);
    ran.says(&["Mealy machine with 2 states", "passed tests of"]);
}

#[test]
fn several_instances_learn_the_same_model() {
    let sandbox = door("");
    let [one, three] = ["1", "3"].map(|n| sandbox.run(&["learn", "job.toml", "--instances", n], 0));
    assert_eq!(one.stdout, three.stdout);
}

#[test]
fn a_chain_with_wp_states_its_guarantee() {
    let sandbox = door("[learn]\noracles = [\"walk\", \"wp\"]\nextra-states = 1\n");
    sandbox.run(&["learn", "job.toml"], 0).says(&["unless the system has more than 3 states"]);
    sandbox.run(&["learn", "job.toml", "--extra-states", "3"], 0).says(&["more than 5 states"]);
}

#[test]
fn a_simulated_model_comes_back_byte_for_byte() {
    for kind in [Kind::Mealy, Kind::Moore, Kind::Dfa] {
        let sandbox = simulated(kind, 12);
        let args = ["learn", "--simulate", "model.dot", "-o", "out.dot", "--json", "--seed", "3"];
        let [mut first, mut second] = [(); 2].map(|()| sandbox.run(&args, 0).json());
        assert_eq!(sandbox.read("out.dot"), sandbox.read("model.dot"));
        assert_eq!(first["kind"], kind.to_string());
        let rounds = first["rounds"].as_array().unwrap();
        assert_eq!(first["equivalence_queries"], rounds.len());
        assert_eq!(rounds.last().unwrap()["states"], first["states"]);
        (first["seconds"], second["seconds"]) = (0.into(), 0.into());
        assert_eq!(first, second);
    }
}

#[test]
fn without_the_cache_every_query_is_counted() {
    let sandbox = simulated(Kind::Dfa, 30);
    let args =
        ["learn", "--simulate", "model.dot", "--json", "--learner", "kv", "--oracle", "exact"];
    let cached = sandbox.run(&args, 0).json();
    let uncached = sandbox.run(&[&args[..], &["--no-cache"]].concat(), 0).json();
    assert_eq!(cached["dot"], uncached["dot"]);
    assert_eq!(uncached["resets"], uncached["membership_queries"]);
    assert!(uncached["resets"].as_u64() > cached["resets"].as_u64());
}

#[test]
fn a_limit_keeps_the_old_model_and_marks_the_hypothesis() {
    let sandbox = simulated(Kind::Mealy, 12);
    let old = "digraph { __start0 -> s; s -> s [label=\"a/old\"] }";
    sandbox.write("out.dot", old);
    let args =
        ["learn", "--simulate", "model.dot", "-o", "out.dot", "--json", "--max-inputs", "2000"];
    let ran = sandbox.run(&args, 3);
    ran.says(&["the limit on inputs"]);
    assert!(ran.json()["inputs"].as_u64().unwrap() <= 2000);
    assert_eq!(sandbox.read("out.dot"), old);
    assert!(sandbox.read("out.unfinished.dot").contains("unfinished"));

    sandbox.run(&args[..5], 0);
    assert!(!sandbox.path("out.unfinished.dot").exists());
    sandbox.write("out.unfinished.dot", &sandbox.read("model.dot"));
    sandbox.run(&args[..5], 0);
    assert!(sandbox.path("out.unfinished.dot").exists(), "this one is the user's own");
}

#[test]
fn the_output_is_what_its_extension_says() {
    let sandbox = door("");
    sandbox.run(&["learn", "job.toml", "-o", "door.json"], 0);
    serde_json::from_str::<serde_json::Value>(&sandbox.read("door.json")).unwrap();
    sandbox.run(&["check", "job.toml", "--against", "door.json"], 0);
    sandbox.run(&["learn", "job.toml", "-o", "door.svg"], 2).says(&["myhill show"]);
}

#[test]
fn a_job_file_saved_on_windows_gives_the_same_model() {
    let job = format!(
        "inputs = ['open', 'close']\nsystem.subprocess.command = ['sh', '-c', '''{DOOR}''']"
    );
    let saved = format!("\u{feff}\r\n{}\r\n\r\n", job.replace('\n', "\r\n"));
    let sandbox = Sandbox::new(&[("job.toml", &job), ("porte fermée.toml", &saved)]);
    let [clean, saved] =
        ["job.toml", "porte fermée.toml"].map(|job| sandbox.run(&["learn", job], 0));
    assert_eq!(clean.stdout, saved.stdout);
}

#[test]
fn a_common_slip_in_a_job_file_is_told_its_cure() {
    for (job, cure) in [
        ("[system.subprocess]\ninputs = ['a']", "`inputs` belongs at the top of the file"),
        ("[system.subprocess]\ncommand = 'sh door.sh'", "a list of words"),
        ("[reset]\nsend = 'RESET'", "in an item of `reset.steps`"),
        ("[reset]\nsteps = ['RESET']", "a step, such as"),
        ("inputs = [“a”]", "only looks like"),
        ("inputs =\u{a0}['a']", "only looks like"),
        ("system = 'tcp'", "expected a table"),
        (r#"reply.until = "\d""#, "single quotes"),
    ] {
        Sandbox::new(&[("job.toml", job)]).run(&["learn", "job.toml"], 2).says(&[cure]);
    }
}

#[test]
fn a_wrong_job_file_names_the_line_and_the_nearest_key() {
    door("[reply]\ntimout = \"1s\"\n")
        .run(&["learn", "job.toml"], 2)
        .says(&["job.toml: line 9", "the nearest is `timeout`"]);
    door("[learn]\nlearner = \"lshrap\"\n")
        .run(&["learn", "job.toml"], 2)
        .says(&["line 9", "the nearest is `lsharp`"]);
    door("[limits]\nrepeats = { KNOCK = 1 }\n")
        .run(&["learn", "job.toml"], 2)
        .says(&["line 9", "no input \"KNOCK\""]);
}

#[test]
fn what_cannot_work_is_refused_before_any_query() {
    let sandbox = door("");
    sandbox.run(&["learn", "job.toml", "--learner", "nlstar"], 2).says(&["these can: lsharp"]);
    sandbox.run(&["learn", "job.toml", "--oracle", "exact"], 2).says(&["needs a simulated model"]);
    sandbox.run(&["learn", "job.toml", "-o", "nowhere/out.dot"], 2).says(&["nowhere/out.dot"]);
    sandbox.run(&["learn", "door.sh"], 2).says(&["--simulate", "--samples"]);
    sandbox.run(&["learn", "job.toml", "--resume"], 2).says(&["no unfinished run"]);
}

#[test]
fn no_input_is_overwritten() {
    let sandbox = door("");
    sandbox.run(&["learn", "job.toml", "-o", "m.dot"], 0);
    let contents = || ["job.toml", "door.sh", "m.dot"].map(|name| sandbox.read(name));
    let before = contents();
    for line in [
        "learn job.toml -o ./job.toml",
        "learn job.toml -o door.sh",
        "learn job.toml --from m.dot --transcript m.dot",
        "--transcript job.toml learn job.toml",
        "check job.toml --against m.dot --transcript m.dot",
        "check job.toml --against m.dot --junit door.sh",
        "check --simulate door.sh --against m.dot --html door.sh",
        "probe job.toml OPEN --transcript door.sh",
        "show m.dot -o m.dot",
    ] {
        sandbox.run(&line.split(' ').collect::<Vec<_>>(), 2).says(&["would be overwritten"]);
        assert_eq!(contents(), before, "{line}");
    }
    sandbox.run(&["learn", "job.toml", "--from", "m.dot", "-o", "m.dot"], 0);
}

#[test]
fn an_endless_system_leaves_the_states_found_so_far() {
    let sandbox = door("");
    sandbox.write("door.sh", "n=0; while read -r line; do n=$((n + 1)); echo $n; done");
    let ran = sandbox.run(&["learn", "job.toml", "--json", "--max-states", "20"], 3);
    assert_eq!(ran.json()["states"], 21);
}
