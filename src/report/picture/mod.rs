//! Pictures of models and of their changes, through Graphviz.
//!
//! A picture should fit one screen. Parallel edges are merged, self-loops are listed inside their
//! state, and a state's commonest self-loop or edge to a sink becomes *other*. If that is not
//! enough, outputs and then inputs are replaced by keys, with a legend.

mod drawing;
mod source;

use super::{count, graphviz};
use crate::check::Changes;
use crate::format::Document;
use drawing::Drawing;
use source::{Detail, Style};

/// The most arrows. Graphviz takes minutes for more, and nobody could follow them.
const MAX_ARROWS: usize = 500;
/// The most inputs that are named, on all arrows and in all states together.
const MAX_LABELS: usize = 5000;
/// Past so many arrows no layout fits a screen, and only those with keys are tried.
const SCREEN_ARROWS: usize = 120;
/// The points that fit a window on a screen of 1920 by 1080 pixels, with text of 10 pixels.
const SCREEN: (f64, f64) = (2040.0, 1040.0);

/// A picture that has been laid out.
pub struct Picture {
    source: String,
    svg: String,
}

impl Picture {
    /// A picture of a model: the most detailed layout that fits a screen, or else the nearest.
    ///
    /// With the `changes` that led to the model, it marks them in colour, and of a large model it
    /// shows only the states around them.
    pub fn new(document: &Document, changes: Option<&Changes>) -> Result<Self, String> {
        let drawing = &Drawing::new(document, changes);
        let arrows = drawing.arrows.len();
        let inputs = drawing.all_lines().map(|line| line.inputs.len()).sum();
        for (number, noun, most) in [(arrows, "arrow", MAX_ARROWS), (inputs, "label", MAX_LABELS)] {
            if number > most {
                let number = count(number, noun);
                return Err(format!("the picture would have {number}, and the limit is {most}"));
            }
        }
        let details = [Detail::Names, Detail::OutputKeys, Detail::Keys];
        let styles = details.map(|detail| [true, false].map(|sideways| Style { detail, sideways }));
        let hopeless = if arrows > SCREEN_ARROWS { 4 } else { 0 };
        let mut best: Option<(f64, Self)> = None;
        for &style in &styles.as_flattened()[hopeless..] {
            let source = source::write(drawing, style);
            let svg = String::from_utf8_lossy(&graphviz::render(&source, "svg")?).into_owned();
            let (width, height) = graphviz::size(&svg).ok_or("Graphviz's dot gave no SVG")?;
            let screens = (width / SCREEN.0).max(height / SCREEN.1);
            if best.as_ref().is_none_or(|best| screens < best.0) {
                best = Some((screens, Self { source, svg }));
            }
            if screens <= 1.0 {
                break;
            }
        }
        Ok(best.expect("at least one layout is tried").1)
    }

    /// The picture as an SVG file.
    pub fn svg(&self) -> &str {
        &self.svg
    }

    /// The picture as a PNG file.
    pub fn png(&self) -> Result<Vec<u8>, String> {
        graphviz::render(&self.source, "png")
    }
}
