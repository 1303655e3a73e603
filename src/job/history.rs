//! Which stored run a job continues, draws on, or begins.

use super::{Hooks, Invalid, Report, Status};
use crate::adapters::{Renaming, renaming};
use crate::query::Evidence;
use crate::store::{self, Entry, Identity, Run, RunJournal, Store};
use crate::sul::Interface;
use crate::traces::{Journal, Traces};

/// What a run starts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// Nothing.
    #[default]
    Afresh,
    /// The latest unfinished run of the same job file.
    Resume,
    /// The observations of that run, in a new one.
    Reuse(u64),
    /// A run whose number the caller chooses.
    Own {
        /// The number. The run is created if it is not there.
        id: u64,
        /// The run whose observations a new one starts with.
        reuse: Option<u64>,
    },
}

/// A run that is ready to take traces.
pub(super) struct History {
    pub journal: RunJournal,
    store: Store,
    /// Whether the run held answers before this process took it up.
    resumed: bool,
}

impl From<store::Error> for Invalid {
    fn from(error: store::Error) -> Self {
        Self::at("", error)
    }
}

impl History {
    /// Opens or creates the run that `start` asks for, and gives what it starts from.
    pub(super) fn open(
        store: Store,
        start: Start,
        job: &str,
        identity: &Identity,
        interface: &Interface,
        hooks: &Hooks,
    ) -> Result<(Self, Traces, Evidence), Invalid> {
        let earlier = match start {
            Start::Afresh => {
                if let (Some(id), _) = unfinished(&store, job)? {
                    hooks.note(format!(
                        "run {id} of this job is unfinished and is kept; --resume would go on with it"
                    ));
                }
                None
            }
            Start::Resume => Some(resumable(&store, job, hooks)?),
            Start::Reuse(id) => Some(id),
            Start::Own { id, reuse } => store.path(id).exists().then_some(id).or(reuse),
        };
        let earlier = earlier.map(|id| store.take(id)).transpose()?;
        let mut renaming = None;
        if let Some(run) = &earlier {
            let (id, old) = (run.id(), run.identity()?);
            renaming = same_system(id, &old.system, &identity.system)?;
            let own = matches!(start, Start::Own { id: own, .. } if own == id);
            if own && old != *identity {
                let (key, what) = if old.inputs == identity.inputs {
                    ("", "names")
                } else {
                    ("inputs", "inputs")
                };
                let message = format!("run {id} has other {what}; a new run can reuse its answers");
                return Err(Invalid::at(key, message));
            } else if own || old == *identity && start == Start::Resume {
                let (traces, evidence) = (run.traces(interface)?, run.evidence()?);
                hooks.note(format!("resuming run {id}, with {} answers", traces.tree().len() - 1));
                let journal = earlier.expect("it was just read").journal(interface)?;
                return Ok((Self { journal, store, resumed: true }, traces, evidence));
            }
        }
        let run = match start {
            Start::Own { id, .. } => store.create_as(id, job, identity)?,
            _ => store.create(job, identity)?,
        };
        let (mut traces, mut journal) = (Traces::new(interface), run.journal(interface)?);
        let copied = earlier
            .map(|run| copy(&run, identity, interface, renaming, &mut traces, &mut journal, hooks));
        if let Some(Err(error)) = copied {
            let id = journal.id();
            // A run with half of another's answers is of no use, and the other is still there.
            let _ = journal.close(false, None).and_then(|()| store.remove(id));
            return Err(error.into());
        }
        Ok((Self { journal, store, resumed: false }, traces, Evidence::default()))
    }

    /// Ends the stored run. A new one is kept only if it has `answered` anything of its own.
    pub(super) fn close(self, report: &mut Report, answered: bool) {
        let id = self.journal.id();
        let finished = matches!(report.status, Status::Done | Status::Violated);
        let mut closed = self.journal.close(finished, report.states);
        if answered || self.resumed {
            report.run = Some(id);
        } else {
            closed = self.store.remove(id);
        }
        if let Err(error) = closed
            && report.error != Some(error.to_string())
        {
            let warning = format!("the last answers were not stored: {error}");
            report.warnings.push(warning);
        }
        if finished && let Err(error) = self.store.prune() {
            tracing::warn!("old runs were not removed: {error}");
        }
    }
}

/// The run that `--resume` takes. Newer ones that cannot be read are passed over, and named.
fn resumable(store: &Store, job: &str, hooks: &Hooks) -> Result<u64, Invalid> {
    let (id, obstacles) = unfinished(store, job)?;
    let obstacles = obstacles.iter();
    let Some(id) = id else {
        let reasons: String = obstacles.map(|error| format!("\n  {error}")).collect();
        let message = format!("{job}: there is no unfinished run to resume{reasons}");
        return Err(Invalid::at("", message));
    };
    obstacles.for_each(|error| hooks.note(format!("passing over {error}")));
    Ok(id)
}

/// The newest unfinished run of a job that nobody is working on, and what is wrong with the newer
/// ones.
fn unfinished(store: &Store, job: &str) -> Result<(Option<u64>, Vec<store::Error>), store::Error> {
    let mut obstacles = Vec::new();
    for id in store.unfinished(job)? {
        match store.info(id) {
            Err(error) if matches!(error.cause, store::Cause::Missing) => {}
            Err(error) => obstacles.push(error),
            Ok(run) if run.running => {
                obstacles.push(store::Error { path: store.path(id), cause: store::Cause::Locked })
            }
            Ok(_) => return Ok((Some(id), obstacles)),
        }
    }
    Ok((None, obstacles))
}

/// Starts a new run's traces and journal with what still holds of an earlier run.
fn copy(
    run: &Run,
    identity: &Identity,
    interface: &Interface,
    renaming: Option<Renaming>,
    traces: &mut Traces,
    journal: &mut RunJournal,
    hooks: &Hooks,
) -> Result<(), store::Error> {
    let rename = |name: &str| renaming.as_ref().map_or_else(|| name.to_owned(), |r| r.apply(name));
    run.replay(identity, interface, rename, &mut |entry| {
        // A journal that has failed says so again at the run's first answer.
        let _ = match &entry {
            Entry::Segment(segment) => journal.append(segment, Evidence::default()),
            Entry::Occurrence(occurrence) => journal.append_occurrence(occurrence),
        };
        entry.record(traces);
    })?;
    hooks.note(format!("starting with {} answers of run {}", traces.tree().len() - 1, run.id()));
    Ok(())
}

/// Fails, with the difference, if run `id` is of another system. Returns what has been renamed since.
fn same_system(id: u64, old: &str, new: &str) -> Result<Option<Renaming>, Invalid> {
    if old == new {
        return Ok(None);
    } else if let Some(renaming) = renaming(old, new) {
        return Ok(Some(renaming));
    }
    let only = |sign: &str, one: &str, other: &str| -> String {
        let lines = one.lines().filter(|line| other.lines().all(|other| other != *line));
        lines.map(|line| format!("\n  {sign} {}", line.trim())).collect()
    };
    let (was, is) = (only("was:", old, new), only("now:", new, old));
    let hint = if was.contains("was: kind =") { "\nGive the same --kind as then." } else { "" };
    let message =
        format!("run {id} is of another system, so its answers do not hold:{was}{is}{hint}");
    Err(Invalid::at("", message))
}
