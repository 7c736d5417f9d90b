//! The Newton system on the rows that are not zero.
//!
//! With u_j = b_j / ‖b_j‖ and d_j = l1 · lasso_j / ‖b_j‖, the penalty curves by d_j in every direction but u_j:
//!
//! ```text
//! (G + diag(l2 · ridge + d)) · step − diag(d_j · u_j·step_j) · U = downhill
//! ```

use nalgebra::DMatrix;

use super::{State, add_rows, row_products};
use crate::linalg::{damped_inverse, product, view};
use crate::simd::{inner, largest};
use crate::solve::solver::Task;

pub(super) struct System<'a> {
    task: Task<'a>,
    pub rows: Vec<usize>,
    pub downhill: DMatrix<f64>,
    /// U.
    directions: DMatrix<f64>,
    /// d, and l2 · ridge + d.
    curves: Vec<f64>,
    shifts: Vec<f64>,
}

impl<'a> System<'a> {
    pub fn new(state: &State<'a>) -> Self {
        let (lengths, strength) = (state.lengths(), state.task.strength);
        let rows: Vec<usize> = (0..lengths.len()).filter(|&j| lengths[j] > 0.0).collect();
        let each = |of: &dyn Fn(usize) -> f64| rows.iter().map(|&j| of(j)).collect::<Vec<f64>>();
        let curve = |j: usize| strength.l1 * state.terms[j].lasso / lengths[j];
        let (curves, shifts) = (each(&curve), each(&|j| strength.l2 * state.terms[j].ridge + curve(j)));
        let (beta, mut downhill) = (state.beta.select_rows(&rows), state.gradient.select_rows(&rows));
        add_rows(&mut downhill, &shifts, &-&beta);
        let mut directions = &beta * 0.0;
        add_rows(&mut directions, &each(&|j| lengths[j].recip()), &beta);
        Self { task: state.task, rows, downhill, directions, curves, shifts }
    }

    /// Whether a direct solve fits in memory.
    pub fn is_affordable(&self) -> bool {
        self.rows.len() <= 4000 && self.task.fits(2 * self.rows.len())
    }

    /// Adds diag(plain) · x + diag(radial_j · u_j·x_j) · U to `out`.
    fn add_blocks(&self, out: &mut DMatrix<f64>, [plain, radial]: [&[f64]; 2], x: &DMatrix<f64>) {
        let along =
            row_products(&self.directions, x).into_iter().zip(radial).map(|(along, radial)| along * radial);
        add_rows(out, plain, x);
        add_rows(out, &along.collect::<Vec<_>>(), &self.directions);
    }

    /// Conjugate gradients, preconditioned by each row's own block. Also gives the least curvature met, and whether
    /// the residual reached the `goal`.
    pub fn iterate(&self, goal: f64, iterations: usize) -> (DMatrix<f64>, f64, bool) {
        let across: Vec<f64> = self.shifts.iter().map(|shift| 1.0 / (1.0 + shift)).collect();
        let each = self.shifts.iter().zip(&self.curves).zip(&across);
        let along: Vec<f64> =
            each.map(|((shift, curve), across)| 1.0 / (1.0 + (shift - curve)) - across).collect();
        let relief: Vec<f64> = self.curves.iter().map(|curve| -curve).collect();
        let (mut residual, zeros) = (self.downhill.clone(), &self.downhill * 0.0);
        let (mut step, mut direction, mut last_energy, mut flatness) =
            (zeros.clone(), zeros.clone(), f64::INFINITY, 1f64);
        for _ in 0..iterations {
            if largest(&row_products(&residual, &residual)) <= goal * goal {
                return (step, flatness, true);
            }
            let mut solved = zeros.clone();
            self.add_blocks(&mut solved, [&across, &along], &residual);
            let energy = inner(residual.as_slice(), solved.as_slice());
            direction = solved + direction * (energy / std::mem::replace(&mut last_energy, energy));
            let mut image = self.task.curvature.multiply_many((&self.rows, &self.rows), &direction);
            self.add_blocks(&mut image, [&self.shifts, &relief], &direction);
            let curvature = inner(direction.as_slice(), image.as_slice());
            let flat = curvature / inner(direction.as_slice(), direction.as_slice());
            if flat.is_nan() || flat < 1e-14 {
                break;
            }
            flatness = flatness.min(flat);
            step += &direction * (energy / curvature);
            residual -= image * (energy / curvature);
        }
        (step, flatness, false)
    }

    /// With A = G + diag(l2 · ridge + d) and v_j = √d_j · u_j, Woodbury's identity needs no matrix larger than G:
    ///
    /// ```text
    /// step = A⁻¹(downhill + diag(c) · V),      (I − A⁻¹ ∘ VVᵀ) c = (v_j · (A⁻¹ downhill)_j)_j
    /// ```
    pub fn solve(&self) -> Option<DMatrix<f64>> {
        let (size, mut matrix) = (self.rows.len(), self.task.curvature.square(&self.rows));
        (0..size).for_each(|at| matrix[(at, at)] += self.shifts[at]);
        let (inverse, mut scaled) = (damped_inverse(matrix)?, &self.directions * 0.0);
        add_rows(
            &mut scaled,
            &self.curves.iter().map(|curve| curve.sqrt()).collect::<Vec<_>>(),
            &self.directions,
        );
        let mut coupling = -product(view(&scaled), view(&scaled).transpose()).component_mul(&inverse);
        (0..size).for_each(|at| coupling[(at, at)] += 1.0);
        let first = product(view(&inverse), view(&self.downhill));
        let radial = damped_inverse(coupling)? * DMatrix::from_vec(size, 1, row_products(&first, &scaled));
        let mut pushes = &scaled * 0.0;
        add_rows(&mut pushes, radial.as_slice(), &scaled);
        Some(first + product(view(&inverse), view(&pushes)))
    }
}
