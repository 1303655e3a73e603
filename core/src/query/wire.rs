//! Below the cache: sends requests, counts them, and decides when faults are final.

use super::meter::Meter;
use super::{Cost, Fault, Interface, Reply, Request, Sort, Stop, System};
use crate::automata::Word;

/// The batches in a row that may fail before a system is given up. Each fault that it has come
/// back from earns it one more, up to the second number.
const TRIES: (u32, u32) = (5, 30);

pub(super) struct Wire<'a> {
    pub system: &'a mut dyn System,
    pub interface: Interface,
    pub meter: Meter,
    pub retries: u64,
    pub last_fault: Option<String>,
    /// The batches in a row in which every request failed, and how many may.
    failures: u32,
    patience: u32,
}

impl<'a> Wire<'a> {
    pub fn new(system: &'a mut dyn System) -> Self {
        Self {
            interface: system.interface().clone(),
            system,
            meter: Meter::default(),
            retries: 0,
            last_fault: None,
            failures: 0,
            patience: TRIES.0,
        }
    }

    /// Runs a batch, and hands each reply to `take` as it comes, with its place in the batch and
    /// the backing so far. A reply with a fault is worth another try. Once `take` has said that no
    /// more are wanted, the rest of the batch may stay unsent.
    pub fn send(
        &mut self,
        batch: &[Request],
        mut take: impl FnMut(usize, Reply, Cost) -> Result<bool, Stop>,
    ) -> Result<(), Stop> {
        self.meter.check_time()?;
        self.meter.check_cost(batch)?;
        let (mut stop, mut wanted, mut replies, mut faults) = (None, true, 0, Vec::new());
        self.system.run(batch, &mut |place, reply| {
            replies += 1;
            let Some(request) = batch.get(place) else {
                return false;
            };
            self.meter.charge(request, &reply);
            if let Some(fault) = &reply.fault {
                faults.push((request, fault.clone()));
            }
            let taken = check_length(&self.interface, request, &reply)
                .and_then(|()| take(place, reply, self.meter.backing))
                .and_then(|more| {
                    wanted &= more;
                    if replies < batch.len() { self.meter.check_time() } else { Ok(()) }
                });
            if let Err(error) = taken {
                stop.get_or_insert(error);
            }
            wanted && stop.is_none()
        });
        if let Some(stop) = stop {
            return Err(stop);
        }
        if wanted && replies != batch.len() {
            let words = batch.len();
            let message = format!("the system gave {replies} replies to {words} words");
            return Err(Stop::Failed(message));
        }
        // A batch with any answer is progress, and the words that failed will soon be alone.
        if faults.len() < replies {
            self.failures = 0;
            self.patience = (TRIES.0 + self.retries.min(TRIES.1.into()) as u32).min(TRIES.1);
        } else if let Some((request, fault)) = faults.last() {
            self.fail(request, fault)?;
        }
        for (_, fault) in faults {
            tracing::info!("trying again: {}", fault.message);
            self.retries += 1;
            self.last_fault = Some(fault.message);
        }
        Ok(())
    }

    /// Runs a request from a reset until it is answered.
    pub fn insist(&mut self, request: &Request) -> Result<Reply, Stop> {
        let mut answer = None;
        loop {
            self.send(std::slice::from_ref(request), |_, reply, _| {
                answer = reply.fault.is_none().then_some(reply);
                Ok(true)
            })?;
            if let Some(reply) = answer {
                return Ok(reply);
            }
        }
    }

    /// Runs words from a reset, and keeps what `read` takes of each reply. After a fault they are
    /// sent one by one.
    pub fn insist_all<T>(
        &mut self,
        words: Vec<Word>,
        read: impl Fn(Reply) -> T,
    ) -> Result<Vec<T>, Stop> {
        let batch: Vec<Request> = words.into_iter().map(Request::afresh).collect();
        let mut answers: Vec<Option<T>> = batch.iter().map(|_| None).collect();
        if !batch.is_empty() {
            self.send(&batch, |place, reply, _| {
                answers[place] = reply.fault.is_none().then(|| read(reply));
                Ok(answers[place].is_some())
            })?;
        }
        let complete = |(answer, request)| match answer {
            Some(answer) => Ok(answer),
            None => self.insist(request).map(&read),
        };
        answers.into_iter().zip(&batch).map(complete).collect()
    }

    /// Counts a batch without any answer, and ends the run if there is no hope.
    fn fail(
        &mut self,
        request: &Request,
        Fault { message, retry, .. }: &Fault,
    ) -> Result<(), Stop> {
        self.meter.check_time()?;
        self.failures += 1;
        if !retry {
            return Err(Stop::Failed(message.clone()));
        }
        if self.failures < self.patience {
            return Ok(());
        }
        let (word, tries) = (self.interface.inputs.show(&request.word), self.failures);
        let message = format!("{message}\n(gave up after {tries} tries of the word {word})");
        Err(Stop::Failed(message))
    }
}

/// A reply answers the whole word, unless it failed or its last output allowed it to stop.
fn check_length(interface: &Interface, request: &Request, reply: &Reply) -> Result<(), Stop> {
    let (inputs, outputs) = (request.word.len(), reply.outputs.len());
    let stopped = |&last| request.ends_at(outputs - 1, last, &interface.finals);
    let fits = match interface.sort {
        Sort::WholeWord => outputs == 1,
        Sort::Stepwise => {
            outputs == inputs || outputs < inputs && reply.outputs.last().is_some_and(stopped)
        }
    };
    if fits || reply.fault.is_some() {
        return Ok(());
    }
    let word = interface.inputs.show(&request.word);
    Err(Stop::Failed(format!(
        "the system gave {outputs} outputs for the {inputs} inputs of {word}"
    )))
}
