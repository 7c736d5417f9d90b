use nalgebra::{DMatrix, DVector};
use shrink_core::Backend;
use shrink_core::backend::{Curvature, Descent};
use shrink_gpu::{Gpu, Tuning};

use crate::{Case, cramped, gpus, is_double};

/// Solves the problems, and checks that no coefficient could lower the objective by moving either way.
#[track_caller]
fn check(gpu: &Gpu, problems: &[Descent]) -> Vec<DMatrix<f64>> {
    let paths = gpu.descend(problems).unwrap();
    assert_eq!(paths.len(), problems.len());
    let tolerance = if is_double(gpu) { 2e-12 } else { 1e-5 };
    for (problem, path) in problems.iter().zip(&paths) {
        let Curvature::Gram(gram) = problem.curvature else { unreachable!() };
        assert_eq!(path.shape(), (problem.start.len(), problem.strengths.len()));
        for (beta, strength) in path.column_iter().zip(problem.strengths) {
            let gradient = DVector::from_column_slice(problem.linear) - gram * beta;
            for ((&beta, gradient), term) in beta.iter().zip(&gradient).zip(problem.terms) {
                let (pull, l1) = (gradient - strength.l2 * term.ridge * beta, strength.l1 * term.lasso);
                let up = pull - if beta >= 0.0 { l1 } else { -l1 };
                let down = -pull - if beta <= 0.0 { l1 } else { -l1 };
                assert!((term.lower..=term.upper).contains(&beta), "{beta} is outside {term:?}");
                assert!(beta == term.upper || up <= tolerance, "{beta} should rise: {up:e}");
                assert!(beta == term.lower || down <= tolerance, "{beta} should fall: {down:e}");
            }
        }
    }
    paths
}

#[test]
fn paths_of_mixed_sizes_are_optimal() {
    let cases = [(1, 3), (0, 2), (5, 0), (16, 4), (37, 8), (37, 1), (531, 2)]
        .map(|(p, count)| Case::new(p, 0.5, count));
    let mut problems: Vec<_> = cases.iter().map(Case::problem).collect();
    let (flipped, other) = (Vec::from_iter(cases[4].linear.iter().map(|c| -c)), Case::new(37, -0.3, 5));
    problems.splice(5..5, [other.problem(), Descent { linear: &flipped, ..cases[4].problem() }]);
    for gpu in gpus() {
        check(gpu, &problems);
    }
}

#[test]
fn a_gram_above_a_binding_and_short_dispatches_change_no_bit() {
    let cases = [Case::new(101, 0.5, 3), Case::new(101, 0.2, 2)];
    let problems = cases.each_ref().map(Case::problem);
    for gpu in gpus() {
        let hurried = gpu.tuned(Tuning { passes: 250, ..gpu.tuning() }).unwrap();
        let expected = check(gpu, &problems);
        assert_eq!(check(&cramped(gpu), &problems), expected);
        assert_eq!(check(&hurried, &problems), expected);
    }
}

#[test]
fn more_sweeps_than_one_dispatch_may_loop_over() {
    for gpu in gpus() {
        check(gpu, &[Case::slow(6).problem()]);
    }
}

#[test]
fn one_sweep_is_one_cyclic_pass() {
    let case = Case::new(37, 0.8, 1);
    let mut beta = DVector::from_column_slice(&case.start);
    for j in 0..37 {
        let gradient = case.linear[j] - case.gram.column(j).dot(&beta);
        beta[j] = case.terms[j].minimise(beta[j], gradient, case.strengths[0]);
    }
    for gpu in gpus() {
        let path = &gpu.descend(&[Descent { max_sweeps: 1, ..case.problem() }]).unwrap()[0];
        assert!((path - &beta).amax() < if is_double(gpu) { 1e-14 } else { 1e-5 });
    }
}
