//! Runs a selection on all rows, and on the training rows of each fold.

use nalgebra::DMatrix;
use shrink_core::driver::{Data, Engine, Settings, Solutions, Training, one_response};
use shrink_core::{Backend, Error, Precision, Problem, Result};
use shrink_cv::Validation;
use shrink_cv::candidates::validate;

use super::basis::Fit;
use super::columns::Columns;
use super::{Method, Subset, Subsets, best, result, stepwise};

/// The default largest size for wide data.
const WIDE_SIZE: usize = 100;

type Parts<'a> = (&'a Settings, &'a dyn Backend);

/// The options of a selection.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Search {
    pub method: Method,
    pub max_size: Option<usize>,
    pub effort: f64,
}

impl Search {
    pub fn fit(&self, problem: &Problem, (settings, backend): Parts) -> Result<Subsets> {
        self.check(problem)?;
        let ((sizes, absent), device) =
            Engine::run(Data::Rows(problem), settings, backend, 1, |engine| self.on_whole(&engine.whole()?))?;
        Ok(Subsets { sizes, absent, device })
    }

    pub fn cross_validate(
        &self,
        problem: &Problem,
        parts: Parts,
        validation: &Validation,
    ) -> Result<Subsets> {
        self.check(problem)?;
        let select = |(sizes, _): &(Vec<Subset>, _), training: &Training| {
            let varying = varying(training);
            let largest = self.largest(training, varying.len(), sizes.len() - 1)?;
            let fits = self.run(&self.columns(training, &varying, largest)?, largest)?;
            Ok(solutions(&fits, &varying, sizes.len()))
        };
        let (((mut sizes, absent), errors), device) =
            validate(Data::Rows(problem), parts, validation, |whole| self.on_whole(whole), select)?;
        for (size, subset) in sizes.iter_mut().enumerate() {
            (subset.cv, subset.cv_se) = (Some(errors.mean[size]), errors.se.as_ref().map(|se| se[size]));
        }
        Ok(Subsets { sizes, absent, device })
    }

    /// The subset of each size, and the reasons for any figures that have no value.
    fn on_whole(&self, whole: &Training) -> Result<(Vec<Subset>, Vec<&'static str>)> {
        let (n, varying) = (whole.count(), varying(whole));
        let default = if n > varying.len() { n } else { (n / 2).min(WIDE_SIZE) };
        let largest = self.largest(whole, varying.len(), self.max_size.unwrap_or(default))?;
        let (rows, p, sizes) = (n as u64, varying.len() as u64, largest as u64 + 1);
        let cells = if self.reads_rows(whole, largest) { sizes * (rows + 4 * sizes) } else { 12 * p * p };
        whole.engine().reserve("subset selection", 8 * cells)?;
        let columns = self.columns(whole, &varying, largest)?;
        let fits = self.run(&columns, largest)?;
        let models = whole.in_units(&solutions(&fits, &varying, fits.len()))?;
        result::describe(whole, &columns, &fits, models)
    }

    fn check(&self, problem: &Problem) -> Result<()> {
        one_response(Data::Rows(problem))?;
        if self.max_size == Some(0) {
            return Err(Error::Setting { name: "the largest size", value: 0.0, allowed: "1 or more" });
        }
        if self.effort.is_nan() || self.effort <= 0.0 {
            return Err(Error::Setting { name: "the effort", value: self.effort, allowed: "above 0" });
        }
        Ok(())
    }

    /// The largest size to look for among `p` varying predictors, or why the method cannot get there.
    fn largest(&self, training: &Training, p: usize, wanted: usize) -> Result<usize> {
        let n = training.count();
        let largest = wanted.min(p).min(n - 1);
        match self.method {
            Method::Best if largest > 1 => best::check_size(p, largest, self.effort)?,
            Method::Backward if p >= n => {
                return Err(Error::Unsupported(format!(
                    "backward elimination starts by fitting all {p} predictors, which takes more than the {n} \
                     rows that it is given; use forward selection"
                )));
            }
            _ => {}
        }
        Ok(largest)
    }

    /// Whether greedy steps are all that is needed, on data too wide for a factor.
    fn reads_rows(&self, training: &Training, largest: usize) -> bool {
        let is_greedy = self.method == Method::Forward || (self.method == Method::Best && largest <= 1);
        is_greedy && training.gram().is_none()
    }

    fn columns<'a>(
        &self,
        training: &'a Training<'a>,
        varying: &'a [usize],
        largest: usize,
    ) -> Result<Columns<'a>> {
        match self.reads_rows(training, largest) {
            true => Ok(Columns::in_place(training, varying)),
            false => Columns::factored(training, varying, training.precision() == Precision::F64),
        }
    }

    fn run(&self, columns: &Columns, largest: usize) -> Result<Vec<Fit>> {
        match self.method {
            Method::Best => best::search(columns, largest, self.effort),
            Method::Forward => stepwise::forward(columns, largest),
            Method::Backward => stepwise::backward(columns, largest),
        }
    }
}

/// The predictors that are not constant. A constant response has use for none.
fn varying(training: &Training) -> Vec<usize> {
    if training.response_varies() { training.varying() } else { Vec::new() }
}

/// `count` solutions: the fits, and then the last of them again.
fn solutions(fits: &[Fit], varying: &[usize], count: usize) -> Solutions {
    let (mut rows, mut used) = (vec![None; varying.len()], Vec::new());
    for &j in fits.iter().flat_map(|fit| &fit.columns) {
        rows[j].get_or_insert_with(|| {
            used.push(varying[j]);
            used.len() - 1
        });
    }
    let mut beta = DMatrix::zeros(used.len(), count);
    for size in 0..count {
        let fit = &fits[size.min(fits.len() - 1)];
        for (row, &value) in fit.columns.iter().filter_map(|&j| rows[j]).zip(&fit.beta) {
            beta[(row, size)] = value;
        }
    }
    Solutions::new(&beta, |row| used[row])
}
