//! The end of a run, in words.

use indicatif::HumanCount;

use crate::automata::Kind;
use crate::conformance::Guarantee;
use crate::job::{Report, Status};
use crate::query::Cost;

/// How many repaired words are listed; `--json` has them all.
const REPAIRS_SHOWN: usize = 10;

/// "1 state", "2 states".
pub(super) fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!(
        "{} {noun}{}",
        HumanCount(number),
        if number == 1 { "" } else { "s" }
    )
}

/// "3 resets and 20 inputs".
pub(super) fn bill(cost: Cost) -> String {
    format!(
        "{} and {}",
        count(cost.resets, "reset"),
        count(cost.inputs, "input")
    )
}

/// The lines for stderr.
pub(super) fn summary(report: &Report) -> Vec<String> {
    let statistics = &report.statistics;
    let spent = format!("{} in {:.2} s", bill(statistics.cost), report.seconds);
    let mut lines = Vec::new();
    if let (Status::Done, Some(states)) = (report.status, report.states) {
        let kind = match report.kind {
            Kind::Mealy => "a Mealy machine",
            Kind::Moore => "a Moore machine",
            Kind::Dfa => "a DFA",
            Kind::Rfsa => "an RFSA",
        };
        lines.push(format!(
            "Learned {kind} with {}, using {}.",
            count(states, "state"),
            report.learner
        ));
        lines.push(format!("Cost: {spent}."));
        lines.push(backing(report));
        match (statistics.minimal, statistics.lower_bound) {
            (Some(true), _) => lines.push("No smaller DFA agrees with the answers.".to_owned()),
            (Some(false), Some(bound)) => lines.push(format!(
                "The search ran out of budget: a smaller DFA may exist, but none below {}.",
                count(bound, "state")
            )),
            _ => {}
        }
    } else {
        lines.push(format!("Stopped after {spent}."));
    }
    if statistics.retries > 0 {
        lines.push(format!(
            "Faults: {} sent again.",
            count(statistics.retries, "word")
        ));
    }
    if !statistics.repaired.is_empty() {
        lines.push(format!(
            "Noise: {} outvoted.",
            count(statistics.repaired.len(), "answer")
        ));
    }
    for repair in statistics.repaired.iter().take(REPAIRS_SHOWN) {
        lines.push(format!(
            "  {}: {:?}, not {:?}",
            repair.word.join(" "),
            repair.right,
            repair.wrong
        ));
    }
    lines.extend(
        report
            .warnings
            .iter()
            .map(|warning| format!("warning: {warning}")),
    );
    lines
}

/// How much testing stands behind the model, and what that proves.
fn backing(report: &Report) -> String {
    let tested = format!(
        "The model passed tests of {}",
        bill(report.statistics.backing)
    );
    match report.statistics.guarantee {
        Guarantee::Exact => "The model was checked exactly.".to_owned(),
        Guarantee::UpToStates(most) => {
            format!(
                "{tested}. It is right unless the system has more than {}.",
                count(most, "state")
            )
        }
        Guarantee::None => {
            format!("{tested}. That is evidence, not proof; --oracle walk,wp adds a guarantee.")
        }
    }
}
