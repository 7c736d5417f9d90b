//! What the shrink program and the Python package share: options as keywords, and results with names.
//!
//! A [`Job`] is a [`Command`] with its [`Options`]. Run on [`Data`], it gives an [`Outcome`], which makes its JSON,
//! tables, figures and report only when they are asked for.
//!
//! ```
//! use shrink::{Matrix, Problem};
//! use shrink_front::{Command, Data, Job, Names, Options};
//!
//! let (x, y) = ([1.0, 2.0, 4.0, 5.0], [3.0, 5.0, 9.0, 11.0]);
//! let problem = Problem::new(Matrix::column_major(&x, 4, 1)?, &y)?;
//! let names = Names { features: vec!["dose".to_owned()], ..Names::default() };
//! let options = Options { lambdas: Some(vec![0.0]), ..Options::default() };
//!
//! let outcome = Job::new(Command::Fit, options).run(&Data::new(&problem, names))?;
//! assert!(outcome.text().contains("dose"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod choices;
mod coefficients;
mod commands;
mod data;
mod deviations;
mod error;
mod estimator;
mod figures;
mod folds;
mod job;
mod options;
mod outcome;
mod page;
mod remarks;
mod spelling;
mod table;
mod value;

pub use crate::choices::{
    Backend, Command, Convention, Family, GpuPrecision, LambdaScale, Measure, Method, Resample, Rule,
};
pub use crate::commands::Fitted;
pub use crate::commands::cv::Found as CvFound;
pub use crate::commands::fit::Found as FitFound;
pub use crate::commands::pcr::Found as PcrFound;
pub use crate::data::{Data, Labels, Names, Rows};
pub use crate::error::{Error, Result};
pub use crate::job::{Job, MAX_GRID};
pub use crate::options::{ByColumn, Options};
pub use crate::outcome::Outcome;
pub use crate::remarks::Remark;
pub use crate::spelling::Spelling;
pub use crate::table::{Cell, Style, Table};
pub use crate::value::Value;
