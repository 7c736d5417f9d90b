//! What a workload is: a job on generated data, and the speed that it should reach.

use crate::data::{Family, Recipe, Response, Structure};
use crate::optimality::Variant;

/// The number of folds in every cross-validation.
pub const FOLDS: usize = 10;
/// The number of principal components in a regression on them.
pub const COMPONENTS: usize = 10;

/// What is computed. A new job needs an arm in `ours.rs`, and an entry under its name in its peers' scripts.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    /// The whole path at one α; every model is checked.
    Path,
    /// One λ, from a cold start. To a peer it is a path of that length.
    #[serde(rename = "path")]
    Single,
    /// Cross-validation over α × λ; the selected model is checked.
    Cv,
    /// The best subset of every size; each is compared with the peer's.
    Subset,
    /// Forward selection to every size; each is compared with the peer's.
    Forward,
    /// The row bootstrap of one lasso; the model is checked, and the standard errors compared with the peer's.
    Bootstrap,
    /// The same, resampling residuals.
    ResidualBootstrap,
    /// Ridge at the λ of least leave-one-out error; the model is checked, and compared with the peer's.
    RidgeLoo,
    /// Regression on the first principal components; the model is compared with the peer's.
    Pcr,
    /// The true model's predictions for X; they are compared with the peer's.
    Predict,
    /// A file into numbers; the true model's predictions for those are compared with the peer's.
    Read,
    /// One figure of a finished result, as the bytes of a file.
    Plot,
}

/// The way in which a job reaches us.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Interface {
    Rust,
    /// The Python package's functions.
    Python,
    /// `shrink.sklearn`, in the same script as scikit-learn.
    Estimators,
    /// The program. Every tool is timed as a whole process, which reads a file.
    Program,
}

/// A kind of file. The cells of X have 6 decimal places unless stated.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Csv,
    /// CSV with up to 17 digits.
    Digits,
    /// CSV with every cell in quotes.
    Quoted,
    /// Gzipped CSV.
    Gzip,
    /// With all digits.
    Parquet,
    Xlsx,
    Svmlight,
}

/// Whose time ours is compared with.
#[derive(Clone, Copy, PartialEq)]
pub enum Rival {
    FastestPeer,
    Peer(&'static str),
    OurCpu,
}

/// Everything that a tool's time depends on.
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub job: Job,
    pub interface: Interface,
    /// The file that holds the data, if a job starts from one.
    pub format: Option<Format>,
    /// What is plotted, as in `paths.svg`.
    pub figure: &'static str,
    pub variant: Variant,
    pub recipe: Recipe,
    pub response: Response,
    /// Whether we get dense data by rows. Peers get the columns that they prefer, unless they share our script.
    pub row_major: bool,
    /// Whether dense data is f32, for every tool that takes it.
    pub narrow: bool,
    pub alphas: Vec<f64>,
    pub n_lambda: usize,
    /// The number of a bootstrap's replicates.
    pub replicates: usize,
}

/// A task, with its name, its rivals and its targets.
#[derive(Clone, PartialEq)]
pub struct Workload {
    pub name: &'static str,
    pub task: Task,
    /// The only peers that are timed unless others are named, each in its likeliest mode. Empty means all.
    pub shortlist: &'static [&'static str],
    /// The CPU backend's target, as a ratio to the fastest peer.
    pub cpu_target: Option<f64>,
    pub gpu_targets: &'static [(Rival, f64)],
    /// The target holds at equal accuracy: against glmnet tightened, and with our tolerance loosened.
    pub equal_accuracy: bool,
}

impl Workload {
    /// A lasso, or ridge if that is the job, over 100 λ on columns with AR(1) correlation 0.5.
    pub fn new(name: &'static str, job: Job, rows: usize, columns: usize) -> Self {
        let task = Task {
            job,
            interface: Interface::Rust,
            format: None,
            figure: "",
            variant: Variant::Plain,
            recipe: Recipe { rows, columns, structure: Structure::Autoregressive(0.5), seed: 1 },
            response: Response::default(),
            row_major: false,
            narrow: false,
            alphas: vec![if job == Job::RidgeLoo { 0.0 } else { 1.0 }],
            n_lambda: 100,
            replicates: 1_000,
        };
        Self { name, task, shortlist: &[], cpu_target: None, gpu_targets: &[], equal_accuracy: false }
    }

    pub fn target(self, ratio: f64) -> Self {
        Self { cpu_target: Some(ratio), ..self }
    }

    pub fn gpu(self, gpu_targets: &'static [(Rival, f64)]) -> Self {
        Self { gpu_targets, ..self }
    }

    pub fn at_equal_accuracy(self) -> Self {
        Self { equal_accuracy: true, ..self }
    }

    pub fn alpha(self, alpha: f64) -> Self {
        self.with(|task| task.alphas = vec![alpha])
    }

    /// `count` evenly spaced α, ending at 1.
    pub fn alphas(self, count: u32) -> Self {
        self.with(|task| task.alphas = (1..=count).map(|k| f64::from(k) / f64::from(count)).collect())
    }

    pub fn lambdas(self, n_lambda: usize) -> Self {
        self.with(|task| task.n_lambda = n_lambda)
    }

    pub fn replicates(self, replicates: usize) -> Self {
        self.with(|task| task.replicates = replicates)
    }

    pub fn structure(self, structure: Structure) -> Self {
        self.with(|task| task.recipe.structure = structure)
    }

    pub fn family(self, family: Family) -> Self {
        self.with(|task| task.response.family = family)
    }

    pub fn variant(self, variant: Variant) -> Self {
        self.with(|task| task.variant = variant)
    }

    pub fn dense_truth(self) -> Self {
        self.with(|task| task.response.dense_truth = true)
    }

    pub fn weighted(self) -> Self {
        self.with(|task| task.response.weighted = true)
    }

    pub fn exposed(self) -> Self {
        self.with(|task| task.response.exposed = true)
    }

    pub fn through(self, interface: Interface) -> Self {
        self.with(|task| task.interface = interface)
    }

    pub fn file(self, format: Format) -> Self {
        self.with(|task| task.format = Some(format))
    }

    pub fn figure(self, figure: &'static str) -> Self {
        self.with(|task| task.figure = figure)
    }

    pub fn row_major(self) -> Self {
        self.with(|task| task.row_major = true)
    }

    pub fn narrow(self) -> Self {
        self.with(|task| task.narrow = true)
    }

    fn with(mut self, change: impl FnOnce(&mut Task)) -> Self {
        change(&mut self.task);
        self
    }
}

impl Task {
    /// Cuts each side to a tenth and shortens the grids, to try the machinery in seconds.
    pub fn shrink(&mut self) {
        let Recipe { rows, columns, .. } = &mut self.recipe;
        (*rows, *columns) = ((*rows / 10).max(100), (*columns / 10).max(11));
        self.n_lambda = self.n_lambda.min(100);
        self.replicates /= 5;
        self.alphas = self.alphas.iter().copied().step_by(self.alphas.len().div_ceil(3)).collect();
    }

    pub fn is_tall(&self) -> bool {
        self.recipe.rows > self.recipe.columns
    }

    /// The name of y in a file.
    pub fn target(&self) -> &'static str {
        if self.format == Some(Format::Svmlight) { "label" } else { "y" }
    }

    /// The last λ over λmax, which is the only one for some jobs. Ridge's λmax is a thousand times the lasso's.
    pub fn lambda_min_ratio(&self) -> f64 {
        match self.job {
            Job::RidgeLoo => 1e-8,
            Job::Path | Job::Cv | Job::Plot if self.is_tall() => 1e-4,
            Job::Single if self.alphas == [0.0] => 1e-4,
            Job::Single => 0.05,
            _ => 1e-2,
        }
    }

    /// The job in a few words, leaving out what is usual.
    pub fn about_job(&self) -> String {
        let Self { n_lambda, replicates, .. } = self;
        let at = format!("{}·λmax", self.lambda_min_ratio());
        let job = match self.job {
            Job::Path => format!("path of {n_lambda} λ"),
            Job::Single => format!("fit at {at}"),
            Job::Cv => format!("CV of {n_lambda} λ"),
            Job::Subset => "best subsets".to_owned(),
            Job::Forward => "forward selection".to_owned(),
            Job::Bootstrap => format!("{replicates} row bootstraps at {at}"),
            Job::ResidualBootstrap => format!("{replicates} residual bootstraps at {at}"),
            Job::RidgeLoo => format!("leave-one-out of {n_lambda} λ"),
            Job::Pcr => format!("regression on {COMPONENTS} components"),
            Job::Predict => "predictions".to_owned(),
            Job::Read => "reading".to_owned(),
            Job::Plot => self.figure.to_owned(),
        };
        let alphas = match self.alphas[..] {
            [1.0] => None,
            [alpha] => Some(format!("α = {alpha}")),
            _ => Some(format!("{} α", self.alphas.len())),
        };
        let family = match self.response.family {
            Family::Gaussian => None,
            Family::Multinomial(classes) => Some(format!("{classes} classes")),
            Family::Responses(responses) => Some(format!("{responses} responses")),
            family => Some(family.name().to_owned()),
        };
        let variant = (self.variant != Variant::Plain).then(|| format!("{:?}", self.variant).to_lowercase());
        [Some(job), alphas, family, variant].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// The data in a few words, leaving out what is usual.
    pub fn about_data(&self) -> String {
        let structure = match self.recipe.structure {
            Structure::Autoregressive(0.5) => None,
            Structure::Autoregressive(rho) => Some(format!("ρ = {rho}")),
            Structure::Equicorrelated(rho) => Some(format!("all correlations {rho}")),
            Structure::Sparse(share) => Some(format!("{}% filled", 100.0 * share)),
            Structure::Indicators if self.format.is_some() => Some("categories of 5 levels".to_owned()),
            Structure::Indicators => Some("indicators".to_owned()),
            Structure::Genotypes => Some("0/1/2".to_owned()),
        };
        let format = self.format.map(|format| match format {
            Format::Csv => "CSV",
            Format::Digits => "CSV of 17 digits",
            Format::Quoted => "quoted CSV",
            Format::Gzip => "gzipped CSV",
            Format::Parquet => "Parquet",
            Format::Xlsx => "xlsx",
            Format::Svmlight => "svmlight",
        });
        let traits = [
            (self.response.dense_truth, "dense truth"),
            (self.response.weighted, "weights"),
            (self.response.exposed, "offset"),
            (self.row_major, "row-major"),
            (self.narrow, "f32"),
        ];
        let mut words = vec![format!("{} × {}", self.recipe.rows, self.recipe.columns)];
        words.extend(structure);
        words.extend(traits.iter().filter(|(holds, _)| *holds).map(|(_, word)| word.to_string()));
        words.extend(format.map(str::to_owned));
        words.join(", ")
    }
}
