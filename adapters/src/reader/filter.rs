//! Removing from frames what the job says to drop.

use std::borrow::Cow;
use std::ops::Range;

use regex::bytes::{Captures, Regex};

use crate::config::{self, Checked, Key};
use crate::pattern;

/// Control sequences, operating system commands, and the short escapes of ECMA-48.
const ANSI: &str = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])";

#[derive(Clone, Debug)]
pub(crate) struct Filter {
    /// Whether frames are shown in hex.
    pub binary: bool,
    /// Whether blanks around text mean nothing.
    trims: bool,
    /// Whether frames are lines, so that CR and LF around them mean nothing.
    lines: bool,
    ansi: Option<Regex>,
    drop: Vec<Regex>,
}

impl Filter {
    /// `binary` is what the codec says.
    pub fn new(config: &config::Config, binary: bool) -> Checked<Self> {
        let (outputs, key) = (&config.outputs, Key::new("outputs").at("drop"));
        let drop = outputs.drop.iter().zip(0..).map(|(drop, i)| pattern::compile(drop, &key.at(i)));
        let delimiter = config.reply.delimiter.as_deref().unwrap_or("\n");
        let lines = delimiter.contains(['\r', '\n']);
        // A system that takes no text and sends no lines speaks a binary protocol.
        let is_text = lines || config.inputs.0.iter().any(|input| input.send.is_some());
        Ok(Self {
            binary: binary || !is_text && !delimiter.is_empty(),
            trims: is_text && !binary,
            lines,
            ansi: outputs.drop_ansi.then(|| pattern::compile(ANSI, &key)).transpose()?,
            drop: drop.collect::<Checked<_>>()?,
        })
    }

    pub fn drops_anything(&self) -> bool {
        self.ansi.is_some() || !self.drop.is_empty()
    }

    /// A frame as regexes see it: less what is dropped, and trimmed if it is text.
    pub fn clean<'a>(&self, frame: &'a [u8]) -> Cow<'a, [u8]> {
        let mut frame = Cow::Borrowed(frame);
        for regex in self.ansi.iter().chain(&self.drop) {
            if let Cow::Owned(rest) = regex.replace_all(&frame, b"") {
                frame = Cow::Owned(rest);
            }
        }
        match frame {
            _ if !self.trims => frame,
            Cow::Borrowed(frame) => Cow::Borrowed(self.trim(frame)),
            Cow::Owned(frame) => Cow::Owned(self.trim(&frame).to_vec()),
        }
    }

    /// In a frame that is not text, a blank is a value like any other.
    fn trim<'a>(&self, mut frame: &'a [u8]) -> &'a [u8] {
        let trimmed = frame.trim_ascii();
        // Of the control bytes, text has BEL to SI, and ESC.
        let is_data = |byte: &u8| matches!(byte, 0..=6 | 0x10..=0x1a | 0x1c..=0x1f);
        if trimmed.len() == frame.len()
            || !trimmed.iter().any(is_data) && str::from_utf8(trimmed).is_ok()
        {
            return trimmed;
        }
        while self.lines
            && let [b'\r' | b'\n', rest @ ..] | [rest @ .., b'\r' | b'\n'] = frame
        {
            frame = rest;
        }
        frame
    }

    /// Whether `bytes` are nothing but escape sequences that the job drops.
    pub fn is_only_ansi(&self, bytes: &[u8]) -> bool {
        self.ansi.as_ref().is_some_and(|ansi| ansi.replace_all(bytes, b"").is_empty())
    }

    /// Where `regex` matches, and what `take` makes of its groups. If it does not match the bytes as
    /// they are, it is tried without the dropped colours and ends of lines.
    pub fn find<T>(
        &self,
        regex: &Regex,
        bytes: &[u8],
        take: impl FnOnce(&Captures) -> T,
    ) -> Option<(Range<usize>, T)> {
        if let Some(found) = regex.captures(bytes) {
            return Some((found.get_match().range(), take(&found)));
        } else if !self.drops_anything() {
            return None;
        }
        let (shown, ends) = self.visible(bytes);
        let found = regex.captures(&shown)?;
        let raw = |at: usize| at.checked_sub(1).map_or(0, |before| ends[before]);
        Some((raw(found.get_match().start())..raw(found.get_match().end()), take(&found)))
    }

    /// The bytes that are left of a stream, and where each of them ends in it.
    fn visible(&self, bytes: &[u8]) -> (Vec<u8>, Vec<usize>) {
        let (mut shown, mut ends): (Vec<_>, Vec<_>) = bytes.iter().copied().zip(1..).unzip();
        let ansi = self.ansi.iter().map(|regex| (regex, false));
        for (regex, ends_line) in ansi.chain(self.drop.iter().map(|regex| (regex, true))) {
            let mut kept = vec![true; shown.len()];
            for found in regex.find_iter(&shown).filter(|found| !found.is_empty()) {
                match shown[found.end()..] {
                    _ if !ends_line => kept[found.range()].fill(false),
                    [b'\n', ..] => kept[found.start()..found.end() + 1].fill(false),
                    [b'\r', b'\n', ..] => kept[found.start()..found.end() + 2].fill(false),
                    _ => {}
                }
            }
            let pairs = shown.into_iter().zip(ends).zip(kept);
            (shown, ends) = pairs.filter_map(|(pair, kept)| kept.then_some(pair)).unzip();
        }
        (shown, ends)
    }
}
