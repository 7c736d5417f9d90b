//! What every command owes its user: notices, refusals, and output that is safe to show.

use crate::run::{
    COMMANDS, CREDIT, Folder, assert_has, assert_refused, command, json, notices, one_signal, reference,
    refuse, scratch, succeed, text,
};

#[test]
fn a_missed_tolerance_is_a_warning_beside_the_result() {
    for name in ["fit", "cv", "bootstrap --replicates 5"] {
        let line = format!("{name} {CREDIT} --lambda 1");
        assert_eq!(notices(&line), "");
        let line = format!("{line} --tolerance 1e-300");
        assert_has(&notices(&line), &["warning: not every model reached the tolerance"]);
        assert_has(&json(&line)["converged"].to_string(), &["false"]);
    }
}

#[test]
fn a_best_lambda_at_the_edge_of_a_fixed_grid_gets_a_notice() {
    assert_has(&notices(&format!("cv {CREDIT} --lambda 300,200,100")), &["best lambda is the smallest"]);
    assert_has(&notices(&format!("cv {CREDIT} --lambda 0.02,0.01")), &["best lambda is the largest"]);
    assert_eq!(notices(&format!("cv {CREDIT} --alpha 0")), "");
}

#[test]
fn a_refusal_names_the_value_and_the_flag() {
    for (line, words) in [
        ("fit --alpha 1.5", ["1.5", "--alpha"]),
        ("fit --alpha 0,1", ["0,1", "shrink cv"]),
        ("fit --lambda 1,-2", ["-2", "--lambda"]),
        ("fit --lambda 0:1:5", ["0:1:5", "--lambda"]),
        ("fit --n-lambda 0", ["is 0", "--n-lambda"]),
        ("fit --lambda-min-ratio 2", ["is 2", "--lambda-min-ratio"]),
        ("fit --tolerance -1", ["-1", "--tolerance"]),
        ("fit --gamma 3", ["is 3", "--gamma"]),
        ("fit --adaptive=11", ["11", "--adaptive"]),
        ("fit --penalty-factor Age=-1", ["'Age' is -1", "--penalty-factor"]),
        ("fit --lower Age=2 --upper Age=1", ["'Age'", "--lower"]),
        ("fit --threads 0", ["'0'", "--threads"]),
        ("cv --alpha 0:inf:3", ["finite", "--alpha"]),
        ("cv --folds 1", ["is 1", "--folds"]),
        ("cv --folds 401", ["401", "--folds"]),
        ("cv --holdout 30", ["30", "--holdout"]),
        ("cv --leave-one-out --repeats 2", ["is 2", "--repeats"]),
        ("cv --alpha 0:1:1000000 --lambda 1:9:1000000", ["limit of 100000000", "--alpha"]),
        ("cv --alpha 0:1:1000 --lambda 1:9:1000 --memory-budget 1", ["MB", "--memory-budget"]),
        ("cv --measure auc", ["binomial", "gaussian"]),
        ("ridge --k -1", ["-1", "--k"]),
        ("subset --max-size 0", ["is 0", "--max-size"]),
        ("subset --effort -1", ["-1", "--effort"]),
    ] {
        assert_refused(&format!("{line} {CREDIT}"), &words);
    }
    assert_refused("fit example:credit", &["--target"]);
}

#[test]
fn a_target_that_does_not_suit_its_family_is_named() {
    scratch(
        "classes.csv",
        "x,count,kind,same,fold\n1,1,a,u,1\n2,-3,b,u,2\n3,2,a,u,2\n4,0,b,u,1\n5,1,rare,u,1\n",
    );
    for (flags, words) in [
        ("fit --target count --family poisson", ["count", "-3"]),
        ("fit --target same --family binomial", ["same", "single class"]),
        ("fit --target kind --family binomial", ["3 classes", "--family multinomial"]),
        ("cv --target kind --family multinomial --fold-column fold", ["class 'rare'", "no rows"]),
    ] {
        assert_refused(&format!("{flags} @classes.csv --features x"), &words);
    }
    scratch("crowd.csv", &(0..1001).fold("x,y".to_owned(), |text, row| format!("{text}\n{},{row}", row % 7)));
    assert_refused("fit @crowd.csv --target y --family multinomial", &["1001 classes", "at most 1000"]);
}

#[test]
fn rows_are_counted_from_one() {
    scratch("overflow.csv", "x,y,o\n1,1,0\n2,1e308,-1e308\n3,2,0\n");
    assert_refused("fit @overflow.csv --target y --offset o", &["in row 2"]);
}

#[test]
fn control_characters_in_names_stay_text() {
    let row =
        |i: usize| format!("{},{},{}\n", i * i % 7, ["a", "b\u{1b}[1m"][i % 2], 3 * (i * i % 7) + i % 5);
    let rows: String = (0..30).map(row).collect();
    scratch("control.csv", &format!("x\u{1b}[2J,\"k\u{7}\rind\",y\u{9b}z\n{rows}"));
    let is_plain = |text: &str| text.chars().all(|c| c == '\n' || !c.is_control());
    for name in COMMANDS {
        let (table, notices) = succeed(&mut command(&format!("{name} @control.csv --target y\u{9b}z")));
        assert!(is_plain(&table) && is_plain(&notices), "{table:?} {notices:?}");
    }
    let message = refuse(&mut command("fit @control.csv --target y\u{9b}z --penalty-factor x\u{1b}[2J=-1"));
    assert!(is_plain(&message) && message.contains("[2J"), "{message:?}");
    assert_eq!(json("fit @control.csv --target y\u{9b}z")["features"][0], "x\u{1b}[2J");
}

#[test]
fn a_table_of_too_many_predictors_keeps_the_strongest() {
    one_signal("many.csv", 200, 80);
    for name in ["fit --alpha 0", "cv --alpha 0", "ridge", "pcr", "bootstrap --lambda 0 --replicates 20"] {
        assert_has(&text(&format!("{name} @many.csv --target y")), &["x79", "of 80 predictors"]);
    }
}

#[test]
fn a_reader_that_stops_early_is_no_failure() {
    text(&format!("cv {CREDIT} --save @early.json"));
    let fit = format!("fit {CREDIT} --n-lambda 5000");
    for line in [
        &format!("{fit} --json"),
        &format!("{fit} --csv -"),
        "predict @early.json example:credit",
        "completions zsh",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(line).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
}

#[test]
fn every_command_has_help_and_the_same_bits_on_any_threads() {
    for name in COMMANDS {
        assert_has(&text(&format!("{name} --help")), &["--target", "--json", "--backend"]);
        let on = |threads: usize| text(&format!("{name} {CREDIT} --json --threads {threads}"));
        assert!(on(1) == on(3), "{name}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_shows_the_progress_of_long_work_and_is_wiped() {
    use std::io::{Read, Write};
    use std::os::fd::{FromRawFd, OwnedFd};
    use std::process::Stdio;
    use std::ptr::{null, null_mut};

    let (mut near, mut far) = (0, 0);
    // SAFETY: the other arguments may be null, and nothing else owns the two new descriptors.
    let (mut screen, terminal) = unsafe {
        assert_eq!(libc::openpty(&mut near, &mut far, null_mut(), null(), null()), 0);
        (std::fs::File::from_raw_fd(near), OwnedFd::from_raw_fd(far))
    };
    let mut program = command("fit - --target y --lambda 0 --json");
    program.env("TERM", "xterm").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = program.stderr(terminal.try_clone().unwrap()).spawn().unwrap();
    let (shown, chunks) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = [0; 256];
        while let Ok(count @ 1..) = screen.read(&mut buffer) {
            let _ = shown.send(String::from_utf8_lossy(&buffer[..count]).into_owned());
        }
    });
    let mut text = String::new();
    let mut wait_for = |words: &str| {
        while !text.contains(words) {
            text += &chunks.recv_timeout(std::time::Duration::from_secs(60)).expect(words);
        }
        text.clone()
    };
    // The work lasts for as long as its input is held back.
    wait_for("reading");
    child.stdin.take().unwrap().write_all(b"x,y\n1,3\n2,5\n").unwrap();
    assert!(child.wait_with_output().unwrap().stdout.starts_with(b"{\"features\":[\"x\"]"));
    std::fs::File::from(terminal).write_all(b"prompt").unwrap();
    let text = wait_for("prompt");
    assert!(text.ends_with("\u{1b}[2Kprompt"), "{text:?}");
}

#[test]
fn a_file_on_which_the_parquet_library_panics_gets_one_line() {
    let (folder, odd) = (Folder::new(), "../../../shrink-io/tests/io/files/odd.parquet");
    let mut bytes = std::fs::read(reference().join(odd)).unwrap();
    bytes[291] = 0;
    std::fs::write(folder.path("d"), bytes).unwrap();
    let message = refuse(&mut folder.command("fit d --target y --drop tags"));
    assert!(
        message.starts_with("error: cannot read d: it is damaged") && message.lines().count() == 1,
        "{message}"
    );
}
