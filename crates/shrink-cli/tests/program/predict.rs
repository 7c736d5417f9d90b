//! `--save` and `shrink predict`.

use serde_json::{Value, json};
use shrink::prelude::*;

use crate::run::{CREDIT, Folder, assert_close, assert_has, credit, problem, reference, refuse, succeed};

fn numbers(value: &Value) -> Vec<f64> {
    serde_json::from_value(value.clone()).unwrap()
}

#[test]
fn a_saved_model_predicts_the_bits_that_the_library_does() {
    let (folder, data) = (Folder::new(), credit());
    let cv =
        ElasticNet::with_alphas([0.5, 1.0]).cross_validate(&problem(&data), Folds::shuffled(10)).unwrap();
    folder.text(&format!("cv {CREDIT} --alpha 0.5,1 --save m.json"));
    let inner = &cv.path().models()[20];
    let at = format!("--at {}", inner.lambda());
    for (flag, model) in
        [("", cv.best()), ("--at best", cv.best()), ("--at one_se", cv.one_se()), (&at, inner)]
    {
        let (line, expected) =
            (format!("predict m.json example:credit {flag}"), model.predict(data.x.matrix()).unwrap());
        assert_eq!(numbers(&folder.json(&line)["prediction"]), expected, "{flag}");
        let csv = folder.text(&line);
        assert_eq!(csv.lines().skip(1).map(|line| line.parse().unwrap()).collect::<Vec<f64>>(), expected);
        folder.text(&format!("{line} --output p.csv"));
        assert_eq!(folder.read("p.csv"), csv.as_bytes());
    }
    assert_has(&refuse(&mut folder.command("predict m.json example:credit --at 7")), &["fit --lambda"]);
}

/// The link of each output, from the JSON of the fit and the cells of the file.
fn links(fit: &Value, file: &str, offsets: &[&str]) -> Vec<Vec<f64>> {
    let file = std::fs::read_to_string(reference().join("data").join(file)).unwrap();
    let mut rows = file.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let header = rows.next().unwrap();
    let (intercepts, coefficients) = match &fit["intercept"][0] {
        Value::Array(_) => (numbers(&fit["intercept"][0]), fit["coefficients"][0].clone()),
        _ => (numbers(&fit["intercept"]), fit["coefficients"].clone()),
    };
    let link = |row: Vec<&str>| {
        let cell = |name: &str| row[header.iter().position(|each| *each == name).unwrap()];
        let value = |feature: &Value| match feature.as_str().unwrap().split_once('=') {
            Some((column, level)) => f64::from(cell(column) == level),
            None => cell(feature.as_str().unwrap()).parse().unwrap(),
        };
        let x: Vec<f64> = fit["features"].as_array().unwrap().iter().map(value).collect();
        let base = |k: usize| offsets.iter().cycle().nth(k).map_or(0.0, |name| cell(name).parse().unwrap());
        let sum = |k: usize| x.iter().zip(numbers(&coefficients[k])).map(|(x, b)| x * b).sum::<f64>();
        intercepts.iter().enumerate().map(|(k, intercept)| base(k) + intercept + sum(k)).collect()
    };
    rows.map(link).collect()
}

#[test]
fn each_family_is_saved_and_predicted() {
    type Mean = fn(&[f64]) -> Value;
    let softmax: Mean = |links| {
        let total: f64 = links.iter().map(|link| link.exp()).sum();
        links.iter().map(|link| link.exp() / total).collect()
    };
    let cases: [(&str, &str, &[&str], Mean); 8] = [
        ("credit_roles.csv", "Balance --offset base", &["base"], |links| json!(links[0])),
        ("credit_roles.csv", "Student --family binomial", &[], |links| {
            json!(1.0 / (1.0 + (-links[0]).exp()))
        }),
        ("credit_roles.csv", "Cards --family poisson --offset w", &["w"], |links| json!(links[0].exp())),
        ("wine.csv", "cultivar --family multinomial", &[], softmax),
        (
            "credit_roles.csv",
            "Ethnicity --family multinomial --offset w,fold,Cards",
            &["w", "fold", "Cards"],
            softmax,
        ),
        ("linnerud.csv", "Weight,Waist --offset Pulse", &["Pulse"], |links| json!(links)),
        ("linnerud.csv", "Weight,Waist --offset Pulse,Chins", &["Pulse", "Chins"], |links| json!(links)),
        ("linnerud.csv", "Weight,Waist,Pulse", &[], |links| json!(links)),
    ];
    let folder = Folder::new();
    for (file, flags, offsets, mean) in cases {
        std::fs::copy(reference().join("data").join(file), folder.path(file)).unwrap();
        let fit = folder.json(&format!("fit {file} --lambda 0.01 --save m.json --target {flags}"));
        let links = links(&fit, file, offsets);
        let predict =
            |kind: &str| folder.json(&format!("predict m.json {file} --type {kind}"))["prediction"].take();
        let plain = |row: &Vec<f64>| if row.len() == 1 { json!(row[0]) } else { json!(row) };
        assert_close(&predict("link"), &links.iter().map(plain).collect(), 1e-11);
        assert_close(&predict("mean"), &links.iter().map(|row| mean(row)).collect(), 1e-11);

        let Some(classes) = fit["classes"].as_array() else {
            assert_has(
                &refuse(&mut folder.command(&format!("predict m.json {file} --type class"))),
                &["class"],
            );
            continue;
        };
        let likeliest = |row: &Vec<f64>| match row[..] {
            [link] => usize::from(link > 0.0),
            _ => (0..row.len()).max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap(),
        };
        let expected: Value = links.iter().map(|row| classes[likeliest(row)].clone()).collect();
        assert!(classes.iter().all(|class| expected.as_array().unwrap().contains(class)));
        assert_eq!(predict("class"), expected);
    }
}

#[test]
fn every_command_that_makes_a_model_saves_it() {
    let folder = Folder::new();
    let predict = |job: &str, at: &str| {
        folder.text(&format!("{job} {CREDIT} --save m.json"));
        folder.json(&format!("predict m.json example:credit {at}"))["prediction"].take()
    };
    let least_squares = predict("fit --lambda 0", "");
    for (job, at) in [
        ("ridge --k 1,0", "--at 0"),
        ("pcr", "--at 11"),
        ("subset", "--at 11"),
        ("bootstrap --lambda 0 --replicates 5", ""),
    ] {
        assert_close(&predict(job, at), &least_squares, 1e-8);
    }
    assert_has(&refuse(&mut folder.command(&format!("compare {CREDIT} --save m.json"))), &["no model"]);
}

#[test]
fn rows_keep_their_ids_and_a_refusal_prints_nothing() {
    let folder = Folder::new();
    folder.write("train.csv", "x,kind,y\n1,a,3\n2,b,15\n4,a,9\n3,b,17\n");
    folder.text("fit train.csv --target y --lambda 0 --save m.json");
    folder.write("new.csv", "kind,who,x\nb,\"Doe, \"\"J\"\"\",0\na,007,NA\na,Ann,10\n");
    let (output, notes) =
        succeed(&mut folder.command("predict m.json new.csv --id who --missing drop --json"));
    let actual: Value = serde_json::from_str(&output).unwrap();
    assert_eq!(actual["id"], json!(["Doe, \"J\"", "007", "Ann"]));
    assert_close(&actual["prediction"], &json!([11.0, null, 21.0]), 1e-12);
    assert_has(&notes, &["missing"]);

    folder.write("late.csv", &format!("x,kind\n{}1,c\n", "1,a\n".repeat(3_000_000)));
    for flags in ["", "--json", "--output p.csv"] {
        assert_has(
            &refuse(&mut folder.command(&format!("predict m.json late.csv {flags}"))),
            &["3000002", "kind"],
        );
    }
    assert_eq!(folder.files(), ["late.csv", "m.json", "new.csv", "train.csv"]);
}

/// Unpenalised intercepts make each class's mean probability its share, but only if the fit saw the same offsets.
#[test]
fn a_multinomial_offset_has_a_column_for_each_class() {
    let folder = Folder::new();
    let rows = (0..60)
        .map(|i| format!("{},{},{},{},{}\n", i % 7, i % 4, i % 5, i * i % 3, ["a", "b", "c", "c"][i / 15]));
    folder.write("d.csv", &format!("x,p,q,r,y\n{}", rows.collect::<String>()));
    let fit = "fit d.csv --target y --family multinomial --lambda 0.1";
    folder.text(&format!("{fit} --offset p,q,r --save m.json"));
    let rows = folder.json("predict m.json d.csv")["prediction"].take();
    let mean = |k: usize| (0..60).map(|row| rows[row][k].as_f64().unwrap()).sum::<f64>() / 60.0;
    assert_close(&json!([mean(0), mean(1), mean(2)]), &json!([0.25, 0.25, 0.5]), 1e-6);
    for flags in ["--offset p", "--offset p,q"] {
        assert_has(&refuse(&mut folder.command(&format!("{fit} {flags}"))), &["--offset", "a, b, c"]);
    }
    let two = "fit d.csv --target x --drop y --offset p,q --read stream";
    assert_has(&refuse(&mut folder.command(two)), &["--offset names 2"]);
}
