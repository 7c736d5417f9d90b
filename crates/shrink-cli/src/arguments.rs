//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::values::{Assignment, Grid, assignment, lambdas, single, steps};

const EXAMPLES: &str = "\
Examples:
  shrink cv example:credit --target Balance --alpha 0,0.5,1
  shrink fit prices.csv --target price --drop id --lambda 10,1,0.1 --json
  shrink compare example:credit --target Balance

`shrink COMMAND --help` lists the flags of a command.";

/// Exact ridge, lasso and elastic-net regression.
#[derive(Parser)]
#[command(name = "shrink", version, after_help = EXAMPLES)]
pub struct Program {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Fit the models along a path of lambda
    #[command(allow_negative_numbers = true)]
    Fit(Fit),
    /// Choose alpha and lambda by cross-validation
    #[command(allow_negative_numbers = true)]
    Cv(Cv),
    /// Explain a ridge fit: standard errors, tests, variance and bias
    #[command(allow_negative_numbers = true)]
    Ridge(crate::ridge::Arguments),
    /// Regress on principal components
    #[command(allow_negative_numbers = true)]
    Pcr(crate::pcr::Arguments),
    /// Select a subset of the predictors for least squares
    #[command(allow_negative_numbers = true)]
    Subset(crate::subset::Arguments),
    /// See how a model's coefficients and error vary, by resampling
    #[command(allow_negative_numbers = true)]
    Bootstrap(crate::bootstrap::Arguments),
    /// Compare least squares, ridge, lasso, elastic net, PCR and subset selection on the same folds
    #[command(allow_negative_numbers = true)]
    Compare(crate::compare::Arguments),
    /// List the graphics adapters
    Devices,
}

#[derive(Args)]
pub struct Fit {
    #[command(flatten)]
    pub data: Data,
    #[command(flatten)]
    pub mix: Mix,
    /// Give each model's degrees of freedom, AIC and BIC
    #[arg(long, help_heading = "Model")]
    pub criteria: bool,
    #[command(flatten)]
    pub model: Model,
    #[command(flatten)]
    pub run: Run,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct Mix {
    /// The mix of the penalty: 0 is ridge, 1 is the lasso
    #[arg(long, default_value_t = 1.0, value_parser = single)]
    pub alpha: f64,
    /// Relax the fit: 1 is the penalised model, 0 is least squares on the predictors it selects
    #[arg(long, default_value_t = 1.0, value_parser = single)]
    pub gamma: f64,
}

#[derive(Args)]
pub struct Cv {
    #[command(flatten)]
    pub data: Data,
    /// The mixes of the penalty to try, from 0 (ridge) to 1 (lasso): a,b,... or FROM:TO:COUNT
    #[arg(long, default_value = "1", value_parser = steps, allow_hyphen_values = true, help_heading = "Model")]
    pub alpha: Grid,
    /// The relaxed lasso: also choose gamma, among 0, 0.25, 0.5, 0.75 and 1
    #[arg(long, help_heading = "Model")]
    pub relax: bool,
    /// The relaxed lasso, with these gammas to try
    #[arg(long, value_parser = steps, help_heading = "Model")]
    pub gamma: Option<Grid>,
    #[command(flatten)]
    pub model: Model,
    #[command(flatten)]
    pub validation: Validation,
    /// Also estimate the tuned model's error honestly, by tuning again inside each fold
    #[arg(long, help_heading = "Validation")]
    pub nested: bool,
    /// With --nested, tune by this many folds inside each fold [default: the outer scheme]
    #[arg(long, value_name = "K", requires = "nested", help_heading = "Validation")]
    pub inner_folds: Option<usize>,
    /// Add each row's held-out prediction to the JSON
    #[arg(long, requires = "json", help_heading = "Validation")]
    pub out_of_fold: bool,
    #[command(flatten)]
    pub run: Run,
}

#[derive(Args)]
#[command(next_help_heading = "Data")]
pub struct Data {
    /// A delimited text file with a header, or example:credit for the Credit data that comes with shrink
    #[arg(value_name = "DATA", help_heading = None)]
    pub path: PathBuf,
    /// The column to predict
    #[arg(long, value_name = "COLUMN")]
    pub target: String,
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
    /// A column that is added to every prediction as it is
    #[arg(long, value_name = "COLUMN")]
    pub offset: Option<String>,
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

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct Model {
    /// The strengths of the penalty: a,b,... or FROM:TO:COUNT, log-spaced [default: an automatic grid]
    #[arg(long, value_parser = lambdas, allow_hyphen_values = true, conflicts_with_all = ["n_lambda", "lambda_min_ratio"])]
    pub lambda: Option<Grid>,
    /// The length of the automatic grid [default: 100]
    #[arg(long, value_name = "COUNT")]
    pub n_lambda: Option<usize>,
    /// The automatic grid's last lambda over its first [default: 1e-4, or 0.01 for wide data]
    #[arg(long, value_name = "RATIO")]
    pub lambda_min_ratio: Option<f64>,
    /// What lambda means
    #[arg(long, value_enum, value_name = "SCALE", default_value_t = LambdaScale::Glmnet)]
    pub lambda_scale: LambdaScale,
    /// The largest violation of the optimality conditions to accept [default: 1e-7]
    #[arg(long)]
    pub tolerance: Option<f64>,
    /// Penalise the coefficients in the data's own units
    #[arg(long)]
    pub no_standardize: bool,
    /// Fit through the origin
    #[arg(long)]
    pub no_intercept: bool,
    /// Do not divide the ridge term by the response's standard deviation
    #[arg(long)]
    pub no_scale_response: bool,
    /// How strongly predictors are penalised, 0 for not at all: a=0,b=2
    #[arg(long, value_name = "FACTORS", value_delimiter = ',', value_parser = assignment, allow_hyphen_values = true)]
    pub penalty_factor: Vec<Assignment>,
    /// The least value of coefficients: 0 for all, or a=0,b=-1
    #[arg(long, value_name = "BOUNDS", value_delimiter = ',', value_parser = assignment, allow_hyphen_values = true)]
    pub lower: Vec<Assignment>,
    /// The greatest value of coefficients, likewise
    #[arg(long, value_name = "BOUNDS", value_delimiter = ',', value_parser = assignment, allow_hyphen_values = true)]
    pub upper: Vec<Assignment>,
    /// The adaptive lasso: penalise less the predictors that a first ridge fit finds strong
    #[arg(long, value_name = "POWER", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    pub adaptive: Option<f64>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LambdaScale {
    /// As in glmnet
    Glmnet,
    /// As in RSS + alpha·lambda·Σ|b| + (1 − alpha)·lambda·Σb²
    Textbook,
}

#[derive(Args)]
#[command(next_help_heading = "Validation")]
pub struct Validation {
    /// The number of folds
    #[arg(long, value_name = "K", default_value_t = 10, conflicts_with_all = ["fold_column", "holdout", "leave_one_out"])]
    pub folds: usize,
    /// Seeds everything that is random
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Draw random folds this many times
    #[arg(long, value_name = "COUNT", default_value_t = 1)]
    pub repeats: usize,
    /// A column that names each row's fold
    #[arg(long, value_name = "COLUMN", group = "scheme")]
    pub fold_column: Option<String>,
    /// A column whose groups must each stay within one fold
    #[arg(long, value_name = "COLUMN", group = "scheme")]
    pub group_column: Option<String>,
    /// A column whose levels are spread evenly over the folds
    #[arg(long, value_name = "COLUMN", group = "scheme")]
    pub strata_column: Option<String>,
    /// Spread the values of the target evenly over the folds
    #[arg(long, group = "scheme")]
    pub stratify: bool,
    /// Predict each block of rows from the rows above it alone
    #[arg(long, group = "scheme")]
    pub time_ordered: bool,
    /// Hold out this share of the rows once. For two halves that swap, use --folds 2
    #[arg(long, value_name = "SHARE", group = "scheme")]
    pub holdout: Option<f64>,
    /// Hold out each row in turn
    #[arg(long, group = "scheme")]
    pub leave_one_out: bool,
    /// The error to minimise
    #[arg(long, value_enum, default_value_t = Measure::Mse)]
    pub measure: Measure,
}

#[derive(Clone, Copy, ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    /// Mean squared error
    #[value(alias = "deviance")]
    Mse,
    /// The root of each fold's mean squared error
    Rmse,
    /// Mean absolute error
    Mae,
}

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct Run {
    /// Print one JSON object instead of tables
    #[arg(long)]
    pub json: bool,
    /// Where the work runs
    #[arg(long, value_enum, default_value_t = Backend::Auto)]
    pub backend: Backend,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// The GPU's arithmetic. The answer is certified in f64 either way
    #[arg(long, value_enum, default_value_t = GpuPrecision::Auto)]
    pub gpu_precision: GpuPrecision,
    /// Part of the name of the adapter to use, as `shrink devices` lists it. It implies --backend gpu
    #[arg(long, value_name = "NAME")]
    pub device: Option<String>,
    /// The megabytes that the work may use beside the data [default: two thirds of the machine's memory]
    #[arg(long, value_name = "MB")]
    pub memory_budget: Option<u64>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Backend {
    /// A hardware GPU for large work, and otherwise the CPU
    Auto,
    /// The CPU
    Cpu,
    /// The GPU, even a software one
    Gpu,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum GpuPrecision {
    /// f64 where the adapter is fast at it
    Auto,
    /// 64 bits
    F64,
    /// 32 bits, refined against the rows
    F32,
}
