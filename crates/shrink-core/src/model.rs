//! Penalised fits, in the data's own units.

use serde::{Deserialize, Serialize};

use crate::{Device, Family, Linear, Matrix, Result};

/// One penalised fit, with the evidence that it is right. Its coefficients and predictions are those of a [`Linear`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub(crate) linear: Linear,
    pub(crate) family: Family,
    pub(crate) alpha: f64,
    pub(crate) gamma: f64,
    pub(crate) lambda: f64,
    pub(crate) deviance_ratio: f64,
    pub(crate) kkt: f64,
    pub(crate) converged: bool,
    pub(crate) unique: bool,
}

impl std::ops::Deref for Model {
    type Target = Linear;

    fn deref(&self) -> &Linear {
        &self.linear
    }
}

impl Model {
    /// The distribution of the response.
    pub fn family(&self) -> Family {
        self.family
    }

    /// Each row's expected response: the probability of the event or of each class, or the mean.
    ///
    /// With an offset, add it to what [`predict`](Linear::predict) gives, and call [`Family::to_mean`].
    pub fn predict_mean<'a>(&self, x: impl Into<Matrix<'a>>) -> Result<Vec<f64>> {
        let mut values = self.predict(x)?;
        self.family.to_mean(&mut values, self.outputs());
        Ok(values)
    }

    /// Each row's most likely class, for the binomial and multinomial families.
    pub fn predict_class<'a>(&self, x: impl Into<Matrix<'a>>) -> Result<Vec<usize>> {
        match self.family.has_classes() {
            true => Ok(self.family.classes(&self.predict(x)?, self.outputs())),
            false => Err(crate::Error::Unsupported(format!("a {} model has no classes", self.family))),
        }
    }

    /// The mix of the penalty: 0 is ridge and 1 is the lasso.
    pub fn alpha(&self) -> f64 {
        self.alpha
    }

    /// The strength of the penalty.
    pub fn lambda(&self) -> f64 {
        self.lambda
    }

    /// The share of the penalised fit in a [relaxed](crate::ElasticNet::relaxed) model, and otherwise 1.
    pub fn gamma(&self) -> f64 {
        self.gamma
    }

    /// The share of the null deviance that the model explains: R² for the gaussian family, and 0 if there is none.
    pub fn deviance_ratio(&self) -> f64 {
        self.deviance_ratio
    }

    /// The largest violation of the optimality conditions on the standardized problem, relative to λ.
    ///
    /// Where λ is below 1e-4 of the largest gradient of the empty model, it is relative to that instead.
    pub fn kkt(&self) -> f64 {
        self.kkt
    }

    /// Whether [`kkt`](Self::kkt) is within the tolerance.
    pub fn converged(&self) -> bool {
        self.converged
    }

    /// False where predictors that bear no penalty depend on each other to within rounding, so that other
    /// coefficients would fit as well.
    ///
    /// At λ = 0, ridge then gives the fit of least norm, and other α give any one.
    pub fn is_unique(&self) -> bool {
        self.unique
    }
}

/// The models at each λ, largest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Path {
    models: Vec<Model>,
    device: Device,
}

impl Path {
    #[doc(hidden)]
    pub fn new(models: Vec<Model>, device: Device) -> Self {
        Self { models, device }
    }

    /// The models, largest λ first. There is at least one.
    pub fn models(&self) -> &[Model] {
        &self.models
    }

    /// Whether every model is within the tolerance.
    pub fn converged(&self) -> bool {
        self.models.iter().all(Model::converged)
    }

    /// The largest [`Model::kkt`] of the models.
    pub fn kkt(&self) -> f64 {
        self.models.iter().map(Model::kkt).fold(0.0, f64::max)
    }

    /// Where the path was computed.
    pub fn device(&self) -> &Device {
        &self.device
    }
}
