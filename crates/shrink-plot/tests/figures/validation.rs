use shrink_core::{Family, Problem, log_spaced};
use shrink_cpu::Cpu;
use shrink_cv::{CrossValidate, CrossValidation, Folds, Measure, Validation};
use shrink_plot::Figure;
use shrink_stats::pcr::Pcr;

use crate::reader::{Marks, assert_at, assert_legible, assert_points, assert_through, number};
use crate::study::{ElasticNet, Study};

fn validate(net: ElasticNet, measure: Measure) -> CrossValidation {
    net.cross_validate(&Study::new(60, 8).problem(), Validation::new(Folds::shuffled(5)).measure(measure))
        .unwrap()
}

#[track_caller]
fn assert_errors(marks: &Marks, xs: &[f64], mean: &[f64], se: &[f64]) {
    let (x, y) = (marks.x(), marks.y());
    let at = |index: usize, errors: f64| [x.at(xs[index]), y.at(mean[index] + errors * se[index])];
    assert_points(&marks.one("mean").lines[0], (0..xs.len()).map(|index| at(index, 0.0)));
    assert_points(
        &marks.one("error").lines.concat(),
        (0..xs.len()).flat_map(|index| [at(index, -1.0), at(index, 1.0)]),
    );
}

#[test]
fn the_curve_has_each_mean_its_bar_and_both_choices() {
    for (measure, title) in [(Measure::Mse, "Mean squared error"), (Measure::Mae, "Mean absolute error")] {
        let cv = validate(
            ElasticNet::lasso().lambdas(log_spaced(2.0, 1e-3, 20).into_iter().chain([0.0])),
            measure,
        );
        let (marks, curve) = (Marks::of(&Figure::cv_curve(&cv).unwrap()), &cv.curves()[0]);
        assert_eq!(marks.texts("y-title"), [title]);
        assert_errors(&marks, &curve.lambdas, &curve.mean, curve.se.as_ref().unwrap());
        assert_ne!(cv.best().lambda(), cv.one_se().lambda());
        for ((rule, model), entry) in
            [("best", cv.best()), ("one_se", cv.one_se())].into_iter().zip(marks.texts("key"))
        {
            assert_at(marks.one(rule).place()[0], marks.x().at(model.lambda()));
            let shown = number(entry.strip_prefix(&format!("{rule}: λ = ")).unwrap());
            assert!((shown - model.lambda()).abs() <= 0.005 * model.lambda());
        }
    }
}

#[test]
fn other_alphas_are_lines_that_the_key_names() {
    let cv = validate(ElasticNet::with_alphas([0.2, 0.5, 1.0]), Measure::Rmse);
    let marks = Marks::of(&Figure::cv_curve(&cv).unwrap());
    assert_eq!(marks.texts("key")[..3], ["α = 0.2", "α = 0.5", "α = 1"]);
    let (x, y) = (marks.x(), marks.y());
    for (curve, symbol) in cv.curves().iter().zip(marks.all("symbol")) {
        let class = if curve.alpha == cv.best().alpha() { "mean" } else { "curve" };
        let line = marks.all(class).into_iter().find(|line| line.colour == symbol.colour).unwrap();
        assert_through(
            &line.lines[0],
            curve.lambdas.iter().zip(&curve.mean).map(|(&at, &mean)| [x.at(at), y.at(mean)]),
        );
    }
}

#[test]
fn errors_of_very_different_sizes_get_a_log_axis() {
    let mut study = Study::new(60, 4);
    (0..60).for_each(|row| study.y[row] = study.x[row] + 1e-4 * study.y[row]);
    let cv = ElasticNet::lasso()
        .lambdas([1.0, 0.1, 0.01, 1e-3])
        .cross_validate(&study.problem(), Folds::shuffled(5))
        .unwrap();
    let (marks, curve) = (Marks::of(&Figure::cv_curve(&cv).unwrap()), &cv.curves()[0]);
    assert_eq!(marks.texts("y-title"), ["Mean squared error (log scale)"]);
    assert_errors(&marks, &curve.lambdas, &curve.mean, curve.se.as_ref().unwrap());
}

#[test]
fn a_single_split_has_no_bars() {
    let folds = Folds::listed(vec![((0..40).collect(), (40..60).collect())]);
    let cv = ElasticNet::lasso().cross_validate(&Study::new(60, 8).problem(), folds).unwrap();
    let figure = Figure::cv_curve(&cv).unwrap();
    assert!(Marks::of(&figure).all("error").is_empty() && !figure.caption().contains("standard error"));
    assert_map(&cv, false);
}

#[test]
fn relaxed_fits_have_a_curve_and_a_row_for_each_gamma() {
    let cv = validate(ElasticNet::with_alphas([0.5, 1.0]).relaxed([0.0, 1.0]), Measure::Mse);
    let curves = Marks::of(&Figure::cv_curve(&cv).unwrap());
    assert!(curves.texts("key").contains(&"α = 0.5, γ = 0") && curves.all("curve").len() == 3);
    let map = Marks::of(&Figure::cv_map(&cv).unwrap());
    assert_eq!(map.texts("y-tick"), ["0.5, 0", "0.5, 1", "1, 0", "1, 1"]);
    for (rule, model) in [("best", cv.best()), ("one_se", cv.one_se())] {
        let row = map
            .all("y-tick")
            .into_iter()
            .find(|tick| tick.text == format!("{}, {}", model.alpha(), model.gamma()));
        assert_at(map.one(rule).place()[1], row.unwrap().place()[1]);
    }
}

/// Reads the colour of each cell off the bar: its score must lie on the right side of every tick.
#[track_caller]
fn assert_map(cv: &CrossValidation, larger_is_better: bool) {
    let marks = Marks::of(&Figure::cv_map(cv).unwrap());
    let (x, cells, bar, ticks) = (marks.x(), marks.all("cells"), marks.all("bar"), marks.all("bar-tick"));
    assert!(ticks.len() >= 4);
    let row = |alpha: f64| {
        marks.all("y-tick").into_iter().find(|tick| number(&tick.text) == alpha).unwrap().place()[1]
    };
    let colour = |[x, y]: [f64; 2]| {
        let holds = |tile: &Vec<[f64; 2]>| {
            (tile[0][0]..tile[1][0]).contains(&x) && (tile[0][1]..tile[1][1]).contains(&y)
        };
        &cells.iter().find(|cells| cells.lines.iter().any(holds)).unwrap().colour
    };
    for curve in cv.curves() {
        for (&lambda, &mean) in curve.lambdas.iter().zip(&curve.mean) {
            let colour = colour([x.at(lambda), row(curve.alpha)]);
            let step = &bar.iter().find(|step| &step.colour == colour).unwrap().lines[0];
            for tick in &ticks {
                let worse = (mean > number(&tick.text)) != larger_is_better;
                assert!(if worse {
                    step[1][1] <= tick.place()[1] + 0.1
                } else {
                    step[0][1] >= tick.place()[1] - 0.1
                });
            }
        }
    }
    for (rule, model) in [("best", cv.best()), ("one_se", cv.one_se())] {
        assert_points(&marks.one(rule).lines[0], [[x.at(model.lambda()), row(model.alpha())]]);
    }
    assert_eq!(colour(marks.one("best").place()), "#fde725", "the lightest of viridis");
}

#[test]
fn the_map_colours_each_cell_by_its_score() {
    assert_map(&validate(ElasticNet::with_alphas([1.0, 0.1, 0.5]), Measure::Mse), false);
    assert_map(
        &validate(ElasticNet::with_alphas([0.5, 1.0]).lambdas([3.0, 1.0, 0.1, 0.0]), Measure::Mae),
        false,
    );
}

#[test]
fn the_map_takes_a_larger_auc_as_better() {
    let study = Study::new(120, 8);
    let y: Vec<f64> = study.y.iter().map(|&y| f64::from(y > 0.0)).collect();
    let net = ElasticNet::with_alphas([0.5, 1.0]).family(Family::Binomial).lambdas(log_spaced(1.0, 0.01, 12));
    let validation = Validation::new(Folds::shuffled(4)).measure(Measure::Auc);
    let cv = net.cross_validate(&Problem::new(study.matrix(), &y).unwrap(), validation).unwrap();
    assert_map(&cv, true);
    assert_eq!(Marks::of(&Figure::cv_curve(&cv).unwrap()).texts("y-title"), ["Area under the ROC curve"]);
}

#[test]
fn a_large_grid_makes_small_files() {
    let alphas = (1..=100).map(|step| f64::from(step) / 100.0);
    let cv = validate(ElasticNet::with_alphas(alphas).lambdas(log_spaced(10.0, 1e-3, 1000)), Measure::Mse);
    let (curves, map) = (Figure::cv_curve(&cv).unwrap(), Figure::cv_map(&cv).unwrap());
    for figure in [&curves, &map] {
        assert_legible("a large grid", figure);
        assert!(figure.svg().len() < 300_000);
    }
    let marks = Marks::of(&curves);
    assert_eq!(marks.all("curve").len(), 99);
    assert_eq!(marks.texts("bar-title"), ["α"]);
    let (mean, se) = cv.error_of(cv.best()).unwrap();
    let ends =
        [-1.0, 1.0].map(|side| [marks.x().at(cv.best().lambda()), marks.y().at(mean + side * se.unwrap())]);
    assert_through(&marks.one("band").lines[0], ends);
    assert_eq!(Marks::of(&map).texts("y-tick").last(), Some(&"1"));
}

#[test]
fn the_curve_of_pcr_is_in_order_of_components() {
    let study = Study::new(60, 8);
    let validated =
        Pcr::<Cpu>::new().components([8, 0, 3]).cross_validate(&study.problem(), Folds::shuffled(5)).unwrap();
    let marks = Marks::of(&Figure::pcr_curve(&validated).unwrap());
    let sorted = |values: &[f64]| [values[1], values[2], values[0]];
    assert_errors(
        &marks,
        &[0.0, 3.0, 8.0],
        &sorted(&validated.mean),
        &sorted(validated.se.as_ref().unwrap()),
    );
    assert_at(marks.one("best").place()[0], marks.x().at(8.0));
    assert_eq!(marks.texts("key")[0], "best: 8 components");
}
