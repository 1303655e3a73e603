//! The learners for "don't care" on Oliveira and Silva's samples, beside published figures.
//!
//! `cargo bench --bench slides -- [PART...]`, where a part is `auto`, `table`, `active`, `generated`,
//! `reachable`, `protocols` or `budget`. The corpus is found through `MYHILL_CORPUS`.
//! Times are CPU times.

#[path = "../tests/it/corpus.rs"]
mod corpus;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cpu_time::ThreadTime;
use myhill_core::automata::{Automaton, Id, Kind, Machine, Output, State, random};
use myhill_core::experiment::{Experiment, Statistics};
use myhill_core::format::samples;
use myhill_core::learn::LearnerName;
use myhill_core::learn::incomplete::{Encoding, Search};
use myhill_core::query::Executor;
use myhill_core::sul::{Interface, Pool, Reply, Request, Sort, Take, in_turn};
use myhill_core::{Rng, Settings};
use rand::{RngExt, SeedableRng};

/// The mean seconds and worklist items of L* with blanks by learned size, as its authors report them.
const PUBLISHED: [(usize, f64, f64); 7] = [
    (5, 0.1237, 8.6),
    (6, 0.3803, 13.6),
    (7, 1.1251, 20.1),
    (8, 10.6307, 44.2),
    (9, 50.1672, 96.9),
    (10, 98.0573, 176.5),
    (11, 1498.4836, 933.3),
];

struct Case {
    name: String,
    text: String,
    states: usize,
    /// The membership and validity queries of L# with blanks.
    peer: Option<(f64, f64)>,
}

struct Run {
    seconds: f64,
    states: usize,
    items: usize,
    statistics: Statistics,
}

fn cases() -> Vec<Case> {
    let case = |(cells, text): (Vec<String>, String)| Case {
        name: cells[0].clone(),
        text,
        states: cells[1].parse().expect("a number of states"),
        peer: cells[2].parse().ok().zip(cells[3].parse().ok()),
    };
    corpus::table("samples", "expected.tsv").into_iter().map(case).collect()
}

/// The files of s04 to s11.
fn published_cases() -> Vec<Case> {
    let folders = "oliveira/s04".."oliveira/s12";
    cases().into_iter().filter(|case| folders.contains(&case.name.as_str())).collect()
}

/// Reads and learns a file of samples as the command does.
fn learn(text: &str, learner: LearnerName, search: Search) -> Run {
    let start = ThreadTime::now();
    let samples = samples::read(text).expect("a file of samples");
    let mut system = samples.system(Kind::Dfa);
    let mut executor = Executor::new(&mut system);
    if learner == LearnerName::Auto {
        samples.reveal(&mut executor).expect("nothing stops it");
    }
    let items = Arc::new(AtomicUsize::new(0));
    let counter = items.clone();
    let count = move |line: &str| {
        counter.fetch_add(line.starts_with("worklist item").into(), Relaxed);
    };
    let settings = Settings { learner, search, ..Settings::default() };
    let mut experiment =
        Experiment { explain: Some(Arc::new(count)), ..Experiment::new(&settings) };
    experiment.standards.teacher = Some(Box::new(samples.oracle()));
    let outcome = experiment.run(&mut executor);
    Run {
        seconds: start.elapsed().as_secs_f64(),
        states: outcome.model.expect("nothing stops it").automaton.states(),
        items: items.load(Relaxed),
        statistics: outcome.statistics,
    }
}

fn solve(case: &Case, learner: LearnerName, encoding: Encoding) -> Run {
    let run = learn(&case.text, learner, Search { encoding, ..Search::default() });
    let result = (run.states, run.statistics.minimal);
    assert_eq!(result, (case.states, Some(true)), "{learner} on {}", case.name);
    run
}

fn mean<T>(items: &[T], value: impl Fn(&T) -> f64) -> f64 {
    items.iter().map(value).sum::<f64>() / items.len() as f64
}

fn auto() {
    let (cases, start) = (published_cases(), ThreadTime::now());
    for case in &cases {
        solve(case, LearnerName::Auto, Encoding::default());
    }
    let (files, seconds) = (cases.len(), start.elapsed().as_secs_f64());
    println!("auto: {files} files read, learned and proved minimal in {seconds:.2} s");
}

fn table() {
    let mut by_size: BTreeMap<usize, Vec<Case>> = BTreeMap::new();
    for case in published_cases() {
        by_size.entry(case.states).or_default().push(case);
    }
    for (learner, encoding) in [
        (LearnerName::LstarBlanks, None),
        (LearnerName::LeuckerNeider, Some(Encoding::HeuleVerwer)),
        (LearnerName::LeuckerNeider, Some(Encoding::BiermannFeldman)),
        (LearnerName::MergeSearch, None),
    ] {
        println!("\n{learner} {}", encoding.map_or(String::new(), |e| format!("{e:?}")));
        println!(
            "size files    mean s     max s  membership  validity    items  published: s    items  speed-up"
        );
        for (size, seconds, items) in PUBLISHED {
            let runs = by_size[&size]
                .iter()
                .map(|case| solve(case, learner, encoding.unwrap_or_default()));
            let runs: Vec<Run> = runs.collect();
            let time = mean(&runs, |run| run.seconds);
            print!(
                "{size:4} {:5} {time:9.4} {:9.4} {:11.0} {:9.1}",
                runs.len(),
                runs.iter().map(|run| run.seconds).fold(0.0, f64::max),
                mean(&runs, |run| run.statistics.membership_queries as f64),
                mean(&runs, |run| run.statistics.equivalence_queries as f64),
            );
            if learner == LearnerName::LstarBlanks {
                let own = mean(&runs, |run| run.items as f64);
                print!(" {own:8.1} {seconds:13.2} {items:8.1} {:9.0}", seconds / time);
            }
            println!();
        }
    }
}

fn active() {
    println!("\nmerge-search, and L# with blanks\nsize  membership  peer  validity  peer");
    let mut ratios = Vec::new();
    for case in cases() {
        let Some((peer_membership, peer_validity)) = case.peer else {
            continue;
        };
        let statistics = solve(&case, LearnerName::MergeSearch, Encoding::default()).statistics;
        let (membership, validity) =
            (statistics.membership_queries, statistics.equivalence_queries);
        println!(
            "{:4} {membership:11} {peer_membership:5} {validity:9} {peer_validity:5}",
            case.states
        );
        ratios.push([membership as f64 / peer_membership, validity as f64 / peer_validity]);
    }
    let [membership, validity] = [0, 1].map(|i| mean(&ratios, |ratio| ratio[i].ln()).exp());
    println!("geometric mean of the ratios: membership {membership:.2}, validity {validity:.2}");
}

/// Like the corpus's files: every prefix of 20 random words of 30 letters, labelled by a random DFA.
fn generate(states: usize, reachable: bool, rng: &mut Rng) -> String {
    let mut target = random::machine(rng, Kind::Dfa, states, 2, 2);
    if !reachable {
        // Uniform transitions leave about a fifth of the states out, much as in the corpus.
        for q in target.states() {
            for a in target.inputs() {
                target.set_target(q, a, State::new(rng.random_range(0..states)));
            }
        }
    }
    let mut text = String::new();
    for _ in 0..20 {
        let word = random::word(rng, 2, 30);
        for prefix in (0..=word.len()).map(|length| &word[..length]) {
            let accepted = target.answer(State::INITIAL, prefix) == Output::ACCEPT;
            text.extend(prefix.iter().map(|a| ['0', '1'][a.index()]));
            writeln!(text, ",{}", if accepted { '+' } else { '-' }).expect("it is a string");
        }
    }
    text
}

fn generated(reachable: bool) {
    const EACH: usize = 50;
    println!(
        "\nauto on {EACH} generated files for each size; all states reachable: {reachable}\ntarget  median s  under 0.5 s"
    );
    let (mut rng, mut shares) = (Rng::seed_from_u64(0), Vec::new());
    for states in 4..=23 {
        let time = |_| {
            // Runs that take seconds have missed the mark, and need not finish.
            let search = Search { budget: 100_000_000, ..Search::default() };
            let run = learn(&generate(states, reachable, &mut rng), LearnerName::Auto, search);
            if run.statistics.minimal != Some(true) {
                return f64::INFINITY;
            }
            assert!(run.states <= states);
            run.seconds
        };
        let mut times: Vec<f64> = (0..EACH).map(time).collect();
        times.sort_by(f64::total_cmp);
        let share = 100.0 * mean(&times, |&time| f64::from(time < 0.5));
        println!("{states:6} {:9.4} {share:11.0}%", times[EACH / 2]);
        shares.push(share);
    }
    println!("under 0.5 s: {:.1}%", mean(&shares, |&share| share));
}

/// A whole-word system: a DFA in which some transitions are misuse, after which nothing matters.
struct Protocol {
    interface: Interface,
    /// Its last state is the sink for misuse.
    machine: Machine,
}

impl Protocol {
    fn new(states: usize, inputs: usize, rng: &mut Rng) -> Self {
        let mut machine = random::machine(rng, Kind::Dfa, states, inputs, 2);
        let misuse = machine.add_state(Output::DONT_CARE);
        for state in State::range(states) {
            machine.set_target(state, random::input(rng, inputs), misuse);
        }
        let names = (0..inputs).map(|a| a.to_string()).collect();
        let interface =
            Interface { dont_care: true, ..Interface::new(Kind::Dfa, Sort::WholeWord, names) };
        Self { interface, machine }
    }

    fn is_met_by(&self, dfa: &Machine) -> bool {
        let mut pairs = indexmap::IndexSet::from([(State::INITIAL, State::INITIAL)]);
        let mut next = 0;
        while let Some(&(p, q)) = pairs.get_index(next) {
            pairs.extend(dfa.inputs().map(|a| (self.machine.target(p, a), dfa.target(q, a))));
            next += 1;
        }
        !pairs.iter().any(|&(p, q)| self.machine.label(p).contradicts(dfa.label(q)))
    }
}

impl Pool for Protocol {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn run_batch(&mut self, batch: &[Request], take: Take) {
        let verdict = |request: &Request| Ok(self.machine.answer(State::INITIAL, &request.word));
        in_turn(batch, take, |request| Reply::verdict(request, verdict(request)))
    }
}

fn protocols() {
    const EACH: u64 = 10;
    println!(
        "\nthe default oracle, on {EACH} protocols each: 4 inputs, one a misuse in each state"
    );
    println!("learner         states  right  minimal  membership      cost    mean s");
    for (learner, sizes) in [
        (LearnerName::MergeSearch, &[5, 10, 20, 40][..]),
        (LearnerName::LstarBlanks, &[5, 10]),
        (LearnerName::LeuckerNeider, &[5, 10]),
    ] {
        for &states in sizes {
            let run = |seed| {
                let start = ThreadTime::now();
                let mut protocol = Protocol::new(states, 4, &mut Rng::seed_from_u64(seed));
                let settings = Settings { learner, ..Settings::default() };
                let outcome = Experiment::new(&settings).run_on(&mut protocol);
                let model = outcome.model.expect("nothing stops it");
                let right =
                    matches!(&model.automaton, Automaton::Machine(dfa) if protocol.is_met_by(dfa));
                (right, outcome.statistics, start.elapsed().as_secs_f64())
            };
            let runs: Vec<_> = (0..EACH).map(run).collect();
            println!(
                "{learner:15} {states:6} {:6} {:8} {:11.0} {:9.0} {:9.3}",
                runs.iter().filter(|run| run.0).count(),
                runs.iter().filter(|run| run.1.minimal == Some(true)).count(),
                mean(&runs, |run| run.1.membership_queries as f64),
                mean(&runs, |run| run.1.cost.total() as f64),
                mean(&runs, |run| run.2),
            );
        }
    }
}

/// How long the default budget lasts.
fn budget() {
    println!("\nlong words only, from a DFA of 8 states");
    let text = corpus::file("samples", "end-labelled/longw08-0");
    for learner in [LearnerName::Auto, LearnerName::LstarBlanks, LearnerName::LeuckerNeider] {
        let Run { seconds, states, statistics, .. } = learn(&text, learner, Search::default());
        let bound = statistics.lower_bound.expect("these learners prove one");
        println!("{learner}: {states} states, at least {bound}, in {seconds:.1} s");
    }
}

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|a| !a.starts_with('-')).collect();
    let parts: [(&str, fn()); 7] = [
        ("auto", auto),
        ("table", table),
        ("active", active),
        ("generated", || generated(false)),
        ("reachable", || generated(true)),
        ("protocols", protocols),
        ("budget", budget),
    ];
    for (name, part) in parts {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            part();
        }
    }
}
