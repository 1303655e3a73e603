//! One fault at each position of a short run. Every run must end, with the right model.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use myhill::Rng;
use myhill::automata::Kind;
use myhill::experiment::Experiment;
use myhill::format::dot;
use myhill::job::JobFile;
use myhill::query::{Executor, Limits};
use myhill::sul::Single;
use rand::{RngExt, SeedableRng};

const TIMEOUT: Duration = Duration::from_millis(200);

/// Runs mostly wait, so many go at once.
const AT_ONCE: usize = 32;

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
fn learn(settings: &str, fault: (Fault, usize)) -> (Result<String, String>, usize) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let file: JobFile = toml::from_str(&format!(
        "inputs = ['open', 'close']\nsystem.tcp.address = '{address}'\n\
         reply.timeout = '{TIMEOUT:?}'\nreset.steps = [{{ send = 'reset', expect = 'ready' }}]\n\
         {settings}"
    ))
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

/// Injects the fault at each of the positions that `choose` takes from a run of some length.
fn inject(fault: Fault, settings: &str, choose: impl FnOnce(usize) -> Vec<usize>) {
    let (right, length) = learn(settings, (fault, usize::MAX));
    assert!(right.as_ref().is_ok_and(|dot| dot.matches("/ok").count() == 2), "{right:?}");
    for positions in choose(length).chunks(AT_ONCE) {
        thread::scope(|scope| {
            for (&at, right) in positions.iter().zip(std::iter::repeat(&right)) {
                scope.spawn(move || {
                    let (result, lines) = learn(settings, (fault, at));
                    assert!(
                        result == *right && lines > at,
                        "at {at}, with\n{settings}\n{result:?}"
                    );
                });
            }
        });
    }
}

fn at_every_position(fault: Fault) {
    let mut rng = Rng::seed_from_u64(fault as u64);
    for closed in ["fault", "stay", "reopen"] {
        let closed = format!("reply.closed = '{closed}'");
        inject(fault, &format!("{closed}\nlearn.oracles = ['w']"), |n| (0..n).collect());
        // The default tests make a run forty times as long, so it gets a sample.
        let sample = |n| (0..8).map(|_| rng.random_range(0..n)).collect();
        inject(fault, &format!("{closed}\nlearn.effort = 0.01"), sample);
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
