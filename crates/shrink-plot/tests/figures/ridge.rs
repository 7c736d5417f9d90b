use shrink_plot::{Figure, trace_ks};

use crate::reader::{Marks, assert_at, assert_points, assert_through};
use crate::study::Study;

const KS: [f64; 6] = [0.1, 0.0, 10.0, 0.001, 1.0, 0.01];

#[test]
fn the_trace_of_orthogonal_columns_shrinks_by_one_plus_k() {
    // Columns of length 2, and y = 3a − 2b + an error at right angles to both.
    let x = vec![1.0, 1.0, -1.0, -1.0, 1.0, -1.0, 1.0, -1.0];
    let study = Study { x, y: vec![1.5, 4.5, -5.5, -0.5], names: vec!["a".into(), "b".into()] };
    let figure = Figure::ridge_trace(&study.ridge(KS), &study.columns(), Some(0.25)).unwrap();
    let [by_k, by_df] = &Marks::panels(&figure)[..] else { panic!("two panels") };
    assert_eq!(by_df.texts("name"), ["a", "b"]);
    for (name, least_squares) in by_df.all("name").into_iter().zip([6.0, -4.0]) {
        let y = |k: f64| by_k.y().at(least_squares / (1.0 + k));
        assert_through(by_k.line_coloured(&name.colour), KS.map(|k| [by_k.x().at(k), y(k)]));
        assert_through(by_df.line_named(&name.text), KS.map(|k| [by_df.x().at(2.0 / (1.0 + k)), y(k)]));
    }
    assert_at(by_k.one("chosen").place()[0], by_k.x().at(0.25));
    assert_at(by_df.one("chosen").place()[0], by_df.x().at(1.6));
    assert_eq!(Marks::of(&figure).texts("key"), ["chosen: k = 0.25, df = 1.6"]);
}

#[test]
fn variance_bias_and_mse_are_drawn_on_either_kind_of_axis() {
    let study = Study::new(100, 8);
    for (ks, log) in
        [(trace_ks(&study.ridge([0.0]).eigenvalues), true), (vec![0.0, 0.001, 0.003, 0.01], false)]
    {
        let analysis = study.ridge(ks);
        let marks = Marks::of(&Figure::bias_variance(&analysis, Some(0.002)).unwrap());
        assert_eq!(marks.one("y-title").text.contains("log scale"), log);
        assert_eq!(marks.texts("key")[..4], ["Variance", "Squared bias", "MSE", "chosen: k = 0.002"]);
        let (x, y) = (marks.x(), marks.y());
        for (index, class) in ["variance", "bias", "mse"].into_iter().enumerate() {
            let values =
                analysis.fits.iter().map(|fit| (fit.k, [fit.variance, fit.bias2, fit.mse][index].unwrap()));
            let points =
                values.filter(|&(_, value)| value > 0.0 || !log).map(|(k, value)| [x.at(k), y.at(value)]);
            let inside: Vec<_> = points.filter(|point| point[1] < 300.0).collect();
            assert!(inside.len() >= 4 && (class != "mse" || inside.len() == analysis.fits.len()));
            assert_through(&marks.one(class).lines[0], inside);
            assert_eq!(marks.one(class).colour, marks.all("symbol")[index].colour);
        }
        let least = analysis.fits.iter().min_by(|a, b| a.mse.unwrap().total_cmp(&b.mse.unwrap())).unwrap();
        assert_points(&marks.one("least").lines[0], [[x.at(least.k), y.at(least.mse.unwrap())]]);
    }
}

#[test]
fn wide_data_has_variance_but_no_bias() {
    let figure = Figure::bias_variance(&Study::new(10, 30).ridge(KS), None).unwrap();
    assert_eq!(Marks::of(&figure).texts("key"), ["Variance"]);
    assert!(figure.caption().contains("The MSE has no estimate"));
}

#[test]
fn shrinkage_factors_stand_side_by_side() {
    // At k = 1 the factors are 3/4, 1/2, 1/2 and 1/4, which sum to 2.
    let eigenvalues = [3.0, 1.0, 1.0, 1.0 / 3.0];
    for (k, components) in [(Some(1.0), Some(2)), (Some(1.0), None), (None, Some(2))] {
        let panels = Marks::panels(&Figure::shrinkage(&eigenvalues, k, components).unwrap());
        let expected =
            [("Ridge: k = 1, df = 2", [0.75, 0.5, 0.5, 0.25]), ("PCR: 2 components", [1.0, 1.0, 0.0, 0.0])];
        assert_eq!(panels.len(), 2);
        for (panel, (heading, factors)) in panels.iter().zip(expected) {
            assert_eq!(panel.texts("heading"), [heading]);
            let tops: Vec<_> = panel
                .one("factors")
                .lines
                .iter()
                .map(|bar| [bar[0][0].midpoint(bar[1][0]), bar[1][1]])
                .collect();
            assert_points(
                &tops,
                (0..4).map(|at| [panel.x().at(at as f64 + 1.0), panels[0].y().at(factors[at])]),
            );
        }
    }
}

#[test]
fn thousands_of_factors_are_an_area() {
    let eigenvalues: Vec<f64> = (1..=5000).map(|at| 1000.0 / f64::from(at)).collect();
    let figure = Figure::shrinkage(&eigenvalues, Some(1.0), Some(0)).unwrap();
    let ridge = &Marks::panels(&figure)[0];
    let points = [(250.0, 0.8), (1000.0, 0.5), (4000.0, 0.2)]
        .map(|(at, factor)| [ridge.x().at(at), ridge.y().at(factor)]);
    assert_through(&ridge.one("factors").lines[0], points);
    assert!(figure.svg().len() < 50_000);
}

#[test]
fn impossible_shrinkage_is_refused() {
    let refusal =
        |values: &[f64], k, components| Figure::shrinkage(values, k, components).unwrap_err().to_string();
    assert!(refusal(&[2.0, 1.0], None, None).contains("need k or a number of components"));
    assert!(refusal(&[2.0, 1.0], Some(-1.0), None).contains("k is -1"));
    assert!(refusal(&[2.0, 1.0], None, Some(3)).contains("components is 3"));
    assert!(refusal(&[1.0, 2.0], Some(1.0), None).contains("eigenvalue is 2"));
    assert!(refusal(&[f64::NAN], Some(1.0), None).contains("eigenvalue is NaN"));
}
