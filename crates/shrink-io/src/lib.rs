//! Turns a delimited text file into the numbers for a fit.
//!
//! A file as people save it gives the same [`Dataset`] as a clean one. Where it is ambiguous, the
//! [`Error`] names the line, the cell and the remedy. `docs/input.md` has the rules.
//!
//! ```
//! use shrink_io::{Roles, Source, read};
//!
//! let bytes = b"area;town;price\n61,5;Leeds;210\n80;York;305\n45;Leeds;150\n";
//! let data = read(Source::Bytes { name: "flats", bytes }, &Roles::new("price"))?;
//! assert_eq!(data.features, ["area", "town=York"]);
//! assert_eq!(data.x, [61.5, 80.0, 45.0, 0.0, 1.0, 0.0]);
//! # Ok::<(), shrink_io::Error>(())
//! ```

mod column;
mod dataset;
mod layout;
mod levels;
mod messages;
mod names;
mod number;
mod roles;
mod scan;
mod source;

pub use dataset::{Dataset, MAX_INDICATOR_CELLS, MAX_LEVELS};
pub use messages::{Cell, Error, Notice};
pub use names::printable;
pub use roles::{Missing, Roles};
pub use source::Source;

/// Reads `source` and encodes its columns as `roles` says.
///
/// # Errors
///
/// The file cannot be read, is ambiguous, or does not suit the roles.
pub fn read(source: Source<'_>, roles: &Roles) -> Result<Dataset, Error> {
    let spooled = source.spool()?;
    let name = source.name();
    let source = spooled.as_deref().map_or(source, |bytes| Source::Bytes { name: &name, bytes });

    let mut notices = Vec::new();
    let layout = layout::Layout::detect(source, &roles.target, &mut notices)?;
    let columns = roles.columns(&layout.names, &mut notices)?;
    let columns = scan::scan(source, &layout, columns, &mut notices)?;
    Dataset::encode(columns, roles.missing, notices)
}
