//! Every figure, on data that strains the layout.

use resvg::usvg::roxmltree::Document;
use shrink_core::Estimator;
use shrink_cv::{CrossValidate, Folds};
use shrink_plot::{Along, Figure};

use crate::reader::{Marks, assert_legible};
use crate::study::{ElasticNet, Study};

fn assert_all_legible(study: &Study) {
    study.each_figure(|name, draw| {
        let figure = draw().unwrap();
        assert_legible(name, &figure);
        assert!(figure.svg().len() < 600_000, "{name} has {} bytes", figure.svg().len());
    });
}

#[test]
fn no_label_is_covered_or_cut_off_at_any_size() {
    for (rows, predictors) in [(30, 1), (60, 5), (60, 21), (60, 22), (25, 5000)] {
        assert_all_legible(&Study::new(rows, predictors));
    }
}

#[test]
fn constant_data_and_extreme_units_are_drawn() {
    for (factor, shift) in [(0.0, 7.0), (1e-100, 0.0), (1e100, 0.0), (1.0, 1e9)] {
        let mut study = Study::new(30, 4);
        study.y.iter_mut().for_each(|y| *y = *y * factor + shift);
        assert_all_legible(&study);
    }
    assert_all_legible(&Study { x: vec![1.0; 60], ..Study::new(30, 2) });
}

#[test]
fn short_narrow_and_vast_grids_have_ticks() {
    let study = Study::new(30, 4);
    let grids: [&[f64]; 7] =
        [&[0.0], &[0.3], &[0.3, 0.0], &[0.31, 0.3], &[0.9, 0.11], &[1.000001, 1.0], &[1e200, 1.0, 1e-200]];
    for lambdas in grids {
        let net = ElasticNet::with_alphas([0.5, 1.0]).lambdas(lambdas.iter().copied());
        let cv = net.cross_validate(&study.problem(), Folds::shuffled(3)).unwrap();
        let analysis = study.ridge(lambdas.iter().copied());
        let trace = Figure::ridge_trace(&analysis, &study.columns(), None);
        let paths = Figure::cv_paths(&cv, &study.columns(), Along::Lambda);
        for figure in
            [paths, Figure::cv_curve(&cv), Figure::cv_map(&cv), trace, Figure::bias_variance(&analysis, None)]
        {
            let figure = figure.unwrap();
            assert_legible(&format!("{lambdas:?}"), &figure);
            let first = &Marks::panels(&figure)[0];
            if lambdas == [0.0] {
                assert_eq!(first.texts("x-tick"), ["0"]);
            } else {
                let x = first.x();
                assert!(lambdas.iter().all(|&lambda| (0.0..=460.0).contains(&x.at(lambda))), "{lambdas:?}");
            }
        }
    }
}

#[test]
fn names_stay_text() {
    let long = format!("Region={}=north", "very long ".repeat(1000));
    let marks = "e".to_owned() + &"\u{301}".repeat(10_000);
    let names = [
        "<script>x()</script>",
        "R&D &amp; \"q\"",
        "a\0b\x1b\u{ffff}\u{202e}",
        "two\nlines",
        "Доход é",
        "収入",
        "]]>$x$",
        &long,
        &marks,
        "",
    ];
    let study = Study { names: names.map(String::from).to_vec(), ..Study::new(40, names.len()) };
    assert_all_legible(&study);

    let path = ElasticNet::ridge().fit(&study.problem()).unwrap();
    let figure = Figure::paths(&path, &study.columns(), Along::Lambda).unwrap();
    let (svg, marks) = (figure.svg(), Marks::of(&figure));
    let shown = marks.texts("name");
    for name in [names[0], names[1], "a�b���", "two lines", names[4], names[5], names[6]] {
        assert!(shown.contains(&name), "{name} is not among {shown:?}");
    }
    let short = shown.iter().find(|name| name.starts_with("Region=")).unwrap();
    assert!(short.ends_with("=north") && short.contains('…') && short.len() < 50);
    let document = Document::parse(&svg).unwrap();
    let known = ["", "svg", "desc", "style", "rect", "g", "path", "text", "tspan", "title"];
    assert!(document.descendants().all(|node| known.contains(&node.tag_name().name())));
    assert!(svg.len() < 60_000 && figure.png().starts_with(b"\x89PNG"));
}
