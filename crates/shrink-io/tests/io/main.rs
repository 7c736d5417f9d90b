//! Tables in, models saved, predictions out.

#[cfg(feature = "formats")]
mod formats;
mod model;
mod output;
mod predict;
mod stream;
mod text;
mod typing;

use std::fmt::Write;

use shrink_io::{Dataset, Error, Features, Input, Roles, Source, read};

fn try_read(text: impl AsRef<[u8]>, roles: &Roles) -> Result<Dataset, Error> {
    read(Source::Bytes { name: "test.csv", bytes: text.as_ref() }, roles)
}

fn data(text: impl AsRef<[u8]>) -> Dataset {
    try_read(text, &y()).unwrap()
}

fn y() -> Roles {
    Roles::new("y")
}

fn list(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

fn table(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    (0..rows).fold(format!("{header}\n"), |mut text, at| {
        writeln!(text, "{}", row(at)).unwrap();
        text
    })
}

#[track_caller]
fn refused(text: impl AsRef<[u8]>, roles: &Roles, words: &[&str]) {
    says(try_read(text, roles), words);
}

#[track_caller]
fn says<T>(outcome: Result<T, Error>, words: &[&str]) {
    let message = outcome.err().expect("a refusal").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} not all in: {message}");
}

fn input(text: &(impl AsRef<[u8]> + ?Sized)) -> Input<'_> {
    Input::open(&[Source::Bytes { name: "test.csv", bytes: text.as_ref() }], None).unwrap()
}

/// Every cell, column after column.
fn cells(x: &Features) -> Vec<f64> {
    match x {
        Features::Dense { values, .. } => values.clone(),
        Features::Sparse { rows, starts, indices, values } => {
            let mut cells = vec![0.0; rows * (starts.len() - 1)];
            for (column, span) in starts.windows(2).enumerate() {
                (span[0] as usize..span[1] as usize)
                    .for_each(|at| cells[column * rows + indices[at] as usize] = values[at]);
            }
            cells
        }
    }
}
