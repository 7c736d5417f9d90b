//! The columns of wide data that are likely to matter soon.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::Training;
use crate::Result;
use crate::backend::{ColumnReader, Columns, Curvature};
use crate::data::matrix::Storage;
use crate::linalg::column;
use crate::solve::columns::Column;
use crate::solve::solver::retain_marked;

/// The cells that one task copies.
const RUN: usize = 1 << 14;

/// Standardized copies of some columns, on the training rows alone. Empty where the training set has a Gram matrix.
#[derive(Debug, Default)]
pub(super) struct WorkingSet {
    /// The predictor behind each column.
    pub predictors: Vec<usize>,
    pub columns: Columns,
    /// The columns' products, where they are few beside the rows and the loss is one response's squares.
    pub gram: Option<DMatrix<f64>>,
    response: Vec<f64>,
}

impl WorkingSet {
    pub fn new(training: &Training) -> Result<Self> {
        if training.gram.is_some() { Ok(Self::default()) } else { Self::empty(training) }
    }

    /// A set that is ready for columns, whether or not there is a Gram matrix.
    pub fn empty(training: &Training) -> Result<Self> {
        let (x, sample) = (training.problem()?.x(), training.sample()?);
        let mut ones = vec![0.0; sample.rows.len()];
        sample.gather(x, &[x.columns() + 1], 1, &mut ones);
        ones.iter_mut().for_each(|root| *root /= training.weight.sqrt());
        let columns = Columns { columns: Vec::new(), ones, sparse: x.dense().is_none() };
        Ok(Self {
            predictors: Vec::new(),
            columns,
            gram: None,
            response: training.dense_columns(&[x.columns()])?.data.into(),
        })
    }

    /// A copy of every column.
    pub fn of_all(training: &Training) -> Result<Self> {
        let mut set = Self::empty(training)?;
        set.extend(training, &(0..training.linear.len()).collect::<Vec<_>>(), 1)?;
        Ok(set)
    }

    /// Copies in the ascending predictors `new`. `sharing` working sets share the memory budget.
    pub fn extend(&mut self, training: &Training, new: &[usize], sharing: usize) -> Result<()> {
        let (x, sample) = (training.problem()?.x(), training.sample()?);
        let bytes = |&j: &usize| match &x.storage {
            Storage::Dense(_) => 8 * sample.rows.len() as u64,
            Storage::Sparse(sparse) => 12 * sparse.stored_in(j) as u64 + 256,
        };
        let needed = self.predictors.iter().chain(new).map(bytes).sum::<u64>() * sharing as u64;
        training.engine.reserve("the columns that the models use", needed)?;

        let reader = ColumnReader::new(x, sample);
        let copy = |new: &[usize]| -> Result<Vec<Column>> {
            let dense: Vec<usize> = new.iter().copied().filter(|&j| !reader.is_sparse(j)).collect();
            let dense =
                if dense.is_empty() { DMatrix::zeros(1, 0) } else { training.dense_columns(&dense)? };
            let mut dense = dense.as_slice().chunks(dense.nrows());
            let (mut positions, mut values) = (Vec::new(), Vec::new());
            let copy_one = |&j: &usize| {
                if let Some(values) = (!reader.is_sparse(j)).then(|| dense.next()).flatten() {
                    return Column { positions: None, values: values.into(), centre: 0.0 };
                }
                let inverse = if training.norm[j] > 0.0 { training.norm[j].recip() } else { 0.0 };
                let scale = inverse / training.weight.sqrt();
                positions.clear();
                values.clear();
                reader.visit(j, |k, value| {
                    positions.push(k as u32);
                    values.push(value * scale);
                });
                let centre = training.centre[j] * inverse;
                Column { positions: Some(positions[..].into()), values: values[..].into(), centre }
            };
            Ok(new.iter().map(copy_one).collect())
        };
        let copies: Result<Vec<_>> =
            new.par_chunks((RUN / sample.rows.len()).clamp(8, 64)).map(copy).collect();
        self.columns.columns.extend(copies?.into_iter().flatten());
        self.predictors.extend(new);
        let is_tall = !self.columns.sparse && sample.rows.len() >= (4 * self.predictors.len()).max(2000);
        self.gram = (is_tall && training.engine.is_least_squares()).then(|| self.grown_gram());
        Ok(())
    }

    pub fn curvature(&self) -> Curvature<'_> {
        self.gram.as_ref().map_or(Curvature::Columns(&self.columns), Curvature::Gram)
    }

    fn grown_gram(&mut self) -> DMatrix<f64> {
        let (all, mut gram): (Vec<usize>, _) =
            ((0..self.predictors.len()).collect(), self.gram.take().unwrap_or_default());
        let known = gram.nrows();
        gram.resize_mut(all.len(), all.len(), 0.0);
        for new in all[known..].chunks(48) {
            let mut products: Vec<Vec<f64>> = new.iter().map(|&j| vec![0.0; j]).collect();
            Curvature::Columns(&self.columns).block((&all[..new[new.len() - 1]], new), &mut products);
            for (&j, products) in new.iter().zip(products) {
                for (i, product) in products.into_iter().chain([1.0]).enumerate() {
                    (gram[(i, j)], gram[(j, i)]) = (product, product);
                }
            }
        }
        gram
    }

    pub fn retain(&mut self, keep: &[bool]) {
        retain_marked(&mut self.predictors, keep);
        retain_marked(&mut self.columns.columns, keep);
        let kept: Vec<usize> = (0..keep.len()).filter(|&at| keep[at]).collect();
        self.gram = self.gram.take().map(|gram| Curvature::Gram(&gram).square(&kept));
    }

    /// The gradients Zᵀr and the residuals r = y − Zβ, for each column of `beta`.
    pub fn gradients(&self, beta: &DMatrix<f64>) -> (DMatrix<f64>, DMatrix<f64>) {
        let (size, count) = beta.shape();
        let mut residuals = self.columns.times(&(0..count).map(|i| column(beta, i)).collect::<Vec<_>>());
        for residuals in residuals.chunks_mut(self.response.len()) {
            residuals.iter_mut().zip(&self.response).for_each(|(fitted, y)| *fitted = y - *fitted);
        }
        let gradients = DMatrix::from_vec(
            size + 1,
            count,
            self.columns.products_with(&(0..size).collect::<Vec<_>>(), &residuals),
        );
        (gradients.remove_row(size), DMatrix::from_vec(self.response.len(), count, residuals))
    }
}
