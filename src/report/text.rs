//! What reports say, as sentences and tables. A terminal, a page and JUnit XML all show these.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};

use console::{Alignment, measure_text_width, pad_str};
use serde::Serialize;

use super::{bill, count, findings, kind_name, visible, word};
use crate::acceptance::{Finding, FindingKind};
use crate::automata::{Id, Kind, Output};
use crate::check::{Change, Changes, Counts, Diff, Move, Report, Verdict};
use crate::conformance::Guarantee;
use crate::format::Document;
use crate::job::probe_command;
use crate::property::PropertyResult;
use crate::step::Step;

/// A longer cell does not widen its column.
const WIDEST_COLUMN: usize = 60;

/// Of a longer word, only the last steps are shown.
const MAX_STEPS: usize = 200;

/// A part of a report.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Block {
    /// The first line of a part, and what that means for the result.
    Heading(String, Tone),
    /// A sentence or a few.
    Text(String),
    /// Lines for a shell, or from a program.
    Command(String),
    /// A table.
    Table(Table),
}

/// What a part of a report means for the result.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    /// It passes.
    Good,
    /// It neither passes nor fails.
    Neutral,
    /// It fails.
    Bad,
}

/// A table.
#[derive(Clone, Debug, Serialize)]
pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
    /// Whether the last row is the one that matters.
    points_at_last: bool,
}

impl Table {
    fn new(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self {
            header: header.iter().map(|&title| title.to_owned()).collect(),
            rows: rows.into_iter().collect(),
            points_at_last: false,
        }
    }

    fn widths(&self) -> Vec<usize> {
        let rows = || self.rows.iter().chain([&self.header]);
        let width = |column| rows().map(|row| measure_text_width(&row[column] as &String)).max();
        (0..self.header.len()).flat_map(width).collect()
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let widths = self.widths();
        for (index, row) in [&self.header].into_iter().chain(&self.rows).enumerate() {
            let is_marked = self.points_at_last && index == self.rows.len();
            let mut line = String::from(if is_marked { ">" } else { " " });
            for (cell, &width) in row.iter().zip(&widths) {
                let cell = pad_str(cell, width.min(WIDEST_COLUMN), Alignment::Left, None);
                line.extend([" ", &cell, " "]);
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

/// Blocks as plain text.
pub fn plain(blocks: &[Block]) -> String {
    let mut text = String::new();
    for block in blocks {
        if matches!(block, Block::Heading(..)) && !text.is_empty() && !text.ends_with("\n\n") {
            text.push('\n');
        }
        text += &match block {
            Block::Heading(sentence, _) | Block::Text(sentence) => format!("{sentence}\n"),
            Block::Command(lines) => textwrap::indent(lines, "  ") + "\n",
            Block::Table(table) => format!("\n{table}\n"),
        };
    }
    text.trim_end().to_owned() + "\n"
}

/// "a Mealy machine with 3 states and 2 inputs".
pub fn size(document: &Document) -> String {
    let kind = match document.model.automaton.kind() {
        Kind::Rfsa => "an NFA",
        kind => kind_name(kind),
    };
    let states = count(document.state_names.len(), "state");
    let inputs = count(document.model.inputs.len(), "input");
    format!("{kind} with {states} and {inputs}")
}

/// The transitions of a model: a row for each state and a column for each input, if that is no
/// wider than `width`, or else a row for each transition.
pub fn transitions(document: &Document, width: usize) -> Table {
    let model = &document.model;
    let kind = model.automaton.kind();
    let mut initial = vec![false; document.state_names.len()];
    document.initial().iter().for_each(|q| initial[q.index()] = true);
    let state = |(q, label)| {
        let name = visible(document.name(q));
        let start = if initial[Id::index(q)] { "→ " } else { "  " };
        match kind {
            Kind::Moore => format!("{start}{name} | {}", visible(model.outputs.name(label))),
            _ if label == Output::ACCEPT => format!("{start}{name} (accepts)"),
            _ => format!("{start}{name}"),
        }
    };
    let states: Vec<String> = document.states().map(state).collect();
    let inputs: Vec<String> = model.inputs.names().map(visible).collect();
    let row = |state: &String| [vec![state.clone()], vec![String::new(); inputs.len()]].concat();
    let header: Vec<&str> = ["  state"].into_iter().chain(inputs.iter().map(|a| &**a)).collect();
    let mut grid = Table::new(&header, states.iter().map(row));
    for (q, a, output, target) in document.transitions() {
        let cell = &mut grid.rows[q.index()][1 + a.index()];
        if kind == Kind::Mealy {
            *cell = format!("{} → ", visible(model.outputs.name(output)));
        } else if !cell.is_empty() {
            cell.push_str(", ");
        }
        cell.push_str(&visible(document.name(target)));
    }
    if grid.widths().iter().map(|width| width + 2).sum::<usize>() <= width {
        return grid;
    }
    let mut list = Table::new(&["  state", "input", "leads to"], []);
    if kind == Kind::Mealy {
        list.header[2] = "output → target".to_owned();
    }
    for mut row in grid.rows {
        let mut state = row.remove(0);
        let line =
            |(input, cell): (&String, _)| vec![std::mem::take(&mut state), input.clone(), cell];
        list.rows.extend(inputs.iter().zip(row).map(line));
    }
    list
}

/// A word step by step. With no `expected` title there is one column of outputs.
fn steps(steps: &[Step], expected: Option<&str>, actual: &str) -> Block {
    let first = usize::from(steps.first().is_some_and(|step| step.input.is_some()));
    let row = |(index, step): (usize, &Step)| {
        let cell =
            |name: &Option<String>, absent: &str| name.as_deref().map_or(absent.into(), visible);
        let mut row = vec![(first + index).to_string(), cell(&step.input, "(reset)")];
        row.extend(expected.map(|_| cell(&step.expected, "")));
        row.push(cell(&step.actual, "(not asked)"));
        row
    };
    let header: Vec<&str> = ["step", "input"].into_iter().chain(expected).chain([actual]).collect();
    let skipped = steps.len().saturating_sub(MAX_STEPS);
    Block::Table(Table {
        points_at_last: true,
        ..Table::new(&header, steps.iter().enumerate().skip(skipped).map(row))
    })
}

fn alphabets(added: &[String], removed: &[String], [old, new]: [&str; 2]) -> Vec<Block> {
    let sentence = |(inputs, owner): (&[String], &str)| {
        let names: Vec<String> = inputs.iter().map(|input| visible(input)).collect();
        let text = format!("The inputs differ: only {owner} has {}.", names.join(", "));
        (!inputs.is_empty()).then_some(Block::Text(text))
    };
    [(removed, old), (added, new)].into_iter().filter_map(sentence).collect()
}

/// How two models, with these names, differ. At most `listed` changes of each sort are listed.
pub fn diff(diff: &Diff, names: [&str; 2], listed: usize) -> Vec<Block> {
    let names = names.map(visible);
    let [old, new] = [&*names[0], &*names[1]];
    if diff.same {
        return vec![Block::Text(format!("{old} and {new} behave the same."))];
    }
    let mut blocks = alphabets(&diff.inputs_added, &diff.inputs_removed, [old, new]);
    if diff.witness.is_some() {
        blocks.push(Block::Text(format!("{old} and {new} differ. A shortest word that shows it:")));
        blocks.push(steps(&diff.steps, Some("old"), "new"));
    } else {
        blocks.push(Block::Text("On the inputs that they share, they behave the same.".into()));
    }
    match &diff.changes {
        Some(changes) => blocks.extend(edits(changes, listed)),
        None => blocks.push(Block::Text("Their DFAs are too large to list the changes.".into())),
    }
    blocks
}

fn edits(changes: &Changes, listed: usize) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut list = |noun: &str, counts: Counts, header: &[&str], rows: Vec<Vec<String>>| {
        let parts =
            [(counts.added, "added"), (counts.removed, "removed"), (counts.changed, "changed")];
        let parts = parts.iter().filter(|part| part.0 > 0);
        let parts: Vec<String> =
            parts.map(|(n, how)| format!("{} {how}", count(*n, noun))).collect();
        let end = match rows.len() {
            0 => return,
            all if all == counts.total() => ":".to_owned(),
            some => format!(". The first {some}:"),
        };
        blocks.push(Block::Text(parts.join(", ") + &end));
        blocks.push(Block::Table(Table::new(header, rows)));
    };
    let has_outputs = changes.states.iter().any(|q| q.old.is_some() || q.new.is_some());
    let columns = if has_outputs { 5 } else { 3 };
    let states = changes.states.iter().take(listed).map(|q| {
        let [old, new] =
            [&q.old, &q.new].map(|name| name.as_deref().map(visible).unwrap_or_default());
        [q.change.to_string(), visible(&q.state), word(&q.access), old, new][..columns].to_vec()
    });
    let header = ["", "state", "reached by", "was", "is"];
    list("state", changes.state_counts, &header[..columns], states.collect());
    // That the transitions of a removed state are gone too goes without saying.
    let removed = changes.states.iter().filter(|q| q.change == Change::Removed);
    let removed: HashSet<&String> = removed.map(|q| &q.state).collect();
    let show = |way: &Move| match &way.output {
        Some(output) => format!("{} → {}", visible(output), visible(&way.target)),
        None => format!("→ {}", visible(&way.target)),
    };
    let transitions = changes.transitions.iter().filter(|t| !removed.contains(&t.state));
    let transitions = transitions.take(listed).map(|t| {
        let [old, new] = [&t.old, &t.new].map(|way| way.as_ref().map(show).unwrap_or_default());
        vec![t.change.to_string(), visible(&t.state), visible(&t.input), old, new, word(&t.access)]
    });
    let header = ["", "state", "input", "was", "is", "state reached by"];
    list("transition", changes.transition_counts, &header, transitions.collect());
    let start =
        |state: &String| Block::Text(format!("The initial state is now {}.", visible(state)));
    blocks.extend(changes.initial.iter().map(start));
    blocks
}

/// The files of a check, as the user named them.
#[derive(Clone, Copy, Debug)]
pub struct Files<'a> {
    /// The model.
    pub model: &'a str,
    /// The job file, if the system has one.
    pub job: Option<&'a str>,
}

impl Files<'_> {
    /// The command that sends a word, unless there is no job or no shell could take it.
    fn probe(&self, inputs: &[String]) -> Vec<Block> {
        findings::reproduction(self.job.and_then(|job| probe_command(job, inputs, None)))
    }
}

/// All that a check found.
pub fn check(report: &Report, files: Files) -> Vec<Block> {
    let others = report.findings.iter().filter(|finding| finding.kind != FindingKind::Violation);
    let properties = report.properties.iter().flat_map(|result| property(result, report));
    conformance(report, files)
        .into_iter()
        .chain(others.flat_map(findings::describe))
        .chain(properties)
        .collect()
}

/// How far the tests have counted.
pub fn counted(limit: usize) -> String {
    format!(
        "Each repeatable answer was counted to {limit}; a lock-out or a limit beyond that may be missing."
    )
}

/// Whether the system behaves like the model.
pub fn conformance(report: &Report, files: Files) -> Vec<Block> {
    let model = visible(files.model);
    let spent = format!("{} in {:.2} s", bill(report.cost), report.seconds);
    let owners = [&*model, "the system"];
    let mut blocks = alphabets(&report.inputs_added, &report.inputs_removed, owners);
    if let Some(witness) = &report.witness {
        blocks.push(Block::Heading(format!("The system differs from {model}:"), Tone::Bad));
        blocks.push(steps(&report.steps, Some("expected"), "actual"));
        blocks.extend(files.probe(witness));
        blocks.push(Block::Text(format!("Cost: {spent}.")));
    } else if report.verdict == Verdict::Different {
        blocks.push(Block::Text("Nothing was tested.".into()));
    } else if report.error.is_some() {
        let text = format!("The check could not finish. It stopped after {spent}.");
        blocks.push(Block::Heading(text, Tone::Bad));
    } else if report.offline {
        blocks.push(Block::Text(format!("The properties of {model}; the system was not asked.")));
    } else if report.findings.iter().any(|f| f.times < f.tries || f.usual.is_some()) {
        blocks.push(Block::Text(format!(
            "The system usually behaves like {model}, but not always. Cost: {spent}."
        )));
    } else {
        blocks.push(Block::Text(match report.guarantee {
            // An exact comparison sends nothing.
            Guarantee::Exact => format!("The system behaves like {model}."),
            _ => format!("The system behaves like {model}: it passed {spent}."),
        }));
        blocks.extend(report.counted.map(|limit| Block::Text(counted(limit))));
        blocks.push(Block::Text(match report.guarantee {
            Guarantee::Exact => "They were compared exactly.".to_owned(),
            Guarantee::None => "That is evidence, not proof.".to_owned(),
            Guarantee::UpToStates(most) => {
                let most = count(most, "state");
                format!("They are equivalent unless the system has more than {most}.")
            }
        }));
    }
    if report.out_of_time && report.error.is_none() {
        let skipped = report.skipped.join(", ");
        blocks.push(Block::Text(format!(
            "The time ran out before the last test. Skipped: {skipped}."
        )));
    }
    // Beside a finding, what was taken for noise may be something else.
    if (!report.repaired.is_empty() || report.retries > 0) && report.findings.is_empty() {
        let (answers, words) =
            (count(report.repaired.len(), "answer"), count(report.retries, "word"));
        blocks.push(Block::Text(format!(
            "Noise: {answers} outvoted, {words} sent again after a fault."
        )));
    }
    blocks
}

/// What stopped a check, if anything did.
pub fn error(report: &Report) -> Vec<Block> {
    report.error.as_deref().map(lines).unwrap_or_default()
}

/// A block for each line of a message.
pub(super) fn lines(message: &str) -> Vec<Block> {
    let lines = message.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map(|line| Block::Text(visible(line))).collect()
}

/// Whether a property holds.
pub fn property(result: &PropertyResult, report: &Report) -> Vec<Block> {
    let name = visible(&result.property);
    let is_its = |finding: &&Finding| finding.property.as_ref() == Some(&result.property);
    if let Some(finding) = report.findings.iter().find(is_its) {
        let mut blocks = findings::describe(finding);
        blocks
            .splice(1..1, (!result.steps.is_empty()).then(|| steps(&result.steps, None, "output")));
        return blocks;
    }
    let (verdict, link, tone) = match (result.holds, &result.witness) {
        (true, _) => ("holds", "But", Tone::Good),
        (_, Some(_)) => ("is broken", "And", Tone::Bad),
        _ => ("is not established", "That is because", Tone::Neutral),
    };
    let remark = result.warning.iter().map(|text| Block::Text(format!("{link} {text}.")));
    [Block::Heading(format!("Property {verdict}: {name}"), tone)]
        .into_iter()
        .chain(remark)
        .collect()
}
