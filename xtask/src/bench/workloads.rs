//! The table of workloads and their targets.

use crate::data::{Recipe, Structure};

/// The number of folds in every cross-validation.
pub const FOLDS: usize = 10;

/// The most time that `auto` should take, over that of the better backend.
pub const AUTO_TARGET: f64 = 1.1;

/// What is computed. A new job needs an arm in `ours.rs`, and an entry under its name in its peers' scripts.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    /// The whole path at one α; every model is checked.
    Path,
    /// Cross-validation over α × λ; the selected model is checked.
    Cv,
    /// The best subset of every size; each is compared with the peer's.
    Subset,
    /// The row bootstrap of one lasso; the model is checked, and the standard errors compared with the peer's.
    Bootstrap,
    /// Ridge at the λ of least leave-one-out error; the model is checked, and compared with the peer's.
    RidgeLoo,
}

/// Whose time ours is compared with.
#[derive(Clone, Copy, PartialEq)]
pub enum Rival {
    FastestPeer,
    Peer(&'static str),
    OurCpu,
}

/// A job on generated data, and the speed that it should reach.
#[derive(Clone, PartialEq)]
pub struct Workload {
    pub name: &'static str,
    pub job: Job,
    pub recipe: Recipe,
    pub alphas: Vec<f64>,
    pub n_lambda: usize,
    pub lambda_min_ratio: f64,
    /// The number of a bootstrap's replicates.
    pub replicates: usize,
    /// The CPU backend's target, as a ratio to the fastest peer.
    pub cpu_target: Option<f64>,
    pub gpu_targets: &'static [(Rival, f64)],
    /// The target holds at equal accuracy: against glmnet tightened, and with our tolerance loosened.
    pub equal_accuracy: bool,
}

/// Every workload on generated data.
#[rustfmt::skip]
pub fn all() -> Vec<Workload> {
    use {Job::*, Rival::*, Structure::*};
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
        new("gpu-tall-cv",    Cv,        1_000_000,  1_000).gpu(&[(OurCpu, 3.0), (Peer("scikit-learn"), 100.0)]),
        new("gpu-grid",       Cv,           20_000,    500).gpu(&[(OurCpu, 3.0)]).alphas(100),
        new("gpu-bootstrap",  Bootstrap,   100_000,    500).gpu(&[(OurCpu, 10.0)]),
    ]
}

/// Shapes on both sides of the point where a GPU starts to pay.
#[rustfmt::skip]
pub fn survey() -> Vec<Workload> {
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

impl Workload {
    /// A lasso, or ridge if that is the job, over 100 λ on columns with AR(1) correlation 0.5.
    fn new(name: &'static str, job: Job, rows: usize, columns: usize) -> Self {
        Self {
            name,
            job,
            recipe: Recipe { rows, columns, structure: Structure::Autoregressive(0.5), seed: 1 },
            alphas: vec![if job == Job::RidgeLoo { 0.0 } else { 1.0 }],
            n_lambda: 100,
            lambda_min_ratio: min_ratio(job, rows, columns),
            replicates: 1_000,
            cpu_target: None,
            gpu_targets: &[],
            equal_accuracy: false,
        }
    }

    fn target(self, ratio: f64) -> Self {
        Self { cpu_target: Some(ratio), ..self }
    }

    fn gpu(self, gpu_targets: &'static [(Rival, f64)]) -> Self {
        Self { gpu_targets, ..self }
    }

    /// `count` evenly spaced α, ending at 1.
    fn alphas(self, count: u32) -> Self {
        Self { alphas: (1..=count).map(|k| f64::from(k) / f64::from(count)).collect(), ..self }
    }

    fn lambdas(self, n_lambda: usize) -> Self {
        Self { n_lambda, ..self }
    }

    fn replicates(self, replicates: usize) -> Self {
        Self { replicates, ..self }
    }

    fn structure(self, structure: Structure) -> Self {
        Self { recipe: Recipe { structure, ..self.recipe }, ..self }
    }

    fn at_equal_accuracy(self) -> Self {
        Self { equal_accuracy: true, ..self }
    }

    /// Changes the size, and with it the depth of the grid.
    pub fn resize(&mut self, rows: usize, columns: usize) {
        self.recipe = Recipe { rows, columns, ..self.recipe };
        self.lambda_min_ratio = min_ratio(self.job, rows, columns);
    }

    /// Cuts each side to a tenth and shortens the grids, to try the machinery in seconds.
    pub fn shrink(&mut self) {
        let Recipe { rows, columns, .. } = self.recipe;
        self.resize((rows / 10).max(100), (columns / 10).max(11));
        self.n_lambda = self.n_lambda.min(100);
        self.replicates /= 5;
        self.alphas = self.alphas.iter().copied().step_by(self.alphas.len().div_ceil(3)).collect();
    }
}

/// The last λ over λmax. A bootstrap uses that one alone, and ridge's λmax is a thousand times the lasso's.
fn min_ratio(job: Job, rows: usize, columns: usize) -> f64 {
    match job {
        Job::RidgeLoo => 1e-8,
        Job::Path | Job::Cv if rows > columns => 1e-4,
        _ => 1e-2,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gpu_workloads_run_only_when_named() {
        let names = |filters: &[&str]| {
            let filters: Vec<_> = filters.iter().map(|filter| filter.to_string()).collect();
            all()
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
