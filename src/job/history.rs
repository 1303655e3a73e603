//! Which stored run a job continues, draws on, or begins.

use super::{Hooks, Invalid, Report, Status};
use crate::query::{Cost, Interface, Journal};
use crate::store::{self, Identity, Run, RunJournal, Store, Stored};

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

/// A run that is ready to take observations, and those that it has.
pub struct History {
    pub(super) journal: RunJournal,
    pub(super) stored: Stored,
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
    /// Opens or creates the run that `start` asks for.
    pub(super) fn open(
        store: Store,
        start: Start,
        job: &str,
        identity: &Identity,
        interface: &Interface,
        hooks: &Hooks,
    ) -> Result<Self, Invalid> {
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
        let mut stored = Stored::default();
        let mut resumed = None;
        if let Some(id) = earlier {
            let run = store.take(id)?;
            let same_inputs = same_system(&run, identity)?;
            let own = matches!(start, Start::Own { id: own, .. } if own == id);
            if own && !same_inputs {
                let message = format!("run {id} has other inputs; a new run can reuse its answers");
                return Err(Invalid::at("inputs", message));
            }
            stored = run.load(identity, interface)?;
            resumed = (own || same_inputs && start == Start::Resume).then_some(run);
            let answers = stored.tree.len() - 1;
            hooks.note(match resumed {
                Some(_) => format!("resuming run {id}, with {answers} answers"),
                None => format!("starting with {answers} answers of run {id}"),
            });
        }
        let is_resumed = resumed.is_some();
        let run = match (resumed, start) {
            (Some(run), _) => run,
            (None, Start::Own { id, .. }) => store.create_as(id, job, identity)?,
            (None, _) => store.create(job, identity)?,
        };
        let mut journal = run.journal(interface)?;
        if earlier.is_some() && !is_resumed {
            stored.backing = Cost::default();
            let copy: Vec<_> = stored.tree.observations().collect();
            (journal.append(&copy, stored.backing)).map_err(|error| Invalid::at("", error))?;
        }
        Ok(Self { journal, stored, store, resumed: is_resumed })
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

/// Fails, with the difference, if a run is of another system. Returns whether its inputs agree too.
fn same_system(run: &Run, identity: &Identity) -> Result<bool, Invalid> {
    let old = run.identity()?;
    if old.system == identity.system {
        return Ok(old.inputs == identity.inputs);
    }
    let only = |sign: &str, one: &str, other: &str| -> String {
        let lines = one.lines().filter(|line| other.lines().all(|other| other != *line));
        lines.map(|line| format!("\n  {sign} {}", line.trim())).collect()
    };
    let (was, is) =
        (only("was:", &old.system, &identity.system), only("now:", &identity.system, &old.system));
    let hint = if was.contains("was: kind =") { "\nGive the same --kind as then." } else { "" };
    Err(Invalid::at(
        "",
        format!(
            "run {} is of another system, so its answers do not hold:{was}{is}{hint}",
            run.id()
        ),
    ))
}
