//! Predictions from a saved model, for tables of any length.

mod rows;

use std::io::{self, Write};
use std::ops::Range;

use crate::encoder::{Encoder, Sheet};
use crate::reader::Reader;
use crate::typing::Block;
use crate::{CsvWriter, Error, Input, Missing, ModelFile, Notice, Response, Result, Saved};

/// What is predicted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scale {
    /// The linear predictor, with the offset.
    Link,
    /// The mean: for a binomial model the probability of its second class, and for a multinomial one that of each.
    #[default]
    Mean,
    /// The most probable class.
    Class,
}

/// What to predict, and how. Columns are matched by name, and each row gives one row.
#[derive(Clone, Copy, Debug)]
pub struct Prediction<'a> {
    /// The file that holds the encoding.
    pub model: &'a ModelFile,
    /// One of its models: see [`ModelFile::select`].
    pub saved: &'a Saved,
    /// What is predicted.
    pub scale: Scale,
    /// A column to carry along.
    pub id: Option<&'a str>,
    /// What to do about missing cells; by default, what the fit did. A row that is left out has no prediction.
    pub missing: Option<Missing>,
}

/// The predictions for some consecutive rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Predicted {
    /// Each row's ID, if there is such a column.
    pub ids: Vec<String>,
    /// Row after row, a value for each of [`Prediction::columns`], or NaN. A class is its place among the labels.
    pub values: Vec<f64>,
}

impl Prediction<'_> {
    /// The names of the values in a row: `prediction`, or the responses or classes where there are several.
    pub fn columns(&self) -> Vec<String> {
        match &self.model.response {
            Response::Numbers(names) | Response::Classes { labels: names, .. } if self.is_wide() => {
                names.clone()
            }
            _ => vec!["prediction".into()],
        }
    }

    /// Gives `take` the predictions in order, a batch at a time. A refusal may come after some batches.
    pub fn for_each(
        &self,
        input: &Input<'_>,
        take: impl FnMut(Predicted) -> io::Result<()> + Send,
    ) -> Result<Vec<Notice>> {
        self.run(&self.reader(input)?, |ids, values| Ok(Predicted { ids: ids.into(), values }), take)
    }

    /// Writes the predictions as CSV, with classes under their labels. A refusal may come after some rows.
    pub fn write_csv(&self, input: &Input<'_>, out: &mut (dyn Write + Send)) -> Result<Vec<Notice>> {
        let (reader, columns) = (self.reader(input)?, self.columns());
        let labels = match &self.model.response {
            Response::Classes { labels, .. } if self.scale == Scale::Class => Some(labels),
            _ => None,
        };
        let render = |ids: &[String], values: Vec<f64>| {
            let mut csv = CsvWriter::new(Vec::with_capacity(24 * values.len()));
            for (row, values) in values.chunks(columns.len()).enumerate() {
                ids.get(row).into_iter().for_each(|id| csv.text(id));
                for &value in values {
                    match labels {
                        Some(labels) if !value.is_nan() => csv.text(&labels[value as usize]),
                        _ => csv.number(value),
                    }
                }
                csv.end_row()?;
            }
            csv.finish()
        };
        let mut header = CsvWriter::new(Vec::new());
        let id = reader.plan.id.map(|slot| &reader.plan.columns[slot].name);
        id.into_iter().chain(&columns).for_each(|name| header.text(name));
        // The header waits for the first rows, so that a small table that is refused leaves nothing.
        let mut header = Some(header.end_row().and_then(|()| header.finish()).map_err(Error::Output)?);
        let notices = self.run(&reader, render, |text| {
            header.take().into_iter().chain([text]).try_for_each(|text| out.write_all(&text))
        })?;
        out.flush().map_err(Error::Output)?;
        Ok(notices)
    }

    fn is_wide(&self) -> bool {
        self.scale != Scale::Class && self.saved.linear.outputs() > 1
    }

    fn reader<'a>(&self, input: &'a Input<'a>) -> Result<Reader<'a>> {
        let ModelFile { encoding, response, offset_columns, .. } = self.model;
        if self.scale == Scale::Class && !matches!(response, Response::Classes { .. }) {
            return Err(Error::NoClasses);
        }
        let missing = self.missing.unwrap_or(encoding.missing());
        Reader::for_prediction(input, encoding, missing, offset_columns, self.id)
    }

    /// `render` turns a piece's IDs and values into what `take` needs, on any thread.
    fn run<T: Send>(
        &self,
        reader: &Reader<'_>,
        render: impl Fn(&[String], Vec<f64>) -> io::Result<T> + Sync,
        mut take: impl FnMut(T) -> io::Result<()> + Send,
    ) -> Result<Vec<Notice>> {
        let encoder = Encoder::for_prediction(&reader.plan, &self.model.encoding);
        let prepare =
            |block: &Block| render(&block.ids, self.predict(&encoder, block)?).map_err(Error::Output);
        reader.new_rows(&encoder, prepare, |_, rendered| take(rendered).map_err(Error::Output))
    }

    fn predict(&self, encoder: &Encoder<'_>, block: &Block) -> Result<Vec<f64>> {
        let (linear, family, rows) = (&self.saved.linear, self.model.family, block.rows());
        let encode = |rows: Range<usize>| {
            let mut sheet = Sheet::new(encoder, rows.len())?;
            sheet.put(0, block, rows.clone())?;
            sheet.finish(rows.len())
        };
        let data = encode(0..rows)?;
        let outputs = linear.outputs();
        let overflow = |row: usize| Error::Overflow(block.cells.place.at(block.cells.lines[row]));
        let mut values = linear.predict(data.x.matrix()).map_err(|_| {
            // Every cell is finite, so a sum has overflowed. The rows are tried one by one to name it.
            let fails = |&row: &usize| {
                encode(row..row + 1).is_ok_and(|data| linear.predict(data.x.matrix()).is_err())
            };
            overflow((0..rows).find(fails).unwrap_or(0))
        })?;
        // A single offset serves every output.
        let offsets = data.offset.iter().flat_map(|offsets| offsets.chunks(rows.max(1)).cycle());
        for (output, offset) in (0..outputs).zip(offsets) {
            values[output..]
                .iter_mut()
                .step_by(outputs)
                .zip(offset)
                .for_each(|(link, offset)| *link += offset);
        }
        match self.scale {
            Scale::Link => {}
            Scale::Mean => family.to_mean(&mut values, outputs),
            Scale::Class => {
                values = family.classes(&values, outputs).into_iter().map(|class| class as f64).collect()
            }
        }
        let width = if self.is_wide() { outputs } else { 1 };
        if let Some(at) = values.iter().position(|value| !value.is_finite()) {
            return Err(overflow(at / width));
        }
        if rows == block.keep.len() {
            return Ok(values);
        }
        let mut all = vec![f64::NAN; block.keep.len() * width];
        let kept = all.chunks_mut(width).zip(&block.keep).filter(|(_, keep)| **keep);
        kept.zip(values.chunks(width)).for_each(|((row, _), values)| row.copy_from_slice(values));
        Ok(all)
    }
}
