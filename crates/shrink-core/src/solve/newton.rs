//! The linear system on the free coefficients: (G_FF + l2 · diag(ridge)) · step = residual.
//!
//! A current Cholesky factor solves it outright. Once l2 has moved on, the old factor preconditions conjugate
//! gradients until a new one would be cheaper. A support too large for a factor gets conjugate gradients alone.

use super::curvature::{Form, Workspace};
use super::factor::{Entrants, Factor};
use super::penalty::Term;
use crate::backend::Curvature;
use crate::simd::{inner, largest};

/// Factoring k columns takes about as long as k / this many solves.
const COLUMNS_PER_SOLVE: usize = 10;

/// The matrix of a system.
#[derive(Clone, Copy)]
pub(crate) struct Hessian<'a> {
    pub curvature: Curvature<'a>,
    pub terms: &'a [Term],
    pub l2: f64,
}

impl Hessian<'_> {
    pub fn shift(&self, j: usize) -> f64 {
        self.l2 * self.terms[j].ridge
    }
}

/// When conjugate gradients may stop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Goal {
    /// The rounding error of a gradient. No residual can be made smaller.
    pub noise: f64,
    /// The largest residual that the certificate allows.
    pub residual: f64,
    /// The largest error allowed in a coefficient.
    pub error: f64,
}

impl Goal {
    /// The residual to reach, where the least eigenvalue of the system is `flatness`.
    pub fn at(&self, flatness: f64) -> f64 {
        self.residual.min(self.error * flatness).max(self.noise)
    }
}

/// The free coefficients, and the means to solve for them.
#[derive(Debug, Default)]
pub(crate) struct Newton {
    /// In the order of the factor.
    free: Vec<usize>,
    factor: Factor,
    /// Whether the factor has been given up.
    iterative: bool,
    /// Whether any column was ever refused as dependent.
    pub met_dependent: bool,
    /// The least curvature that conjugate gradients met at this strength and the last.
    curvatures: [f64; 2],
    /// Solves spent at this strength, solves since the last factoring, and strengths since then.
    spent: (usize, usize, usize),
    room: Workspace,
    vectors: [Vec<f64>; 4],
}

impl Newton {
    pub fn free(&self) -> &[usize] {
        &self.free
    }

    pub fn is_iterative(&self) -> bool {
        self.iterative
    }

    fn is_current(&self, hessian: Hessian) -> bool {
        !self.iterative
            && self.free.iter().zip(&self.factor.shifts).all(|(&j, &shift)| shift == hessian.shift(j))
    }

    /// Starts on a new strength. The factor is renewed once a strength costs more than the average since the last
    /// renewal, that renewal included. Coefficients that have become dependent leave the free set.
    pub fn begin(&mut self, hessian: Hessian) {
        let (last, total, strengths) = self.spent;
        self.spent = (0, total + last, strengths + 1);
        self.curvatures = [1.0, if strengths == 0 { 1.0 } else { self.curvatures[0] }];
        let renewal = self.free.len() / COLUMNS_PER_SOLVE;
        if !self.iterative && (renewal < 4 || last * strengths > total + last + renewal) {
            self.renew(hessian);
        }
    }

    /// Makes the factor current.
    pub fn renew(&mut self, hessian: Hessian) {
        if !self.is_current(hessian) {
            let columns = self.free.clone();
            self.free.clear();
            self.factor.clear();
            (self.iterative, self.spent) = (false, (0, 0, 1));
            self.admit(hessian, &columns, false);
        }
    }

    /// Gives up the factor.
    pub fn go_iterative(&mut self) {
        (self.iterative, self.factor) = (true, Factor::default());
    }

    /// Frees `columns`, except those that depend on the free ones.
    pub fn admit(&mut self, hessian: Hessian, columns: &[usize], force: bool) {
        if self.iterative {
            return self.free.extend(columns);
        }
        let wanted = self.free.len() + columns.len();
        let entrants = Entrants { columns, shift: &|j| hessian.shift(j), force };
        self.factor.append(hessian.curvature, entrants, &mut self.free);
        self.met_dependent |= self.free.len() < wanted;
    }

    /// Keeps free only the coefficients that pass `keep`.
    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        if !self.iterative {
            (0..self.free.len())
                .rev()
                .filter(|&at| !keep(self.free[at]))
                .for_each(|at| self.factor.remove(at));
        }
        self.free.retain(|&j| keep(j));
    }

    /// Follows the coefficients to new indices.
    pub fn renumber(&mut self, index: impl Fn(usize) -> usize) {
        self.free.iter_mut().for_each(|j| *j = index(*j));
    }

    /// The least curvature along any direction of conjugate gradients lately.
    pub fn met_flatness(&self) -> f64 {
        self.curvatures[0].min(self.curvatures[1])
    }

    pub fn least_pivot(&self) -> f64 {
        self.factor.least_pivot()
    }

    /// An estimate of the least eigenvalue: the Rayleigh quotient after one step of inverse iteration.
    pub fn flatness(&self) -> f64 {
        if self.iterative || self.free.is_empty() {
            return self.met_flatness();
        }
        let probe: Vec<f64> =
            (1..=self.free.len()).map(|i| ((i * i) as f64 * 0.754_877_666).fract() - 0.5).collect();
        let mut solved = probe.clone();
        self.factor.solve(&mut solved);
        (inner(&probe, &solved) / inner(&solved, &solved)).min(self.factor.least_pivot())
    }

    /// Sets `step` towards the solution, and leaves in `residual` what that step does not explain.
    ///
    /// Says whether the goal is met. It may not be, since the support is likely to change again.
    pub fn solve(&mut self, hessian: Hessian, residual: &mut [f64], step: &mut Vec<f64>, goal: Goal) -> bool {
        step.clear();
        if self.is_current(hessian) {
            self.spent.0 += 1;
            step.extend_from_slice(residual);
            self.factor.solve(step);
            residual.fill(0.0);
            return true;
        }
        step.resize(residual.len(), 0.0);
        self.conjugate_gradients(hessian, residual, step, goal)
    }

    /// oᵀAo for the matrix A of the system, where o has `values` at these `places` among the free coefficients.
    pub fn energy(&mut self, hessian: Hessian, places: &[usize], values: &[f64]) -> f64 {
        let lacking = |at: usize| hessian.shift(self.free[at]) - self.factor.shifts.get(at).unwrap_or(&0.0);
        let shifted: f64 = places.iter().zip(values).map(|(&at, value)| lacking(at) * value * value).sum();
        let product = &mut self.vectors[0];
        if self.iterative {
            let columns: Vec<usize> = places.iter().map(|&at| self.free[at]).collect();
            hessian.curvature.multiply((&columns, &columns), values, product, &mut self.room);
            return shifted + inner(values, product);
        }
        self.factor.lift(places, values, product);
        shifted + inner(product, product)
    }

    /// out = G_FF · o for such an o, except at its own places. A factor gives that for less than the columns do.
    pub fn image(&mut self, curvature: Curvature, places: &[usize], values: &[f64], out: &mut Vec<f64>) {
        if self.iterative || matches!(curvature.form(), Form::Gram(_)) {
            let columns: Vec<usize> = places.iter().map(|&at| self.free[at]).collect();
            return curvature.multiply((&self.free, &columns), values, out, &mut self.room);
        }
        self.factor.lift(places, values, &mut self.room);
        self.factor.multiply(&self.room, out);
    }

    /// Whether the factor is so old that it has cost more at this strength than a new one.
    pub fn is_worn(&self) -> bool {
        !self.iterative && self.spent.0 > 16 + self.free.len() / COLUMNS_PER_SOLVE
    }

    /// With M the preconditioner and A the system, A·d = M·d + (A − M)·d. For an old factor A − M is diagonal
    /// and M·d follows from the residuals, so an iteration is one solve and no product.
    fn conjugate_gradients(
        &mut self,
        hessian: Hessian,
        residual: &mut [f64],
        step: &mut [f64],
        goal: Goal,
    ) -> bool {
        let (gain, iterations) = if self.iterative { (0.02, 300) } else { (1e-6, 16) };
        let enough = largest(residual) * gain;
        let [shifts, solved, direction, image] = &mut self.vectors;
        shifts.clear();
        shifts.extend(self.free.iter().map(|&j| hessian.shift(j)));
        shifts.iter_mut().zip(&self.factor.shifts).for_each(|(shift, factored)| *shift -= factored);
        for vector in [&mut *direction, &mut *image] {
            vector.clear();
            vector.resize(residual.len(), 0.0);
        }
        let mut last_energy = f64::INFINITY;
        for iteration in 0.. {
            let (size, wanted) = (largest(residual), goal.at(self.curvatures[0].min(self.curvatures[1])));
            // Close to the goal, pressing on is cheaper than starting afresh.
            if size <= wanted || (size <= enough && size > 30.0 * wanted) || iteration == iterations {
                return size <= wanted;
            }
            self.spent.0 += 1;
            solved.clear();
            solved.extend_from_slice(residual);
            match self.iterative {
                true => solved.iter_mut().zip(&*shifts).for_each(|(value, shift)| *value /= 1.0 + shift),
                false => self.factor.solve(solved),
            }
            let energy = inner(residual, solved);
            let carried = energy / std::mem::replace(&mut last_energy, energy);
            direction.iter_mut().zip(&*solved).for_each(|(old, new)| *old = new + carried * *old);
            match self.iterative {
                true => {
                    hessian.curvature.multiply((&self.free, &self.free), direction, image, &mut self.room)
                }
                false => image.iter_mut().zip(&*residual).for_each(|(old, new)| *old = new + carried * *old),
            }
            let product = &mut *solved;
            product.clear();
            product.extend(image.iter().zip(&*shifts).zip(&*direction).map(|((m, shift), d)| m + shift * d));
            let curvature = inner(direction, product);
            let flatness = curvature / inner(direction, direction);
            if flatness.is_nan() || flatness < 1e-14 {
                break;
            }
            self.curvatures[0] = self.curvatures[0].min(flatness);
            let length = energy / curvature;
            step.iter_mut().zip(&*direction).for_each(|(step, d)| *step += length * d);
            residual.iter_mut().zip(&*product).for_each(|(residual, a)| *residual -= length * a);
        }
        false
    }
}

fn factored(curvature: Curvature, columns: &[usize]) -> Newton {
    let mut newton = Newton { curvatures: [1.0; 2], ..Newton::default() };
    let entrants = Entrants { columns, shift: &|_| 0.0, force: false };
    newton.factor.append(curvature, entrants, &mut newton.free);
    newton
}

/// Whether any of `columns` is a combination of the others.
pub(crate) fn has_dependent_columns(curvature: Curvature, columns: &[usize]) -> bool {
    factored(curvature, columns).free.len() < columns.len()
}

/// An estimate of the least eigenvalue of G, which has `size` columns, within its range.
pub(crate) fn least_eigenvalue(curvature: Curvature, size: usize) -> f64 {
    factored(curvature, &(0..size).collect::<Vec<_>>()).flatness()
}
