//! What each column is for.

use crate::column::{Column, Kind};
use crate::names::{find, refuse_duplicates};
use crate::{Error, Notice};

/// What R, pandas and readr call the row numbers that they write as a first column.
const INDEX_NAMES: [&str; 3] = ["", "Unnamed: 0", "...1"];

/// What to do about missing cells in the columns in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
    /// The response.
    pub target: String,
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
    /// A known part of the prediction.
    pub offset: Option<String>,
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

impl Roles {
    /// Predicts `target` from every other column.
    pub fn new(target: impl Into<String>) -> Self {
        Self { target: target.into(), ..Self::default() }
    }

    /// The columns in use, still empty, with the predictors in their final order.
    pub(crate) fn columns(&self, names: &[String], notices: &mut Vec<Notice>) -> Result<Vec<Column>, Error> {
        refuse_duplicates(names)?;
        let clash = |at: usize, first: Role, second| Error::TwoRoles {
            column: names[at].clone(),
            first: first.describe(),
            second,
        };
        let (mut roles, mut used) = (vec![None; names.len()], Vec::new());
        for (role, wanted) in [
            (Role::Target, std::slice::from_ref(&self.target)),
            (Role::Weights, self.weights.as_slice()),
            (Role::Offset, self.offset.as_slice()),
            (Role::Label, self.label.as_slice()),
            (Role::Feature, &self.features),
            (Role::Dropped, &self.drop),
        ] {
            for name in wanted {
                let at = find(names, name, "column")?;
                match roles[at].replace(role) {
                    Some(first) if first != role => return Err(clash(at, first, role.describe())),
                    None if role != Role::Dropped => used.push((at, role)),
                    _ => {}
                }
            }
        }
        let mut categorical = vec![false; names.len()];
        for name in &self.categorical {
            let at = find(names, name, "column")?;
            if let Some(role @ (Role::Target | Role::Weights | Role::Offset)) = roles[at] {
                return Err(clash(at, role, "categorical"));
            }
            categorical[at] = true;
        }
        for at in (0..names.len()).filter(|&at| self.features.is_empty() && roles[at].is_none()) {
            if at == 0 && INDEX_NAMES.contains(&names[0].as_str()) {
                notices.push(Notice::IndexColumn);
            } else if names[at].is_empty() {
                notices.push(Notice::UnnamedColumn { position: at + 1 });
            } else {
                used.push((at, Role::Feature));
            }
        }
        let column = |(at, role): (usize, Role)| {
            let kind = if categorical[at] || role == Role::Label { Kind::Text } else { Kind::Unknown };
            Column { categorical: categorical[at], kind, ..Column::new(names[at].clone(), at, role) }
        };
        Ok(used.into_iter().map(column).collect())
    }
}
