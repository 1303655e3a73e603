//! A drawing as Graphviz source.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::drawing::{Drawing, Line, Node};
use crate::check::Change;
use crate::report::graphviz::escape;
use crate::report::{count, visible};

/// The columns at which labels wrap.
const WRAP: usize = 28;
/// The most characters of a symbol that are drawn.
const LONGEST: usize = 120;
/// No shorter name is replaced by a key.
const KEYED: usize = 5;
const OUTPUT_COLOUR: &str = "#0b5cad";
/// Among more arrows than this, each has the colour of its label, by the state that it leaves.
const CROWD: usize = 20;
const PALETTE: [&str; 7] =
    ["#222222", "#a32a1d", "#1d7a3a", "#7b2fa3", "#8a5a00", "#007078", "#b0256e"];
const BREAK: &str = "<br align=\"left\"/>";

/// Which symbols are replaced by keys.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    Names,
    OutputKeys,
    Keys,
}

#[derive(Clone, Copy)]
pub struct Style {
    pub detail: Detail,
    /// Left to right, and not top to bottom.
    pub sideways: bool,
}

pub fn write(drawing: &Drawing, style: Style) -> String {
    let keys = Keys::new(drawing, style.detail);
    let direction = if style.sideways { "LR" } else { "TB" };
    let mut source = format!(
        "digraph model {{\n\
         graph [rankdir={direction}, nodesep=0.2, ranksep=0.2, pad=0.2, nslimit=10, \
         fontname=Helvetica, fontsize=11, label=<{}>];\n\
         node [shape=box, style=\"rounded,filled\", fillcolor=\"#f3f5f8\", color=\"#3c4450\", \
         width=0.4, height=0.3, margin=\"0.08,0.03\", fontname=Helvetica, fontsize=11];\n\
         edge [arrowsize=0.7, fontname=Helvetica, fontsize=11];\n",
        keys.legend(drawing)
    );
    for (index, (name, node)) in drawing.states.iter().enumerate() {
        let borders = 1 + usize::from(node.accepting);
        let marked = node.change.map(look).unwrap_or_default();
        let label = keys.node(name, node);
        source += &format!("n{index} [label=<{label}>, peripheries={borders}{marked}];\n");
        if node.initial {
            source += &format!("start{index} [shape=point, width=0.08, fillcolor=black];\n");
            source += &format!("start{index} -> n{index};\n");
        }
    }
    let is_crowded = drawing.arrows.len() > CROWD && !drawing.is_diff;
    for (&(from, to, change), lines) in &drawing.arrows {
        let label: String = lines.iter().map(|line| keys.line(line) + BREAK).collect();
        let hue = PALETTE[from % PALETTE.len()];
        let looks = match change {
            Some(Change::Removed) => look(Change::Removed) + ", style=dashed",
            Some(change) => look(change),
            None if is_crowded => format!(", color=\"{hue}\", fontcolor=\"{hue}\""),
            None => ", color=\"#8a929e\"".to_owned(),
        };
        // Graphviz ranks states along the edges. Breadth-first order gives far fewer ranks.
        let (tail, head, end) = match from < to || drawing.states[to].is_sink {
            true => (from, to, "forward"),
            false => (to, from, "back"),
        };
        source += &format!("n{tail} -> n{head} [dir={end}, label=<{label}>{looks}];\n");
    }
    source + "}\n"
}

fn colour(change: Change) -> &'static str {
    match change {
        Change::Added => "#14802e",
        Change::Removed => "#c4201c",
        Change::Changed => "#b85c00",
    }
}

fn look(change: Change) -> String {
    format!(", penwidth=2.5, color=\"{}\"", colour(change))
}

fn paint(colour: &str, markup: &str) -> String {
    format!("<font color=\"{colour}\">{markup}</font>")
}

/// A symbol as it is drawn, cut if it is very long.
fn shorten(symbol: &str) -> String {
    let text = visible(symbol);
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

/// Text as markup. It wraps at blanks, or else after punctuation.
fn wrap(text: &str, columns: usize) -> String {
    let joints = textwrap::WordSeparator::Custom(|line| {
        let pieces = line.split_inclusive([' ', '_', '|', '+', '&', '/', ',', ';']);
        Box::new(pieces.map(textwrap::core::Word::from))
    });
    let lines = textwrap::wrap(text, textwrap::Options::new(columns).word_separator(joints));
    Vec::from_iter(lines.iter().map(|line| escape(line))).join(BREAK)
}

/// The short forms of the symbols that have one.
struct Keys<'a> {
    inputs: IndexMap<&'a str, String>,
    outputs: IndexMap<&'a str, String>,
}

impl<'a> Keys<'a> {
    fn new(drawing: &Drawing<'a>, detail: Detail) -> Self {
        let lines = drawing.all_lines().filter(|line| line.change.is_none());
        let inputs = lines.clone().flat_map(|line| line.inputs.iter().copied());
        let outputs = lines.filter_map(|line| line.output);
        let keyed = |names: BTreeSet<&'a str>, from: Detail, key: fn(usize) -> String| {
            let is_needed = detail >= from && names.iter().any(|name| name.len() >= KEYED);
            let names = names.into_iter().filter(|_| is_needed);
            names.zip((0..).map(key)).collect()
        };
        Self {
            inputs: keyed(inputs.collect(), Detail::Keys, letters),
            outputs: keyed(outputs.collect(), Detail::OutputKeys, |i| (i + 1).to_string()),
        }
    }

    fn node(&self, name: &str, node: &Node) -> String {
        let mut title = format!("<b>{}</b>", wrap(&shorten(name), WRAP));
        if let Some(output) = node.output {
            title += &format!("<br/>{}", paint(OUTPUT_COLOUR, &wrap(&shorten(output), WRAP)));
        }
        let line = |line: &Line| match line.target == name {
            true => format!("↺ {}{BREAK}", self.line(line)),
            false => format!("{} → {}{BREAK}", self.line(line), escape(&shorten(line.target))),
        };
        let lines: String = node.lines.iter().map(line).collect();
        if lines.is_empty() {
            return title;
        }
        format!("{title}<br/>{lines}")
    }

    /// A changed line has no keys, since it is what the reader looks for.
    fn line(&self, line: &Line) -> String {
        let name = |keys: &IndexMap<&str, String>, symbol| match keys.get(symbol) {
            Some(key) if line.change.is_none() => key.clone(),
            _ => shorten(symbol),
        };
        let inputs: Vec<String> = line.inputs.iter().map(|a| name(&self.inputs, a)).collect();
        let inputs = inputs.join(", ");
        let mut markup = match inputs.is_empty() {
            true => "<i>other</i>".to_owned(),
            false => wrap(&inputs, WRAP),
        };
        if let Some(output) = line.output.map(|output| name(&self.outputs, output)) {
            let fits = output.len() < KEYED || inputs.len() + output.len() < WRAP;
            let colour = line.change.map_or(OUTPUT_COLOUR, colour);
            markup += if fits { " " } else { BREAK };
            markup += &paint(colour, &format!("/ {}", wrap(&output, WRAP)));
        }
        if let Some(was) = line.was {
            markup += &format!("{BREAK}was {}", wrap(&shorten(was), WRAP));
        }
        match line.change {
            Some(Change::Removed) => paint(colour(Change::Removed), &format!("<s>{markup}</s>")),
            Some(change) => paint(colour(change), &format!("<b>{markup}</b>")),
            None => markup,
        }
    }

    /// A table of the keys, and a line on the colours and on what is left out.
    fn legend(&self, drawing: &Drawing) -> String {
        const COLUMNS: usize = 5;
        let mut rows = String::new();
        for (keys, colour) in [(&self.inputs, "black"), (&self.outputs, OUTPUT_COLOUR)] {
            let cell = |(name, key): (&&str, &String)| {
                let entry = format!("<b>{key}</b>  {}    {BREAK}", wrap(&shorten(name), 2 * WRAP));
                format!("<td align=\"left\" valign=\"top\">{}</td>", paint(colour, &entry))
            };
            for row in Vec::from_iter(keys.iter().map(cell)).chunks(COLUMNS) {
                rows += &format!("<tr>{}</tr>", row.concat());
            }
        }
        if drawing.is_diff {
            let changes = [Change::Added, Change::Removed, Change::Changed];
            let mut note = changes.map(|c| paint(colour(c), &format!("<b>{c}</b>"))).join(" · ");
            if drawing.hidden > 0 {
                note += &format!(" · {} left out", count(drawing.hidden, "unchanged state"));
            }
            rows += &format!("<tr><td colspan=\"{COLUMNS}\">{note}</td></tr>");
        }
        match rows.is_empty() {
            true => rows,
            false => {
                format!("<table border=\"0\" cellspacing=\"3\" cellpadding=\"0\">{rows}</table>")
            }
        }
    }
}

/// A, B, … Z, AA, AB, …
fn letters(index: usize) -> String {
    let before = (index / 26).checked_sub(1).map(letters).unwrap_or_default();
    format!("{before}{}", char::from(b'A' + (index % 26) as u8))
}
