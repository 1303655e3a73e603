//! One harness holds every learner and every oracle to the same promises.

use myhill_core::acceptance::OracleName;
use myhill_core::automata::{Kind, Model, random};
use myhill_core::experiment::{Experiment, Outcome};
use myhill_core::learn::LearnerName;
use myhill_core::query::Cost;
use myhill_core::simulation::{self, Simulation};
use myhill_core::sul::{Interface, Pool, Request, Take};
use myhill_core::{Rng, Settings};
use rand::SeedableRng;
use strum::VariantArray;

use crate::support::difference;

/// Keeps its own log and bill.
struct Logged<'a> {
    system: Simulation<'a>,
    log: Vec<Request>,
    cost: Cost,
}

impl Pool for Logged<'_> {
    fn interface(&self) -> &Interface {
        self.system.interface()
    }

    fn run_batch(&mut self, batch: &[Request], take: Take) {
        self.log.extend_from_slice(batch);
        self.cost.resets += batch.iter().filter(|request| request.resume.is_none()).count() as u64;
        self.system.run_batch(batch, &mut |place, reply| {
            self.cost.inputs += reply.sent as u64;
            take(place, reply)
        });
    }
}

/// `None` if the learner does not serve the kind.
fn learn(
    model: &Model,
    learner: LearnerName,
    oracle: OracleName,
    seed: u64,
) -> Option<(Outcome, Vec<Request>)> {
    let kind = learner.default_kind(model.automaton.kind());
    let target = simulation::target(model, kind).unwrap();
    let mut system =
        Logged { system: Simulation::new(&target, kind), log: Vec::new(), cost: Cost::default() };
    // W and Wp are complete only if they allow for every state that a hypothesis may lack.
    let extra_states = model.automaton.states() - 1;
    learner.choose(system.interface(), true).ok()?;
    let settings =
        Settings { learner, oracles: vec![oracle], seed, extra_states, ..Settings::default() };
    let mut experiment = Experiment::new(&settings);
    experiment.standards.target = Some(&target.automaton);
    // No hypothesis follows a right one, so each counterexample is real.
    let mut is_right = false;
    let right = &target.automaton;
    experiment.offered = Box::new(move |hypothesis, _| {
        assert!(!std::mem::replace(&mut is_right, hypothesis.difference(right).is_none()));
    });
    let outcome = experiment.run_on(&mut system);
    assert_eq!(outcome.statistics.cost, system.cost);
    Some((outcome, system.log))
}

fn keeps_the_promises(learner: LearnerName) {
    let mut runs = 0;
    for (i, &oracle) in OracleName::VARIANTS.iter().enumerate() {
        for (j, kind) in [Kind::Mealy, Kind::Moore, Kind::Dfa].into_iter().enumerate() {
            for size in 0..4 {
                let seed = (100 * i + 10 * j + size) as u64;
                let (states, inputs) = [(1, 2), (5, 1), (4, 3), (6, 2)][size];
                let machine =
                    random::machine(&mut Rng::seed_from_u64(seed), kind, states, inputs, 3)
                        .minimize();
                let model = random::named(&machine);
                let Some((outcome, log)) = learn(&model, learner, oracle, seed) else {
                    continue;
                };
                let case = format!("{learner}, {oracle}, {kind}, seed {seed}");
                let learned = outcome.model.unwrap_or_else(|stop| panic!("{case}: {stop}"));
                assert_eq!(difference(&model, &learned), None, "{case}");
                if learner.learns_rfsa() {
                    assert!(learned.automaton.states() <= machine.len(), "{case}");
                } else {
                    assert_eq!(learned.automaton.states(), machine.len(), "{case}");
                }
                // Where a hypothesis may be replaced by another of its size, there is no linear bound.
                let grows = !learner.learns_rfsa() && !learner.takes_dont_care();
                let most = if grows { machine.len() } else { machine.len().pow(2) * inputs + 1 };
                assert!(outcome.statistics.equivalence_queries <= most, "{case}");
                let (again, second_log) = learn(&model, learner, oracle, seed).unwrap();
                assert!(
                    log == second_log && again.model.unwrap().automaton == learned.automaton,
                    "{case}"
                );
                runs += 1;
            }
        }
    }
    assert!(runs >= 4 * OracleName::VARIANTS.len());
}

#[test]
fn every_learner_with_every_oracle() {
    LearnerName::VARIANTS.iter().copied().for_each(keeps_the_promises);
}
