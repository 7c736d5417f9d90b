//! Penalised fits, in the data's own units.

use serde::{Deserialize, Deserializer, Serialize};

use crate::{Device, Error, Family, Linear, Matrix, Result};

/// One penalised fit, with the evidence that it is right. Its coefficients and predictions are those of a [`Linear`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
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

/// A model as it is read.
#[derive(Deserialize)]
#[serde(rename = "Model")]
struct Unchecked {
    linear: Linear,
    family: Family,
    alpha: f64,
    gamma: f64,
    lambda: f64,
    deviance_ratio: f64,
    kkt: f64,
    converged: bool,
    unique: bool,
}

impl TryFrom<Unchecked> for Model {
    type Error = Error;

    fn try_from(read: Unchecked) -> Result<Self> {
        let Unchecked { linear, family, alpha, gamma, lambda, deviance_ratio, kkt, converged, unique } = read;
        let has_its_outputs = match family {
            Family::Gaussian => true,
            Family::Binomial | Family::Poisson => linear.outputs() == 1,
            Family::Multinomial => linear.outputs() > 1,
        };
        let are_shares = [alpha, gamma].iter().all(|share| (0.0..=1.0).contains(share));
        match has_its_outputs && are_shares && lambda >= 0.0 && kkt >= 0.0 && !deviance_ratio.is_nan() {
            true => Ok(Self { linear, family, alpha, gamma, lambda, deviance_ratio, kkt, converged, unique }),
            false => Err(Error::Malformed("the model is damaged")),
        }
    }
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
            false => Err(Error::Unsupported(format!("a {} model has no classes", self.family))),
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
    #[serde(deserialize_with = "alike")]
    models: Vec<Model>,
    device: Device,
}

fn alike<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Vec<Model>, D::Error> {
    let models = Vec::<Model>::deserialize(deserializer)?;
    let shape = |model: &Model| (model.family, model.predictors(), model.outputs());
    match models.first().is_some_and(|first| models.iter().all(|model| shape(model) == shape(first))) {
        true => Ok(models),
        false => Err(serde::de::Error::custom("a path needs a model, and all of one family and shape")),
    }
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
