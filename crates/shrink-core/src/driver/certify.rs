//! Solves a batch of points, recomputes their gradients, and goes on until the optimality conditions hold.
//!
//! The solver's own gradient is a running one. The certificate's comes from one matrix product for the whole batch,
//! or from the rows where the Gram matrix is too coarse. A point that fails is solved again from that gradient,
//! which is iterative refinement.

use nalgebra::DMatrix;

use super::space::{Points, Proposal, Space, Target};
use super::weak::Weak;
use super::{Solutions, ties};
use crate::backend::{Strength, Term};
use crate::linalg::column;
use crate::simd::largest;
use crate::solve::penalty::largest_violations;
use crate::solve::solver::{Solver, Task, goal};
use crate::{Error, Precision, Result, linalg};

/// The most times that a point is solved again.
const ATTEMPTS: usize = 12;

impl Space<'_> {
    /// Solves each target, unless `proposed` holds solutions that pass the certificate.
    pub fn solve(
        &self,
        solver: &mut Solver,
        targets: &[Target],
        proposed: Option<Proposal>,
    ) -> Result<Points> {
        let (engine, size) = (self.training.engine, self.terms.len());
        let tolerance = engine.settings.tolerance;
        let precision = tolerance / 100.0;

        let mut aims = Vec::with_capacity(targets.len());
        let (beta, mut flatness) = match proposed {
            Some(Proposal { beta, flatness }) => (beta, flatness),
            None => {
                let (mut beta, mut pivot) = (Vec::with_capacity(size * targets.len()), 1f64);
                for target in targets {
                    if std::mem::replace(&mut solver.pinned, target.allowed.is_some()) || solver.pinned {
                        solver.terms = self.terms_of(target).into_owned();
                        solver.move_to(self.curvature, &solver.beta.clone(), None);
                    }
                    aims.push(solver.solve(self.task(target))?);
                    beta.extend(&solver.beta);
                    pivot = pivot.min(solver.least_pivot());
                }
                (DMatrix::from_vec(size, targets.len(), beta), solver.flatness().min(pivot))
            }
        };

        // The Gram matrix has errors of about `rounding`, which cost the coefficients that over its flatness.
        let coarse = engine.precision == Precision::F32;
        let rounding = if coarse { f32::EPSILON.into() } else { f64::EPSILON };
        let refining = self.training.has_rows() && (coarse || rounding > 3.0 * precision * flatness);
        let (gradient, residuals) = self.gradients(&beta, refining)?;
        let mut points = Points {
            beta,
            gradient,
            kkt: vec![0.0; targets.len()],
            residuals,
            intercepts: vec![],
            unexplained: vec![],
        };
        let mut moves = vec![[f64::INFINITY; 2]; targets.len()];
        let mut pending: Vec<usize> = (0..targets.len()).collect();
        for attempt in 0.. {
            let mut stalled = coarse && (solver.met_dependent() || flatness < 20.0 * rounding);
            pending.retain(|&i| {
                let (beta, gradient) = (column(&points.beta, i), column(&points.gradient, i));
                let (violation, scaled) = self.violations(&targets[i], beta, gradient);
                points.kkt[i] = scaled / targets[i].kkt_scale;
                let certified = points.kkt[i] <= tolerance;
                let goal = goal(f64::INFINITY, precision, &self.linear, beta, gradient);
                let aim = match aims.get(i) {
                    _ if refining => goal.error * flatness,
                    Some(&aim) => aim,
                    None => goal.at(flatness),
                };
                let [before, last] = moves[i];
                let exact = certified && (violation <= 10.0 * aim || last <= goal.error);
                let stuck = attempt == ATTEMPTS
                    || (attempt > 1 && last > before / 2.0)
                    || (attempt > 2 && last == 0.0);
                stalled |= coarse && stuck && !exact;
                !(exact || stuck)
            });
            if stalled {
                return Err(Error::Stalled);
            }
            if pending.is_empty() {
                break;
            }
            for &i in &pending {
                (solver.terms, solver.pinned) =
                    (self.terms_of(&targets[i]).into_owned(), targets[i].allowed.is_some());
                solver.move_to(self.curvature, column(&points.beta, i), Some(column(&points.gradient, i)));
                solver.solve(Task {
                    refining: attempt > 0 || (refining && !coarse),
                    ..self.task(&targets[i])
                })?;
                let changes =
                    solver.beta.iter().zip(column(&points.beta, i)).map(|(new, old)| (new - old).abs());
                moves[i] = [moves[i][1], changes.fold(0.0, f64::max)];
                points.beta.column_mut(i).copy_from_slice(&solver.beta);
            }
            flatness = flatness.min(solver.flatness());
            self.update(&mut points, &pending, refining)?;
        }

        let mut open: Vec<usize> = (0..targets.len()).collect();
        if (solver.met_dependent() || flatness < 1e-13)
            && self.training.gram.is_some()
            && self.training.has_rows()
        {
            let solved = self.solve_weak(&mut points, targets)?;
            open.retain(|i| !solved.contains(i));
        }
        if solver.met_dependent() || flatness < 10.0 * ties::FAINT || aims.is_empty() {
            self.share_ties(&mut points, targets, &open, refining)?;
        }
        Ok(points)
    }

    /// Solves again from the rows' triangle where next to no penalty hides the Gram matrix's rounding, and says where.
    fn solve_weak(&self, points: &mut Points, targets: &[Target]) -> Result<Vec<usize>> {
        let (mut known, mut solved) = (None, Vec::new());
        for (i, target) in targets.iter().enumerate() {
            let (terms, Strength { l1, l2 }) = (self.terms_of(target), target.strength);
            let bare = |term: &&Term| !term.is_absent() && l2 * term.ridge < 1e-12;
            // The decomposition of very many columns is only worth its time on evidence of a fault.
            let affordable = terms.len() <= 1000 || points.kkt[i] > self.training.engine.settings.tolerance;
            if terms.iter().all(|term| term.is_absent() || l1 * term.lasso == 0.0)
                && terms.iter().filter(bare).count() > 1
                && affordable
                && let Some(beta) =
                    Weak::solve(self.training, (&terms, l2), column(&points.beta, i), &mut known)?
            {
                points.beta.column_mut(i).copy_from_slice(&beta);
                solved.push(i);
            }
        }
        if !solved.is_empty() {
            self.update(points, &solved, true)?;
        }
        for &i in &solved {
            let (_, scaled) =
                self.violations(&targets[i], column(&points.beta, i), column(&points.gradient, i));
            points.kkt[i] = scaled / targets[i].kkt_scale;
        }
        Ok(solved)
    }

    /// Moves the points whose ridge penalty is too faint to decide among dependent columns.
    fn share_ties(
        &self,
        points: &mut Points,
        targets: &[Target],
        open: &[usize],
        refining: bool,
    ) -> Result<()> {
        let (size, tolerance) = (self.terms.len(), self.training.engine.settings.tolerance);
        let faint = |target: &Target| self.is_faint(target);
        if open.iter().any(|&i| faint(&targets[i])) && self.training.is_deficient() {
            for (i, target) in open.iter().map(|&i| (i, &targets[i])).filter(|(_, target)| faint(target)) {
                let (beta, gradient) = (column(&points.beta, i), column(&points.gradient, i));
                let Some(shared) = ties::share(self, self.task(target), beta, gradient)? else {
                    continue;
                };
                let (gradient, _) =
                    self.gradients(&DMatrix::from_column_slice(size, 1, &shared), refining)?;
                let kkt = self.violations(target, &shared, gradient.as_slice()).1 / target.kkt_scale;
                // The fitted values have not moved, so neither have the residuals.
                if kkt <= tolerance.max(points.kkt[i]) {
                    points.beta.column_mut(i).copy_from_slice(&shared);
                    points.kkt[i] = kkt;
                }
            }
        }
        Ok(())
    }

    /// Recomputes the gradients and residuals of the points that have `changed`.
    fn update(&self, points: &mut Points, changed: &[usize], from_rows: bool) -> Result<()> {
        let (gradient, residuals) = self.gradients(&points.beta.select_columns(changed), from_rows)?;
        for (at, &i) in changed.iter().enumerate() {
            points.gradient.set_column(i, &gradient.column(at));
            if let Some((all, new)) = points.residuals.as_mut().zip(residuals.as_ref()) {
                all.set_column(i, &new.column(at));
            }
        }
        Ok(())
    }

    /// Zᵀ(y − Zβ) for each column of `beta` and, for a working set, the residuals on the way.
    fn gradients(
        &self,
        beta: &DMatrix<f64>,
        from_rows: bool,
    ) -> Result<(DMatrix<f64>, Option<DMatrix<f64>>)> {
        if let Some(set) = self.set {
            let (gradient, residuals) = set.gradients(beta);
            return Ok((gradient, Some(residuals)));
        }
        let solutions = Solutions::new(beta, |j| j);
        match &self.training.gram {
            Some(gram) if !from_rows => {
                let mut gradient = linalg::product_of_columns(gram, &solutions.columns, &solutions.beta);
                for gradient in gradient.as_mut_slice().chunks_mut(gram.nrows()) {
                    gradient
                        .iter_mut()
                        .zip(&self.linear)
                        .for_each(|(product, linear)| *product = linear - *product);
                }
                Ok((gradient, None))
            }
            _ => Ok((self.training.gradient_from_rows(&solutions)?, None)),
        }
    }

    /// The largest violation of the optimality conditions: in the solver's units, and on the penalty's scale.
    fn violations(&self, target: &Target, beta: &[f64], gradient: &[f64]) -> (f64, f64) {
        if !(largest(beta) + gradient.iter().sum::<f64>()).is_finite() {
            return (f64::INFINITY, f64::INFINITY);
        }
        let terms = self.terms_of(target);
        let pulls = terms
            .iter()
            .zip(beta)
            .zip(gradient)
            .map(|((term, &b), &g)| term.pull(b, g, target.strength).abs());
        largest_violations(pulls.zip(self.unit.iter().copied()))
    }
}
