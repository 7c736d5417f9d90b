//! Writes every figure with 5 and with 5,000 predictors into a folder, with a report of them all, and times each.
//!
//! `cargo run --release -p shrink-plot --example gallery -- FOLDER`

#[path = "../tests/figures/study.rs"]
mod study;

use std::path::PathBuf;
use std::time::Instant;

use shrink_core::log_spaced;
use shrink_cv::{CrossValidate, Folds};
use shrink_plot::{Figure, Format, Report, Result};

use crate::study::{ElasticNet, Study, normal};

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let folder = PathBuf::from(std::env::args().nth(1).ok_or("give a folder to write into")?);
    std::fs::create_dir_all(&folder)?;
    let mut report = Report::new("Every figure of shrink");
    report.command("cargo run --release -p shrink-plot --example gallery -- FOLDER");
    let mut rows = Vec::new();
    let mut write = |name: &str, draw: &dyn Fn() -> Result<Figure>| {
        let mut row = vec![name.to_owned()];
        for extension in ["svg", "png"] {
            let path = folder.join(name).with_extension(extension);
            let timed = |_| {
                let start = Instant::now();
                (draw().unwrap().bytes(Format::of(&path).unwrap()), start.elapsed())
            };
            let (bytes, time) = (0..3).map(timed).min_by_key(|run| run.1).unwrap();
            row.extend([format!("{:.1}", 1e3 * time.as_secs_f64()), (bytes.len() / 1000).to_string()]);
            std::fs::write(path, bytes).expect("cannot write into the folder");
        }
        println!(
            "{:24}{:>8} ms{:>6} kB as SVG{:>8} ms{:>6} kB as PNG",
            row[0], row[1], row[2], row[3], row[4]
        );
        report.heading(name).figure(&draw().unwrap());
        rows.push(row);
    };

    for predictors in [5, 5000] {
        Study::new(100, predictors).each_figure(|name, draw| write(&format!("{name}-{predictors}"), draw));
    }
    let alphas = (1..=100).map(|step| f64::from(step) / 100.0);
    let net = ElasticNet::with_alphas(alphas).lambdas(log_spaced(10.0, 1e-3, 1000));
    let grid = net.cross_validate(&Study::new(100, 20).problem(), Folds::shuffled(5))?;
    write("cv-curves-100x1000", &|| Figure::cv_curve(&grid));
    write("cv-map-100x1000", &|| Figure::cv_map(&grid));
    let fitted = normal(5_000_000, 3);
    let bent = |(noise, x): (f64, &f64)| noise + 0.1 * (x * x - 1.0);
    let residuals: Vec<f64> = normal(fitted.len(), 4).into_iter().zip(&fitted).map(bent).collect();
    for rows in [5000, fitted.len()] {
        write(&format!("residuals-{rows}-rows"), &|| Figure::residuals(&fitted[..rows], &residuals[..rows]));
    }

    report.heading("Time and size").table(["figure", "SVG, ms", "SVG, kB", "PNG, ms", "PNG, kB"], rows);
    Ok(std::fs::write(folder.join("report.html"), report.html())?)
}
