//! Small files with known values: how columns are encoded, how files are saved, what is refused.

use std::fmt::Write;

use shrink_io::{Dataset, Error, MAX_LEVELS, Missing, Notice, Roles, Source, printable, read};

const CLEAN: &str = "a,g,y\n1234.5,u,1\n-2,v,2\n3,u,4\n";

fn try_read(text: impl AsRef<[u8]>, roles: &Roles) -> Result<Dataset, Error> {
    read(Source::Bytes { name: "test.csv", bytes: text.as_ref() }, roles)
}

fn data(text: impl AsRef<[u8]>) -> Dataset {
    try_read(text, &y()).unwrap()
}

fn y() -> Roles {
    Roles::new("y")
}

fn list(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

fn table(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    (0..rows).fold(format!("{header}\n"), |mut text, at| {
        writeln!(text, "{}", row(at)).unwrap();
        text
    })
}

#[track_caller]
fn refused(text: impl AsRef<[u8]>, roles: &Roles, words: &[&str]) {
    let message = try_read(text, roles).unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} not all in: {message}");
}

#[test]
fn indicators_take_their_columns_place() {
    let text = "a,g,y,b\n1,z,10,5\n2,m,20,6\n3,q,30,7\n4,z,40,8\n";
    let all = data(text);
    assert_eq!(all.features, ["a", "g=q", "g=z", "b"]);
    assert_eq!(all.x, [1., 2., 3., 4., 0., 0., 1., 0., 1., 0., 0., 1., 5., 6., 7., 8.]);
    assert_eq!((all.rows, &all.y[..], &all.notices[..]), (4, &[10., 20., 30., 40.][..], &[][..]));
    assert_eq!(all.feature_indices("G").unwrap(), 1..3);
    assert_eq!(all.feature_indices("g=Z").unwrap(), 2..3);
    assert!(all.feature_indices("g=zz").unwrap_err().to_string().contains("did you mean \"g=z\""));

    assert_eq!(try_read(text, &Roles { features: list(&["B", "a"]), ..y() }).unwrap().features, ["b", "a"]);
    assert_eq!(try_read(text, &Roles { drop: list(&["g"]), ..y() }).unwrap().features, ["a", "b"]);
}

#[test]
fn numeric_levels_and_labels_sort_as_numbers() {
    let roles = Roles { categorical: list(&["c"]), label: Some("k".into()), offset: Some("o".into()), ..y() };
    let read = try_read("c,k,o,y\n10,10,.5,1\n9,2,1,2\n2,2,2,3\n9.0,7,3,4\n", &roles).unwrap();
    assert_eq!(read.features, ["c=9", "c=10"]);
    assert_eq!(read.x, [0., 1., 0., 1., 1., 0., 0., 0.]);
    assert_eq!((read.labels, read.offset), (Some(vec![2, 0, 0, 1]), Some(vec![0.5, 1., 2., 3.])));
    let read = try_read("c,k,o,y\n1,west,0,1\n2,east,0,2\n", &roles).unwrap();
    assert_eq!(read.labels, Some(vec![1, 0]));
}

#[test]
fn saved_forms_read_as_the_clean_file() {
    let utf16 =
        |order: fn(u16) -> [u8; 2]| format!("\u{feff}{CLEAN}").encode_utf16().flat_map(order).collect();
    let texts = [
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', ";").replace("1234.5", "1.234,5"),
        CLEAN.replace(',', ";").replace("1234.5", "1\u{a0}234,5"),
        CLEAN.replace("1234.5", "\"1,234.5\""),
        CLEAN.replace("1234.5", "\"$1,234.50\"").replace("-2", "-$2"),
        CLEAN.replace("1234.5", "1.2345E+03").replace('-', "−"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replace('\n', "\n\n,,\n  \n"),
        CLEAN.replace('v', " \"v\""),
        CLEAN.replace('y', "Y "),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}"),
        format!("Report,,\nExported,today\n\n{CLEAN}"),
        ",a,g,y\n0,1234.5,u,1\n1,-2,v,2\n2,3,u,4\n".into(),
    ];
    let files =
        texts.map(String::into_bytes).into_iter().chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]);
    for file in files {
        let (read, shown) = (data(&file), String::from_utf8_lossy(&file));
        assert_eq!(read.features, ["a", "g=v"], "{shown}");
        assert_eq!((read.x, read.y), (vec![1234.5, -2., 3., 0., 1., 0.], vec![1., 2., 4.]), "{shown}");
    }
}

#[test]
fn other_numbers_settle_the_decimal_mark() {
    assert_eq!(data("a;y\n1.234;0,5\n7;1\n").x, [1234., 7.]);
    assert_eq!(data("a;y\n1,234;0,5\n7;1\n").x, [1.234, 7.]);
    assert_eq!(data("a,y\n\"1,234\",0.5\n7,1\n").x, [1234., 7.]);
    assert_eq!(data("a,y\n1.234,5\n7,1\n").x, [1.234, 7.]);
    assert_eq!(data("a;y\n1.234;5\n2.345;5\n1234.567;1\n").x, [1.234, 2.345, 1234.567]);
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
    assert_eq!((percent.x, percent.y), (vec![12., 7.5], vec![1., 0.]));
    assert_eq!(percent.notices, [Notice::UnitDropped { column: "a".into(), unit: '%' }]);
    refused("a,y\n12%,1\n0.5,2\n", &y(), &["12%", "unit"]);
    refused("a,y\n$12,1\n€5,2\n", &y(), &["€5", "unit"]);

    let days = |count| table("day,a,y", 56, |at| format!("2024-02-{:02},{at},1", at % count + 1));
    refused(days(28), &y(), &["day", "date", "28"]);
    assert!(matches!(data(days(2)).notices[..], [Notice::Categories { levels: 2, .. }]));
}

#[test]
fn row_labels_and_totals_get_notices() {
    let read = data("name,a,y\nAda,1,2\n,3,4\nTotal,4,6\n");
    assert_eq!(read.features, ["a"]);
    assert!(
        matches!(&read.notices[..], [Notice::TotalRow { line: 4 }, Notice::RowLabels(cell)] if cell.column == "name")
    );
}

#[test]
fn missing_cells_are_refused_dropped_or_filled() {
    let text = "a,g,w,y\n1,u,1,1\nNA,v,1,2\n5,,1,3\n9,gone,1,n/a\n4,v,2,5\n";
    let with = |missing| Roles { missing, weights: Some("w".into()), ..y() };
    refused(text, &with(Missing::Refuse), &["line 3", "\"a\"", "--missing"]);

    let dropped = try_read(text, &with(Missing::Drop)).unwrap();
    assert_eq!(dropped.features, ["a", "g=v"]);
    assert_eq!((dropped.x, dropped.weights), (vec![1., 4., 0., 1.], Some(vec![1., 2.])));
    assert_eq!(dropped.notices, [Notice::DroppedRows { dropped: 3, kept: 2 }]);

    // (1 + 5 + 2·4)/4 = 3.5, and level v has weight 3 of 4.
    let filled = try_read(text, &with(Missing::Mean)).unwrap();
    assert_eq!((filled.x, filled.y), (vec![1., 3.5, 5., 4., 0., 1., 0.75, 1.], vec![1., 2., 3., 5.]));
}

#[test]
fn none_is_missing_only_among_numbers() {
    assert_eq!(data("g,y\nNone,1\nFull,2\nFull,3\n").x, [1., 0., 0.]);
    refused("a,y\nNone,1\n2,2\n", &y(), &["line 2", "--missing"]);
}

#[test]
fn rows_of_weight_zero_are_absent() {
    let roles = Roles { weights: Some("w".into()), ..y() };
    let read = try_read("a,g,y,w\noops,aa,,0\n1,u,1,2\n2,v,2,1\ninf,U,3,0.0\n3,v,3,1\n", &roles).unwrap();
    assert_eq!(read.features, ["a", "g=v"]);
    assert_eq!(read.x, [1., 2., 3., 0., 1., 1.]);
    refused("a,y,w\n1,1,2\n2,2,-1\n", &roles, &["line 3", "\"w\"", "negative"]);
    refused("a,y,w\n1,1,0\n", &roles, &["no rows"]);
}

#[test]
fn similar_levels_are_never_merged_silently() {
    let text = "g,y\nAA,1\nAa,2\nAA,3\n";
    refused(text, &y(), &["\"AA\"", "\"Aa\"", "--categorical"]);
    assert_eq!(try_read(text, &Roles { categorical: list(&["g"]), ..y() }).unwrap().features, ["g=Aa"]);
    assert_eq!(data("g,y\né,1\ne\u{301},2\na,3\na,4\n").x, [1., 1., 0., 0.]);
}

#[test]
fn types_come_from_all_rows() {
    let rows = 1 << 16;
    let long = data(table("a,g,y", rows, |at| format!("{at},{},1", if at < 500 { "1" } else { "u" })));
    assert_eq!(long.features, ["a", "g=u"]);
    assert!((0..rows).all(|at| long.x[at] == at as f64 && long.x[rows + at] == f64::from(at >= 500)));
    let late = table("a,y", rows, |at| format!("{at},1\r")) + "pending,1";
    refused(late, &y(), &["line 65538", "\"a\"", "pending"]);
    refused("a,y\nkg,1\n2,2\n3,3\n", &y(), &["line 2", "kg"]);
}

#[test]
fn lines_are_the_files_own() {
    for end in ["\n", "\r\n", "\r"] {
        let text = "Title\n\ng,a,y\n\"two\nlines\",1,1\n\n\n\"two\nlines\",inf,2\n".replace('\n', end);
        refused(text, &y(), &["line 8", "finite"]);
    }
}

#[test]
fn bad_files_and_roles_are_refused() {
    refused("", &y(), &["test.csv", "empty"]);
    refused("a,y\n", &y(), &["test.csv", "empty"]);
    refused("y\n1\n2\n", &y(), &["no predictors"]);
    refused("a,a,y\n1,2,3\n", &y(), &["two columns", "\"a\""]);
    refused("a,y\n1,2\n1,234,\n3,4\n", &y(), &["line 3", "3 cell"]);
    refused("a,y\n1,2\n1\n3,4\n", &y(), &["line 3", "1 cell"]);
    refused("y,g\n1,u\n2,\"v\n3,u\n", &y(), &["line 3", "quote"]);
    refused("a,b,y\n1,,2\n", &y(), &["\"b\"", "only missing"]);
    refused(b"g,y\nu,1\ncaf\xe9,2\n", &y(), &["line 3", "UTF-8"]);
    refused("ab,AB,y\n1,2,3\n", &Roles::new("Ab"), &["\"ab\"", "\"AB\""]);
    refused("income,y\n1,2\n", &Roles::new("incom"), &["did you mean \"income\""]);
    refused(CLEAN, &Roles::new("v"), &["no column \"v\""]);
    refused(CLEAN, &Roles::new("g"), &["\"g\"", "target", "text"]);
    refused(CLEAN, &Roles { drop: list(&["Y"]), ..y() }, &["\"y\"", "target", "drop"]);
    refused(table("g,y", 2 * MAX_LEVELS + 2, |at| format!("g{},1", at / 2)), &y(), &["10001 levels"]);
    refused(table("g,y", 20_000, |at| format!("g{},1", at % 9000)), &y(), &["9000 levels"]);
}

#[test]
fn messages_are_safe_on_a_terminal() {
    refused("a,y\n1,1\n\u{1b}[31mred,2\n", &y(), &[r"\u{1b}[31mred"]);
    assert_eq!(printable(&"é".repeat(61)), "é".repeat(60) + "…");
}

#[test]
fn reads_a_path() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data.csv");
    assert!(read(Source::Path(&path), &y()).unwrap_err().to_string().contains("data.csv"));
    std::fs::write(&path, CLEAN).unwrap();
    assert_eq!(read(Source::Path(&path), &y()).unwrap().y, [1., 2., 4.]);
}
