//! Puts questions to the rows, wherever they are.

use std::collections::BTreeMap;

use nalgebra::DMatrix;

use super::{Data, Engine, RowList, Solutions, Training, lock};
use crate::pass::{Ask, LeaveOneOut, Pick, Projection, Question, Reply, Request, Sum};
use crate::{Error, Moments, Result};

/// Some solutions of a training set, and the rows on which they are to be scored.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Scored<'a> {
    pub training: &'a Training<'a>,
    pub solutions: &'a Solutions,
    pub rows: &'a RowList<'a>,
    /// The weight of `rows`.
    pub weight: f64,
}

impl Engine<'_> {
    /// The moments of a stream or a cluster: of the rows of each label, or of all under the label 0.
    pub fn streamed_moments(&self, data: Data, by_label: bool) -> Result<BTreeMap<usize, Moments>> {
        let predictors = self.predictors();
        let each = (predictors as u64).saturating_pow(2).saturating_mul(8);
        self.reserve("the products of the predictors", each.saturating_mul(if by_label { 32 } else { 5 }))?;
        let moments = data.ask(&Request(Ask::Moments { predictors, by_label }), self.backend)?.moments;
        if moments.values().any(|moments| moments.predictors() != predictors || moments.rows() == 0) {
            return Err(mismatch());
        }
        if moments.is_empty() { Err(Error::Empty { what: "rows" }) } else { Ok(moments) }
    }

    /// Each solution's weighted mean |residual| and mean residual², as two rows, over the response's scale.
    ///
    /// Rows that are not in memory must be those of one source, which is read once.
    pub fn losses(&self, all: &[Scored]) -> Result<Vec<DMatrix<f64>>> {
        let question = |&Scored { training, solutions, rows, weight }: &Scored| {
            training.question(rows, weight, training.projection(solutions, -1.0), Sum::Losses)
        };
        match all.first().and_then(|first| first.rows.elsewhere) {
            Some((data, _)) => self.ask(data, all.iter().map(question).collect()),
            None => all.iter().map(|scored| scored.training.answer(question(scored), scored.rows)).collect(),
        }
    }

    /// One pass over a stream or a cluster, from within parallel work.
    ///
    /// A thread that waits inside rayon takes up other tasks, which might start a second pass in the middle of the
    /// first. So the caller blocks outright, and the pass has threads of its own.
    fn ask(&self, data: Data, questions: Vec<Question>) -> Result<Vec<DMatrix<f64>>> {
        let shapes: Vec<_> = questions.iter().map(Question::shape).collect();
        let (request, mut pool) = (Request(Ask::Sums(questions)), lock(&self.readers));
        self.advance(0)?;
        let pool = match &mut *pool {
            Some(pool) => &*pool,
            empty => {
                let built = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build();
                empty.insert(built.map_err(|error| Error::Source(error.to_string()))?)
            }
        };
        let pass = || pool.install(|| data.ask(&request, self.backend));
        let reply: Result<Reply> = std::thread::scope(|scope| scope.spawn(pass).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let sums: Vec<_> = reply?.sums.into_iter().map(|answer| answer.values).collect();
        if sums.iter().map(DMatrix::shape).eq(shapes) { Ok(sums) } else { Err(mismatch()) }
    }
}

fn mismatch() -> Error {
    Error::Malformed("the reply does not answer the request; every chunk must answer each request once")
}

impl Training<'_> {
    /// Whether the rows can be read again.
    pub fn has_rows(&self) -> bool {
        self.problem.is_some() || self.rows.elsewhere.is_some()
    }

    /// Zᵀ(y − Zβ) for every predictor, straight from the rows: a column for each model.
    pub fn gradient_from_rows(&self, solutions: &Solutions) -> Result<DMatrix<f64>> {
        Ok(self.standardized(&self.sum(self.projection(solutions, -1.0), Sum::Products)?))
    }

    /// The square T of [Z y] = QT, where Z has the predictors that [vary](Self::varying).
    pub fn triangle(&self) -> Result<&DMatrix<f64>> {
        // Made outside the cell, for the reason that `cached` gives.
        if let Some(triangle) = self.triangle.get() {
            return Ok(triangle);
        }
        let varying = self.varying();
        let units = Solutions::new(&DMatrix::identity(varying.len(), varying.len()), |at| varying[at]);
        let triangle = self.sum(self.beside_response(&units), Sum::Triangle)?;
        Ok(self.triangle.get_or_init(|| triangle))
    }

    /// The `sums` over all rows, where U is Z times the `factors`.
    pub fn leave_one_out(&self, factors: &Solutions, sums: LeaveOneOut) -> Result<Vec<f64>> {
        Ok(self.sum(self.beside_response(factors), Sum::LeaveOneOut(sums))?.data.into())
    }

    /// [Z · factors, y].
    fn beside_response(&self, factors: &Solutions) -> Projection {
        let Projection { columns, factors } = self.projection(factors, 0.0);
        let (y, (rows, last)) = (self.linear.len(), factors.shape());
        let mut factors = factors.insert_column(last, 0.0);
        factors[(rows - 2, last)] = self.norm[y].recip();
        factors[(rows - 1, last)] = -self.centre[y] / self.norm[y];
        Projection { columns, factors }
    }

    fn sum(&self, projection: Projection, sum: Sum) -> Result<DMatrix<f64>> {
        self.answer(self.question(&self.rows, self.weight, projection, sum), &self.rows)
    }

    fn question(&self, rows: &RowList, weight: f64, projection: Projection, sum: Sum) -> Question {
        let pick = rows.elsewhere.map_or(Pick::All, |(_, pick)| pick);
        Question { pick, weight, frame: self.frame.clone(), projection, sum }
    }

    fn answer(&self, question: Question, rows: &RowList) -> Result<DMatrix<f64>> {
        match rows.elsewhere {
            Some((data, _)) => Ok(self.engine.ask(data, vec![question])?.remove(0)),
            None => question.answer(self.problem()?, self.engine.rows()?.1, rows.get(), question.weight),
        }
    }
}
