use shrink_core::Linear;

use crate::Result;
use crate::error::{check_length, check_not_negative};

/// What a figure must know of the data, beside a result: the names of its columns.
#[derive(Clone, Debug)]
#[must_use]
pub struct Columns<'a> {
    pub(crate) names: Vec<&'a str>,
    outputs: Option<Vec<&'a str>>,
    scales: Option<&'a [f64]>,
}

impl<'a> Columns<'a> {
    /// A name for each predictor.
    pub fn new(names: &'a [impl AsRef<str>]) -> Self {
        Self { names: names.iter().map(AsRef::as_ref).collect(), outputs: None, scales: None }
    }

    /// A name for each class or response, for models that have several. Otherwise they are numbered from 0.
    pub fn outputs(self, names: &'a [impl AsRef<str>]) -> Self {
        Self { outputs: Some(names.iter().map(AsRef::as_ref).collect()), ..self }
    }

    /// Each predictor's standard deviation. Coefficients are multiplied by it, so that they can be compared.
    pub fn scales(self, scales: &'a [f64]) -> Self {
        Self { scales: Some(scales), ..self }
    }

    /// Refuses columns that are not those of the model.
    pub(crate) fn check(&self, model: &Linear) -> Result<()> {
        check_length("the list of predictors' names", model.predictors(), self.names.len())?;
        if let Some(outputs) = self.outputs.as_ref().filter(|_| model.outputs() > 1) {
            check_length("the list of outputs' names", model.outputs(), outputs.len())?;
        }
        let Some(scales) = self.scales else { return Ok(()) };
        check_length("the list of scales", model.predictors(), scales.len())?;
        check_not_negative("a predictor's scale", scales.iter().copied())
    }

    pub(crate) fn output(&self, output: usize) -> String {
        self.outputs.as_ref().map_or_else(|| format!("Output {output}"), |names| names[output].to_owned())
    }

    /// A coefficient as it is drawn.
    pub(crate) fn scaled(&self, column: usize, value: f64) -> f64 {
        self.scales.map_or(value, |scales| value * scales[column])
    }

    /// The title of an axis of coefficients.
    pub(crate) fn quantity(&self) -> &'static str {
        if self.scales.is_some() { "Standardized coefficient" } else { "Coefficient" }
    }
}
