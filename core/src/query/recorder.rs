//! Turns replies into traces, and decides when a crash or a hang is a word's answer.

use rustc_hash::FxHashMap;

use super::{Evidence, Purpose, Stop, noise};
use crate::automata::{Output, Word};
use crate::sul::{Fault, Incident, IncidentKind, Interface, Reply, Request, Sort};
use crate::traces::{Journal, Node, Occurrence, Segment, Traces};

/// What becomes of the answers to a batch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// They are votes on the tree.
    Vote(Purpose),
    /// They are kept [aside](Segment::is_aside).
    Aside,
    /// They are not kept, since the run has no cache.
    Discard,
}

/// Hands each trace to the views and to the journal.
pub(crate) struct Recorder<'a> {
    pub interface: Interface,
    pub traces: Traces,
    pub journal: Option<&'a mut dyn Journal>,
    /// How many nodes of the tree came from an earlier run.
    pub stored: usize,
    /// How often each word has ended in a crash or a hang.
    incidents: FxHashMap<Word, u64>,
    /// Whether the system has answered any input since this session began.
    pub is_alive: bool,
}

/// What a reply was good for.
pub(super) enum Outcome {
    Answered,
    /// It ended in a crash or a hang that has yet to repeat.
    Unconfirmed(Fault),
    Failed(Fault),
}

impl Recorder<'_> {
    pub(super) fn new(interface: Interface) -> Self {
        let traces = Traces::new(&interface);
        let incidents = FxHashMap::default();
        Self { interface, traces, journal: None, stored: 0, incidents, is_alive: false }
    }

    #[inline]
    pub(super) fn enter(
        &mut self,
        request: &Request,
        reply: &mut Reply,
        mode: Mode,
        evidence: Evidence,
    ) -> Result<Outcome, Stop> {
        if let Some(fault) = reply.fault.take() {
            return self.enter_fault(request, reply, fault);
        }
        self.check_length(request, reply)?;
        if let Some(incident) = reply.incident.as_deref()
            && let Some(doubted) = self.enter_incident(request, reply, incident, mode)?
        {
            return Ok(doubted);
        }
        self.is_alive |= !reply.outputs.is_empty();
        if mode == Mode::Discard {
            return Ok(Outcome::Answered);
        }
        let mut segment = Segment {
            instance: reply.instance,
            first: request.resume.is_none().then_some(reply.first),
            word: &request.word,
            outputs: &reply.outputs,
            silences: &reply.silences,
            is_final: reply.is_final,
            is_aside: mode == Mode::Aside,
        };
        if self.interface.sort == Sort::Stepwise {
            // A client may go on behind a final output, whatever it answers there.
            let last = reply.outputs.iter().position(|&output| self.traces.is_final(output));
            let length = last.map_or(reply.outputs.len(), |last| last + 1);
            (segment.word, segment.outputs) = (&request.word[..length], &reply.outputs[..length]);
            segment.silences = &reply.silences[..reply.silences.partition_point(|&i| i < length)];
        } else if request.word.is_empty() {
            (segment.first, segment.outputs) = (Some(reply.last()), &[]);
        }
        self.traces.record(&segment);
        if let Some(journal) = &mut self.journal {
            journal.append(&segment, evidence).map_err(Stop::Failed)?;
        }
        Ok(Outcome::Answered)
    }

    /// The inputs that an instance has had since its reset, once `sent` of a request's reached it.
    fn word(&self, request: &Request, sent: usize) -> Word {
        let before = request.resume.map(|instance| self.traces.sent_to(instance));
        [&before.unwrap_or_default(), &request.word[..sent.min(request.word.len())]].concat()
    }

    #[cold]
    fn enter_fault(
        &mut self,
        request: &Request,
        reply: &Reply,
        fault: Fault,
    ) -> Result<Outcome, Stop> {
        let word = self.word(request, reply.sent);
        if let Some(incident) = fault.incident.clone() {
            self.note(self.traces.sent_to(reply.instance), Output::NONE, incident)?;
        } else if fault.retry && reply.sent == reply.outputs.len() + 1 {
            let incident = Incident { kind: IncidentKind::Fault, detail: fault.message.clone() };
            self.note(word.clone(), Output::NONE, incident)?;
        }
        self.traces.lose_position(reply.instance, word);
        Ok(Outcome::Failed(fault))
    }

    /// Notes a crash or a hang. It is the word's answer if that was expected or it has repeated,
    /// and otherwise the reply counts for nothing, which is then the outcome.
    #[cold]
    fn enter_incident(
        &mut self,
        request: &Request,
        reply: &Reply,
        incident: &Incident,
        mode: Mode,
    ) -> Result<Option<Outcome>, Stop> {
        let whole_word = self.interface.sort == Sort::WholeWord;
        let length = if whole_word { request.word.len() } else { reply.outputs.len() };
        let (word, output) = (self.word(request, length), reply.last());
        self.note(word.clone(), output, incident.clone())?;
        let times = *self.incidents.entry(word.clone()).and_modify(|n| *n += 1).or_insert(1);
        let expected = length.checked_sub(1).and_then(|last| request.expected.get(last));
        let held = self.traces.answer(&word);
        let alive = self.is_alive || length > 1 || incident.kind != IncidentKind::Hang;
        // A crash that keeps coming must get its vote. A dead line would do that with hangs.
        let tree = self.traces.tree();
        let outnumbers = incident.kind == IncidentKind::Crash
            && tree.find(Node::ROOT, &word).is_some_and(|node| times > tree.sightings(node));
        let fault = Fault::new(&incident.detail);
        let repeats_needed = || {
            let is_recurrent = noise::is_recurrent(&self.traces, word.last().copied(), output);
            noise::lead_needed(is_recurrent.into(), Purpose::Confirming.stake(0))
        };
        let outcome = if held == output || held == Output::NONE && expected == Some(&output) {
            return Ok(None);
        } else if alive && mode == Mode::Aside {
            // An experiment counts how often each thing happens, this too.
            Outcome::Answered
        } else if held != Output::NONE && !outnumbers || !alive {
            Outcome::Failed(fault)
        } else if times > 1 && times >= repeats_needed() {
            return Ok(None);
        } else {
            Outcome::Unconfirmed(fault)
        };
        self.traces.lose_position(reply.instance, word);
        Ok(Some(outcome))
    }

    fn note(&mut self, word: Word, output: Output, incident: Incident) -> Result<(), Stop> {
        let occurrence = Occurrence { word, output, incident };
        let stored = self.journal.as_mut().map(|journal| journal.append_occurrence(&occurrence));
        self.traces.record_occurrence(occurrence);
        stored.unwrap_or(Ok(())).map_err(Stop::Failed)
    }

    /// A reply answers the whole word, unless its last output allowed it to stop.
    #[inline]
    fn check_length(&self, request: &Request, reply: &Reply) -> Result<(), Stop> {
        let (inputs, outputs) = (request.word.len(), reply.outputs.len());
        let fits = match self.interface.sort {
            Sort::WholeWord => outputs == 1,
            Sort::Stepwise => {
                outputs == inputs || outputs < inputs && reply.may_end(request, &self.interface)
            }
        };
        if fits {
            return Ok(());
        }
        let word = self.interface.inputs.show(&request.word);
        Err(Stop::Failed(format!(
            "the system gave {outputs} outputs for the {inputs} inputs of {word}"
        )))
    }
}
