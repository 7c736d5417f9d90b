//! What cells mean, and how columns are encoded.

use shrink_io::{Column, Encoding, MAX_LEVELS, Missing, Notice, Predictor, Response};

use super::*;

#[test]
fn indicators_take_their_columns_place() {
    let text = "a,g,y,b\n1,z,10,5\n2,m,20,6\n3,q,30,7\n4,z,40,8\n";
    let all = data(text);
    assert_eq!(all.features, ["a", "g=q", "g=z", "b"]);
    assert_eq!(cells(&all.x), [1., 2., 3., 4., 0., 0., 1., 0., 1., 0., 0., 1., 5., 6., 7., 8.]);
    assert_eq!((all.rows, &all.y[..], &all.notices[..]), (4, &[10., 20., 30., 40.][..], &[][..]));
    assert_eq!(all.categories().collect::<Vec<_>>(), [(&"g".to_owned(), 1..3)]);

    assert_eq!(try_read(text, &Roles { features: list(&["B", "a"]), ..y() }).unwrap().features, ["b", "a"]);
    assert_eq!(try_read(text, &Roles { drop: list(&["g"]), ..y() }).unwrap().features, ["a", "b"]);
}

#[test]
fn numeric_levels_and_labels_sort_as_numbers() {
    let roles = Roles { categorical: list(&["c"]), label: Some("k".into()), offsets: list(&["o"]), ..y() };
    let read = try_read("c,k,o,y\n10,10,.5,1\n9,2,1,2\n2,2,2,3\n9.0,7,3,4\n", &roles).unwrap();
    assert_eq!(read.features, ["c=9", "c=10"]);
    assert_eq!(cells(&read.x), [0., 1., 0., 1., 1., 0., 0., 0.]);
    assert_eq!((read.labels, read.offset), (Some(vec![2, 0, 0, 1]), Some(vec![0.5, 1., 2., 3.])));
    let read = try_read("c,k,o,y\n1,west,0,1\n2,east,0,2\n", &roles).unwrap();
    assert_eq!(read.labels, Some(vec![1, 0]));
}

#[test]
fn other_numbers_settle_the_decimal_mark() {
    assert_eq!(cells(&data("a;y\n1.234;0,5\n7;1\n").x), [1234., 7.]);
    assert_eq!(cells(&data("a;y\n1,234;0,5\n7;1\n").x), [1.234, 7.]);
    assert_eq!(cells(&data("a,y\n\"1,234\",0.5\n7,1\n").x), [1234., 7.]);
    assert_eq!(cells(&data("a,y\n1.234,5\n7,1\n").x), [1.234, 7.]);
    assert_eq!(cells(&data("a;y\n1.234;5\n2.345;5\n1234.567;1\n").x), [1.234, 2.345, 1234.567]);
    for word in ["1,23,4", "0,123.5", "12 34", "1.2.2024", "--1", "3-4"] {
        refused(format!("a;y\n1;1\n2;2\n{word};3\n"), &y(), &[word, "not a number"]);
    }
    refused("a;y\n7;1\n1.234;5\n", &y(), &["line 3", "1.234", "ambiguous"]);
    refused("a,y\n7,1\n\"1,234\",5\n", &y(), &["line 3", "1,234", "ambiguous"]);
    refused("a;y\n1.5;1\n2,5;5\n", &y(), &["1.5", "2,5", "line 3"]);
}

#[test]
fn units_dates_and_truth_values() {
    let percent = data("a,y\n12%,TRUE\n7.5 %,false\n");
    assert_eq!((cells(&percent.x), percent.y.clone()), (vec![12., 7.5], vec![1., 0.]));
    assert_eq!(percent.notices, [Notice::UnitDropped { column: "a".into(), unit: '%' }]);
    refused("a,y\n12%,1\n0.5,2\n", &y(), &["12%", "unit"]);
    refused("a,y\n$12,1\n€5,2\n", &y(), &["€5", "unit"]);

    let days = |count| table("day,a,y", 56, |at| format!("2024-02-{:02},{at},1", at % count + 1));
    refused(days(28), &y(), &["day", "date", "28"]);
    assert!(matches!(data(days(2)).notices[..], [Notice::Categories { levels: 2, .. }]));
}

#[test]
fn row_labels_and_totals_get_notices() {
    let read = data("name,a,y\nAda,1,2\n,3,4\nTotal,4,5\n");
    assert_eq!(read.features, ["a"]);
    let [Notice::TotalRow(total), Notice::RowLabels(cell)] = &read.notices[..] else { panic!("{read:?}") };
    assert_eq!((total.line, &*cell.column), (4, "name"));
}

#[test]
fn a_last_row_that_sums_the_others_is_refused() {
    let text = "name,a,y\nAda,1,200.04\nBob,3,400.03\nTotal,4,600.1\n";
    refused(text, &y(), &["line 4", "totals", "delete"]);
    let files = [("a.csv", text), ("b.csv", "name,a,y\nCy,5,1\n")];
    let files = files.map(|(name, text)| Source::Bytes { name, bytes: text.as_bytes() });
    says(Input::open(&files, None).unwrap().read(&y()), &["line 4 of a.csv", "totals"]);
}

#[test]
fn missing_cells_are_refused_dropped_or_filled() {
    let text = "a,g,w,y\n1,u,1,1\nNA,v,1,2\n5,,1,3\n9,gone,1,n/a\n4,v,2,5\n";
    let with = |missing| Roles { missing, weights: Some("w".into()), ..y() };
    refused(text, &with(Missing::Refuse), &["line 3", "\"a\"", "--missing"]);

    let dropped = try_read(text, &with(Missing::Drop)).unwrap();
    assert_eq!(dropped.features, ["a", "g=v"]);
    assert_eq!((cells(&dropped.x), dropped.weights.clone()), (vec![1., 4., 0., 1.], Some(vec![1., 2.])));
    assert_eq!(dropped.notices, [Notice::DroppedRows { dropped: 3, kept: 2 }]);

    // (1 + 5 + 2·4)/4 = 3.5, and level v has weight 3 of 4.
    let filled = try_read(text, &with(Missing::Mean)).unwrap();
    assert_eq!((cells(&filled.x), filled.y), (vec![1., 3.5, 5., 4., 0., 1., 0.75, 1.], vec![1., 2., 3., 5.]));
}

#[test]
fn none_is_missing_only_among_numbers() {
    assert_eq!(cells(&data("g,y\nNone,1\nFull,2\nFull,3\n").x), [1., 0., 0.]);
    refused("a,y\nNone,1\n2,2\n", &y(), &["line 2", "--missing"]);
}

#[test]
fn rows_of_weight_zero_are_absent() {
    let roles = Roles { weights: Some("w".into()), ..y() };
    let read = try_read("a,g,y,w\noops,aa,,0\n1,u,1,2\n2,v,2,1\ninf,U,3,0.0\n3,v,3,1\n", &roles).unwrap();
    assert_eq!(read.features, ["a", "g=v"]);
    assert_eq!(cells(&read.x), [1., 2., 3., 0., 1., 1.]);
    assert_eq!(try_read("a,y,w\n1,1,true\n2,2,FALSE\n3,3,true\n", &roles).unwrap().y, [1., 3.]);
    refused("a,y,w\n1,1,2\n2,2,-1\n", &roles, &["line 3", "\"w\"", "negative"]);
    refused("a,y,w\n1,1,0\n", &roles, &["no rows"]);
}

#[test]
fn similar_levels_are_never_merged_silently() {
    let text = "g,y\nAA,1\nAa,2\nAA,3\n";
    refused(text, &y(), &["\"AA\"", "\"Aa\"", "--categorical"]);
    assert_eq!(try_read(text, &Roles { categorical: list(&["g"]), ..y() }).unwrap().features, ["g=Aa"]);
    assert_eq!(cells(&data("g,y\né,1\ne\u{301},2\na,3\na,4\n").x), [1., 1., 0., 0.]);
}

#[test]
fn types_come_from_all_rows() {
    let rows = 1 << 16;
    let long = data(table("a,g,y", rows, |at| format!("{at},{},1", if at < 500 { "1" } else { "u" })));
    assert_eq!(long.features, ["a", "g=u"]);
    let x = cells(&long.x);
    assert!((0..rows).all(|at| x[at] == at as f64 && x[rows + at] == f64::from(at >= 500)));
    let late = table("a,y", rows, |at| format!("{at},1\r")) + "pending,1";
    refused(late, &y(), &["line 65538", "\"a\"", "pending"]);
    refused("a,y\nkg,1\n2,2\n3,3\n", &y(), &["line 2", "kg"]);
}

#[test]
fn targets_may_be_several_or_classes() {
    let text = "k,a,z,y\n10,1,yes,2\n9.0,3,no,4\n9,5,yes,6\n";
    let several = try_read(text, &Roles { targets: list(&["y", "k"]), ..y() }).unwrap();
    assert_eq!(
        (&several.response, &several.y[..]),
        (&Response::Numbers(list(&["y", "k"])), &[2., 4., 6., 10., 9., 9.][..])
    );
    for (column, labels, y) in [("z", ["no", "yes"], [1., 0., 1.]), ("k", ["9", "10"], [1., 0., 0.])] {
        let read = try_read(text, &Roles { classes: true, ..Roles::new(column) }).unwrap();
        assert_eq!(read.response, Response::Classes { column: column.into(), labels: list(&labels) });
        assert_eq!(read.y, y);
    }
    let classes = Roles { classes: true, ..y() };
    let comma = Roles { targets: list(&["price", " net"]), ..y() };
    assert_eq!(try_read("a,\"price, net\"\n1,2\n", &comma).unwrap().y, [2.]);
    refused(text, &Roles::new("z"), &["\"yes\"", "--family"]);
    refused("a,y\n1,no\n2,no\n", &classes, &["single class", "\"no\""]);
    refused("a,y\n1,no\n2,yes\n3,No\n", &classes, &["\"no\"", "\"No\""]);
    refused("a,y\n1,1\n2,+1\n3,-1\n", &classes, &["\"1\"", "\"+1\""]);
    refused(text, &Roles { targets: list(&["y", "k"]), ..classes }, &["one column"]);
}

#[test]
fn many_levels_are_sparse() {
    let (rows, levels) = (60_000, 3_000);
    let read = data(table("a,g,y", rows, |at| format!("{},g{:04},1", at % 3, at * 7 % levels)));
    let Features::Sparse { starts, indices, values, .. } = &read.x else { panic!("dense") };
    assert_eq!((starts.len(), &read.features[1999]), (levels + 1, &"g=g1999".into()));
    for (column, span) in starts.windows(2).enumerate() {
        let value =
            |at: usize| if column == 0 { (at % 3) as f64 } else { f64::from(at * 7 % levels == column) };
        let found = (span[0] as usize..span[1] as usize).map(|at| (indices[at] as usize, values[at]));
        assert!(
            column % 100 != 0 || found.eq((0..rows).map(|at| (at, value(at))).filter(|cell| cell.1 != 0.0))
        );
    }
    let gaps =
        table("g,y", 120_000, |at| if at % 2 == 0 { ",1".into() } else { format!("g{},1", at / 2 % levels) });
    refused(gaps, &Roles { missing: Missing::Mean, ..y() }, &["\"g\"", "3000 levels", "60000 missing"]);
}

#[test]
fn past_the_limit_on_levels_text_is_row_labels_or_refused() {
    let text = |repeats: usize| table("g,a,y", 3 * MAX_LEVELS, |at| format!("g{},{at},1", at / repeats));
    let read = data(text(1));
    assert_eq!((&read.features[..], read.rows), (&list(&["a"])[..], 3 * MAX_LEVELS));
    assert!(matches!(&read.notices[..], [Notice::RowLabels(cell)] if cell.text == "g0"));
    refused(text(2), &y(), &["\"g\"", "limit of 100000"]);
}

#[test]
fn a_row_of_weight_zero_is_no_evidence_of_the_decimal_mark() {
    let roles = Roles { weights: Some("w".into()), ..y() };
    assert_eq!(cells(&try_read("a;w;y\n0.5;0;1\n0.25;1;1\n1.234;1;2\n", &roles).unwrap().x), [0.25, 1.234]);
    refused("a;w;y\n0.5;0;1\n1.234;1;2\n", &roles, &["ambiguous"]);
}

#[test]
fn columns_in_memory_are_encoded_as_a_file_is() {
    let levels = list(&["v", "unused", "u"]);
    let text = |codes| ("g".to_owned(), Column::Text { levels: &levels, codes });
    let numbers = |values| ("a".to_owned(), Column::Numbers(values));
    let roles = Roles { missing: Missing::Mean, ..Roles::default() };
    let learnt =
        read(Source::Columns(&[numbers(&[1., f64::NAN, 5., 3.]), text(&[0, 2, -1, 0])]), &roles).unwrap();
    let file =
        try_read("a,g,y\n1,v,0\n,u,0\n5,,0\n3,v,0\n", &Roles { missing: Missing::Mean, ..y() }).unwrap();
    assert_eq!((&learnt.x, &learnt.encoding), (&file.x, &file.encoding));

    let encoded = learnt.encoding.encode(&[text(&[2, -1]), numbers(&[f64::NAN, 7.])]).unwrap();
    assert_eq!(cells(&encoded), [3., 7., 0., 2. / 3.]);
    says(learnt.encoding.encode(&[text(&[0, 1]), numbers(&[1., 2.])]), &["row 1", "\"unused\"", "level"]);
    says(learnt.encoding.encode(&[text(&[0]), numbers(&[1., 2.])]), &["\"a\"", "length"]);
    says(learnt.encoding.encode(&[text(&[3]), numbers(&[1.])]), &["\"g\"", "code"]);
    says(Encoding::numeric(["a"]).unwrap().encode(&[numbers(&[f64::NAN])]), &["row 0", "missing"]);

    let twice = Predictor { levels: Some(list(&["u", "u"])), ..Predictor::numeric("g") };
    says(Encoding::new(vec![twice], Missing::Refuse), &["\"g\"", "twice"]);
    says(Encoding::numeric(["a", "a"]), &["two columns"]);
}
