//! Showing each exchange, for a word or for what the user types.

use std::io::{self, IsTerminal};

use super::{LINGER, parse, parts, reset, send};
use crate::adapters::config::Rule;
use crate::adapters::{Blueprint, Probe, escape};
use crate::automata::{Alphabet, Input};
use crate::cli::output::{print, printable, reader_gone, say};
use crate::cli::{Exit, Failure};
use crate::sul::Interface;

pub(super) struct Console<'a> {
    sul: Box<dyn Probe>,
    blueprint: &'a Blueprint,
    interface: &'a Interface,
    rules: &'a [Rule],
}

impl<'a> Console<'a> {
    pub fn new(blueprint: &'a Blueprint, interface: &'a Interface, rules: &'a [Rule]) -> Self {
        Self { sul: blueprint.probe(0, Default::default()), blueprint, interface, rules }
    }

    pub fn reset(&mut self, hard: bool) -> Result<(), Failure> {
        if hard {
            self.sul.harden_reset();
        }
        reset(&mut *self.sul, self.interface)?
            .map_or(Ok(()), |output| self.show("(reset)", &output))
    }

    pub fn send(&mut self, word: &[Input]) -> Result<(), Failure> {
        let Interface { inputs, outputs, .. } = self.interface;
        parts(self.interface, word).into_iter().try_for_each(|part| {
            let reply = send(&mut *self.sul, self.interface, part)?;
            self.show(&inputs.show(part), &outputs.name(reply.last()))?;
            Ok(self.sul.linger(LINGER)?)
        })
    }

    /// Takes inputs from stdin. A person may go on after a mistake or a fault; a script may not.
    pub fn converse(&mut self) -> Result<(), Failure> {
        let person = io::stdin().is_terminal();
        self.reset(false)?;
        if person {
            let names = self.interface.inputs.names().collect::<Vec<_>>().join(" ");
            say(&format!("Type inputs: {names}\n:reset and :hard reset the system; Ctrl-D ends."));
        }
        let mut lines = io::stdin().lines();
        loop {
            if person {
                print("> ")?;
            }
            let Some(line) = lines.next().filter(|_| !reader_gone()) else {
                return Ok(());
            };
            let line = line.map_err(|error| Failure::usage(format!("stdin: {error}")))?;
            match self.obey(line.trim()) {
                Err(failure) if person => {
                    say(&format!("error: {}", failure.message));
                    if failure.exit == Exit::Unfinished {
                        self.reset(true)?;
                    }
                }
                outcome => outcome?,
            }
        }
    }

    fn obey(&mut self, line: &str) -> Result<(), Failure> {
        match line {
            ":reset" => self.reset(false),
            ":hard" => self.reset(true),
            _ => {
                // A name may hold blanks.
                let word = parse(self.interface, [line])
                    .or_else(|_| parse(self.interface, line.split_whitespace()))?;
                self.send(&word)
            }
        }
    }

    fn show(&self, inputs: &str, output: &str) -> Result<(), Failure> {
        let exchange = self.sul.exchange();
        let mut text = format!("{inputs} -> {}", if output.is_empty() { "\"\"" } else { output });
        if self.blueprint.has_verdicts() {
            let verdicts = Alphabet::verdicts();
            let verdict = self.blueprint.verdict(output).map(|verdict| verdicts.name(verdict));
            text += &format!(" ({})", verdict.unwrap_or("no verdict"));
        }
        text += &format!("\n  time      {:.1?}\n", exchange.elapsed);
        for (label, bytes) in [("sent    ", &exchange.sent), ("received", &exchange.received)] {
            if !bytes.is_empty() {
                text += &format!("  {label}  {}\n", self.bytes(bytes));
            }
        }
        if !self.rules.is_empty() {
            text.extend(
                exchange.rules.iter().map(|&rule| format!("  rule      {}\n", self.rule(rule))),
            );
        }
        print(printable(&text))
    }

    fn bytes(&self, bytes: &[u8]) -> String {
        if self.blueprint.is_binary() {
            bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ")
        } else {
            format!("\"{}\"", escape(bytes))
        }
    }

    fn rule(&self, index: Option<usize>) -> String {
        let Some(index) = index else {
            return "none matches".to_owned();
        };
        let Rule { r#match, hex, .. } = &self.rules[index];
        format!("{}: '{}'", index + 1, r#match.as_deref().or(hex.as_deref()).unwrap_or_default())
    }
}
