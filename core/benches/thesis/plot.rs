//! The plots, as SVG.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use myhill_core::learn::LearnerName::{self, *};
use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::prelude::*;

use crate::run::{EQUIVALENCE, Family, LEARNERS, MEMBERSHIP, Measure, Run, STATES, mean};

/// One for each of [`LEARNERS`], from Paul Tol's palettes for colour-blind readers.
const COLOURS: [RGBColor; 9] = [
    RGBColor(0x33, 0x22, 0x88),
    RGBColor(0x88, 0xcc, 0xee),
    RGBColor(0x00, 0x77, 0xbb),
    RGBColor(0xcc, 0x33, 0x11),
    RGBColor(0xee, 0x77, 0x33),
    RGBColor(0xaa, 0x44, 0x99),
    RGBColor(0x11, 0x77, 0x33),
    RGBColor(0x99, 0x99, 0x33),
    RGBColor(0x00, 0x00, 0x00),
];

struct Plot<'a> {
    family: Family,
    quantity: &'a str,
    measure: Measure,
    /// The learner and the legend of each line.
    lines: Vec<(LearnerName, String)>,
    logarithmic: bool,
}

pub fn draw_all(runs: &[Run], folder: &Path) -> Result<(), Box<dyn Error>> {
    let all = LEARNERS.map(|learner| (learner, learner.to_string()));
    // The learners of one kind all end with the same automaton.
    let kinds = [(Kv, "DFA".into()), (NlstarRs, "RFSA".into())];
    for (family, prefix) in [(Family::Random, "random"), (Family::FromTheRight, "from-the-right")] {
        let is_exponential = family == Family::FromTheRight;
        for (quantity, measure, lines, logarithmic) in [
            ("membership queries", MEMBERSHIP, &all[..], is_exponential),
            ("equivalence queries", EQUIVALENCE, &all[..], true),
            ("states", STATES, &kinds[..], is_exponential),
        ] {
            let plot = Plot { family, quantity, measure, lines: lines.to_vec(), logarithmic };
            let name = format!("{prefix}-{}.svg", quantity.replace(' ', "-"));
            plot.draw(runs, &folder.join(name))?;
        }
    }
    Ok(())
}

impl Plot<'_> {
    /// The mean for each size.
    fn points(&self, runs: &[Run], learner: LearnerName) -> Vec<(usize, f64)> {
        let mut by_size = BTreeMap::<usize, Vec<&Run>>::new();
        for run in runs {
            if run.family == self.family && run.learner == learner {
                by_size.entry(run.size).or_default().push(run);
            }
        }
        let point = |(size, runs)| (size, mean(runs, self.measure));
        by_size.into_iter().map(point).collect()
    }

    fn draw(&self, runs: &[Run], file: &Path) -> Result<(), Box<dyn Error>> {
        let series: Vec<_> = self.lines.iter().map(|line| self.points(runs, line.0)).collect();
        let top = series.iter().flatten().map(|point| point.1).fold(1.0, f64::max);
        match self.logarithmic {
            true => self.draw_on((1.0..top * 1.5).log_scale(), series, file),
            false => self.draw_on(0.0..top * 1.05, series, file),
        }
    }

    fn draw_on<Y>(
        &self,
        y_axis: Y,
        series: Vec<Vec<(usize, f64)>>,
        file: &Path,
    ) -> Result<(), Box<dyn Error>>
    where
        Y: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
    {
        let (title, x_name) = match self.family {
            Family::Random => ("Random minimal DFAs", "states of the DFA"),
            Family::FromTheRight => ("The i-th letter from the right is a", "i"),
        };
        let right = series.iter().flatten().map(|point| point.0).max().unwrap_or(1);
        let page = SVGBackend::new(file, (860, 460)).into_drawing_area();
        page.fill(&WHITE)?;
        let (graph, legend) = page.split_horizontally(710);
        let mut chart = ChartBuilder::on(&graph)
            .caption(format!("{title}: {}", self.quantity), ("sans-serif", 22))
            .margin(14)
            .x_label_area_size(44)
            .y_label_area_size(72)
            .build_cartesian_2d(0..right, y_axis)?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.1))
            .label_style(("sans-serif", 16))
            .x_desc(x_name)
            .y_desc(self.quantity)
            .y_label_formatter(&|y| format!("{y:.0}"))
            .draw()?;
        // The legend stands beside the graph, in the order in which the lines end.
        let mut lines: Vec<_> = self.lines.iter().zip(series).collect();
        let end = |points: &[(usize, f64)]| points.last().map_or(0.0, |point| point.1);
        lines.sort_by(|a, b| end(&b.1).total_cmp(&end(&a.1)));
        for (y, ((learner, name), points)) in (60..).step_by(24).zip(lines) {
            let colour = COLOURS[LEARNERS.iter().position(|l| l == learner).unwrap()];
            chart.draw_series(LineSeries::new(points, colour.stroke_width(2)))?;
            legend.draw(&PathElement::new([(0, y), (22, y)], colour.stroke_width(4)))?;
            legend.draw(&Text::new(name.as_str(), (30, y - 6), ("sans-serif", 17)))?;
        }
        Ok(page.present()?)
    }
}
