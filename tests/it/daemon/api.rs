//! Jobs and models, as a program sees them.

use myhill::automata::{Kind, Model};
use myhill::daemon::json;
use myhill::daemon::proto::model_service_client::ModelServiceClient;
use myhill::daemon::proto::{self, JobSpec, JobState, get_model_response::Part};
use myhill::format::dot;
use prost::Message;
use serde_json::json;
use tonic::Code;

use super::gate::Gate;
use super::support::{connect, machine, refused, report, simulated, with};

#[tokio::test]
async fn a_job_is_created_once_listed_in_pages_and_deleted() {
    let gate = Gate::new();
    let daemon = gate.serve(&[]);
    let api = daemon.owner();
    let spec = |states| json::write(&simulated(&machine(Kind::Mealy, states))).unwrap();
    let first = api.request("once", spec(4)).await.unwrap();
    assert_eq!(api.request("once", spec(4)).await.unwrap(), first);
    refused(api.request("once", spec(5)).await, Code::AlreadyExists, "", "another spec");
    for _ in 0..4 {
        api.request("", spec(4)).await.unwrap();
    }
    let (page, token) = api.list(3, "").await.unwrap();
    assert_eq!(page, [5, 4, 3]);
    assert_eq!(api.list(2, &token).await.unwrap(), (vec![2, 1], String::new()));
    refused(api.list(-1, "").await, Code::InvalidArgument, "page_size", "negative");
    refused(api.list(1, "x").await, Code::InvalidArgument, "page_token", "token");

    assert_eq!(api.learned(5).await, dot::write(&machine(Kind::Mealy, 4)));
    assert_eq!(api.cancel(5).await.unwrap().state(), JobState::Finished);
    api.delete(5).await.unwrap();
    refused(api.dot(5).await, Code::NotFound, "", "no job 5");
    assert_eq!(api.request("", spec(4)).await.unwrap(), 6);
}

#[tokio::test]
async fn a_bad_request_names_its_field_and_the_daemon_goes_on() {
    let gate = Gate::new();
    let daemon = gate.serve(&[]);
    let api = daemon.owner();
    let good = simulated(&machine(Kind::Mealy, 3));
    let described = |more| {
        let config = json!({ "system": { "subprocess": { "command": ["cat"] } }, "inputs": [{ "send": "a" }] });
        json!({ "described": { "config": with(config, more) } })
    };
    for (spec, field, says) in [
        (json!({}), "subject", "no system"),
        (json!({ "simulated": { "dot": "digraph {\n->" } }), "simulated.dot", "line 2"),
        (json!({ "client": { "inputs": ["a", "a"] } }), "client.inputs[1]", "two inputs"),
        (json!({ "described": { "directory": "here" } }), "described.directory", "absolute"),
        (
            described(json!({ "outputs": { "rules": [{ "match": "(" }] } })),
            "described.config.outputs.rules[0].match",
            "",
        ),
        (
            described(json!({ "reply": { "length": { "size": 300 } } })),
            "described.config.reply.length.size",
            "300",
        ),
        (
            with(good.clone(), json!({ "learn": { "reset_cost": -1 } })),
            "learn.reset_cost",
            "above 0",
        ),
        (
            with(good.clone(), json!({ "learn": { "learner": "nlstar" } })),
            "learn.learner",
            "cannot learn",
        ),
        (with(good.clone(), json!({ "against": "x" })), "against", "line 1"),
        (
            with(
                good.clone(),
                json!({ "properties": [{ "never": { "inputs": ["x".repeat(99_999)] } }] }),
            ),
            "properties[0]",
            "xxx…",
        ),
    ] {
        refused(api.create(spec).await, Code::InvalidArgument, &format!("spec.{field}"), says);
    }
    let typed: JobSpec = json::write(&good).unwrap();
    let learn = Some(proto::Learn { oracles: vec![1, 99], ..Default::default() });
    refused(
        api.request("", JobSpec { learn, ..typed.clone() }).await,
        Code::InvalidArgument,
        "spec.learn.oracles[1]",
        "99",
    );
    let time = Some(prost_types::Duration { seconds: -1, nanos: 0 });
    let limits = Some(proto::Limits { time, ..Default::default() });
    refused(
        api.request("", JobSpec { limits, ..typed.clone() }).await,
        Code::InvalidArgument,
        "spec.limits.time",
        "negative",
    );
    let name = "x".repeat(65 << 20);
    refused(api.request("", JobSpec { name, ..typed }).await, Code::OutOfRange, "", "too large");

    // The bytes of a hello are no request for a job.
    let mut raw = tonic::client::Grpc::new(connect(&daemon.socket, None));
    raw.ready().await.unwrap();
    let hello = tonic::Request::new(proto::Hello { job_id: 1, ..Default::default() });
    let path = "/myhill.v1.JobService/CreateJob".parse().unwrap();
    let result =
        raw.unary::<_, proto::Job, _>(hello, path, tonic_prost::ProstCodec::default()).await;
    refused(result, Code::Internal, "", "CreateJobRequest.spec: invalid wire type");

    assert_eq!(api.create(good).await.unwrap(), 1);
    api.learned(1).await;
}

#[tokio::test]
async fn a_model_over_4_mib_comes_in_parts() {
    let gate = Gate::new();
    let daemon = gate.serve(&[]);
    let api = daemon.guest();
    let small = machine(Kind::Mealy, 40);
    let outputs = small.outputs.names().map(|name| name.to_owned() + &"é".repeat(20_000)).collect();
    let large = Model { outputs, ..small }.canonical();
    let id = api
        .create(with(simulated(&large), json!({ "learn": { "oracles": ["exact"] } })))
        .await
        .unwrap();
    assert!(api.learned(id).await == dot::write(&large));

    let mut model = proto::Model::default();
    for part in api.parts(id, proto::ModelFormat::Structured).await.unwrap() {
        let Part::Model(part) = part else { panic!() };
        model.merge(&*part.encode_to_vec()).unwrap();
    }
    assert!(model.encoded_len() > 4 << 20);
    assert_eq!(
        (model.kind(), model.unfinished, model.states.len()),
        (proto::Kind::Mealy, false, large.automaton.states())
    );
    assert_eq!(super::clients::counterexample(&model, &large), None);
}

#[tokio::test]
async fn jobs_queue_for_a_slot_and_for_a_system() {
    let gate = Gate::new();
    let other = gate.0.read("systems/counter.toml");
    gate.0.write("systems/other.toml", &other);
    let daemon = gate.serve(&["--max-jobs", "2"]);
    let api = daemon.owner();
    let state = async |id| api.get(id).await.unwrap().state();
    let small = simulated(&machine(Kind::Mealy, 3));

    let first = gate.held_job(&api).await;
    let same_system = api.create(Gate::spec()).await.unwrap();
    api.learned(api.create(small.clone()).await.unwrap()).await;
    assert_eq!(state(same_system).await, JobState::Queued);

    let second = api.create(json!({ "declared": "other" })).await.unwrap();
    gate.await_held();
    let no_slot = api.create(small).await.unwrap();
    assert_eq!(state(no_slot).await, JobState::Queued);
    refused(api.delete(first).await, Code::FailedPrecondition, "", "has not stopped");
    refused(api.dot(no_slot).await, Code::FailedPrecondition, "", "no model");
    assert!(api.dot(first).await.unwrap().contains("unfinished"));

    assert_eq!(api.cancel(second).await.unwrap().state(), JobState::Cancelled);
    api.learned(no_slot).await;
    assert_eq!(state(same_system).await, JobState::Queued);
    gate.open();
    assert_eq!(api.learned(first).await, api.learned(same_system).await);
}

#[tokio::test]
async fn two_jobs_never_share_a_serial_port() {
    let gate = Gate::new();
    let daemon = gate.serve(&[]);
    let api = daemon.owner();
    let flags = rustix::pty::OpenptFlags::RDWR | rustix::pty::OpenptFlags::NOCTTY;
    let device = rustix::pty::openpt(flags).unwrap();
    rustix::pty::grantpt(&device).and_then(|()| rustix::pty::unlockpt(&device)).unwrap();
    let port = rustix::pty::ptsname(&device, Vec::new()).unwrap().into_string().unwrap();
    std::os::unix::fs::symlink(&port, gate.0.path("alias")).unwrap();
    let on = |path: &str| {
        json!({ "described": { "directory": gate.0.path(""), "config": {
            "system": { "serial": { "path": path } },
            "inputs": [{ "send": "a" }],
            "reply": { "timeout": "2m" },
            "reset": { "steps": [{ "send": "reset", "expect": "ok" }] },
        } } })
    };
    let (first, second) =
        (api.create(on(&port)).await.unwrap(), api.create(on("alias")).await.unwrap());
    assert_eq!(api.get(second).await.unwrap().state(), JobState::Queued);
    api.cancel(first).await.unwrap();
    api.reaches(second, JobState::Running).await;
}

#[tokio::test]
async fn a_job_that_outgrows_its_tree_stops_alone_and_can_go_on() {
    let gate = Gate::new();
    let daemon = gate.serve(&["--max-observations", "200"]);
    let api = daemon.owner();
    let model = machine(Kind::Mealy, 30);
    let roomy = with(simulated(&model), json!({ "limits": { "observations": 1_000_000 } }));
    let (limited, free) =
        (api.create(simulated(&model)).await.unwrap(), api.create(roomy.clone()).await.unwrap());
    let job = api.reaches(limited, JobState::Limited).await;
    assert_eq!(report(&job).error(), "the limit on observations was reached");
    api.resume(limited, Some(roomy)).await.unwrap();
    assert_eq!(api.learned(limited).await, api.learned(free).await);
}

#[tokio::test]
async fn a_watcher_that_reads_nothing_holds_up_nothing() {
    let gate = Gate::new();
    let daemon = gate.serve(&[]);
    let talkative =
        json!({ "learn": { "learner": "lstar", "explain": true, "oracles": ["exact"] } });
    let job_id = daemon
        .owner()
        .create(with(simulated(&machine(Kind::Mealy, 150)), talkative))
        .await
        .unwrap();
    let mut idle =
        daemon.owner().0.watch_job(proto::WatchJobRequest { job_id }).await.unwrap().into_inner();
    daemon.owner().learned(job_id).await;
    let (mut last, mut remarks) = (None, 0);
    while let Some(update) = idle.message().await.unwrap() {
        (last, remarks) = (update.job, remarks + update.remarks.len());
    }
    assert_eq!(last.unwrap().state(), JobState::Finished);
    assert!(remarks > 0);
}

#[tokio::test]
async fn models_are_compared() {
    let gate = Gate::new();
    let daemon = gate.serve(&[]);
    let mut client = ModelServiceClient::new(connect(&daemon.socket, None));
    let old = "digraph { __start0 -> p; p -> q [label=\"a/0\"]; q -> p [label=\"a/1\"] }";
    let mut compare = async |new: &str| {
        let request = proto::CompareModelsRequest {
            old_dot: old.to_owned(),
            new_dot: new.to_owned(),
            kind: 0,
        };
        client.compare_models(request).await.map(tonic::Response::into_inner)
    };
    assert!(compare(&old.replace('q', "r")).await.unwrap().same);
    let diff = compare(&old.replace("a/1", "a/2")).await.unwrap();
    assert_eq!(diff.witness.unwrap().inputs, ["a", "a"]);
    let change = &diff.changes.unwrap().transitions[0];
    assert_eq!(
        (change.change(), change.new.as_ref().unwrap().output()),
        (proto::Change::Changed, "2")
    );
    refused(compare("digraph {").await, Code::InvalidArgument, "new_dot", "line 1");
}
