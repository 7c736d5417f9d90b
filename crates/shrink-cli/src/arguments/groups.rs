//! The groups of flags that several commands share, and the options that they set.

use std::path::PathBuf;

use clap::{Args, ValueEnum, ValueHint};
use shrink_front::{Backend, ByColumn, Family, GpuPrecision, LambdaScale, Measure, Options};

use crate::values::{Assignment, Grid, assignment, lambdas, single};

#[derive(Args)]
pub struct Files {
    /// CSV, TSV (also gzipped), Parquet, xlsx or svmlight files with the same columns; - for standard input; or
    /// example:credit or example:diabetes, which come with shrink
    #[arg(value_name = "DATA", required = true, value_hint = ValueHint::FilePath, help_heading = None)]
    pub paths: Vec<PathBuf>,
    /// The sheet of an xlsx file
    #[arg(long, value_name = "NAME", help_heading = "Data")]
    pub sheet: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Data")]
pub struct Data {
    /// The column to predict, or a,b,... for several that share their predictors. Only svmlight files need none
    #[arg(long, value_name = "COLUMN")]
    pub target: Option<String>,
    /// The predictors to use [default: every column without another role]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub features: Vec<String>,
    /// Columns to leave out
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub drop: Vec<String>,
    /// Columns to treat as categories, whatever they hold
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub categorical: Vec<String>,
    /// What to do with empty and NA cells
    #[arg(long, value_enum, default_value_t = Missing::Refuse)]
    pub missing: Missing,
    /// A column of row weights
    #[arg(long, value_name = "COLUMN")]
    pub weights: Option<String>,
    /// A column that is added to every prediction as it is, or a,b,... with one for each target or sorted class
    #[arg(long, value_name = "COLUMN")]
    pub offset: Option<String>,
    #[command(flatten)]
    pub files: Files,
    /// Whether the rows are held in memory or streamed. The answer is the same
    #[arg(long, value_enum, value_name = "HOW", default_value_t = Reading::Auto)]
    pub read: Reading,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Missing {
    /// Stop, and name the cell
    Refuse,
    /// Leave the row out
    Drop,
    /// Fill in the column's mean
    Mean,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Reading {
    /// Stream a large tall file if the job allows it
    Auto,
    /// Hold all the rows
    Memory,
    /// Hold a few at a time, and read the file again where needed
    Stream,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct Mix {
    /// The mix of the penalty: 0 is ridge, 1 is the lasso
    #[arg(long, default_value_t = 1.0, value_parser = single)]
    alpha: f64,
    /// Relax the fit: 1 is the penalised model, 0 is least squares on the predictors it selects
    #[arg(long, default_value_t = 1.0, value_parser = single)]
    gamma: f64,
}

impl Mix {
    pub fn set(self, options: Options) -> Options {
        Options { alpha: Some(vec![self.alpha]), gamma: Some(vec![self.gamma]), ..options }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct Model {
    /// What kind of thing the target is
    #[arg(long, value_enum, default_value_t = Family::Gaussian)]
    family: Family,
    /// The strengths of the penalty: a,b,... or FROM:TO:COUNT, log-spaced [default: an automatic grid]
    #[arg(long, value_parser = lambdas, allow_hyphen_values = true, conflicts_with_all = ["n_lambda", "lambda_min_ratio"])]
    lambda: Option<Grid>,
    /// The length of the automatic grid [default: 100]
    #[arg(long, value_name = "COUNT")]
    n_lambda: Option<usize>,
    /// The automatic grid's last lambda over its first [default: 1e-4, or 0.01 for wide data]
    #[arg(long, value_name = "RATIO")]
    lambda_min_ratio: Option<f64>,
    /// What lambda means
    #[arg(long, value_enum, value_name = "SCALE", default_value_t = LambdaScale::Glmnet)]
    lambda_scale: LambdaScale,
    /// The largest violation of the optimality conditions to accept [default: 1e-7]
    #[arg(long)]
    tolerance: Option<f64>,
    /// Penalise the coefficients in the data's own units
    #[arg(long)]
    no_standardize: bool,
    /// Fit through the origin
    #[arg(long)]
    no_intercept: bool,
    /// Do not divide the ridge term by the response's standard deviation
    #[arg(long)]
    no_scale_response: bool,
    /// How strongly predictors are penalised, 0 for not at all: a=0,b=2
    #[arg(long, value_name = "FACTORS", value_delimiter = ',', value_parser = assignment, allow_hyphen_values = true)]
    penalty_factor: Vec<Assignment>,
    /// The least value of coefficients: 0 for all, or a=0,b=-1
    #[arg(long, value_name = "BOUNDS", value_delimiter = ',', value_parser = assignment, allow_hyphen_values = true)]
    lower: Vec<Assignment>,
    /// The greatest value of coefficients, likewise
    #[arg(long, value_name = "BOUNDS", value_delimiter = ',', value_parser = assignment, allow_hyphen_values = true)]
    upper: Vec<Assignment>,
    /// The adaptive lasso: penalise less the predictors that a first ridge fit finds strong
    #[arg(long, value_name = "POWER", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    adaptive: Option<f64>,
}

impl Model {
    pub fn options(self) -> Options {
        Options {
            family: self.family,
            lambdas: self.lambda.map(|grid| grid.0),
            n_lambda: self.n_lambda,
            lambda_min_ratio: self.lambda_min_ratio,
            lambda_scale: self.lambda_scale,
            tolerance: self.tolerance,
            standardize: !self.no_standardize,
            intercept: !self.no_intercept,
            scale_response: !self.no_scale_response,
            penalty_factor: by_column(self.penalty_factor),
            lower: by_column(self.lower),
            upper: by_column(self.upper),
            adaptive: self.adaptive,
            ..Options::default()
        }
    }
}

fn by_column(assignments: Vec<Assignment>) -> Option<ByColumn> {
    let named = |Assignment { name, value }| (name.unwrap_or_default(), value);
    match assignments.iter().all(|assignment| assignment.name.is_none()) {
        true => assignments.last().map(|assignment| ByColumn::All(assignment.value)),
        false => Some(ByColumn::Named(assignments.into_iter().map(named).collect())),
    }
}

#[derive(Args)]
#[command(next_help_heading = "Validation")]
pub struct Validation {
    /// The number of folds
    #[arg(long, value_name = "K", default_value_t = Options::default().folds, conflicts_with_all = ["fold_column", "holdout", "leave_one_out"])]
    folds: usize,
    /// Seeds everything that is random
    #[arg(long, default_value_t = Options::default().seed)]
    seed: u64,
    /// Draw random folds this many times
    #[arg(long, value_name = "COUNT", default_value_t = Options::default().repeats)]
    repeats: usize,
    /// A column that names each row's fold
    #[arg(long, value_name = "COLUMN", group = "scheme")]
    fold_column: Option<String>,
    /// A column whose groups must each stay within one fold
    #[arg(long, value_name = "COLUMN", group = "scheme")]
    group_column: Option<String>,
    /// A column whose levels are spread evenly over the folds
    #[arg(long, value_name = "COLUMN", group = "scheme")]
    strata_column: Option<String>,
    /// Spread the values of the target evenly over the folds
    #[arg(long, group = "scheme")]
    stratify: bool,
    /// Predict each block of rows from the rows above it alone
    #[arg(long, group = "scheme")]
    time_ordered: bool,
    /// Hold out this share of the rows once. For two halves that swap, use --folds 2
    #[arg(long, value_name = "SHARE", group = "scheme")]
    holdout: Option<f64>,
    /// Hold out each row in turn
    #[arg(long, group = "scheme")]
    leave_one_out: bool,
    /// How held-out rows are scored [default: mse, or deviance for the other families]
    #[arg(long, value_enum)]
    measure: Option<Measure>,
}

/// What the column of labels holds.
#[derive(Clone, Copy)]
pub enum Label {
    Folds,
    Groups,
    Strata,
}

impl Validation {
    /// The options with these flags added, and the column of labels if there is one.
    pub fn set(self, options: Options) -> (Options, Option<(Label, String)>) {
        let Self { folds, seed, repeats, stratify, time_ordered, holdout, leave_one_out, measure, .. } = self;
        let columns = [
            (Label::Folds, self.fold_column),
            (Label::Groups, self.group_column),
            (Label::Strata, self.strata_column),
        ];
        let label = columns.into_iter().find_map(|(label, column)| Some((label, column?)));
        (
            Options {
                folds,
                seed,
                repeats,
                stratify,
                time_ordered,
                holdout,
                leave_one_out,
                measure,
                ..options
            },
            label,
        )
    }
}

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct Threads {
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Threads {
    /// Sets the size of the pool on which both the reading and the work run.
    pub fn start(&self) -> anyhow::Result<()> {
        let Some(count) = self.threads else { return Ok(()) };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(count.into()).build_global();
        pool.map_err(|cause| anyhow::anyhow!("cannot start {count} threads: {cause}; give --threads fewer"))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct Run {
    /// Where the work runs
    #[arg(long, value_enum, default_value_t = Backend::Auto)]
    backend: Backend,
    #[command(flatten)]
    threads: Threads,
    /// The GPU's arithmetic. The answer is certified in f64 either way
    #[arg(long, value_enum, default_value_t = GpuPrecision::Auto)]
    gpu_precision: GpuPrecision,
    /// Part of the name of the adapter to use, as `shrink devices` lists it. It implies --backend gpu
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// The megabytes that the work may use beside the data [default: two thirds of the machine's memory]
    #[arg(long, value_name = "MB")]
    memory_budget: Option<u64>,
}

impl Run {
    pub fn set(self, options: Options) -> (Options, Threads) {
        let Self { backend, threads, gpu_precision, device, memory_budget } = self;
        (Options { backend, gpu_precision, device, memory_budget, ..options }, threads)
    }
}
