//! How a table's columns become a model's features.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::encoder::{Encoder, Sheet};
use crate::format::svmlight;
use crate::names::{Names, quoted};
use crate::reader::Reader;
use crate::typing::{Block, Lookup};
use crate::{Column, Error, Features, Input, MAX_FEATURES, Missing, Result, Source};

/// Up to this many features are always stored densely.
const FEW_FEATURES: usize = 100;

/// A column of a table that a model uses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Predictor {
    /// The column's name.
    pub name: String,
    /// A category's levels. Each but the first has an indicator, named `name=level`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub levels: Option<Vec<String>>,
    /// Under [`Missing::Mean`], what each of its features takes for a missing cell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub means: Option<Vec<f64>>,
}

impl Predictor {
    /// A column of numbers.
    pub fn numeric(name: impl Into<String>) -> Self {
        Self { name: name.into(), levels: None, means: None }
    }

    /// The number of features that it becomes.
    pub fn width(&self) -> usize {
        self.levels.as_ref().map_or(1, |levels| levels.len().saturating_sub(1))
    }
}

/// The predictors of a model, in order, and the rule for missing cells.
#[derive(Clone, Debug, Default)]
pub struct Encoding {
    /// Those of a svmlight file may be millions, and are made from `indices` only if they are asked for.
    predictors: Arc<OnceLock<Vec<Predictor>>>,
    indices: Arc<Vec<u64>>,
    missing: Missing,
}

impl Encoding {
    /// Checks that names and levels are distinct, and that there are means exactly when `missing` needs them.
    pub fn new(predictors: Vec<Predictor>, missing: Missing) -> Result<Self> {
        for predictor in &predictors {
            let why = match (&predictor.levels, &predictor.means) {
                _ if predictor.name.is_empty() => "has no name",
                (Some(levels), _) if levels.is_empty() => "has no levels",
                (Some(levels), _) if Lookup::new(levels).has_duplicates() => "has a level twice",
                (_, None) if missing == Missing::Mean => "has no means",
                (_, Some(_)) if missing != Missing::Mean => {
                    "has means that the rule for missing cells never uses"
                }
                (_, Some(means)) if means.len() != predictor.width() => "needs one mean for each feature",
                (_, Some(means)) if !means.iter().all(|mean| mean.is_finite()) => {
                    "has a mean that is not finite"
                }
                _ => continue,
            };
            return Err(Error::Encoding(format!("predictor {} {why}", quoted(&predictor.name))));
        }
        let encoding = Self { predictors: Arc::new(predictors.into()), missing, ..Self::default() };
        match encoding.width() {
            0 => return Err(Error::NoFeatures),
            1..=MAX_FEATURES => {}
            count => {
                return Err(Error::TooWide { what: "features", count: count as u64, limit: MAX_FEATURES });
            }
        }
        Names::new(encoding.named().iter().map(|predictor| &predictor.name))?;
        if encoding.named().iter().any(|predictor| predictor.levels.is_some()) {
            Names::new(&encoding.features())?;
        }
        Ok(encoding)
    }

    /// Columns of numbers, with no missing cells.
    pub fn numeric(names: impl IntoIterator<Item: Into<String>>) -> Result<Self> {
        Self::new(names.into_iter().map(Predictor::numeric).collect(), Missing::Refuse)
    }

    /// The features of a sparse table. They have no gaps, and so no means.
    pub(crate) fn of_indices(indices: Vec<u64>, missing: Missing) -> Result<Self> {
        let missing = if missing == Missing::Mean { Missing::Drop } else { missing };
        match indices.is_empty() {
            true => Err(Error::NoFeatures),
            false => Ok(Self { indices: indices.into(), missing, ..Self::default() }),
        }
    }

    /// The predictors, in order.
    pub fn predictors(&self) -> &[Predictor] {
        let predictor = |&index: &u64| Predictor::numeric(svmlight::name(index));
        self.predictors.get_or_init(|| self.indices.iter().map(predictor).collect())
    }

    /// The predictors, unless they are the numbered features of a sparse table.
    pub(crate) fn named(&self) -> &[Predictor] {
        if self.indices.is_empty() { self.predictors() } else { &[] }
    }

    /// The predictors, if they are.
    pub(crate) fn indices(&self) -> &[u64] {
        &self.indices
    }

    /// What was done about missing cells.
    pub fn missing(&self) -> Missing {
        self.missing
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.indices.len() + self.named().iter().map(Predictor::width).sum::<usize>()
    }

    /// The name of each feature.
    pub fn features(&self) -> Vec<String> {
        let mut features = Vec::with_capacity(self.width());
        features.extend(self.indices.iter().copied().map(svmlight::name));
        for Predictor { name, levels, .. } in self.named() {
            match levels {
                None => features.push(name.clone()),
                Some(levels) => features.extend(levels[1..].iter().map(|level| format!("{name}={level}"))),
            }
        }
        features
    }

    /// Lays out columns in memory, which are found by name. A missing cell takes its mean, or is refused.
    pub fn encode(&self, columns: &[(String, Column<'_>)]) -> Result<Features> {
        let input = Input::open(&[Source::Columns(columns)], None)?;
        let missing = if self.missing == Missing::Mean { Missing::Mean } else { Missing::Refuse };
        let reader = Reader::for_prediction(&input, self, missing, &[], None)?;
        let encoder = Encoder::for_prediction(&reader.plan, self);
        let rows = columns[0].1.rows();
        let mut sheet = Sheet::new(&encoder, rows)?;
        let put = |block: &Block, ()| sheet.put(block.cells.lines[0] as usize, block, 0..block.rows());
        reader.new_rows(&encoder, |_| Ok(()), put)?;
        Ok(sheet.finish(rows)?.x)
    }

    /// Whether most features are indicators, and so mostly 0.
    pub(crate) fn is_sparse(&self) -> bool {
        self.width() > FEW_FEATURES.max(4 * self.predictors().len())
    }
}

impl PartialEq for Encoding {
    fn eq(&self, other: &Self) -> bool {
        let has_same_indices = !self.indices.is_empty() && self.indices == other.indices;
        self.missing == other.missing && (has_same_indices || self.predictors() == other.predictors())
    }
}
