//! What each column is for.

use serde::{Deserialize, Serialize};

use crate::names::Names;
use crate::{Error, Notice, Result};

/// What R, pandas and readr call the row numbers that they write as a first column.
const INDEX_NAMES: [&str; 3] = ["", "Unnamed: 0", "...1"];
/// What pandas calls them in a Parquet file, where they come last.
const PARQUET_INDEX: &str = "__index_level_0__";

/// What to do about missing cells in the columns in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Missing {
    /// Stop at the first one.
    #[default]
    Refuse,
    /// Leave out every row that has one.
    Drop,
    /// Give a predictor, or each of its indicators, its weighted mean over the rows that are kept.
    /// Rows that lack a target, weight, offset or label are left out.
    Mean,
}

/// What each column is for. Names match exactly or, failing that, in another letter case.
#[derive(Clone, Debug, Default)]
pub struct Roles {
    /// The responses. When empty, a svmlight file's labels; columns in memory then have no response.
    pub targets: Vec<String>,
    /// Whether the one target holds classes, as text or numbers.
    pub classes: bool,
    /// The predictors, in order. When empty, every column without another role.
    pub features: Vec<String>,
    /// Columns to leave out.
    pub drop: Vec<String>,
    /// Columns that are categories, whatever they hold.
    pub categorical: Vec<String>,
    /// What to do about missing cells.
    pub missing: Missing,
    /// Row weights. Rows of weight 0 are absent.
    pub weights: Option<String>,
    /// A known part of the prediction: one column, or one for each target or class.
    pub offsets: Vec<String>,
    /// Each row's fold or group, as numbers or text.
    pub label: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Target,
    Weights,
    Offset,
    Label,
    Feature,
    /// Not part of the model, though it may be carried along to the predictions.
    Dropped,
}

impl Role {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Target => "the target",
            Self::Weights => "the weights",
            Self::Offset => "the offset",
            Self::Label => "the fold or group",
            Self::Feature => "a predictor",
            Self::Dropped => "a column to drop",
        }
    }
}

/// What a column must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holds {
    /// Its cells decide.
    Either,
    Numbers,
    Levels,
    /// Levels that the user has vouched for, which are not checked.
    Categories,
}

/// A column in use.
#[derive(Clone, Debug)]
pub(crate) struct Used {
    pub name: String,
    pub role: Role,
    pub holds: Holds,
}

impl Roles {
    /// Predicts `target` from every other column.
    pub fn new(target: impl Into<String>) -> Self {
        Self { targets: vec![target.into()], ..Self::default() }
    }

    /// Every name that is given.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let lists = [&self.targets, &self.features, &self.drop, &self.categorical, &self.offsets];
        lists.into_iter().flatten().chain(&self.weights).chain(&self.label).map(String::as_str)
    }

    /// The columns in use, with the targets and the predictors in their final order.
    pub(crate) fn columns(&self, names: &[String], notices: &mut Vec<Notice>) -> Result<Vec<Used>> {
        let index = Names::new(names)?;
        // A list that was split at commas may be one name that holds a comma.
        let rejoined = |list: &[String]| -> Result<Vec<String>> {
            let joined = list.join(",");
            Ok(if list.len() > 1 && index.get(&joined)?.is_some() { vec![joined] } else { list.into() })
        };
        let (targets, offsets) = (rejoined(&self.targets)?, rejoined(&self.offsets)?);
        if self.classes && targets.len() > 1 {
            return Err(Error::SeveralTargets(targets.len()));
        }
        let clash = |at: usize, first: Role, second| Error::TwoRoles {
            column: names[at].clone(),
            first: first.describe(),
            second,
        };
        let (mut roles, mut used) = (vec![None; names.len()], Vec::new());
        for (role, wanted) in [
            (Role::Target, &targets[..]),
            (Role::Weights, self.weights.as_slice()),
            (Role::Offset, &offsets),
            (Role::Label, self.label.as_slice()),
            (Role::Feature, &self.features),
            (Role::Dropped, &self.drop),
        ] {
            for name in wanted {
                let at = index.find(name, "column")?;
                match roles[at].replace(role) {
                    Some(Role::Offset) if role == Role::Offset => {
                        return Err(clash(at, role, "another offset"));
                    }
                    Some(first) if first != role => return Err(clash(at, first, role.describe())),
                    None if role != Role::Dropped => used.push((at, role)),
                    _ => {}
                }
            }
        }
        let holds = |role| match role {
            Role::Feature | Role::Dropped => Holds::Either,
            Role::Label => Holds::Levels,
            Role::Target if self.classes => Holds::Levels,
            _ => Holds::Numbers,
        };
        let mut categorical = vec![false; names.len()];
        for name in &self.categorical {
            let at = index.find(name, "column")?;
            if let Some(role) = roles[at].filter(|&role| holds(role) == Holds::Numbers) {
                return Err(clash(at, role, "categorical"));
            }
            categorical[at] = true;
        }
        for at in (0..names.len()).filter(|&at| self.features.is_empty() && roles[at].is_none()) {
            if at == 0 && INDEX_NAMES.contains(&names[0].as_str()) || names[at] == PARQUET_INDEX {
                notices.push(Notice::IndexColumn);
            } else if names[at].is_empty() {
                notices.push(Notice::UnnamedColumn { position: at + 1 });
            } else {
                used.push((at, Role::Feature));
            }
        }
        let column = |(at, role): (usize, Role)| Used {
            name: names[at].clone(),
            role,
            holds: if categorical[at] { Holds::Categories } else { holds(role) },
        };
        Ok(used.into_iter().map(column).collect())
    }
}
