//! Seeded inputs for the kernels. The equivalence suite and the benchmarks include this file too.

#![allow(dead_code, reason = "each program that includes this file uses a part of it")]

use nalgebra::DMatrix;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rayon::prelude::*;
use shrink_core::backend::{Curvature, Descent, Frame, Sample, Strength, Term};

/// Standard normal cells, the same at any number of threads.
pub fn normal(rows: usize, columns: usize, seed: u64) -> DMatrix<f64> {
    normal_about(0.0, rows, columns, seed)
}

fn normal_about(mean: f64, rows: usize, columns: usize, seed: u64) -> DMatrix<f64> {
    let mut values = vec![0.0; rows * columns];
    values.par_chunks_mut(1 << 16).enumerate().for_each(|(index, values)| {
        let mut generator = Xoshiro256PlusPlus::seed_from_u64(seed ^ (index as u64) << 32);
        values.fill_with(|| mean + generator.sample::<f64, _>(StandardNormal));
    });
    DMatrix::from_vec(rows, columns, values)
}

/// Predictors far from zero, which `f32` could not multiply unshifted, with a response and weights.
pub struct Data {
    pub x: DMatrix<f64>,
    pub response: Vec<f64>,
    pub roots: Vec<f64>,
    pub all: Vec<usize>,
    pub frame: Frame,
}

/// Some rows, and any weights of their own.
pub struct Group {
    rows: Vec<usize>,
    roots: Option<Vec<f64>>,
}

impl Data {
    pub fn new(n: usize, p: usize) -> Self {
        Self::seeded(n, p, 0)
    }

    pub fn seeded(n: usize, p: usize, seed: u64) -> Self {
        Self {
            x: normal_about(1000.0, n, p, seed ^ 1),
            response: normal_about(1000.0, n, 1, seed ^ 2).data.into(),
            roots: normal(n, 1, seed ^ 3).abs().data.into(),
            all: (0..n).collect(),
            frame: frame(p, 0),
        }
    }

    /// All rows, weighted.
    pub fn sample(&self) -> Sample<'_> {
        Sample { rows: &self.all, roots: Some(&self.roots), response: &self.response, frame: &self.frame }
    }

    /// All rows, unweighted.
    pub fn plain(&self) -> Sample<'_> {
        Sample { roots: None, ..self.sample() }
    }

    /// Interleaved folds without weights.
    pub fn folds(&self, count: usize) -> Vec<Group> {
        let fold = |fold| Group { rows: (fold..self.all.len()).step_by(count).collect(), roots: None };
        (0..count).map(fold).collect()
    }

    /// Replicates that each reweight about as many of the rows as a bootstrap does.
    pub fn draws(&self, count: usize) -> Vec<Group> {
        let draw = |index| {
            let roots: Vec<f64> = normal_about(0.34, self.all.len(), 1, 10 + index as u64).data.into();
            Group {
                rows: self.all.iter().copied().filter(|&row| roots[row] > 0.0).collect(),
                roots: Some(roots),
            }
        };
        (0..count).into_par_iter().map(draw).collect()
    }

    pub fn samples<'a>(&'a self, groups: &'a [Group]) -> Vec<Sample<'a>> {
        let sample =
            |Group { rows, roots }: &'a Group| Sample { rows, roots: roots.as_deref(), ..self.sample() };
        groups.iter().map(sample).collect()
    }
}

/// One of several frames that suit [`Data`].
pub fn frame(p: usize, variant: usize) -> Frame {
    Frame {
        shift: (0..=p).map(|j| 999.7 + 0.1 * ((j + variant) % 7) as f64).collect(),
        scale: (0..=p).map(|j| [0.5, 1.0, 4.0][(j + variant) % 3]).collect(),
    }
}

/// A problem for descent, with correlations ρ^|i − j| and a mix of penalties and bounds.
pub struct Case {
    pub gram: DMatrix<f64>,
    pub linear: Vec<f64>,
    pub terms: Vec<Term>,
    pub strengths: Vec<Strength>,
    pub start: Vec<f64>,
}

impl Case {
    pub fn new(p: usize, correlation: f64, strengths: i32) -> Self {
        Self::seeded(p, correlation, strengths, 6)
    }

    pub fn seeded(p: usize, correlation: f64, strengths: i32, seed: u64) -> Self {
        // Powers that underflow would only measure how slowly a processor multiplies subnormal numbers.
        let power = |distance| Some(correlation.powi(distance as i32)).filter(|power| power.abs() > 1e-20);
        let powers: Vec<f64> = (0..p).map(|distance| power(distance).unwrap_or(0.0)).collect();
        let gram = DMatrix::from_fn(p, p, |i, j| powers[i.abs_diff(j)]);
        let term = |j: usize| match j % 7 {
            1 => Term { lower: 0.0, ..Term::PLAIN },
            3 => Term { lower: 0.01, upper: 0.1, ..Term::PLAIN },
            4 => Term { lasso: 0.0, ridge: 2.0, ..Term::PLAIN },
            _ => Term::PLAIN,
        };
        let terms: Vec<_> = (0..p).map(term).collect();
        // However many strengths there are, they span no more than four decades.
        let ratio = 0.6f64.max(1e-4f64.powf(1.0 / f64::from(strengths)));
        Self {
            linear: (&gram * normal(p, 1, seed) / 4.0).data.into(),
            gram,
            strengths: (0..strengths)
                .map(|s| Strength { l1: 0.3 * ratio.powi(s), l2: 0.01 * ratio.powi(s) })
                .collect(),
            start: terms.iter().map(|term| 0.2f64.clamp(term.lower, term.upper)).collect(),
            terms,
        }
    }

    /// Thousands of sweeps, each of some hundred passes through loops.
    pub fn slow(seed: u64) -> Self {
        let strengths = vec![Strength { l1: 1e-6, l2: 0.0 }];
        Self { strengths, terms: vec![Term::PLAIN; 50], ..Self::seeded(50, 0.98, 1, seed) }
    }

    pub fn problem(&self) -> Descent<'_> {
        let Self { gram, linear, terms, strengths, start } = self;
        let curvature = Curvature::Gram(gram);
        Descent { curvature, linear, terms, strengths, start, tolerance: 1e-12, max_sweeps: 100_000 }
    }
}
