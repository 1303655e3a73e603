//! One page that needs no other file and runs no script.

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, context};
use serde::Serialize;

use super::picture::Picture;
use super::text::{self, Block};
use super::{bill, count, visible};
use crate::experiment::Statistics;
use crate::format::Document;
use crate::job;

/// The most transitions that a page lists.
const MAX_TRANSITIONS: usize = 50_000;

/// What every page holds.
pub const MARK: &str = r#"content="default-src 'none'; style-src 'unsafe-inline'""#;

/// The page of a check that has no result.
pub fn not_run(why: &str) -> String {
    let page = format!(
        "<!doctype html>\n<meta charset=\"utf-8\">\n<meta http-equiv=\"Content-Security-Policy\" {MARK}>\n\
         <title>No result</title>\n<h1>The check has no result</h1>\n<pre>{{{{ why }}}}</pre>"
    );
    let page = Environment::new().render_named_str("page.html", &page, context! { why });
    page.expect("the template fits its values") + "\n"
}

/// What a page shows.
pub struct Page<'a> {
    /// The name of the model.
    pub title: &'a str,
    /// The model.
    pub document: &'a Document,
    /// Its picture, or why there is none.
    pub picture: Result<Picture, String>,
    /// What a diff or a check found.
    pub findings: Vec<Block>,
    /// The run that learned the model.
    pub run: Option<&'a job::Report>,
}

impl Page<'_> {
    /// The HTML.
    pub fn render(&self) -> String {
        let model = &self.document.model;
        let fits = model.automaton.states() * model.inputs.len() <= MAX_TRANSITIONS;
        let svg = self.picture.as_ref().ok().map(Picture::svg);
        let values = context! {
            title => visible(self.title),
            size => text::size(self.document),
            unfinished => self.document.unfinished,
            svg => svg.and_then(|svg| svg.get(svg.find("<svg")?..)),
            no_picture => self.picture.as_ref().err().cloned(),
            findings => Serde(&self.findings),
            transitions => Serde(fits.then(|| text::transitions(self.document, usize::MAX))),
            cost => self.run.map(cost),
            curve => Serde(self.run.map(|run| Curve::new(&run.statistics))),
        };
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        // The name's ending turns escaping on.
        let page = environment.render_named_str("page.html", include_str!("page.html"), values);
        page.expect("the template fits its values") + "\n"
    }
}

fn cost(run: &job::Report) -> String {
    let statistics = &run.statistics;
    format!(
        "{} took {} in {:.2} s, with {}. The last hypothesis passed tests of {}.",
        run.learner,
        bill(statistics.cost),
        run.seconds,
        count(statistics.equivalence_queries, "round"),
        bill(statistics.backing),
    )
}

/// The states of the hypothesis against the cost so far. Places are shares of the axes, in percent.
#[derive(Serialize)]
struct Curve {
    points: Vec<Point>,
    x_ticks: Vec<Tick>,
    y_ticks: Vec<Tick>,
}

#[derive(Serialize)]
struct Point {
    x: f64,
    y: f64,
    text: String,
}

#[derive(Serialize)]
struct Tick {
    place: f64,
    text: String,
}

impl Curve {
    fn new(statistics: &Statistics) -> Self {
        let rounds = &statistics.rounds;
        let most_states = rounds.iter().map(|round| round.states as u64).max();
        let (width, height) = (statistics.cost.total(), most_states.unwrap_or_default());
        let point = |round: &crate::experiment::Round| Point {
            x: percent(round.cost.total(), width),
            y: percent(round.states as u64, height),
            text: format!("{} after {}", count(round.states, "state"), bill(round.cost)),
        };
        Self {
            points: rounds.iter().map(point).collect(),
            x_ticks: ticks(width),
            y_ticks: ticks(height),
        }
    }
}

fn percent(part: u64, whole: u64) -> f64 {
    (part as f64 / whole.max(1) as f64 * 1e4).round() / 100.0
}

/// Up to seven round numbers, from 0 to `most`.
fn ticks(most: u64) -> Vec<Tick> {
    let mut steps = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
    let step = steps.find(|step| most / step <= 6).unwrap_or(most);
    let tick = |index| Tick {
        place: percent(index * step, most),
        text: indicatif::HumanCount(index * step).to_string(),
    };
    (0..=most / step).map(tick).collect()
}
