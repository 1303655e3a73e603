//! Learns the system of a job: wires it, the store and the user to the run loop.

use std::sync::Arc;
use std::time::Instant;

use super::history::History;
use super::resolved::{Purpose, Source};
use super::{Event, Hooks, Invalid, Outside, Report, Resolved, Start, Status, advice};
use crate::automata::{Automaton, Model};
use crate::experiment::{Experiment, Outcome, Round};
use crate::format::dot;
use crate::learn::{Explain, LearnerName};
use crate::query::{Executor, Stop};
use crate::store::{self, Store};

impl Resolved {
    /// Learns until a model is accepted or something stops the run. The answers of a real system
    /// are kept in the `store`, which is opened only for such a one. The system is stopped on return.
    pub fn learn<'a>(
        &'a self,
        store: impl FnOnce() -> Result<Store, store::Error>,
        start: Start,
        hooks: &Hooks,
        outside: Outside<'a>,
    ) -> Result<Report, Invalid> {
        let Purpose::Learn { learner, from } = &self.purpose else {
            return Err(Invalid::at("against", "a check learns nothing"));
        };
        let (job, limits) = (&self.job, self.job.limits.start());
        self.notes.iter().for_each(|note| hooks.note(note.clone()));
        let mut pool = self.pool(outside.pool, hooks, &limits)?;
        let interface = pool.interface().clone();
        let identity = self.identity().filter(|_| !job.learn.no_cache);
        let (mut history, stored) = match (&identity, start) {
            (Some(identity), _) => {
                let (history, traces, evidence) =
                    History::open(store()?, start, &job.name, identity, &interface, hooks)?;
                (Some(history), Some((traces, evidence)))
            }
            (None, Start::Afresh | Start::Own { reuse: None, .. }) => (None, None),
            _ => {
                let message = "there is nothing to resume or reuse: only cached runs on real systems are stored";
                return Err(Invalid::at("", message));
            }
        };
        let started = Instant::now();
        let growth = advice::Growth {
            inputs: &interface.inputs,
            limits: &job.limits,
            hooks,
            warning: Default::default(),
        };
        let on_state = |way: &[_], states| growth.state(way, states);
        let mut executor = Executor::new(pool.as_mut()).watched(hooks.monitor.clone(), limits);
        if let Some((history, (traces, evidence))) = history.as_mut().zip(stored) {
            executor =
                executor.reporting(&on_state).journaled(&mut history.journal, traces, evidence);
        } else if job.learn.no_cache {
            executor = executor.uncached();
        }

        let mut last: Option<Arc<Model>> = None;
        let offered = |hypothesis: &Automaton, round: Round| {
            // Copying each of thousands of large hypotheses would cost more than learning them.
            let kept = last.as_ref().map_or(0, |model| model.automaton.states());
            let model = (kept < 256 || round.states > kept + kept / 16)
                .then(|| Arc::new(interface.model(hypothesis.to_static())));
            if identity.is_some() && model.is_some() {
                growth.hypothesis(hypothesis);
            }
            last = model.clone().or(last.take());
            (hooks.events)(Event::Hypothesis(round, model));
        };
        let events = hooks.events.clone();
        let explain: Explain = Arc::new(move |line| events(Event::Explanation(line.to_owned())));
        let experiment = Experiment {
            settings: &job.learn,
            standards: self.standards(outside.teacher),
            from: from.clone(),
            explain: job.learn.explain.then_some(explain),
            offered: Box::new(offered),
        };
        let prepared = match &self.source {
            // A learner that is named finds the words by queries, as in its paper.
            Source::Samples(samples) if job.learn.learner == LearnerName::Auto => {
                samples.reveal(&mut executor)
            }
            _ => executor.verify(),
        };
        let started_well = prepared.is_ok();
        let Outcome { model, sketch, mut findings, warnings, statistics } = match prepared {
            Ok(()) => experiment.run(&mut executor),
            Err(stop) => {
                drop(experiment);
                Outcome::stopped(stop, &executor)
            }
        };
        let answered = started_well && (executor.tree().len() > 1 || !findings.is_empty());
        let last = sketch.map(Arc::new).or(last);
        let last_fault = executor.last_fault().map(|fault| format!("the last fault: {fault}"));
        drop(executor);
        drop(pool);

        self.add_commands(&mut findings);
        let mut report = Report {
            status: Status::Done,
            error: model.as_ref().err().map(Stop::to_string),
            kind: interface.kind,
            states: last.as_ref().map(|model| model.automaton.states()),
            learner: *learner,
            statistics,
            seconds: started.elapsed().as_secs_f64(),
            witness: None,
            findings,
            warnings: growth.warning.into_inner().into_iter().collect(),
            run: None,
            dot: None,
        };
        match model {
            Ok(model) => {
                let model = model.canonical();
                // A system that stopped growing gave no cause for the warning.
                report.warnings = warnings;
                report.warnings.extend(advice::monotony(&model).filter(|_| identity.is_some()));
                (report.states, report.dot) =
                    (Some(model.automaton.states()), Some(dot::write(&model)));
            }
            Err(Stop::Violated { word, .. }) => {
                (report.status, report.witness) = (Status::Violated, Some(word))
            }
            Err(stop @ (Stop::Cancelled | Stop::Limit(_))) => {
                report.status = if matches!(stop, Stop::Cancelled) {
                    Status::Cancelled
                } else {
                    Status::Limited
                };
                report.warnings.extend(last_fault);
                report.dot = last.as_deref().map(dot::write_unfinished);
            }
            Err(_) => (report.status, report.states) = (Status::Failed, None),
        }
        if let Some(history) = history {
            history.close(&mut report, answered);
        }
        Ok(report)
    }
}
