//! The end of a run, in words.

use crate::acceptance::Repair;
use crate::conformance::Guarantee;
use crate::job::{Report, Status};
use crate::report::{bill, count, findings, kind_name, text};

/// How many repaired words are listed, and how much of each. `--json` has it all.
const REPAIRS_SHOWN: usize = 10;
const INPUTS_SHOWN: usize = 8;

/// The lines for stderr.
pub(super) fn summary(report: &Report) -> Vec<String> {
    let statistics = &report.statistics;
    let spent = format!("{} in {:.2} s", bill(statistics.cost), report.seconds);
    let mut lines = Vec::new();
    if let (Status::Done, Some(states)) = (report.status, report.states) {
        let kind = kind_name(report.kind);
        lines.push(format!(
            "Learned {kind} with {}, using {}.",
            count(states, "state"),
            report.learner
        ));
        lines.push(format!("Cost: {spent}."));
        lines.push(backing(report));
        lines.extend(statistics.counted.map(text::counted));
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
    // In a failed run or beside a finding, what was taken for noise may be something else.
    let overcome = report.status != Status::Failed && report.findings.is_empty();
    if overcome && statistics.retries > 0 {
        lines.push(format!("Faults: {} sent again.", count(statistics.retries, "word")));
    }
    if overcome && !statistics.repaired.is_empty() {
        lines.extend(repairs(&statistics.repaired));
    }
    for finding in &report.findings {
        lines.extend(["", text::plain(&findings::describe(finding)).trim_end()].map(str::to_owned));
    }
    lines.extend(report.warnings.iter().map(|warning| format!("warning: {warning}")));
    lines
}

fn repairs(repairs: &[Repair]) -> Vec<String> {
    let mut lines = vec![format!("Noise: {} outvoted.", count(repairs.len(), "answer"))];
    for Repair { word, wrong, right } in repairs.iter().take(REPAIRS_SHOWN) {
        let skipped = word.len().saturating_sub(INPUTS_SHOWN);
        let (dots, end) = (if skipped > 0 { "… " } else { "" }, word[skipped..].join(" "));
        lines.push(format!("  {dots}{end}: {right:?}, not {wrong:?}"));
    }
    if repairs.len() > REPAIRS_SHOWN {
        lines.push("  and more, which --json lists".to_owned());
    }
    lines
}

/// How much testing stands behind the model, and what that proves.
fn backing(report: &Report) -> String {
    let tested = format!("The model passed tests of {}", bill(report.statistics.backing));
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
