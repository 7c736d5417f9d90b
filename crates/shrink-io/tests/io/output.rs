//! Atomic files and CSV.

use std::fs;
use std::io::Write;

use shrink_io::{AtomicFile, CsvWriter, write_atomic};

use super::says;

#[test]
fn a_file_appears_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    write_atomic(&path, b"old").unwrap();
    let mut file = AtomicFile::create(&path).unwrap();
    file.write_all(&[b'x'; 100_000]).unwrap();
    drop(file);
    assert_eq!((fs::read(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), (b"old".into(), 1));
    write_atomic(&path, b"new").unwrap();
    assert_eq!((fs::read(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), (b"new".into(), 1));
    says(AtomicFile::create(folder.path().join("absent/out.csv")), &["cannot write", "out.csv"]);
    says(AtomicFile::create(folder.path()), &["cannot write"]);
}

#[cfg(unix)]
#[test]
fn a_link_is_followed() {
    let folder = tempfile::tempdir().unwrap();
    let [path, link] = ["out.csv", "link"].map(|name| folder.path().join(name));
    fs::write(&path, "old").unwrap();
    std::os::unix::fs::symlink(&path, &link).unwrap();
    write_atomic(&link, b"new").unwrap();
    assert!(link.is_symlink() && fs::read(&path).unwrap() == b"new");
}

#[test]
fn text_stays_text_and_numbers_keep_their_digits() {
    let mut csv = CsvWriter::new(Vec::new());
    ["=A1", " @x", "-2+3", "-2", "a \"b\", c", "g=v"].into_iter().for_each(|text| csv.text(text));
    csv.end_row().unwrap();
    [0.1 + 0.2, -3.0, f64::NAN, 1e-300].into_iter().for_each(|value| csv.number(value));
    csv.end_row().unwrap();
    let expected = "'=A1,' @x,'-2+3,-2,\"a \"\"b\"\", c\",g=v\n0.30000000000000004,-3,,1e-300\n";
    assert_eq!(String::from_utf8(csv.finish().unwrap()).unwrap(), expected);
}
