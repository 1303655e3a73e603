//! A check as JUnit XML: one test case for the model, and one for each property.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::text::{self, Block, Files};
use super::visible;
use crate::check::{Report, Verdict};

/// The XML. A difference is a failure, and a check that could not finish an error.
pub fn write(report: &Report, files: Files) -> String {
    let time = Duration::try_from_secs_f64(report.seconds).unwrap_or_default();
    let model = visible(files.model);
    let mut suite = TestSuite::new(files.job.map_or(model.clone(), visible));
    if !report.offline {
        let blocks = [text::conformance(report, files), text::error(report)].concat();
        let problem = match report.verdict {
            Verdict::Different => Some(NonSuccessKind::Failure),
            _ => report.error.as_ref().map(|_| NonSuccessKind::Error),
        };
        let mut case = case(&format!("behaves like {model}"), problem, &blocks);
        case.set_time(time);
        suite.add_test_case(case);
    }
    for result in &report.properties {
        let problem = (!result.holds).then_some(NonSuccessKind::Failure);
        let blocks = text::property(result, files);
        suite.add_test_case(case(&visible(&result.property), problem, &blocks));
    }
    suite.set_time(time);
    let mut xml = quick_junit::Report::new("myhill");
    xml.add_test_suite(suite).set_time(time);
    xml.to_string().expect("writing to a string")
}

fn case(name: &str, problem: Option<NonSuccessKind>, blocks: &[Block]) -> TestCase {
    let mut case = TestCase::new(name, TestCaseStatus::success());
    case.set_classname("myhill");
    match problem {
        None => _ = case.set_system_out(text::plain(blocks)),
        Some(kind) => {
            case.status = TestCaseStatus::non_success(kind);
            let message = text::plain(&blocks[..1]);
            case.status.set_message(message.trim_end_matches([':', '\n']));
            case.status.set_description(text::plain(blocks));
        }
    }
    case
}
