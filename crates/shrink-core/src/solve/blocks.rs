//! The exact solver for several responses, whose coefficients enter and leave as the rows b_j of a matrix B.
//!
//! ```text
//! minimise  ½ tr(BᵀGB) − tr(CᵀB) + Σ_j (l1 · lasso_j · ‖b_j‖ + l2 · ridge_j · ‖b_j‖²/2)
//! ```
//!
//! Descent on the rows finds the support. Where it converges slowly, Newton steps on that support finish the job.

use nalgebra::DMatrix;

use super::curvature::Workspace;
use super::newton::inner;
use super::penalty::{Strength, Term};
use super::solver::noise;
use crate::backend::Curvature;
use crate::linalg::{self, column, product, view};
use crate::simd::{add_scaled, largest};
use crate::{Result, vectorized};

/// The violation to leave, relative to the largest coefficient. Descent cannot tell how flat the problem is.
const GOAL: f64 = 1e-13;

/// G, whose columns are kept once they have been needed.
pub(crate) struct Blocks<'a> {
    curvature: Curvature<'a>,
    known: Vec<Vec<f64>>,
}

impl<'a> Blocks<'a> {
    pub fn new(curvature: Curvature<'a>, size: usize) -> Self {
        Self { curvature, known: vec![Vec::new(); size] }
    }

    /// Moves B to the solution, given the `gradient` C − GB. `reserve` must allow a number of cells.
    pub fn solve(
        &mut self,
        (terms, strength): (&[Term], Strength),
        beta: &mut DMatrix<f64>,
        mut gradient: DMatrix<f64>,
        reserve: &dyn Fn(usize) -> Result<()>,
    ) -> Result<()> {
        for _ in 0..200 {
            let goal = noise(gradient.as_slice(), beta.as_slice()).max(GOAL * largest(beta.as_slice()));
            let violation = |j: usize| (j, terms[j].block_pull(row(beta, j), row(&gradient, j), strength));
            let mut violations: Vec<(usize, f64)> = (0..terms.len()).map(violation).collect();
            if violations.iter().all(|&(_, violation)| violation <= 4.0 * goal) {
                break;
            }
            let mut members: Vec<usize> = (0..terms.len()).filter(|&j| length(row(beta, j)) > 0.0).collect();
            violations.retain(|&(j, violation)| violation > goal && length(row(beta, j)) == 0.0);
            violations.sort_by(|a, b| b.1.total_cmp(&a.1));
            let room = if strength.l1 > 0.0 { 64 + members.len() } else { usize::MAX };
            members.extend(violations.iter().take(room).map(|&(j, _)| j));
            members.sort_unstable();
            reserve(members.len() * (terms.len() + 5 * members.len()))?;
            self.learn(&members);

            let mut cells = Vec::with_capacity(members.len().pow(2));
            members
                .iter()
                .map(|&j| self.column(j))
                .for_each(|all| cells.extend(members.iter().map(|&i| all[i])));
            let mut support = Support {
                gram: DMatrix::from_vec(members.len(), members.len(), cells),
                terms: members.iter().map(|&j| terms[j]).collect(),
                strength,
                beta: beta.select_rows(&members),
                gradient: gradient.select_rows(&members),
            };
            let settled = support.solve(goal);
            for (at, &j) in members.iter().enumerate() {
                subtract(&mut gradient, self.column(j), (support.beta.row(at) - beta.row(j)).as_slice());
                beta.set_row(j, &support.beta.row(at));
            }
            if !settled && violations.is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn learn(&mut self, members: &[usize]) {
        if matches!(self.curvature, Curvature::Gram(_)) {
            return;
        }
        let new: Vec<usize> = members.iter().copied().filter(|&j| self.known[j].is_empty()).collect();
        let all: Vec<usize> = (0..self.known.len()).collect();
        for new in new.chunks(16) {
            let mut columns = vec![vec![0.0; all.len()]; new.len()];
            let (curvature, all, out) = (self.curvature, &all[..], &mut columns[..]);
            vectorized!(|simd,
                         curvature: Curvature<'a>,
                         all: &'a [usize],
                         new: &'a [usize],
                         out: &'a mut [Vec<f64>]|
             -> () {
                curvature.block(simd, (all, new), out, &mut Workspace::default())
            });
            new.iter().zip(columns).for_each(|(&j, column)| self.known[j] = column);
        }
    }

    fn column(&self, j: usize) -> &[f64] {
        if let Curvature::Gram(gram) = self.curvature { column(gram, j) } else { &self.known[j] }
    }
}

fn row(matrix: &DMatrix<f64>, j: usize) -> impl Iterator<Item = f64> + Clone {
    matrix.as_slice()[j..].iter().copied().step_by(matrix.nrows())
}

pub(crate) fn length(values: impl Iterator<Item = f64>) -> f64 {
    values.map(|value| value * value).sum::<f64>().sqrt()
}

/// matrix −= column · changeᵀ.
fn subtract(matrix: &mut DMatrix<f64>, column: &[f64], change: &[f64]) {
    let cells = matrix.as_mut_slice();
    vectorized!(|simd, cells: &'a mut [f64], column: &'a [f64], change: &'a [f64]| -> () {
        for (out, change) in cells.chunks_mut(column.len()).zip(change) {
            add_scaled(simd, out, [-change], [column]);
        }
    })
}

/// The problem on the rows that are or may be in use.
struct Support {
    gram: DMatrix<f64>,
    terms: Vec<Term>,
    strength: Strength,
    beta: DMatrix<f64>,
    gradient: DMatrix<f64>,
}

impl Support {
    /// Says whether the goal was reached.
    fn solve(&mut self, goal: f64) -> bool {
        // A Newton system costs about as much as this many sweeps.
        let price = 4 + self.terms.len() / (2 * self.beta.ncols());
        let (mut last, mut wasted) = (f64::INFINITY, 0);
        for _ in 0..100 {
            for sweep in 0..price.saturating_mul(1 << wasted.min(4)) {
                let change = self.sweep();
                let needed =
                    (goal / change).ln() / (change / std::mem::replace(&mut last, change)).min(0.9999).ln();
                if change <= goal {
                    return true;
                }
                if wasted == 0 && sweep >= 4 + price / 8 && needed > 1.5 * price as f64 {
                    break;
                }
            }
            let gain = System::of(self).map_or(0.0, |system| self.follow(&system, goal));
            wasted = if gain > 0.0 { 0 } else { wasted + 1 };
            if wasted > 8 {
                break;
            }
        }
        false
    }

    /// Minimises over each row in turn, and gives the largest change.
    ///
    /// ```text
    /// b ← u · max(0, 1 − l1 · lasso / ‖u‖) / (1 + l2 · ridge),   u = b + gradient
    /// ```
    fn sweep(&mut self) -> f64 {
        let (mut change, mut most) = (Vec::new(), 0f64);
        for (j, term) in self.terms.iter().enumerate() {
            change.clear();
            change.extend(
                row(&self.beta, j).zip(row(&self.gradient, j)).map(|(beta, gradient)| beta + gradient),
            );
            let size = length(change.iter().copied());
            let kept = if size > 0.0 { term.minimise(0.0, size, self.strength) / size } else { 0.0 };
            for (change, beta) in change.iter_mut().zip(self.beta.row_mut(j).iter_mut()) {
                let next = *change * kept;
                *change = next - std::mem::replace(beta, next);
            }
            if change.iter().any(|&change| change != 0.0) {
                subtract(&mut self.gradient, column(&self.gram, j), &change);
                most = most.max(largest(&change));
            }
        }
        most
    }

    /// Takes steps with one system for as long as they shrink fast, and gives the fall of the objective.
    fn follow(&mut self, system: &System, goal: f64) -> f64 {
        let (mut gain, mut last) = (0.0, f64::INFINITY);
        loop {
            let step = system.solve(self);
            let size = largest(step.as_slice());
            let fall = [1.0, 0.5, 0.2, 0.05, 1e-2, 1e-3, 1e-5]
                .into_iter()
                .find_map(|share| self.take(&step * share));
            gain += fall.unwrap_or(0.0);
            if fall.is_none() || self.sweep() <= goal || size > 0.7 * std::mem::replace(&mut last, size) {
                return gain;
            }
        }
    }

    /// Takes a step, stopping rows that would pass zero, if the objective falls.
    fn take(&mut self, mut step: DMatrix<f64>) -> Option<f64> {
        let mut rise = 0.0;
        for (j, term) in self.terms.iter().enumerate() {
            let (beta, threshold) = (self.beta.row(j), self.strength.l1 * term.lasso);
            if threshold > 0.0 && beta.dot(&step.row(j)) <= -beta.norm_squared() {
                step.set_row(j, &-beta);
            }
            // ‖b + d‖² − ‖b‖², which does not cancel.
            let growth = 2.0 * beta.dot(&step.row(j)) + step.row(j).norm_squared();
            let lengths =
                beta.norm() + length(row(&self.beta, j).zip(row(&step, j)).map(|(beta, step)| beta + step));
            rise +=
                growth * (threshold / lengths.max(f64::MIN_POSITIVE) + self.strength.l2 * term.ridge / 2.0);
        }
        let image = product(view(&self.gram), view(&step));
        let fall = inner(step.as_slice(), self.gradient.as_slice())
            - inner(step.as_slice(), image.as_slice()) / 2.0
            - rise;
        (fall > 0.0).then(|| {
            self.beta += step;
            self.gradient -= image;
            fall
        })
    }
}

/// The Newton system on the rows that are not zero, with directions u_j and d_j = l1 · lasso_j / ‖b_j‖.
///
/// The penalty curves by d_j in every direction but u_j. So with A = G + diag(l2 · ridge + d) and v_j = √d_j · u_j,
/// Woodbury's identity solves it with two matrices no larger than G:
///
/// ```text
/// step = A⁻¹(E + diag(c) · V),      (I − A⁻¹ ∘ VVᵀ) c = (v_j · (A⁻¹E)_j)_j
/// ```
struct System {
    rows: Vec<usize>,
    directions: DMatrix<f64>,
    inverse: DMatrix<f64>,
    coupling: DMatrix<f64>,
}

impl System {
    fn of(Support { gram, terms, strength, beta, .. }: &Support) -> Option<Self> {
        let rows: Vec<usize> = (0..terms.len()).filter(|&j| length(row(beta, j)) > 0.0).collect();
        let (mut matrix, mut directions) =
            (gram.select_rows(&rows).select_columns(&rows), beta.select_rows(&rows));
        for (at, &j) in rows.iter().enumerate() {
            let size = length(row(beta, j));
            let curve = strength.l1 * terms[j].lasso / size;
            matrix[(at, at)] += strength.l2 * terms[j].ridge + curve;
            directions.row_mut(at).scale_mut(curve.sqrt() / size);
        }
        let inverse = linalg::damped_inverse(matrix)?;
        let mut coupling = -product(view(&directions), view(&directions).transpose()).component_mul(&inverse);
        (0..rows.len()).for_each(|at| coupling[(at, at)] += 1.0);
        Some(Self { coupling: linalg::damped_inverse(coupling)?, rows, directions, inverse })
    }

    /// The step from where `support` is now.
    fn solve(&self, Support { terms, strength, beta, gradient, .. }: &Support) -> DMatrix<f64> {
        let mut downhill = gradient.select_rows(&self.rows);
        for (at, &j) in self.rows.iter().enumerate() {
            let size = length(row(beta, j));
            match size > 0.0 {
                true => downhill.row_mut(at).zip_apply(&beta.row(j), |slope, beta| {
                    *slope -= terms[j].slope(size, 1.0, *strength) * (beta / size)
                }),
                false => downhill.row_mut(at).fill(0.0),
            }
        }
        let first = product(view(&self.inverse), view(&downhill));
        let radial = &self.coupling * first.component_mul(&self.directions).column_sum();
        let mut pushes = self.directions.clone();
        pushes.column_iter_mut().for_each(|mut pushes| pushes.component_mul_assign(&radial));
        let (solved, mut step) = (first + product(view(&self.inverse), view(&pushes)), beta * 0.0);
        self.rows.iter().enumerate().for_each(|(at, &j)| step.set_row(j, &solved.row(at)));
        step
    }
}
