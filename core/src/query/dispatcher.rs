//! Below the cache: sends requests, counts their cost, and decides when to give up.

use super::meter::Meter;
use super::recorder::{Mode, Outcome, Recorder};
use super::{Phase, Stop};
use crate::automata::{Id, Input};
use crate::sul::{Fault, IncidentKind, Pool, Reply, Request};

/// How many batches in a row may fail before a system is given up. Each earlier fault that it
/// recovered from allows one more, up to `MOST_TRIES`. A word that fails in varying places gets those.
const TRIES: u64 = 5;
const MOST_TRIES: u64 = 30;

pub(crate) struct Dispatcher<'a> {
    pub pool: &'a mut dyn Pool,
    pub recorder: Recorder<'a>,
    pub meter: Meter,
    /// The requests that were sent again, and why the last one was.
    pub retries: u64,
    pub last_fault: Option<String>,
    /// The batches in a row in which every request failed, and how many may.
    failures: u64,
    patience: u64,
    /// How many inputs had been sent since the reset when a request last failed.
    reached: usize,
}

impl<'a> Dispatcher<'a> {
    pub fn new(pool: &'a mut dyn Pool) -> Self {
        let mut recorder = Recorder::new(pool.interface().clone());
        recorder.traces.begin(pool.instances());
        let meter = Meter::default();
        Self {
            pool,
            recorder,
            meter,
            retries: 0,
            last_fault: None,
            failures: 0,
            patience: TRIES,
            reached: 0,
        }
    }

    /// Runs a batch, and hands `take` each reply that is an answer, with its place in the batch.
    /// The other requests are worth another try.
    pub fn send(
        &mut self,
        batch: &[Request],
        mode: Mode,
        mut take: impl FnMut(usize, Reply),
    ) -> Result<(), Stop> {
        self.meter.check_time()?;
        self.meter.check_cost(batch)?;
        let is_test = matches!(mode, Mode::Vote(purpose) if purpose.phase() == Phase::Testing);
        let (mut stop, mut replies, mut failed, mut faults) = (None, 0, 0, Vec::new());
        self.pool.run_batch(batch, &mut |place, mut reply| {
            replies += 1;
            let Some(request) = batch.get(place) else {
                return false;
            };
            self.meter.charge(request, &reply, is_test);
            match self.recorder.enter(request, &mut reply, mode, self.meter.evidence) {
                Ok(Outcome::Answered) => take(place, reply),
                Ok(Outcome::Unconfirmed(fault)) => faults.push((request, fault)),
                Ok(Outcome::Failed(fault)) => {
                    failed += 1;
                    let reached = self.recorder.traces.sent_to(reply.instance).len();
                    let before = std::mem::replace(&mut self.reached, reached);
                    if self.failures > 0 && before != self.reached {
                        self.patience = MOST_TRIES;
                    }
                    faults.push((request, fault));
                }
                Err(error) => _ = stop.get_or_insert(error),
            }
            if replies < batch.len() && stop.is_none() {
                stop = self.meter.check_time().err();
            }
            stop.is_none()
        });
        if let Some(stop) = stop {
            return Err(stop);
        }
        if replies != batch.len() {
            let words = batch.len();
            return Err(Stop::Failed(format!(
                "the system gave {replies} replies to {words} words"
            )));
        }
        // A batch with any answer is progress, and the words that failed will soon be alone.
        if failed < replies {
            (self.failures, self.patience) = (0, MOST_TRIES.min(TRIES + self.retries));
        } else if let Some((request, fault)) = faults.last() {
            self.fail(request, fault)?;
        }
        for (_, fault) in faults {
            tracing::info!("trying again: {fault}");
            self.retries += 1;
            self.last_fault = Some(fault.message);
        }
        self.find_sign_of_life(batch, mode)
    }

    /// A hang is behaviour only in a system that answers at all, and not where the job is wrong.
    /// So if nothing has been answered yet, another input gets a try.
    fn find_sign_of_life(&mut self, batch: &[Request], mode: Mode) -> Result<(), Stop> {
        let last = self.recorder.traces.occurrences().last();
        if self.failures != 2
            || self.recorder.is_alive
            || last.is_none_or(|last| last.incident.kind != IncidentKind::Hang)
        {
            return Ok(());
        }
        let tried = batch[0].word.first().map_or(0, |a| a.index());
        let other = Input::new((tried + 1) % self.recorder.interface.inputs.len());
        self.send(&[Request::afresh(vec![other])], mode, |_, _| {})
    }

    /// Runs requests that begin with a reset until each is answered, and keeps what `read` takes
    /// of each reply.
    pub fn insist<T>(
        &mut self,
        mut batch: Vec<Request>,
        mode: Mode,
        read: impl Fn(Reply) -> T,
    ) -> Result<Vec<T>, Stop> {
        let mut answers: Vec<Option<T>> = batch.iter().map(|_| None).collect();
        if !batch.is_empty() {
            self.send(&batch, mode, |place, reply| answers[place] = Some(read(reply)))?;
        }
        let complete = |(mut answer, request): (Option<T>, Request)| loop {
            match answer {
                Some(answer) => return Ok(answer),
                None => self.send(std::slice::from_ref(&request), mode, |_, reply| {
                    answer = Some(read(reply));
                })?,
            }
        };
        answers.into_iter().zip(batch.drain(..)).map(complete).collect()
    }

    /// The reply to a word after a reset, which casts no votes.
    pub fn sample(&mut self, word: &[Input]) -> Result<Reply, Stop> {
        let request = Request::afresh(word.to_vec());
        Ok(self.insist(vec![request], Mode::Aside, |reply| reply)?.remove(0))
    }

    /// Counts a batch without any answer, and ends the run if there is no hope.
    fn fail(&mut self, request: &Request, fault: &Fault) -> Result<(), Stop> {
        self.meter.check_time()?;
        self.failures += 1;
        if !fault.retry {
            return Err(Stop::Failed(fault.message.clone()));
        }
        if self.failures < self.patience {
            return Ok(());
        }
        let word = self.recorder.interface.inputs.show(&request.word);
        let tries = std::mem::take(&mut self.failures);
        Err(Stop::Failed(format!("{fault}\n(gave up after {tries} tries of the word {word})")))
    }
}
