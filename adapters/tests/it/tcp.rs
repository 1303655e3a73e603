//! Servers on loopback.

use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use myhill_core::automata::Kind;

use crate::support::{
    System, assert_mentions, blueprint, decorated, lines, name, say, serve, sleep,
};

/// Greets, numbers each line, and hangs up after `quit`.
fn counter(stream: TcpStream) {
    say(&stream, "hello\n");
    for (index, line) in lines(&stream).enumerate() {
        say(&stream, format!("{index}\n"));
        if line == "quit" {
            break;
        }
    }
}

#[test]
fn a_closed_connection_means_what_the_job_says() {
    let server = serve(counter);
    let job = |closed| {
        format!("inputs = ['a', 'quit']\n{server}[reply]\ngreeting = 'hel+o'\nclosed = '{closed}'")
    };
    let mut system = System::new(&job("stay"));
    assert_eq!(system.reset(false), "hello");
    assert_eq!(system.ask("a quit a a"), ["0", "1", "CLOSED"]);
    assert_eq!(system.step("a"), "CLOSED");
    assert_eq!(system.ask("a"), ["0"]);
    assert_eq!(System::new(&job("reopen")).ask("quit a a"), ["0", "CLOSED", "0"]);
    assert_mentions(
        &System::new(&job("fault")).fault("quit a"),
        &["127.0.0.1:", "closed", "input a"],
    );
    for (closed, is_final) in [("stay", true), ("reopen", false)] {
        let mut system = decorated(&job(closed), Kind::Mealy, &[]);
        assert_eq!(system.run("quit a").is_final, is_final);
        assert_eq!(system.interface.finals.len(), usize::from(is_final));
    }
}

#[test]
fn a_host_may_go_by_name() {
    let server = serve(counter).replace("127.0.0.1", "localhost");
    assert_eq!(
        System::new(&format!("inputs = ['a']\n{server}[reply]\ngreeting = ''")).ask("a"),
        ["0"]
    );
}

#[test]
fn a_refused_connection_names_the_address() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let message =
        System::new(&format!("inputs = ['a']\nsystem.tcp.address = '{address}'")).fault("");
    assert_mentions(&message, &[&address, "while starting", "refused"]);
}

#[test]
fn a_connection_is_over_before_the_next_begins() {
    let busy = Arc::new(AtomicBool::new(false));
    let server = serve(move |stream| {
        let answer = if busy.swap(true, Ordering::SeqCst) { "busy\n" } else { "ok\n" };
        lines(&stream).for_each(|_| say(&stream, answer));
        sleep(10);
        busy.store(false, Ordering::SeqCst);
    });
    let mut system = System::new(&format!("inputs = ['a']\n{server}"));
    for _ in 0..3 {
        assert_eq!(system.ask("a"), ["ok"]);
        system.reset(true);
    }
}

#[test]
fn a_server_need_not_close_its_side() {
    let kept = Arc::new(Mutex::new(Vec::new()));
    let server = serve(move |stream| {
        lines(&stream).for_each(|_| say(&stream, "ok\n"));
        kept.lock().unwrap().push(stream);
    });
    let mut system = System::new(&format!("inputs = ['a']\n{server}[reply]\ntimeout = '500ms'"));
    for _ in 0..3 {
        assert_eq!(system.ask("a"), ["ok"]);
    }
}

#[test]
fn each_copy_has_its_address() {
    let address = |name: &'static str| {
        let server = serve(move |stream| lines(&stream).for_each(|_| say(&stream, name)));
        server.split('\'').nth(1).unwrap().to_owned()
    };
    let blueprint = blueprint(&format!(
        "inputs = ['a']\nsystem.tcp.addresses = {:?}",
        [address("0\n"), address("1\n")]
    ));
    for copy in 0..2 {
        let mut sul = blueprint.probe(copy, Default::default());
        sul.reset().unwrap();
        assert_eq!(name(sul.step("a").unwrap().symbol), copy.to_string());
    }
}

#[test]
fn an_output_lists_every_connection() {
    // A chat room: `join` listens, `say` talks, and leaving is announced.
    let room = Arc::new(Mutex::new(Vec::new()));
    let server = serve(move |stream| {
        let tell = |text| room.lock().unwrap().iter().for_each(|member| say(member, text));
        for line in lines(&stream) {
            match &*line {
                "join" => room.lock().unwrap().push(stream.try_clone().unwrap()),
                "say" => tell("hi\n"),
                "clear" => room.lock().unwrap().clear(),
                _ => say(&stream, "pong\n"),
            }
        }
        tell("left\n");
        let _ = stream.shutdown(std::net::Shutdown::Both);
    });
    let mut system = System::new(&format!(
        r#"{server}
        [inputs]
        JOIN = {{ connection = "b", send = "join" }}
        SAY = {{ connection = "a", send = "say" }}
        LEAVE = {{ connection = "a", close = true }}
        [reply]
        barrier = {{ send = "ping", expect = "pong" }}
        closed = "stay"
        [reset]
        steps = [{{ close = true }}, {{ connection = "admin", send = "clear" }}]"#
    ));
    let expected =
        ["a:SILENCE b:SILENCE", "a:SILENCE b:hi", "a:CLOSED b:left", "a:CLOSED b:SILENCE"];
    assert_eq!(system.ask("JOIN SAY LEAVE SAY"), expected);
    assert_eq!(system.ask("SAY"), ["a:SILENCE b:SILENCE"]);
}
