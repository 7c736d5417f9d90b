//! The awkward problem that a seed names.

use std::collections::BTreeSet;
use std::fmt;

use nalgebra::DMatrix;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use shrink::{Family, Matrix, Problem, Result};

use super::likelihood::{Drawn, KINDS};
use super::problems::{Case, compressed, normal, random};

/// What is asked of the library.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Job {
    /// An automatic grid of this length.
    Path(usize),
    /// These shares of λmax.
    Lambdas(&'static [f64]),
    /// This many folds, on an automatic grid of this length or else an open one.
    CrossValidation(usize, Option<usize>),
    Bootstrap,
    Ridge,
    Pcr,
    Subsets,
    Comparison,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Layout {
    Columns,
    Rows,
    Csc,
    Csr,
}

/// A problem, how it is stored, and what to do with it.
pub struct Trial {
    pub drawn: Drawn,
    pub job: Job,
    layout: Layout,
    /// Whether x is stored in 32 bits.
    narrow: bool,
    hardships: Vec<&'static str>,
}

/// The random choices of one trial.
struct Dice(Xoshiro256PlusPlus);

impl Dice {
    fn pick<T: Copy>(&mut self, among: &[T]) -> T {
        *among.choose(&mut self.0).expect("there is a choice")
    }

    fn chance(&mut self, chance: f64) -> bool {
        self.0.random_bool(chance)
    }

    fn below(&mut self, end: usize) -> usize {
        self.0.random_range(0..end)
    }

    /// Ten to a power from `least` to `most`.
    fn power(&mut self, least: f64, most: f64) -> f64 {
        10f64.powf(self.0.random_range(least..most))
    }

    /// At least one number below `end`, and up to about half of them.
    fn some(&mut self, end: usize) -> Vec<usize> {
        (0..=self.below(end.div_ceil(2))).map(|_| self.below(end)).collect()
    }
}

impl Trial {
    pub fn new(seed: u64) -> Self {
        use Job::*;
        let dice = &mut Dice(random(seed ^ 0xd1ce_0000_0000));
        let job = match dice.below(100) {
            0..46 => Path(dice.pick(&[2, 4, 4, 12, 12, 12, 25, 25, 100])),
            46..62 => Lambdas(dice.pick(&[&[0.9][..], &[0.3], &[0.02], &[1e-3], &[1e-5], &[2.0, 1e-2]])),
            62..72 => Lambdas(dice.pick(&[&[0.0][..], &[0.5, 0.01, 0.0]])),
            72..82 => CrossValidation(dice.pick(&[2, 3, 5]), dice.pick(&[Some(5), Some(5), Some(12), None])),
            82..85 => Bootstrap,
            85..90 => Ridge,
            90..94 => Pcr,
            94..99 => Subsets,
            _ => dice.pick(&[Comparison, Subsets, Ridge, Pcr]),
        };
        let (rows, columns) = match (job, dice.below(100)) {
            (Subsets | Comparison, 0..90) => (40, 9),
            (Subsets | Comparison, _) => (20, 18),
            (_, 0..25) => (30, 5),
            (_, 25..55) => (200, 12),
            (_, 55..78) => (60, 40),
            (_, 78..96) => (30, 90),
            (_, 96..98) => (1500, 20),
            _ => (30, 600),
        };
        let mut case = dice.pick(&[Case::varied, Case::awkward])(seed, rows, columns);
        case.alpha = dice.pick(&[case.alpha, case.alpha, case.alpha, case.alpha, 1e-6, 0.001, 0.3, 0.999999]);
        let is_net = !matches!(job, Ridge | Pcr | Subsets | Comparison);
        let drawn = match is_net && dice.chance(0.55) {
            true => Drawn::new(case, dice.pick(&KINDS), seed),
            false => Drawn {
                family: Family::Gaussian,
                y: DMatrix::from_column_slice(case.y.len(), 1, &case.y),
                offsets: DMatrix::from_column_slice(case.y.len(), 1, &case.offset),
                case,
            },
        };
        let layout = dice.pick(&[Layout::Columns, Layout::Columns, Layout::Rows, Layout::Csc, Layout::Csr]);
        let mut trial = Self { drawn, job, layout, narrow: dice.chance(0.2), hardships: Vec::new() };
        trial.harden_rows(dice);
        trial.harden_columns(dice);
        trial.harden_penalty(dice);
        if trial.drawn.family == Family::Gaussian {
            trial.harden_response(dice);
        }
        let Drawn { case, y, offsets, .. } = &mut trial.drawn;
        (case.y, case.offset) = (y.column(0).as_slice().to_vec(), offsets.column(0).as_slice().to_vec());
        if trial.narrow {
            case.x.apply(|x| *x = f64::from(x.clamp(-1e38, 1e38) as f32));
        }
        if !is_net {
            (case.alpha, case.standardize, case.intercept) = (0.0, true, true);
            case.factors.fill(1.0);
            case.lower.fill(f64::NEG_INFINITY);
            case.upper.fill(f64::INFINITY);
        }
        trial
    }

    /// Whether this trial has the hardship, as one in ten does.
    fn suffers(&mut self, dice: &mut Dice, hardship: &'static str) -> bool {
        let suffers = dice.chance(0.1);
        self.hardships.extend(suffers.then_some(hardship));
        suffers
    }

    fn harden_rows(&mut self, dice: &mut Dice) {
        if self.suffers(dice, "few rows") {
            self.drawn =
                self.drawn.rows(&Vec::from_iter(0..self.drawn.offsets.ncols().max(1 + dice.below(10))));
        }
        let n = self.drawn.y.nrows();
        if self.suffers(dice, "repeated rows") {
            self.drawn = self.drawn.rows(&Vec::from_iter((0..n).chain(dice.some(n))));
        }
        if self.suffers(dice, "unequal weights") {
            let (decades, unit) = (dice.pick(&[1.0, 3.0, 6.0]), dice.pick(&[1.0, 1e-200, 1e200]));
            self.drawn.case.weights.iter_mut().for_each(|w| *w *= unit * dice.power(-decades, decades));
        }
    }

    fn harden_columns(&mut self, dice: &mut Dice) {
        let (n, p) = self.drawn.case.x.shape();
        if self.suffers(dice, "mostly zeros") || (self.layout == Layout::Csc && dice.chance(0.7)) {
            let share = dice.pick(&[0.5, 0.8, 0.95]);
            self.drawn.case.x.apply(|x| *x = if dice.chance(share) { 0.0 } else { *x });
        }
        if self.suffers(dice, "0/1/2 cells") {
            self.drawn.case.x.apply(|x| *x = x.abs().round() % 3.0);
        }
        if self.suffers(dice, "near copies") {
            for j in dice.some(p) {
                let (x, gap) = (&mut self.drawn.case.x, dice.power(-14.0, -2.0));
                let near = x.column(dice.below(p)).map(|x| x * (1.0 + gap * normal(&mut dice.0)));
                x.set_column(j, &near);
            }
        }
        if self.suffers(dice, "an outlier") {
            self.drawn.case.x[(dice.below(n), dice.below(p))] *= dice.power(2.0, 7.0);
        }
        if self.suffers(dice, "huge means") {
            let decades = if self.drawn.case.intercept { 9.0 } else { 4.0 };
            for j in BTreeSet::from_iter(dice.some(p)) {
                let mut column = self.drawn.case.x.column_mut(j);
                column.add_scalar_mut(column.amax() * dice.power(2.0, decades));
            }
        }
        if self.suffers(dice, "extreme scales") {
            let case = &mut self.drawn.case;
            let decades = if !case.standardize {
                4.0
            } else if self.narrow {
                12.0
            } else {
                150.0
            };
            for j in 0..p {
                let scale = dice.power(-decades, decades);
                case.x.column_mut(j).scale_mut(scale);
                (case.lower[j], case.upper[j]) = (case.lower[j] / scale, case.upper[j] / scale);
            }
        }
    }

    fn harden_penalty(&mut self, dice: &mut Dice) {
        let p = self.drawn.case.x.ncols();
        if self.suffers(dice, "unequal factors") {
            self.drawn.case.factors.iter_mut().for_each(|factor| *factor *= dice.power(-3.0, 3.0));
        }
        if self.suffers(dice, "zero factors") {
            dice.some(p).into_iter().take(6).for_each(|j| self.drawn.case.factors[j] = 0.0);
        }
        if self.drawn.y.ncols() == 1 && self.suffers(dice, "tight bounds") {
            let case = &mut self.drawn.case;
            for j in dice.some(p) {
                let unit = case.x.column(j).amax().max(1e-200).recip();
                let lower = dice.pick(&[0.0, 0.0, -1e-9, 0.3, -0.3]);
                (case.lower[j], case.upper[j]) =
                    (lower * unit, (lower + dice.pick(&[0.0, 1e-9, 1e-3])) * unit);
            }
        }
        // A bound that excludes zero was set for the column as it was, and must not now force a huge link.
        let case = &mut self.drawn.case;
        for (j, column) in case.x.column_iter().enumerate() {
            case.lower[j] = case.lower[j].min(column.amax().recip());
        }
    }

    fn harden_response(&mut self, dice: &mut Dice) {
        if self.suffers(dice, "tied responses") {
            let step = dice.pick(&[1.0, 5.0, 1e6]);
            self.drawn.y.apply(|y| *y = (*y / step).round() * step + 1.0);
        }
        if self.suffers(dice, "an exact fit") {
            let Drawn { case, y, offsets, .. } = &mut self.drawn;
            let (first, noise) = (case.x.column(0), dice.pick(&[0.0, 1e-12, 1e-6]));
            let unit = first.amax().max(1e-200);
            *y = y.map_with_location(|i, k, y| offsets[(i, k)] + first[i] / unit + noise * y);
        }
        if self.drawn.case.intercept && self.suffers(dice, "a huge mean of y") {
            self.drawn.y.add_scalar_mut(dice.power(3.0, 10.0));
        }
        if self.suffers(dice, "an extreme scale of y") {
            let Drawn { case, y, offsets, .. } = &mut self.drawn;
            let scale = dice.power(-60.0, 60.0);
            let bounds = case.lower.iter_mut().chain(&mut case.upper);
            y.iter_mut().chain(offsets.iter_mut()).chain(bounds).for_each(|value| *value *= scale);
        }
    }

    /// Passes the problem to `work`, with x in this trial's storage.
    pub fn with_problem<T>(&self, work: impl FnOnce(&Problem) -> Result<T>) -> Result<T> {
        let Drawn { case, y, offsets, .. } = &self.drawn;
        let (n, p) = case.x.shape();
        let (starts, indices, values) = match self.layout {
            Layout::Columns => (Vec::new(), Vec::new(), case.x.data.as_vec().clone()),
            Layout::Rows => (Vec::new(), Vec::new(), case.x.transpose().data.into()),
            Layout::Csc => compressed(&case.x),
            Layout::Csr => compressed(&case.x.transpose()),
        };
        let narrow: Vec<f32> = values.iter().map(|&value| value as f32).collect();
        let x = match self.narrow {
            true => self.matrix((n, p), &starts, &indices, &narrow),
            false => self.matrix((n, p), &starts, &indices, &values),
        };
        let mut problem = Problem::with_responses(x?, y)?;
        if offsets.amax() > 0.0 {
            problem = problem.offset(offsets.as_slice())?;
        }
        if case.weights.iter().any(|&weight| weight != 1.0) {
            problem = problem.weights(&case.weights)?;
        }
        work(&problem)
    }

    fn matrix<'a, T: shrink::Element>(
        &self,
        (n, p): (usize, usize),
        starts: &'a [usize],
        indices: &'a [usize],
        values: &'a [T],
    ) -> Result<Matrix<'a>> {
        match self.layout {
            Layout::Columns => Matrix::column_major(values, n, p),
            Layout::Rows => Matrix::row_major(values, n, p),
            Layout::Csc => Matrix::csc((n, p), starts, indices, values),
            Layout::Csr => Matrix::csr((n, p), starts, indices, values),
        }
    }

    /// The family, or the method that has none.
    pub fn subject(&self) -> String {
        match self.job {
            Job::Ridge | Job::Pcr | Job::Subsets | Job::Comparison => format!("{:?}", self.job),
            _ if self.drawn.y.ncols() > 1 => "responses".to_owned(),
            _ => self.drawn.family.to_string(),
        }
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { drawn: Drawn { case, offsets, .. }, job, layout, .. } = self;
        let ((n, p), subject) = (case.x.shape(), self.subject());
        write!(f, "{subject}, {job:?}, {n} × {p} × {}, {layout:?}, α = {}", offsets.ncols(), case.alpha)?;
        let options = [
            (self.narrow, "f32"),
            (!case.standardize, "unstandardized"),
            (!case.intercept, "no intercept"),
            (case.factors.contains(&0.0), "unpenalised columns"),
            (case.lower.iter().chain(&case.upper).any(|bound| bound.is_finite()), "bounds"),
            (offsets.amax() > 0.0, "offsets"),
        ];
        let options = options.iter().filter_map(|(has, name)| has.then_some(name));
        options.chain(&self.hardships).try_for_each(|name| write!(f, ", {name}"))
    }
}
