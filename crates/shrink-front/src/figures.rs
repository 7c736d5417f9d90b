//! Which figures a result has, and what each is drawn from.

use std::borrow::Cow;

use shrink::ridge::Analysis;
use shrink::{Linear, Path};
use shrink_plot::{Along, Columns, Figure, Residuals, trace_ks};

use crate::error::refuse;
use crate::estimator::with;
use crate::{Command, Data, Family, Fitted, Options, Outcome, Result, Rows, commands, deviations};

const PATHS: [(&str, Along); 3] =
    [("paths", Along::Lambda), ("paths-norm", Along::Norm), ("paths-deviance", Along::Deviance)];

/// Given values of k make a trace of their own from this many on.
const TRACE: usize = 10;

/// The figures of a result, the main one first. `several` says whether it has several responses.
pub fn names(command: Command, options: &Options, several: bool) -> Vec<&'static str> {
    let is_one = |values: Option<usize>| values == Some(1);
    let one_lambda = is_one(options.lambdas.as_ref().map(Vec::len).or(options.n_lambda));
    let paths = PATHS.iter().filter(|_| !one_lambda).map(|(name, _)| *name);
    let (mut names, has_one_model): (Vec<_>, bool) = match command {
        Command::Fit => (paths.collect(), one_lambda),
        Command::Cv => {
            let map = (options.alphas().len() > 1 && !one_lambda).then_some("map");
            (["cv"].into_iter().chain(map).chain(paths).collect(), true)
        }
        Command::Ridge => {
            let given = options.k.as_ref().or(options.lambdas.as_ref()).map(Vec::len);
            (vec!["trace", "bias", "shrinkage"], given.is_none() || is_one(given) || options.rule.is_some())
        }
        Command::Pcr if commands::pcr::validates(options) => (vec!["cv", "shrinkage"], true),
        Command::Pcr => (vec!["shrinkage"], is_one(options.components.as_ref().map(Vec::len))),
        Command::Bootstrap => (vec!["intervals"], true),
        Command::Subset => (Vec::new(), options.cv),
        Command::Compare => (Vec::new(), false),
    };
    names.extend((has_one_model && !several && options.family != Family::Multinomial).then_some("residuals"));
    names
}

/// Draws a result's figures, keeping what more than one of them takes from the rows.
pub struct Drawing<'a> {
    outcome: &'a Outcome,
    rows: Option<Rows<'a>>,
    features: Vec<Cow<'a, str>>,
    outputs: Vec<Cow<'a, str>>,
    scales: Option<Option<Vec<f64>>>,
    trace: Option<Cow<'a, Analysis>>,
}

impl<'a> Drawing<'a> {
    pub fn new(outcome: &'a Outcome, data: Option<&Data<'a>>) -> Result<Self> {
        let (about, rows) = (&outcome.about, data.map(|data| data.rows));
        if let Some(found) = rows.map(Rows::predictors).filter(|&found| found != about.predictors) {
            refuse!("the data has {found} predictors, but the result has {}", about.predictors);
        }
        let features = (0..about.predictors).map(|column| about.names.feature(column)).collect();
        let outputs = (0..outcome.outputs()).map(|k| about.output(k)).collect();
        Ok(Self { outcome, rows, features, outputs, scales: None, trace: None })
    }

    /// `name` must be one of the result's [`names`].
    pub fn draw(&mut self, name: &str) -> Result<Figure> {
        let along = PATHS.iter().find(|(each, _)| *each == name).map(|(_, along)| *along);
        if name == "residuals" {
            return self.residuals();
        }
        Ok(match (&self.outcome.fitted, along) {
            (Fitted::Fit(fit), along) => {
                self.measure(fit.path())?;
                Figure::paths(fit.path(), &self.columns(), along.unwrap_or(Along::Lambda))?
            }
            (Fitted::Cv(found), Some(along)) => {
                self.measure(found.cv.path())?;
                Figure::cv_paths(&found.cv, &self.columns(), along)?
            }
            (Fitted::Cv(found), None) if name == "map" => Figure::cv_map(&found.cv)?,
            (Fitted::Cv(found), None) => Figure::cv_curve(&found.cv)?,
            (Fitted::Ridge(analysis), _) => {
                let k = (analysis.fits.len() == 1).then(|| analysis.fits[0].k);
                if name == "shrinkage" {
                    let k = k.or(analysis.suggestions.gcv.ok()).unwrap_or(analysis.fits[0].k);
                    return Ok(Figure::shrinkage(&analysis.eigenvalues, Some(k), None)?);
                }
                let trace = self.trace.take().map_or_else(|| self.traced(analysis), Ok)?;
                let figure = match name {
                    "trace" => Figure::ridge_trace(&trace, &self.columns(), k),
                    _ => Figure::bias_variance(&trace, k),
                };
                self.trace = Some(trace);
                figure?
            }
            (Fitted::Pcr(commands::pcr::Found::Validated(validated)), _) if name == "cv" => {
                Figure::pcr_curve(validated)?
            }
            (Fitted::Pcr(found), _) => {
                Figure::shrinkage(&found.whole().eigenvalues, None, Some(found.foremost().components))?
            }
            (Fitted::Bootstrap(found), _) => {
                self.measure_models([&*found.model])?;
                Figure::bootstrap(found, &self.columns())?
            }
            (Fitted::Subset(_) | Fitted::Compare(_), _) => refuse!("this result has no such figure"),
        })
    }

    fn columns(&self) -> Columns<'_> {
        let mut columns = Columns::new(&self.features);
        if self.outputs.len() > 1 {
            columns = columns.outputs(&self.outputs);
        }
        with(columns, self.scales.as_ref().and_then(Option::as_deref), Columns::scales)
    }

    fn measure(&mut self, path: &Path) -> Result<()> {
        self.measure_models(path.models().iter().map(|model| &**model))
    }

    fn measure_models<'m>(&mut self, models: impl IntoIterator<Item = &'m Linear>) -> Result<()> {
        if let (None, Some(rows)) = (&self.scales, self.rows) {
            self.scales = Some(deviations::scales(rows, models)?);
        }
        Ok(())
    }

    /// The analysis along a grid of k: the result's own if it has one, and otherwise one made for the purpose.
    fn traced(&self, analysis: &'a Analysis) -> Result<Cow<'a, Analysis>> {
        let options = &self.outcome.about.options;
        match (self.rows, analysis.fits.len()) {
            (None, 1) => refuse!("a trace needs several values of k, or the data"),
            (None, _) | (_, TRACE..) => Ok(Cow::Borrowed(analysis)),
            (Some(rows), _) => {
                let ridge = commands::ridge::estimator(options, shrink::Backend::cpu());
                let ridge = ridge.ks(trace_ks(&analysis.eigenvalues)).press(false);
                Ok(Cow::Owned(ridge.analyse(&rows.source())?))
            }
        }
    }

    fn residuals(&self) -> Result<Figure> {
        let (Some(rows), Some(model)) = (self.rows, self.outcome.model()) else {
            refuse!("residuals need the data, and one chosen model");
        };
        let family = self.outcome.about.options.family;
        let mut cloud = Residuals::new();
        if family != Family::Gaussian {
            cloud = cloud.named("Deviance residual");
        }
        let mut failure = None;
        rows.each(|problem| {
            let (links, rows) = (model.predict(problem.x())?, problem.rows());
            let link = |&row: &usize| links[row] + problem.offsets().get(row).unwrap_or(&0.0);
            let mut fitted: Vec<f64> = rows.iter().map(link).collect();
            shrink::Family::from(family).to_mean(&mut fitted, 1);
            let residuals: Vec<f64> = rows
                .iter()
                .zip(&fitted)
                .map(|(&row, &mean)| residual(family, problem.y()[row], mean))
                .collect();
            failure = failure.take().or(cloud.add(&fitted, &residuals).err());
            Ok(())
        })?;
        Ok(failure.map_or_else(|| cloud.figure(), Err)?)
    }
}

/// The root of a row's deviance, with the sign of y − mean.
fn residual(family: Family, y: f64, mean: f64) -> f64 {
    if family == Family::Gaussian {
        return y - mean;
    }
    let part = |seen: f64, expected: f64| match seen > 0.0 {
        true => seen * (seen.ln() - expected.max(f64::MIN_POSITIVE).ln()),
        false => 0.0,
    };
    let rest = if family == Family::Binomial { part(1.0 - y, 1.0 - mean) } else { mean - y };
    (2.0 * (part(y, mean) + rest)).max(0.0).sqrt().copysign(y - mean)
}
