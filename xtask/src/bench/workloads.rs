//! The table of workloads and their targets.

use super::peers::{ADELIE as A, CELER as C, GLMNET as G, GLUM as U, LEAPS as L, SCIKIT_LEARN as S};
use super::workload::{Job, Rival, Workload};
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
#[rustfmt::skip]
pub fn survey() -> Vec<Workload> {
    use {Family::*, Job::*, Structure::*, Variant::*};
    let new = |name, job, rows, columns, shortlist| {
        Workload { shortlist, ..Workload::new(name, job, rows, columns).target(SURVEY_TARGET) }
    };
    vec![
        new("single-tiny",        Single,      101,      7, &[S, G]),
        new("single-tall",        Single,   60_013,    307, &[S, A]),
        new("single-wide",        Single,      503, 30_011, &[C, A]),
        new("single-sparse",      Single,   20_011, 30_011, &[C, G]).structure(Sparse(0.002)),
        new("path-tiny",          Path,        101,     13, &[S, G]),
        new("path-independent",   Path,     30_011,    401, &[S]).structure(Autoregressive(0.0)),
        new("path-correlated",    Path,      5_003,    301, &[S, G]).structure(Autoregressive(0.99)),
        new("path-row-major",     Path,    200_003,     61, &[S]).row_major(),
        new("path-f32",           Path,     40_009,    503, &[S]).narrow(),
        new("path-indicators",    Path,     20_011,    401, &[S]).structure(Indicators),
        new("path-dense-truth",   Path,      1_511,  1_009, &[S, G]).dense_truth(),
        new("wide-row-major-f32", Path,        401, 20_011, &[A, G]).row_major().narrow(),
        new("wide-correlated",    Path,        301, 10_007, &[A, G]).structure(Autoregressive(0.99)),
        new("wide-genotypes",     Path,      1_009, 10_007, &[A, G]).structure(Genotypes),
        new("wide-dense-truth",   Path,        503,  5_003, &[A, G]).dense_truth(),
        new("wide-small-alpha",   Path,        307, 10_007, &[A, G]).alpha(0.05),
        new("sparse-tall",        Path,    100_003,  2_003, &[A, G]).structure(Sparse(0.005)),
        new("cv-tiny",            Cv,          101,     13, &[S, A]),
        new("cv-tall",            Cv,       20_011,    151, &[S]).row_major(),
        new("cv-wide",            Cv,          151,  3_001, &[A, G]),
        new("cv-small-alpha",     Cv,          601,    401, &[S, G]).alpha(0.05).dense_truth(),
        new("grid-tall",          Cv,        2_003,     53, &[A, G]).alphas(10),
        new("grid-wide",          Cv,          101,    503, &[A, G]).alphas(5),
        new("ridge-single",       Single,   30_011,    401, &[S]).alpha(0.0),
        new("ridge-path-tall",    Path,     10_007,    301, &[S, G]).alpha(0.0),
        new("ridge-path-wide",    Path,        301,  5_003, &[S, G]).alpha(0.0),
        new("ridge-loo",          RidgeLoo,  5_003,    101, &[S]),
        new("weights",            Path,     30_011,    301, &[S]).weighted(),
        new("weights-wide",       Path,        401, 10_007, &[A, G]).weighted(),
        new("nonnegative",        Path,      3_001,  1_009, &[S, G]).variant(Nonnegative),
        new("relaxed",            Path,      5_003,    101, &[G]).variant(Relaxed),
        new("adaptive",           Path,     20_011,    301, &[S]).variant(Adaptive),
        new("logistic-tiny",      Path,        203,     11, &[A, G]).family(Binomial),
        new("logistic-single",    Single,   50_021,    101, &[U, G]).family(Binomial),
        new("logistic-collinear", Path,      5_003,    101, &[A, G]).family(Binomial).structure(Autoregressive(0.95)),
        new("logistic-genotypes", Path,        601,  5_003, &[A, G]).family(Binomial).structure(Genotypes).alpha(0.05),
        new("poisson-cv",         Cv,        3_001,     41, &[A, G]).family(Poisson).weighted(),
        new("multinomial",        Path,      2_003,     53, &[A, G]).family(Multinomial(7)),
        new("responses",          Path,      3_001,    151, &[A, G]).family(Responses(12)),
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
