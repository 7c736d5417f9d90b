//! Delimited text as people save it, and svmlight.

use shrink_io::{MAX_CELL_BYTES, MAX_COLUMNS, Notice, Response, printable};

use super::*;

const CLEAN: &str = "a,g,y\n1234.5,u,1\n-2,v,2\n3,u,4\n";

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
        CLEAN.replace("1234.5", "１２３４．５"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replace('\n', "\n\n,,\n  \n"),
        CLEAN.replace('v', " \"v\""),
        CLEAN.replace('y', "Y "),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}"),
        format!("Report,,\nExported,today\n\n{CLEAN}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        "\"a\",\"g\",\"y\"\n\"1\",1234.5,\"u\",1\n\"2\",-2,\"v\",2\n\"3\",3,\"u\",4\n".into(),
        ",a,g,y\n0,1234.5,u,1\n1,-2,v,2\n2,3,u,4\n".into(),
    ];
    let files =
        texts.map(String::into_bytes).into_iter().chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]);
    for file in files {
        let (read, shown) = (data(&file), String::from_utf8_lossy(&file));
        assert_eq!(read.features, ["a", "g=v"], "{shown}");
        assert_eq!(
            (cells(&read.x), read.y),
            (vec![1234.5, -2., 3., 0., 1., 0.], vec![1., 2., 4.]),
            "{shown}"
        );
    }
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
    refused(b"g\0,\0y\0\n\0", &y(), &["test.csv", "UTF-16"]);
    refused(CLEAN, &Roles::default(), &["--target"]);
    refused("ab,AB,y\n1,2,3\n", &Roles::new("Ab"), &["\"ab\"", "\"AB\""]);
    refused("income,y\n1,2\n", &Roles::new("incom"), &["did you mean \"income\""]);
    refused(CLEAN, &Roles::new("v"), &["no column \"v\""]);
    refused(CLEAN, &Roles::new("g"), &["\"g\"", "target", "text"]);
    refused(CLEAN, &Roles { drop: list(&["Y"]), ..y() }, &["\"y\"", "target", "drop"]);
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

#[test]
fn windows_1252_is_read_with_a_notice() {
    let read = data(b"gr\xf6\xdfe,g,y\n\x805,caf\xe9,1\n\x806,bar,2\n\x807,caf\xe9,3\n");
    assert_eq!(read.features, ["größe", "g=café"]);
    assert_eq!(cells(&read.x), [5., 6., 7., 1., 0., 1.]);
    assert!(matches!(read.notices[..], [Notice::Windows1252(_), Notice::UnitDropped { unit: '€', .. }]));
}

#[test]
fn numbers_have_the_bits_that_the_standard_library_gives() {
    let mix = |at: usize, salt: u64| (2 * at as u64 + salt).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let number = |at: usize| {
        let digits = format!("{:020}{:020}", mix(at, 1) >> (at % 61), mix(at, 2));
        let (whole, places) = (at % 11, at / 11 % 27);
        let point = if places > 0 || whole == 0 { "." } else { "" };
        let tail = &digits[whole + 2..whole + 2 + places + usize::from(whole == 0)];
        let (sign, exponent) =
            (["", "-", "-", "+", ""][at % 5], if at.is_multiple_of(13) { "e-7" } else { "" });
        format!("{sign}{}{point}{tail}{exponent}", &digits[2..whole + 2])
    };
    let expected: Vec<_> = (0..60_000).map(|at| number(at).parse::<f64>().unwrap().to_bits()).collect();
    let text = table("a;y", expected.len(), |at| format!("{0};{0}", number(at)));
    for text in [text.replace('.', ","), text] {
        let read = data(text);
        assert!(cells(&read.x).iter().chain(&read.y).map(|value| value.to_bits()).eq(expected.repeat(2)));
    }
}

#[test]
fn quotes_and_line_ends_survive_the_cuts_between_pieces() {
    const LEVELS: [&str; 4] = ["\"a,\r\n\"\"b\"\"\r\n,\"", "5'6\"", "\"c\"", "\"\"\"\r\n\"\"\""];
    let rows = 80_000;
    let text = table("g,a,y\r", rows, |at| format!("{},{at},\"{}\"\r", LEVELS[at % 4], at % 7));
    let read = data(&text);
    assert_eq!(read.features, ["g=5'6\"", "g=a,\n\"b\"\n,", "g=c", "a"]);
    let x = cells(&read.x);
    assert!((0..rows).all(|at| x[3 * rows + at] == at as f64 && read.y[at] == (at % 7) as f64));
    assert!((0..rows).all(|at| x[rows + at] == f64::from(at % 4 == 0)));
    refused(text + "c,1\r\n", &y(), &[&format!("line {}", 2 + rows / 4 * 7), "2 cell"]);
}

#[test]
fn several_files_are_one_data_set() {
    let both = |second: &str, roles: &Roles| {
        let files = [("one.csv", "a,g,y\n1,u,2\n"), ("two.csv", second)];
        Input::open(&files.map(|(name, text)| Source::Bytes { name, bytes: text.as_bytes() }), None)?
            .read(roles)
    };
    assert_eq!(both("Y\tg\ta\n4\tv\t3\n6\tu\t5\n", &y()).unwrap(), data("a,g,y\n1,u,2\n3,v,4\n5,u,6\n"));
    says(both("a,g,y\n3,u,4\nNA,v,6\n", &y()), &["line 3 of two.csv", "\"a\""]);
    says(both("a,y\n3,4\n", &y()), &["\"g\" is in one.csv but not in two.csv"]);
    says(both("a,b,g,y\n3,1,u,4\n", &y()), &["\"b\" is in two.csv but not in one.csv"]);
    assert_eq!(both("a,y\n3,4\n", &Roles { drop: list(&["g"]), ..y() }).unwrap().y, [2., 4.]);
    says(both("a,y\n3,4\n", &Roles { features: list(&["g"]), ..y() }), &["two.csv", "no column \"g\""]);
    says(both("1 1:2\n", &y()), &["two.csv", "svmlight"]);
}

#[test]
fn svmlight_is_sparse() {
    let text = "# a comment\n-1\n+1 qid:3 1:0.5 4:-2e1 # another\r\n\n-1 2:3\t4:0\n";
    let read = try_read(text, &Roles::default()).unwrap();
    assert_eq!(read.features, ["x1", "x2", "x3", "x4"]);
    assert!(matches!(&read.x, Features::Sparse { values, .. } if values.len() == 3));
    assert_eq!(cells(&read.x), [0., 0.5, 0., 0., 0., 3., 0., 0., 0., 0., -20., 0.]);
    assert_eq!(read.y, [-1., 1., -1.]);

    let roles = Roles { classes: true, features: list(&["x4", "x1"]), ..Roles::default() };
    let read = try_read(text, &roles).unwrap();
    assert_eq!(read.response, Response::Classes { column: "label".into(), labels: list(&["-1", "+1"]) });
    assert_eq!((cells(&read.x), read.y), (vec![0., -20., 0., 0., 0.5, 0.], vec![0., 1., 0.]));

    let weighted = Roles { weights: Some("x0".into()), ..Roles::default() };
    let read = try_read("1 0:2 1:5\n2 1:6\n3 0:1 1:7\n", &weighted).unwrap();
    assert_eq!((cells(&read.x), read.y, read.weights), (vec![5., 7.], vec![1., 3.], Some(vec![2., 1.])));

    let files = ["1 2:5\n", "2 0:1\n"].map(|text| Source::Bytes { name: "part", bytes: text.as_bytes() });
    let read = Input::open(&files, None).unwrap().read(&Roles::default()).unwrap();
    assert_eq!(cells(&read.x), [0., 1., 0., 0., 5., 0.]);

    for (row, words) in [
        ("1 3:1 2:1", ["line 2", "ascend"]),
        ("1 2:1 2:1", ["line 2", "ascend"]),
        ("1 2:nan", ["2:nan", "finite"]),
        ("1 2", ["line 2", "index:value"]),
        ("1,2 1:1", ["1,2", "label"]),
        ("1:1 2:1", ["1:1", "label"]),
        ("1 2000000000:1", ["2000000000", "limit"]),
    ] {
        refused(format!("1 1:1 3:1\n{row}\n"), &Roles::default(), &words);
    }
}

#[test]
fn sizes_past_the_limits_are_refused() {
    let long = format!("g,a,y\nu,1,1\n{},2,2\n", "v".repeat(MAX_CELL_BYTES + 1));
    refused(&long, &y(), &["line 3", "\"g\"", "limit"]);
    assert_eq!(try_read(&long, &Roles { drop: list(&["g"]), ..y() }).unwrap().y, [1., 2.]);
    refused("a,".repeat(MAX_COLUMNS) + "y\n", &y(), &["1000001 columns", "limit"]);
    refused("a,y\n1,2\n".to_owned() + &",".repeat(5 * MAX_COLUMNS), &y(), &["5000001 columns", "limit"]);
}

/// Pieces must be cut at the ends of rows, whichever of these cells comes last before the cut.
#[test]
fn a_long_file_keeps_its_quoted_cells_whole() {
    let spellings = [
        ("\"two\nlines\"", "two\nlines"),
        ("\"say \"\"a\"\"\n,\"\"b\"", "say \"a\"\n,\"b"),
        ("pipe 5\"", "pipe 5\""),
        ("\"ends,\nin a comma,\"", "ends,\nin a comma,"),
        ("\"a long name that starts alike, 1\"", "a long name that starts alike, 1"),
        ("\"a long name that starts alike, 2\"", "a long name that starts alike, 2"),
    ];
    let (rows, spelling) = (150_000, |row: usize| spellings[row * row % 101 % 6]);
    let text = table("\"a\",g,y", rows, |row| format!("\"{row}.5\",{},{row}", spelling(row).0));
    let read = data(text);
    let (levels, x) = (read.encoding.predictors()[1].levels.as_ref().unwrap(), cells(&read.x));
    assert_eq!((read.rows, levels.len()), (rows, 6));
    for row in 0..rows {
        let level = (1..6).find(|level| x[level * rows + row] == 1.0).unwrap_or(0);
        assert_eq!((x[row], &*levels[level]), (row as f64 + 0.5, spelling(row).1));
    }
}

#[test]
fn svmlight_features_are_found_by_their_index() {
    let text = "1 2:5 40:2 70:1\n2 41:3 70:4\n";
    let roles = Roles { weights: Some("X70".into()), drop: list(&["x1", "x40"]), ..Roles::default() };
    let read = try_read(text, &roles).unwrap();
    let expected: Vec<_> = (2..70).filter(|&index| index != 40).map(|index| format!("x{index}")).collect();
    assert_eq!((&read.features, &read.weights), (&expected, &Some(vec![1., 4.])));
    assert_eq!(read.encoding, shrink_io::Encoding::numeric(expected).unwrap());
    let x = cells(&read.x);
    assert_eq!((x[0], x[2 * 38 + 1], x.iter().sum()), (5., 3., 8.));
    refused(text, &Roles { drop: list(&["x71"]), ..Roles::default() }, &["no column \"x71\""]);
    refused(text, &Roles { categorical: list(&["x41"]), ..Roles::default() }, &["plain numbers"]);
}
