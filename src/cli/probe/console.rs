//! Showing each exchange, for a word or for what the user types.

use std::io::{self, IsTerminal};
use std::time::Duration;

use super::trace::{noun, parts, reset, send};
use super::{LINGER, parse};
use crate::adapters::config::Rule;
use crate::adapters::{Blueprint, Probe, escape};
use crate::automata::{Alphabet, Input};
use crate::cli::output::{print, printable, reader_gone, say};
use crate::cli::{Exit, Failure};
use crate::sul::{Fault, Incident, Interface};

pub(super) struct Console<'a> {
    sul: Box<dyn Probe>,
    blueprint: &'a Blueprint,
    interface: &'a Interface,
    rules: &'a [Rule],
    /// Whether inputs have been sent since the last reset.
    is_used: bool,
    exit: Exit,
}

impl<'a> Console<'a> {
    pub fn new(
        sul: Box<dyn Probe>,
        blueprint: &'a Blueprint,
        interface: &'a Interface,
        rules: &'a [Rule],
    ) -> Self {
        Self { sul, blueprint, interface, rules, is_used: false, exit: Exit::Done }
    }

    pub fn reset(&mut self, hard: bool) -> Result<(), Failure> {
        if std::mem::take(&mut self.is_used) {
            self.sul.linger(LINGER)?;
        }
        if hard {
            self.sul.harden_reset();
        }
        let output = match reset(&mut *self.sul, self.interface) {
            Err(Fault { incident: Some(incident), .. }) => {
                self.show_incident("(after the last reply)\n", &incident)?;
                reset(&mut *self.sul, self.interface)?
            }
            output => output?,
        };
        output.map_or(Ok(()), |output| print(self.describe("(reset)", &output)))
    }

    /// Sends the inputs back to back. They are shown afterwards, since printing can block.
    pub fn send(&mut self, word: &[Input]) -> Result<(), Failure> {
        let Interface { inputs, outputs, .. } = self.interface;
        let (mut text, mut is_over) = (String::new(), false);
        self.is_used = true;
        for part in parts(self.interface, word) {
            let reply = match send(&mut *self.sul, self.interface, part) {
                Ok(reply) => reply,
                Err(fault) => return print(text).and(Err(fault.into())),
            };
            let (inputs, output) = (inputs.show(part), outputs.name(reply.last()));
            text += &if is_over {
                printable(&format!("{inputs} -> {output}\n"))
            } else {
                self.describe(&inputs, &output)
            };
            is_over = reply.is_final;
            if let Some(incident) = &reply.incident {
                self.show_incident(&std::mem::take(&mut text), incident)?;
            }
        }
        print(text)
    }

    /// Waits for late replies, and resets once more, which shows what the inputs have left behind.
    pub fn finish(&mut self) -> Result<Exit, Failure> {
        if self.is_used {
            self.sul.linger(LINGER)?;
            self.sul.listen()?;
            // After an incident, a reset would only restart the system.
            if self.exit == Exit::Done
                && let Err(mut fault) = reset(&mut *self.sul, self.interface)
            {
                let incident = fault.incident.take().ok_or(fault)?;
                self.show_incident("(after the last reply)\n", &incident)?;
            }
        }
        Ok(self.exit)
    }

    fn show_incident(&mut self, before: &str, incident: &Incident) -> Result<(), Failure> {
        self.exit = Exit::Different;
        let detail = incident.detail.replace('\n', "\n          ");
        print(printable(&format!("{before}  {:8}  {detail}\n", noun(incident))))
    }

    /// Takes inputs from stdin. A person may go on after a mistake or a fault; a script may not.
    pub fn converse(&mut self) -> Result<(), Failure> {
        let person = io::stdin().is_terminal();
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
            // A person is slower than any listening, and wants to see a late line with its input.
            let linger = if person { LINGER } else { Duration::ZERO };
            match self.obey(line.trim()).and_then(|()| Ok(self.sul.linger(linger)?)) {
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

    /// The latest exchange.
    fn describe(&self, inputs: &str, output: &str) -> String {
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
        printable(&text)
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
