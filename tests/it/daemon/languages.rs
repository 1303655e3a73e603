//! The API from outside Rust.

use std::process::Command;

use myhill::format::dot;

use super::gate::Gate;

/// Runs a program at the root of the repository, and returns what it printed.
fn output(command: &mut Command) -> String {
    let output = command.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Runs an example client as the owner and as a guest.
fn learns(program: &str, script: &str, states: usize) {
    let gate = Gate::new();
    let daemon = gate.serve(&[]);
    for address in [&daemon.socket, &daemon.port] {
        let mut client = Command::new(program);
        let printed = output(client.args([script, address]).env("MYHILL_TOKEN", &daemon.token));
        assert_eq!(dot::read(&printed, &Default::default()).unwrap().automaton.states(), states);
    }
}

#[test]
#[ignore = "needs python3 with grpcio-tools"]
fn the_python_client_learns_a_queue() {
    // The sequences of up to two out of two values.
    learns("python3", "examples/client-python/learn.py", 7);
}

#[test]
#[ignore = "needs node with @grpc/grpc-js and @grpc/proto-loader"]
fn the_node_client_learns_a_set() {
    // The ordered subsets of two values.
    learns("node", "examples/client-node/learn.js", 5);
}

#[test]
#[ignore = "needs grpcurl"]
fn grpcurl_works_by_reflection() {
    let gate = Gate::new();
    gate.open();
    let daemon = gate.serve(&[]);
    let socket = daemon.socket.replace("unix:", "unix://");
    let call = |data, method| {
        output(Command::new("grpcurl").args(["-plaintext", "-d", data, &socket, method]))
    };
    assert!(call("{}", "grpc.health.v1.Health/Check").contains("SERVING"));
    call(
        r#"{"spec": {"declared": "counter", "limits": {"time": "60.5s"}}}"#,
        "myhill.v1.JobService/CreateJob",
    );
    assert!(
        call(r#"{"job_id": 1}"#, "myhill.v1.JobService/WatchJob").contains("JOB_STATE_FINISHED")
    );
}
