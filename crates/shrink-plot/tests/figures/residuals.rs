use shrink_plot::{Figure, Residuals};

use crate::reader::{Marks, assert_legible, assert_points, assert_through, number};
use crate::study::normal;

#[test]
fn each_row_is_a_point_and_the_trend_follows_a_line() {
    let fitted: Vec<f64> = (0..200).map(|row| 1.7e9 + f64::from(row)).collect();
    let residuals: Vec<f64> = (0..200).map(|row| 1e-7 * f64::from(row - 60)).collect();
    let figure = Figure::residuals(&fitted, &residuals).unwrap();
    let marks = Marks::of(&figure);
    let (x, y) = (marks.x(), marks.y());
    let points: Vec<_> =
        fitted.iter().zip(&residuals).map(|(&at, &residual)| [x.at(at), y.at(residual)]).collect();
    assert_points(&marks.one("points").lines[0], points.clone());
    assert_through(&marks.one("trend").lines[0], points[2..198].iter().copied());
    assert_legible("timestamps", &figure);
}

#[test]
fn chunks_give_the_same_cells_and_every_row_lies_in_one() {
    let (mut fitted, mut residuals) = (normal(200_000, 5), normal(200_000, 6));
    // Sorted rows and a late outlier make the grid coarsen again and again.
    fitted.sort_by(f64::total_cmp);
    residuals[199_000] = -25.0;
    let whole = Marks::of(&Figure::residuals(&fitted, &residuals).unwrap());
    let mut gathered = Residuals::new().named("Deviance residual");
    gathered.add(&[], &[]).unwrap();
    gathered.add(&fitted[..1], &residuals[..1]).unwrap();
    fitted[1..].chunks(777).zip(residuals[1..].chunks(777)).for_each(|(x, y)| gathered.add(x, y).unwrap());
    let figure = gathered.figure().unwrap();
    assert!(figure.caption().starts_with("Deviance residual against fitted value, for 200,000 rows."));
    assert!(figure.svg().len() < 200_000);

    let marks = Marks::of(&figure);
    let cells = |marks: &Marks| -> Vec<_> {
        marks.all("cells").into_iter().map(|cells| cells.lines.clone()).collect()
    };
    assert_eq!(cells(&marks), cells(&whole));
    let (x, y, tiles) = (marks.x(), marks.y(), cells(&marks).concat());
    for row in (0..200_000).step_by(199) {
        let point = [x.at(fitted[row]), y.at(residuals[row])];
        let holds = |tile: &Vec<[f64; 2]>| {
            (0..2).all(|side| (tile[0][side] - 0.2..tile[1][side] + 0.2).contains(&point[side]))
        };
        assert!(tiles.iter().any(holds), "row {row} is missing");
    }
}

#[test]
fn a_cell_has_the_colour_of_its_count() {
    let mut gathered = Residuals::new();
    let counts = [1, 100, 10_000];
    for rows in counts {
        gathered.add(&vec![(rows as f64).log10(); rows], &vec![1.0; rows]).unwrap();
    }
    let marks = Marks::of(&gathered.figure().unwrap());
    assert_eq!(marks.all("cells").len(), 3);
    for (cell, rows) in marks.all("cells").into_iter().zip(counts) {
        assert!((cell.place()[0] - marks.x().at((rows as f64).log10())).abs() < 3.0);
        let step = &marks.all("bar").into_iter().find(|step| step.colour == cell.colour).unwrap().lines[0];
        let tick = marks.all("bar-tick").into_iter().find(|tick| number(&tick.text) == rows as f64).unwrap();
        assert!((step[1][1]..=step[0][1]).contains(&tick.place()[1]));
    }
}

#[test]
fn any_finite_values_can_be_drawn() {
    let ranges = [
        [0.0, 0.0],
        [5.0, 5.0],
        [f64::MIN, f64::MAX],
        [-5e-324, 5e-324],
        [1.0, 1.0 + 1e-15],
        [1e15, 1e15 + 2e3],
        [-1e-300, 1e300],
    ];
    for (ends, rows) in ranges.into_iter().flat_map(|ends| [(ends, 1), (ends, 3000)]) {
        let mut gathered = Residuals::new();
        ends.into_iter().for_each(|value| gathered.add(&vec![value; rows], &vec![value; rows]).unwrap());
        let figure = gathered.figure().unwrap();
        assert_legible(&format!("{ends:?}"), &figure);
        let marks = Marks::of(&figure);
        assert!(marks.all("x-tick").len() >= 2 && marks.all("y-tick").len() >= 2, "{ends:?}");
        assert!(!marks.all(if rows == 1 { "points" } else { "cells" }).is_empty());
    }
}

#[test]
fn bad_rows_are_refused_by_their_number() {
    let mut gathered = Residuals::new();
    assert!(gathered.figure().unwrap_err().to_string().contains("no rows"));
    gathered.add(&[1.0, 2.0], &[0.5, -0.5]).unwrap();
    let before = gathered.figure().unwrap();
    let mut refusal = |x: &[f64], y: &[f64]| gathered.add(x, y).unwrap_err().to_string();
    assert!(refusal(&[1.0, 9.0], &[0.0, f64::NAN]).contains("the residual is NaN in row 3"));
    assert!(refusal(&[f64::INFINITY], &[0.0]).contains("the fitted value is inf in row 2"));
    assert!(refusal(&[1.0], &[]).contains("length 0, but 1"));
    assert_eq!(gathered.figure().unwrap(), before);
}
