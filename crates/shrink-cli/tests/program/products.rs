//! Tables, figures and reports, and the care taken over files.

use serde_json::{Value, json};

use crate::run::{COMMANDS, CREDIT, Folder, assert_has, json, one_signal, refuse, text};

/// The columns of a CSV table without quotes, each with its name. Numbers are parsed.
fn columns(csv: &str) -> Vec<(String, Vec<Value>)> {
    let rows: Vec<Vec<&str>> = csv.lines().map(|line| line.split(',').collect()).collect();
    let cell = |text: &str| text.parse::<f64>().map_or(json!(text), Value::from);
    (0..rows[0].len())
        .map(|j| (rows[0][j].to_owned(), rows[1..].iter().map(|row| cell(row[j])).collect()))
        .collect()
}

#[test]
fn tables_hold_every_number_of_the_json_in_full() {
    one_signal("whole.csv", 200, 80);
    let line = "fit @whole.csv --target y --n-lambda 30";
    let (fit, table) = (json(line), columns(&text(&format!("{line} --csv -"))));
    assert_eq!(json!(table[0].1[1..]), fit["features"]);
    assert_eq!(table.len(), 31);
    for (at, (name, values)) in table[1..].iter().enumerate() {
        assert_eq!(json!(name["lambda=".len()..].parse::<f64>().unwrap()), fit["lambda"][at]);
        assert_eq!((&values[0], &json!(values[1..])), (&fit["intercept"][at], &fit["coefficients"][at]));
    }

    let line = format!("cv {CREDIT} --alpha 0.5,1 --lambda 10,1");
    let (cv, table) = (json(&line), columns(&text(&format!("{line} --csv errors=-"))));
    assert_eq!(table[2].0, "mse");
    assert_eq!(json!(table[2].1.chunks(2).collect::<Vec<_>>()), cv["mean"]);

    let line = format!("ridge {CREDIT} --k 0,0.1");
    let (ridge, table) = (json(&line), columns(&text(&format!("{line} --csv -"))));
    assert_eq!((&table[5].0[..], json!(table[5].1[13..])), ("t", ridge["t"][1].clone()));
}

#[test]
fn each_class_has_its_rows_in_a_table() {
    let line = "fit data/wine.csv --target cultivar --family multinomial --drop fold --lambda 0.05";
    let (fit, table) = (json(line), columns(&text(&format!("{line} --csv -"))));
    for (k, class) in ["A", "B", "C"].into_iter().enumerate() {
        let rows = 14 * k..14 * (k + 1);
        assert!(table[0].1[rows.clone()].iter().all(|name| name == class));
        let values = &table[2].1[rows];
        assert_eq!((&values[0], &json!(values[1..])), (&fit["intercept"][0][k], &fit["coefficients"][0][k]));
    }
    assert_has(&text(line), &["cultivar (multinomial)", "deviance ratio", "class"]);
}

#[test]
fn held_out_probabilities_stand_beside_each_rows_class() {
    let line =
        "cv data/wine.csv --target cultivar --family multinomial --drop fold --lambda 0.05 --out-of-fold";
    let (cv, table) = (json(line), columns(&text(&format!("{line} --csv out-of-fold=-"))));
    assert_eq!([&table[0].0, &table[2].0, &table[6].0], ["y", "best=B", "one_se=C"]);
    for (row, class, k) in [(0, "A", 0), (100, "B", 1), (177, "C", 2)] {
        let held = &cv["best"]["out_of_fold"][row][k];
        assert_eq!((&table[0].1[row], &table[1 + k].1[row]), (&json!(class), held));
        assert!(held.as_f64().unwrap() > 0.5 && cv["y"][row] == k as f64);
    }
}

#[test]
fn a_figure_is_chosen_by_name_and_its_format_by_the_file() {
    let folder = Folder::new();
    folder.text(&format!(
        "cv {CREDIT} --plot a.svg --plot paths=b.SVG --plot residuals=./c=d.svg --plot e.png"
    ));
    let svg = |name: &str| String::from_utf8(folder.read(name)).unwrap();
    assert!(svg("a.svg").contains("one_se") && !svg("a.svg").contains("Income"));
    assert_has(&svg("b.SVG"), &["Income", "Student=Yes"]);
    assert_has(&svg("c=d.svg"), &["Residual"]);
    assert!(folder.read("e.png").starts_with(b"\x89PNG"));
}

#[test]
fn a_report_has_the_command_the_notes_the_tables_and_every_figure() {
    let folder = Folder::new();
    let rows: String =
        (0..40).map(|i| format!("{},{},{}\n", i * i % 7, i % 3, 3 * (i * i % 7) + i % 5)).collect();
    folder.write("d.csv", &format!("<b>x,z,y\nNA,1,1\n{rows}"));
    for (name, figures) in COMMANDS.into_iter().zip([3, 5, 4, 3, 0, 2, 0]) {
        folder.text(&format!("{name} d.csv --target y --missing drop --report r.html"));
        let page = String::from_utf8(folder.read("r.html")).unwrap();
        assert_has(&page, &[&format!("shrink {name} d.csv --target y"), "left out 1 row", "<table"]);
        assert_eq!((page.matches("<figure").count(), page.contains("<b>x")), (figures, false), "{name}");
    }
}

#[test]
fn bad_outputs_are_refused_before_the_data_is_read() {
    let folder = Folder::new();
    // Reading this would be refused in other words.
    folder.write("in.csv", "");
    std::fs::create_dir(folder.path("sub")).unwrap();
    for (flags, words) in [
        ("--save gone/m.json", ["gone/m.json", "--save"]),
        ("--report sub", ["sub", "--report"]),
        ("--save new/", ["folder", "--save"]),
        ("--csv sub/../in.csv", ["an input", "--csv"]),
        ("--save a.json --report ./a.json", ["also the file of --save", "--report"]),
        ("--plot a.jpg", ["svg", "--plot"]),
        ("--plot map=a.svg", ["no figure \"map\"", "paths-norm"]),
        ("--csv rules=a.csv", ["no table \"rules\"", "errors"]),
        ("--csv - --json", ["standard output", "--json"]),
        ("--save -", ["standard output", "--save"]),
        ("--out-of-fold", ["--json", "--csv"]),
    ] {
        assert_has(&refuse(&mut folder.command(&format!("cv in.csv --target y {flags}"))), &words);
    }
    assert_has(&refuse(&mut folder.command("predict in.csv example:credit --output in.csv")), &["an input"]);
    assert_eq!(folder.files(), ["in.csv", "sub"]);
}

/// A limit on the size of files fails a write just as a full disk does.
#[cfg(unix)]
#[test]
fn a_failed_write_changes_no_file() {
    let folder = Folder::new();
    folder.write("m.json", "the earlier model");
    folder.write("t.csv", "the earlier table");
    let line = format!("cv {CREDIT} --lambda 1 --alpha 0:1:2000 --save m.json --csv errors=t.csv");
    let mut shell = std::process::Command::new("sh");
    shell.current_dir(folder.path("")).args(["-c", &format!("ulimit -f 40; exec \"$0\" {line}")]);
    assert_has(
        &refuse(shell.arg(env!("CARGO_BIN_EXE_shrink"))),
        &["cannot write t.csv", "no file was changed"],
    );
    assert_eq!([folder.read("m.json"), folder.read("t.csv")], [b"the earlier model", b"the earlier table"]);
    assert_eq!(folder.files(), ["m.json", "t.csv"]);
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_the_earlier_file_and_nothing_else() {
    use std::io::Read;
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    // Only on Linux has a draft no name, so that not even a kill leaves it behind.
    for signal in if cfg!(target_os = "linux") { &[2, 9, 15][..] } else { &[2] } {
        let folder = Folder::new();
        folder.write("m.json", "earlier");
        let mut program =
            folder.command(&format!("fit {CREDIT} --n-lambda 5000 --save m.json --csv /dev/stdout"));
        let mut child = program.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // The table follows the draft of the model, and is more than a pipe holds, so the program is now between them.
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        let kill = format!("kill -{signal} {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.signal(), &output.stderr[..]), (Some(*signal), &b""[..]));
        assert_eq!(folder.read("m.json"), b"earlier");
        assert_eq!(folder.files(), ["m.json"]);
    }
}

#[cfg(unix)]
#[test]
fn an_output_is_known_under_any_of_its_names() {
    use std::os::unix::fs::symlink;

    let folder = Folder::new();
    folder.write("in.csv", "x,y\n1,2\n2,3\n3,5\n");
    std::fs::hard_link(folder.path("in.csv"), folder.path("hard")).unwrap();
    for (target, link) in [("in.csv", "soft"), ("new.json", "dangling"), ("loop", "loop")] {
        symlink(target, folder.path(link)).unwrap();
    }
    let fit = |flags: &str| folder.command(&format!("fit in.csv --target y {flags}"));
    for (flags, words) in [
        ("--save hard", "an input"),
        ("--save soft", "an input"),
        ("--save dangling --report new.json", "the file of --save"),
        ("--save loop", "cannot write loop"),
    ] {
        assert_has(&refuse(&mut fit(flags)), &[words]);
    }
    let printed = std::fs::File::create(folder.path("out")).unwrap();
    assert_has(&refuse(fit("--save out").stdout(printed)), &["also standard output"]);
    assert_eq!(folder.files(), ["dangling", "hard", "in.csv", "loop", "out", "soft"]);
    folder.text("fit in.csv --target y --save dangling");
    assert!(folder.path("dangling").is_symlink() && folder.read("new.json").starts_with(b"{"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_read_only_folder_or_file_is_refused() {
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::process::CommandExt;

    const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
    let folder = Folder::new();
    let allow =
        |name, mode| std::fs::set_permissions(folder.path(name), PermissionsExt::from_mode(mode)).unwrap();
    std::fs::create_dir(folder.path("closed")).unwrap();
    ["closed/m.json", "kept.json"].iter().for_each(|name| folder.write(name, "earlier"));
    allow("closed", 0o555);
    allow("kept.json", 0o444);
    for path in ["closed/m.json", "closed/new.json", "kept.json"] {
        let mut program = folder.command(&format!("fit {CREDIT} --csv t.csv --save {path}"));
        // SAFETY: one system call is safe after a fork. It makes root obey permissions, and fails for anyone else.
        unsafe {
            program.pre_exec(|| {
                libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
                Ok(())
            })
        };
        assert_has(&refuse(&mut program), &[path, "Permission denied", "--save"]);
    }
    allow("closed", 0o755);
    assert_eq!([folder.read("closed/m.json"), folder.read("kept.json")], [b"earlier"; 2]);
    assert_eq!(folder.files(), ["closed", "kept.json"]);
}
