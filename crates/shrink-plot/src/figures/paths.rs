//! Coefficient paths.

use shrink_core::{Linear, Model, Path};
use shrink_cv::CrossValidation;

use super::choices::{self, LAMBDA_TITLE, NONZERO_TITLE, RULES};
use crate::draw::canvas::Canvas;
use crate::draw::key::key;
use crate::draw::lines::{Line, Lines};
use crate::draw::numbers::{brief, count};
use crate::draw::panel::{PART, Panel, WHOLE};
use crate::draw::scale::{Run, Scale};
use crate::{Columns, Figure, Result};

/// The most classes or responses that get a panel.
const MOST_PANELS: usize = 30;

/// What coefficient paths are drawn against. Along each, the penalty falls to the right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Along {
    /// λ, on a log scale.
    #[default]
    Lambda,
    /// The sum of the absolute coefficients, as they are drawn.
    Norm,
    /// The share of the deviance that is explained.
    Deviance,
}

impl Along {
    fn of(self, model: &Model, columns: &Columns) -> f64 {
        let norm = |output: Linear| -> f64 {
            output.support().map(|(at, value)| columns.scaled(at, value).abs()).sum()
        };
        match self {
            Self::Lambda => model.lambda(),
            Self::Norm => (0..model.outputs()).map(|output| norm(model.output(output))).sum(),
            Self::Deviance => model.deviance_ratio(),
        }
    }

    fn scale(self, values: impl Iterator<Item = f64>, length: f64) -> Scale {
        match self {
            Self::Lambda => Scale::log(values, Run::Left(length)),
            _ => Scale::linear(values, Run::Right(length)),
        }
    }

    /// The title of the axis, and the same within a sentence.
    fn titles(self) -> [&'static str; 2] {
        match self {
            Self::Lambda => [LAMBDA_TITLE, "λ"],
            Self::Norm => ["L1 norm of the coefficients", "their L1 norm"],
            Self::Deviance => ["Share of deviance explained", "the share of deviance explained"],
        }
    }
}

impl Figure {
    /// A line for each coefficient that is ever nonzero, with a panel for each class or response.
    pub fn paths(path: &Path, columns: &Columns, along: Along) -> Result<Self> {
        draw(path, columns, along, None)
    }

    /// The [paths](Self::paths) at the best α, with `best` and `one_se` marked.
    pub fn cv_paths(cv: &CrossValidation, columns: &Columns, along: Along) -> Result<Self> {
        draw(cv.path(), columns, along, Some(cv))
    }
}

fn draw(path: &Path, columns: &Columns, along: Along, cv: Option<&CrossValidation>) -> Result<Figure> {
    let models = path.models();
    columns.check(&models[0])?;
    let outputs = models[0].outputs();
    let [width, height] = if outputs == 1 { WHOLE } else { PART };
    let xs: Vec<f64> = models.iter().map(|model| along.of(model, columns)).collect();
    let marks: Vec<f64> =
        cv.into_iter().flat_map(choices::chosen).map(|model| along.of(model, columns)).collect();
    let x = along.scale(xs.iter().chain(&marks).copied(), width);
    let [x_title, against] = along.titles();

    let (mut panels, mut named, mut crowded) = (Vec::new(), Vec::new(), false);
    for output in 0..outputs.min(MOST_PANELS) {
        let fits: Vec<Linear> = models.iter().map(|model| model.output(output)).collect();
        let lines = Lines::new(lines_of(&fits, columns), height, &mut named);
        let mut panel = Panel::new(x.clone(), Scale::linear(lines.range, Run::Up(height)));
        lines.draw(&mut panel, &xs);
        marks.iter().zip(RULES).for_each(|(&x, (rule, pen))| panel.vertical(rule, x, pen));
        lines.name(&mut panel, xs[xs.len() - 1], &columns.names);
        panel.counts(NONZERO_TITLE, &xs, &fits.iter().map(Linear::nonzero).collect::<Vec<_>>());
        if outputs > 1 {
            panel.heading(&columns.output(output));
        }
        crowded |= lines.crowded();
        panels.push(panel.finish(x_title, Some(columns.quantity())));
    }

    let mut canvas = Canvas::grid(&panels, if outputs <= 8 { 2 } else { 3 });
    if let Some(cv) = cv {
        let room = if outputs == 1 { width } else { canvas.extent().right };
        key(&mut canvas, room, &choices::entries(cv, choices::rule_lines()));
    }
    let mut caption =
        format!("{}s against {against}, at α = {}.", columns.quantity(), brief(models[0].alpha()));
    if crowded {
        caption += &Lines::crowd_remark();
    }
    if outputs > MOST_PANELS {
        caption += &format!(" The first {MOST_PANELS} of {} outputs are shown.", count(outputs));
    }
    Ok(Figure::new(canvas, caption))
}

/// Takes room only for the predictors that enter, since a sparse path may have millions that do not.
fn lines_of(fits: &[Linear], columns: &Columns) -> Vec<Line> {
    let (mut lines, mut line_of) = (Vec::new(), vec![None; columns.names.len()]);
    for (index, fit) in fits.iter().enumerate() {
        for (column, value) in fit.support() {
            let line = *line_of[column].get_or_insert_with(|| {
                lines.push(Line { column, values: vec![0.0; fits.len()] });
                lines.len() - 1
            });
            lines[line].values[index] = columns.scaled(column, value);
        }
    }
    lines
}
