//! A check as JUnit XML: a test case for the model, and one for each finding, property and skipped stage.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::text::{self, Block, Files};
use super::{findings, visible};
use crate::acceptance::FindingKind;
use crate::check::{Report, Verdict};

/// What every such file holds.
pub const MARK: &str = r#"<testsuites name="myhill""#;

/// The XML. A difference or a finding is a failure, and a check that could not finish an error.
pub fn write(report: &Report, files: Files) -> String {
    let time = Duration::try_from_secs_f64(report.seconds).unwrap_or_default();
    let failure = |failed: bool| match failed {
        true => TestCaseStatus::non_success(NonSuccessKind::Failure),
        false => TestCaseStatus::success(),
    };
    let mut cases = Vec::new();
    if !report.offline {
        let status = match report.error {
            Some(_) if report.verdict != Verdict::Different => {
                TestCaseStatus::non_success(NonSuccessKind::Error)
            }
            _ => failure(report.verdict == Verdict::Different),
        };
        let blocks = [text::conformance(report, files), text::error(report)].concat();
        cases.push(case(&conformance(files), status, &blocks));
        cases[0].set_time(time);
    }
    for finding in report.findings.iter().filter(|finding| finding.kind != FindingKind::Violation) {
        cases.push(case(
            &findings::title(finding),
            failure(!finding.expected),
            &findings::describe(finding),
        ));
    }
    for result in &report.properties {
        let finding =
            report.findings.iter().find(|f| f.property.as_ref() == Some(&result.property));
        let status = match finding {
            None if !result.holds => TestCaseStatus::skipped(),
            _ => failure(finding.is_some_and(|finding| !finding.expected)),
        };
        cases.push(case(&visible(&result.property), status, &text::property(result, report)));
    }
    let why = [Block::Text("The time ran out before this stage was through.".to_owned())];
    cases.extend(report.skipped.iter().map(|stage| case(stage, TestCaseStatus::skipped(), &why)));
    document(cases, time, files)
}

/// The XML of a check that has no result.
pub fn not_run(why: &str, files: Files) -> String {
    let (status, blocks) = (TestCaseStatus::non_success(NonSuccessKind::Error), text::lines(why));
    document(vec![case(&conformance(files), status, &blocks)], Duration::ZERO, files)
}

fn conformance(files: Files) -> String {
    format!("behaves like {}", visible(files.model))
}

fn document(cases: Vec<TestCase>, time: Duration, files: Files) -> String {
    let mut suite = TestSuite::new(visible(files.job.unwrap_or(files.model)));
    suite.add_test_cases(cases).set_time(time);
    let mut xml = quick_junit::Report::new("myhill");
    xml.add_test_suite(suite).set_time(time);
    xml.to_string().expect("writing to a string")
}

fn case(name: &str, status: TestCaseStatus, blocks: &[Block]) -> TestCase {
    let mut case = TestCase::new(name, status);
    case.set_classname("myhill");
    if matches!(case.status, TestCaseStatus::Success { .. }) {
        case.set_system_out(text::plain(blocks));
    } else {
        let message = text::plain(&blocks[..blocks.len().min(1)]);
        case.status.set_message(message.trim_end_matches([':', '\n']));
        case.status.set_description(text::plain(blocks));
    }
    case
}
