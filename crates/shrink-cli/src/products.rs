//! What a fitting command makes of its result: text, JSON, tables, figures, a report and a model file.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use shrink_front::{Cell, Command, Data, Job, Outcome, Table};
use shrink_io::{CsvWriter, Schema};
use shrink_plot::{Figure, Format};

use crate::arguments::{Named, Output, Request};
use crate::files::{self, Drafts, STANDARD};
use crate::terminal;

/// The figures of a [`Plan`], in the order of its `drawn`, or why each cannot be drawn.
pub type Drawn = Vec<shrink_front::Result<Figure>>;

/// What is to be written where, checked before the work begins.
pub struct Plan<'a> {
    output: &'a Output,
    /// The figures that the plots or the report need.
    drawn: Vec<&'static str>,
    /// Each plot's place in `drawn`.
    plots: Vec<(usize, Format, &'a Path)>,
    tables: Vec<(&'static str, &'a Path)>,
    /// The table that takes the place of the text.
    printed: Option<&'static str>,
}

impl<'a> Plan<'a> {
    pub fn new(request: &'a Request, job: &Job, responses: usize) -> Result<Self> {
        let (output, figures, tables) = (&request.output, job.figure_names(responses), job.table_names());
        let drawn = if output.report.is_some() { figures.clone() } else { Vec::new() };
        let mut plan = Self { output, drawn, plots: Vec::new(), tables: Vec::new(), printed: None };
        if output.save.is_some() && request.command == Command::Compare {
            bail!("`shrink compare` makes no model for --save; fit the winner with its own command");
        }
        for plot in &output.plot {
            let name = choose(plot, &figures, "--plot", "figure")?;
            let at = plan.drawn.iter().position(|each| *each == name).unwrap_or_else(|| {
                plan.drawn.push(name);
                plan.drawn.len() - 1
            });
            let format = Format::of(&plot.path).map_err(|error| anyhow!("{error} (see --plot)"))?;
            plan.plots.push((at, format, &plot.path));
        }
        for csv in &output.csv {
            let name = choose(csv, &tables, "--csv", "table")?;
            if csv.path.as_os_str() != STANDARD {
                plan.tables.push((name, &csv.path));
            } else if output.json || plan.printed.replace(name).is_some() {
                bail!("standard output takes either --json or one table; give --csv the name of a file");
            }
        }
        let is_listed = plan.printed.into_iter().chain(plan.tables.iter().map(|table| table.0));
        if request.options.out_of_fold && !output.json && !{ is_listed }.any(|name| name == "out-of-fold") {
            bail!("--out-of-fold needs --json or --csv out-of-fold=FILE");
        }
        let singles = [("--save", &output.save), ("--report", &output.report)];
        let singles = singles.into_iter().filter_map(|(flag, path)| Some((flag, path.as_deref()?)));
        let plots = plan.plots.iter().map(|&(.., path)| ("--plot", path));
        let tables = plan.tables.iter().map(|&(_, path)| ("--csv", path));
        files::check(&request.data.files.paths, singles.chain(plots).chain(tables))?;
        Ok(plan)
    }

    pub fn draw(&self, outcome: &Outcome, data: &Data) -> Result<Drawn> {
        Ok(if self.drawn.is_empty() { Vec::new() } else { outcome.figures(&self.drawn, Some(data))? })
    }

    /// Writes every file, or none.
    pub fn write(&self, outcome: &Outcome, drawn: &Drawn, schema: &Schema, notes: &[String]) -> Result<()> {
        let mut drafts = Drafts::default();
        if let Some(path) = &self.output.save {
            let model = outcome.model_file(Some(schema.encoding.clone()), schema.offset_columns.clone())?;
            let json = model.to_json()?;
            drafts.write(path, |file| file.write_all(json.as_bytes()))?;
        }
        for &(at, format, path) in &self.plots {
            let bytes = drawn[at].as_ref().map_err(Clone::clone)?.bytes(format);
            drafts.write(path, |file| file.write_all(&bytes))?;
        }
        for &(name, path) in &self.tables {
            let table = outcome.table(name)?;
            drafts.write(path, |file| write_csv(table, file))?;
        }
        if let Some(path) = &self.output.report {
            let page = outcome.report(&command_line(), notes, drawn);
            drafts.write(path, |file| file.write_all(page.as_bytes()))?;
        }
        drafts.commit()
    }

    /// JSON and CSV are written as they are made, since they can be far larger than the result.
    pub fn print(&self, outcome: &Outcome) -> Result<()> {
        match self.printed.map(|name| outcome.table(name)).transpose()? {
            Some(table) => terminal::write(|out| write_csv(table, out)),
            None if self.output.json => terminal::write(|out| {
                serde_json::to_writer(&mut *out, &outcome.json())?;
                writeln!(out)
            }),
            None => terminal::print(outcome.text()),
        }
    }
}

/// The figure or table that a flag names, or else the first.
fn choose(named: &Named, known: &[&'static str], flag: &str, what: &str) -> Result<&'static str> {
    match (known.iter().find(|each| named.name.as_ref().is_none_or(|name| name == *each)), &named.name) {
        (Some(found), _) => Ok(found),
        (None, Some(name)) if !known.is_empty() => bail!(
            "this job has no {what} \"{name}\" for {flag}; choose among {}, or start a file's name with ./",
            known.join(", ")
        ),
        _ => bail!("this job has no {what} for {flag}"),
    }
}

fn write_csv(table: Table, out: impl Write) -> io::Result<()> {
    let mut csv = CsvWriter::new(out);
    for row in [table.header.into_iter().map(Cell::Text).collect()].into_iter().chain(table.rows) {
        for cell in row {
            match cell {
                Cell::Blank => csv.text(""),
                Cell::Text(text) => csv.text(&text),
                Cell::Words(words) => csv.text(&words.join(" ")),
                Cell::Count(count) => csv.text(&count.to_string()),
                Cell::Number(value, _) => csv.number(value),
            };
        }
        csv.end_row()?;
        if files::is_interrupted() {
            return Err(io::ErrorKind::Interrupted.into());
        }
    }
    csv.finish().map(drop)
}

/// The command as a shell would take it.
fn command_line() -> String {
    let words = std::env::args_os().skip(1).map(|word| {
        let word = word.to_string_lossy();
        // No shell minds these marks inside a word, though shlex would quote some of them.
        let is_plain =
            word.chars().all(|c| c.is_ascii_alphanumeric() || ",=:./_-".contains(c)) && !word.is_empty();
        if is_plain { word.into_owned() } else { shlex::try_quote(&word).unwrap_or_default().into_owned() }
    });
    words.fold("shrink".to_owned(), |line, word| format!("{line} {word}"))
}
