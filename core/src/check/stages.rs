//! The tests of a check, in their order.

use super::pairs::Pairs;
use crate::automata::{Automaton, Word};
use crate::conformance::{Guarantee, Oracle, OracleName, Setup, first_failure, guide};
use crate::query::{Observations, Stop};

/// The share of its usual effort that `walk` spends after the two covers.
const WALK_EFFORT: f64 = 0.25;

/// A test of every transition and its target, then the named oracles. With none named: all pairs
/// of transitions, then `walk`. An exact oracle needs nothing before it.
pub fn stages<'a>(
    names: &[OracleName],
    setup: &Setup<'a>,
) -> Result<Vec<Box<dyn Oracle + 'a>>, String> {
    let mut stages: Vec<Box<dyn Oracle>> = Vec::new();
    if !matches!(names, [OracleName::Exact | OracleName::ExactSampled, ..]) {
        let extra_states = 0;
        let wp = OracleName::Wp.build(&Setup { extra_states, ..*setup })?;
        stages.push(Box::new(TransitionCover { wp, ran: false }));
    }
    if names.is_empty() {
        let effort = WALK_EFFORT * setup.effort;
        stages.push(Box::new(PairCover));
        stages.push(OracleName::Walk.build(&Setup { effort, ..*setup })?);
    }
    for name in names {
        stages.push(name.build(setup)?);
    }
    Ok(stages)
}

/// Wp with no extra state, unless the model is an NFA whose DFA is too large for that.
struct TransitionCover<'a> {
    wp: Box<dyn Oracle + 'a>,
    ran: bool,
}

impl Oracle for TransitionCover<'_> {
    fn counterexample(
        &mut self,
        observations: &mut Observations,
        model: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        self.ran = super::machine(model).is_some();
        match self.ran {
            true => self.wp.counterexample(observations, model),
            false => Ok(None),
        }
    }

    fn guarantee(&self) -> Guarantee {
        match self.ran {
            true => self.wp.guarantee(),
            false => Guarantee::None,
        }
    }
}

struct PairCover;

impl Oracle for PairCover {
    fn counterexample(
        &mut self,
        observations: &mut Observations,
        model: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        let machine = guide(model);
        let pairs = Pairs::new(&machine, observations.chain_limit());
        first_failure(observations, model, pairs)
    }
}
