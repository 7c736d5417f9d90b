//! The course of every fitting command: check, read or stream, work, write.

use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use shrink_front::{Data, Error, Family, Job, Labels, Names, Outcome, Rows};
use shrink_io::{Input, Notice, Response, Roles, Schema, printable};

use crate::arguments::{Reading, Request};
use crate::input;
use crate::products::{Drawn, Plan};
use crate::progress::{Gauge, Progress};
use crate::terminal::{FLAGS, say};

pub fn run(request: Request) -> Result<()> {
    let roles = input::roles(&request);
    let job = Job::new(request.command, request.options.clone()).spelling(FLAGS);
    job.check_with(request.labels(&[]))?;
    let plan = Plan::new(&request, &job, roles.targets.len())?;
    request.threads.start()?;

    let progress = Progress::start();
    let gauge = progress.gauge.clone();
    let backend = request.options.open_backend().map_err(|error| error.named(&Names::default(), &FLAGS))?;
    let job = job.backend(backend).monitor(move |step| {
        gauge.set("fitting", step.done as u64, step.total as u64);
        ControlFlow::Continue(())
    });
    let input = input::open(&request.data.files, &progress.gauge, "reading")?;
    let mut notes = Vec::new();
    let work = Work { request: &request, job: &job, plan: &plan, gauge: &progress.gauge };
    let done = work.on(&input, &roles, &mut notes).and_then(|(outcome, drawn, schema)| {
        progress.gauge.set("writing", 0, 0);
        plan.write(&outcome, &drawn, &schema, &notes)?;
        Ok(outcome)
    });
    drop(progress);

    // How the file was read may explain a failure too.
    notes.iter().for_each(|note| say("note", note));
    let outcome = done?;
    for remark in outcome.remarks() {
        say(if remark.warning { "warning" } else { "note" }, &remark.text);
    }
    plan.print(&outcome)
}

struct Work<'a> {
    request: &'a Request,
    job: &'a Job,
    plan: &'a Plan<'a>,
    gauge: &'a Gauge,
}

impl Work<'_> {
    /// Streams the input or reads it whole, and does all that needs its rows.
    fn on(&self, input: &Input, roles: &Roles, notes: &mut Vec<String>) -> Result<(Outcome, Drawn, Schema)> {
        let reading = self.request.data.read;
        let may_stream = roles.targets.len() <= 1 && self.job.streams(self.request.labels(&[]));
        if reading == Reading::Stream && !may_stream {
            bail!(
                "this job needs all the rows at once, so it cannot use --read stream: only fit, cv and ridge stream, \
                 for one gaussian target, with random folds or --fold-column, and without --criteria, --nested or \
                 --out-of-fold"
            );
        }
        let streamed = input.stream(roles)?;
        if reading == Reading::Stream || (reading == Reading::Auto && may_stream && streamed.pays()) {
            let labels = if self.request.label.is_some() { Labels::Streamed } else { Labels::None };
            let done = streamed.run(|stream, schema| {
                self.check_offsets(schema)?;
                self.fit(&Data { rows: Rows::Stream(stream), names: Arc::new(Names::of(schema)), labels })
            });
            // Only the rows can show that there are more folds than a stream has room for.
            if !(reading == Reading::Auto && done.as_ref().is_err_and(needs_memory)) {
                let ((outcome, drawn), schema) = done?;
                notes.extend(self.notes(&schema));
                return Ok((outcome, drawn, schema));
            }
        }
        let mut dataset = streamed.read()?;
        notes.extend(self.notes(&dataset.schema));
        self.check_offsets(&dataset.schema)?;
        // The names may be millions, so they are moved.
        let features = std::mem::take(&mut dataset.schema.features);
        let names = Arc::new(Names { features, ..Names::of(&dataset.schema) });
        let problem = dataset.problem().map_err(|error| Error::from(error).named(&names, &FLAGS))?;
        let labels = self.request.labels(dataset.labels.as_deref().unwrap_or_default());
        self.gauge.set("fitting", 0, 0);
        let (outcome, drawn) = self.fit(&Data { rows: Rows::Memory(&problem), names, labels })?;
        drop(problem);
        Ok((outcome, drawn, dataset.schema))
    }

    fn check_offsets(&self, schema: &Schema) -> Result<()> {
        let given = schema.offset_columns.len();
        match &schema.response {
            Response::Classes { labels, .. } if self.request.options.family == Family::Multinomial => {
                ensure!(
                    given == 0 || given == labels.len(),
                    "--offset names {given} column(s), but needs one for each of the {} classes, in this order: {}",
                    labels.len(),
                    printable(&labels.join(", "))
                )
            }
            Response::Numbers(targets) if given == targets.len() => {}
            _ => ensure!(given <= 1, "--offset names {given} columns, but needs one, or one for each target"),
        }
        Ok(())
    }

    fn fit(&self, data: &Data) -> Result<(Outcome, Drawn)> {
        let outcome = self.job.run(data)?;
        self.gauge.set("drawing", 0, 0);
        let drawn = self.plan.draw(&outcome, data)?;
        Ok((outcome, drawn))
    }

    fn notes(&self, schema: &Schema) -> Vec<String> {
        let mut notes: Vec<String> = schema.notices.iter().map(Notice::to_string).collect();
        let has_dropped = schema.notices.iter().any(|notice| matches!(notice, Notice::DroppedRows { .. }));
        if self.request.options.out_of_fold && has_dropped {
            let note =
                "out_of_fold lists only the rows that were kept, in the file's order; y holds their targets";
            notes.push(note.to_owned());
        }
        notes
    }
}

fn needs_memory(error: &anyhow::Error) -> bool {
    let error = error.downcast_ref().and_then(Error::library);
    matches!(error, Some(shrink::Error::Unsupported(_) | shrink::Error::Memory { .. }))
}
