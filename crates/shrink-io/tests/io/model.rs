//! Model files.

use shrink_core::{Family, Linear};
use shrink_io::{Missing, ModelFile, Saved};

use super::*;

pub const VERSION_1: &str = include_str!("files/model-v1.json");

#[test]
fn a_version_1_file_is_read() {
    let file = ModelFile::from_json(VERSION_1).unwrap();
    assert_eq!(file.encoding.features(), ["area", "town=Leeds", "town=York"]);
    assert_eq!((file.family, &file.offset_columns), (Family::Gaussian, &list(&["base"])));
    assert_eq!(file.models[0].linear.coefficients(), [1.5, 0., 0.]);
    let value = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    assert_eq!(value(&file.to_json().unwrap()), value(VERSION_1));
    assert!(include_str!("../../../../docs/model-file.md").contains(VERSION_1));
}

#[test]
fn a_saved_model_predicts_the_same_bits() {
    let text = table("a,b,g,y", 50, |at| {
        format!("{},{},{},1", (at as f64).sin(), 1e-300 / (at + 1) as f64, ["u", "v", ""][at % 3])
    });
    let data = try_read(text, &Roles { missing: Missing::Mean, ..y() }).unwrap();
    let saved = |at: i32| {
        let odd = |shift: i32| f64::from(at + shift).sqrt().fract() * 10f64.powi(at * shift % 300 - 20);
        let linear = Linear::new(3, [(odd(1), vec![(0, -odd(2)), (1, odd(3)), (2, 5e-324)])]).unwrap();
        Saved { at: odd(4), details: [("alpha".into(), odd(5))].into(), linear }
    };
    let file = ModelFile::new(&data, Family::Gaussian, "lambda", (1..500).map(saved).collect());
    let folder = tempfile::tempdir().unwrap();
    file.save(folder.path().join("model.json")).unwrap();
    let loaded = ModelFile::load(folder.path().join("model.json")).unwrap();
    assert_eq!(loaded.encoding, file.encoding);
    for (loaded, saved) in loaded.models.iter().zip(&file.models) {
        assert_eq!((loaded.at, &loaded.details), (saved.at, &saved.details));
        assert_eq!(loaded.linear.coefficients(), saved.linear.coefficients());
        assert_eq!(loaded.linear.predict(data.x.matrix()), saved.linear.predict(data.x.matrix()));
    }
}

#[test]
fn models_are_chosen_by_mark_or_value() {
    let mut file = ModelFile::from_json(VERSION_1).unwrap();
    for (at, expected) in
        [(None, 1), (Some("best"), 1), (Some("one_se"), 0), (Some("2.5"), 0), (Some("0.123457"), 1)]
    {
        assert_eq!(file.select(at).unwrap(), &file.models[expected]);
    }
    says(file.select(Some("0.12")), &["0.123456789", "fit --lambda 0.12"]);
    says(file.select(Some("worst")), &["\"worst\"", "best"]);
    file.models.insert(0, Saved { details: [("alpha".into(), 0.5)].into(), ..file.models[0].clone() });
    assert_eq!(file.select(Some("2.5")).unwrap().details["alpha"], 1.0);
    (file.best, file.one_se) = (None, None);
    says(file.select(None), &["--at", "3 model"]);
    says(file.select(Some("best")), &["shrink cv"]);
    file.models.truncate(1);
    assert_eq!(file.select(None).unwrap().at, 2.5);
}

#[test]
fn damaged_and_newer_files_are_refused() {
    for (from, to, words) in [
        ("\"version\": 1,", "\"version\": 3, \"more\": 0,", "version 3"),
        ("\"base\"", "[\"base\", \"more\"]", "needs version 2"),
        ("\"base\"", "7", "offset must be a name"),
        ("\"version\": 1,", "", "no version"),
        ("shrink-model", "other", "format"),
        ("gaussian", "gamma", "family"),
        ("gaussian", "binomial", "family"),
        ("\"offset\"", "\"ofset\"", "ofset"),
        ("[\"price\"]", "[\"price\", \"rent\"]", "2 output"),
        ("\"best\": 1", "\"best\": 2", "best"),
        ("[0, 1, 2]", "[0, 1, 3]", "below 3"),
        ("[0, 1, 2]", "[0, 1, 1]", "ascend"),
        ("[0, 1, 2]", "[0, 1]", "differ in number"),
        ("[1.5]", "[null]", "line 20"),
        ("[1.5]", "[1e999]", "out of range"),
        ("[0.5, 0.25]", "[0.5]", "\"town\""),
        ("\"York\"", "\"Bath\"", "twice"),
        ("\"area\"", "\"town=York\"", "two columns"),
    ] {
        says(ModelFile::from_json(&VERSION_1.replace(from, to)), &[words]);
    }
    (0..VERSION_1.len() - 1)
        .for_each(|cut| says(ModelFile::from_json(&VERSION_1[..cut]), &["not a sound model"]));
    says(ModelFile::from_json("a,y\n1,2\n"), &["not a JSON object"]);
    says(ModelFile::load("absent.json"), &["absent.json"]);
    says(
        ModelFile { models: Vec::new(), ..ModelFile::from_json(VERSION_1).unwrap() }.to_json(),
        &["no model"],
    );
}
