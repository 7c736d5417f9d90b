//! A task with its data, as every tool gets it.

use super::Failure;
use super::files::Files;
use super::report::Row;
use super::workload::{FOLDS, Format, Job, Task};
use crate::data::Data;
use crate::optimality::{Objective, Solution};

pub struct Case<'a> {
    pub task: &'a Task,
    pub data: &'a Data,
    pub objective: Objective<'a>,
    files: Option<Files>,
    pub folds: Vec<usize>,
    /// The values of λ for each α, descending.
    pub grids: Vec<Vec<f64>>,
    /// X in f32, in the task's order, if our backends are to take it so.
    pub narrow: Option<Vec<f32>>,
    /// X in f64 by rows, if our backends are to take it so.
    pub row_major: Option<Vec<f64>>,
}

impl<'a> Case<'a> {
    /// Draws the data of `task`.
    pub fn data(task: &Task) -> Data {
        let mut data = task.recipe.generate_with(task.response);
        if task.narrow {
            data.round(|value| f64::from(value as f32));
        } else if task.format.is_some_and(|format| !matches!(format, Format::Digits | Format::Parquet)) {
            data.round(|value| (value * 1e6).round() / 1e6);
        }
        data
    }

    pub fn new(task: &'a Task, data: &'a Data) -> Self {
        let objective = Objective::new(data, task.variant);
        let only_last = matches!(task.job, Job::Single | Job::Bootstrap | Job::ResidualBootstrap);
        let grid = |&alpha: &f64| {
            let mut grid = objective.grid(alpha, task.n_lambda, task.lambda_min_ratio());
            grid.split_off(if only_last { task.n_lambda - 1 } else { 0 })
        };
        Self {
            task,
            data,
            folds: task.recipe.folds(FOLDS),
            grids: task.alphas.iter().map(grid).collect(),
            objective,
            files: None,
            narrow: task.narrow.then(|| data.copy(task.row_major, |value| value as f32)).flatten(),
            row_major: (task.row_major && !task.narrow).then(|| data.copy(true, |value| value)).flatten(),
        }
    }

    /// Writes whatever files the task starts from.
    pub fn with_files(self) -> Result<Self, Failure> {
        Ok(Self { files: Some(Files::write(self.task, self.data, &self.folds)?), ..self })
    }

    pub fn files(&self) -> &Files {
        self.files.as_ref().expect("a contest has files")
    }

    /// Whether a path was solved on the grid that the peers are given. Other jobs are not looked at.
    pub fn is_on_grid(&self, models: &[Solution]) -> bool {
        let agrees = |(model, lambda): (&Solution, &f64)| (model.lambda / lambda - 1.0).abs() < 1e-6;
        let grid = &self.grids[0];
        self.task.job != Job::Path || models.len() == grid.len() && models.iter().zip(grid).all(agrees)
    }

    /// A row with the violation of `models`, and with the choice that a cross-validation made.
    pub fn check(&self, seconds: f64, models: &[Solution]) -> Row {
        let notes = match self.task.job {
            Job::RidgeLoo => vec![format!("chose λ = {:.2e}", models[0].lambda)],
            Job::Cv => vec![format!("chose α = {}, λ = {:.2e}", models[0].alpha, models[0].lambda)],
            _ => Vec::new(),
        };
        let penalised = match self.task.job {
            Job::Subset | Job::Forward | Job::Pcr | Job::Predict | Job::Read | Job::Plot => None,
            Job::Bootstrap | Job::ResidualBootstrap => Some(&models[..1]),
            Job::Path | Job::Single | Job::Cv | Job::RidgeLoo => Some(models),
        };
        Row { seconds, kkt: penalised.map(|models| self.objective.kkt(models)), notes, ..Row::default() }
    }
}
