//! One fault at each position of a short run. Every run must end, with the right model.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use myhill::automata::Kind;
use myhill::experiment::Experiment;
use myhill::format::dot;
use myhill::job::JobFile;
use myhill::query::{Executor, Limits};
use myhill::sul::Single;

const TIMEOUT: Duration = Duration::from_millis(200);

/// Runs mostly wait, so many go at once.
const WORKERS: usize = 16;

#[derive(Clone, Copy, Debug)]
enum Fault {
    Wrong,
    Late,
    Dropped,
    Closed,
}

/// A door, whose reply to line number `at`, of all connections and with the resets, has the fault.
fn serve(stream: TcpStream, lines: &AtomicUsize, (fault, at): (Fault, usize)) {
    let mut is_open = false;
    for line in BufReader::new(&stream).lines().map_while(Result::ok) {
        let mut reply = match &*line {
            "reset" => "ready\n",
            _ if is_open == (line == "open") => "no\n",
            _ => "ok\n",
        };
        is_open = line == "open";
        match (lines.fetch_add(1, Relaxed) == at).then_some(fault) {
            Some(Fault::Wrong) => reply = if reply == "ok\n" { "no\n" } else { "ok\n" },
            Some(Fault::Late) => thread::sleep(TIMEOUT * 5 / 4),
            Some(Fault::Dropped) => continue,
            Some(Fault::Closed) => return,
            None => {}
        }
        let _ = (&stream).write_all(reply.as_bytes());
    }
}

/// The model or what went wrong, and how many lines the server got.
fn learn(closed: &str, fault: (Fault, usize)) -> (Result<String, String>, usize) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let file: JobFile = toml::from_str(
        &format!(
            "inputs = ['open', 'close']\nsystem.tcp.address = '{address}'\n\
         reply = {{ timeout = '{TIMEOUT:?}', closed = '{closed}' }}\n\
         reset.steps = [{{ send = 'reset', expect = 'ready' }}]\nlearn = {{ seed = 1, LEARN }}"
        )
        .replace("LEARN", &std::env::var("LEARN").unwrap_or("oracles = ['w']".into())),
    )
    .unwrap();
    let job = file.into_job("door".into(), Path::new("."));
    let blueprint = job.blueprint().unwrap().unwrap();
    let (lines, done) = (&AtomicUsize::new(0), &AtomicBool::new(false));
    let outcome = thread::scope(|scope| {
        scope.spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !done.load(Relaxed)) {
                scope.spawn(move || serve(stream, lines, fault));
            }
        });
        let outcome = scope.spawn(|| {
            let sul = blueprint.sul(Kind::Mealy, 0, &job.limits.repeats, Default::default());
            let mut pool = Single { sul, interface: blueprint.interface(Kind::Mealy) };
            // A run that loops meets this limit.
            let limits = Limits { resets: Some(2000), inputs: Some(20_000), ..Limits::default() };
            let mut executor = Executor::new(&mut pool).watched(Default::default(), limits);
            Experiment::new(&job.learn).run(&mut executor)
        });
        let outcome = outcome.join();
        done.store(true, Relaxed);
        let _ = TcpStream::connect(address);
        outcome.unwrap()
    });
    let result = match outcome.model {
        Ok(model) if outcome.findings.is_empty() => Ok(dot::write(&model.canonical())),
        Ok(_) => Err(format!("{:?}", outcome.findings)),
        Err(stop) => Err(stop.to_string()),
    };
    (result, lines.load(Relaxed))
}

fn at_every_position(fault: Fault) {
    for closed in ["fault", "stay", "reopen"] {
        let (right, length) = learn(closed, (fault, usize::MAX));
        eprintln!("length {length}");
        assert!(right.as_ref().is_ok_and(|dot| dot.matches("/ok").count() == 2), "{right:?}");
        let failures = |first| {
            let results =
                (first..length).step_by(WORKERS).map(|at| (at, learn(closed, (fault, at)).0));
            Vec::from_iter(results.filter(|(_, result)| *result != right))
        };
        let failures: Vec<_> = thread::scope(|scope| {
            let workers = Vec::from_iter((0..WORKERS).map(|i| scope.spawn(move || failures(i))));
            workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
        });
        assert!(failures.is_empty(), "closed = {closed}: {failures:#?}");
    }
}

#[test]
fn a_wrong_reply() {
    at_every_position(Fault::Wrong);
}

#[test]
fn a_late_reply() {
    at_every_position(Fault::Late);
}

#[test]
fn a_dropped_reply() {
    at_every_position(Fault::Dropped);
}

#[test]
fn a_closed_connection() {
    at_every_position(Fault::Closed);
}
