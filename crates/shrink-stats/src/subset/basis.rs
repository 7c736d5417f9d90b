//! Least squares on a growing list of columns, by Gram-Schmidt.

use nalgebra::DVector;

/// A column of length 1 depends on others if they leave no more than this length of it.
pub(super) const DEPENDENT: f64 = 1e-9;

/// A fit is exact if it leaves no more than this share of the total sum of squares.
pub(super) const EXACT: f64 = 1e-26;

/// One figure beats another only by more than this share, so that rounding does not settle ties.
pub(super) const TIE: f64 = 1e-12;

/// Least squares on standardized columns.
#[derive(Clone)]
pub(super) struct Fit {
    pub columns: Vec<usize>,
    /// One for each of `columns`.
    pub beta: Vec<f64>,
    /// The share of the total sum of squares that is left.
    pub rss: f64,
}

/// QR of the columns so far.
pub(super) struct Basis {
    pub columns: Vec<usize>,
    /// The columns of Q.
    pub directions: Vec<DVector<f64>>,
    /// The columns of R, down to the diagonal.
    pub triangle: Vec<Vec<f64>>,
    /// Qᵀy.
    pub explained: Vec<f64>,
    pub residual: DVector<f64>,
}

impl Basis {
    pub fn new(response: DVector<f64>) -> Self {
        Self { columns: vec![], directions: vec![], triangle: vec![], explained: vec![], residual: response }
    }

    /// Takes from `column` its part within the basis, and gives the coordinates of that part.
    pub fn reduce(&self, column: &mut DVector<f64>) -> Vec<f64> {
        let mut coordinates = vec![0.0; self.directions.len()];
        // The second pass removes the rounding of the first, which matters only after cancellation.
        for _ in 0..2 {
            let before = column.norm_squared();
            for (coordinate, direction) in coordinates.iter_mut().zip(&self.directions) {
                let along = direction.dot(column);
                column.axpy(-along, direction, 1.0);
                *coordinate += along;
            }
            if column.norm_squared() > 0.25 * before {
                break;
            }
        }
        coordinates
    }

    /// Adds predictor `j`, unless it depends on those before it. Says whether it did.
    pub fn push(&mut self, j: usize, mut column: DVector<f64>) -> bool {
        let mut coordinates = self.reduce(&mut column);
        let length = column.norm();
        if length <= DEPENDENT {
            return false;
        }
        column /= length;
        coordinates.push(length);
        let along = column.dot(&self.residual);
        self.residual.axpy(-along, &column, 1.0);
        self.columns.push(j);
        self.directions.push(column);
        self.triangle.push(coordinates);
        self.explained.push(along);
        true
    }

    /// The coefficients of the leading columns that make the vector with these coordinates: R⁻¹ · coordinates.
    pub fn solve(&self, mut coordinates: Vec<f64>) -> Vec<f64> {
        for (at, column) in self.triangle[..coordinates.len()].iter().enumerate().rev() {
            let beta = coordinates[at] / column[at];
            coordinates[at] = beta;
            coordinates[..at].iter_mut().zip(column).for_each(|(left, cell)| *left -= beta * cell);
        }
        coordinates
    }

    /// The fit on all columns so far.
    pub fn fit(&self) -> Fit {
        let beta = self.solve(self.explained.clone());
        Fit { columns: self.columns.clone(), beta, rss: self.residual.norm_squared() }
    }
}
