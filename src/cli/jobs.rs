//! `myhill jobs`.

use indicatif::{HumanBytes, HumanCount};

use super::output::{print, print_json, printable, say};
use super::{Exit, Failure};
use crate::store::{RunInfo, Store};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List all runs, newest first (the default)
    List,
    /// Show one run
    Show { run: u64 },
    /// Remove runs, with their observations
    #[command(alias = "rm")]
    Remove {
        #[arg(required = true)]
        runs: Vec<u64>,
    },
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let store = Store::open_default().map_err(Failure::usage)?;
    match args.action.unwrap_or(Action::List) {
        Action::List => {
            let ids = store.ids().map_err(Failure::usage)?;
            let readable = |id| {
                store
                    .info(id)
                    .inspect_err(|error| say(&format!("warning: {error}")))
                    .ok()
            };
            let runs: Vec<RunInfo> = ids.into_iter().filter_map(readable).collect();
            if args.json {
                print_json(&runs)
            } else {
                print(table(&runs))
            }?;
        }
        Action::Show { run } => {
            let info = store.info(run).map_err(Failure::usage)?;
            let place = format!("stored in {}\n", store.path(run).display());
            if args.json {
                print_json(&info)
            } else {
                print(table(&[info]) + &printable(&place))
            }?;
        }
        Action::Remove { runs } => runs
            .into_iter()
            .try_for_each(|id| store.remove(id))
            .map_err(Failure::usage)?,
    }
    Ok(Exit::Done)
}

fn table(runs: &[RunInfo]) -> String {
    let row = |[id, status, started, states, answers, size, job]: [&str; 7]| {
        format!(
            "{id:>5}  {status:<10}  {started:<20}  {states:>6}  {answers:>10}  {size:>10}  {job}\n"
        )
    };
    let mut text = row([
        "RUN", "STATUS", "STARTED", "STATES", "ANSWERS", "SIZE", "JOB",
    ]);
    for run in runs {
        let status = match (run.running, run.finished) {
            (true, _) => "running",
            (_, true) => "finished",
            _ => "unfinished",
        };
        let states = run
            .states
            .map_or("-".to_owned(), |states| states.to_string());
        let (answers, size) = (
            HumanCount(run.observations).to_string(),
            HumanBytes(run.bytes).to_string(),
        );
        text += &row([
            &run.id.to_string(),
            status,
            &run.started,
            &states,
            &answers,
            &size,
            &printable(&run.job),
        ]);
    }
    text + &format!(
        "{} in all\n",
        HumanBytes(runs.iter().map(|run| run.bytes).sum())
    )
}
