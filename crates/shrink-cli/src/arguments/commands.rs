//! The flags of each fitting command, and the request that they make.

use clap::Args;
use shrink_front::{Command, Convention, LambdaScale, Method, Options, Resample, Rule};

use super::groups::{Data, Label, Mix, Model, Run, Threads, Validation};
use super::output::Output;
use crate::values::{Grid, ks, lambdas, steps};

/// All that a fitting command is asked to do.
pub struct Request {
    pub command: Command,
    pub options: Options,
    pub data: Data,
    /// A column of folds, groups or strata.
    pub label: Option<(Label, String)>,
    pub output: Output,
    pub threads: Threads,
}

/// The flags that come last in every fitting command.
#[derive(Args)]
struct Rest {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    run: Run,
}

impl Rest {
    fn request(
        self,
        command: Command,
        data: Data,
        options: Options,
        validation: Option<Validation>,
    ) -> Request {
        let (options, label) = match validation {
            Some(validation) => validation.set(options),
            None => (options, None),
        };
        let (options, threads) = self.run.set(options);
        Request { command, options, data, label, output: self.output, threads }
    }
}

fn listed(grid: Option<Grid>) -> Option<Vec<f64>> {
    grid.map(|grid| grid.0)
}

#[derive(Args)]
pub struct Fit {
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    mix: Mix,
    /// Give each model's degrees of freedom, AIC and BIC
    #[arg(long, help_heading = "Model")]
    criteria: bool,
    #[command(flatten)]
    model: Model,
    #[command(flatten)]
    rest: Rest,
}

impl From<Fit> for Request {
    fn from(Fit { data, mix, criteria, model, rest }: Fit) -> Self {
        rest.request(Command::Fit, data, mix.set(Options { criteria, ..model.options() }), None)
    }
}

#[derive(Args)]
pub struct Cv {
    #[command(flatten)]
    data: Data,
    /// The mixes of the penalty to try, from 0 (ridge) to 1 (lasso): a,b,... or FROM:TO:COUNT
    #[arg(long, default_value = "1", value_parser = steps, allow_hyphen_values = true, help_heading = "Model")]
    alpha: Grid,
    /// The relaxed lasso: also choose gamma, among 0, 0.25, 0.5, 0.75 and 1
    #[arg(long, help_heading = "Model")]
    relax: bool,
    /// The relaxed lasso, with these gammas to try
    #[arg(long, value_parser = steps, help_heading = "Model")]
    gamma: Option<Grid>,
    #[command(flatten)]
    model: Model,
    #[command(flatten)]
    validation: Validation,
    /// Also estimate the tuned model's error honestly, by tuning again inside each fold
    #[arg(long, help_heading = "Validation")]
    nested: bool,
    /// With --nested, tune by this many folds inside each fold [default: the outer scheme]
    #[arg(long, value_name = "K", requires = "nested", help_heading = "Validation")]
    inner_folds: Option<usize>,
    /// Keep each row's held-out prediction, for --json or --csv out-of-fold=FILE
    #[arg(long, help_heading = "Validation")]
    out_of_fold: bool,
    #[command(flatten)]
    rest: Rest,
}

impl From<Cv> for Request {
    fn from(flags: Cv) -> Self {
        let Cv { relax, nested, inner_folds, out_of_fold, .. } = flags;
        let (alpha, gamma) = (Some(flags.alpha.0), listed(flags.gamma));
        let options =
            Options { alpha, gamma, relax, nested, inner_folds, out_of_fold, ..flags.model.options() };
        flags.rest.request(Command::Cv, flags.data, options, Some(flags.validation))
    }
}

#[derive(Args)]
pub struct Ridge {
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    model: RidgeModel,
    #[command(flatten)]
    validation: Validation,
    #[command(flatten)]
    rest: Rest,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
struct RidgeModel {
    /// The penalties, on columns of length 1: a,b,... or FROM:TO:COUNT, log-spaced. 0 is least squares
    #[arg(long, value_parser = ks, allow_hyphen_values = true, group = "penalty")]
    k: Option<Grid>,
    /// The penalties as lambda instead
    #[arg(long, value_parser = lambdas, allow_hyphen_values = true, group = "penalty")]
    lambda: Option<Grid>,
    /// What --lambda means
    #[arg(long, value_enum, value_name = "SCALE", requires = "lambda")]
    lambda_scale: Option<LambdaScale>,
    /// The penalty with these effective degrees of freedom, the intercept not counted
    #[arg(long, group = "penalty", conflicts_with = "rule")]
    df: Option<f64>,
    /// How to choose k, among the given penalties if there are any [default: gcv, if none is given]
    #[arg(long, value_enum)]
    rule: Option<Rule>,
    /// Whose definitions the figures follow
    #[arg(long, value_enum, default_value_t = Convention::Standard)]
    convention: Convention,
    /// Also give the covariance matrix of the intercept and the coefficients
    #[arg(long)]
    covariance: bool,
    /// Also list the eigenvalues, with each direction's shrinkage factor
    #[arg(long)]
    spectrum: bool,
    /// Leave out PRESS, which takes a second pass over the rows
    #[arg(long)]
    no_press: bool,
}

impl From<Ridge> for Request {
    fn from(Ridge { data, model, validation, rest }: Ridge) -> Self {
        let RidgeModel { df, rule, convention, covariance, spectrum, .. } = model;
        let options = Options {
            k: listed(model.k),
            lambdas: listed(model.lambda),
            lambda_scale: model.lambda_scale.unwrap_or(LambdaScale::Glmnet),
            press: !model.no_press,
            ..Options { df, rule, convention, covariance, spectrum, ..Options::default() }
        };
        rest.request(Command::Ridge, data, options, Some(validation))
    }
}

#[derive(Args)]
pub struct Pcr {
    #[command(flatten)]
    data: Data,
    /// The numbers of components to fit: a,b,... [default: the number that cross-validation chooses]
    #[arg(long, value_name = "COUNTS", value_delimiter = ',', help_heading = "Model")]
    components: Option<Vec<usize>>,
    /// Choose among the given --components by cross-validation
    #[arg(long, help_heading = "Model")]
    cv: bool,
    #[command(flatten)]
    validation: Validation,
    #[command(flatten)]
    rest: Rest,
}

impl From<Pcr> for Request {
    fn from(Pcr { data, components, cv, validation, rest }: Pcr) -> Self {
        rest.request(Command::Pcr, data, Options { components, cv, ..Options::default() }, Some(validation))
    }
}

#[derive(Args)]
pub struct Subset {
    #[command(flatten)]
    data: Data,
    /// How the subset of each size is found
    #[arg(long, value_enum, default_value_t = Method::Best, help_heading = "Model")]
    method: Method,
    /// The most predictors in a subset [default: all, or for wide data half the rows, up to 100]
    #[arg(long, value_name = "M", help_heading = "Model")]
    max_size: Option<usize>,
    /// Multiplies the work after which a best-subset search is refused
    #[arg(long, default_value_t = Options::default().effort, help_heading = "Model")]
    effort: f64,
    /// Cross-validate the sizes, selecting afresh in each fold. Any flag of this section implies it
    #[arg(long, help_heading = "Validation")]
    cv: bool,
    #[command(flatten)]
    validation: Option<Validation>,
    #[command(flatten)]
    rest: Rest,
}

impl From<Subset> for Request {
    fn from(Subset { data, method, max_size, effort, cv, validation, rest }: Subset) -> Self {
        let options =
            Options { method, max_size, effort, cv: cv || validation.is_some(), ..Options::default() };
        rest.request(Command::Subset, data, options, validation)
    }
}

#[derive(Args)]
#[command(mut_arg("lambda", |lambda| {
    lambda.help("The strength of the penalty; 0 is least squares [default: the best by cross-validation]")
}))]
pub struct Bootstrap {
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    mix: Mix,
    #[command(flatten)]
    model: Model,
    /// What each replicate draws with replacement
    #[arg(long, value_enum, default_value_t = Resample::Rows, help_heading = "Bootstrap")]
    resample: Resample,
    /// The number of replicates
    #[arg(long, value_name = "B", default_value_t = Options::default().replicates, help_heading = "Bootstrap")]
    replicates: usize,
    /// The share of the replicates that each interval holds
    #[arg(long, default_value_t = Options::default().level, help_heading = "Bootstrap")]
    level: f64,
    #[command(flatten)]
    validation: Validation,
    #[command(flatten)]
    rest: Rest,
}

impl From<Bootstrap> for Request {
    fn from(
        Bootstrap { data, mix, model, resample, replicates, level, validation, rest }: Bootstrap,
    ) -> Self {
        let options = mix.set(Options { resample, replicates, level, ..model.options() });
        rest.request(Command::Bootstrap, data, options, Some(validation))
    }
}

#[derive(Args)]
#[command(mut_arg("save", |save| save.hide(true)), mut_arg("plot", |plot| plot.hide(true)))]
pub struct Compare {
    #[command(flatten)]
    data: Data,
    /// The mixes that the elastic net chooses among: a,b,... or FROM:TO:COUNT [default: 0.1:0.9:5]
    #[arg(long, value_parser = steps, allow_hyphen_values = true, help_heading = "Model")]
    alpha: Option<Grid>,
    #[command(flatten)]
    validation: Validation,
    /// Tune by this many folds inside each fold [default: the outer scheme, or 10 with --leave-one-out]
    #[arg(long, value_name = "K", help_heading = "Validation")]
    inner_folds: Option<usize>,
    #[command(flatten)]
    rest: Rest,
}

impl From<Compare> for Request {
    fn from(Compare { data, alpha, validation, inner_folds, rest }: Compare) -> Self {
        let options = Options { alpha: listed(alpha), inner_folds, ..Options::default() };
        rest.request(Command::Compare, data, options, Some(validation))
    }
}
