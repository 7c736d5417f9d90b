//! The kinds of data that can be fitted.

use crate::pass::{Reply, Request};
use crate::{Backend, Moments, Problem, Result};

/// Data that can be fitted: a [`Problem`], a [`Stream`], a [`Remote`], or [`Moments`].
pub trait Source {
    #[doc(hidden)]
    fn data(&self) -> Data<'_>;
}

/// The kinds of [`Source`].
#[derive(Clone, Copy)]
pub enum Data<'a> {
    /// Rows in memory.
    Rows(&'a Problem<'a>),
    /// Moments alone.
    Moments(&'a Moments),
    /// Rows that are read a chunk at a time.
    Stream(&'a dyn Stream),
    /// Rows that others hold.
    Remote(&'a Remote<'a>),
}

impl Data<'_> {
    /// The number of predictors.
    pub fn predictors(self) -> usize {
        match self {
            Self::Rows(problem) => problem.x().columns(),
            Self::Moments(moments) => moments.predictors(),
            Self::Stream(stream) => stream.predictors(),
            Self::Remote(remote) => remote.predictors,
        }
    }

    /// The number of rows, if it is known without reading them.
    pub fn rows(self) -> Option<usize> {
        match self {
            Self::Rows(problem) => Some(problem.rows().len()),
            Self::Moments(moments) => Some(moments.rows()),
            Self::Stream(_) | Self::Remote(_) => None,
        }
    }

    /// One pass over rows that are not in memory.
    pub(crate) fn ask(self, request: &Request, backend: &dyn Backend) -> Result<Reply> {
        match self {
            Self::Stream(stream) => request.answer_all(stream, backend),
            Self::Remote(remote) => (remote.ask)(request),
            Self::Rows(_) | Self::Moments(_) => Err(crate::driver::no_rows()),
        }
    }
}

/// Some consecutive rows of a [`Stream`], or one worker's share of a [`Remote`].
#[derive(Clone, Copy, Debug)]
pub struct Chunk<'a> {
    /// The rows.
    pub problem: &'a Problem<'a>,
    /// The fold of each row of x, for cross-validation on labelled folds.
    pub labels: Option<&'a [usize]>,
}

/// Rows that can be read a chunk at a time, and again: a file larger than memory, say.
///
/// A gaussian fit or cross-validation of a stream has the same answer as in memory. It holds p² numbers for each
/// fold, however many rows there are, and usually reads them once. The mean absolute error, PRESS, a nearly perfect
/// fit and nearly dependent predictors each take further readings.
pub trait Stream: Sync {
    /// The number of columns of every chunk.
    fn predictors(&self) -> usize;

    /// Passes every chunk to `visit`, in the same order each time, and stops at its first error.
    ///
    /// Chunks are cheapest with thousands of rows, and at least ten for each predictor. Calls never overlap.
    fn replay(&self, visit: &mut (dyn FnMut(Chunk) -> Result<()> + Send)) -> Result<()>;
}

type Ask<'a> = dyn Fn(&Request) -> Result<Reply> + Sync + 'a;

/// Rows that are spread over a cluster, and never travel. It gives the same answers as a [`Stream`].
pub struct Remote<'a> {
    predictors: usize,
    ask: Box<Ask<'a>>,
}

impl<'a> Remote<'a> {
    /// `ask` must have every chunk [answer](Request::answer) the request, and [merge](Reply::merge) their replies.
    ///
    /// It may be called from any thread, but calls never overlap.
    pub fn new(predictors: usize, ask: impl Fn(&Request) -> Result<Reply> + Sync + 'a) -> Self {
        Self { predictors, ask: Box::new(ask) }
    }
}

impl Source for Problem<'_> {
    fn data(&self) -> Data<'_> {
        Data::Rows(self)
    }
}

impl Source for Moments {
    fn data(&self) -> Data<'_> {
        Data::Moments(self)
    }
}

impl<S: Stream> Source for S {
    fn data(&self) -> Data<'_> {
        Data::Stream(self)
    }
}

impl Source for dyn Stream + '_ {
    fn data(&self) -> Data<'_> {
        Data::Stream(self)
    }
}

impl Source for Remote<'_> {
    fn data(&self) -> Data<'_> {
        Data::Remote(self)
    }
}

impl Source for Data<'_> {
    fn data(&self) -> Data<'_> {
        *self
    }
}
