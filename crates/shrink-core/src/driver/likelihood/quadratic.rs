//! The quadratic model of a loss, whose penalised minimum the least-squares solvers find.

use nalgebra::DMatrix;

use super::objective::{Objective, Point};
use super::penalty::Penalty;
use crate::Result;
use crate::backend::{Curvature, Term, Weighted};
use crate::simd::{inner, largest};
use crate::solve::blocks::{Blocks, State};
use crate::solve::solver::Solver;

/// A coefficient at zero whose gradient is below this share of its l1 is left out of a working set's model.
const NEAR: f64 = 0.85;

/// The curvature at one point. It serves the points nearby too, since only their gradients decide where they end.
pub(super) struct Quadratic<'a> {
    objective: &'a Objective<'a>,
    form: Form<'a>,
    /// The roots of the Hessian's diagonal, by which the solver's coefficients are larger.
    scales: Vec<f64>,
    /// That of the point.
    pub variance: f64,
    solver: Solver,
    blocks: Blocks,
}

enum Form<'a> {
    Gram(DMatrix<f64>),
    Weighted(Weighted<'a>),
    /// Several responses, whose curvature is the same everywhere.
    Responses(Curvature<'a>),
}

impl<'a> Quadratic<'a> {
    pub fn at(objective: &'a Objective<'a>, point: &Point) -> Result<Self> {
        let (training, mut scales, mut solver) = (objective.training, Vec::new(), Solver::default());
        let form = match (objective.columns, &training.gram) {
            (Some(columns), _) if training.engine.is_grouped() => {
                Form::Responses(Curvature::Columns(columns))
            }
            (None, Some(gram)) if training.engine.is_grouped() => Form::Responses(Curvature::Gram(gram)),
            (Some(columns), _) => {
                let weighted = Weighted::new(columns, objective.curvatures(point)?);
                scales.extend(weighted.inverse.iter().map(|inverse| inverse.recip()));
                Form::Weighted(weighted)
            }
            (None, _) => {
                let mut hessian = objective.hessian(&objective.curvatures(point)?)?;
                // A diagonal entry that has cancelled is only known to be small.
                let floor = (f64::EPSILON * point.variance).max(1e-200);
                scales.extend(hessian.diagonal().iter().map(|cell| cell.max(floor).sqrt()));
                for (j, column) in hessian.as_mut_slice().chunks_mut(scales.len()).enumerate() {
                    column.iter_mut().zip(&scales).for_each(|(cell, scale)| *cell /= scale * scales[j]);
                    column[j] = 1.0;
                }
                Form::Gram(hessian)
            }
        };
        let size = if training.engine.is_grouped() { objective.stride() - 1 } else { scales.len() };
        (0..size).for_each(|_| solver.push(Term::PLAIN, 0.0));
        Ok(Self { objective, form, scales, variance: point.variance, solver, blocks: Blocks::default() })
    }

    /// The curvature at another point. A solver without a factor carries on as it is.
    pub fn renewed(self, point: &Point) -> Result<Self> {
        let Self { objective, solver, form, .. } = self;
        drop(form);
        let new = Self::at(objective, point)?;
        Ok(if solver.is_iterative() { Self { solver, ..new } } else { new })
    }

    /// The minimum of the model that has this `gradient` at `beta`, with the curvature multiplied by `ratio`.
    /// The search for it starts `from` a point with a like support, and is rough unless it must be `thorough`.
    pub fn minimum(
        &mut self,
        penalty: &Penalty,
        (beta, gradient): (&[f64], &[f64]),
        from: &[f64],
        ratio: f64,
        thorough: bool,
    ) -> Result<Vec<f64>> {
        let (engine, stride) = (self.objective.training.engine, self.objective.stride());
        let curvature = match &self.form {
            Form::Gram(hessian) => Curvature::Gram(hessian),
            Form::Weighted(weighted) => Curvature::Weighted(weighted),
            Form::Responses(curvature) => {
                return self.minimum_of_responses(*curvature, penalty, [beta, gradient]);
            }
        };
        // The columns of a weighted working set are not centred, so their centres move into the intercept.
        let centres: Vec<f64> =
            self.objective.columns.iter().flat_map(|set| &set.columns).map(|column| column.centre).collect();
        let [mut aim, mut start, mut gradient] = [beta, from, gradient].map(<[f64]>::to_vec);
        for beta in aim.chunks_mut(stride).chain(start.chunks_mut(stride)) {
            beta[stride - 1] -= inner(&centres, beta);
        }
        for gradient in gradient.chunks_mut(stride) {
            let of_intercept = gradient[stride - 1];
            gradient
                .iter_mut()
                .zip(&centres)
                .for_each(|(gradient, centre)| *gradient += centre * of_intercept);
        }
        let (root, mut pull) = (ratio.sqrt(), 0f64);
        let (mut beta, solver, scales) = (start.clone(), &mut self.solver, &self.scales);
        for (c, scale) in scales.iter().map(|scale| scale * root).enumerate() {
            let term = penalty.solved_term(c, start[c]).scaled(scale);
            (beta[c], gradient[c]) = ((beta[c] * scale).clamp(term.lower, term.upper), gradient[c] / scale);
            let is_far = !centres.is_empty()
                && beta[c] == 0.0
                && gradient[c].abs() < NEAR * penalty.strength.l1 * term.lasso;
            solver.terms[c] = if is_far { term.pinned() } else { term };
            pull = pull.max(term.pull(beta[c], gradient[c], penalty.strength).abs());
        }
        // The model's gradient where the search starts.
        let moved: Vec<usize> = (0..aim.len()).filter(|&c| aim[c] != start[c]).collect();
        if !moved.is_empty() {
            let open: Vec<usize> = (0..aim.len()).filter(|&c| !solver.terms[c].is_absent()).collect();
            let gaps: Vec<f64> = moved.iter().map(|&c| (aim[c] - start[c]) * scales[c] * root).collect();
            let mut changes = Vec::new();
            curvature.multiply((&open, &moved), &gaps, &mut changes, &mut Vec::new());
            open.iter().zip(changes).for_each(|(&c, change)| gradient[c] += change);
        }
        // The model is itself only an approximation, so its minimum need not be exact.
        let thorough = thorough || !moved.is_empty();
        let residual = if thorough { 3e-3 } else { 3e-2 } * pull;
        solver.improve(
            engine.task(curvature, penalty.strength, residual, None),
            &beta,
            &gradient,
            thorough,
        )?;
        let unscaled = |c: usize| {
            let (term, scaled) = (penalty.solved_term(c, start[c]), solver.terms[c]);
            match solver.beta[c] {
                _ if scaled.lower == scaled.upper => start[c].clamp(term.lower, term.upper),
                beta if beta <= scaled.lower => term.lower,
                beta if beta >= scaled.upper => term.upper,
                beta => (beta / (scales[c] * root)).clamp(term.lower, term.upper),
            }
        };
        let mut minimum: Vec<f64> = (0..scales.len()).map(unscaled).collect();
        minimum.chunks_mut(stride).for_each(|beta| beta[stride - 1] += inner(&centres, beta));
        Ok(if (largest(&minimum) + minimum.iter().sum::<f64>()).is_finite() {
            minimum
        } else {
            penalty.clamped(from.to_vec())
        })
    }

    fn minimum_of_responses(
        &mut self,
        curvature: Curvature,
        penalty: &Penalty,
        point: [&[f64]; 2],
    ) -> Result<Vec<f64>> {
        let (engine, size) = (self.objective.training.engine, self.objective.stride() - 1);
        let [beta, gradient] =
            point.map(|all| DMatrix::from_column_slice(size + 1, engine.outputs, all).remove_row(size));
        let least_unit = penalty.unit.iter().copied().fold(f64::INFINITY, f64::min);
        let residual = 0.3 * engine.settings.tolerance * penalty.kkt_scale * least_unit;
        let (task, terms) = (
            engine.task(curvature, penalty.strength, residual, Some(penalty.precision)),
            &penalty.terms[..size],
        );
        let mut state = State { task, terms, beta, gradient };
        match terms.iter().all(|term| term.is_absent() || penalty.strength.l1 * term.lasso == 0.0) {
            true => state.solve_apart(&mut self.solver)?,
            false => self.blocks.solve(&mut state),
        }
        Ok(state.beta.insert_row(size, 0.0).data.into())
    }
}
