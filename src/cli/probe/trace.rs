//! Resets and inputs, alike for a stepwise and a whole-word system.

use crate::adapters::Probe;
use crate::automata::Input;
use crate::sul::{Fault, Incident, IncidentKind, Interface, Reply, Request, Sort};

/// The parts of `word` that get one answer each.
pub(super) fn parts<'a>(interface: &Interface, word: &'a [Input]) -> Vec<&'a [Input]> {
    if interface.sort == Sort::WholeWord { vec![word] } else { word.chunks(1).collect() }
}

/// Sends one such part.
pub(super) fn send(
    sul: &mut dyn Probe,
    interface: &Interface,
    part: &[Input],
) -> Result<Reply, Fault> {
    let request = Request { resume: Some(0), ..Request::afresh(part.into()) };
    let mut reply = sul.run(&request, interface);
    reply.fault.take().map_or(Ok(reply), Err)
}

/// Resets a stepwise system, and gives the output of that. A whole-word system has none.
pub(super) fn reset(sul: &mut dyn Probe, interface: &Interface) -> Result<Option<String>, Fault> {
    if interface.sort == Sort::WholeWord {
        return Ok(None);
    }
    sul.reset()?;
    Ok(Some(interface.outputs.name(interface.output(&sul.initial()?.symbol))))
}

/// What a message calls an incident.
pub(super) fn noun(incident: &Incident) -> &'static str {
    if incident.kind == IncidentKind::Hang { "hang" } else { "crash" }
}
