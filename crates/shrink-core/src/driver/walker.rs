//! Walks down a path a batch of λ at a time: solve, certify, check the other columns, hand over.

use rayon::prelude::*;

use super::likelihood::Effort;
use super::screen::{self, Check, outward};
use super::space::{Points, Proposal, Space, Target};
use super::working_set::WorkingSet;
use super::{Batch, Engine, Job, Solutions, Visit, likelihood};
use crate::Result;
use crate::backend::{Descent, Strength};
use crate::linalg::column;
use crate::simd::inner;
use crate::solve::solver::Solver;

/// The λ in a batch with a Gram matrix: enough for their certificate to run at the speed of a matrix product.
const GRAM_BATCH: usize = 64;

/// The λ in a batch with a working set. A pass over X checks this many for little more than the price of one.
const WIDE_BATCH: usize = crate::solve::lanes::WIDTH;

/// Solves numbered jobs. Those that gain from sharing a pass over X, or a dispatch to a device, move in step.
pub(super) fn walk(engine: &Engine, jobs: &[(usize, Job)], visit: &Visit) -> Result<()> {
    let (p, has_gram) = (engine.predictors(), jobs.iter().all(|(_, job)| job.training.gram.is_some()));
    let leading = has_gram && engine.is_least_squares() && engine.backend.descends_first(jobs.len(), p);
    let in_step = match has_gram {
        true if leading => ((1 << 26) / (p * GRAM_BATCH)).max(1),
        false if engine.rows()?.0.x().dense().is_some() => 16,
        _ => 1,
    };
    let cohort = |jobs: &[(usize, Job)]| walk_in_step(engine, jobs, leading, visit);
    match in_step {
        1 => jobs.par_chunks(1).with_max_len(1).try_for_each(cohort),
        _ => {
            jobs.chunks(jobs.len().div_ceil(jobs.len().div_ceil(in_step).max(1)).max(1)).try_for_each(cohort)
        }
    }
}

fn walk_in_step(engine: &Engine, jobs: &[(usize, Job)], leading: bool, visit: &Visit) -> Result<()> {
    let start = |&(index, job)| Walker::new(index, job, jobs.len());
    let mut walkers: Vec<Walker> = jobs.par_iter().map(start).collect::<Result<_>>()?;
    loop {
        walkers.retain(|walker| walker.next < walker.job.lambdas.len());
        if walkers.is_empty() {
            return Ok(());
        }
        engine.advance(0)?;
        let targets: Vec<Vec<Target>> = walkers.iter().map(Walker::targets).collect();
        let proposals =
            if leading { descend(engine, &walkers, &targets)? } else { vec![None; walkers.len()] };
        let each = walkers.par_iter_mut().zip(&targets).zip(proposals).with_max_len(1);
        let points: Vec<Points> = each
            .map(|((walker, targets), proposed)| walker.solve(targets, proposed))
            .collect::<Result<_>>()?;

        let each = walkers.par_iter().zip(&targets).zip(&points);
        let mut checks: Vec<Option<Check>> = each
            .map(|((walker, targets), points)| {
                Check::new(walker.job.training, targets, points, &walker.set.predictors)
            })
            .collect();
        screen::run(&mut checks.iter_mut().flatten().collect::<Vec<_>>())?;
        let each = walkers.par_iter_mut().zip(&points).zip(checks).with_max_len(1);
        each.try_for_each(|((walker, points), check)| walker.hand_over(points, check, visit))?;
    }
}

/// Has the backend descend along the next batch of every path at once.
fn descend(engine: &Engine, walkers: &[Walker], targets: &[Vec<Target>]) -> Result<Vec<Option<Proposal>>> {
    let spaces: Vec<Space> =
        walkers.par_iter().map(|walker| Space::new(walker.job.training, &walker.set)).collect();
    let strengths: Vec<Vec<Strength>> =
        targets.iter().map(|all| all.iter().map(|target| target.strength).collect()).collect();
    let problems: Vec<Descent> = (spaces.iter().zip(&strengths).zip(walkers).zip(targets))
        .map(|(((space, strengths), walker), targets)| Descent {
            curvature: space.curvature,
            linear: &space.linear,
            terms: &space.terms,
            strengths,
            start: &walker.last,
            // The last step of descent is about the size of the violation that it leaves.
            tolerance: engine.settings.tolerance * (0.2 * targets[targets.len() - 1].kkt_scale).min(5e-4),
            max_sweeps: 200,
        })
        .collect();
    let mut proposals = engine.backend.descend(&problems)?;
    // The certificate takes the bounds for granted.
    proposals.par_iter_mut().zip(&spaces).zip(targets).for_each(|((beta, space), targets)| {
        for (column, target) in beta.as_mut_slice().chunks_mut(space.terms.len()).zip(targets) {
            for (beta, term) in column.iter_mut().zip(&*space.terms_of(target)) {
                *beta = beta.max(term.lower).min(term.upper);
            }
        }
    });
    Ok(proposals
        .into_par_iter()
        .zip(&spaces)
        .map(|(beta, space)| Some(Proposal { beta, flatness: space.flatness() }))
        .collect())
}

struct Walker<'a> {
    index: usize,
    job: Job<'a>,
    set: WorkingSet,
    solver: Solver,
    /// The index of the first λ that has not been handed over.
    next: usize,
    /// The solution just before it: its slopes for one output after another, and any intercepts.
    last: Vec<f64>,
    intercepts: Vec<f64>,
    /// The passes in a row that certified nothing.
    setbacks: u32,
    effort: Effort,
    /// The walkers that share the memory budget.
    sharing: usize,
}

impl<'a> Walker<'a> {
    fn new(index: usize, job: Job<'a>, sharing: usize) -> Result<Self> {
        let (training, set) = (job.training, WorkingSet::new(job.training)?);
        let space = Space::new(training, &set);
        let solver = space.solver();
        let (last, outputs) = (solver.beta.clone(), training.engine.outputs);
        let intercepts =
            training.start.iter().flat_map(|start| &start.intercepts).copied().take(outputs).collect();
        let mut walker = Self {
            index,
            job,
            set,
            solver,
            next: 0,
            last,
            intercepts,
            setbacks: 0,
            effort: Effort::default(),
            sharing,
        };
        if training.gram.is_none() {
            let entry = |(j, &gradient): (usize, &f64)| match training.term(j) {
                term if term.is_absent() => 0.0,
                _ if job.alpha == 0.0 || training.is_forced(j) => f32::INFINITY,
                term => (outward(term, gradient) / term.lasso / training.l1_unit()) as f32,
            };
            let mut entries: Vec<f32> = training.linear.iter().enumerate().map(entry).collect();
            let known = training.start.iter().flat_map(|start| &start.columns);
            known.filter(|&&j| !training.term(j).is_absent()).for_each(|&j| entries[j] = f32::INFINITY);
            walker.regroup(&entries, &[])?;
        }
        if let Some(start) = &training.start {
            let space = Space::new(training, &walker.set);
            let places =
                || (0..space.terms.len()).map(|at| start.columns.binary_search(&space.predictor(at)).ok());
            let of_output =
                |output: usize| places().map(move |row| row.map_or(0.0, |row| start.beta[(row, output)]));
            walker.last = (0..outputs).flat_map(of_output).collect();
            if training.engine.is_least_squares() {
                walker.solver.move_to(space.curvature, &walker.last, None);
                walker.last.clone_from(&walker.solver.beta);
            }
        }
        Ok(walker)
    }

    /// The λ of the next batch. A working set is only trusted until λ has about halved, which is 16 of a default path.
    fn upcoming(&self) -> &'a [f64] {
        let (training, rest) = (self.job.training, &self.job.lambdas[self.next..]);
        if training.gram.is_some() {
            // A Newton loop takes some rounds to fill and to drain.
            return &rest
                [..rest.len().min(if training.engine.is_least_squares() { 1 } else { 2 } * GRAM_BATCH)];
        }
        let most = ((1 << 21) / (training.count * training.engine.outputs)).clamp(2, WIDE_BATCH);
        let top = rest.first().map_or(0.0, |lambda| lambda.min(training.lambda_max(self.job.alpha)));
        let count = rest.iter().take(most).take_while(|&&lambda| lambda >= top / 2.05).count();
        // The last batches are the dearest, so this one is the one that is not full.
        &rest[..if count == 0 { 0 } else { (rest.len() - 1) % count + 1 }]
    }

    fn targets(&self) -> Vec<Target> {
        let (training, alpha) = (self.job.training, self.job.alpha);
        let unpenalised = || Space::new(training, &self.set).unpenalised();
        let target = |&lambda: &f64| Target {
            strength: training.strength(alpha, lambda),
            kkt_scale: training.kkt_scale(lambda),
            shared: alpha == 0.0 || (alpha < 1.0 && lambda > 0.0),
            // From λmax up the answer is known, and rounding must not let a coefficient slip in.
            allowed: (alpha >= 0.001 && lambda >= training.lambda_max(alpha) && lambda > 0.0)
                .then(unpenalised),
        };
        self.upcoming().iter().map(target).collect()
    }

    fn solve(&mut self, targets: &[Target], mut proposed: Option<Proposal>) -> Result<Points> {
        let space = Space::new(self.job.training, &self.set);
        let start = (&self.last[..], &self.intercepts[..]);
        self.effort.plan(&space, targets, (&self.last, self.next == 0 && self.setbacks == 0), self.sharing);
        if !self.job.training.engine.is_least_squares() {
            return likelihood::solve(&space, targets, start, &mut self.effort);
        }
        if space.set.is_some() {
            proposed = likelihood::propose(&space, targets, start, &mut self.effort)?;
            // Batches abreast leave the solver behind.
            if proposed.is_none() && self.solver.beta != self.last {
                self.solver.move_to(space.curvature, &self.last, None);
            }
        }
        space.solve(&mut self.solver, targets, proposed)
    }

    /// Passes on the points up to the first that a column outside the working set spoils.
    fn hand_over(&mut self, points: &Points, check: Option<Check>, visit: &Visit) -> Result<()> {
        let allowed = 0.01 * self.job.training.engine.settings.tolerance;
        let mut kkt = points.kkt.clone();
        if let Some(check) = &check {
            // Violators that will not go away are reported in `kkt`, rather than chased for ever.
            let passed = check.kkt.iter().take_while(|&&outside| outside <= allowed).count();
            kkt.truncate(if self.setbacks < 40 { passed } else { passed.max(1) });
            kkt.iter_mut().zip(&check.kkt).for_each(|(kkt, outside)| *kkt = kkt.max(*outside));
        }
        if !kkt.is_empty() {
            self.batches(points, &kkt)?.into_iter().try_for_each(|batch| visit(self.index, batch))?;
        }
        self.next += kkt.len();
        self.setbacks = if kkt.is_empty() { self.setbacks + 1 } else { 0 };
        let (slopes, intercepts) = points.get(kkt.len().min(points.kkt.len() - 1));
        (self.last, self.intercepts) = (slopes.to_vec(), intercepts.to_vec());
        match check {
            Some(check) if self.next < self.job.lambdas.len() => {
                self.regroup(&check.entries, points.get(points.kkt.len() - 1).0)
            }
            _ => Ok(()),
        }
    }

    /// The first points, as one batch for each γ.
    fn batches(&self, points: &Points, kkt: &[f64]) -> Result<Vec<Batch>> {
        let (training, count) = (self.job.training, kkt.len());
        let space = Space::new(training, &self.set);
        if !training.engine.is_least_squares() {
            let (outputs, all) = (training.engine.outputs, count * training.engine.outputs);
            let slopes = Solutions::new(&points.beta.columns(0, all).into_owned(), |at| space.predictor(at));
            let solutions = Solutions { intercepts: points.intercepts[..all].to_vec(), outputs, ..slopes };
            let (kkt, unexplained) = (kkt.to_vec(), points.unexplained[..count].to_vec());
            return Ok(vec![Batch { first: self.next, gamma: 0, solutions, kkt, unexplained }]);
        }
        let refit = |i: usize| Target {
            strength: Strength::default(),
            kkt_scale: training.kkt_scale(0.0),
            shared: false,
            allowed: Some(column(&points.beta, i).iter().map(|&beta| beta != 0.0).collect()),
        };
        let refits = match self.job.gammas.iter().any(|&gamma| gamma < 1.0) {
            true => {
                Some(space.solve(&mut space.solver(), &(0..count).map(refit).collect::<Vec<_>>(), None)?)
            }
            false => None,
        };
        let batch = |(index, &gamma): (usize, &f64)| {
            let (mut beta, mut gradient) =
                (points.beta.columns(0, count).into_owned(), points.gradient.columns(0, count).into_owned());
            let mut kkt = kkt.to_vec();
            if let Some(refits) = refits.as_ref().filter(|_| gamma < 1.0) {
                beta = beta * gamma + &refits.beta * (1.0 - gamma);
                gradient = gradient * gamma + &refits.gradient * (1.0 - gamma);
                kkt.iter_mut().zip(&refits.kkt).for_each(|(kkt, refit)| *kkt = kkt.max(*refit));
            }
            // ‖y − Zβ‖² = yᵀy − βᵀ(c + gradient)
            let explained = |i: usize| {
                inner(column(&beta, i), &space.linear) + inner(column(&beta, i), column(&gradient, i))
            };
            let unexplained = (0..count).map(|i| training.total - explained(i)).collect();
            let solutions = Solutions::new(&beta, |at| space.predictor(at));
            Batch { first: self.next, gamma: index, solutions, kkt, unexplained }
        };
        Ok(self.job.gammas.iter().enumerate().map(batch).collect())
    }

    /// Chooses the working set for the next batch from the l1 at which each predictor is expected to enter, and
    /// goes back to the last solution. The predictors in use there or at `end` stay.
    fn regroup(&mut self, entries: &[f32], end: &[f64]) -> Result<()> {
        let training = self.job.training;
        let l1 = self.upcoming().last().map_or(0.0, |&lambda| training.strength(self.job.alpha, lambda).l1);
        let (start, size) = (std::mem::take(&mut self.last), self.set.predictors.len());
        let is_used = |at: usize| (at..start.len()).step_by(size).any(|c| start[c] != 0.0 || end[c] != 0.0);
        let mut keep: Vec<bool> = (self.set.predictors.iter().enumerate())
            .map(|(at, &j)| self.setbacks > 0 || is_used(at) || training.is_forced(j))
            .collect();
        let mut wanted = vec![false; entries.len()];
        self.set.predictors.iter().zip(&keep).for_each(|(&j, &keep)| wanted[j] = keep);

        let (near, kept) =
            ((0.8 * l1 / training.l1_unit()) as f32, keep.iter().filter(|&&keep| keep).count());
        let mut candidates: Vec<usize> =
            (0..entries.len()).filter(|&j| entries[j] > near && !wanted[j]).collect();
        let certain = candidates.iter().filter(|&&j| entries[j] == f32::INFINITY).count();
        // Copying a long column costs more than a further pass over it.
        let least = if training.count < 2000 { 256 } else { (entries.len() / 16).clamp(64, 256) };
        let room = certain + if self.set.columns.sparse { 2000.max(4 * kept) } else { least.max(2 * kept) };
        if candidates.len() > room {
            candidates.select_nth_unstable_by(room, |&a, &b| entries[b].total_cmp(&entries[a]));
        }
        candidates.iter().take(room).for_each(|&j| wanted[j] = true);
        for (keep, &j) in keep.iter_mut().zip(&self.set.predictors) {
            *keep = std::mem::take(&mut wanted[j]);
        }
        let new: Vec<usize> = (0..entries.len()).filter(|&j| wanted[j]).collect();

        self.set.retain(&keep);
        self.set.extend(training, &new, self.sharing)?;
        for output in 0..training.engine.outputs {
            let kept = start[output * size..].iter().zip(&keep).filter(|(_, keep)| **keep);
            self.last.extend(kept.map(|(beta, _)| *beta).chain(new.iter().map(|_| 0.0)));
        }
        if training.engine.is_least_squares() {
            self.solver.retain(&keep);
            new.iter().for_each(|&j| self.solver.push(training.term(j), training.linear[j]));
            self.solver.move_to(Space::new(training, &self.set).curvature, &self.last, None);
        }
        Ok(())
    }
}
