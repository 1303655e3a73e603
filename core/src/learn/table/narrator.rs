//! Tells the user what a table learner does, and why.

use super::observation_table::{Row, Table};
use super::order::Violation;
use crate::automata::{Automaton, Id, Input, Kind, Output, State, Word};
use crate::learn::{Explain, Setup};
use crate::sul::Interface;

/// The most rows, columns or states that are shown. Nobody reads more, and a large run would
/// otherwise spend its time printing.
const SHOWN: usize = 100;

/// Silent, and free, unless the user wants to watch.
pub(super) struct Narrator(Option<Voice>);

struct Voice {
    explain: Explain,
    interface: Interface,
}

impl Narrator {
    pub fn new(interface: &Interface, setup: &Setup) -> Self {
        Self(setup.explain.clone().map(|explain| Voice { explain, interface: interface.clone() }))
    }

    /// S above the line and the rest of S·A below it. Prime rows have a star, and cells that were
    /// not asked have brackets.
    pub fn table(&self, table: &Table, is_prime: impl Fn(Row) -> bool) {
        let Some(voice) = &self.0 else { return };
        let columns = table.columns().take(SHOWN);
        let line = |row: Row| {
            let star = if is_prime(row) { "*" } else { " " };
            let cell = |e| match voice.output(table.cell(row, e)) {
                guess if table.is_sparse(e) && table.leader(row) != row => format!("({guess})"),
                output => output,
            };
            let label = format!("{star} {}", voice.word(table.word(row)));
            std::iter::once(label).chain(columns.clone().map(cell)).collect()
        };
        let head = columns.clone().map(|e| voice.word(table.suffix(e)));
        let upper = table.upper().iter().copied();
        let lower = table.rows().filter(|&row| !table.is_upper(row));
        let (s, e) = (upper.len(), table.columns().len());
        let cut = match s.max(table.rows().len() - s).max(e) > SHOWN {
            true => format!(" (the first {SHOWN} of each part)"),
            false => String::new(),
        };
        voice.say(&format!("table: |S| = {s}, |E| = {e}{cut}"));
        voice.grid(&[
            vec![std::iter::once(String::new()).chain(head).collect()],
            upper.take(SHOWN).map(line).collect(),
            lower.take(SHOWN).map(line).collect(),
        ]);
    }

    pub fn unclosed(&self, table: &Table, row: Row) {
        let Some(voice) = &self.0 else { return };
        let t = voice.word(table.word(row));
        voice.say(&match voice.interface.kind {
            Kind::Rfsa => format!("not RFSA-closed: row({t}) is a new prime, so {t} joins S"),
            _ => format!("not closed: row({t}) is new, so {t} joins S"),
        });
    }

    pub fn inconsistent(&self, table: &Table, (s1, s2, a, e): Violation) {
        let Some(voice) = &self.0 else { return };
        let (property, holds, fails) = match voice.interface.kind {
            Kind::Rfsa => ("RFSA-consistent", '⊆', '⊄'),
            _ => ("consistent", '=', '≠'),
        };
        let [t1, t2] = [s1, s2].map(|s| voice.word(table.word(table.successor(s, a))));
        let [s1, s2] = [s1, s2].map(|s| voice.word(table.word(s)));
        let column = voice.word(&[&[a], &table.suffix(e)[..]].concat());
        let e = voice.word(table.suffix(e));
        voice.say(&format!(
            "not {property}: row({s1}) {holds} row({s2}), but row({t1}) {fails} row({t2}) \
             in column {e}, so {column} joins E"
        ));
    }

    pub fn not_following(&self, suffix: &[Input]) {
        let Some(voice) = &self.0 else { return };
        let e = voice.word(suffix);
        voice.say(&format!("wrong guess: column {e} is asked of every row"));
    }

    pub fn unfaithful(&self, table: &Table, s: Row, e: usize, suffix: &[Input]) {
        let Some(voice) = &self.0 else { return };
        let [s, e, suffix] = [table.word(s), table.suffix(e), suffix].map(|w| voice.word(w));
        voice.say(&format!(
            "not faithful: the state of row({s}) misjudges {e}, \
             so the suffix {suffix} is asked of every row"
        ));
    }

    pub fn counterexample(&self, word: &[Input], consequence: &str) {
        let Some(voice) = &self.0 else { return };
        let word = voice.word(word);
        voice.say(&format!("counterexample: {word}, so {consequence}"));
    }

    pub fn one_suffix(&self, word: &[Input], suffix: &[Input]) {
        let Some(voice) = &self.0 else { return };
        let suffix = voice.word(suffix);
        self.counterexample(word, &format!("its suffix {suffix} joins E"));
    }

    /// A line for each state, under the name of its word: its output, and its transitions.
    pub fn hypothesis<'w>(
        &self,
        hypothesis: &Automaton,
        access: impl IntoIterator<Item = &'w Word>,
    ) {
        let Some(voice) = &self.0 else { return };
        let name = |word: &Word| format!("[{}]", voice.word(word));
        let names: Vec<String> = access.into_iter().map(name).collect();
        let inputs = Input::range(hypothesis.input_count()).take(SHOWN);
        let line = |q: State| {
            let (initial, label) = match hypothesis {
                Automaton::Machine(machine) => (q == State::INITIAL, machine.label(q)),
                Automaton::Nfa(nfa) => (
                    nfa.initial().contains(q.index()),
                    Output::verdict(nfa.accepting().contains(q.index())),
                ),
            };
            let transition = |a| match hypothesis {
                Automaton::Machine(machine) => {
                    let target = &names[machine.target(q, a).index()];
                    match machine.kind() {
                        Kind::Mealy => format!("{target} / {}", voice.output(machine.output(q, a))),
                        _ => target.clone(),
                    }
                }
                Automaton::Nfa(nfa) => {
                    let targets = nfa.targets(q, a).iter().map(|p| &names[p.index()][..]);
                    targets.collect::<Vec<_>>().join(" ")
                }
            };
            let arrow = if initial { '>' } else { ' ' };
            let state = format!("{arrow} {} {}", names[q.index()], voice.output(label));
            std::iter::once(state).chain(inputs.clone().map(transition)).collect()
        };
        let head = inputs.clone().map(|a| voice.word(&[a]));
        voice.say(&match names.len() {
            1 => "hypothesis: 1 state".to_owned(),
            states if states > SHOWN => format!("hypothesis: {states} states (the first {SHOWN})"),
            states => format!("hypothesis: {states} states"),
        });
        voice.grid(&[
            vec![std::iter::once(String::new()).chain(head).collect()],
            State::range(names.len()).take(SHOWN).map(line).collect(),
        ]);
    }
}

impl Voice {
    fn say(&self, line: &str) {
        (self.explain)(line);
    }

    fn word(&self, word: &[Input]) -> String {
        printable(&self.interface.inputs.show(word))
    }

    fn output(&self, output: Output) -> String {
        match self.interface.kind.is_acceptor() {
            true if output == Output::ACCEPT => "+".to_owned(),
            true => "-".to_owned(),
            false => printable(&self.interface.outputs.name(output)),
        }
    }

    /// Aligns the cells of all parts, and draws a rule between parts.
    fn grid(&self, parts: &[Vec<Vec<String>>]) {
        let width = |column: usize| {
            let cells = parts.iter().flatten().map(|line| &line[column]);
            cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
        };
        let widths: Vec<usize> = (0..parts[0][0].len()).map(width).collect();
        let rule: Vec<String> = widths.iter().map(|&width| "─".repeat(width)).collect();
        for (i, part) in parts.iter().enumerate() {
            if i > 0 {
                self.say(&format!("  {}", rule.join("─┼─")));
            }
            for line in part {
                let pad = |(cell, &width): (&String, &usize)| {
                    format!("{cell}{}", " ".repeat(width - cell.chars().count()))
                };
                let cells: Vec<String> = line.iter().zip(&widths).map(pad).collect();
                self.say(format!("  {}", cells.join(" │ ")).trim_end());
            }
        }
    }
}

/// A system's output must not steer the terminal, or break the line.
fn printable(text: &str) -> String {
    let show = |c: char| match c.is_control() {
        true => c.escape_default().to_string(),
        false => c.to_string(),
    };
    text.chars().map(show).collect()
}
