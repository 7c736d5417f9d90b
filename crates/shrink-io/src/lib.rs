//! Turns tables into the numbers for a fit, saves models, and predicts from them.
//!
//! A file as people save it gives the same [`Dataset`] as a clean one. Where it is ambiguous, the
//! [`Error`] names the line, the cell and the remedy. `docs/input.md` has the rules, and
//! `docs/model-file.md` describes a [`ModelFile`]. The feature `formats` adds gzip, Parquet and xlsx.
//!
//! ```
//! use shrink_io::{Features, Roles, Source, read};
//!
//! let bytes = b"area;town;price\n61,5;Leeds;210\n80;York;305\n45;Leeds;150\n";
//! let data = read(Source::Bytes { name: "flats", bytes }, &Roles::new("price"))?;
//! assert_eq!(data.features, ["area", "town=York"]);
//! assert_eq!(data.x, Features::Dense { rows: 3, columns: 2, values: vec![61.5, 80.0, 45.0, 0.0, 1.0, 0.0] });
//! # Ok::<(), shrink_io::Error>(())
//! ```
//!
//! Every format takes one path. A table is cut into pieces, which threads split into cells (`format`) and
//! type (`typing`). The pieces' evidence is merged in order into a survey, which gives the [`Schema`], and
//! under a schema the rows are laid out as a matrix (`encoder`): all at once, or chunk by chunk.

mod dataset;
mod encoder;
mod encoding;
mod error;
mod format;
mod input;
mod limits;
mod model_file;
mod names;
mod notice;
mod number;
mod output;
mod pass;
mod predict;
mod reader;
mod roles;
mod stream;
mod typing;

pub use dataset::{Dataset, Features, Response, Schema};
pub use encoding::{Encoding, Predictor};
pub use error::{Cell, Error, Place, Result};
pub use input::{Column, Input, Source, read};
pub use limits::*;
pub use model_file::{ModelFile, Saved};
pub use names::{Names, printable};
pub use notice::Notice;
pub use output::{AtomicFile, CsvWriter, write_atomic};
pub use predict::{Predicted, Prediction, Scale};
pub use roles::{Missing, Roles};
pub use stream::Streamed;
