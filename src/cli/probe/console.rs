//! Showing each exchange, for a word or for what the user types.

use std::io::{self, IsTerminal};

use super::driver::{Driver, LINGER, spell};
use crate::adapters::config::Rule;
use crate::adapters::{Blueprint, Exchange, escape};
use crate::cli::output::{print, printable, reader_gone, say};
use crate::cli::{Exit, Failure};

pub(super) struct Console<'a> {
    driver: Driver,
    view: View<'a>,
}

impl<'a> Console<'a> {
    pub fn new(driver: Driver, rules: &'a [Rule]) -> Self {
        let view = View { blueprint: driver.blueprint.clone(), rules };
        Self { driver, view }
    }

    pub fn reset(&mut self, hard: bool) -> Result<(), Failure> {
        match self.driver.reset(hard)? {
            Some((output, exchange)) => self.view.show("(reset)", &output, exchange),
            None => Ok(()),
        }
    }

    pub fn send(&mut self, word: &[usize]) -> Result<(), Failure> {
        let names = self.driver.names.clone();
        self.driver.send(word, LINGER, &mut |inputs, output, exchange| {
            self.view.show(&spell(&names, inputs), output, exchange)
        })
    }

    /// Takes inputs from stdin. A person may go on after a mistake or a fault; a script may not.
    pub fn converse(&mut self) -> Result<(), Failure> {
        let person = io::stdin().is_terminal();
        self.reset(false)?;
        if person {
            let names = self.driver.names.join(" ");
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
                let word = self
                    .driver
                    .word([line])
                    .or_else(|_| self.driver.word(line.split_whitespace()))?;
                self.send(&word)
            }
        }
    }
}

struct View<'a> {
    blueprint: Blueprint,
    rules: &'a [Rule],
}

impl View<'_> {
    fn show(&self, inputs: &str, output: &str, exchange: &Exchange) -> Result<(), Failure> {
        let mut text = format!("{inputs} -> {}", if output.is_empty() { "\"\"" } else { output });
        if self.blueprint.has_verdicts() {
            let verdict = self.blueprint.verdict(output);
            text += &verdict
                .map_or_else(|_| " (no verdict)".to_owned(), |verdict| format!(" ({verdict})"));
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
