//! Predictions from a saved model.

use shrink_core::{Family, Linear};
use shrink_io::{Encoding, Missing, ModelFile, Notice, Prediction, Response, Saved, Scale, Schema};

use super::model::VERSION_1;
use super::*;

fn of(model: &ModelFile) -> Prediction<'_> {
    Prediction { model, saved: model.select(None).unwrap(), scale: Scale::Mean, id: None, missing: None }
}

fn csv(prediction: Prediction<'_>, text: &str) -> Result<(String, Vec<Notice>), Error> {
    let mut out = Vec::new();
    let notices = prediction.write_csv(&input(text), &mut out)?;
    Ok((String::from_utf8(out).unwrap(), notices))
}

/// A model of one column, with an intercept and a slope for each output.
fn simple(column: &str, family: Family, response: Response, outputs: &[(f64, f64)]) -> ModelFile {
    let schema = Schema { encoding: Encoding::numeric([column]).unwrap(), response, ..Schema::default() };
    let linear =
        Linear::new(1, outputs.iter().map(|&(intercept, slope)| (intercept, vec![(0, slope)]))).unwrap();
    ModelFile::new(&schema, family, "lambda", vec![Saved { at: 0.0, details: Default::default(), linear }])
}

fn identity(column: &str) -> ModelFile {
    simple(column, Family::Gaussian, Response::Numbers(list(&["y"])), &[(0., 1.)])
}

#[test]
fn columns_are_found_by_name_and_an_id_is_carried() {
    let model = ModelFile::from_json(VERSION_1).unwrap();
    let text = "Town;ref;other;base;area\nYork;007;x;1;0,5\nBath;NA;;0;10\nLeeds;\"=1,2\";;0;2\n";
    assert_eq!(csv(of(&model), text).unwrap(), ("prediction\n44\n30\n6\n".into(), Vec::new()));
    let with = |id| csv(Prediction { id: Some(id), ..of(&model) }, text).map(|both| both.0);
    assert_eq!(with("REF").unwrap(), "ref,prediction\n007,44\nNA,30\n\"'=1,2\",6\n");
    assert_eq!(with("area").unwrap(), "area,prediction\n\"0,5\",44\n10,30\n2,6\n");
    says(with("reff"), &["did you mean \"ref\""]);
}

#[test]
fn each_row_gives_a_row_whatever_it_lacks() {
    let model = ModelFile::from_json(VERSION_1).unwrap();
    let text = "area,town,base\n,Bath,0\n1,NA,0\n1,Bath,\n1,Bath,0\n";
    let with = |missing| csv(Prediction { missing, ..of(&model) }, text);
    let (filled, notices) = with(None).unwrap();
    assert_eq!(filled, "prediction\n130\n16\n\"\"\n12\n");
    assert!(matches!(
        notices[..],
        [Notice::Unpredicted { rows: 1 }, Notice::Filled { .. }, Notice::Filled { .. }]
    ));
    assert_eq!(with(Some(Missing::Drop)).unwrap().0, "prediction\n\"\"\n\"\"\n\"\"\n12\n");
    says(with(Some(Missing::Refuse)), &["line 2", "\"area\"", "--missing"]);

    let plain = identity("a");
    says(csv(of(&plain), "a\n1\nNA\n"), &["line 3", "--missing drop"]);
    says(csv(Prediction { missing: Some(Missing::Mean), ..of(&plain) }, "a\n1\n"), &["no means"]);
    assert_eq!(
        csv(Prediction { missing: Some(Missing::Drop), ..of(&plain) }, "a\nNA\n").unwrap().0,
        "prediction\n\"\"\n"
    );
}

#[test]
fn unknown_columns_and_levels_are_refused() {
    let model = ModelFile::from_json(VERSION_1).unwrap();
    let run = |rows: &str| csv(of(&model), &format!("area,town,base\n{rows}"));
    says(csv(of(&model), "areas,town,base\n1,York,0\n"), &["no column \"area\"", "did you mean \"areas\""]);
    says(csv(of(&model), "area,town\n1,York\n"), &["no column \"base\""]);
    says(run("1,York,0\n1,Hull,0\n"), &["line 3", "\"town\"", "\"Hull\"", "\"Leeds\""]);
    says(run("big,York,0\n"), &["line 2", "\"area\"", "must be numbers"]);
    says(run("inf,York,0\n"), &["line 2", "finite"]);
    says(run("1,York,0\n1e308,York,0\n"), &["line 3", "too large"]);
    says(run(""), &["empty"]);

    let (text, notices) = run("0,YORK,0\n0,Bath,0\n").unwrap();
    assert_eq!(text, "prediction\n42\n10\n");
    assert!(matches!(&notices[..], [Notice::OtherSpelling { level, .. }] if level == "York"));
    says(run("0,YORK,0\n0,York,0\n"), &["\"YORK\"", "\"York\"", "line 3"]);
}

#[test]
fn families_give_links_means_or_classes() {
    let classes = |labels| Response::Classes { column: "y".into(), labels: list(labels) };
    let values = |model: &ModelFile, scale| {
        let mut values = Vec::new();
        let take = |batch: shrink_io::Predicted| {
            values.extend(batch.values);
            Ok(())
        };
        Prediction { scale, ..of(model) }.for_each(&input("a\n1\n-1\n"), take).unwrap();
        values
    };
    let near = |found: Vec<f64>, expected: &[f64]| {
        assert!(
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-14),
            "{found:?}"
        );
    };
    let class = |model: &ModelFile| {
        csv(Prediction { scale: Scale::Class, ..of(model) }, "a\n1\n-1\n").map(|both| both.0)
    };
    let slope = 3f64.ln();

    let binomial = simple("a", Family::Binomial, classes(&["-1", "+1"]), &[(0., slope)]);
    near(values(&binomial, Scale::Link), &[slope, -slope]);
    near(values(&binomial, Scale::Mean), &[0.75, 0.25]);
    assert_eq!(class(&binomial).unwrap(), "prediction\n+1\n-1\n");

    let multinomial =
        simple("a", Family::Multinomial, classes(&["A", "B", "C"]), &[(0., -slope), (0., 0.), (0., slope)]);
    near(values(&multinomial, Scale::Mean), &[1., 3., 9., 9., 3., 1.].map(|share| share / 13.));
    assert_eq!(of(&multinomial).columns(), ["A", "B", "C"]);
    assert_eq!(class(&multinomial).unwrap(), "prediction\nC\nA\n");

    let poisson = simple("a", Family::Poisson, Response::Numbers(list(&["y"])), &[(0., slope)]);
    near(values(&poisson, Scale::Mean), &[3., 1. / 3.]);
    says(class(&poisson), &["binomial"]);

    let several = simple("a", Family::Gaussian, Response::Numbers(list(&["y", "z"])), &[(1., 2.), (0., -1.)]);
    assert_eq!(csv(of(&several), "a\n1\n2\n").unwrap().0, "y,z\n3,-1\n5,-2\n");
}

#[test]
fn long_files_keep_their_order_and_settle_the_decimal_mark() {
    let (model, rows) = (identity("a"), 200_000);
    let text = table("id,a", rows, |at| format!("r{at},{at}"));
    assert!(
        csv(Prediction { id: Some("id"), ..of(&model) }, &text).unwrap().0
            == text.replacen(",a", ",prediction", 1)
    );

    let late = |cells: [&'static str; 3]| move |at: usize| cells[(at / 99_999).min(2)].to_owned();
    let text = table("a;b", rows, |at| late(["7", "1,234", "0,5"])(at) + ";1");
    assert!(csv(of(&model), &text).unwrap().0 == table("prediction", rows, late(["7", "1.234", "0.5"])));
    // Rows that went out as decimals cannot be taken back when a later one makes them thousands.
    says(
        csv(of(&model), &table("a\tb", rows, |at| late(["1.234", "7", "0,5"])(at) + "\t1")),
        &["line 2", "ambiguous"],
    );
}

#[test]
fn a_level_named_na_in_memory_stays_a_level() {
    let levels = list(&["EU", "NA"]);
    let columns = [("g".to_owned(), shrink_io::Column::Text { levels: &levels, codes: &[0, 1, 1] })];
    let data = read(Source::Columns(&columns), &Roles::default()).unwrap();
    assert_eq!(data.features, ["g=NA"]);
    let model = ModelFile { encoding: data.schema.encoding, ..identity("g") };
    assert_eq!(csv(of(&model), "g\nNA\nEU\n").unwrap().0, "prediction\n1\n0\n");
    says(csv(of(&model), "g\nnull\n"), &["missing"]);
}

#[test]
fn svmlight_features_that_are_absent_are_zero() {
    assert_eq!(csv(of(&identity("x2")), "1 2:5 9:1\n0 1:1\n").unwrap().0, "prediction\n5\n0\n");
    assert_eq!(csv(of(&identity("x2")), "0 1:1\n").unwrap().0, "prediction\n0\n");
    says(csv(of(&identity("area")), "0 1:1\n"), &["no column \"area\""]);
}
