//! Where replies end, and what they are called.

use crate::support::{System, assert_mentions, shell};

/// `cat`, so that each input is its own reply.
fn mirror(rest: &str) -> System {
    System::new(&format!("[system.subprocess]\ncommand = ['cat']\n{rest}"))
}

#[test]
fn by_default_an_output_is_a_trimmed_line() {
    let mut system = mirror(
        r#"[inputs]
        TEXT = "  größer a/b \\ \r"
        BLANK = ""
        CONTROL = { hex = "1b 5b 32 4a 00 ff c2 9b", terminator = "\n" }"#,
    );
    assert_eq!(
        system.ask("TEXT BLANK CONTROL"),
        [r"größer a/b \\", "", r"\x1b[2J\x00\xff\xc2\x9b"]
    );
}

#[test]
fn the_first_matching_rule_names_each_frame() {
    let mut system = mirror(
        r#"[inputs]
        A = "id 17\nnoise\n[12:00] other\nend 3"
        [reply]
        until = '^end'
        [outputs]
        drop = ['^\[.*\]']
        join = ", "
        rules = [
          { match = '^(id|end) \d+$', output = "${1}_n" },
          { match = 'id|noise', output = "" },
        ]"#,
    );
    assert_eq!(system.ask("A"), ["id_n, other, end_n"]);
    assert_eq!(system.sul.exchange().rules, [Some(0), Some(1), None, Some(0)]);
}

#[test]
fn binary_frames_are_shown_in_hex_and_not_trimmed() {
    let mut system = mirror(
        "[inputs]\nA.hex = '20 0a'\nB.hex = 'AB 07'\n[reply]\nsize = 2\n\
         [outputs]\nrules = [{ hex = '^AB (..)', output = 'B$1' }]",
    );
    assert_eq!(system.ask("A B"), ["200a", "B07"]);
}

#[test]
fn echo_prompts_and_colours_are_dropped() {
    let script = r#"printf 'hi\n> '; while read l; do printf '%s\r\n\033[1m%s\033[0m\r\n> ' "$l" "${l#say}"; done"#;
    let rest = "[inputs]\nA = 'say a'\nB = 'b'\nNONE = 'say'\n[reply]\nprompt = '> $'\ngreeting = 'hi'\n\
                [outputs]\ndrop-echo = true\ndrop-ansi = true";
    assert_eq!(System::new(&shell(script, rest)).ask("A B NONE"), ["a", "b", "SILENCE"]);
}

#[test]
fn a_prompt_that_tells_the_mode_can_be_kept() {
    let mut system = mirror(
        r#"[inputs]
        CONF = { send = "ok\nbox(config)# ", terminator = "" }
        EXIT = { send = "box# ", terminator = "" }
        [reply]
        prompt = 'box(?<keep>\(\w+\))?# '"#,
    );
    assert_eq!(system.ask("CONF EXIT"), ["ok+(config)", "SILENCE"]);
}

#[test]
fn an_echo_is_not_taken_for_the_one_frame() {
    let script = r#"while read l; do echo "$l"; sleep 0.01; echo "got $l"; done"#;
    let mut system = System::new(&shell(script, "[inputs]\nA = 'a'\n[outputs]\ndrop-echo = true"));
    assert_eq!(system.ask("A A"), ["got a", "got a"]);
}

#[test]
fn a_barrier_ends_a_reply_of_any_length() {
    for pipeline in [false, true] {
        let mut system = mirror(&format!(
            r#"[inputs]
            NONE = {{ send = "", terminator = "" }}
            TWO = "a\nb"
            SAME = "ping"
            [reply]
            pipeline = {pipeline}
            barrier = {{ send = "ping", expect = "^ping$" }}"#
        ));
        for _ in 0..2 {
            assert_eq!(system.ask("TWO NONE SAME TWO"), ["a+b", "SILENCE", "ping", "a+b"]);
        }
        let sent = system.sul.exchange().sent.len();
        assert_eq!(sent, if pipeline { 33 } else { 9 });
    }
}

/// A counter whose resets go wrong as `mishap` says, from the third on.
fn pipelined_counter(mishap: &str, step: &str) -> System {
    let script = format!(
        "while read x; do case $x in
           reset) n=0; r=$((r+1)); if [ $r -lt 3 ]; then echo ok; else {mishap}; fi;;
           *) n=$((n+1)); echo $n;;
         esac; done"
    );
    let rest = format!(
        "[inputs]\nA = 'a'\n[reply]\npipeline = true\ntimeout = '1s'\n\
         [reset]\nsteps = [{{ send = 'reset', expect = 'ok'{step} }}]"
    );
    let mut system = System::new(&shell(&script, &rest));
    for _ in 0..2 {
        assert_eq!(system.ask("A A"), ["1", "2"]);
    }
    system
}

#[test]
fn a_reset_that_only_sends_is_pipelined_with_the_word() {
    for (step, sent) in [("", "reset\na\na\n"), (", pause = '1ms'", "a\na\n")] {
        let system = pipelined_counter("echo ok", step);
        assert_eq!(system.sul.exchange().sent, sent.as_bytes());
    }
}

#[test]
fn a_pipelined_reset_that_goes_wrong_is_a_fault() {
    for (mishap, parts) in [
        ("echo no", ["step 1 of `reset.steps`", "does not contain `ok`"]),
        ("read lost; echo ok", ["on input A", "no complete reply"]),
        (r"read x; read x; printf 'ok\nok\n1\n2\n'", ["pipelined word", "more than was expected"]),
    ] {
        let mut system = pipelined_counter(mishap, "");
        let reply = system.run("A A");
        assert_mentions(&reply.fault.unwrap().message, &parts);
        assert_eq!(reply.sent, 2);
        assert_eq!(system.ask("A A"), ["1", "2"]);
    }
}

#[test]
fn quiet_ends_a_reply_that_nothing_else_does() {
    let job = |delimiter| {
        format!(
            "[inputs]\nA = {{ send = \"a\\nb\", terminator = '' }}\n[reply]\nquiet = '10ms'\n{delimiter}"
        )
    };
    assert_eq!(mirror(&job("")).ask("A"), ["a+b"]);
    assert_eq!(mirror(&job("delimiter = ''")).ask("A"), [r"a\nb"]);
}

#[test]
fn silence_is_an_output_only_where_the_job_says_so() {
    let mut system = mirror(
        "[inputs]\nA = 'a'\nDATA = { hex = '', silence = '10ms' }\nMUTE = { hex = '', timeout = '30ms' }",
    );
    assert_eq!(system.ask("A DATA A"), ["a", "SILENCE", "a"]);
    assert!(system.fault("A MUTE").contains("no complete reply within 30ms"));
}

#[test]
fn captured_values_last_until_the_next_reset() {
    let mut system = mirror(
        r#"[inputs]
        LOGIN = "token=s3cret"
        USE = "use {{token|none}}"
        ID = { hex = "69 3132 0a" }
        ACK = { hex = "61 {{id|3030}} 0a" }
        [outputs]
        rules = [
          { match = 'token=(?<token>\w+)', output = "TOKEN" },
          { hex = '^69(?<id>.{4})', output = "ID" },
        ]"#,
    );
    assert_eq!(system.ask("LOGIN USE ID ACK"), ["TOKEN", "use s3cret", "ID", "a12"]);
    assert_eq!(system.ask("USE ACK"), ["use none", "a00"]);
}

#[test]
fn an_input_larger_than_the_pipes_does_not_deadlock() {
    let big = "x".repeat(500_000);
    assert_eq!(mirror(&format!("[inputs]\nA = '{big}'")).ask("A"), [big]);
}
