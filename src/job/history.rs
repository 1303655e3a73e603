//! Which stored run a job continues, draws on, or begins.

use super::{Hooks, Invalid};
use crate::automata::Id;
use crate::query::{Cost, Interface, Journal, Node, Observation, Tree};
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
    pub(super) store: Store,
}

fn invalid(error: store::Error) -> Invalid {
    Invalid::at("", error)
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
                if let Ok(Some(id)) = unfinished(&store, job) {
                    hooks.note(format!("run {id} of this job is unfinished and is kept; --resume would go on with it"));
                }
                None
            }
            Start::Resume => {
                let nothing =
                    || Invalid::at("", format!("{job}: there is no unfinished run to resume"));
                Some(
                    unfinished(&store, job)
                        .map_err(invalid)?
                        .ok_or_else(nothing)?,
                )
            }
            Start::Reuse(id) => Some(id),
            Start::Own { id, reuse } => store.path(id).exists().then_some(id).or(reuse),
        };
        let create = || match start {
            Start::Own { id, .. } => store.create_as(id, job, identity),
            _ => store.create(job, identity),
        };
        let Some(id) = earlier else {
            let journal = create()
                .and_then(|run| run.journal(interface))
                .map_err(invalid)?;
            return Ok(Self {
                journal,
                stored: Stored::default(),
                store,
            });
        };
        let run = store.take(id).map_err(invalid)?;
        let same_inputs = same_system(&run, identity)?;
        let mut stored = run.load(identity, interface).map_err(invalid)?;
        let answers = stored.tree.len() - 1;
        let own = matches!(start, Start::Own { id: own, .. } if own == id);
        if own && !same_inputs {
            let message = format!("run {id} has other inputs; a new run can reuse its answers");
            return Err(Invalid::at("inputs", message));
        }
        if own || same_inputs && start == Start::Resume {
            hooks.note(format!("resuming run {id}, with {answers} answers"));
            return Ok(Self {
                journal: run.journal(interface).map_err(invalid)?,
                stored,
                store,
            });
        }
        let mut journal = create()
            .and_then(|run| run.journal(interface))
            .map_err(invalid)?;
        hooks.note(format!(
            "run {} starts with the {answers} answers of run {id} whose inputs are unchanged",
            journal.id()
        ));
        stored.backing = Cost::default();
        journal
            .append(&observations(&stored.tree), stored.backing)
            .map_err(|error| Invalid::at("", error))?;
        Ok(Self {
            journal,
            stored,
            store,
        })
    }
}

/// The newest unfinished run of a job that nobody is working on. A newer run that cannot be read
/// might be the one, so that is an error.
fn unfinished(store: &Store, job: &str) -> Result<Option<u64>, store::Error> {
    let mut locked = None;
    for id in store.ids()? {
        match store.info(id) {
            Err(store::Error {
                cause: store::Cause::Missing,
                ..
            }) => {}
            Err(error) => return Err(error),
            Ok(run) if run.job != job || run.finished => {}
            Ok(run) if run.running => locked = locked.or(Some(id)),
            Ok(_) => return Ok(Some(id)),
        }
    }
    locked.map_or(Ok(None), |id| {
        Err(store::Error {
            path: store.path(id),
            cause: store::Cause::Locked,
        })
    })
}

/// Fails, with the difference, if a run is of another system. Returns whether its inputs agree too.
fn same_system(run: &Run, identity: &Identity) -> Result<bool, Invalid> {
    let old = run.identity().map_err(invalid)?;
    if old.system == identity.system {
        return Ok(old.inputs == identity.inputs);
    }
    let only = |sign: &str, one: &str, other: &str| -> String {
        let lines = one
            .lines()
            .filter(|line| other.lines().all(|other| other != *line));
        lines
            .map(|line| format!("\n  {sign} {}", line.trim()))
            .collect()
    };
    let (was, is) = (
        only("was:", &old.system, &identity.system),
        only("now:", &identity.system, &old.system),
    );
    Err(Invalid::at(
        "",
        format!(
            "run {} is of another system, so its answers do not hold:{was}{is}",
            run.id()
        ),
    ))
}

/// Observations that build a tree with the same nodes.
fn observations(tree: &Tree) -> Vec<Observation> {
    let observation = |node: Node| Observation {
        edge: tree.parent(node),
        output: tree.output(node),
    };
    Node::range(tree.len()).map(observation).collect()
}
