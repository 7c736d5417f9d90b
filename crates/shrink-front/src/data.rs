//! The rows of a job, with their names.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::{Deserialize, Serialize};
use shrink::{Chunk, Moments, Problem, Remote, Source, Stream};
use shrink_io::{Response, Schema};

use crate::Result;
use crate::error::refuse;

/// What a [`Job`](crate::Job) runs on.
#[derive(Clone)]
pub struct Data<'a> {
    /// The numbers.
    pub rows: Rows<'a>,
    /// What they are called.
    pub names: Arc<Names>,
    /// What the folds should know of each row.
    pub labels: Labels<'a>,
}

impl<'a> Data<'a> {
    /// Rows in memory, without labels.
    pub fn new(problem: &'a Problem<'a>, names: impl Into<Arc<Names>>) -> Self {
        Self { rows: Rows::Memory(problem), names: names.into(), labels: Labels::None }
    }
}

/// Where the rows are.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    /// In memory, which suits every job.
    Memory(&'a Problem<'a>),
    /// In chunks that can be read again. See [`Job::streams`](crate::Job::streams).
    Stream(&'a dyn Stream),
    /// With workers elsewhere.
    Remote(&'a Remote<'a>),
    /// Summed up, which suits `fit` alone.
    Moments(&'a Moments),
}

impl<'a> Rows<'a> {
    pub(crate) fn source(self) -> impl Source + 'a {
        match self {
            Self::Memory(problem) => problem.data(),
            Self::Stream(stream) => stream.data(),
            Self::Remote(remote) => remote.data(),
            Self::Moments(moments) => moments.data(),
        }
    }

    pub(crate) fn predictors(self) -> usize {
        self.source().data().predictors()
    }

    /// The rows, for something that needs them all at once.
    pub(crate) fn in_memory(self, what: impl std::fmt::Display) -> Result<&'a Problem<'a>> {
        match self {
            Self::Memory(problem) => Ok(problem),
            _ => refuse!("{what} needs the rows in memory"),
        }
    }

    /// Whether [`each`](Self::each) can show them.
    pub(crate) fn are_at_hand(self) -> bool {
        matches!(self, Self::Memory(_) | Self::Stream(_))
    }

    /// Shows `visit` the rows, a chunk at a time.
    pub(crate) fn each(
        self,
        mut visit: impl FnMut(&Problem) -> shrink::Result<()> + Send,
    ) -> shrink::Result<()> {
        match self {
            Self::Memory(problem) => visit(problem),
            Self::Stream(stream) => stream.replay(&mut |chunk| visit(chunk.problem)),
            Self::Remote(_) | Self::Moments(_) => {
                Err(shrink::Error::Unsupported("the rows are not at hand".to_owned()))
            }
        }
    }
}

/// A stream that counts its rows as they pass.
pub(crate) struct Counted<'a> {
    pub stream: &'a dyn Stream,
    pub rows: AtomicUsize,
}

impl Stream for Counted<'_> {
    fn predictors(&self) -> usize {
        self.stream.predictors()
    }

    fn replay(&self, visit: &mut (dyn FnMut(Chunk) -> shrink::Result<()> + Send)) -> shrink::Result<()> {
        let mut rows = 0;
        self.stream.replay(&mut |chunk| {
            rows += chunk.problem.rows().len();
            visit(chunk)
        })?;
        self.rows.store(rows, Ordering::Relaxed);
        Ok(())
    }
}

/// A label for each row, and what it means.
#[derive(Clone, Copy, Debug, Default)]
pub enum Labels<'a> {
    /// There are none.
    #[default]
    None,
    /// Each row's fold.
    Folds(&'a [usize]),
    /// Groups that must each stay within one fold.
    Groups(&'a [usize]),
    /// Strata that are spread evenly over the folds.
    Strata(&'a [usize]),
    /// The training rows and the held-out rows of each split.
    Splits(&'a [(Vec<usize>, Vec<usize>)]),
    /// The chunks carry each row's fold.
    Streamed,
}

impl Labels<'_> {
    pub(crate) fn keyword(self) -> Option<&'static str> {
        match self {
            Self::None => None,
            Self::Folds(_) | Self::Splits(_) | Self::Streamed => Some("fold_ids"),
            Self::Groups(_) => Some("groups"),
            Self::Strata(_) => Some("strata"),
        }
    }
}

/// What the columns are called. Any list may be empty, and names are then made up when they are needed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Names {
    /// The predictors: by default `x0`, `x1` and so on.
    pub features: Vec<String>,
    /// The responses: by default `y`, or `y0`, `y1` and so on.
    pub targets: Vec<String>,
    /// The classes, in the order of their numbers.
    pub classes: Vec<String>,
    /// Each category, with the predictors that are its indicators.
    pub categories: Vec<(String, Range<usize>)>,
}

fn or_numbered<'a>(names: &'a [String], at: usize, prefix: &str) -> Cow<'a, str> {
    names.get(at).map_or_else(|| format!("{prefix}{at}").into(), Cow::from)
}

impl Names {
    /// The names of a table that was read or encoded.
    pub fn of(schema: &Schema) -> Self {
        let (targets, classes) = match &schema.response {
            Response::Numbers(targets) => (targets.clone(), Vec::new()),
            Response::Classes { column, labels } => (vec![column.clone()], labels.clone()),
        };
        let categories = schema.categories().map(|(name, columns)| (name.clone(), columns)).collect();
        Self { features: schema.features.clone(), targets, classes, categories }
    }

    /// The name of a predictor.
    pub fn feature(&self, column: usize) -> Cow<'_, str> {
        or_numbered(&self.features, column, "x")
    }

    /// The name of a class.
    pub fn class(&self, class: usize) -> Cow<'_, str> {
        or_numbered(&self.classes, class, "")
    }

    /// The name of one of several responses.
    pub fn target(&self, response: usize) -> Cow<'_, str> {
        or_numbered(&self.targets, response, "y")
    }

    /// The predictors that each of `wanted` stands for: one, or all the indicators of a category.
    pub(crate) fn find<'a>(
        &self,
        wanted: impl Iterator<Item = &'a String>,
        predictors: usize,
    ) -> Result<Vec<Range<usize>>> {
        let features: Vec<String> = (0..predictors).map(|column| self.feature(column).into_owned()).collect();
        let known =
            shrink_io::Names::new(features.iter().chain(self.categories.iter().map(|(name, _)| name)))?;
        let find = |name: &String| {
            let at = known.find(name, "predictor")?;
            Ok(at.checked_sub(predictors).map_or(at..at + 1, |at| self.categories[at].1.clone()))
        };
        wanted.map(find).collect()
    }
}
