//! The instances of a system that a job file describes.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use indexmap::IndexMap;

use super::{Instance, Pool};
use crate::adapters::{self, Acceptor, Adapter, Blueprint, Severity, Verdict};
use crate::automata::{Id, Input, Kind, Output};
use crate::query::{Fault, Interface, Reply, Request, Sort};

/// The output of an input that has been used up, and of all that follow. An acceptor rejects.
pub const CAPPED: &str = "(capped)";

/// A pool of copies of a real system. `repeats` says how often some inputs may occur in a word.
pub fn adapted(
    blueprint: &Blueprint,
    kind: Kind,
    copies: usize,
    repeats: &IndexMap<String, u32>,
    cancel: &Arc<AtomicBool>,
) -> Pool {
    let sort = if blueprint.is_whole_word() { Sort::WholeWord } else { Sort::Stepwise };
    let mut interface = Interface::new(kind, sort, blueprint.input_names().collect());
    let judged = kind.is_acceptor() || sort == Sort::WholeWord;
    interface.dont_care = judged && blueprint.has_dont_care();
    let mut capped = Output::REJECT;
    if judged {
        let verdicts = [Verdict::Accept, Verdict::Reject, Verdict::DontCare].into_iter();
        let finals = verdicts.filter(|&verdict| blueprint.is_final_verdict(verdict));
        interface.finals.extend(finals.map(output));
    } else {
        let mut outputs = interface.outputs.lock();
        capped = outputs.intern(CAPPED);
        interface.finals.extend(blueprint.finals().iter().map(|name| outputs.intern(name)));
        interface.finals.extend((!repeats.is_empty()).then_some(capped));
    }
    let cap = |name| repeats.get(name).copied().unwrap_or(u32::MAX);
    let caps: Vec<u32> = blueprint.input_names().map(cap).collect();
    // Behind a cap or a final output nothing may be sent, so each reply must be awaited.
    let pipelines = blueprint.pipelines() && blueprint.finals().is_empty() && repeats.is_empty();
    let instance = |copy| -> Box<dyn Instance> {
        let caps = caps.clone();
        match sort {
            Sort::WholeWord => {
                Box::new(Judge { acceptor: blueprint.acceptor(cancel.clone()), caps })
            }
            Sort::Stepwise => Box::new(Stepper {
                adapter: blueprint.adapter(copy, cancel.clone()),
                reader: Reader { blueprint: blueprint.clone(), interface: interface.clone() },
                copy,
                pipelines,
                left: caps.clone(),
                caps,
                capped,
                frozen: None,
            }),
        }
    };
    let instances = (0..copies).map(instance).collect();
    Pool::new(interface, instances)
}

fn fault(fault: adapters::Fault) -> Fault {
    Fault { retry: fault.severity() == Severity::Retryable, ..Fault::new(fault) }
}

fn output(verdict: Verdict) -> Output {
    match verdict {
        Verdict::Accept => Output::ACCEPT,
        Verdict::Reject => Output::REJECT,
        Verdict::DontCare => Output::DONT_CARE,
    }
}

/// Uses up one of an input, and tells whether there was one left.
fn spend(left: &mut [u32], input: Input) -> bool {
    let count = &mut left[input.index()];
    count.checked_sub(1).map(|less| *count = less).is_some()
}

/// A program that is run once for each word.
struct Judge {
    acceptor: Acceptor,
    caps: Vec<u32>,
}

impl Instance for Judge {
    fn run(&mut self, request: &Request, _hard: bool) -> Reply {
        let mut left = self.caps.clone();
        if !request.word.iter().all(|&a| spend(&mut left, a)) {
            return Reply { sent: 0, ..Reply::verdict(request, Ok(Output::REJECT)) };
        }
        let word: Vec<usize> = request.word.iter().map(|a| a.index()).collect();
        Reply::verdict(request, self.acceptor.run(&word).map(output).map_err(fault))
    }
}

/// Turns the names of outputs into symbols or verdicts.
struct Reader {
    blueprint: Blueprint,
    interface: Interface,
}

impl Reader {
    /// Reads the output of a reset, for which a Mealy machine has no place.
    fn first(&self, name: &str) -> Result<Output, Fault> {
        match self.interface.kind {
            Kind::Mealy => Ok(Output::NONE),
            _ => self.read(name),
        }
    }

    fn read(&self, name: &str) -> Result<Output, Fault> {
        if !self.interface.kind.is_acceptor() {
            return Ok(self.interface.outputs.lock().intern(name));
        }
        let unjudged = |error: adapters::NoVerdict| Fault::new(error);
        self.blueprint.verdict(name).map(output).map_err(unjudged)
    }
}

/// A system that answers each input.
struct Stepper {
    adapter: Adapter,
    reader: Reader,
    copy: usize,
    pipelines: bool,
    caps: Vec<u32>,
    /// What is left of each cap until the next reset.
    left: Vec<u32>,
    capped: Output,
    /// The answer to all inputs until the next reset, after a final output or a cap.
    frozen: Option<Output>,
}

impl Stepper {
    /// Sends one input at a time, and stops as early as the request allows.
    fn step_through(
        &mut self,
        request: &Request,
        hard: bool,
        reply: &mut Reply,
    ) -> Result<(), Fault> {
        if request.resume.is_none() {
            self.left.copy_from_slice(&self.caps);
            self.frozen = None;
            reply.first = self.reader.first(&self.adapter.reset(hard).map_err(fault)?)?;
        }
        for (index, &input) in request.word.iter().enumerate() {
            if self.frozen.is_none() && !spend(&mut self.left, input) {
                self.frozen = Some(self.capped);
            }
            let output = match self.frozen {
                Some(output) => output,
                None => self.step(input)?,
            };
            reply.outputs.push(output);
            if request.ends_at(index, output, &self.reader.interface.finals) {
                break;
            }
        }
        Ok(())
    }

    fn step(&mut self, input: Input) -> Result<Output, Fault> {
        let name = self.adapter.step(input.index()).map_err(fault)?;
        let output = self.reader.read(name)?;
        self.frozen = self.reader.blueprint.is_final(name).then_some(output);
        Ok(output)
    }

    /// Sends the whole request before any reply is read.
    fn pipeline(&mut self, request: &Request, hard: bool, reply: &mut Reply) -> Result<(), Fault> {
        let word: Vec<usize> = request.word.iter().map(|a| a.index()).collect();
        let mut unread = Ok(());
        let take = |name: &str| match self.reader.read(name) {
            Ok(output) => reply.outputs.push(output),
            Err(fault) => unread = Err(fault),
        };
        if request.resume.is_some() {
            self.adapter.run(&word, take).map_err(fault)?;
        } else {
            let first = self.adapter.reset_and_run(hard, &word, take).map_err(fault)?;
            reply.first = self.reader.first(&first)?;
        }
        unread
    }
}

impl Instance for Stepper {
    fn run(&mut self, request: &Request, hard: bool) -> Reply {
        let (mut reply, before) = (Reply::default(), self.adapter.inputs_sent());
        let outcome = match self.pipelines {
            true => self.pipeline(request, hard, &mut reply),
            false => self.step_through(request, hard, &mut reply),
        };
        Reply { sent: self.adapter.inputs_sent() - before, fault: outcome.err(), ..reply }
    }

    fn has_hard_reset(&self) -> bool {
        self.reader.blueprint.has_hard_reset()
    }

    fn place(&self) -> Option<String> {
        self.reader.blueprint.place(self.copy)
    }
}
