//! Findings, in sentences.

use super::text::{Block, Tone};
use super::{count, visible, word};
use crate::acceptance::{Finding, FindingKind};

/// One line that says what happened, and where.
pub fn title(finding: &Finding) -> String {
    let note = if finding.expected { " (expected)" } else { "" };
    let (what, place) = match finding.kind {
        FindingKind::Crash => ("Crash", word(&finding.word)),
        FindingKind::Hang => ("Hang", word(&finding.word)),
        FindingKind::Intermittent => ("Intermittent answer", word(&finding.word)),
        FindingKind::Violation => {
            ("Property is broken", visible(finding.property.as_deref().unwrap_or_default()))
        }
    };
    format!("{what}{note}: {place}")
}

/// The title, how often it happened, its detail, and how to see it again.
pub fn describe(finding: &Finding) -> Vec<Block> {
    let Finding { kind, times, tries, .. } = *finding;
    let what = match (&finding.output, kind) {
        (Some(output), _) => format!("ended in {output:?}"),
        (None, FindingKind::Crash | FindingKind::Hang) => {
            "led to that after its last reply".to_owned()
        }
        (None, FindingKind::Intermittent) => "ended in a fault".to_owned(),
        (None, FindingKind::Violation) => "showed that".to_owned(),
    };
    let subject =
        if kind == FindingKind::Violation { word(&finding.word) } else { "This word".to_owned() };
    let usual = finding.usual.as_ref().map(|usual| format!("; usually it ends in {usual:?}"));
    let often = format!(
        "{subject} {what} in {times} of {}{}.",
        count(tries, "run"),
        usual.unwrap_or_default()
    );
    let tone = if finding.expected { Tone::Neutral } else { Tone::Bad };
    let mut blocks = vec![Block::Heading(title(finding), tone)];
    // A violation in a model alone has had no run.
    blocks.extend((tries > 0).then_some(Block::Text(often)));
    blocks.extend(finding.detail.iter().map(|detail| Block::Command(detail.trim_end().to_owned())));
    blocks.extend(reproduction(finding.command.clone()));
    blocks
}

/// The offer of a command, if there is one.
pub(super) fn reproduction(command: Option<String>) -> Vec<Block> {
    let blocks = |command| vec![Block::Text("To reproduce it:".into()), Block::Command(command)];
    command.map(blocks).unwrap_or_default()
}
