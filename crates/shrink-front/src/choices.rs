//! The options that are one word of a few.

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

/// An enum that is read and written as its words, in every front alike.
macro_rules! choice {
    ($(#[$about:meta])* $name:ident { $($(#[$each:meta])* $variant:ident = $word:literal $(| $alias:literal)?,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
        pub enum $name {
            $(
                $(#[$each])*
                #[serde(rename = $word $(, alias = $alias)?)]
                #[cfg_attr(feature = "clap", value(name = $word $(, alias = $alias)?))]
                $variant,
            )*
        }

        impl $name {
            /// The word for it.
            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str(self.word())
            }
        }

        impl std::str::FromStr for $name {
            type Err = serde::de::value::Error;

            fn from_str(word: &str) -> Result<Self, Self::Err> {
                Self::deserialize(word.into_deserializer())
            }
        }
    };
}

choice! {
    /// What a job does.
    Command {
        /// Fits the models along a path of λ
        Fit = "fit",
        /// Chooses α and λ by cross-validation
        Cv = "cv",
        /// Explains a ridge fit
        Ridge = "ridge",
        /// Regresses on principal components
        Pcr = "pcr",
        /// Selects predictors for least squares
        Subset = "subset",
        /// Shows how a model varies under resampling
        Bootstrap = "bootstrap",
        /// Scores all the methods on the same folds
        Compare = "compare",
    }
}

choice! {
    /// What kind of thing the target is.
    Family {
        /// A quantity, or several
        Gaussian = "gaussian",
        /// One of two classes; the second in sorted order is the event
        Binomial = "binomial",
        /// A count
        Poisson = "poisson",
        /// One of several classes
        Multinomial = "multinomial",
    }
}

choice! {
    /// What a λ means.
    LambdaScale {
        /// As in glmnet
        Glmnet = "glmnet",
        /// As in RSS + alpha·lambda·Σ|b| + (1 − alpha)·lambda·Σb²
        Textbook = "textbook",
    }
}

choice! {
    /// How held-out rows are scored.
    Measure {
        /// Mean squared error
        Mse = "mse",
        /// The root of each fold's mean squared error
        Rmse = "rmse",
        /// Mean absolute error
        Mae = "mae",
        /// Mean deviance, which for a gaussian target is mse
        Deviance = "deviance",
        /// The share of rows given the wrong class
        Class = "class",
        /// The area under the ROC curve, for two classes; larger is better
        Auc = "auc",
    }
}

choice! {
    /// How the ridge analysis chooses k.
    Rule {
        /// Generalized cross-validation
        Gcv = "gcv",
        /// Leave-one-out: the least PRESS
        Loo = "loo" | "press",
        /// Cross-validation, by the validation options
        Cv = "cv",
        /// The least estimated mean squared error of the coefficients
        Mse = "mse",
        /// Hoerl, Kennard and Baldwin
        Hkb = "hkb",
        /// Lawless and Wang
        Lw = "lw",
        /// Kibria's mean
        KibriaMean = "kibria-mean",
        /// Kibria's geometric mean
        KibriaGeometric = "kibria-geometric",
        /// Kibria's median
        KibriaMedian = "kibria-median",
    }
}

choice! {
    /// Whose definitions the figures of the ridge analysis follow.
    Convention {
        /// Those that equal R's lm at k = 0
        Standard = "standard",
        /// Those of the R package lmridge
        Lmridge = "lmridge",
    }
}

choice! {
    /// How the subset of each size is found.
    Method {
        /// The least residual sum of squares of each size
        Best = "best",
        /// Add the predictor that helps most, again and again
        Forward = "forward",
        /// Drop the predictor that is missed least, again and again
        Backward = "backward",
    }
}

choice! {
    /// What each replicate of the bootstrap draws with replacement.
    Resample {
        /// Whole rows: the unconditional bootstrap
        Rows = "rows",
        /// Residuals, with the predictors held fixed: the conditional bootstrap
        Residuals = "residuals",
    }
}

choice! {
    /// Where the work runs.
    Backend {
        /// A hardware GPU for large work, and otherwise the CPU
        Auto = "auto",
        /// The CPU
        Cpu = "cpu",
        /// The GPU, even a software one
        Gpu = "gpu",
    }
}

choice! {
    /// The GPU's arithmetic.
    GpuPrecision {
        /// f64 where the adapter is fast at it
        Auto = "auto",
        /// 64 bits
        F64 = "f64",
        /// 32 bits, refined against the rows
        F32 = "f32",
    }
}

impl Family {
    /// Whether the target is a class.
    pub fn has_classes(self) -> bool {
        shrink::Family::from(self).has_classes()
    }
}

impl From<Family> for shrink::Family {
    fn from(family: Family) -> Self {
        match family {
            Family::Gaussian => Self::Gaussian,
            Family::Binomial => Self::Binomial,
            Family::Poisson => Self::Poisson,
            Family::Multinomial => Self::Multinomial,
        }
    }
}

impl From<LambdaScale> for shrink::LambdaScale {
    fn from(scale: LambdaScale) -> Self {
        match scale {
            LambdaScale::Glmnet => Self::Glmnet,
            LambdaScale::Textbook => Self::Textbook,
        }
    }
}

impl From<Measure> for shrink::Measure {
    fn from(measure: Measure) -> Self {
        match measure {
            Measure::Mse => Self::Mse,
            Measure::Rmse => Self::Rmse,
            Measure::Mae => Self::Mae,
            Measure::Deviance => Self::Deviance,
            Measure::Class => Self::Class,
            Measure::Auc => Self::Auc,
        }
    }
}
