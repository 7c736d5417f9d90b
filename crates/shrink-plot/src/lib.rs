//! Figures of shrink's results as SVG and PNG, and reports as one HTML page.
//!
//! ```
//! use shrink_core::{ElasticNet, Estimator, Matrix, Problem};
//! use shrink_plot::{Along, Columns, Figure, Report};
//!
//! let (x, y) = ([1.0, 2.0, 3.0, 4.0, 0.0, 1.0, 1.0, 0.5], [1.0, 3.0, 4.0, 4.5]);
//! let problem = Problem::new(Matrix::column_major(&x, 4, 2)?, &y)?;
//! let path = ElasticNet::<shrink_cpu::Cpu>::lasso().fit(&problem)?;
//!
//! let figure = Figure::paths(&path, &Columns::new(&["dose", "age"]), Along::Lambda)?;
//! assert!(figure.svg().contains(">dose<"));
//! let page = Report::new("Lasso").figure(&figure).html();
//! # Ok::<(), shrink_plot::Error>(())
//! ```
//!
//! Nothing here touches a file: a figure gives text or bytes. The font is bundled.

mod columns;
mod draw;
mod error;
mod figure;
mod figures;
mod raster;
mod report;

pub use crate::columns::Columns;
pub use crate::error::{Error, Result};
pub use crate::figure::{Figure, Format};
pub use crate::figures::{Along, Residuals, trace_ks};
pub use crate::report::Report;
