//! Tables as data, and how their numbers are shown.

use std::fmt;

use comfy_table::{CellAlignment, presets};
use shrink_io::printable;

/// A table whose rows are made as they are read.
pub struct Table<'a> {
    /// The name of each column.
    pub header: Vec<String>,
    /// How many of the first columns name a row, rather than measure it.
    pub labels: usize,
    /// The rows, each as long as the header.
    pub rows: Box<dyn Iterator<Item = Vec<Cell>> + 'a>,
}

/// One cell of a [`Table`]. Displayed, it is rounded and safe for a terminal.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// Nothing belongs here.
    Blank,
    /// A name, as the user wrote it.
    Text(String),
    /// Several names, to be joined by spaces.
    Words(Vec<String>),
    /// A whole number.
    Count(usize),
    /// A number in full, or NaN for one that has no value.
    Number(f64, Style),
}

/// How a number is rounded for people to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Five significant digits.
    Digits,
    /// The same, with a dot for zero.
    Coefficient,
    /// So many decimal places.
    Fixed(usize),
    /// A setting such as α, without the noise of rounding.
    Setting,
    /// The order of magnitude.
    Size,
    /// A share, as a percentage.
    Percent,
}

impl Style {
    pub(crate) fn of(self, value: impl Into<Option<f64>>) -> Cell {
        Cell::Number(value.into().unwrap_or(f64::NAN), self)
    }
}

/// A cell of five significant digits.
pub(crate) fn number(value: impl Into<Option<f64>>) -> Cell {
    Style::Digits.of(value)
}

pub(crate) fn text(text: impl ToString) -> Cell {
    Cell::Text(text.to_string())
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Blank => Ok(()),
            Self::Text(ref text) => f.write_str(&printable(text)),
            Self::Words(ref words) => {
                f.write_str(&words.iter().map(|word| printable(word)).collect::<Vec<_>>().join(" "))
            }
            Self::Count(count) => write!(f, "{count}"),
            Self::Number(value, _) if value.is_nan() => f.write_str("-"),
            Self::Number(value, Style::Fixed(places)) => write!(f, "{value:.places$}"),
            Self::Number(value, Style::Percent) => write!(f, "{:.1}%", 100.0 * value),
            Self::Number(value, Style::Setting) => write!(f, "{}", (value * 1e6).round() / 1e6),
            Self::Number(0.0, Style::Coefficient) => f.write_str("."),
            Self::Number(0.0, _) => f.write_str("0"),
            Self::Number(value, Style::Size) => write!(f, "{value:.0e}"),
            Self::Number(value, _) => match value.abs() {
                size @ 1e-3..1e7 => write!(f, "{value:.*}", (4.0 - size.log10().floor()).max(0.0) as usize),
                _ => write!(f, "{value:.4e}"),
            },
        }
    }
}

impl<'a> Table<'a> {
    /// A table of `rows`, which need not be made yet.
    pub fn new(
        header: impl IntoIterator<Item = impl ToString>,
        labels: usize,
        rows: impl IntoIterator<Item = Vec<Cell>, IntoIter: 'a>,
    ) -> Self {
        let header = header.into_iter().map(|name| name.to_string()).collect();
        Self { header, labels, rows: Box::new(rows.into_iter()) }
    }

    /// The header and the rows as people read them.
    pub(crate) fn shown(self) -> (Vec<String>, impl Iterator<Item = Vec<String>> + 'a) {
        let header = self.header.iter().map(|name| printable(name)).collect();
        (header, self.rows.map(|row| row.iter().map(Cell::to_string).collect()))
    }

    /// The table in aligned columns, for a terminal.
    pub fn text(self) -> String {
        let labels = self.labels;
        let (header, rows) = self.shown();
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
        table
            .column_iter_mut()
            .skip(labels)
            .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        table.trim_fmt() + "\n"
    }
}
