//! What only the daemon offers.

use myhill::automata::{Id, Input, Kind, Machine, State};
use myhill::daemon::proto::{self, JobState, ModelFormat, attach_request, attach_response};
use serde_json::json;
use tokio::task::JoinSet;
use tokio_stream::wrappers::UnboundedReceiverStream;

use crate::Table;
use crate::desk::{Desk, INPUTS, machine};
use crate::jobs::{in_process, simulated};
use crate::support::{Api, with};

/// A job that waits until a client attaches.
async fn waiting(api: &Api) -> u64 {
    let inputs = Vec::from_iter((0..INPUTS).map(|i| i.to_string()));
    api.create(json!({ "client": { "inputs": inputs } })).await.unwrap()
}

/// Is the system of a job until it has finished.
async fn play(mut api: Api, job_id: u64, batch_size: u32, machine: Machine) {
    let (outbox, requests) = tokio::sync::mpsc::unbounded_channel();
    let say = |turn, message| drop(outbox.send(proto::AttachRequest { turn, message }));
    let hello = proto::Hello { job_id, system: true, oracle: false, batch_size };
    say(0, Some(attach_request::Message::Hello(hello)));
    let mut inbox =
        api.0.attach(UnboundedReceiverStream::new(requests)).await.unwrap().into_inner();
    let mut state = State::INITIAL;
    let mut answer = |query: &proto::Query| {
        state = if query.reset { State::INITIAL } else { state };
        let step = |name: &String| {
            let (q, a) = (state, Input::new(name.parse().unwrap()));
            state = machine.target(q, a);
            machine.output(q, a).index().to_string()
        };
        proto::Answer { outputs: query.inputs.iter().map(step).collect(), ..Default::default() }
    };
    loop {
        let response = inbox.message().await.unwrap().unwrap();
        let answers = match response.message.unwrap() {
            attach_response::Message::Batch(batch) => {
                batch.queries.iter().map(&mut answer).collect()
            }
            attach_response::Message::Job(job) => {
                return assert_eq!(job.state(), JobState::Finished);
            }
            attach_response::Message::EquivalenceQuery(_) => unreachable!("it is no oracle"),
        };
        say(response.turn, Some(attach_request::Message::Answers(proto::Answers { answers })));
    }
}

/// A job with so many clients and watchers, each on a connection of its own.
fn attended(
    desk: &Desk,
    states: usize,
    batch: u32,
    clients: usize,
    watchers: usize,
) -> Option<f64> {
    let machine = machine(Kind::Mealy, states);
    desk.calls(async |api| {
        let (id, mut tasks) = (waiting(api).await, JoinSet::new());
        for _ in 0..watchers {
            let api = desk.daemon.owner();
            tasks.spawn(async move { drop(api.reaches(id, JobState::Finished).await) });
        }
        for _ in 0..clients {
            tasks.spawn(play(desk.daemon.owner(), id, batch, machine.clone()));
        }
        tasks.join_all().await
    })
}

pub fn rows(table: &Table) {
    let queue = |desk: &Desk, jobs| {
        for _ in 0..jobs {
            desk.runtime.block_on(waiting(&desk.api));
        }
    };
    table.row("daemon: create, get, cancel, delete", 500, "waiting jobs", |desk, jobs| {
        queue(desk, jobs);
        let grpc = desk.calls(async |api| {
            let id = waiting(api).await;
            api.get(id).await.unwrap();
            api.cancel(id).await.unwrap();
            api.delete(id).await.unwrap();
        });
        [None, None, grpc]
    });
    table.row("daemon: list", 500, "jobs", |desk, jobs| {
        queue(desk, jobs);
        let grpc = desk.calls(async |api| {
            let mut token = api.list(100, "").await.unwrap().1;
            while !token.is_empty() {
                token = api.list(100, &token).await.unwrap().1;
            }
        });
        [None, desk.command("jobs --daemon unix:", 0), grpc]
    });
    for (name, format) in [("DOT", ModelFormat::Dot), ("messages", ModelFormat::Structured)] {
        table.row(&format!("daemon: a model as {name}"), 300, "states", |desk, states| {
            let (_, dot) = desk.model("model.dot", machine(Kind::Mealy, states));
            let learn = json!({ "learn": { "learner": "kv", "oracles": ["exact"] } });
            let spec = with(json!({ "simulated": { "dot": dot } }), learn);
            let api = &desk.api;
            desk.runtime.block_on(async { api.learned(api.create(spec).await.unwrap()).await });
            [None, None, desk.calls(async |api| api.parts(1, format).await.unwrap())]
        });
    }
    for batch in [1, 32] {
        let name = format!("daemon: a client, batches of {batch}");
        table.row(&name, 30, "states", |desk, states| {
            let library = in_process(desk, &simulated(desk, Kind::Mealy, states), &json!({}));
            [library, None, attended(desk, states, batch, 1, 0)]
        });
    }
    table.row("daemon: many clients", 4, "clients", |desk, n| {
        [None, None, attended(desk, 30, 32, n, 0)]
    });
    table.row("daemon: many watchers", 20, "watchers", |desk, n| {
        [None, None, attended(desk, 30, 32, 1, n)]
    });
}
