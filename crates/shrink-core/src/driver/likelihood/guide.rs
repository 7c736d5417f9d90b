//! Guesses where the next λ will end.

use super::objective::Point;
use super::penalty::Penalty;
use super::quadratic::Quadratic;
use super::search::{Search, ratio};
use crate::Result;

/// The evaluated points of least λ so far, with their [levels](Penalty::level).
pub(super) struct Guide(Vec<(f64, Point)>);

impl Guide {
    pub fn new(level: f64, start: Point) -> Self {
        Self(vec![(level, start)])
    }

    pub fn nearest(&self) -> &Point {
        &self.0[0].1
    }

    pub fn learn(&mut self, level: f64, point: &Point) {
        self.0.retain(|(known, _)| known.is_finite() && *known != level);
        self.0.insert(self.0.partition_point(|(known, _)| *known < level), (level, point.clone()));
        self.0.truncate(9);
    }

    /// Coefficients and their gradient are carried on along a parabola together, so they still nearly belong to each
    /// other. The model's minimum from there finds the support.
    pub fn begin<'a>(&self, penalty: Penalty<'a>, model: &mut Quadratic) -> Result<Search<'a>> {
        let (level, mut knots) = (penalty.level(), vec![&self.0[0]]);
        let ahead = knots[0].0 - level;
        for known in self.0.iter().filter(|_| ahead > 0.0 && ahead < 1.0) {
            if knots.len() < 3 && (0.9 * ahead..4.0 * ahead).contains(&(known.0 - knots[knots.len() - 1].0)) {
                knots.push(known);
            }
        }
        let near = self.nearest();
        let (mut beta, mut gradient) = (near.beta.clone(), near.gradient.clone());
        for (known, point) in &knots[1..] {
            let others = knots.iter().filter(|(other, _)| other != known);
            let weight: f64 = others.map(|(other, _)| (level - other) / (known - other)).product();
            for (sums, far, near) in
                [(&mut beta, &point.beta, &near.beta), (&mut gradient, &point.gradient, &near.gradient)]
            {
                sums.iter_mut()
                    .zip(far)
                    .zip(near)
                    .for_each(|((sum, far), near)| *sum += weight * (far - near));
            }
        }
        let trial = model.minimum(
            &penalty,
            (&beta, &gradient),
            &penalty.clamped(near.beta.clone()),
            ratio(near.variance, model),
            false,
        )?;
        Ok(Search::new(penalty, near.clone(), trial))
    }
}
