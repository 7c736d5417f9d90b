//! Subset selection against enumeration, with every candidate refitted from the rows.

use nalgebra::{DMatrix, DVector};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use shrink_core::{Error, Matrix, Problem};
use shrink_cv::Folds;
use shrink_stats::subset::{Criterion, Method, Subsets};

type Selection = shrink_stats::subset::Selection<shrink_cpu::Cpu>;

const METHODS: [Method; 3] = [Method::Best, Method::Forward, Method::Backward];

#[derive(Clone)]
struct Data {
    x: DMatrix<f64>,
    y: Vec<f64>,
    weights: Vec<f64>,
}

impl Data {
    /// Columns of unlike means and scales, each leaning on the one before. The first `active` make the response.
    fn new(seed: u64, (n, p): (usize, usize), lean: f64, active: usize) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut x = DMatrix::from_fn(n, p, |_, _| rng.sample::<f64, _>(StandardNormal));
        (n..n * p).for_each(|at| x[at] += lean * x[at - n]);
        let y =
            (0..n).map(|i| 7.0 + x.row(i).columns(0, active).sum() + rng.sample::<f64, _>(StandardNormal));
        let y = y.collect();
        let x = x.map_with_location(|_, j, cell| (cell + j as f64) * (1 + j % 4) as f64);
        Self { x, y, weights: vec![1.0; n] }
    }

    fn problem(&self) -> Problem<'_> {
        Problem::new(&self.x, &self.y).unwrap().weights(&self.weights).unwrap()
    }

    fn select(&self, selection: Selection) -> Subsets {
        selection.fit(&self.problem()).unwrap()
    }

    /// The weighted RSS and the coefficients after the intercept, by Householder QR, if the columns are independent.
    fn refit(&self, columns: &[usize]) -> Option<(f64, DVector<f64>)> {
        let (n, k) = (self.y.len(), columns.len() + 1);
        let cell = |i: usize, j: usize| match j {
            0 => 1.0,
            _ if j == k => self.y[i],
            _ => self.x[(i, columns[j - 1])],
        };
        let all = DMatrix::from_fn(n, k + 1, |i, j| self.weights[i].sqrt() * cell(i, j));
        let r = all.clone().resize_vertically(n.max(k + 1), 0.0).qr().r();
        let beta = r.view((0, 0), (k, k)).solve_upper_triangular(&r.column(k).rows(0, k))?;
        (0..k).all(|j| r[(j, j)].abs() > 1e-11 * all.column(j).norm()).then_some((r[(k, k)].powi(2), beta))
    }

    /// The subset of each size from 0 to `largest`, or to the rank.
    fn expected(&self, method: Method, largest: usize) -> Vec<Vec<usize>> {
        let p = self.x.ncols();
        let least = |candidates: &[Vec<usize>]| {
            let scored = candidates.iter().filter_map(|set| Some((self.refit(set)?.0, set)));
            scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, set)| set.clone())
        };
        let with = |set: &[usize], j: usize| [set, &[j]].concat();
        let mut sets: Vec<Vec<usize>> = match method {
            Method::Best => {
                let longer = |sets: &Vec<Vec<usize>>| {
                    let later = |set: &Vec<usize>| set.last().map_or(0, |last| last + 1)..p;
                    Some(sets.iter().flat_map(|set| later(set).map(|j| with(set, j))).collect())
                };
                std::iter::successors(Some(vec![vec![]]), longer)
                    .take(largest + 1)
                    .map_while(|sets| least(&sets))
                    .collect()
            }
            Method::Forward => {
                let add = |set: &Vec<usize>| least(&(0..p).map(|j| with(set, j)).collect::<Vec<_>>());
                std::iter::successors(Some(vec![]), add).take(largest + 1).collect()
            }
            Method::Backward => {
                let keep = |set: Vec<usize>, j| {
                    if self.refit(&with(&set, j)).is_some() { with(&set, j) } else { set }
                };
                let drop = |set: &Vec<usize>| {
                    least(&(0..set.len()).map(|at| [&set[..at], &set[at + 1..]].concat()).collect::<Vec<_>>())
                };
                let sets: Vec<_> = std::iter::successors(Some((0..p).fold(vec![], keep)), drop).collect();
                sets.into_iter().rev().take(largest + 1).collect()
            }
        };
        sets.iter_mut().for_each(|set| set.sort());
        sets
    }

    /// Subsets may tie, so each must have the expected RSS and the coefficients of its own refit.
    fn check(&self, method: Method, largest: usize, tolerance: f64) -> Subsets {
        let (subsets, expected) =
            (self.select(Selection::new(method).max_size(largest)), self.expected(method, largest));
        assert_eq!(subsets.sizes.len(), expected.len(), "{method:?}");
        let present = self.weights.iter().filter(|&&weight| weight > 0.0).count();
        let unit = self.weights.iter().sum::<f64>() / present as f64;
        for (subset, expected) in subsets.sizes.iter().zip(&expected) {
            let (rss, beta) = self.refit(&subset.selected).expect("an independent subset");
            assert_eq!(subset.selected.len(), expected.len());
            assert_close(rss, self.refit(expected).unwrap().0, tolerance);
            assert_close(subset.rss, rss / unit, tolerance);
            let all = subset.model.coefficients();
            let found = [subset.model.intercept()].into_iter().chain(subset.selected.iter().map(|&j| all[j]));
            assert!((DVector::from_iterator(beta.len(), found) - &beta).norm() <= tolerance * beta.norm());
        }
        subsets
    }
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs() + 1e-24, "{found} for {expected}");
}

#[test]
fn each_method_matches_enumeration() {
    for seed in 0..36 {
        let (lean, active) = ([0.0, 0.9, -1.3][seed % 3], [0, 3, 11][seed / 3 % 3]);
        let data = Data::new(seed as u64, ([14, 40][seed / 9 % 2], 11), lean, active);
        for method in METHODS {
            data.check(method, if seed < 18 { 11 } else { 1 + seed % 7 }, 1e-8);
        }
    }
}

#[test]
fn a_search_of_many_rounds_matches_enumeration() {
    Data::new(1, (22, 17), 0.5, 17).check(Method::Best, 17, 1e-8);
    Data::new(2, (20, 60), 0.5, 5).check(Method::Best, 3, 1e-8);
}

#[test]
fn copies_sums_and_constants_never_enter_together() {
    for seed in 0..12 {
        let mut data = Data::new(seed, (30, 11), 0.6, 6);
        data.x.set_column(8, &(data.x.column(1) * -3.0).add_scalar(2.0));
        data.x.set_column(4, &(data.x.column(0) + data.x.column(2)));
        data.x.set_column(10, &(data.x.column(3) - data.x.column(5) + data.x.column(9)));
        data.x.column_mut(6).fill(2.5);
        data.check(Method::Backward, 11, 1e-8);
        for method in [Method::Best, Method::Forward] {
            let subsets = data.check(method, 11, 1e-8);
            assert_eq!(subsets.sizes.len(), 8);
            assert!(subsets.sizes.iter().all(|subset| !subset.selected.contains(&8)));
            assert_close(subsets.sizes[7].cp.unwrap(), 8.0, 1e-9);
        }
    }
}

#[test]
fn powers_and_close_fits_keep_their_digits() {
    let mut powers = Data::new(3, (60, 10), 0.0, 0);
    powers.x = DMatrix::from_fn(60, 10, |i, j| (i as f64 / 59.0).powi(j as i32 + 1));
    let mut close = Data::new(4, (40, 9), 0.5, 0);
    (0..40).for_each(|i| close.y[i] = close.x[(i, 2)] - close.x[(i, 5)] + 1e-7 * close.y[i]);
    for method in METHODS {
        powers.check(method, 10, 1e-6);
        close.check(method, 9, 1e-6);
    }
}

#[test]
fn weights_and_an_offset_are_honoured() {
    let mut data = Data::new(5, (50, 8), 0.7, 3);
    data.weights = (0..50).map(|i| (i % 4) as f64 * 10.0).collect();
    for copied in [false, true] {
        if copied {
            data.x.set_column(7, &data.x.column(0).into_owned());
        }
        let offset: Vec<f64> = (0..50).map(|i| (i as f64).sin()).collect();
        let y: Vec<f64> = data.y.iter().zip(&offset).map(|(y, offset)| y + offset).collect();
        let problem =
            Problem::new(&data.x, &y).unwrap().weights(&data.weights).unwrap().offset(&offset).unwrap();
        for method in METHODS {
            let (plain, shifted) =
                (data.check(method, 8, 1e-8), Selection::new(method).fit(&problem).unwrap());
            plain.sizes.iter().zip(&shifted.sizes).for_each(|(a, b)| assert_close(b.rss, a.rss, 1e-10));
        }
    }
}

#[test]
fn wide_data_is_searched_up_to_its_rank() {
    for p in [30, 400] {
        let mut data = Data::new(6, (16, p), 0.5, 4);
        data.x.set_column(20, &data.x.column(1).into_owned());
        data.x.column_mut(7).fill(1.0);
        data.weights[3] = 4.0;
        let subsets = data.check(Method::Forward, 10, 1e-7);
        assert!(subsets.pick(Criterion::Cp).is_none() && subsets.absent[0].starts_with("Cp"));
        data.check(Method::Best, 1, 1e-8);
        assert_eq!(data.select(Selection::forward()).sizes.len(), 9);
        let last = data.select(Selection::forward().max_size(p)).sizes.remove(15);
        assert_eq!((last.rss, last.aic, last.adj_r2), (0.0, None, None));
    }
    Data::new(7, (8, 12), 0.5, 4).check(Method::Best, 6, 1e-7);
}

#[test]
fn sparse_data_gives_what_its_dense_copy_does() {
    let mut data = Data::new(8, (40, 300), 0.0, 5);
    data.x = data.x.map_with_location(|i, j, cell| if (i * i + 3 * j + i * j) % 7 < 2 { cell } else { 0.0 });
    let stored: Vec<usize> = (0..40 * 300).filter(|&at| data.x[at] != 0.0).collect();
    let starts: Vec<usize> = (0..=300).map(|j| stored.partition_point(|&at| at < 40 * j)).collect();
    let (rows, values): (Vec<usize>, Vec<f64>) = stored.iter().map(|&at| (at % 40, data.x[at])).unzip();
    let problem = Problem::new(Matrix::csc((40, 300), &starts, &rows, &values).unwrap(), &data.y).unwrap();
    let sparse = Selection::forward().max_size(6).fit(&problem).unwrap();
    let dense = data.check(Method::Forward, 6, 1e-8);
    assert_eq!(sparse.sizes[6].selected, dense.sizes[6].selected);
    assert_close(sparse.sizes[6].rss, dense.sizes[6].rss, 1e-9);
}

#[test]
fn criteria_follow_their_definitions() {
    let (data, n) = (Data::new(9, (60, 9), 0.5, 3), 60.0);
    let subsets = data.select(Selection::best());
    let rss: Vec<f64> = data.expected(Method::Best, 9).iter().map(|set| data.refit(set).unwrap().0).collect();
    for criterion in [Criterion::Cp, Criterion::Aic, Criterion::Bic, Criterion::AdjR2] {
        let score = |size: usize| {
            let (subset, k) = (&subsets.sizes[size], size as f64);
            let (found, expected) = match criterion {
                Criterion::Cp => (subset.cp.unwrap(), rss[size] / (rss[9] / 50.0) - n + 2.0 * (k + 1.0)),
                Criterion::Aic => (subset.aic.unwrap(), n * (rss[size] / n).ln() + 2.0 * k),
                Criterion::Bic => (subset.bic.unwrap(), n * (rss[size] / n).ln() + k * n.ln()),
                _ => (1.0 - subset.adj_r2.unwrap(), rss[size] / (n - 1.0 - k) / (rss[0] / (n - 1.0))),
            };
            assert_close(found, expected, 1e-9);
            expected
        };
        let least = (0..=9).min_by(|&a, &b| score(a).total_cmp(&score(b)));
        assert_eq!(subsets.pick(criterion).map(|subset| subset.selected.len()), least);
    }
    assert!(subsets.absent.is_empty() && subsets.pick(Criterion::Cv).is_none());
}

#[test]
fn exact_fits_and_constant_responses_have_absent_figures() {
    let mut data = Data::new(10, (30, 8), 0.5, 0);
    data.y = (0..30).map(|i| 2.0 * data.x[(i, 1)] - data.x[(i, 6)]).collect();
    let subsets = data.select(Selection::best());
    let exact = subsets.pick(Criterion::Bic).unwrap();
    assert_eq!((&exact.selected[..], exact.rss, exact.bic, exact.cp), (&[1, 6][..], 0.0, None, None));
    assert_eq!(subsets.absent.len(), 2);

    data.y.fill(4.0);
    for method in METHODS {
        let subsets = Selection::new(method).cross_validate(&data.problem(), Folds::shuffled(3)).unwrap();
        let [only] = &subsets.sizes[..] else { panic!("{subsets:?}") };
        assert_eq!((only.model.intercept(), only.rss, only.r2, only.cv), (4.0, 0.0, None, Some(0.0)));
        assert_eq!([only.adj_r2, only.cp, only.aic, only.bic], [None; 4]);
    }
}

#[test]
fn cross_validation_selects_afresh_in_each_fold() {
    let mut tall = Data::new(11, (40, 7), 0.8, 3);
    // Constant in the first fold's training rows, which then fall a size short.
    tall.x.set_column(5, &DVector::from_fn(40, |i, _| f64::from(i == 0 || i == 4)));
    let wide = Data::new(12, (40, 300), 0.5, 2);
    let labels: Vec<usize> = (0..40).map(|i| i % 4).collect();
    for (data, method) in METHODS.map(|method| (&tall, method)).into_iter().chain([(&wide, Method::Forward)])
    {
        let selection = Selection::new(method).max_size(7);
        let subsets = selection.cross_validate(&data.problem(), Folds::given(labels.clone())).unwrap();
        let mut scores = DMatrix::<f64>::zeros(4, 8);
        for fold in 0..4 {
            let training = Data {
                weights: labels.iter().map(|&label| f64::from(label != fold)).collect(),
                ..data.clone()
            };
            let sets = training.expected(method, 7);
            for size in 0..8 {
                let set = &sets[size.min(sets.len() - 1)];
                let fitted =
                    data.x.select_columns(set).insert_column(0, 1.0) * training.refit(set).unwrap().1;
                scores[(fold, size)] =
                    (fold..40).step_by(4).map(|i| (data.y[i] - fitted[i]).powi(2) / 10.0).sum();
            }
        }
        let (means, errors) =
            (scores.row_mean(), scores.row_variance().map(|variance| (variance / 3.0).sqrt()));
        for (size, subset) in subsets.sizes.iter().enumerate() {
            assert_close(subset.cv.unwrap(), means[size], 1e-8);
            assert_close(subset.cv_se.unwrap(), errors[size], 1e-7);
        }
        let (best, size) =
            (means.transpose().imin(), |criterion| subsets.pick(criterion).unwrap().selected.len());
        assert_eq!(size(Criterion::Cv), best);
        assert_eq!(
            Some(size(Criterion::OneSe)),
            means.iter().position(|&mean| mean <= means[best] + errors[best])
        );
    }
}

#[test]
fn results_and_refusals_do_not_depend_on_the_threads() {
    let (tall, wide) = (Data::new(13, (200, 30), 0.9, 10), Data::new(14, (50, 600), 0.5, 5));
    let run = |threads: usize| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let efforts = [1e-9, 1e-5, 1e-4, 1e-3, 1.0]
                .map(|effort| Selection::best().effort(effort).fit(&tall.problem()));
            let validated =
                [(Selection::best(), &tall), (Selection::forward(), &wide)].map(|(selection, data)| {
                    selection.cross_validate(&data.problem(), Folds::shuffled(3)).unwrap()
                });
            (efforts, validated)
        })
    };
    let alone = run(1);
    assert!(alone.0[0].is_err() && alone.0[4].is_ok());
    assert!(alone == run(2) && alone == run(7));
}

#[test]
fn what_cannot_be_done_is_refused_with_a_remedy() {
    let refusal =
        |selection: Selection, shape| selection.fit(&Data::new(15, shape, 0.9, 0).problem()).unwrap_err();
    for (error, cause) in [
        (refusal(Selection::best(), (300, 200)), "too large to finish"),
        (refusal(Selection::best().effort(1e-3), (300, 80)), "within its budget"),
        (refusal(Selection::backward(), (10, 10)), "more than the 10 rows"),
    ] {
        let message = error.to_string();
        assert!(message.contains(cause) && message.contains("use forward selection"), "{message}");
    }
    for selection in
        [Selection::best().max_size(0), Selection::best().effort(0.0), Selection::best().effort(f64::NAN)]
    {
        assert!(matches!(refusal(selection, (20, 3)), Error::Setting { .. }));
    }
    assert!(matches!(refusal(Selection::forward().memory_budget(1000), (20, 500)), Error::Memory { .. }));
}
