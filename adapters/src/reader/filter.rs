//! Removing from frames what the job says to drop.

use std::borrow::Cow;

use regex::bytes::Regex;

use crate::config::{self, Checked, Key};
use crate::pattern;

/// Control sequences, operating system commands, and the short escapes of ECMA-48.
const ANSI: &str = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])";

#[derive(Clone, Debug)]
pub(crate) struct Filter {
    pub binary: bool,
    drop: Vec<Regex>,
}

impl Filter {
    pub fn new(outputs: &config::Outputs, binary: bool) -> Checked<Self> {
        let key = Key::new("outputs").at("drop");
        let ansi = outputs.drop_ansi.then(|| pattern::compile(ANSI, &key));
        let own = outputs.drop.iter().zip(0..).map(|(drop, i)| pattern::compile(drop, &key.at(i)));
        Ok(Self { binary, drop: ansi.into_iter().chain(own).collect::<Result<_, _>>()? })
    }

    /// A frame as regexes see it: less what is dropped, and trimmed if it is text.
    pub fn clean<'a>(&self, frame: &'a [u8]) -> Cow<'a, [u8]> {
        let mut frame = Cow::Borrowed(frame);
        for regex in &self.drop {
            if let Cow::Owned(rest) = regex.replace_all(&frame, b"") {
                frame = Cow::Owned(rest);
            }
        }
        match frame {
            _ if self.binary => frame,
            Cow::Borrowed(frame) => Cow::Borrowed(frame.trim_ascii()),
            Cow::Owned(frame) => Cow::Owned(frame.trim_ascii().to_vec()),
        }
    }
}
