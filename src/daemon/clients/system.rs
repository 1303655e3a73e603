//! The attached clients as the instances of one system.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::{Client, Roster};
use crate::automata::{Kind, Output};
use crate::daemon::error::{Error, abridge};
use crate::daemon::proto::{self, Verdict, attach_request, attach_response};
use crate::job::{MAX_SYMBOL, Resolved};
use crate::query::Monitor;
use crate::sul::{Fault, Interface, Pool, Reply, Request, Sort, Take};

/// The size at which a batch is full. Clients refuse messages past 4 MiB.
const BATCH_BYTES: usize = 1 << 20;

/// A system that never fails for want of a client: it waits for one.
pub struct ClientSystem<'a> {
    interface: Interface,
    roster: &'a Roster,
    monitor: &'a Monitor,
    timeout: Duration,
    /// The job's limit on time, and the first query, which is no earlier than the start of that.
    time: Option<Duration>,
    started: Option<Instant>,
    /// For each seat, the client that stands where the seat's last reply ended.
    standing: BTreeMap<usize, Client>,
}

impl<'a> ClientSystem<'a> {
    pub fn new(
        job: &Resolved,
        roster: &'a Roster,
        monitor: &'a Monitor,
        timeout: Duration,
    ) -> Self {
        let (interface, time) = (job.interface().clone(), job.job().limits.time.map(|time| time.0));
        Self { interface, roster, monitor, timeout, time, started: None, standing: BTreeMap::new() }
    }

    /// Fails if the run is over. The caller of [`Pool::run_batch`] finds out why.
    fn go_on(&self) -> Result<(), ()> {
        let late =
            self.started.zip(self.time).is_some_and(|(started, time)| started.elapsed() >= time);
        if late || self.monitor.is_cancelled() { Err(()) } else { Ok(()) }
    }

    /// Sends each client a share of the requests that have no reply, and waits for them all.
    fn round(&mut self, batch: &[Request], replies: &mut [Option<Reply>]) -> Result<(), ()> {
        let clients = self.roster.wait_for(|roles| roles.system, || self.go_on())?;
        let mut shares = vec![Share::default(); clients.len()];
        for (place, request) in batch.iter().enumerate() {
            if replies[place].is_some() {
                continue;
            }
            let taker = match request.resume {
                Some(seat) => {
                    let standing = self.standing.get(&seat);
                    let taker =
                        clients.iter().position(|client| standing.is_some_and(|s| s.is(client)));
                    replies[place] =
                        taker.is_none().then(|| unanswered(request, "a client has left"));
                    taker
                }
                None => (0..clients.len())
                    .filter(|&i| {
                        shares[i].places.len() < clients[i].batch_size
                            && shares[i].bytes < BATCH_BYTES
                    })
                    .min_by_key(|&i| shares[i].places.len()),
            };
            if let Some(taker) = taker {
                shares[taker].add(place, self.query(request));
            }
        }
        let busy = clients.iter().zip(shares).filter(|(_, share)| !share.places.is_empty());
        let ask = |(client, Share { places, queries, .. }): (&'_ Client, Share)| {
            let question = attach_response::Message::Batch(proto::Batch { queries });
            (client.clone(), places, client.ask(vec![question], self.timeout))
        };
        for (client, places, pending) in busy.map(ask).collect::<Vec<_>>() {
            self.standing.remove(&client.seat);
            let Some(message) = pending.wait(|| self.go_on())? else {
                continue;
            };
            match self.read(message, places.iter().map(|&place| &batch[place])) {
                Ok(answers) => {
                    for (&place, reply) in places.iter().zip(answers) {
                        replies[place] = Some(Reply { instance: client.seat, ..reply });
                    }
                    // After another's leaving, it may have run its requests out of their order.
                    let seated = |reply: &Option<Reply>| {
                        reply.as_ref().is_some_and(|r| r.instance == client.seat)
                    };
                    if replies.iter().rposition(seated) == places.last().copied() {
                        self.standing.insert(client.seat, client);
                    }
                }
                Err(error) => self.roster.dismiss(&client, error),
            }
        }
        Ok(())
    }

    fn has_verdicts(&self) -> bool {
        self.interface.kind.is_acceptor() || self.interface.sort == Sort::WholeWord
    }

    fn query(&self, request: &Request) -> proto::Query {
        let outputs = self.interface.outputs.lock();
        let expected = request
            .expected
            .iter()
            .take_while(|output| output.is_definite() && !self.has_verdicts());
        proto::Query {
            reset: request.resume.is_none(),
            inputs: self.interface.inputs.spell(&request.word),
            expected: expected.map(|&output| outputs.name(output).to_owned()).collect(),
        }
    }

    fn read<'r>(
        &self,
        message: attach_request::Message,
        requests: impl ExactSizeIterator<Item = &'r Request>,
    ) -> Result<Vec<Reply>, Error> {
        let attach_request::Message::Answers(proto::Answers { answers }) = message else {
            return Err(Error::Untimely(
                "this message is out of turn: a batch needs answers".to_owned(),
            ));
        };
        if answers.len() != requests.len() {
            let message = format!("{} answers came for {} queries", answers.len(), requests.len());
            return Err(Error::invalid("answers.answers", message));
        }
        let reply = |(i, (request, answer))| {
            self.reply(request, answer)
                .map_err(|error| error.within(&format!("answers.answers[{i}]")))
        };
        requests.zip(answers).enumerate().map(reply).collect()
    }

    fn reply(&self, request: &Request, answer: proto::Answer) -> Result<Reply, Error> {
        let Interface { kind, sort, finals, inputs, .. } = &self.interface;
        if let Some(fault) = &answer.fault {
            let word = abridge(&inputs.show(&request.word));
            return Ok(unanswered(
                request,
                &format!("the client failed on {word}: {}", abridge(fault)),
            ));
        }
        let (field, outputs): (_, Result<Vec<Output>, _>) = match self.has_verdicts() {
            true => {
                ("verdicts", answer.verdicts.iter().map(|&number| self.verdict(number)).collect())
            }
            false => ("outputs", answer.outputs.iter().map(|name| self.output(name)).collect()),
        };
        let outputs = outputs.map_err(|cause| Error::invalid(field, cause))?;
        let wanted = if *sort == Sort::WholeWord { 1 } else { request.word.len() };
        let stopped = |&last| request.ends_at(outputs.len() - 1, last, finals);
        if outputs.len() > wanted || outputs.len() < wanted && !outputs.last().is_some_and(stopped)
        {
            let (word, given) = (inputs.show(&request.word), outputs.len());
            return Err(Error::invalid(
                field,
                format!("{given} {field} came, and not {wanted}, for {word}"),
            ));
        }
        if *sort == Sort::WholeWord {
            return Ok(Reply::verdict(request, Ok(outputs[0])));
        }
        let first = match kind {
            _ if request.resume.is_some() => Ok(Output::NONE),
            Kind::Mealy => Ok(Output::NONE),
            Kind::Moore => (answer.initial_output.as_deref())
                .map_or(
                    Err("a Moore machine needs an initial_output after a reset".to_owned()),
                    |name| self.output(name),
                )
                .map_err(|cause| Error::invalid("initial_output", cause)),
            Kind::Dfa | Kind::Rfsa => (self.verdict(answer.initial_verdict))
                .map_err(|cause| Error::invalid("initial_verdict", cause)),
        }?;
        Ok(Reply { first, sent: outputs.len(), outputs, ..Reply::default() })
    }

    fn output(&self, name: &str) -> Result<Output, String> {
        match name.len() {
            ..=MAX_SYMBOL => Ok(self.interface.outputs.lock().intern(name)),
            length => Err(format!("an output has at most {MAX_SYMBOL} bytes, not {length}")),
        }
    }

    fn verdict(&self, number: i32) -> Result<Output, String> {
        match Verdict::try_from(number) {
            Ok(Verdict::Accept) => Ok(Output::ACCEPT),
            Ok(Verdict::Reject) => Ok(Output::REJECT),
            Ok(Verdict::DontCare) if self.interface.dont_care => Ok(Output::DONT_CARE),
            Ok(Verdict::DontCare) => Err("this job was not created with dont_care".to_owned()),
            _ => Err(format!("a verdict is needed, and {number} is none")),
        }
    }
}

impl Pool for ClientSystem<'_> {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn instances(&self) -> usize {
        self.roster.those(|roles| roles.system).len().max(1)
    }

    fn batch_size(&self) -> usize {
        let clients = self.roster.those(|roles| roles.system);
        clients.iter().map(|client| client.batch_size).sum::<usize>().max(1)
    }

    fn run_batch(&mut self, batch: &[Request], take: Take) {
        self.started.get_or_insert_with(Instant::now);
        let mut replies = vec![None; batch.len()];
        while replies.iter().any(Option::is_none) && self.round(batch, &mut replies).is_ok() {}
        for (place, (reply, request)) in replies.into_iter().zip(batch).enumerate() {
            take(place, reply.unwrap_or_else(|| unanswered(request, "the job has stopped")));
        }
    }
}

/// One client's part of a batch.
#[derive(Clone, Default)]
struct Share {
    places: Vec<usize>,
    queries: Vec<proto::Query>,
    bytes: usize,
}

impl Share {
    fn add(&mut self, place: usize, query: proto::Query) {
        self.bytes += prost::Message::encoded_len(&query);
        self.places.push(place);
        self.queries.push(query);
    }
}

fn unanswered(request: &Request, why: &str) -> Reply {
    Reply {
        instance: request.resume.unwrap_or_default(),
        fault: Some(Fault::new(why)),
        ..Reply::default()
    }
}
