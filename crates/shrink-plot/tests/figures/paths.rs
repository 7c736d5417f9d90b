use shrink_core::{Estimator, Matrix, Problem};
use shrink_cv::{CrossValidate, Folds};
use shrink_plot::{Along, Columns, Figure};

use crate::reader::{Marks, assert_at, assert_legible, assert_points, assert_through, distance};
use crate::study::{ElasticNet, Study, normal};

/// Orthogonal columns of deviation 1, and y = 3a − 2b + c/2. The lasso moves each coefficient towards 0 by λ.
fn orthogonal() -> Study {
    let x = vec![1.0, 1.0, -1.0, -1.0, 1.0, -1.0, 1.0, -1.0, 1.0, -1.0, -1.0, 1.0];
    Study { x, y: vec![1.5, 4.5, -5.5, -0.5], names: ["a", "b", "c"].map(String::from).to_vec() }
}

const EFFECTS: [f64; 3] = [3.0, -2.0, 0.5];

fn lasso(lambda: f64) -> [f64; 3] {
    EFFECTS.map(|effect| (effect.abs() - lambda).max(0.0).copysign(effect))
}

#[test]
fn paths_follow_soft_thresholding_along_each_axis() {
    let (study, lambdas) = (orthogonal(), [4.0, 2.5, 1.0, 0.3, 0.01, 0.0]);
    let path = ElasticNet::lasso().lambdas(lambdas).fit(&study.problem()).unwrap();
    for along in [Along::Lambda, Along::Norm, Along::Deviance] {
        let place = |lambda: f64| match along {
            Along::Lambda => lambda,
            Along::Norm => lasso(lambda).iter().map(|value| value.abs()).sum(),
            Along::Deviance => {
                1.0 - EFFECTS.iter().map(|effect| effect.abs().min(lambda).powi(2)).sum::<f64>() / 13.25
            }
        };
        let marks = Marks::of(&Figure::paths(&path, &study.columns(), along).unwrap());
        let (x, y) = (marks.x(), marks.y());
        assert_eq!(marks.texts("name"), ["a", "c", "b"], "names go down as the lines' ends do");
        for (column, name) in study.names.iter().enumerate() {
            let points = lambdas.map(|lambda| [x.at(place(lambda)), y.at(lasso(lambda)[column])]);
            assert_through(marks.line_named(name), points);
        }
        for (label, effect) in marks.all("name").into_iter().zip([3.0, 0.5, -2.0]) {
            assert_at(label.place()[1], y.at(effect));
        }
        for count in marks.all("count") {
            let here = |&&lambda: &&f64| (x.at(place(lambda)) - count.place()[0]).abs() < 0.35;
            let expected =
                lasso(*lambdas.iter().find(here).unwrap()).iter().filter(|&&value| value != 0.0).count();
            assert_eq!(count.text, expected.to_string());
        }
        assert!(marks.all("count").len() >= 3);
        assert_eq!(marks.all("break").is_empty(), along != Along::Lambda);
    }
}

#[test]
fn scales_standardize_and_one_lambda_is_a_point() {
    let study = orthogonal();
    let path = ElasticNet::lasso().lambdas([1.0]).fit(&study.problem()).unwrap();
    let figure = Figure::paths(&path, &study.columns().scales(&[10.0, 100.0, 1.0]), Along::Lambda).unwrap();
    let marks = Marks::of(&figure);
    assert_eq!(marks.texts("y-title"), ["Standardized coefficient"]);
    assert_eq!(marks.texts("name"), ["a", "b"]);
    let dots: Vec<_> = marks.all("points").into_iter().map(|dot| dot.place()).collect();
    assert_points(&dots, [20.0, -100.0].map(|value| [marks.x().at(1.0), marks.y().at(value)]));
    assert_legible("one lambda", &figure);
}

#[test]
fn a_path_of_zeros_says_so() {
    let study = orthogonal();
    let path = ElasticNet::lasso().lambdas([100.0, 10.0]).fit(&study.problem()).unwrap();
    let marks = Marks::of(&Figure::paths(&path, &study.columns(), Along::Lambda).unwrap());
    assert_eq!(marks.texts("note"), ["Every coefficient is 0"]);
    assert_at(marks.one("zero").place()[1], marks.y().at(0.0));
    assert!(marks.all("path").is_empty());
}

#[test]
fn the_chosen_models_are_marked() {
    let study = Study::new(60, 5);
    let cv = ElasticNet::lasso().cross_validate(&study.problem(), Folds::shuffled(5)).unwrap();
    let marks = Marks::of(&Figure::cv_paths(&cv, &study.columns(), Along::Deviance).unwrap());
    assert_at(marks.one("best").place()[0], marks.x().at(cv.best().deviance_ratio()));
    assert_at(marks.one("one_se").place()[0], marks.x().at(cv.one_se().deviance_ratio()));
}

#[test]
fn a_crowd_names_its_largest_and_loses_no_ink() {
    let study = Study::new(30, 5000);
    let path = ElasticNet::ridge().fit(&study.problem()).unwrap();
    let figure = Figure::paths(&path, &study.columns(), Along::Lambda).unwrap();
    let marks = Marks::of(&figure);
    let all: Vec<Vec<f64>> = path.models().iter().map(|model| model.coefficients()).collect();
    let size = |&column: &usize| all.iter().map(|model| model[column].abs()).fold(0.0, f64::max);
    let mut order: Vec<usize> = (0..5000).collect();
    order.sort_by_cached_key(|column| std::cmp::Reverse(size(column).to_bits()));
    let mut largest: Vec<&str> = order[..10].iter().map(|&column| study.names[column].as_str()).collect();
    let mut named = marks.texts("name");
    [&mut largest, &mut named].into_iter().for_each(|names| names.sort());
    assert_eq!(named, largest);

    let (x, y, grey) = (marks.x(), marks.y(), &marks.one("others").lines);
    assert!(grey.len() < 1000 && figure.svg().len() < 200_000);
    let core = &marks.one("core").lines[0];
    let in_core = |[x, y]: [f64; 2]| {
        let crossed = core.windows(2).filter(|ends| (ends[0][0] < x) != (ends[1][0] < x));
        let height = |ends: &[[f64; 2]]| {
            ends[0][1] + (x - ends[0][0]) * (ends[1][1] - ends[0][1]) / (ends[1][0] - ends[0][0])
        };
        crossed.filter(|ends| height(ends) < y).count() == 1
    };
    let heights = || order[10..].iter().map(|&column| y.at(all[80][column]));
    let (place, [top, bottom]) =
        (x.at(path.models()[80].lambda()), [f64::min, f64::max].map(|most| heights().reduce(most).unwrap()));
    for height in
        (top as i32 - 9..bottom as i32 + 9).map(f64::from).filter(|&height| in_core([place, height]))
    {
        assert!(
            heights().any(|line| (line - height).abs() < 0.8),
            "the core inks {height}, where no line is"
        );
    }
    for point in heights().map(|height| [place, height]).filter(|&point| !in_core(point)) {
        assert!(grey.iter().chain([core]).any(|line| distance(line, point) < 0.6), "{point:?} is missing");
    }
}

#[test]
fn each_response_has_a_panel() {
    let study = orthogonal();
    let y: Vec<f64> = study.y.iter().copied().chain(study.y.iter().map(|y| -0.5 * y)).collect();
    let problem = Problem::with_responses(study.matrix(), Matrix::column_major(&y, 4, 2).unwrap()).unwrap();
    let path = ElasticNet::lasso().lambdas([2.0, 1.0, 0.1]).fit(&problem).unwrap();
    let figure = Figure::paths(&path, &study.columns().outputs(&["yield", "cost"]), Along::Lambda).unwrap();
    let panels = Marks::panels(&figure);
    assert_eq!(panels.len(), 2);
    for (panel, (name, factor)) in panels.iter().zip([("yield", 1.0), ("cost", -0.5)]) {
        assert_eq!(panel.texts("heading"), [name]);
        // The length of a predictor's two coefficients, √1.25 times the first, shrinks by λ.
        let point =
            |lambda: f64| [panel.x().at(lambda), panel.y().at(factor * lasso(lambda / 1.25f64.sqrt())[1])];
        assert_through(panel.line_named("b"), [2.0, 1.0, 0.1].map(point));
    }
    assert_legible("responses", &figure);
    assert!(Figure::paths(&path, &study.columns().outputs(&["yield"]), Along::Lambda).is_err());
}

#[test]
fn panels_of_many_responses_keep_apart_and_stop_at_thirty() {
    let (study, y) = (Study::new(40, 25), normal(40 * 32, 7));
    let problem = Problem::with_responses(study.matrix(), Matrix::column_major(&y, 40, 32).unwrap()).unwrap();
    let path = ElasticNet::lasso().lambdas([1.0, 0.5, 0.1]).fit(&problem).unwrap();
    let figure = Figure::paths(&path, &study.columns(), Along::Norm).unwrap();
    assert_eq!(Marks::panels(&figure)[29].texts("heading"), ["Output 29"]);
    assert!(figure.caption().ends_with("The first 30 of 32 outputs are shown."));
    assert_legible("many responses", &figure);
}

#[test]
fn columns_of_another_model_are_refused() {
    let study = orthogonal();
    let path = ElasticNet::lasso().fit(&study.problem()).unwrap();
    let refusal = |columns: Columns| Figure::paths(&path, &columns, Along::Lambda).unwrap_err().to_string();
    assert!(refusal(Columns::new(&["a"])).contains("names has length 1, but 3"));
    assert!(refusal(study.columns().scales(&[1.0])).contains("scales has length 1, but 3"));
    assert!(refusal(study.columns().scales(&[1.0, f64::NAN, 1.0])).contains("scale is NaN"));
}
