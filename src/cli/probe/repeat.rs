//! `myhill probe --repeat`: how often each answer to a word comes.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::LINGER;
use super::trace::{noun, parts, reset, send};
use crate::adapters::Probe;
use crate::automata::Input;
use crate::cli::output::{print, printable};
use crate::cli::{Exit, Failure};
use crate::sul::{Fault, Interface};

/// What stands for the runs that got no answer.
const FAULT: &str = "(fault)";

/// How one run of the word ended.
struct Ending {
    answer: String,
    /// The crash, the hang or the fault.
    detail: Option<String>,
}

pub(super) fn run(
    sul: &mut dyn Probe,
    interface: &Interface,
    word: &[Input],
    times: u32,
) -> Result<Exit, Failure> {
    let mut counts = IndexMap::<String, (u32, Option<String>)>::new();
    let mut initial = reset(sul, interface)?;
    for run in 1..=times {
        let mut ending = match ask(sul, interface, word, initial.take(), run == times) {
            Ok(ending) => ending,
            Err(fault) if fault.retry => {
                Ending { answer: FAULT.to_owned(), detail: Some(fault.message) }
            }
            Err(fault) => return Err(fault.into()),
        };
        initial = reset(sul, interface).or_else(|fault| {
            if let Some(incident) = fault.incident {
                ending.answer += &format!(", then a {}", noun(&incident));
                ending.detail = Some(incident.detail);
            }
            reset(sul, interface)
        })?;
        counts.entry(ending.answer).or_insert((0, ending.detail)).0 += 1;
    }
    counts.sort_by_key(|_, (count, _)| Reverse(*count));

    let mut text = format!("{}, {times} times:\n", interface.inputs.show(word));
    for (answer, (count, detail)) in &counts {
        let share = 100.0 * f64::from(*count) / f64::from(times);
        text += &format!(
            "{count:>6}  {share:>5.1}%  {}\n",
            if answer.is_empty() { "\"\"" } else { answer }
        );
        text.extend(
            detail
                .iter()
                .flat_map(|detail| detail.lines())
                .map(|line| format!("{:16}{line}\n", "")),
        );
    }
    print(printable(&text))?;
    Ok(match counts.first() {
        Some((_, (_, None))) if counts.len() == 1 => Exit::Done,
        Some((answer, _)) if counts.len() == 1 && answer == FAULT => Exit::Unfinished,
        _ => Exit::Different,
    })
}

/// Sends the word to a system whose reset gave `initial`. Only the `last` run listens afterwards.
fn ask(
    sul: &mut dyn Probe,
    interface: &Interface,
    word: &[Input],
    initial: Option<String>,
    last: bool,
) -> Result<Ending, Fault> {
    let (mut answer, mut sent) = (initial.unwrap_or_default(), 0);
    for part in parts(interface, word) {
        let reply = send(sul, interface, part)?;
        answer = interface.outputs.name(reply.last());
        sent += part.len();
        if let Some(incident) = reply.incident {
            if sent < word.len() {
                answer += &format!(", already at input {sent}");
            }
            return Ok(Ending { answer, detail: Some(incident.detail) });
        }
    }
    if last {
        sul.linger(LINGER)?;
    }
    Ok(Ending { answer, detail: None })
}
