//! Chapter 4: every learner on random minimal DFAs and on "the i-th letter from the right".

use std::error::Error;
use std::path::Path;
use std::sync::Mutex;
use std::time::Instant;

use cpu_time::ProcessTime;
use myhill_core::acceptance::OracleName;

use crate::plot;
use crate::run::{EQUIVALENCE, Family, LEARNERS, Language, MEMBERSHIP, Run, STATES, mean};

const CSV: &str = "runs.csv";
const LARGEST_DFA: usize = 200;
const DFAS_OF_EACH_SIZE: u64 = 13;
const LARGEST_I: usize = 16;
/// For the learners of DFAs, which need 2^i states.
const LARGEST_I_FOR_DFAS: usize = 10;

pub fn rerun(folder: &Path) -> Result<(), Box<dyn Error>> {
    let (wall, cpu) = (Instant::now(), ProcessTime::now());
    let runs = learn_all();
    std::fs::create_dir_all(folder)?;
    let mut csv = csv::Writer::from_path(folder.join(CSV))?;
    runs.iter().try_for_each(|run| csv.serialize(run))?;
    csv.flush()?;
    plot::draw_all(&runs, folder)?;
    for sizes in [1..=66, 91..=110, 181..=200] {
        summarize(&runs, sizes);
    }
    println!(
        "{} runs, {} of them wrong, in {:.0} s ({:.0} s of CPU time); the CSV and the plots are in {}",
        runs.len(),
        runs.iter().filter(|run| !run.right).count(),
        wall.elapsed().as_secs_f64(),
        cpu.elapsed().as_secs_f64(),
        folder.display()
    );
    Ok(())
}

pub fn redraw(folder: &Path) -> Result<(), Box<dyn Error>> {
    let runs = csv::Reader::from_path(folder.join(CSV))?.into_deserialize();
    plot::draw_all(&runs.collect::<Result<Vec<Run>, _>>()?, folder)
}

/// On all cores; the order of the results does not depend on that.
fn learn_all() -> Vec<Run> {
    let seeds = |size| (0..DFAS_OF_EACH_SIZE).map(move |seed| (Family::Random, size, seed));
    let family = (1..=LARGEST_I).map(|i| (Family::FromTheRight, i, 0));
    let jobs = Mutex::new(family.chain((1..=LARGEST_DFA).flat_map(seeds)).enumerate());
    let results = Mutex::new(std::collections::BTreeMap::new());
    let next = || jobs.lock().unwrap().next();
    let work = || {
        while let Some((job, (family, size, seed))) = next() {
            let language = Language::new(family, size, seed);
            let is_small = family == Family::Random || size <= LARGEST_I_FOR_DFAS;
            let learners = LEARNERS.into_iter().filter(|l| is_small || l.learns_rfsa());
            let runs = learners.map(|learner| language.learn(learner, OracleName::RandomWalk));
            let runs: Vec<Run> = runs.collect();
            results.lock().unwrap().insert(job, runs);
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    let results = results.into_inner().unwrap();
    results.into_values().flatten().collect()
}

fn summarize(runs: &[Run], sizes: std::ops::RangeInclusive<usize>) {
    println!("Random DFAs of {} to {} states, means\n", sizes.start(), sizes.end());
    println!(
        "| learner | membership queries | equivalence queries | states | resets + inputs | wrong |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    for learner in LEARNERS {
        let runs = runs.iter().filter(|run| {
            run.family == Family::Random && run.learner == learner && sizes.contains(&run.size)
        });
        let cost = |run: &Run| (run.resets + run.inputs) as f64;
        let [membership, equivalence, states, cost] =
            [MEMBERSHIP, EQUIVALENCE, STATES, cost].map(|measure| mean(runs.clone(), measure));
        let wrong = runs.filter(|run| !run.right).count();
        println!(
            "| `{learner}` | {membership:.0} | {equivalence:.1} | {states:.1} | {cost:.0} | {wrong} |"
        );
    }
    println!();
}
