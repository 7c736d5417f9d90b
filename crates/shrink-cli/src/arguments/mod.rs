//! The command line.

mod commands;
mod groups;
mod output;

use clap::{Parser, Subcommand};
use clap_complete::Shell;

pub use self::commands::Request;
pub use self::groups::{Files, Label, Missing, Reading, Threads};
pub use self::output::{Named, Output};

const EXAMPLES: &str = "\
Examples:
  shrink cv example:credit --target Balance --alpha 0,0.5,1 --save model.json --plot cv.png
  shrink predict model.json example:credit --at one_se
  shrink compare example:credit --target Balance

`shrink COMMAND --help` lists the flags of a command.";

const FIT: &str = "\
Figures: paths, paths-norm, paths-deviance; at one lambda, residuals
Tables:  coefficients, models

Examples:
  shrink fit example:credit --target Balance --plot paths.svg --csv coefficients.csv
  shrink fit example:credit --target Student --family binomial --lambda 0.01 --save student.json
  shrink fit example:credit --target Limit,Rating --alpha 0.5 --lambda 1000:1:4 --json";

const CV: &str = "\
Figures: cv, paths, paths-norm, paths-deviance, residuals; with several alphas, map
Tables:  coefficients, models, errors, path; with --out-of-fold, out-of-fold

Examples:
  shrink cv example:credit --target Balance --alpha 0:1:11 --plot map=map.png --report credit.html
  shrink cv example:credit --target Student --family binomial --measure auc --save student.json
  shrink cv example:credit --target Balance --folds 5 --repeats 10 --csv errors=errors.csv";

const RIDGE: &str = "\
Figures: trace, bias, shrinkage; at one k, residuals
Tables:  coefficients, models, rules, spectrum; with --covariance, covariance

Examples:
  shrink ridge example:credit --target Balance --k 0,0.01,0.1
  shrink ridge example:credit --target Balance --rule loo --plot trace.png --plot bias=bias.png";

const PCR: &str = "\
Figures: cv if cross-validated, shrinkage; for one model, residuals
Tables:  coefficients, models

Examples:
  shrink pcr example:credit --target Balance --plot cv.png
  shrink pcr example:credit --target Balance --components 2,4,10";

const SUBSET: &str = "\
Figures: residuals, if cross-validated
Tables:  coefficients, models

Examples:
  shrink subset example:credit --target Balance
  shrink subset example:credit --target Balance --method forward --cv --save subset.json";

const BOOTSTRAP: &str = "\
Figures: intervals, residuals
Tables:  coefficients, errors

Examples:
  shrink bootstrap example:credit --target Balance --plot intervals.png
  shrink bootstrap example:credit --target Balance --alpha 0 --lambda 20 --resample residuals";

const COMPARE: &str = "\
Tables:  methods

Examples:
  shrink compare example:credit --target Balance --folds 5 --csv methods.csv";

const PREDICT: &str = "\
Examples:
  shrink predict model.json example:credit --at one_se --output predictions.csv
  shrink predict student.json example:credit --type class --id Income --json";

const COMPLETIONS: &str = "\
Examples:
  shrink completions bash > ~/.local/share/bash-completion/completions/shrink
  shrink completions fish > ~/.config/fish/completions/shrink.fish";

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
    #[command(allow_negative_numbers = true, after_help = FIT)]
    Fit(commands::Fit),
    /// Choose alpha and lambda by cross-validation
    #[command(allow_negative_numbers = true, after_help = CV)]
    Cv(commands::Cv),
    /// Predict new rows with a saved model
    #[command(allow_negative_numbers = true, after_help = PREDICT)]
    Predict(crate::predict::Flags),
    /// Explain a ridge fit: standard errors, tests, variance and bias
    #[command(allow_negative_numbers = true, after_help = RIDGE)]
    Ridge(commands::Ridge),
    /// Regress on principal components
    #[command(allow_negative_numbers = true, after_help = PCR)]
    Pcr(commands::Pcr),
    /// Select a subset of the predictors for least squares
    #[command(allow_negative_numbers = true, after_help = SUBSET)]
    Subset(commands::Subset),
    /// See how a model's coefficients and error vary, by resampling
    #[command(allow_negative_numbers = true, after_help = BOOTSTRAP)]
    Bootstrap(commands::Bootstrap),
    /// Compare least squares, ridge, lasso, elastic net, PCR and subset selection on the same folds
    #[command(allow_negative_numbers = true, after_help = COMPARE)]
    Compare(commands::Compare),
    /// List the graphics adapters
    Devices,
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = COMPLETIONS)]
    Completions {
        /// The shell
        shell: Shell,
    },
}
