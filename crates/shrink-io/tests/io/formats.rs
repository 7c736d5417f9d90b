//! One table, written in each format by other programs (`files/make.py`).

use std::path::Path;

use shrink_io::{Missing, Notice};

use super::*;

fn open(name: &str, sheet: Option<&str>, roles: &Roles) -> Result<Dataset, Error> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/io/files").join(name);
    Input::open(&[Source::Path(&path)], sheet)?.read(roles)
}

#[test]
fn every_format_gives_the_same_data() {
    for missing in [Missing::Mean, Missing::Drop] {
        let roles = Roles { missing, ..y() };
        let clean = open("table.csv", None, &roles).unwrap();
        let features = ["größe", "count", "price", "town=The \"Hague\"", "town=Zürich", "open"];
        assert_eq!(clean.features, [&features[..], &["day=2024-02-29", "day=2024-03-01"]].concat());
        assert_eq!(clean.rows, if missing == Missing::Mean { 24 } else { 21 });
        for name in ["table.tsv.gz", "windows.csv", "snappy.parquet", "typed.parquet", "table.xlsx"] {
            let read = open(name, None, &roles).unwrap();
            assert_eq!((&read.x, &read.y, &read.encoding), (&clean.x, &clean.y, &clean.encoding), "{name}");
        }
    }
}

#[test]
fn svmlight_gives_the_same_numbers() {
    let roles = Roles { missing: Missing::Drop, ..y() };
    let (clean, read) =
        (open("table.csv", None, &roles).unwrap(), open("table.svm", None, &Roles::default()).unwrap());
    assert_eq!(read.features, ["x0", "x1", "x2"]);
    // scikit-learn writes 16 digits.
    let expected = cells(&clean.x)[..3 * 21].iter().chain(&clean.y).copied().collect::<Vec<_>>();
    let found = [cells(&read.x), read.y].concat();
    assert_eq!(found.len(), expected.len());
    assert!(
        found
            .iter()
            .zip(expected)
            .all(|(found, expected)| (found - expected).abs() <= 1e-15 * expected.abs())
    );
}

#[test]
fn parquet_types_and_places() {
    says(open("odd.parquet", None, &y()), &["\"tags\"", "lists", "--drop"]);
    let read = open("odd.parquet", None, &Roles { drop: list(&["tags"]), ..y() }).unwrap();
    assert_eq!((cells(&read.x), read.y), (vec![4e9, 1., -0.05, -1234.5], vec![0.5, 1.5]));
    says(open("snappy.parquet", None, &y()), &["row 4,", "größe", "--missing"]);
    let roles = Roles { missing: Missing::Drop, categorical: list(&["count"]), ..y() };
    assert_eq!(open("snappy.parquet", None, &roles).unwrap().x, open("table.csv", None, &roles).unwrap().x);
}

#[test]
fn sheets_and_their_rows() {
    let read = open("table.xlsx", None, &Roles { missing: Missing::Drop, ..y() }).unwrap();
    assert_eq!(
        read.notices[..2],
        [Notice::Sheet { name: "Shops".into(), sheets: 2 }, Notice::TitleRows { rows: 1 }]
    );
    says(open("table.xlsx", None, &y()), &["row 7,", "größe"]);
    says(open("table.xlsx", Some("notes"), &y()), &["row 4,", "#DIV/0!"]);
    says(open("table.xlsx", Some("Shop"), &y()), &["did you mean \"Shops\""]);
    says(open("table.xlsx", None, &Roles::new("remark")), &["no column \"remark\"", "--sheet"]);
    says(open("table.xlsx", Some("Blank"), &y()), &["empty"]);
    says(open("table.csv", Some("Shops"), &y()), &["--sheet"]);
}

#[test]
fn cut_files_are_refused() {
    let files: [&[u8]; 3] = [
        include_bytes!("files/table.tsv.gz"),
        include_bytes!("files/snappy.parquet"),
        include_bytes!("files/table.xlsx"),
    ];
    for bytes in files {
        let roles = Roles { missing: Missing::Drop, ..y() };
        assert_eq!(try_read(bytes, &roles).unwrap().rows, 21);
        for length in [5, bytes.len() / 2, bytes.len() - 30] {
            refused(&bytes[..length], &roles, &["cannot read test.csv"]);
        }
    }
}

/// Threads share out the columns of many pieces, pages and row groups, and go on from what the head has decoded.
#[test]
fn a_long_parquet_file_is_read_alike_on_any_threads() {
    use parquet::data_type::{ByteArray, ByteArrayType, DoubleType};
    use parquet::file::properties::WriterProperties;
    use parquet::file::writer::SerializedFileWriter;

    const ROWS: usize = 200_000;
    let schema = "message table { required double y; optional double a; required binary g (UTF8); }";
    let schema = parquet::schema::parser::parse_message_type(schema).unwrap();
    let pages =
        WriterProperties::builder().set_data_page_row_count_limit(30_000).set_dictionary_enabled(false);
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), pages.build().into()).unwrap();
    let is_known = |row: &usize| row % 1000 != 7;
    for rows in [0..170_000, 170_000..ROWS] {
        let y: Vec<_> = rows.clone().map(|row| row as f64).collect();
        let a: Vec<_> = rows.clone().filter(is_known).map(|row| row as f64 / 8.0).collect();
        let defined: Vec<_> = rows.clone().map(|row| i16::from(is_known(&row))).collect();
        let g: Vec<_> = rows.map(|row| ByteArray::from(["u", "u", "v"][row % 3])).collect();
        let mut group = file.next_row_group().unwrap();
        for at in 0..3 {
            let mut column = group.next_column().unwrap().unwrap();
            match at {
                0 => column.typed::<DoubleType>().write_batch(&y, None, None),
                1 => column.typed::<DoubleType>().write_batch(&a, Some(&defined), None),
                _ => column.typed::<ByteArrayType>().write_batch(&g, None, None),
            }
            .unwrap();
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    let (bytes, kept) = (file.into_inner().unwrap(), || (0..ROWS).filter(is_known));
    let x: Vec<_> =
        kept().map(|row| row as f64 / 8.0).chain(kept().map(|row| f64::from(row % 3 == 2))).collect();
    for threads in [1, 5] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let read = pool.install(|| try_read(&bytes, &Roles { missing: Missing::Drop, ..y() })).unwrap();
        assert!(cells(&read.x) == x && read.y.into_iter().eq(kept().map(|row| row as f64)));
    }
}
