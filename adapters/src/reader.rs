//! Reading one reply.

use std::ops::Range;
use std::time::{Duration, Instant};

use regex::bytes::Regex;

use crate::config::{self, Closed, ConfigError, Key};
use crate::connection::{Arrival, Connection};
use crate::deadline::Deadline;
use crate::exchange::Exchange;
use crate::fault::Cause;
use crate::frame::Framing;
use crate::output::Namer;
use crate::pattern;
use crate::reply::{Patience, Reply, Request};
use crate::template::{Scope, Template, Values};

const DEFAULT_LIMIT: u32 = 1 << 20;

/// Knows where a reply ends and what it is called.
#[derive(Debug)]
pub(crate) struct Reader {
    framing: Framing,
    ending: Ending,
    drop_echo: bool,
    pub namer: Namer,
    pub greeting: Option<Regex>,
    pub closed: Closed,
    pub patience: Patience,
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
    pub fn new(
        config: &config::Config,
        terminator: &str,
        scope: &mut Scope,
    ) -> Result<Self, ConfigError> {
        let (reply, key) = (&config.reply, Key::new("reply"));
        let framing = Framing::new(reply, &key)?;
        let ending = Ending::new(reply, terminator, &key)?;
        key.at("delimiter").require(
            !matches!(framing, Framing::Whole)
                || matches!(ending, Ending::Prompt(_) | Ending::Quiet(_)),
            "with an empty delimiter, only `prompt` or `quiet` can end a reply",
        )?;
        let greeting = pattern::optional(&reply.greeting, &key.at("greeting"))?;
        if let Some(greeting) = &greeting {
            pattern::declare(greeting, scope);
        }
        let patience = Patience::USUAL.with(reply.timeout, reply.silence, &key)?;
        key.at("quiet").require(
            reply.quiet.is_none_or(|quiet| !quiet.0.is_zero() && quiet.0 < patience.timeout),
            "`quiet` must be longer than 0 and shorter than `timeout`",
        )?;
        Ok(Self {
            namer: Namer::new(&config.outputs, framing.is_binary(), scope)?,
            framing,
            ending,
            drop_echo: config.outputs.drop_echo,
            greeting,
            closed: reply.closed.unwrap_or(Closed::Fault),
            patience,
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

    /// Reads the reply to `request`, which has been sent.
    pub fn read(
        &self,
        connection: &mut Connection,
        request: Request,
        silence: Option<Duration>,
        deadline: &Deadline,
        exchange: &mut Exchange,
        reply: &mut Reply,
    ) -> Result<(), Cause> {
        reply.clear();
        let mut cutter = Cutter::new(self, request, reply);
        let length = loop {
            let unread = connection.unread();
            if let Some(length) = cutter.advance(unread)? {
                break length;
            }
            let unanswered = unread.len() == cutter.echoed;
            let lull = match self.ending {
                _ if matches!(request, Request::Close) => None,
                _ if unanswered => silence,
                Ending::Quiet(quiet) => Some(quiet),
                _ => None,
            };
            let start = lull.map(|_| Instant::now());
            let arrival = connection.receive(deadline, lull, exchange)?;
            if let (Some(start), Arrival::Lull) = (start, arrival) {
                exchange.waited += start.elapsed();
            }
            if arrival == Arrival::Closed {
                cutter.reply.closed = Some(connection.closed_output(deadline)?);
            }
            if arrival != Arrival::Bytes {
                cutter.finish(connection.unread())?;
                break connection.unread().len();
            }
        };
        if length > self.limit {
            return Err(Cause::TooLong(self.limit));
        }
        reply.bytes.extend(&connection.unread()[..length]);
        connection.consume(length);
        Ok(())
    }

    /// Checks that one of the reply's frames, or else its bytes, contain `regex`.
    pub fn expect(&self, reply: &Reply, regex: &Regex, values: &mut Values) -> Result<(), Cause> {
        let mut contains = |bytes: &[u8]| pattern::search(regex, bytes, values).is_some();
        if reply.frames().any(|frame| contains(&self.namer.clean(frame))) || contains(&reply.bytes)
        {
            Ok(())
        } else {
            Err(Cause::Failed(format!("the reply does not contain `{regex}`")))
        }
    }
}

impl Ending {
    fn new(reply: &config::Reply, terminator: &str, key: &Key) -> Result<Self, ConfigError> {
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
            let request = Template::message(source, None, terminator, &Scope::new(), &key)?;
            let request = request.map(|request| request.render(&Values::new()));
            return match (request, pattern::optional(&barrier.expect, &key.at("expect"))?) {
                (Some(request), Some(answer)) if !request.is_empty() => {
                    Ok(Self::Barrier { request, answer })
                }
                _ => Err(key.error("a barrier needs `send` or `hex`, and `expect`")),
            };
        }
        Ok(reply.quiet.map_or(Self::OneFrame, |quiet| Self::Quiet(quiet.0)))
    }
}

/// Cuts a growing reply into frames, and notices its end.
struct Cutter<'a> {
    reader: &'a Reader,
    request: Request<'a>,
    reply: &'a mut Reply,
    /// How many bytes have been cut.
    at: usize,
    /// How many bytes at the start are only echo.
    echoed: usize,
    /// What was sent and has not been echoed yet.
    echoes: [Option<&'a [u8]>; 2],
    /// How many answers to the barrier are due.
    barriers: usize,
}

impl<'a> Cutter<'a> {
    fn new(reader: &'a Reader, request: Request<'a>, reply: &'a mut Reply) -> Self {
        let (mut echoes, mut barriers) = ([None; 2], 0);
        if let Request::Message(message) = request {
            let sent = [message, reader.barrier()];
            echoes = sent.map(|bytes| (reader.drop_echo && !bytes.is_empty()).then_some(bytes));
            // An input that is the barrier's own request gets the same answer, and keeps it.
            barriers = 1 + usize::from(message == reader.barrier());
        }
        Self { reader, request, reply, at: 0, echoed: 0, echoes, barriers }
    }

    /// The length of the reply, once `bytes` hold all of it.
    fn advance(&mut self, bytes: &[u8]) -> Result<Option<usize>, Cause> {
        let reader = self.reader;
        if matches!(self.request, Request::Close) {
            return Ok(None);
        }
        if let Ending::Prompt(prompt) = &reader.ending {
            let Some(prompt) = prompt.captures(bytes) else {
                return Ok(None);
            };
            let whole = prompt.get_match();
            self.finish(&bytes[..whole.start()])?;
            self.reply.frames.extend(prompt.name("keep").map(|kept| kept.range()));
            return Ok(Some(whole.end()));
        }
        while let Some(range) = self.cut(bytes)? {
            let matches =
                |regex: &Regex| regex.is_match(&reader.namer.clean(&bytes[range.clone()]));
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
            self.reply.frames.push(range);
            if last {
                self.reply.single = matches!(reader.ending, Ending::OneFrame);
                return Ok(Some(self.at));
            }
        }
        Ok(None)
    }

    /// Cuts all that is left of `bytes`; an incomplete frame counts as one.
    fn finish(&mut self, bytes: &[u8]) -> Result<(), Cause> {
        while let Some(range) = self.cut(bytes)? {
            self.reply.frames.push(range);
        }
        if self.at < bytes.len() && !self.is_echo(&bytes[self.at..]) {
            self.reply.frames.push(self.at..bytes.len());
        }
        Ok(())
    }

    /// The next complete frame that is no echo.
    fn cut(&mut self, bytes: &[u8]) -> Result<Option<Range<usize>>, Cause> {
        while let Some(frame) = self.reader.framing.first(&bytes[self.at..])? {
            let range = self.at..self.at + frame.content;
            self.at += frame.length;
            if !self.is_echo(&bytes[range.clone()]) {
                return Ok(Some(range));
            }
            if self.echoed == range.start {
                self.echoed = self.at;
            }
        }
        Ok(None)
    }

    fn is_echo(&mut self, frame: &[u8]) -> bool {
        let Reader { namer, framing, .. } = self.reader;
        let repeats = |sent: &mut &[u8]| {
            let sent = match framing {
                Framing::Delimiter(delimiter) => sent.strip_suffix(&delimiter[..]).unwrap_or(sent),
                _ => sent,
            };
            namer.clean(sent) == namer.clean(frame)
        };
        self.echoes.iter_mut().any(|echo| echo.take_if(repeats).is_some())
    }
}
