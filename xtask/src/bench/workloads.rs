//! The table of workloads and their targets.

use super::peers::{
    ADELIE as A, CELER as C, GLMNET as G, GLUM as U, LEAPS as L, MATPLOTLIB as M, POLARS as P, PYARROW as Y,
    SCIKIT_LEARN as S,
};
use super::workload::{Format, Interface, Job, Rival, Workload};
use crate::data::{Family, Structure};
use crate::optimality::Variant;

/// The most time that `auto` should take, over that of the better backend.
pub const AUTO_TARGET: f64 = 1.1;
/// The target of every row of the survey.
const SURVEY_TARGET: f64 = 2.0;

/// The large workloads, timed beside every peer that can do them.
#[rustfmt::skip]
pub fn standard() -> Vec<Workload> {
    use {Family::*, Job::*, Rival::*, Structure::*};
    let new = Workload::new;
    vec![
        new("small-grid",     Cv,              400,     11).target(10.0).alphas(10).lambdas(1_000),
        new("thin-cv",        Cv,        1_000_000,     50).target(75.0),
        new("tall-cv",        Cv,           50_000,  1_000).target(20.0),
        new("tall-grid",      Cv,           20_000,    300).target(15.0).alphas(10),
        new("tall-path",      Path,         50_000,  1_000).target(1.3),
        new("collinear-path", Path,          5_000,    500).target(20.0).structure(Equicorrelated(0.95)),
        new("square-path",    Path,          2_000,  2_000).target(2.5),
        new("wide-path",      Path,            500, 50_000).target(8.0),
        new("wide-cv",        Cv,              500, 50_000).target(10.0),
        new("sparse-path",    Path,         20_000, 50_000).target(2.0).structure(Sparse(0.002)).at_equal_accuracy(),
        new("ridge-loo-tall", RidgeLoo,     50_000,    500).target(40.0),
        new("ridge-loo-wide", RidgeLoo,      1_000, 20_000).target(2.0),
        new("bootstrap",      Bootstrap,    10_000,    100).target(8.0),
        new("best-subset",    Subset,        1_000,     35).target(2.0),

        new("logistic-tall",    Path, 50_000,    200).target(4.0).family(Binomial),
        new("logistic-wide",    Path,    500, 20_000).target(3.0).family(Binomial),
        new("logistic-cv",      Cv,   20_000,    100).target(2.0).family(Binomial),
        new("logistic-sparse",  Path, 10_000, 20_000).target(2.0).family(Binomial).structure(Sparse(0.005)),
        new("poisson-tall",     Path, 50_000,    150).target(2.0).family(Poisson),
        new("poisson-wide",     Path,    600, 30_000).target(2.0).family(Poisson),
        new("multinomial-tall", Path, 10_000,    100).target(2.0).family(Multinomial(4)),
        new("multinomial-wide", Path,    500, 10_000).target(2.0).family(Multinomial(4)),
        new("responses-tall",   Path, 20_000,    400).target(2.0).family(Responses(5)),
        new("responses-wide",   Path,    500, 20_000).target(2.0).family(Responses(5)),

        new("gpu-tall-cv",    Cv,        1_000_000,  1_000).gpu(&[(OurCpu, 3.0), (Peer("scikit-learn"), 100.0)]),
        new("gpu-grid",       Cv,           20_000,    500).gpu(&[(OurCpu, 3.0)]).alphas(100),
        new("gpu-bootstrap",  Bootstrap,   100_000,    500).gpu(&[(OurCpu, 10.0)]),
    ]
}

/// Every feature, on smaller and less usual data, each beside the peers that are likeliest to be fastest.
pub fn survey() -> Vec<Workload> {
    let all = [
        (Interface::Rust, features()),
        (Interface::Rust, readers()),
        (Interface::Program, program()),
        (Interface::Python, python()),
        (Interface::Estimators, estimators()),
    ];
    all.into_iter()
        .flat_map(|(interface, rows)| rows.into_iter().map(move |row| row.through(interface)))
        .collect()
}

/// A row of the survey.
fn new(
    name: &'static str,
    job: Job,
    rows: usize,
    columns: usize,
    shortlist: &'static [&'static str],
) -> Workload {
    Workload { shortlist, ..Workload::new(name, job, rows, columns).target(SURVEY_TARGET) }
}

#[rustfmt::skip]
fn features() -> Vec<Workload> {
    use {Family::*, Job::*, Structure::*, Variant::*};
    vec![
        new("single-tiny",        Single,      101,      7, &[S]),
        new("single-tall",        Single,   60_013,    307, &[S, A]),
        new("single-large",       Single,   20_011,  2_003, &[C, A]),
        new("single-wide",        Single,      503, 30_011, &[C, A]),
        new("single-sparse",      Single,   20_011, 30_011, &[C, G]).structure(Sparse(0.002)),
        new("path-tiny",          Path,        101,     13, &[G]),
        new("path-independent",   Path,     30_011,    401, &[S]).structure(Autoregressive(0.0)),
        new("path-correlated",    Path,      5_003,    301, &[G]).structure(Autoregressive(0.99)),
        new("path-row-major",     Path,    200_003,     61, &[S]).row_major(),
        new("path-f32",           Path,     40_009,    503, &[S]).narrow(),
        new("path-indicators",    Path,     20_011,    401, &[S]).structure(Indicators),
        new("path-dense-truth",   Path,      1_511,  1_009, &[S]).dense_truth(),
        new("wide-row-major-f32", Path,        401, 20_011, &[A]).row_major().narrow(),
        new("wide-correlated",    Path,        301, 10_007, &[G]).structure(Autoregressive(0.99)),
        new("wide-genotypes",     Path,      1_009, 10_007, &[A]).structure(Genotypes),
        new("wide-dense-truth",   Path,        503,  5_003, &[A, G]).dense_truth(),
        new("wide-small-alpha",   Path,        307, 10_007, &[A, G]).alpha(0.05),
        new("wide-common-factor", Path,        211, 10_007, &[A, G]).alpha(0.01).structure(Equicorrelated(0.9)),
        new("sparse-tall",        Path,    100_003,  2_003, &[A, G]).structure(Sparse(0.005)),
        new("cv-tiny",            Cv,          101,     13, &[A]),
        new("cv-tall",            Cv,       20_011,    151, &[S]).row_major(),
        new("cv-wide",            Cv,          151,  3_001, &[G]),
        new("cv-small-alpha",     Cv,          601,    401, &[G]).alpha(0.05).dense_truth(),
        new("grid-tall",          Cv,        2_003,     53, &[A]).alphas(10),
        new("grid-wide",          Cv,          101,    503, &[A]).alphas(5),
        new("ridge-single",       Single,   30_011,    401, &[S]).alpha(0.0),
        new("ridge-sparse",       Single,   20_011, 30_011, &[S]).alpha(0.0).structure(Sparse(0.002)),
        new("ridge-path-tall",    Path,     10_007,    301, &[S]).alpha(0.0),
        new("ridge-path-wide",    Path,        301,  5_003, &[S]).alpha(0.0),
        new("ridge-loo",          RidgeLoo,  5_003,    101, &[S]),
        new("weights",            Path,     30_011,    301, &[S]).weighted(),
        new("weights-wide",       Path,        401, 10_007, &[A]).weighted(),
        new("nonnegative",        Path,      3_001,  1_009, &[S, G]).variant(Nonnegative),
        new("factors",            Path,        809,  3_001, &[A, G]).variant(Factors),
        new("relaxed-cv",         Cv,        1_009,     31, &[G]).variant(Relaxed),
        new("relaxed",            Path,      5_003,    101, &[G]).variant(Relaxed),
        new("adaptive",           Path,     20_011,    301, &[S]).variant(Adaptive),
        new("logistic-tiny",      Path,        203,     11, &[A, G]).family(Binomial),
        new("logistic-single",    Single,   50_021,    101, &[U, G]).family(Binomial),
        new("logistic-collinear", Path,      5_003,    101, &[A]).family(Binomial).structure(Autoregressive(0.95)),
        new("logistic-genotypes", Path,        601,  5_003, &[A, G]).family(Binomial).structure(Genotypes).alpha(0.05),
        new("logistic-ridge-wide", Single,     503, 10_007, &[S]).family(Binomial).alpha(0.0),
        new("poisson-offset",     Path,     10_007,     61, &[A, G]).family(Poisson).exposed(),
        new("poisson-cv",         Cv,        3_001,     41, &[G]).family(Poisson).weighted(),
        new("multinomial",        Path,      2_003,     53, &[A, G]).family(Multinomial(7)),
        new("multinomial-cv",     Cv,        1_511,     31, &[G]).family(Multinomial(3)),
        new("responses",          Path,      3_001,    151, &[G]).family(Responses(12)),
        new("pcr-tall",           Pcr,      50_021,    301, &[S]),
        new("pcr-wide",           Pcr,         401,  5_003, &[S]),
        new("subset-best",        Subset,      503,     31, &[L]).dense_truth(),
        new("subset-forward",     Forward,  20_011,    101, &[L]),
        new("bootstrap-rows",     Bootstrap, 2_003,     53, &[S]).replicates(500),
        new("bootstrap-residual", ResidualBootstrap, 5_003, 101, &[S]).replicates(500),
        new("predict",            Predict, 100_003,    307, &[S]),
        new("predict-dense",      Predict, 300_007,    101, &[S]).dense_truth().row_major(),
    ]
}

#[rustfmt::skip]
fn readers() -> Vec<Workload> {
    use {Format::*, Structure::*};
    // With a dense truth, every cell counts when the readers are compared.
    let read = |name, format, rows, columns, peers| new(name, Job::Read, rows, columns, peers).file(format).dense_truth();
    vec![
        read("read-csv-tiny",   Csv,          101,     13, &[P, Y]),
        read("read-csv",        Csv,      100_003,    101, &[P, Y]),
        read("read-csv-wide",   Csv,          401, 10_007, &[P, Y]),
        read("read-csv-digits", Digits,    50_021,    101, &[P, Y]),
        read("read-csv-quoted", Quoted,   100_003,     53, &[P, Y]),
        read("read-csv-gzip",   Gzip,      50_021,     53, &[P, Y]),
        read("read-categories", Csv,      200_003,     80, &[P, Y]).structure(Indicators),
        read("read-parquet",    Parquet,  100_003,    101, &[P, Y]),
        read("read-xlsx",       Xlsx,      10_007,     21, &[P]),
        read("read-svmlight",   Svmlight,  50_021, 10_007, &[S]).structure(Sparse(0.004)),
    ]
}

#[rustfmt::skip]
fn program() -> Vec<Workload> {
    use {Family::*, Format::*, Job::*, Structure::*};
    vec![
        new("program-tiny",         Path,          101,     13, &[G]).file(Csv),
        new("program-single",       Single,    300_007,    101, &[S]).file(Parquet),
        new("program-path",         Path,      100_003,    307, &[S]).file(Csv),
        new("program-wide",         Path,          401, 10_007, &[A]).file(Csv),
        new("program-sparse",       Path,       50_021,  2_003, &[A]).file(Svmlight).structure(Sparse(0.005)),
        new("program-cv-tiny",      Cv,            101,     13, &[G]).file(Csv),
        new("program-cv",           Cv,        100_003,     53, &[S]).file(Csv),
        new("program-logistic",     Path,       30_011,    101, &[A]).file(Csv).family(Binomial),
        new("program-ridge",        RidgeLoo,    5_003,    101, &[S]).file(Csv),
        new("program-pcr",          Pcr,        50_021,    151, &[S]).file(Csv),
        new("program-subset",       Subset,        503,     23, &[L]).file(Csv).dense_truth(),
        new("program-bootstrap",    Bootstrap,   2_003,     53, &[S]).file(Csv).replicates(500),
        new("program-predict-tiny", Predict,       101,     13, &[P]).file(Csv),
        new("program-predict",      Predict,   500_009,     41, &[P]).file(Csv).dense_truth(),
    ]
}

#[rustfmt::skip]
fn python() -> Vec<Workload> {
    use {Family::*, Job::*, Structure::*};
    let plot = |name, figure, rows, columns| new(name, Plot, rows, columns, &[M]).figure(figure);
    vec![
        new("python-single-tiny",  Single,      101,      7, &[S]),
        new("python-path-tiny",    Path,        101,     13, &[G]),
        new("python-path",         Path,    200_003,     61, &[S]).row_major(),
        new("python-wide",         Path,        401, 20_011, &[A]),
        new("python-sparse",       Path,      2_003, 10_007, &[A]).structure(Sparse(0.01)),
        new("python-cv-tiny",      Cv,          101,     13, &[A]),
        new("python-cv",           Cv,      100_003,     31, &[S]).row_major(),
        new("python-logistic",     Path,     10_007,    101, &[A]).family(Binomial),
        new("python-ridge",        RidgeLoo,  5_003,    101, &[S]),
        new("python-pcr",          Pcr,      50_021,    151, &[S]),
        new("python-bootstrap",    Bootstrap, 2_003,     53, &[S]).replicates(200),
        new("python-predict-tiny", Predict,     101,     13, &[S]),
        new("python-predict",      Predict, 1_000_003,   21, &[S]).row_major(),

        plot("plot-paths-svg",     "paths.svg",           101,    13),
        plot("plot-paths-png",     "paths.png",           101, 5_003).alpha(0.0),
        plot("plot-cv-png",        "cv.png",              101,    13),
        plot("plot-map-svg",       "map.svg",             101,    13).alphas(20).lambdas(1_000),
        plot("plot-residuals-png", "residuals.png",     4_999,     5),
        plot("plot-residuals",     "residuals.png", 1_000_003,     5),
    ]
}

#[rustfmt::skip]
fn estimators() -> Vec<Workload> {
    use {Family::*, Job::*, Structure::*};
    let new = |name, job, rows, columns| new(name, job, rows, columns, &[S]).row_major();
    vec![
        new("sklearn-lasso-tiny",    Single,      101,      7),
        new("sklearn-lasso",         Single,   60_013,    151),
        new("sklearn-lasso-wide",    Single,      503, 10_007),
        new("sklearn-lasso-cv-tiny", Cv,          101,     13),
        new("sklearn-lasso-cv",      Cv,       20_011,    101),
        new("sklearn-ridge-tiny",    Single,      101,      7).alpha(0.0),
        new("sklearn-ridge",         Single,   60_013,    151).alpha(0.0),
        new("sklearn-ridge-wide",    Single,      503, 10_007).alpha(0.0),
        new("sklearn-ridge-cv",      RidgeLoo,  5_003,    101),
        new("sklearn-logistic-tiny", Single,      203,     11).alpha(0.0).family(Binomial),
        new("sklearn-logistic",      Single,   50_021,    101).alpha(0.0).family(Binomial),
        new("sklearn-logistic-cv",   Cv,        3_001,     41).alpha(0.0).family(Binomial).lambdas(10),
        new("sklearn-multinomial",   Single,   10_007,     53).alpha(0.0).family(Multinomial(5)),
        new("sklearn-text",          Single,   10_007, 20_011).alpha(0.0).family(Binomial).structure(Sparse(0.002)),
    ]
}

/// Shapes on both sides of the point where a GPU starts to pay.
#[rustfmt::skip]
pub fn crossover() -> Vec<Workload> {
    use Job::*;
    let new = Workload::new;
    vec![
        new("tiny CV",     Cv,              400,     11),
        new("small CV",    Cv,           10_000,    100),
        new("thin CV",     Cv,        1_000_000,     50),
        new("tall CV",     Cv,           50_000,  1_000),
        new("large path",  Path,        100_000,  3_000),
        new("square path", Path,          2_000,  2_000),
        new("wide path",   Path,            500, 50_000),
        new("wide CV",     Cv,              500, 50_000),
        new("grid",        Cv,           20_000,    300).alphas(10),
        new("large grid",  Cv,           20_000,    300).alphas(100),
        new("bootstrap",   Bootstrap,    10_000,    100),
        new("bootstrap",   Bootstrap,    50_000,    300).replicates(300),
    ]
}

/// Whether `filters` choose the workload `name`. The GPU ones are long, so a filter must start like them.
pub fn chosen(name: &str, filters: &[String]) -> bool {
    if name.starts_with("gpu") {
        filters.iter().any(|filter| filter.starts_with("gpu") && name.starts_with(filter))
    } else {
        filters.is_empty() || filters.iter().any(|filter| name.contains(filter))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gpu_workloads_run_only_when_named() {
        let names = |filters: &[&str]| {
            let filters: Vec<_> = filters.iter().map(|filter| filter.to_string()).collect();
            standard()
                .into_iter()
                .map(|workload| workload.name)
                .filter(|name| chosen(name, &filters))
                .collect::<Vec<_>>()
        };
        assert!(names(&[]).contains(&"tall-cv") && !names(&[]).contains(&"gpu-grid"));
        assert_eq!(names(&["tall-cv"]), ["tall-cv"]);
        assert_eq!(names(&["grid", "gpu-tall"]), ["small-grid", "tall-grid", "gpu-tall-cv"]);
    }
}
