//! Jobs outlive the daemon.

use myhill::automata::Kind;
use myhill::daemon::proto::{self, JobState};
use rustix::process::Signal;
use serde_json::json;
use tonic::Code;

use super::gate::Gate;
use super::support::{machine, refused, report, simulated, with};

#[tokio::test]
async fn after_sigkill_every_job_is_known_and_the_unfinished_go_on() {
    let gate = Gate::new();
    let daemon = gate.serve(&["--max-jobs", "1"]);
    let api = daemon.owner();
    let small = simulated(&machine(Kind::Dfa, 6));
    let finished = api.create(small.clone()).await.unwrap();
    let finished = api.reaches(finished, JobState::Finished).await;
    let running = gate.held_job(&api).await;
    let (queued, cancelled) =
        (api.create(small.clone()).await.unwrap(), api.create(small).await.unwrap());
    api.cancel(cancelled).await.unwrap();
    let store = myhill::store::Store::open(gate.0.path("state/daemon/owner")).unwrap();
    while store.info(running).unwrap().observations == 0 {
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    daemon.stop(Signal::KILL);

    gate.open();
    let daemon = gate.serve(&[]);
    let api = daemon.owner();
    assert_eq!(api.get(finished.id).await.unwrap(), finished);
    assert_eq!(api.get(cancelled).await.unwrap().state(), JobState::Cancelled);
    assert_eq!(api.learned(queued).await, api.dot(finished.id).await.unwrap());
    assert_eq!(api.learned(running).await, gate.model());
    let mut watch = api
        .0
        .clone()
        .watch_job(proto::WatchJobRequest { job_id: running })
        .await
        .unwrap()
        .into_inner();
    let remarks = format!("{:?}", watch.message().await.unwrap().unwrap().remarks);
    assert!(remarks.contains("resuming") && !remarks.contains("with 0 answers"), "{remarks}");
}

#[tokio::test(flavor = "multi_thread")]
async fn sigterm_drains_and_counts_as_no_crash() {
    let gate = Gate::new();
    let mut daemon = gate.serve(&[]);
    let id = gate.held_job(&daemon.owner()).await;
    for _ in 0..3 {
        let mut watch = daemon
            .owner()
            .0
            .watch_job(proto::WatchJobRequest { job_id: id })
            .await
            .unwrap()
            .into_inner();
        assert!(daemon.stop(Signal::TERM).success());
        assert!(!gate.0.path("state/daemon.sock").exists());
        let end = loop {
            if let end @ (Err(_) | Ok(None)) = watch.message().await {
                break end;
            }
        };
        refused(end, Code::Unavailable, "", "stopping");
        daemon = gate.serve(&[]);
        gate.await_held();
    }
    gate.open();
    assert_eq!(daemon.owner().learned(id).await, gate.model());
}

#[tokio::test]
async fn a_job_that_ran_in_three_crashes_is_given_up() {
    let gate = Gate::new();
    let mut daemon = gate.serve(&[]);
    let suspect = daemon.owner().create(Gate::spec()).await.unwrap();
    let bystander = daemon.owner().create(Gate::spec()).await.unwrap();
    for _ in 0..3 {
        gate.await_held();
        assert_eq!(daemon.owner().get(suspect).await.unwrap().state(), JobState::Running);
        daemon.stop(Signal::KILL);
        daemon = gate.serve(&[]);
    }
    let api = daemon.owner();
    assert!(api.reaches(suspect, JobState::Failed).await.error.contains("3 crashes"));
    refused(api.resume(suspect, None).await, Code::FailedPrecondition, "", "3 crashes");
    gate.open();
    let heir = api.create(with(Gate::spec(), json!({ "reuse": suspect }))).await.unwrap();
    assert_eq!(api.learned(bystander).await, api.learned(heir).await);
}

#[tokio::test]
async fn a_system_that_was_redefined_does_not_inherit_answers() {
    let gate = Gate::new();
    let daemon = gate.serve(&[]);
    let id = gate.held_job(&daemon.owner()).await;
    let job = daemon.owner().cancel(id).await.unwrap();
    assert!(job.answers_kept && report(&job).inputs > 0);
    drop(daemon);

    let old = gate.0.read("systems/counter.toml");
    gate.0.write("systems/counter.toml", &old.replace("counter.sh", "other.sh"));
    let daemon = gate.serve(&[]);
    daemon.owner().resume(id, None).await.unwrap();
    let job = daemon.owner().reaches(id, JobState::Refused).await;
    assert!(job.answers_kept && job.error.contains("other.sh"), "{job:?}");

    // A guest is not shown the difference, which quotes the operator's files.
    gate.0.write("systems/other.toml", &old);
    drop(daemon);
    let daemon = gate.serve(&[]);
    let guest = daemon.guest();
    gate.open();
    let id = guest.create(json!({ "declared": "other" })).await.unwrap();
    guest.learned(id).await;
    let id = guest.create(with(Gate::spec(), json!({ "reuse": id }))).await.unwrap();
    let error = guest.reaches(id, JobState::Refused).await.error;
    assert!(error.contains("another system") && !error.contains(".sh"), "{error}");
}
