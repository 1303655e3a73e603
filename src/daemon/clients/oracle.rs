//! A client as the equivalence oracle.

use std::time::Duration;

use super::{Client, Roster};
use crate::acceptance::{Oracle, first_failure};
use crate::automata::{Automaton, Word};
use crate::daemon::error::{Error, abridge};
use crate::daemon::model;
use crate::daemon::proto::{self, attach_request, attach_response};
use crate::format::Document;
use crate::query::{Executor, Purpose, Stop};
use crate::sul::{Interface, Request};

/// How many counterexamples that do not hold a client may give for one hypothesis.
const TRIES: usize = 3;
const MAX_COUNTEREXAMPLE: usize = 100_000;
const FIELD: &str = "judgement.counterexample";

/// Asks the client that has been attached the longest, and believes only what the system confirms.
pub struct ClientOracle<'a> {
    pub roster: &'a Roster,
    pub timeout: Duration,
}

/// What came of asking one client.
enum Hearing {
    Judged(Option<Word>),
    Gone,
    Dismissed(Error),
}

impl Oracle for ClientOracle<'_> {
    fn counterexample(
        &mut self,
        executor: &mut Executor,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        loop {
            let clients = self.roster.wait_for(|roles| roles.oracle, || executor.check_time())?;
            match self.hear(&clients[0], executor, hypothesis)? {
                Hearing::Judged(word) => return Ok(word),
                Hearing::Gone => {}
                Hearing::Dismissed(error) => self.roster.dismiss(&clients[0], error),
            }
        }
    }
}

impl ClientOracle<'_> {
    fn hear(
        &self,
        client: &Client,
        executor: &mut Executor,
        hypothesis: &Automaton,
    ) -> Result<Hearing, Stop> {
        let mut document = Document::from(&executor.interface().model(hypothesis.to_static()));
        document.unfinished = true;
        let mut rejection = String::new();
        for _ in 0..TRIES {
            let pending = client.ask(question(&document, &rejection), self.timeout);
            let Some(message) = pending.wait(|| executor.check_time())? else {
                return Ok(Hearing::Gone);
            };
            let word = match read(message, executor.interface()) {
                Ok(Some(word)) => word,
                Ok(None) => return Ok(Hearing::Judged(None)),
                Err(error) => return Ok(Hearing::Dismissed(error)),
            };
            if let Some(failure) = replay(executor, hypothesis, &word)? {
                return Ok(Hearing::Judged(Some(failure)));
            }
            let shown = abridge(&executor.interface().inputs.show(&word));
            rejection = format!("the system does not contradict the hypothesis on {shown}");
        }
        Ok(Hearing::Dismissed(Error::invalid(FIELD, rejection)))
    }
}

fn question(hypothesis: &Document, rejection: &str) -> Vec<attach_response::Message> {
    let parts = model::parts(hypothesis);
    let last = parts.len() - 1;
    let message = |(i, part)| {
        attach_response::Message::EquivalenceQuery(proto::EquivalenceQuery {
            hypothesis: Some(part),
            more: i < last,
            rejection: rejection.to_owned(),
        })
    };
    parts.into_iter().enumerate().map(message).collect()
}

fn read(message: attach_request::Message, interface: &Interface) -> Result<Option<Word>, Error> {
    let attach_request::Message::Judgement(judgement) = message else {
        let message = "this message is out of turn: an equivalence query needs a judgement";
        return Err(Error::Untimely(message.to_owned()));
    };
    let Some(proto::Word { inputs }) = judgement.counterexample else {
        return Ok(None);
    };
    if inputs.len() > MAX_COUNTEREXAMPLE {
        return Err(Error::invalid(
            FIELD,
            format!("a counterexample has at most {MAX_COUNTEREXAMPLE} inputs"),
        ));
    }
    let input = |(i, name): (usize, &String)| {
        let unknown = || {
            Error::invalid(format!("{FIELD}.inputs[{i}]"), format!("there is no input {name:?}"))
        };
        interface.inputs.get(name).ok_or_else(unknown)
    };
    inputs.iter().enumerate().map(input).collect::<Result<_, _>>().map(Some)
}

/// The word up to its first wrong output, if it has one.
fn replay(
    executor: &mut Executor,
    hypothesis: &Automaton,
    word: &Word,
) -> Result<Option<Word>, Stop> {
    if let Some(failure) = first_failure(executor, Purpose::Proving, hypothesis, [word.clone()])? {
        return Ok(Some(failure));
    }
    // The client may be right, and the one answer in the cache wrong.
    executor.repeat(Purpose::Proving, vec![Request::afresh(word.clone())])?;
    first_failure(executor, Purpose::Proving, hypothesis, [word.clone()])
}
