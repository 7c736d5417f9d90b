use shrink_core::{Matrix, Problem};
use shrink_cv::{Bootstrap, CrossValidate, Resampling};
use shrink_plot::Figure;

use crate::reader::{Marks, assert_at, assert_points};
use crate::study::{ElasticNet, Study};

fn resample(net: ElasticNet, study: &Study) -> Bootstrap {
    net.bootstrap(&study.problem(), 0.2, Resampling::rows(20).level(0.9)).unwrap()
}

#[test]
fn each_row_has_its_name_interval_estimate_and_share() {
    for predictors in [8, 200] {
        let study = Study::new(50, predictors);
        let (bootstrap, scales) = (resample(ElasticNet::lasso(), &study), vec![2.0; predictors]);
        let figure = Figure::bootstrap(&bootstrap, &study.columns().scales(&scales)).unwrap();
        let (marks, coefficients) = (Marks::of(&figure), bootstrap.model.coefficients());
        let (x, names) = (marks.x(), marks.all("y-tick"));
        assert_eq!(names.len(), predictors.min(30));
        assert_eq!(figure.caption().contains("Of 200 coefficients"), predictors == 200);
        assert_eq!(marks.texts("key")[0], "90% percentile interval");
        assert!(marks.texts("y-tick").contains(&"gene_0"), "the strongest effect is shown");
        for ((name, interval), share) in
            names.iter().zip(&marks.one("interval").lines).zip(marks.all("share"))
        {
            let (column, y) =
                (study.names.iter().position(|other| *other == name.text).unwrap(), name.place()[1]);
            assert_points(
                interval,
                [bootstrap.lower[column], bootstrap.upper[column]].map(|end| [x.at(2.0 * end), y]),
            );
            let dots = &marks.one(if coefficients[column] == 0.0 { "left-out" } else { "estimate" }).lines[0];
            assert_at(dots.iter().find(|dot| dot[1] == y).unwrap()[0], x.at(2.0 * coefficients[column]));
            assert_eq!(share.text, format!("{}%", (100.0 * bootstrap.selected_share[column]).round()));
            assert_at(share.place()[1], y);
        }
    }
}

#[test]
fn ridge_keeps_the_columns_in_order_and_has_no_shares() {
    let study = Study::new(50, 3);
    let bootstrap = resample(ElasticNet::ridge(), &study);
    let marks = Marks::of(&Figure::bootstrap(&bootstrap, &study.columns()).unwrap());
    let mut names = marks.all("y-tick");
    names.sort_by(|a, b| a.place()[1].total_cmp(&b.place()[1]));
    assert!(names.iter().map(|name| &name.text).eq(&study.names));
    assert!(marks.all("share").is_empty());
}

#[test]
fn each_response_has_its_own_rows() {
    let study = Study::new(50, 2);
    let y: Vec<f64> = study.y.iter().copied().chain(study.y.iter().map(|y| -y)).collect();
    let problem = Problem::with_responses(study.matrix(), Matrix::column_major(&y, 50, 2).unwrap()).unwrap();
    let bootstrap = ElasticNet::ridge().bootstrap(&problem, 0.1, Resampling::rows(10)).unwrap();
    let marks = Marks::of(&Figure::bootstrap(&bootstrap, &study.columns().outputs(&["up", "down"])).unwrap());
    assert_eq!(marks.texts("y-tick"), ["gene_1 (down)", "gene_0 (down)", "gene_1 (up)", "gene_0 (up)"]);
    let first = bootstrap.model.output(0).coefficients();
    for (dot, value) in marks.one("estimate").lines[0].iter().zip([-first[1], -first[0], first[1], first[0]])
    {
        assert_at(dot[0], marks.x().at(value));
    }
}
