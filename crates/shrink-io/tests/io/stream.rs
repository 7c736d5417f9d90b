//! A stream gives what the read into memory gives.

use std::sync::Mutex;

use shrink_core::{Linear, Stream};
use shrink_io::{Missing, Schema};

use super::*;

/// More than fit in the head from which the schema is guessed.
const ROWS: usize = 150_000;

/// A row's fingerprint, target, relative weight and label.
type Row = (f64, f64, bool, Option<usize>);

/// A table whose last row is `last`.
fn tall(last: &str) -> String {
    let row =
        |at: usize| format!("{}.25,{},{},{},{}", at % 1000, ["u", "v", "w"][at % 3], at % 4, at % 5, at);
    table("a,g,w,k,y", ROWS, row) + last
}

fn fingerprint(predictors: usize) -> Linear {
    Linear::new(
        predictors,
        [(0.0, (0..predictors).map(|at| (at, (at as f64 + 2.0).sqrt())).collect::<Vec<_>>())],
    )
    .unwrap()
}

fn add_rows(rows: &mut Vec<Row>, problem: &shrink_core::Problem<'_>, labels: Option<&[usize]>) {
    let prints = fingerprint(problem.x().columns()).predict(problem.x()).unwrap();
    let is_light = |row| {
        problem.weight(row) < 0.5 * (0..8.min(prints.len())).map(|at| problem.weight(at)).fold(0.0, f64::max)
    };
    rows.extend(
        (0..prints.len())
            .map(|row| (prints[row], problem.y()[row], is_light(row), labels.map(|labels| labels[row]))),
    );
}

fn collect(stream: &dyn Stream) -> Result<Vec<Row>, Error> {
    let mut rows = Vec::new();
    stream.replay(&mut |chunk| {
        add_rows(&mut rows, chunk.problem, chunk.labels);
        Ok(())
    })?;
    Ok(rows)
}

/// Checks that both ways agree, and gives the number of passes that the stream made.
#[track_caller]
fn passes(text: &str, roles: &Roles) -> usize {
    let ends = Mutex::new(0);
    let watched = input(text).watch(|done, total| {
        *ends.lock().unwrap() += usize::from(done == total);
        true
    });
    let streamed = watched.stream(roles).and_then(|streamed| streamed.run(|stream, _| collect(stream)));
    let in_memory = input(text).read(roles).map(|data| -> (Vec<Row>, Schema) {
        let mut rows = Vec::new();
        add_rows(&mut rows, &data.problem().unwrap(), data.labels.as_deref());
        (rows, data.schema)
    });
    let [streamed, in_memory] =
        [streamed, in_memory].map(|outcome| outcome.map_err(|error| error.to_string()));
    assert_eq!(streamed.as_ref().map(|both| &both.1), in_memory.as_ref().map(|both| &both.1));
    assert!(streamed == in_memory);
    *ends.lock().unwrap()
}

fn roles(missing: Missing) -> Roles {
    Roles { weights: Some("w".into()), label: Some("k".into()), missing, ..y() }
}

#[test]
fn an_ordinary_file_takes_one_pass() {
    assert_eq!(passes(&tall(""), &roles(Missing::Refuse)), 1);
    assert_eq!(passes(&tall(""), &roles(Missing::Mean)), 1);
    assert_eq!(passes(&tall("NA,new,1,0,1\n"), &roles(Missing::Drop)), 1);
    assert_eq!(passes("a,y\n1,2\n3,5\n", &y()), 1);
    assert_eq!(passes(&table("id,a,y", ROWS, |at| format!("row{at},{at},{}", at % 7)), &y()), 1);
    assert_eq!(passes(&table("g,y", ROWS, |at| format!("level{},{at}", at % 500)), &y()), 1);
    assert_eq!(passes(&table("", ROWS, |at| format!("{at} {}:1.5 9:{at}", at % 7)), &Roles::default()), 1);
}

#[test]
fn a_late_surprise_runs_the_job_again() {
    for last in ["1,a,1,0,1\n", "1,u,1,7,1\n", "NA,u,1,0,1\n", "1,,1,0,1\n"] {
        assert_eq!(passes(&tall(last), &roles(Missing::Mean)), 2, "{last}");
    }
    let late = |first: &str, rest: &str| {
        table("a;y", 4 * ROWS, |at| format!("{};{at}", if at < 270_000 { first } else { rest }))
    };
    passes(&late("1", "one"), &y());
    passes(&late("1,234", "0,5"), &y());
    passes(&late("same", "other"), &y());
}

#[test]
fn a_late_fault_gets_the_same_refusal() {
    for last in
        ["NA,u,1,0,1\n", "ten,u,1,0,1\n", "inf,u,1,0,1\n", "1,U,1,0,1\n", "1,u,-1,0,1\n", "1,u\n", "1,\"u"]
    {
        says(input(&tall(last)).read(&roles(Missing::Refuse)), &["line 150002"]);
        passes(&tall(last), &roles(Missing::Refuse));
    }
}

#[test]
fn a_job_that_fails_on_the_guess_is_run_again() {
    let text = tall("1,x,1,0,1\n");
    let outcome = input(&text)
        .stream(&y())
        .unwrap()
        .run(|_, schema| shrink_io::Names::new(&schema.features)?.find("g=x", "predictor"));
    assert_eq!(outcome.unwrap().0, 3);
}

#[test]
fn chunks_are_the_same_at_any_thread_count_and_in_each_replay() {
    let text = tall("");
    let sizes = |threads| {
        let job = |stream: &dyn Stream, _: &Schema| {
            let mut sizes = Vec::new();
            for _ in 0..2 {
                stream.replay(&mut |chunk| {
                    sizes.push((chunk.problem.y()[0], chunk.problem.y().len()));
                    Ok(())
                })?;
            }
            Ok::<_, Error>(sizes)
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| input(&text).stream(&y()).unwrap().run(job).unwrap().0)
    };
    let expected = [(0., 65_536), (65_536., 65_536), (131_072., ROWS - 131_072)].repeat(2);
    assert_eq!([sizes(1), sizes(7)], [expected.clone(), expected]);
}

#[test]
fn the_head_gives_an_estimate_and_the_caller_can_cancel() {
    let text = table("a,g,y", 4 * ROWS, |at| format!("{},{},{}", at % 10, ["u", "v", "w"][at % 3], at % 7));
    let source = input(&text).watch(|done, total| 2 * done < total);
    let streamed = source.stream(&y()).unwrap();
    assert!(streamed.estimated_rows().abs_diff(4 * ROWS) < ROWS / 20);
    assert_eq!((streamed.predictors(), streamed.pays()), (3, false));
    assert!(matches!(streamed.run(|stream, _| collect(stream)), Err(Error::Cancelled)));
    assert!(matches!(source.read(&y()), Err(Error::Cancelled)));

    let indicators = table("g,y", ROWS, |at| format!("level{},1", at % 50));
    assert!(input(&indicators).stream(&y()).unwrap().pays());
}

#[test]
fn a_job_may_stop_a_pass_and_go_on_or_give_up() {
    let (text, furthest) = (tall("") + &"1,u,1,1,1\n".repeat(ROWS), Mutex::new(0));
    let source = input(&text).watch(|done, _| {
        *furthest.lock().unwrap() = done;
        true
    });
    let (streamed, peek) = (source.stream(&y()).unwrap(), |stream: &dyn Stream| {
        stream.replay(&mut |_| Err(shrink_core::Error::Cancelled))
    });
    assert!(matches!(
        streamed.run(|stream, _| Ok(peek(stream)?)),
        Err(Error::Library(shrink_core::Error::Cancelled))
    ));
    assert!(*furthest.lock().unwrap() < text.len() as u64 / 2);
    let (stopped, schema) = streamed.run(|stream, _| Ok::<_, Error>(peek(stream).is_err())).unwrap();
    assert_eq!((stopped, schema.rows), (true, 2 * ROWS));
}

#[test]
fn a_file_that_changes_between_passes_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "a,y\n1,2\n3,5\n").unwrap();
    let source = Input::open(&[Source::Path(file.path())], None).unwrap();
    let job = |stream: &dyn Stream, _: &Schema| {
        collect(stream)?;
        std::fs::write(&file, "a,y\n1,2\n3,5\n4,4\n").unwrap();
        collect(stream)
    };
    says(source.stream(&y()).unwrap().run(job), &["changed"]);
}

#[test]
fn the_rows_of_long_columns_in_memory_are_estimated() {
    let values: Vec<f64> = (0..200_000).map(f64::from).collect();
    let columns = ["a", "y"].map(|name| (name.to_owned(), shrink_io::Column::Numbers(&values)));
    let input = Input::open(&[Source::Columns(&columns)], None).unwrap();
    assert!(input.stream(&y()).unwrap().estimated_rows().abs_diff(values.len()) < 10);
    assert!(input.read(&y()).unwrap().y == values);
}
