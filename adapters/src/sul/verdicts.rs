//! Reading outputs and exit codes as verdicts on a word.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt::Display;

use myhill_core::automata::{Kind, Output};
use myhill_core::sul::{
    Answer, CAPPED, Fault, Interface, Reply, Request, Sort, Sul, Symbol, step_through,
};

use crate::config::{Checked, Key};
use crate::mapper::HANG;

/// The verdict for each answer.
#[derive(Clone, Debug)]
pub(crate) struct VerdictTable<T> {
    listed: BTreeMap<T, Output>,
    otherwise: Option<Output>,
}

impl<T: Ord + Clone + Display> VerdictTable<T> {
    /// From the answers that accept, reject and don't care. If just one of the first two lists is
    /// empty, it stands for all other answers.
    pub fn new([accept, reject, dont_care]: [&[T]; 3], key: &Key) -> Checked<Self> {
        let mut listed = BTreeMap::new();
        for (name, answers, verdict) in [
            ("accept", accept, Output::ACCEPT),
            ("reject", reject, Output::REJECT),
            ("dont-care", dont_care, Output::DONT_CARE),
        ] {
            for answer in answers {
                if listed.insert(answer.clone(), verdict).is_some_and(|other| other != verdict) {
                    return Err(key.at(name).error(format!("`{answer}` has two verdicts")));
                }
            }
        }
        let otherwise = match (accept, reject) {
            ([], []) if !dont_care.is_empty() => {
                return Err(key.error("give `accept` or `reject` too"));
            }
            ([], [_, ..]) => Some(Output::ACCEPT),
            ([_, ..], []) => Some(Output::REJECT),
            _ => None,
        };
        Ok(Self { listed, otherwise })
    }

    pub fn get<Q: Ord + ?Sized>(&self, answer: &Q) -> Option<Output>
    where
        T: Borrow<Q>,
    {
        self.listed.get(answer).copied().or(self.otherwise)
    }

    /// The verdicts that only answers among `finals` have.
    pub fn finals(&self, finals: &[T]) -> Vec<Output> {
        let is_final = |&verdict: &Output| {
            let mut answers = self.listed.iter().filter(|(_, v)| **v == verdict).peekable();
            self.otherwise != Some(verdict)
                && answers.peek().is_some()
                && answers.all(|(answer, _)| finals.contains(answer))
        };
        [Output::ACCEPT, Output::REJECT, Output::DONT_CARE].into_iter().filter(is_final).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    pub fn has_dont_care(&self) -> bool {
        self.listed.values().any(|&verdict| verdict == Output::DONT_CARE)
    }
}

impl VerdictTable<String> {
    /// The verdict for an output. `is_final` tells the cap from a reply of the same name.
    fn judge(&self, name: &str, is_final: bool, is_incident: bool) -> Result<Output, Fault> {
        let verdict = match name {
            CAPPED | HANG if is_final => Some(Output::REJECT),
            _ => self.get(name).or(is_incident.then_some(Output::REJECT)),
        };
        verdict.ok_or_else(|| {
Fault::new(format!(
"the output \"{name}\" is in none of `accept`, `reject` and `dont-care` under [verdicts]"
))
})
    }

    fn answer(&self, named: Answer, finals: &[Output]) -> Result<Answer<'static>, Fault> {
        let Symbol::Named(name) = &named.symbol else {
            return Err(Fault::new("[verdicts] needs a system with outputs"));
        };
        let verdict = self.judge(name, named.is_final, named.incident.is_some())?;
        let symbol = symbol(verdict);
        let Answer { is_silence, incident, .. } = named;
        Ok(Answer { symbol, is_final: finals.contains(&verdict), is_silence, incident })
    }
}

fn symbol(verdict: Output) -> Symbol<'static> {
    match verdict {
        Output::DONT_CARE => Symbol::DontCare,
        _ => Symbol::Verdict(verdict == Output::ACCEPT),
    }
}

/// Turns a system's outputs into verdicts.
pub(crate) struct Judged {
    inner: Box<dyn Sul + Send>,
    table: VerdictTable<String>,
    finals: Vec<Output>,
    /// The interface of `inner`, if that takes whole words.
    pipelined: Option<Interface>,
    /// The verdict of a final output. Other outputs may share it, so it need not be final itself,
    /// and is repeated here until the reset.
    frozen: Option<Answer<'static>>,
    /// How many inputs of the current request did not reach the system.
    withheld: usize,
}

impl Judged {
    pub fn new(
        inner: Box<dyn Sul + Send>,
        table: VerdictTable<String>,
        interface: Interface,
        pipelines: bool,
    ) -> Self {
        let pipelined =
            pipelines.then(|| Interface::new(Kind::Moore, Sort::Stepwise, interface.inputs));
        Self { inner, table, finals: interface.finals, pipelined, frozen: None, withheld: 0 }
    }
}

impl Sul for Judged {
    fn reset(&mut self) -> Result<(), Fault> {
        self.frozen = None;
        self.inner.reset()
    }

    fn step(&mut self, input: &str) -> Result<Answer<'_>, Fault> {
        if let Some(answer) = &self.frozen {
            self.withheld += 1;
            return Ok(answer.clone());
        }
        let named = self.inner.step(input)?;
        let is_final = named.is_final;
        self.withheld += usize::from(is_final && named.symbol == Symbol::Named(CAPPED.into()));
        let answer = self.table.answer(named, &self.finals)?;
        self.frozen = is_final.then(|| answer.symbol.clone().into());
        Ok(answer)
    }

    fn initial(&mut self) -> Result<Answer<'_>, Fault> {
        self.table.answer(self.inner.initial()?, &[])
    }

    fn harden_reset(&mut self) -> bool {
        self.inner.harden_reset()
    }

    fn listen(&mut self) -> Result<(), Fault> {
        self.inner.listen()
    }

    fn replaced(&self) -> Option<String> {
        self.inner.replaced()
    }

    fn run(&mut self, request: &Request, interface: &Interface) -> Reply {
        let is_frozen = self.frozen.is_some() && request.resume.is_some();
        let Some(named) = self.pipelined.as_ref().filter(|_| !is_frozen) else {
            self.withheld = 0;
            let reply = step_through(self, request, interface);
            return Reply { sent: reply.sent - self.withheld, ..reply };
        };
        let mut reply = self.inner.run(&Request { expected: Vec::new(), ..request.clone() }, named);
        // Only an incident can be final here, and it is the last output.
        let incident = reply.incident.is_some().then(|| reply.last());
        let first = (reply.first != Output::NONE).then_some(&mut reply.first);
        for output in first.into_iter().chain(&mut reply.outputs) {
            let ends = incident == Some(*output);
            *output = self.table.judge(&named.outputs.name(*output), ends, ends).unwrap_or_else(
                |fault| {
                    reply.fault.get_or_insert(fault);
                    Output::REJECT
                },
            );
        }
        self.frozen = std::mem::take(&mut reply.is_final).then(|| symbol(reply.last()).into());
        reply
    }
}
