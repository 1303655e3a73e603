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
    assert!(system.incident("A MUTE").1.detail.contains("no complete reply within 30ms"));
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

#[test]
fn blanks_in_binary_frames_are_values() {
    let frames = |inputs: &str, reply: &str| {
        let input = |(name, byte)| format!("{name}.hex = '{}'\n", inputs.replace("XX", byte));
        let inputs: String =
            [("A", "09"), ("B", "0a"), ("C", "0d"), ("D", "20")].map(input).concat();
        mirror(&format!("[inputs]\n{inputs}{reply}")).ask("A B C D")
    };
    let nul = "[reply]\ndelimiter = \"\\u0000\"";
    assert_eq!(frames("03 aa XX 00", nul), ["03aa09", "03aa0a", "03aa0d", "03aa20"]);
    assert_eq!(frames("XX", "[reply]\ndelimiter = ''\nquiet = '10ms'"), [r"\t", r"\n", r"\r", " "]);
    let mixed = format!("TEXT = 'text'\n{nul}");
    assert_eq!(frames("01 XX 00", &mixed), [r"\x01\t", r"\x01\n", r"\x01\r", r"\x01 "]);
    let mut lines =
        mirror("[inputs]\nA.hex = 'aa 09 0d 0a'\nB.hex = 'aa 20 0a'\nC.hex = '61 20 0a'");
    assert_eq!(lines.ask("A B C"), [r"\xaa\t", r"\xaa ", "a"]);
}

#[test]
fn a_dropped_line_after_the_prompt_is_no_surplus() {
    for (prompt, log) in [
        ("# ", r"printf '1\n# [ 1.5] link up\r\n'"),
        ("# $", r"printf '1\n# [ 1.5] link up\r\n'"),
        ("# ", r"printf '1\n# \r\n[ 1.5] link up\r\n[ 1.6] down\r\n'"),
        ("# ", r"printf '1\n# [ 1.'; sleep 0.01; printf '5] link up\r\n'"),
    ] {
        let rest = format!(
            "[inputs]\nA = 'a'\n[reply]\nprompt = '{prompt}'\n[outputs]\ndrop = ['\\[ *[\\d.]+\\] .*']"
        );
        let job = |log| shell(&format!("while read l; do {log}; done"), &rest);
        assert_eq!(System::new(&job(log)).ask("A A A"), ["1"; 3], "{log}");
        if prompt == "# " {
            assert_mentions(
                &System::new(&job(r"printf '1\n# [ 1.5] up\nmore\n'")).fault("A A"),
                &["more than was expected"],
            );
        }
    }
}

#[test]
fn a_prompt_is_seen_through_its_colours() {
    for prompt in [r"\033[32mbox\033[0m$ ", r"\033[1mbox\033[32m$ \033[0m"] {
        let script = format!(r"while read l; do printf 'ok\r\n{prompt}'; done");
        let rest = "[inputs]\nA = 'a'\n[reply]\nprompt = '(?<keep>box)\\$ $'\n[outputs]\ndrop-ansi = true\n[reset]\nsteps = [{ send = 'r', wait = 'box\\$ ' }]";
        assert_eq!(System::new(&shell(&script, rest)).ask("A A"), ["ok+box"; 2]);
    }
}

#[test]
fn a_wrapped_echo_is_dropped() {
    for wrap in [r" \r", r"\r\n", r" \b", r"n\r"] {
        for (end, reply) in [("> ", "[reply]\nprompt = '> '"), ("", "")] {
            let script = format!(
                r"while read l; do printf 'set option number o{wrap}ne to a long value\r\nset\r\n{end}'; done"
            );
            let rest = format!(
                "[inputs]\nA = 'set option number one to a long value'\n{reply}\n[outputs]\ndrop-echo = true"
            );
            assert_eq!(System::new(&shell(&script, &rest)).ask("A A"), ["set"; 2], "{wrap}");
        }
    }
}
