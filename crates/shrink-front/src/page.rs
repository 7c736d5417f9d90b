//! A result as people read it: sentences and tables, showing a part of whatever is large.

use shrink_plot::Report;

use crate::Table;

/// The most predictors that a page lists.
pub const MOST_ROWS: usize = 60;

/// The most models that a page lists, and the most whose coefficients stand side by side.
pub const ROWS: usize = 25;
pub const COLUMNS: usize = 6;

enum Block<'a> {
    Line(String),
    Table(Table<'a>),
    Gap,
}

#[derive(Default)]
pub struct Page<'a>(Vec<Block<'a>>);

impl<'a> Page<'a> {
    pub fn line(&mut self, line: impl ToString) -> &mut Self {
        self.0.push(Block::Line(line.to_string()));
        self
    }

    pub fn table(&mut self, table: Table<'a>) -> &mut Self {
        self.0.push(Block::Table(table));
        self
    }

    pub fn gap(&mut self) -> &mut Self {
        self.0.push(Block::Gap);
        self
    }

    pub fn text(self) -> String {
        let text = |block| match block {
            Block::Line(line) => line + "\n",
            Block::Table(table) => table.text(),
            Block::Gap => "\n".to_owned(),
        };
        self.0.into_iter().map(text).collect()
    }

    pub fn add_to(self, report: &mut Report) {
        for block in self.0 {
            match block {
                Block::Line(line) => report.paragraph(&line),
                Block::Table(table) => {
                    let (header, rows) = table.shown();
                    report.table(header, rows)
                }
                Block::Gap => continue,
            };
        }
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// At most `most` evenly spread indices below `length`, with both ends.
pub fn spread(length: usize, most: usize) -> impl Iterator<Item = usize> {
    let count = length.min(most);
    (0..count).map(move |i| i * (length - 1) / (count.max(2) - 1))
}

/// As many `predictors` as a page lists: those of the greatest `rank`, in their order.
pub fn foremost(predictors: impl IntoIterator<Item = usize>, rank: impl Fn(usize) -> [f64; 2]) -> Vec<usize> {
    let mut ranked: Vec<([f64; 2], usize)> = predictors.into_iter().map(|j| (rank(j), j)).collect();
    ranked.sort_by(|(a, _), (b, _)| b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1])));
    let mut kept: Vec<usize> = ranked.into_iter().take(MOST_ROWS).map(|(_, j)| j).collect();
    kept.sort_unstable();
    kept
}
