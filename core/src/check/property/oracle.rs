//! Properties of the system itself: a model's violation counts once the system has repeated it.

use super::{PropertyResult, Requirement};
use crate::automata::{Automaton, Word};
use crate::check::shrink::insist;
use crate::conformance::{Guarantee, Oracle, first_failure};
use crate::query::{Observations, Sort, Stop};

impl Requirement {
    /// Checks the property on a model, and a violation on the system too. The inner error is a word
    /// on which the system does not follow the model.
    pub(in crate::check) fn on_system(
        &self,
        observations: &mut Observations,
        model: &Automaton,
    ) -> Result<Result<PropertyResult, Word>, Stop> {
        let interface = observations.interface().clone();
        let violation = self
            .violation(model, (&interface.inputs, &interface.outputs.lock()))
            .map_err(|error| Stop::Failed(error.to_string()))?;
        if let Some(word) = &violation {
            let shortest = match interface.sort {
                Sort::Stepwise => word.len(),
                Sort::WholeWord => 0,
            };
            for prefix in (shortest..=word.len()).map(|length| &word[..length]) {
                if let Some(failed) = first_failure(observations, model, [prefix.to_vec()])? {
                    return Ok(Err(failed));
                }
                insist(observations, prefix)?;
            }
        }
        let names = (&interface.inputs, &*interface.outputs.lock());
        Ok(Ok(self.result(model, names, violation)))
    }
}

/// An oracle that also stops the run, with [`Stop::Violated`], once the system breaks a property.
///
/// Each hypothesis is checked before it is tested. Where it breaks a property and the system does
/// not, the word is a cheap counterexample. Only `reachable` waits for a hypothesis that passes,
/// since no single trace can show that there is no way.
pub struct Guarded<'a, O> {
    /// The properties.
    pub requirements: &'a [Requirement],
    /// What tests the hypotheses that keep them.
    pub oracle: O,
}

impl<O> Guarded<'_, O> {
    fn enforce(
        &self,
        safety: bool,
        observations: &mut Observations,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        for requirement in self.requirements.iter().filter(|r| r.is_safety() == safety) {
            let result = match requirement.on_system(observations, hypothesis)? {
                Ok(result) => result,
                Err(counterexample) => return Ok(Some(counterexample)),
            };
            let Some(word) = result.witness else {
                continue;
            };
            if !safety && let Some(known) = observations.tree().disagreement(hypothesis) {
                return Ok(Some(known));
            }
            let property = result.property;
            return Err(Stop::Violated { property, word });
        }
        Ok(None)
    }
}

impl<O: Oracle> Oracle for Guarded<'_, O> {
    fn counterexample(
        &mut self,
        observations: &mut Observations,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        if let Some(word) = self.enforce(true, observations, hypothesis)? {
            return Ok(Some(word));
        }
        match self.oracle.counterexample(observations, hypothesis)? {
            None => self.enforce(false, observations, hypothesis),
            found => Ok(found),
        }
    }

    fn guarantee(&self) -> Guarantee {
        self.oracle.guarantee()
    }
}
