//! Seeded regression problems. Each column has its own random stream, so the thread count changes nothing.

mod response;

use nalgebra::{DMatrix, DMatrixView};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{SliceRandom, index};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rayon::prelude::*;

pub use response::{Family, Response};

/// What the columns hold, and how they relate to each other. They are Gaussian unless stated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Structure {
    /// Columns i and j have correlation ρ^|i − j|.
    Autoregressive(f64),
    /// Every pair of columns has correlation ρ.
    Equicorrelated(f64),
    /// Independent columns with this share of their entries filled.
    Sparse(f64),
    /// Independent factors of five equally likely levels, as four columns of 0 and 1 each.
    Indicators,
    /// 0, 1 or 2, cut from columns with AR(1) correlation 0.8. From 12% to 50% of a column is not 0.
    Genotypes,
}

/// Everything that determines a design, and the seed of its response.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recipe {
    pub rows: usize,
    pub columns: usize,
    pub structure: Structure,
    pub seed: u64,
}

/// The entries of X. Gaussian columns have unit deviation, and dense ones have mean 0.
pub enum Entries {
    ColumnMajor(Vec<f64>),
    Csc { starts: Vec<usize>, rows: Vec<usize>, values: Vec<f64> },
}

/// A design and its response.
pub struct Data {
    pub rows: usize,
    pub columns: usize,
    pub x: Entries,
    pub family: Family,
    /// Numbers, class numbers, or response after response.
    pub y: Vec<f64>,
    pub weights: Option<Vec<f64>>,
    /// Only counts have one.
    pub offset: Option<Vec<f64>>,
    /// The true coefficients, up to a factor, with a column for each output.
    pub truth: DMatrix<f64>,
}

/// What a random stream is for.
enum Stream {
    Column(usize),
    CommonFactor,
    Response,
    Folds,
}

impl Recipe {
    /// Draws X and a gaussian response.
    pub fn generate(&self) -> Data {
        self.generate_with(Response::default())
    }

    /// Draws X, and then `response`.
    pub fn generate_with(&self, response: Response) -> Data {
        let Self { rows, columns, .. } = *self;
        let x = match self.structure {
            Structure::Autoregressive(rho) => Entries::ColumnMajor(self.autoregressive(rho)),
            Structure::Equicorrelated(rho) => Entries::ColumnMajor(self.dense(|x| {
                // x_j = √ρ f + √(1 − ρ) e_j
                let factor = normals(&mut self.stream(Stream::CommonFactor), rows);
                x.par_chunks_mut(rows).for_each(|column| blend(column, &factor, rho.sqrt()));
            })),
            Structure::Sparse(share) => self.sparse(share),
            Structure::Indicators => self.redrawn(vec![0.0; rows * columns], |j, column| {
                let mut rng = self.stream(Stream::Column(j / 4));
                column.fill_with(|| f64::from(rng.random_range(0..5) == j % 4));
            }),
            Structure::Genotypes => self.redrawn(self.autoregressive(0.8), |j, column| {
                let cut = 0.2 * (j % 7) as f64;
                column.iter_mut().for_each(|z| *z = f64::from(*z > cut) + f64::from(*z > cut + 1.1));
            }),
        };
        let mut data = Data::of(rows, columns, x);
        response.draw(&mut data, &mut self.stream(Stream::Response));
        data
    }

    /// A fold from 0 to `count` − 1 for each row, shuffled, with sizes as equal as can be.
    pub fn folds(&self, count: usize) -> Vec<usize> {
        let mut folds: Vec<_> = (0..self.rows).map(|i| i % count).collect();
        folds.shuffle(&mut self.stream(Stream::Folds));
        folds
    }

    fn autoregressive(&self, rho: f64) -> Vec<f64> {
        self.dense(|x| {
            // x_j = ρ x_(j−1) + √(1 − ρ²) e_j
            for j in 1..self.columns {
                let (before, after) = x.split_at_mut(j * self.rows);
                blend(&mut after[..self.rows], &before[(j - 1) * self.rows..], rho);
            }
        })
    }

    fn redrawn(&self, mut x: Vec<f64>, redraw: impl Fn(usize, &mut [f64]) + Sync) -> Entries {
        x.par_chunks_mut(self.rows).enumerate().for_each(|(j, column)| redraw(j, column));
        Entries::ColumnMajor(x)
    }

    fn dense(&self, correlate: impl FnOnce(&mut [f64])) -> Vec<f64> {
        let mut x = vec![0.0; self.rows * self.columns];
        x.par_chunks_mut(self.rows).enumerate().for_each(|(j, column)| {
            let mut rng = self.stream(Stream::Column(j));
            column.fill_with(|| rng.sample(StandardNormal));
        });
        correlate(&mut x);
        x.par_chunks_mut(self.rows).for_each(|column| {
            let (mean, deviation) = mean_and_deviation(column, self.rows);
            column.iter_mut().for_each(|value| *value = (*value - mean) / deviation);
        });
        x
    }

    fn sparse(&self, share: f64) -> Entries {
        let filled = ((share * self.rows as f64).round() as usize).clamp(1, self.rows);
        let column = |j| {
            let mut rng = self.stream(Stream::Column(j));
            let mut rows = index::sample(&mut rng, self.rows, filled).into_vec();
            rows.sort_unstable();
            let values = normals(&mut rng, filled);
            let (_, deviation) = mean_and_deviation(&values, self.rows);
            rows.into_iter().zip(values.into_iter().map(move |value| value / deviation))
        };
        let (rows, values) = (0..self.columns).into_par_iter().flat_map_iter(column).unzip();
        Entries::Csc { starts: (0..=self.columns).map(|j| j * filled).collect(), rows, values }
    }

    fn stream(&self, stream: Stream) -> Xoshiro256PlusPlus {
        let number = match stream {
            Stream::CommonFactor => 0,
            Stream::Response => 1,
            Stream::Folds => 2,
            Stream::Column(j) => 3 + j as u64,
        };
        // Scrambled first, or neighbouring seeds would share columns.
        let base: u64 = Xoshiro256PlusPlus::seed_from_u64(self.seed).random();
        Xoshiro256PlusPlus::seed_from_u64(base.wrapping_add(number))
    }
}

impl Data {
    /// A design with no response yet.
    pub fn of(rows: usize, columns: usize, x: Entries) -> Self {
        let truth = DMatrix::zeros(columns, 0);
        Self { rows, columns, x, family: Family::Gaussian, y: Vec::new(), weights: None, offset: None, truth }
    }

    /// The stored values of column `j`, with their rows.
    pub fn column(&self, j: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let (rows, values) = match &self.x {
            Entries::ColumnMajor(values) => (None, &values[j * self.rows..][..self.rows]),
            Entries::Csc { starts, rows, values } => {
                (Some(&rows[starts[j]..]), &values[starts[j]..starts[j + 1]])
            }
        };
        values.iter().enumerate().map(move |(at, &value)| (rows.map_or(at, |rows| rows[at]), value))
    }

    /// The true coefficients of the first output that are not 0, with their columns.
    pub fn true_slopes(&self) -> impl Iterator<Item = (usize, f64)> {
        self.truth.iter().copied().take(self.columns).enumerate().filter(|&(_, slope)| slope != 0.0)
    }

    /// Rounds X, so that a tool that gets fewer digits has the same problem.
    pub fn round(&mut self, round: fn(f64) -> f64) {
        let (Entries::ColumnMajor(values) | Entries::Csc { values, .. }) = &mut self.x;
        values.iter_mut().for_each(|value| *value = round(*value));
    }

    /// X·B
    pub fn times(&self, b: &DMatrix<f64>) -> DMatrix<f64> {
        match &self.x {
            Entries::ColumnMajor(values) => DMatrixView::from_slice(values, self.rows, self.columns) * b,
            Entries::Csc { starts, rows, values } => {
                let mut product = DMatrix::zeros(self.rows, b.ncols());
                for (mut out, b) in product.column_iter_mut().zip(b.column_iter()) {
                    for j in (0..self.columns).filter(|&j| b[j] != 0.0) {
                        (starts[j]..starts[j + 1]).for_each(|at| out[rows[at]] += values[at] * b[j]);
                    }
                }
                product
            }
        }
    }

    /// Rᵀ·X
    pub fn correlate(&self, r: &DMatrix<f64>) -> DMatrix<f64> {
        match &self.x {
            Entries::ColumnMajor(values) => {
                r.transpose() * DMatrixView::from_slice(values, self.rows, self.columns)
            }
            Entries::Csc { starts, rows, values } => DMatrix::from_fn(r.ncols(), self.columns, |k, j| {
                (starts[j]..starts[j + 1]).map(|at| values[at] * r[(rows[at], k)]).sum()
            }),
        }
    }

    /// A copy of a dense X in either order, with each entry converted.
    pub fn copy<T: Send>(&self, row_major: bool, convert: fn(f64) -> T) -> Option<Vec<T>> {
        let Entries::ColumnMajor(values) = &self.x else {
            return None;
        };
        let source = |at| {
            if row_major { at % self.columns * self.rows + at / self.columns } else { at }
        };
        Some((0..values.len()).into_par_iter().map(|at| convert(values[source(at)])).collect())
    }

    /// The size of X in memory.
    pub fn bytes(&self) -> usize {
        match &self.x {
            Entries::ColumnMajor(values) => size_of_val(&values[..]),
            Entries::Csc { starts, rows, values } => {
                size_of_val(&starts[..]) + size_of_val(&rows[..]) + size_of_val(&values[..])
            }
        }
    }
}

/// The mean and deviation (divisor n) of `stored` padded with zeros to length `n`.
fn mean_and_deviation(stored: &[f64], n: usize) -> (f64, f64) {
    let mean = stored.iter().sum::<f64>() / n as f64;
    let squares: f64 = stored.iter().map(|value| (value - mean).powi(2)).sum();
    (mean, ((squares + (n - stored.len()) as f64 * mean * mean) / n as f64).sqrt())
}

fn normals(rng: &mut Xoshiro256PlusPlus, count: usize) -> Vec<f64> {
    (0..count).map(|_| rng.sample(StandardNormal)).collect()
}

/// Gives `column` the correlation `rho` with `other`, keeping unit variance.
fn blend(column: &mut [f64], other: &[f64], rho: f64) {
    let own = (1.0 - rho * rho).sqrt();
    column.iter_mut().zip(other).for_each(|(value, other)| *value = rho * other + own * *value);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_have_the_stated_correlations() {
        for (structure, expected) in [
            (Structure::Autoregressive(0.5), [1.0, 0.5, 0.25]),
            (Structure::Equicorrelated(0.95), [1.0, 0.95, 0.95]),
            (Structure::Sparse(0.1), [1.0, 0.0, 0.0]),
        ] {
            let data = Recipe { rows: 40_000, columns: 3, structure, seed: 1 }.generate();
            let gram = data.correlate(&data.times(&DMatrix::identity(3, 3))) / 40_000.0;
            for (found, expected) in gram.column(0).iter().zip(expected) {
                assert!((found - expected).abs() < 0.02, "{structure:?}: {found} for {expected}");
            }
        }
    }
}
