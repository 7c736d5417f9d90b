//! A command with its options: checking it, and running it.

use std::ops::ControlFlow;
use std::sync::Arc;

use shrink::{ElasticNet, Progress, Source};

use crate::commands::{self, Fitted};
use crate::data::Counted;
use crate::error::refuse;
use crate::estimator::with;
use crate::outcome::About;
use crate::remarks::Remarks;
use crate::{
    Backend, Command, Data, Error, Family, Labels, Options, Outcome, Result, Rows, Spelling, deviations,
    figures,
};

/// The most models in a grid of α, γ and λ.
pub const MAX_GRID: usize = 100_000_000;

const MAX_THREADS: usize = 1024;

type Monitor = Arc<dyn Fn(Progress) -> ControlFlow<()> + Send + Sync>;

/// A command with its options, ready to run on any data.
#[derive(Clone)]
#[must_use]
pub struct Job {
    command: Command,
    pub(crate) options: Options,
    pub(crate) spelling: Spelling,
    backend: Option<shrink::Backend>,
    monitor: Option<Monitor>,
}

impl Job {
    /// A job whose messages speak of keywords.
    pub fn new(command: Command, options: Options) -> Self {
        Self { command, options, spelling: Spelling::default(), backend: None, monitor: None }
    }

    /// Has messages and texts speak in another front's words.
    pub fn spelling(self, spelling: Spelling) -> Self {
        Self { spelling, ..self }
    }

    /// Runs on a backend that is [already open](Options::open_backend).
    pub fn backend(self, backend: shrink::Backend) -> Self {
        Self { backend: Some(backend), ..self }
    }

    /// Calls `monitor` as the work goes on. `Break` cancels the job.
    pub fn monitor(self, monitor: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self { monitor: Some(Arc::new(monitor)), ..self }
    }

    /// Refuses options that do not suit the command or each other. [`run`](Self::run) does so too.
    pub fn check(&self) -> Result<()> {
        self.check_with(Labels::None)
    }

    /// Like [`check`](Self::check), for data with this kind of labels, which may still be empty.
    pub fn check_with(&self, labels: Labels) -> Result<()> {
        let Self { command, options, spelling, .. } = self;
        let name = |keyword: &str| spelling.name(keyword);
        if let Some(keyword) =
            options.misplaced(*command).or(labels.keyword().filter(|_| *command == Command::Fit))
        {
            refuse!("{} has no use in {}", name(keyword), (spelling.command)(*command));
        }
        let given = |keyword, is_given: bool| is_given.then_some(keyword);
        let lambdas = given("lambdas", options.lambdas.is_some());
        let df = given("df", options.df.is_some());
        let schemes = options.schemes(labels);
        let uncounted =
            schemes.iter().copied().find(|each| ["fold_ids", "holdout", "leave_one_out"].contains(each));
        let rivals = [
            (schemes.first().copied(), schemes.get(1).copied()),
            (given("folds", options.folds != Options::default().folds), uncounted),
            (lambdas, given("n_lambda", options.n_lambda.is_some())),
            (lambdas, given("lambda_min_ratio", options.lambda_min_ratio.is_some())),
            (given("k", options.k.is_some()), lambdas.or(df)),
            (df, lambdas.or(given("rule", options.rule.is_some()))),
        ];
        if let Some((first, second)) = rivals.into_iter().find_map(|(first, second)| first.zip(second)) {
            refuse!("{} cannot be used with {}", name(first), name(second));
        }
        if options.backend == Backend::Cpu && options.device.is_some() {
            refuse!(
                "{} names a GPU, so it has no use with {}",
                name("device"),
                spelling.set("backend", "cpu")
            );
        }
        if let Some(threads) = options.threads.filter(|threads| !(1..=MAX_THREADS).contains(threads)) {
            refuse!("{} is {threads}, but must be from 1 to {MAX_THREADS}", name("threads"));
        }
        let path = options.lambdas.as_ref().map_or(options.n_lambda.unwrap_or(100), Vec::len);
        let grid = options.alphas().len() as f64 * options.gammas().len() as f64 * path as f64;
        if grid > MAX_GRID as f64 && path <= shrink::MAX_LAMBDAS {
            let [alpha, lambdas] = ["alpha", "lambdas"].map(name);
            refuse!(
                "the grid has {grid} models, past the limit of {MAX_GRID}; give {alpha} or {lambdas} fewer values"
            );
        }
        commands::check(self, self.command, labels)
    }

    /// Whether the job can run on a stream of one response with this kind of labels, which may still be empty.
    pub fn streams(&self, labels: Labels) -> bool {
        let options = &self.options;
        let labels = if let Labels::Folds(_) = labels { Labels::Streamed } else { labels };
        matches!(self.command, Command::Fit | Command::Cv | Command::Ridge)
            && options.family == Family::Gaussian
            && !(options.criteria || options.nested || options.out_of_fold)
            && options.outer_folds(labels).streams()
    }

    /// The names of the tables that its result will have, the main one first.
    pub fn table_names(&self) -> Vec<&'static str> {
        commands::table_names(self.command, &self.options)
    }

    /// The names of the figures that its result will have with so many `responses`, the main one first.
    pub fn figure_names(&self, responses: usize) -> Vec<&'static str> {
        figures::names(self.command, &self.options, responses > 1)
    }

    /// Does the work.
    pub fn run(&self, data: &Data) -> Result<Outcome> {
        self.check_with(data.labels)?;
        let done = match self.options.threads {
            Some(threads) => {
                let pool =
                    rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(Error::new)?;
                pool.install(|| self.work(data))
            }
            None => self.work(data),
        };
        done.map_err(|error| error.named(&data.names, &self.spelling))
    }

    fn work(&self, data: &Data) -> Result<Outcome> {
        let predictors = data.rows.predictors();
        let named = data.names.features.len();
        if named != 0 && named != predictors {
            refuse!("there are {named} names for {predictors} predictors");
        }
        let mut remarks = Remarks::default();
        let (fitted, rows) = match data.rows {
            Rows::Stream(stream) => {
                let counted = Counted { stream, rows: 0.into() };
                let fitted =
                    self.fit(&Data { rows: Rows::Stream(&counted), ..data.clone() }, &mut remarks)?;
                (fitted, Some(counted.rows.into_inner()))
            }
            rows => (self.fit(data, &mut remarks)?, rows.source().data().rows()),
        };
        let shown: Vec<_> = fitted.described().shown().into_iter().map(|(_, model)| model).collect();
        let about = About {
            command: self.command,
            options: self.options.clone(),
            names: Arc::clone(&data.names),
            rows,
            predictors,
            units: deviations::units(data.rows, &shown)?,
            spelling: self.spelling,
        };
        Ok(Outcome { about, fitted, remarks: remarks.0 })
    }

    fn fit(&self, data: &Data, remarks: &mut Remarks) -> Result<Fitted> {
        commands::run(self, self.command, data, remarks)
    }

    pub(crate) fn opened(&self) -> Result<shrink::Backend> {
        self.backend.clone().map_or_else(|| self.options.open_backend(), Ok)
    }

    /// The elastic net, on this job's backend and with its monitor.
    pub(crate) fn net(&self, data: &Data) -> Result<ElasticNet> {
        let net = self.options.estimator(&data.names, data.rows.predictors())?.backend(self.opened()?);
        Ok(with(net, self.watcher(), ElasticNet::monitor))
    }

    /// The monitor, as an estimator takes it.
    pub(crate) fn watcher(&self) -> Option<impl Fn(Progress) -> ControlFlow<()> + Send + Sync + use<>> {
        self.monitor.clone().map(|monitor| move |progress| monitor(progress))
    }
}
