//! Redis behind a loopback proxy that makes a share of its replies wrong, late or dropped.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use myhill::Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::support::{Desk, End, REDIS, Score};

const TIMEOUT: Duration = Duration::from_millis(50);
const WRONG: [&str; 4] = ["+OK\r\n", ":1\r\n", "$-1\r\n", "-ERR garbage\r\n"];
/// These runs mostly wait, so several go side by side.
const AT_ONCE: usize = 8;

/// Reads one RESP value.
fn read_reply(server: &mut impl BufRead, reply: &mut Vec<u8>) -> io::Result<()> {
    let mut line = String::new();
    server.read_line(&mut line)?;
    reply.extend(line.as_bytes());
    let (tag, rest) = line.split_at_checked(1).ok_or(io::ErrorKind::UnexpectedEof)?;
    match (tag, rest.trim().parse::<u64>()) {
        ("$", Ok(length)) => server.by_ref().take(length + 2).read_to_end(reply).map(drop),
        ("*", Ok(items)) => (0..items).try_for_each(|_| read_reply(server, reply)),
        _ => Ok(()),
    }
}

fn relay(client: &TcpStream, redis: SocketAddr, rate: f64, mut rng: Rng) -> io::Result<()> {
    let server = TcpStream::connect(redis)?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    thread::scope(|scope| {
        scope.spawn(|| {
            let _ = io::copy(&mut &*client, &mut &server);
            server.shutdown(Shutdown::Both)
        });
        let (mut replies, mut client) = (BufReader::new(&server), client);
        loop {
            let mut reply = Vec::new();
            read_reply(&mut replies, &mut reply)?;
            match rng.random_bool(rate).then(|| rng.random_range(0..3)) {
                Some(0) => reply = WRONG.choose(&mut rng).unwrap().as_bytes().into(),
                Some(1) => thread::sleep(TIMEOUT.mul_f64(1.2)),
                Some(_) => continue,
                None => {}
            }
            client.write_all(&reply)?;
        }
    })
}

/// The example's job for a server at `address`.
fn job(address: SocketAddr) -> String {
    let mut job: toml::Table = REDIS.parse().unwrap();
    job.remove("server");
    let table = job["system"]["tcp"].as_table_mut().unwrap();
    table.insert("address".into(), address.to_string().into());
    let table = job["reply"].as_table_mut().unwrap();
    table.insert("timeout".into(), format!("{TIMEOUT:?}").into());
    job.to_string()
}

fn learn(rate: f64, seed: u64) -> Value {
    let bind = || TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = bind();
    let (address, redis) = (proxy.local_addr().unwrap(), bind().local_addr().unwrap());
    let desk = Desk::new(&job(address));
    let mut server = Command::new("redis-server")
        .args(["--bind", "127.0.0.1", "--save", "", "--port"])
        .arg(redis.port().to_string())
        .current_dir(desk.path(""))
        .stdout(Stdio::null())
        .spawn()
        .expect("redis-server is installed");
    while TcpStream::connect(redis).is_err() {
        assert!(server.try_wait().unwrap().is_none(), "redis-server ended");
        thread::sleep(Duration::from_millis(10));
    }
    let done = AtomicBool::new(false);
    let report = thread::scope(|scope| {
        scope.spawn(|| {
            let mut rng = Rng::seed_from_u64(seed);
            for client in proxy.incoming().flatten().take_while(|_| !done.load(Relaxed)) {
                let rng = Rng::from_rng(&mut rng);
                scope.spawn(move || relay(&client, redis, rate, rng));
            }
        });
        let report = desk.learn(&["--seed", &seed.to_string()]);
        done.store(true, Relaxed);
        TcpStream::connect(address).unwrap();
        report
    });
    server.kill().unwrap();
    server.wait().unwrap();
    report
}

fn reports(rate: f64, runs: u64) -> Vec<Value> {
    let seeds: Vec<u64> = (0..runs).collect();
    let together = |seeds: &[u64]| {
        let start = |&seed| thread::spawn(move || learn(rate, seed));
        let runs: Vec<_> = seeds.iter().map(start).collect();
        runs.into_iter().map(|run| run.join().unwrap())
    };
    seeds.chunks(AT_ONCE).flat_map(together).collect()
}

pub fn run(runs: u64) {
    let right = Desk::new(REDIS).learn(&["--oracle", "walk,wp"]);
    let cost = |run: &Value| run["resets"].as_f64().unwrap() + run["inputs"].as_f64().unwrap();
    let clean = reports(0.0, runs);
    for every in [500, 50] {
        let judge = |(run, usual): (Value, &Value)| {
            let end = match run["dot"].as_str() {
                None => End::Stopped,
                Some(dot) if dot == right["dot"] => End::Right,
                Some(dot) if dot.contains("garbage") => End::Polluted,
                _ if run["states"].as_u64() < right["states"].as_u64() => End::Incomplete,
                _ => End::Polluted,
            };
            if end != End::Right {
                eprintln!("1 in {every}: {end:?} {}", run["error"]);
            }
            (end, cost(&run) / cost(usual))
        };
        let noisy = reports(1.0 / f64::from(every), runs).into_iter();
        let score = Score(noisy.zip(&clean).map(judge).collect());
        println!("1 in {every}: {score}");
    }
}
