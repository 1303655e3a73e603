//! Collecting the frames of one response.

mod connection;
mod filter;
mod response;

use std::borrow::Cow;
use std::time::{Duration, Instant};

use regex::bytes::Regex;

pub(crate) use connection::Connection;
pub(crate) use filter::Filter;
pub(crate) use response::{Outcome, Response, Stimulus, Timeouts};

use crate::channel::Arrival;
use crate::codec::{self, Codec, Frame};
use crate::config::{self, Checked, Closed, Key};
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::exchange::Exchange;
use crate::pattern;
use crate::template::{Scope, Template, Values};

const DEFAULT_LIMIT: u32 = 1 << 20;

/// Knows where a response ends.
#[derive(Debug)]
pub(crate) struct Reader {
    pub codec: Box<dyn Codec>,
    ending: Ending,
    drop_echo: bool,
    pub filter: Filter,
    pub greeting: Option<Regex>,
    pub closed: Closed,
    pub timeouts: Timeouts,
    pub limit: usize,
}

#[derive(Debug)]
enum Ending {
    OneFrame,
    Until(Regex),
    Prompt(Regex),
    Barrier { request: Vec<u8>, answer: Regex },
    Quiet(Duration),
}

impl Reader {
    /// Adds the values that replies can set to `scope`.
    pub fn new(config: &config::Config, terminator: &str, scope: &mut Scope) -> Checked<Self> {
        let (reply, key) = (&config.reply, Key::new("reply"));
        let codec = codec::select(reply, &key)?;
        let ending = Ending::new(reply, terminator, &*codec, &key)?;
        key.at("delimiter").require(
            reply.delimiter.as_deref() != Some("")
                || matches!(ending, Ending::Prompt(_) | Ending::Quiet(_)),
            "with an empty delimiter, only `prompt` or `quiet` can end a reply",
        )?;
        let greeting = pattern::optional(&reply.greeting, &key.at("greeting"))?;
        if let Some(greeting) = &greeting {
            pattern::declare(greeting, scope);
        }
        let timeouts = Timeouts::DEFAULT.with(reply.timeout, reply.silence, &key)?;
        key.at("quiet").require(
            reply.quiet.is_none_or(|quiet| !quiet.0.is_zero() && quiet.0 < timeouts.timeout),
            "`quiet` must be longer than 0 and shorter than `timeout`",
        )?;
        Ok(Self {
            filter: Filter::new(&config.outputs, codec.is_binary())?,
            codec,
            ending,
            drop_echo: config.outputs.drop_echo,
            greeting,
            closed: reply.closed.unwrap_or(Closed::Fault),
            timeouts,
            limit: reply.limit.unwrap_or(DEFAULT_LIMIT) as usize,
        })
    }

    /// What follows each message; empty without a barrier.
    pub fn barrier(&self) -> &[u8] {
        match &self.ending {
            Ending::Barrier { request, .. } => request,
            _ => &[],
        }
    }

    /// Reads the response to `stimulus`, which has been sent.
    pub fn read(
        &self,
        connection: &mut Connection,
        stimulus: Stimulus,
        silence: Option<Duration>,
        deadline: &Deadline,
        exchange: &mut Exchange,
        response: &mut Response,
    ) -> Result<()> {
        response.clear(Outcome::Frames);
        let mut collector = Collector::new(self, stimulus, response);
        let length = loop {
            let unread = connection.unread();
            if let Some(length) = collector.advance(unread, &connection.message_ends)? {
                break length;
            }
            let unanswered = unread.len() == collector.echoed;
            let lull = match self.ending {
                _ if matches!(stimulus, Stimulus::Close) => None,
                _ if unanswered => silence,
                Ending::Quiet(quiet) => Some(quiet),
                _ => None,
            };
            let start = lull.map(|_| Instant::now());
            let arrival = connection.receive(deadline, lull, exchange)?;
            match arrival {
                Arrival::Data | Arrival::Message => continue,
                Arrival::Nothing => {
                    exchange.waited += start.map_or(Duration::ZERO, |start| start.elapsed());
                    collector.response.outcome =
                        if unanswered { Outcome::Silence } else { Outcome::Frames };
                }
                Arrival::Closed => {
                    let process = connection.channel.process();
                    let exit = process.map_or(Ok(None), |process| process.wait(deadline))?;
                    collector.response.outcome = exit.map_or(Outcome::Closed, Outcome::Exited);
                }
            }
            collector.finish(connection.unread(), &connection.message_ends)?;
            break connection.unread().len();
        };
        if length > self.limit {
            return Err(Error::TooLong(self.limit));
        }
        response.wire.extend(&connection.unread()[..length]);
        connection.consume(length);
        Ok(())
    }

    /// Checks that one of the reply's frames, or else its bytes, contain `regex`.
    pub fn expect(&self, response: &Response, regex: &Regex, values: &mut Values) -> Result<()> {
        let mut contains = |bytes: &[u8]| pattern::search(regex, bytes, values).is_some();
        let found = response.frames().any(|frame| contains(&self.filter.clean(frame)));
        let missing = || Error::Failed(format!("the reply does not contain `{regex}`"));
        (found || contains(&response.wire)).then_some(()).ok_or_else(missing)
    }
}

impl Ending {
    fn new(reply: &config::Reply, terminator: &str, codec: &dyn Codec, key: &Key) -> Checked<Self> {
        key.at_most_one(&[
            ("until", reply.until.is_some()),
            ("prompt", reply.prompt.is_some()),
            ("barrier", reply.barrier.is_some()),
            ("quiet", reply.quiet.is_some()),
        ])?;
        if let Some(last) = pattern::optional(&reply.until, &key.at("until"))? {
            return Ok(Self::Until(last));
        }
        if let Some(prompt) = pattern::optional(&reply.prompt, &key.at("prompt"))? {
            key.at("prompt").require(
                !prompt.is_match(b""),
                "this regex matches even where nothing was sent; escape any `$`, `?`, `*` or `|`",
            )?;
            return Ok(Self::Prompt(prompt));
        }
        if let Some(barrier) = &reply.barrier {
            let key = key.at("barrier");
            let source = (&barrier.send, &barrier.hex);
            let message = Template::message(source, None, terminator, &Scope::default(), &key)?;
            let mut request = Vec::new();
            message.inspect(|message| codec.encode(&message.render(&Values::new()), &mut request));
            return match pattern::optional(&barrier.expect, &key.at("expect"))? {
                Some(answer) if !request.is_empty() => Ok(Self::Barrier { request, answer }),
                _ => Err(key.error("a barrier needs `send` or `hex`, and `expect`")),
            };
        }
        Ok(reply.quiet.map_or(Self::OneFrame, |quiet| Self::Quiet(quiet.0)))
    }
}

/// Cuts a growing reply into frames, and notices its end.
struct Collector<'a> {
    reader: &'a Reader,
    stimulus: Stimulus<'a>,
    response: &'a mut Response,
    /// How many bytes have been cut.
    at: usize,
    /// How many bytes at the start are only echo.
    echoed: usize,
    /// What was sent and has not been echoed yet.
    echoes: [Option<&'a [u8]>; 2],
    /// How many answers to the barrier are due.
    barriers: usize,
}

impl<'a> Collector<'a> {
    fn new(reader: &'a Reader, stimulus: Stimulus<'a>, response: &'a mut Response) -> Self {
        let (mut echoes, mut barriers) = ([None; 2], 0);
        if let Stimulus::Message(message) = stimulus {
            let sent = [message, reader.barrier()];
            echoes = sent.map(|bytes| (reader.drop_echo && !bytes.is_empty()).then_some(bytes));
            // An input that is the barrier's own request gets the same answer, and keeps it.
            barriers = 1 + usize::from(message == reader.barrier());
        }
        Self { reader, stimulus, response, at: 0, echoed: 0, echoes, barriers }
    }

    /// The length of the reply, once `bytes` hold all of it. Messages end at `ends`.
    fn advance(&mut self, bytes: &[u8], ends: &[usize]) -> Result<Option<usize>> {
        let reader = self.reader;
        if matches!(self.stimulus, Stimulus::Close) {
            return Ok(None);
        }
        if let Ending::Prompt(prompt) = &reader.ending {
            let Some(prompt) = prompt.captures(bytes) else {
                return Ok(None);
            };
            let whole = prompt.get_match();
            self.finish(&bytes[..whole.start()], ends)?;
            prompt.name("keep").inspect(|kept| self.response.push(kept.as_bytes()));
            return Ok(Some(whole.end()));
        }
        while let Some(frame) = self.cut(bytes, ends)? {
            let matches = |regex: &Regex| regex.is_match(&reader.filter.clean(&frame));
            let last = match &reader.ending {
                Ending::Barrier { answer, .. } if self.barriers > 0 => {
                    self.barriers -= usize::from(matches(answer));
                    if self.barriers == 0 {
                        return Ok(Some(self.at));
                    }
                    false
                }
                // No barrier follows a greeting, so only its own regex can tell where it ends.
                Ending::Barrier { .. } => reader.greeting.as_ref().is_none_or(matches),
                Ending::Until(last) => matches(last),
                Ending::OneFrame => true,
                Ending::Prompt(_) | Ending::Quiet(_) => false,
            };
            self.response.push(&frame);
            if matches!(reader.ending, Ending::OneFrame) {
                self.response.outcome = Outcome::Frame;
            }
            if last {
                return Ok(Some(self.at));
            }
        }
        Ok(None)
    }

    /// Cuts all that is left of `bytes`; an incomplete frame counts as one.
    fn finish(&mut self, bytes: &[u8], ends: &[usize]) -> Result<()> {
        while let Some(frame) = self.cut(bytes, ends)? {
            self.response.push(&frame);
        }
        if self.at < bytes.len() && !self.is_echo(&bytes[self.at..]) {
            self.response.push(&bytes[self.at..]);
        }
        Ok(())
    }

    /// The next complete frame that is no echo.
    fn cut<'b>(&mut self, bytes: &'b [u8], ends: &[usize]) -> Result<Option<Cow<'b, [u8]>>> {
        loop {
            let start = self.at;
            let frame = match ends.iter().find(|&&end| end > start) {
                Some(end) => Frame::prefix(&bytes[start..], end - start),
                None => self.reader.codec.decode(&bytes[start..])?,
            };
            let Some(frame) = frame else { return Ok(None) };
            self.at += frame.length;
            if !self.is_echo(&frame.content) {
                return Ok(Some(frame.content));
            } else if self.echoed == start {
                self.echoed = self.at;
            }
        }
    }

    fn is_echo(&mut self, frame: &[u8]) -> bool {
        let Reader { filter, codec, .. } = self.reader;
        let repeats = |sent: &mut &[u8]| {
            let whole = codec.decode(sent).ok().flatten().filter(|all| all.length == sent.len());
            filter.clean(whole.as_ref().map_or(sent, |all| &all.content)) == filter.clean(frame)
        };
        self.echoes.iter_mut().any(|echo| echo.take_if(repeats).is_some())
    }
}
