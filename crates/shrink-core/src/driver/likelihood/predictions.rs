//! What models of a likelihood or of several responses say about rows.

use nalgebra::DMatrix;

use super::super::Training;
use crate::backend::Sample;
use crate::{Linear, Result};

impl Training<'_> {
    /// The links of `models` on some rows, offsets included: a column for each output of each model.
    pub fn links(&self, models: &[&Linear], rows: &[usize]) -> Result<DMatrix<f64>> {
        let (problem, projection) = (self.problem()?, self.projection_of(models));
        let sample = Sample { roots: None, ..problem.sample(rows, &self.frame) };
        let mut links = self.engine.rows()?.1.combine(sample, &projection.columns, &projection.factors)?;
        let offsets = problem.offsets_of(rows, self.engine.outputs);
        links.iter_mut().zip(offsets.iter().cycle()).for_each(|(link, offset)| *link += offset);
        Ok(links)
    }

    /// The roots of the rows' deviances, over the response's scale: a column for each model.
    pub(in super::super) fn deviance_residuals(
        &self,
        models: &[&Linear],
        rows: &[usize],
    ) -> Result<DMatrix<f64>> {
        let (problem, scale) = (self.problem()?, self.response_scale());
        let deviances = self.engine.settings.family.deviances(
            problem,
            rows,
            self.links(models, rows)?,
            self.engine.outputs,
        );
        Ok(deviances.map(|deviance| deviance.sqrt() / scale))
    }
}
