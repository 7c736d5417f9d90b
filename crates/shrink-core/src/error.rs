use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The result of anything in shrink that can be refused.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a job was refused or could not finish. Rows and columns count from 0.
///
/// A problem that is merely hard is no error: see [`Model::converged`](crate::Model::converged).
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("{what} has length {actual}, but {expected} values are needed")]
    Length { what: &'static str, expected: usize, actual: usize },

    #[error("there is nothing to fit: the data has no {what}")]
    Empty { what: &'static str },

    #[error("x holds {value} in row {row}, column {column}; remove or fill in that value")]
    NonFiniteCell { row: usize, column: usize, value: f64 },

    #[error("{what} is {value} in row {row}; remove or fill in that value")]
    NonFinite { what: &'static str, row: usize, value: f64 },

    #[error("the weight of row {row} is {}; weights must be 0 or more", brief(*value))]
    NegativeWeight { row: usize, value: f64 },

    #[error("the sparse matrix is malformed: {0}")]
    MalformedSparse(String),

    #[error(
        "alpha is {0}, but must lie between 0 (ridge) and 1 (lasso); the strength of the penalty is lambda"
    )]
    Alpha(f64),

    #[error("lambda is {0}, but must be finite and 0 or more")]
    Lambda(f64),

    #[error("the penalty factor of column {column} is {}, but must be finite and 0 or more", brief(*value))]
    PenaltyFactor { column: usize, value: f64 },

    #[error("no coefficient of column {column} lies between its lower bound {lower} and upper bound {upper}")]
    CrossedBounds { column: usize, lower: f64, upper: f64 },

    #[error("{name} is {}, but must be {allowed}", brief(*value))]
    Setting { name: &'static str, value: f64, allowed: &'static str },

    #[error("{folds} folds were asked for, but there are only {available} {what}; use fewer folds")]
    TooManyFolds { folds: usize, available: usize, what: &'static str },

    #[error("{0}")]
    Unsupported(String),

    #[error("{0}")]
    Malformed(&'static str),

    /// The reader of a [`Stream`](crate::Stream) or a [`Remote`](crate::Remote) failed.
    #[error("{0}")]
    Source(String),

    #[error("y is {} in row {row}, but must be {allowed}", brief(*value))]
    Response { row: usize, value: f64, allowed: &'static str },

    #[error("the response has only one class, so there is nothing to tell apart")]
    OneClass,

    #[error(
        "class {class} has no rows in {place}, so its intercept has no finite value; merge it with another class, \
         or leave it out"
    )]
    AbsentClass { class: usize, place: &'static str },

    #[error("every count is 0 in {place}, so the intercept has no finite value")]
    NoCounts { place: &'static str },

    #[error(
        "no finite fit exists on {place}: predictors that bear no penalty {cause}, so their coefficients grow \
         without limit; use a lambda above 0, and penalty factors above 0"
    )]
    Separated { place: &'static str, cause: &'static str },

    #[error("{what} is too large for a 64-bit number; rescale the data")]
    Overflow { what: &'static str },

    #[error(
        "{what} would need {:.0} MB, but the memory budget is {:.0} MB; ask for less, or raise the budget",
        *.needed as f64 / 1e6, *.budget as f64 / 1e6
    )]
    Memory { what: &'static str, needed: u64, budget: u64 },

    #[error(
        "no GPU is available ({0}); install a Vulkan, Metal or DirectX 12 driver, or use the CPU backend"
    )]
    NoAdapter(String),

    #[error("the GPU failed ({0}); use the CPU backend")]
    Device(String),

    #[error("the problem is too ill-conditioned for products in 32 bits")]
    Stalled,

    #[error("the job was cancelled")]
    Cancelled,
}

/// An error travels as its message, and arrives as [`Error::Unsupported`].
impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Error {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::Unsupported)
    }
}

pub(crate) fn check_length(what: &'static str, expected: usize, actual: usize) -> Result<()> {
    if expected == actual { Ok(()) } else { Err(Error::Length { what, expected, actual }) }
}

/// A number for a message, with an exponent where it would otherwise run to hundreds of digits.
fn brief(value: f64) -> String {
    format!("{value:?}").trim_end_matches(".0").to_owned()
}
