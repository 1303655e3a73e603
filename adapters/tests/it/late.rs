//! Silences, and replies that come after them.

use crate::support::{System, assert_mentions, lines, say, serve, sleep};

const SH: &str = "inputs = { A = 'echo a', MUTE = ':', SLOW = 'sleep 0.7; echo late' }\nsystem.subprocess.command = ['sh']\n";

#[test]
fn listening_finds_a_late_reply_to_any_silent_input() {
    let mut system = System::new(&format!("{SH}reply = {{ silence = '100ms', timeout = '1m' }}"));
    system.sul.skip_surplus_checks();
    assert_eq!(system.run("SLOW MUTE").silences, [0, 1]);
    let message = system.sul.listen().unwrap_err().message;
    assert_mentions(
        &message,
        &["input SLOW", "input MUTE", "after that was sent", "silence = \"", "late"],
    );
}

#[test]
fn a_true_silence_passes_and_an_answer_is_none() {
    let mut system =
        System::new(&format!("{SH}reply = {{ silence = '300ms', timeout = '400ms' }}"));
    assert_eq!(system.run("A MUTE A").silences, [1]);
    system.sul.listen().unwrap();
}

#[test]
fn a_silence_on_another_connection_counts() {
    // The reply comes at once on the first connection, and late on the other.
    let server = serve(|stream| {
        if lines(&stream).next().is_some_and(|line| line == "wait") {
            sleep(1000);
        }
        say(&stream, "ok\n");
        lines(&stream).for_each(drop);
    });
    let mut system = System::new(&format!(
        "inputs = {{ A = {{ send = 'a', connection = 'a' }}, B = {{ send = 'b', connection = 'b' }} }}\n\
         reply = {{ silence = '300ms', timeout = '1m' }}\nreset.steps = [{{ send = 'wait', connection = 'b', wait = '' }}]\n{server}"
    ));
    system.sul.skip_surplus_checks();
    let reply = system.run("A");
    assert_eq!((&*system.names(&reply)[0], &*reply.silences), ("a:ok b:SILENCE", &[0][..]));
    assert_mentions(&system.sul.listen().unwrap_err().message, &["input A"]);
}
