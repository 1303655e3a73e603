//! Learning, checking and the store.

use myhill::acceptance::OracleName;
use myhill::automata::{Kind, Output, State, random};
use myhill::check::Verdict;
use myhill::check::mutants::Mutation;
use myhill::daemon::proto::JobState;
use myhill::format::dot;
use myhill::job::{Hooks, Job, JobFile, Outside, Start, Status, check_offline};
use myhill::learn::LearnerName;
use myhill::store::{Identity, Store};
use myhill::{Rng, automata::Id};
use rand::SeedableRng;
use serde_json::{Value, json};
use strum::VariantArray;

use crate::Table;
use crate::desk::{Desk, INPUTS, Times, machine};
use crate::support::{Api, with};

fn job(subject: &Value, settings: &Value) -> Job {
    let blank =
        json!({ "name": "", "subject": subject, "learn": {}, "limits": {}, "properties": [] });
    serde_json::from_value(with(blank, settings.clone())).unwrap()
}

async fn learned(api: &Api, spec: Value) -> String {
    api.learned(api.create(spec).await.unwrap()).await
}

pub fn in_process(desk: &Desk, subject: &Value, settings: &Value) -> Option<f64> {
    let (job, store) = (job(subject, settings), Store::open(desk.path("state/runs")).unwrap());
    desk.time(|| run(&job, &store, Start::Afresh))
}

fn run(job: &Job, store: &Store, start: Start) {
    let job = job.clone().resolve(None).unwrap();
    let report = job.learn(|| Ok(store.clone()), start, &Hooks::default(), Outside::default());
    assert_eq!(report.unwrap().status, Status::Done);
}

/// One job in its three spellings: a subject with settings, and the command's flags.
fn learn(desk: &Desk, subject: Value, settings: Value, flags: &str) -> Times {
    let library = in_process(desk, &subject, &settings);
    let spec = with(subject, settings);
    let grpc = desk.calls(async |api| learned(api, spec.clone()).await);
    [library, desk.command(&format!("learn {flags}"), 0), grpc]
}

pub fn simulated(desk: &Desk, kind: Kind, states: usize) -> Value {
    json!({ "simulated": { "dot": desk.model("system.dot", machine(kind, states)).1 } })
}

/// Random words, labelled by a DFA of six states over two letters.
fn samples(desk: &Desk, words: usize) -> Value {
    let rng = &mut Rng::seed_from_u64(11);
    let dfa = random::machine(rng, Kind::Dfa, 6, 2, 2);
    let row = |i| {
        let word = random::word(rng, 2, 1 + i % 20);
        let label = if dfa.answer(State::INITIAL, &word) == Output::ACCEPT { '+' } else { '-' };
        format!("{},{label}\n", String::from_iter(word.iter().map(|a| ['a', 'b'][a.index()])))
    };
    let text: String = (0..words).map(row).collect();
    desk.write("words.csv", &text);
    json!({ "samples": { "text": text } })
}

fn mutant(desk: &Desk, states: usize) -> String {
    let (old, rng) = (machine(Kind::Mealy, states), &mut Rng::seed_from_u64(11));
    desk.model("mutant.dot", Mutation::AddedState.apply(&old, rng)).1
}

pub fn learning(table: &Table) {
    for &learner in &LearnerName::VARIANTS[1..] {
        let name = format!("`--learner {learner}`");
        if learner.takes_dont_care() {
            table.row(&name, 500, "words", |desk, words| {
                let flags = format!("--samples words.csv --learner {learner}");
                learn(
                    desk,
                    samples(desk, words),
                    json!({ "learn": { "learner": learner } }),
                    &flags,
                )
            });
            continue;
        }
        let (kind, usual) = if learner.learns_rfsa() { (Kind::Dfa, 5) } else { (Kind::Mealy, 30) };
        table.row(&name, usual, "states", |desk, states| {
            let settings = json!({ "learn": { "learner": learner, "oracles": ["exact"] } });
            let flags = format!("--simulate system.dot --learner {learner} --oracle exact");
            learn(desk, simulated(desk, kind, states), settings, &flags)
        });
    }
    table.row("`--samples`", 5000, "words", |desk, words| {
        learn(desk, samples(desk, words), json!({}), "--samples words.csv")
    });
    for oracle in OracleName::VARIANTS {
        table.row(&format!("`--oracle {oracle}`"), 30, "states", |desk, states| {
            let settings = json!({ "learn": { "oracles": [oracle] } });
            let flags = format!("--simulate system.dot --oracle {oracle}");
            learn(desk, simulated(desk, Kind::Mealy, states), settings, &flags)
        });
    }
    table.row("`--explain`", 5, "states", |desk, states| {
        let settings =
            json!({ "learn": { "learner": "lstar", "oracles": ["exact"], "explain": true } });
        let flags = "--simulate system.dot --learner lstar --oracle exact --explain";
        learn(desk, simulated(desk, Kind::Mealy, states), settings, flags)
    });
    table.row("many inputs", 8, "inputs", |desk, inputs| {
        let machine = random::machine(&mut Rng::seed_from_u64(11), Kind::Mealy, 5, inputs, 6);
        let subject = json!({ "simulated": { "dot": desk.model("system.dot", machine).1 } });
        learn(desk, subject, json!({}), "--simulate system.dot")
    });
    table.row("`--from`", 30, "states", |desk, states| {
        let settings = json!({ "from": mutant(desk, states) });
        let flags = "--simulate system.dot --from mutant.dot";
        learn(desk, simulated(desk, Kind::Mealy, states), settings, flags)
    });
}

pub fn checking(table: &Table) {
    for (name, against, verdict, code) in [
        ("`check`, the same", "system.dot", Verdict::Same, 0),
        ("`check`, a state less", "mutant.dot", Verdict::Different, 1),
    ] {
        table.row(name, 30, "states", |desk, states| {
            let subject = simulated(desk, Kind::Mealy, states);
            mutant(desk, states);
            let text = std::fs::read_to_string(desk.path(against)).unwrap();
            let job = job(&subject, &json!({}));
            let library = desk.time(|| {
                let model = dot::read(&text, &Default::default()).unwrap();
                let job = job.clone().resolve(Some(&model)).unwrap();
                let report = job.check(&Hooks::default(), Outside::default());
                assert_eq!(report.unwrap().verdict, verdict);
            });
            let spec = with(subject, json!({ "against": text }));
            let grpc = desk.calls(async |api| {
                api.reaches(api.create(spec.clone()).await.unwrap(), JobState::Finished).await
            });
            let line = format!("check --simulate system.dot --against {against}");
            [library, desk.command(&line, code), grpc]
        });
    }
    table.row("`check --offline`, 3 properties", 300, "states", |desk, states| {
        let (_, text) = desk.model("system.dot", machine(Kind::Mealy, states));
        let properties = "properties = [
            { never = { inputs = ['i0'], outputs = ['o1'] }, after = { outputs = ['o2'] } },
            { only = { outputs = ['o3'] }, after = { inputs = ['i1'] }, until = { inputs = ['i2'] } },
            { reachable = { outputs = ['o4'] } },
        ]";
        let job = served(desk, properties);
        let library = desk.time(|| {
            check_offline(&job, &dot::read(&text, &Default::default()).unwrap()).unwrap()
        });
        [library, desk.command("check job.toml --offline --against system.dot", 1), None]
    });
}

/// Writes and loads a job whose system is a process that serves `system.dot`.
fn served(desk: &Desk, more: &str) -> Job {
    let (program, inputs) = (env!("CARGO_BIN_EXE_myhill"), (0..INPUTS).map(|i| format!("i{i}")));
    let text = format!(
        "inputs = {:?}\nsystem.subprocess.command = [{program:?}, 'simulate', 'system.dot']\n\
         reset.steps = [{{ send = 'RESET' }}]\n{more}",
        Vec::from_iter(inputs)
    );
    desk.write("job.toml", text);
    JobFile::load(&desk.path("job.toml")).unwrap()
}

/// A store with so many unfinished runs of other jobs, which are kept until they are removed.
fn crowded(desk: &Desk, directory: &str, runs: usize) -> Store {
    let store = Store::open(desk.path(directory)).unwrap();
    let identity = Identity { system: String::new(), inputs: Vec::new() };
    for id in 1000..1000 + runs as u64 {
        store.create_as(id, "another.toml", &identity).unwrap();
    }
    store
}

/// A run of `job.toml` with next to no tests, which starts from the answers of run `reuse`.
fn stored(desk: &Desk, store: &Store, reuse: Option<u64>) -> Times {
    let job = served(desk, "learn.effort = 0.01");
    let library = desk.time(|| run(&job, store, reuse.map_or(Start::Afresh, Start::Reuse)));
    let spec = with(json!(job.subject), json!({ "learn": job.learn, "reuse": reuse }));
    let grpc = desk.calls(async |api| learned(api, spec.clone()).await);
    let flag = reuse.map(|run| format!(" --reuse {run}")).unwrap_or_default();
    [library, desk.command(&format!("learn job.toml{flag}"), 0), grpc]
}

pub fn store(table: &Table) {
    table.row("store: going on from a run", 50_000, "inputs", |desk, inputs| {
        simulated(desk, Kind::Mealy, 30);
        let job = served(desk, &format!("learn.effort = 1e3\nlimits.inputs = {inputs}"));
        let spec = with(json!(job.subject), json!({ "learn": job.learn, "limits": job.limits }));
        desk.runtime.block_on(async {
            desk.api.reaches(desk.api.create(spec).await.unwrap(), JobState::Limited).await
        });
        let store = Store::open(desk.path("state/runs")).unwrap();
        std::fs::create_dir(store.path(1)).unwrap();
        for file in desk.path("state/daemon/owner/1").read_dir().unwrap().map(Result::unwrap) {
            std::fs::copy(file.path(), store.path(1).join(file.file_name())).unwrap();
        }
        stored(desk, &store, Some(1))
    });
    table.row("store: a small run among many", 100, "runs", |desk, runs| {
        simulated(desk, Kind::Mealy, 2);
        crowded(desk, "state/daemon/owner", runs);
        stored(desk, &crowded(desk, "state/runs", runs), None)
    });
    table.row("store: `jobs`", 100, "runs", |desk, runs| {
        let store = crowded(desk, "state/runs", runs);
        let list =
            || Vec::from_iter(store.ids().unwrap().iter().map(|&id| store.info(id).unwrap()));
        [desk.time(list), desk.command("jobs", 0), None]
    });
}
