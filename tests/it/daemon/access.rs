//! Each refusal, against a daemon on loopback.

use std::os::unix::fs::PermissionsExt;

use myhill::automata::Kind;
use myhill::daemon::json;
use myhill::daemon::proto::JobState;
use rustix::process::Signal;
use serde_json::json;
use tonic::Code;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use super::clients::Stream;
use super::gate::Gate;
use super::support::{Api, connect, machine, refused, simulated, with};

#[tokio::test]
async fn tcp_needs_the_token_and_nothing_shows_it() {
    let gate = Gate::new();
    let daemon = gate.serve(&["--log", "trace"]);
    let token = daemon.token.clone();
    for path in ["state/token", "state/daemon.sock", "state/daemon"] {
        assert_eq!(gate.0.path(path).metadata().unwrap().permissions().mode() & 0o077, 0, "{path}");
    }
    for (given, says) in
        [(None, "authorization"), (Some(&token[1..]), "wrong"), (Some(&token[..63]), "wrong")]
    {
        refused(Api::new(&daemon.port, given).list(1, "").await, Code::Unauthenticated, "", says);
        let mut health = HealthClient::new(connect(&daemon.port, given));
        refused(health.check(HealthCheckRequest::default()).await, Code::Unauthenticated, "", says);
    }
    let mut health = HealthClient::new(connect(&daemon.port, Some(&token)));
    let service = "myhill.v1.JobService".to_owned();
    assert_eq!(
        health
            .check(HealthCheckRequest { service })
            .await
            .unwrap()
            .get_ref()
            .status()
            .as_str_name(),
        "SERVING"
    );

    let mut jobs = gate.0.command(&["jobs", "--daemon", &daemon.port, "--log", "trace"]);
    let output = jobs.env("MYHILL_TOKEN", &token).output().unwrap();
    assert!(output.status.success());
    daemon.stop(Signal::TERM);
    for log in [gate.0.read("daemon.log"), String::from_utf8(output.stderr).unwrap()] {
        assert!(log.contains("TRACE") && !log.contains(&token[..16]));
    }
    assert_eq!(gate.serve(&[]).token, token);
}

#[tokio::test]
async fn a_guest_describes_nothing_and_names_no_path() {
    let gate = Gate::new();
    gate.0.write("hidden.toml", &gate.0.read("systems/counter.toml"));
    gate.0.write("systems/secret.dot", "digraph { __start0 -> a; a [shape=doublecircle] }");
    let daemon = gate.serve(&[]);
    let guest = daemon.guest();
    let config = json!({ "system": { "subprocess": { "command": ["touch", "ran"] } }, "inputs": [{ "send": "a" }] });
    let described = json!({ "described": { "config": config, "directory": gate.0.path("") } });
    refused(
        guest.create(described.clone()).await,
        Code::PermissionDenied,
        "spec.described",
        "only the owner",
    );
    for name in ["../hidden", "./counter", "counter.toml", gate.0.path("hidden").to_str().unwrap()]
    {
        refused(
            guest.create(json!({ "declared": name })).await,
            Code::NotFound,
            "",
            "no declared system",
        );
    }
    for subject in [Gate::spec(), simulated(&machine(Kind::Mealy, 2))] {
        let properties =
            json!({ "properties": [{ "forbidden": gate.0.path("systems/secret.dot") }] });
        refused(
            guest.create(with(subject, properties)).await,
            Code::PermissionDenied,
            "spec.properties[0].forbidden",
            "file",
        );
    }

    // Nor does a resumed job become one that describes, even at the owner's wish.
    let id = guest.create(json!({ "client": { "inputs": ["a"] } })).await.unwrap();
    guest.cancel(id).await.unwrap();
    for api in [&guest, &daemon.owner()] {
        refused(
            api.resume(id, Some(described.clone())).await,
            Code::PermissionDenied,
            "spec.described",
            "only the owner",
        );
    }
    assert!(!gate.0.path("ran").exists());
}

#[tokio::test]
async fn a_guest_keeps_to_the_operators_limits() {
    let gate = Gate::new();
    let job = gate.0.read("systems/counter.toml");
    gate.0
        .write("systems/counter.toml", &format!("{job}limits = {{ inputs = 50, repeats.up = 9 }}"));
    let daemon = gate.serve(&["--max-time", "1h", "--max-states", "5"]);
    let guest = daemon.guest();
    for (more, field) in [
        (json!({ "learn": { "instances": 2 } }), "learn.instances"),
        (json!({ "limits": { "repeats": { "up": 10 } } }), "limits.repeats"),
        (json!({ "limits": { "inputs": 51 } }), "limits.inputs"),
        (json!({ "limits": { "time": "61m" } }), "limits.time"),
        (json!({ "limits": { "observations": u64::MAX } }), "limits.observations"),
    ] {
        refused(
            guest.create(with(Gate::spec(), more)).await,
            Code::PermissionDenied,
            &format!("spec.{field}"),
            "operator",
        );
    }
    for (spec, limit) in [
        (with(Gate::spec(), json!({ "limits": { "states": 5 } })), "inputs"),
        (simulated(&machine(Kind::Mealy, 20)), "states"),
    ] {
        let job = guest.reaches(guest.create(spec).await.unwrap(), JobState::Limited).await;
        assert!(job.error.contains(limit), "{job:?}");
    }
}

#[tokio::test]
async fn the_owners_jobs_do_not_exist_for_a_guest() {
    let gate = Gate::new();
    gate.open();
    let daemon = gate.serve(&[]);
    let (owner, guest) = (daemon.owner(), daemon.guest());
    let spec = || json::write(&Gate::spec()).unwrap();
    let stopped = owner.request("mine", spec()).await.unwrap();
    owner.learned(stopped).await;
    let waiting = owner.create(json!({ "client": { "inputs": ["a"] } })).await.unwrap();
    for id in [stopped, waiting, 99] {
        for result in [
            guest.get(id).await.map(drop),
            guest.until(id, |_| true).await.map(drop),
            guest.dot(id).await.map(drop),
            guest.cancel(id).await.map(drop),
            guest.resume(id, None).await,
            guest.delete(id).await,
            guest.create(with(Gate::spec(), json!({ "reuse": id }))).await.map(drop),
            Stream::system(&guest, id, 1).await.next().await.map(drop),
        ] {
            refused(result, Code::NotFound, "", &format!("there is no job {id}"));
        }
    }
    let own = guest.request("mine", spec()).await.unwrap();
    assert_eq!(guest.list(0, "").await.unwrap().0, [own]);
    assert_eq!(owner.list(0, "").await.unwrap().0, [own, waiting, stopped]);
    assert_eq!(owner.get(waiting).await.unwrap().state(), JobState::Waiting);
    guest.learned(own).await;
    refused(
        owner.create(with(Gate::spec(), json!({ "reuse": own }))).await,
        Code::FailedPrecondition,
        "",
        "not trusted",
    );
}

#[test]
fn tls_is_served_and_verified() {
    let gate = Gate::new();
    for name in ["daemon", "stranger"] {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        gate.0.write(&format!("{name}.pem"), &identity.cert.pem());
        gate.0.write(&format!("{name}.key"), &identity.signing_key.serialize_pem());
    }
    gate.0.write("secret", "\u{feff}open-sesame\r\n");
    let daemon = gate.serve(&[
        "--tls-cert",
        "daemon.pem",
        "--tls-key",
        "daemon.key",
        "--token-file",
        "secret",
    ]);
    let jobs = |more: &[&str], code| {
        gate.0.run(
            &[&["jobs", "--daemon", &daemon.port, "--token-file", "secret"], more].concat(),
            code,
        )
    };
    jobs(&["--tls-ca", "daemon.pem"], 0);
    jobs(&["--tls-ca", "stranger.pem"], 3).says(&["certificate"]);
    jobs(&[], 3).says(&["give --tls-ca"]);
}
