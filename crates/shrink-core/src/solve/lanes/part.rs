//! The coefficients of some columns in every lane, which one thread looks after.

use std::ops::Range;

use super::frame::{Model, unfold};
use super::narrow::Narrow;
use super::rows::Rows;
use super::vector::{Cells, Lanes};
use crate::simd::widest;
use crate::solve::columns::Columns;

/// One axis of the box. Places are measured from the model's own point.
#[derive(Clone, Copy, Default)]
struct Coordinate<C> {
    place: Lanes<C>,
    low: Lanes<C>,
    high: Lanes<C>,
    slope: Lanes<C>,
    /// The slope, where the box lets the place follow it.
    pull: Lanes<C>,
    direction: Lanes<C>,
    shift: Lanes<C>,
    /// The inverse of the whole curvature along this axis, which preconditions.
    inverse: Lanes<C>,
}

impl<C: Cells> Coordinate<C> {
    #[inline(always)]
    fn target(&self, length: Lanes<C>) -> Lanes<C> {
        (self.place + length * self.direction).max(self.low).min(self.high)
    }
}

pub(super) struct Part<'a, C> {
    which: &'a [usize],
    /// One output, or all of those that are penalised together.
    pub outputs: Range<usize>,
    narrow: Narrow,
    /// These three hold the columns of one output after another.
    coordinates: Vec<Coordinate<C>>,
    mirrors: Vec<Lanes<C>>,
    /// What goes into a product, or has come out of one.
    factors: Vec<Lanes<C>>,
    /// The columns whose factors are not all zero.
    pub used: Vec<usize>,
}

impl<'a, C: Cells> Part<'a, C> {
    pub fn new(
        set: &Columns,
        (which, outputs): (&'a [usize], Range<usize>),
        models: &[Model],
        rows: &Rows<C>,
    ) -> Self {
        let (count, stride) = (which.len() * outputs.len(), set.columns.len() + 1);
        let mut part = Self {
            narrow: Narrow::new(set, which),
            coordinates: vec![Coordinate::default(); count],
            mirrors: vec![Lanes::default(); if outputs.len() > 1 { count } else { 0 }],
            factors: vec![Lanes::each(|_| 1.0); count],
            used: Vec::new(),
            which,
            outputs,
        };
        if let Some((variances, of_ones)) = rows.variances(part.outputs.start) {
            part.narrow.correlate(&variances, true, &mut part.factors);
            part.factors
                .iter_mut()
                .zip(&part.narrow.centres)
                .for_each(|(sum, centre)| *sum += of_ones * centre.powi(2));
        }
        let mut axes = Vec::new();
        for (at, &j) in which.iter().enumerate() {
            for (lane, model) in models.iter().enumerate() {
                model.axes((part.outputs.start * stride + j, stride), part.outputs.len(), &mut axes);
                let unit = model.violation.recip();
                for (c, axis) in (at..).step_by(which.len()).zip(&axes) {
                    let Coordinate { low, high, slope, shift, inverse, .. } = &mut part.coordinates[c];
                    low[lane] = ((axis.ends.0 - axis.start) * unit) as f32;
                    high[lane] = ((axis.ends.1 - axis.start) * unit) as f32;
                    slope[lane] = (axis.slope * unit).clamp(-1e15, 1e15) as f32;
                    shift[lane] = axis.shift.min(1e15) as f32;
                    inverse[lane] = (part.factors[c][lane] + shift[lane]).max(1e-15).recip();
                    if let Some(mirror) = part.mirrors.get_mut(c) {
                        mirror[lane] = axis.mirror as f32;
                    }
                }
            }
        }
        part.factors.fill(Lanes::default());
        part
    }

    /// Takes the factors from the axes to the outputs, or back.
    #[inline(always)]
    fn reflect(&mut self) {
        let size = self.which.len();
        for j in 0..size.min(self.mirrors.len()) {
            let mut overlap = Lanes::default();
            for c in (j..self.mirrors.len()).step_by(size) {
                overlap += self.mirrors[c] * self.factors[c];
            }
            for c in (j..self.mirrors.len()).step_by(size) {
                self.factors[c] = self.factors[c] - overlap * self.mirrors[c];
            }
        }
    }

    /// Lists the columns in use, and makes their factors ready for [`combine`](Self::combine).
    #[inline(always)]
    fn gather_factors(&mut self) {
        let size = self.which.len();
        self.reflect();
        self.used.clear();
        for j in 0..size {
            if (j..self.factors.len()).step_by(size).any(|c| !self.factors[c].is_zero()) {
                self.used.push(j);
            }
        }
    }

    /// Adds the columns times their factors to each output's vector, whose last entry is the share of e.
    pub fn combine(&self, vectors: &mut [Lanes<C>]) {
        let each =
            vectors.chunks_mut(vectors.len() / self.outputs.len()).zip(self.factors.chunks(self.which.len()));
        for (vector, factors) in each {
            let (vector, of_ones) = vector.split_at_mut(vector.len() - 1);
            self.narrow.combine(&self.used, factors, vector);
            for &j in self.used.iter().filter(|&&j| self.narrow.centres[j] != 0.0) {
                of_ones[0] += factors[j] * -self.narrow.centres[j];
            }
        }
    }

    /// Takes the products of the columns with each output's vector, whose last entry is its product with e.
    pub fn correlate(&mut self, vectors: &[Lanes<C>]) {
        let each =
            vectors.chunks(vectors.len() / self.outputs.len()).zip(self.factors.chunks_mut(self.which.len()));
        for (vector, factors) in each {
            let (vector, of_ones) = vector.split_at(vector.len() - 1);
            self.narrow.correlate(vector, false, factors);
            for (factor, centre) in
                factors.iter_mut().zip(&self.narrow.centres).filter(|(_, centre)| **centre != 0.0)
            {
                *factor += of_ones[0] * -centre;
            }
        }
    }

    /// Goes a `share` of the way to the target at this `length`, given the products with that step's image.
    ///
    /// With p the new pulls and M the preconditioner, gives pᵀM⁻¹p, the same with the old pulls on one side, and the
    /// largest p².
    pub fn advance(&mut self, length: Lanes<C>, share: Lanes<C>) -> [Lanes<C>; 3] {
        widest(
            #[inline(always)]
            || {
                self.reflect();
                let [mut energy, mut overlap, mut largest] = [Lanes::default(); 3];
                for (c, &product) in self.coordinates.iter_mut().zip(&self.factors) {
                    let target = c.target(length);
                    let step = target - c.place;
                    c.slope = c.slope - share * (product + c.shift * step);
                    c.place = target - (step - share * step);
                    let pull = Lanes::<C>::each(|l| {
                        let (place, slope) = (c.place[l], c.slope[l]);
                        let is_open =
                            (slope > 0.0) & (place < c.high[l]) | (slope < 0.0) & (place > c.low[l]);
                        if is_open { slope } else { 0.0 }
                    });
                    energy += pull * c.inverse * pull;
                    overlap += pull * c.inverse * c.pull;
                    largest = largest.max(pull * pull);
                    c.pull = pull;
                }
                [energy, overlap, largest]
            },
        )
    }

    /// Sets d ← fresh · M⁻¹p + carried · d, where a place at an end carries nothing.
    ///
    /// Gives dᵀp, the penalty's dᵀSd, and dᵀd.
    pub fn turn(&mut self, fresh: Lanes<C>, carried: Lanes<C>) -> [Lanes<C>; 3] {
        widest(
            #[inline(always)]
            || {
                let [mut gain, mut curvature, mut square] = [Lanes::default(); 3];
                for (c, factor) in self.coordinates.iter_mut().zip(&mut self.factors) {
                    let is_inside = |l: usize| (c.place[l] > c.low[l]) & (c.place[l] < c.high[l]);
                    let old = Lanes::each(|l| if is_inside(l) { c.direction[l] } else { 0.0 });
                    c.direction = fresh * c.inverse * c.pull + carried * old;
                    gain += c.direction * c.pull;
                    curvature += c.shift * c.direction * c.direction;
                    square += c.direction * c.direction;
                    *factor = c.direction;
                }
                self.gather_factors();
                [gain, curvature, square]
            },
        )
    }

    /// Leaves in the factors what the box takes from a step of this `length`. Gives the gain and the penalty's
    /// curvature along the step that remains.
    pub fn clip(&mut self, length: Lanes<C>) -> [Lanes<C>; 2] {
        widest(
            #[inline(always)]
            || {
                let [mut gain, mut curvature] = [Lanes::default(); 2];
                for (c, factor) in self.coordinates.iter().zip(&mut self.factors) {
                    let target = c.target(length);
                    let step = target - c.place;
                    gain += step * c.pull;
                    curvature += c.shift * step * step;
                    *factor = target - (c.place + length * c.direction);
                }
                self.gather_factors();
                [gain, curvature]
            },
        )
    }

    /// Writes one lane's places into its coefficients, of which each output has `stride`.
    pub fn write(&self, (lane, model): (usize, &Model), stride: usize, beta: &mut [f64]) {
        let (mut axes, mut places) = (Vec::new(), Vec::new());
        for (at, &j) in self.which.iter().enumerate() {
            let first = self.outputs.start * stride + j;
            model.axes((first, stride), self.outputs.len(), &mut axes);
            places.clear();
            for (c, axis) in self.coordinates[at..].iter().step_by(self.which.len()).zip(&axes) {
                places.push(match c.place[lane] {
                    0.0 => axis.start,
                    place if place <= c.low[lane] => axis.ends.0,
                    place if place >= c.high[lane] => axis.ends.1,
                    place => {
                        (axis.start + f64::from(place) * model.violation).max(axis.ends.0).min(axis.ends.1)
                    }
                });
            }
            unfold(&axes, &mut places);
            beta[first..]
                .iter_mut()
                .step_by(stride)
                .zip(&places)
                .for_each(|(beta, place)| *beta = place + 0.0);
        }
    }
}
