//! Collecting the frames of one response.

mod collector;
mod connection;
mod echo;
mod filter;
mod response;

use std::time::{Duration, Instant};

use regex::bytes::Regex;

use collector::Collector;
pub(crate) use connection::Connection;
pub(crate) use filter::Filter;
pub(crate) use response::{Outcome, Response, Stimulus, Timeouts};

use crate::channel::Arrival;
use crate::codec::{self, Codec, Frame};
use crate::config::{self, Checked, Closed, Key};
use crate::deadline::{Deadline, Interrupt};
use crate::error::{Error, Result};
use crate::exchange::Exchange;
use crate::pattern;
use crate::template::{Scope, Template, Values};

const DEFAULT_LIMIT: u32 = 1 << 20;

/// How long to wait for the rest of a stray line that the job may drop.
const REST_OF_LINE: Duration = Duration::from_millis(100);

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
            filter: Filter::new(config, codec.is_binary())?,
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

    /// Whether a response is exactly one frame, and so never empty.
    pub fn is_one_frame(&self) -> bool {
        matches!(self.ending, Ending::OneFrame)
    }

    /// Whether responses that follow each other closely run together.
    pub fn ends_by_time(&self) -> bool {
        matches!(self.ending, Ending::Quiet(_))
    }

    /// The frame at `start`, once it is complete. Messages end at `ends`.
    fn frame_at<'a>(
        &self,
        bytes: &'a [u8],
        ends: &[usize],
        start: usize,
    ) -> Result<Option<Frame<'a>>> {
        match ends.iter().find(|&&end| end > start) {
            Some(end) => Ok(Frame::prefix(&bytes[start..], end - start)),
            None => self.codec.decode(&bytes[start..]),
        }
    }

    /// Fails if there are bytes that no response accounts for, other than those that the job drops.
    pub fn check_consumed(
        &self,
        connection: &mut Connection,
        interrupt: &Interrupt,
        exchange: &mut Exchange,
    ) -> Result<()> {
        let is_dropped = |frame: &[u8]| {
            // A blank line may be a whole reply, or else only the start of a log line.
            self.filter.clean(frame).is_empty()
                && !(self.is_one_frame() && frame.trim_ascii().is_empty())
        };
        let mut wait = None;
        while let unread @ [_, ..] = connection.unread() {
            let stray = Error::Unread(unread.to_vec());
            let (length, dropped) = match self.frame_at(unread, &connection.message_ends, 0) {
                _ if !self.filter.drops_anything() => return Err(stray),
                Ok(Some(frame)) => (frame.length, is_dropped(&frame.content)),
                _ if self.filter.is_only_ansi(unread) => (unread.len(), true),
                _ => {
                    let so_far = (unread.len(), is_dropped(unread));
                    let wait = wait.get_or_insert_with(|| Deadline::after(REST_OF_LINE, interrupt));
                    if !wait.left().is_zero()
                        && connection.read(Some(wait), exchange)? == Arrival::Data
                    {
                        continue;
                    }
                    so_far
                }
            };
            if !dropped {
                return Err(stray);
            }
            connection.consume(length);
        }
        Ok(())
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
            let arrival =
                connection.receive(deadline, lull, exchange).map_err(|error| match error {
                    Error::NoReply(limit) if !unanswered => Error::Unfinished(limit),
                    other => other,
                })?;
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
        let found =
            found || contains(&response.wire) || contains(&self.filter.clean(&response.wire));
        found.then_some(()).ok_or_else(missing)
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
