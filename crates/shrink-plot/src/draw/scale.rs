//! From values to places along an axis, and the ticks that say so.

use super::numbers::{alike, brief, power};
use super::text::{SMALL, width};

/// The share of an axis that is left empty at each end.
const PADDING: f64 = 0.035;
/// How far from its end a log axis has 0, its break, and its least positive value.
const ZERO_BREAK_START: [f64; 3] = [12.0, 27.0, 44.0];

/// A labelled place on an axis.
#[derive(Clone, Debug)]
pub struct Tick {
    pub at: f64,
    pub label: String,
}

/// The length of an axis, and which way its values grow.
#[derive(Clone, Copy, Debug)]
pub enum Run {
    Right(f64),
    Left(f64),
    Up(f64),
}

#[derive(Clone, Debug)]
enum Kind {
    Linear,
    Whole,
    /// With a place for 0 beyond a break, if `zero`.
    Log {
        zero: bool,
    },
    /// Linear, with these ticks.
    Listed(Vec<Tick>),
}

#[derive(Clone, Debug)]
pub struct Scale {
    kind: Kind,
    run: Run,
    /// The least and greatest value, or their logarithms.
    range: [f64; 2],
    /// How far each lies from the low end of the axis.
    places: [f64; 2],
}

/// The least and greatest of the finite values.
pub fn range(values: impl IntoIterator<Item = f64>) -> Option<[f64; 2]> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.map(|value| [value; 2]).reduce(|[low, high], [value, _]| [low.min(value), high.max(value)])
}

impl Scale {
    fn new(kind: Kind, run: Run, range: [f64; 2]) -> Self {
        let (Run::Right(length) | Run::Left(length) | Run::Up(length)) = run;
        Self { kind, run, range, places: [PADDING * length, (1.0 - PADDING) * length] }
    }

    pub fn linear(values: impl IntoIterator<Item = f64>, run: Run) -> Self {
        let [low, high] = range(values).unwrap_or_default();
        let size = low.abs().max(high.abs());
        // Differences in the last digits are rounding, and subnormal ones have no ticks.
        let spare = if size < 1e-290 {
            1.0
        } else if high - low < 1e-12 * size {
            0.1 * size
        } else {
            0.0
        };
        Self::new(Kind::Linear, run, [(low - spare).max(f64::MIN), (high + spare).min(f64::MAX)])
    }

    /// Linear, with ticks at whole numbers only.
    pub fn whole(values: impl IntoIterator<Item = f64>, run: Run) -> Self {
        let [low, high] = range(values).unwrap_or_default();
        Self::new(Kind::Whole, run, [low - 0.4, high + 0.4])
    }

    pub fn log(values: impl IntoIterator<Item = f64>, run: Run) -> Self {
        let mut zero = false;
        let values = values.into_iter().inspect(|&value| zero |= value == 0.0);
        let Some([low, high]) = range(values.map(f64::log10)) else {
            let scale = Self::linear([0.0], run);
            return Self { kind: Kind::Listed(vec![Tick { at: scale.at(0.0), label: brief(0.0) }]), ..scale };
        };
        let spare = if high - low < 1e-9 { 0.5 } else { 0.0 };
        let mut scale = Self::new(Kind::Log { zero }, run, [low - spare, high + spare]);
        if zero {
            scale.places[0] = ZERO_BREAK_START[2];
        }
        scale
    }

    /// Linear, from end to end of the axis.
    pub fn filled(range: [f64; 2], run: Run) -> Self {
        let scale = Self::new(Kind::Linear, run, range);
        Self { places: [0.0, scale.length()], ..scale }
    }

    /// Rows that fill the axis, row i lying from i − ½ to i + ½. Those that have a label get a tick.
    pub fn rows(labels: Vec<Option<String>>, run: Run) -> Self {
        let scale = Self::filled([-0.5, labels.len() as f64 - 0.5], run);
        let tick =
            |(row, label): (usize, Option<String>)| Some(Tick { at: scale.at(row as f64), label: label? });
        Self { kind: Kind::Listed(labels.into_iter().enumerate().filter_map(tick).collect()), ..scale }
    }

    pub fn length(&self) -> f64 {
        let (Run::Right(length) | Run::Left(length) | Run::Up(length)) = self.run;
        length
    }

    /// The coordinate of a value. One beyond the axis lies at its end.
    pub fn at(&self, value: f64) -> f64 {
        match self.kind {
            Kind::Log { zero: true } if value == 0.0 => self.oriented(ZERO_BREAK_START[0]),
            Kind::Log { .. } => self.place(value.max(0.0).log10()),
            _ => self.place(value),
        }
    }

    fn place(&self, value: f64) -> f64 {
        let ([low, high], [start, end]) = (self.range, self.places);
        // Halves, since the difference of two finite numbers can overflow.
        let share = (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0);
        self.oriented((start + share * (end - start)).clamp(0.0, self.length()))
    }

    fn oriented(&self, distance: f64) -> f64 {
        if let Run::Right(_) = self.run { distance } else { self.length() - distance }
    }

    /// Where a log axis is broken to show 0.
    pub fn gap(&self) -> Option<f64> {
        matches!(self.kind, Kind::Log { zero: true }).then(|| self.oriented(ZERO_BREAK_START[1]))
    }

    /// The range with its padding, in which ticks may lie.
    fn padded(&self) -> [f64; 2] {
        let [low, high] = self.range;
        let spare = (high / 2.0 - low / 2.0) * (2.0 * (1.0 - self.places[1] / self.length()) + 1e-9);
        [(low - if self.gap().is_some() { 1e-9 } else { spare }).max(f64::MIN), (high + spare).min(f64::MAX)]
    }

    /// Round values, as many as leave their labels well apart.
    pub fn ticks(&self) -> Vec<Tick> {
        match self.kind {
            Kind::Listed(ref ticks) => ticks.clone(),
            Kind::Linear | Kind::Whole => self.even_ticks(self.padded()),
            Kind::Log { zero } => {
                let zero = zero.then(|| Tick { at: self.at(0.0), label: brief(0.0) });
                zero.into_iter().chain(self.log_ticks()).collect()
            }
        }
    }

    /// The places of 1 to 9 times each power of ten, on a log axis that has room for them.
    pub fn minor_ticks(&self) -> Vec<f64> {
        let decade = (self.places[1] - self.places[0]) / (self.range[1] - self.range[0]);
        let multiples: &[f64] = match self.kind {
            Kind::Log { .. } if decade >= 32.0 && self.ticks().len() >= self.multiples(&[1.0]).len() => {
                &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0]
            }
            Kind::Log { .. } if decade >= 6.0 => &[1.0],
            _ => return Vec::new(),
        };
        self.multiples(multiples).into_iter().map(|log| self.place(log)).collect()
    }

    /// The logarithms of those multiples of the powers of ten that lie on a log axis.
    fn multiples(&self, multiples: &[f64]) -> Vec<f64> {
        let [low, high] = self.padded();
        let all = (low.floor() as i32..=high.floor() as i32).flat_map(|exponent| {
            multiples.iter().map(move |multiple| f64::from(exponent) + multiple.log10())
        });
        all.filter(|log| (low..=high).contains(log)).collect()
    }

    fn log_ticks(&self) -> Vec<Tick> {
        let decades = self.multiples(&[1.0]);
        let plain = decades.iter().all(|exponent| (-4.0..=4.0).contains(exponent));
        let value = |&log: &f64| Tick { at: self.place(log), label: brief(10f64.powf(log)) };
        let decade =
            |log: &f64| if plain { value(log) } else { Tick { label: power(*log as i32), ..value(log) } };
        if decades.len() < 3 {
            let round: Vec<Tick> = self.multiples(&[1.0, 2.0, 5.0]).iter().map(value).collect();
            if round.len() < 3 {
                let even = self.even_ticks(self.padded().map(|log| 10f64.powf(log).clamp(1e-290, f64::MAX)));
                return if even.len() >= round.len() { even } else { round };
            } else if self.apart(&round) {
                return round;
            }
        }
        let every =
            |stride: u32| decades.iter().filter(|&log| log % f64::from(stride) == 0.0).map(decade).collect();
        let strides = [1, 2, 3, 5, 10, 20, 50, 100, 200].into_iter();
        strides.map(every).find(|ticks: &Vec<Tick>| self.apart(ticks)).unwrap_or_default()
    }

    /// The multiples of the least step, of 1, 2 or 5 times a power of ten, that is not crowded.
    fn even_ticks(&self, [low, high]: [f64; 2]) -> Vec<Tick> {
        let least = (high / 2.0 - low / 2.0) / (self.length() / 64.0);
        let least = if let Kind::Whole = self.kind { least.max(1.0) } else { least.max(1e-300) };
        let first = least.log10().floor() as i32;
        let steps =
            (first..first + 3).flat_map(|place| [1.0, 2.0, 5.0].map(|by| (by * 10f64.powi(place), place)));
        let ticks = |(step, place): (f64, i32)| -> Vec<Tick> {
            let multiples = (low / step).ceil() as i64..=(high / step).floor() as i64;
            let values: Vec<f64> = multiples.map(|multiple| multiple as f64 * step).collect();
            values
                .iter()
                .zip(alike(&values, place))
                .map(|(&value, label)| Tick { at: self.at(value), label })
                .collect()
        };
        let steps = steps.filter(|&(step, _)| step >= least && step.is_finite());
        steps.map(ticks).find(|ticks| self.apart(ticks)).unwrap_or_default()
    }

    fn apart(&self, ticks: &[Tick]) -> bool {
        let room = |tick: &Tick| match self.run {
            Run::Up(_) => 26.0,
            _ => (width(&tick.label, SMALL) + 12.0).max(40.0),
        };
        ticks
            .windows(2)
            .all(|pair| (pair[0].at - pair[1].at).abs() >= (room(&pair[0]) + room(&pair[1])) / 2.0)
    }
}
