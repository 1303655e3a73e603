//! Reading and checking job files.

use myhill_adapters::{Blueprint, Config};
use myhill_core::automata::{Kind, Output};

use crate::support::{assert_mentions, blueprint, config};

const CAT: &str = "system.subprocess.command = ['cat']\n";
const TCP: &str = "system.tcp.address = '127.0.0.1:7000'\n";
const SERIAL: &str = "system.serial.path = '/dev/ttyUSB0'\n";
const STEPS: &str = "reset.steps = [{ send = 'R' }]\n";
const A: &str = "inputs.A = 'a'\n";

#[test]
fn a_mistake_is_named_with_its_key() {
    #[rustfmt::skip]
    let cases: &[(&[&str], &str, &str)] = &[
        (&[A], "system", "[system.subprocess]"),
        (&[CAT, TCP, A], "system.tcp", "exclude each other"),
        (&["system.subprocess = {}\n", A], "system.subprocess.command", "give the program"),
        (&["system.tcp = {}\n", A], "system.tcp", "`address` is missing"),
        (&["system.tcp.address = 'http://x:1'\n", A], "system.tcp.address", "HOST:PORT"),
        (&["system.tcp.addresses = ['a:1', 'a:1']\n", A], "system.tcp.addresses.1", "twice"),
        (&[SERIAL, A], "reset.steps", "needs reset steps"),
        (&[SERIAL, A, STEPS, "system.serial.data-bits = 9"], "system.serial.data-bits", "5 to 8"),
        (&[CAT], "inputs", "at least one"),
        (&[CAT, "inputs = ['a', 'a']"], "inputs.a", "two inputs"),
        (&[CAT, "inputs.A = {}"], "inputs.A", "one of"),
        (&[CAT, "inputs.A.hex = '0x10'"], "inputs.A.hex", "'x' is not a hex digit"),
        (&[CAT, "inputs.A.hex = 'abc'"], "inputs.A.hex", "odd"),
        (&[CAT, "inputs.A = '{{token}}'"], "inputs.A.send", "no value `token`"),
        (&[CAT, "inputs.A.close = true"], "inputs.A.close", "reply.closed"),
        (&[CAT, "inputs.A = { send = 'a', connection = 'c' }"], "inputs.A.connection", "tcp"),
        (&[TCP, A, "inputs.B = { send = 'b', connection = 'c' }"], "inputs.A", "must too"),
        (&[CAT, A, "reply = { size = 1, resp = true }"], "reply.resp", "exclude each other"),
        (&[CAT, A, "reply.size = 0"], "reply.size", "at least one"),
        (&[CAT, A, "reply.length = {}"], "reply.length.size", "varint"),
        (&[CAT, A, "reply.delimiter = ''"], "reply.delimiter", "prompt"),
        (&[CAT, A, "reply.until = '('"], "reply.until", "unclosed group"),
        (&[CAT, A, "reply.prompt = '$'"], "reply.prompt", "escape"),
        (&[CAT, A, "reply.barrier.send = 'x'"], "reply.barrier", "`expect`"),
        (&[CAT, A, "reply.silence = '3s'"], "reply.silence", "shorter"),
        (&[CAT, A, "reply = { pipeline = true, quiet = '1ms' }"], "reply.pipeline", "`quiet`"),
        (&[CAT, A, "outputs.rules = [{ match = '(a)', output = '$1_x' }]"], "outputs.rules.0.output", "`1_x`"),
        (&[CAT, A, "outputs.rules = [{ match = '(?<tmp>a)', output = '' }]"], "outputs.rules.0.match", "taken"),
        (&[CAT, A, "reset.steps = [{}]"], "reset.steps.0", "nothing"),
        (&[CAT, A, "reset.hard = [{ dtr = true }]"], "reset.hard.0", "serial"),
        (&[CAT, A, "reset.steps = [{ restart = true }]"], "reset.steps.0.restart", "[server]"),
        (&[CAT, A, "reset.steps = [{ expect = '(?<x>.)' }, { run = ['sh', '-c', '{{x}}'] }]"], "reset.steps.1.run", "`x`"),
        (&[TCP, A, "server = { command = ['x'], files.'../y' = '' }"], "server.files.../y", "within"),
        (&[CAT, A, STEPS, "verdicts = { accept = ['a'], reject = ['a'] }"], "verdicts.reject", "two verdicts"),
        (&[CAT, A, "verdicts.accept = ['a']"], "verdicts", "empty word"),
        (&["system.acceptor.command = ['true']\n", A, STEPS], "reset", "exit code"),
    ];
    for (job, key, cause) in cases {
        let error = Blueprint::new(&config(&job.concat()), ".").expect_err(key);
        assert_eq!(error.path.join("."), *key, "{error}");
        assert_mentions(&error.cause, &[cause]);
    }
}

#[test]
fn a_value_of_the_wrong_shape_is_explained() {
    for (job, parts) in [
        ("inputs.A = 1", ["the text to send", "line 1"]),
        ("inputs.A.hx = '00'", ["unknown field `hx`", "`hex`"]),
        ("reply.timeout = 2", ["with its unit", "\"2s\""]),
        ("reply.timeout = '2'", ["unit", "line 1"]),
    ] {
        assert_mentions(&toml::from_str::<Config>(job).unwrap_err().to_string(), &parts);
    }
}

#[test]
fn what_is_written_reads_back_in_order() {
    let job =
        format!("{TCP}{STEPS}inputs.Z = 'z'\ninputs.A = {{ hex = '00', timeout = '1500ms' }}");
    let original = config(&job);
    let json = serde_json::to_string(&original).unwrap();
    assert_eq!(serde_json::from_str::<Config>(&json).unwrap(), original);
    assert_eq!(config(&toml::to_string(&original).unwrap()), original);
    assert!(blueprint(&job).input_names().eq(["Z", "A"]));
}

#[test]
fn identities_follow_behaviour_and_not_deadlines() {
    let of = |rest: &str| blueprint(&format!("{CAT}{rest}"));
    let plain = of("inputs = ['a', 'b']");
    let patient = of("inputs = { c = 'c', b = { hex = '620a' }, a = 'x' }\nreply.timeout = '9s'");
    assert_eq!(plain.identity(), patient.identity());
    assert_eq!(plain.input_identity(1), patient.input_identity(1));
    assert_ne!(plain.input_identity(0), patient.input_identity(2));
    for change in [STEPS, "outputs.drop-echo = true", "system.subprocess.env.timeout = '1'"] {
        assert_ne!(plain.identity(), of(&format!("{A}{change}")).identity());
    }
}

#[test]
fn copies_and_resources_follow_from_the_system() {
    let of = |system: &str| {
        let blueprint = blueprint(&format!("{A}{STEPS}{system}"));
        (blueprint.max_copies(), blueprint.resources().join(" "))
    };
    assert_eq!(of(CAT), (None, "".into()));
    assert_eq!(of(TCP), (Some(1), "tcp:127.0.0.1:7000".into()));
    assert_eq!(of(&format!("{TCP}system.tcp.independent = true")), (None, "".into()));
    assert_eq!(of("system.tcp.addresses = ['a:1', 'b:1']"), (Some(2), "tcp:a:1 tcp:b:1".into()));
    assert_eq!(of("system.tcp = {}\nserver.command = ['x']"), (None, "".into()));
    assert_eq!(of(&format!("{TCP}server.command = ['x']")).0, Some(1));
    assert_eq!(of(SERIAL), (Some(1), "serial:/dev/ttyUSB0".into()));
}

#[test]
fn outputs_have_verdicts() {
    let open =
        blueprint(&format!("{CAT}{A}{STEPS}verdicts = {{ accept = ['y'], dont-care = ['?'] }}"));
    assert!(open.has_verdicts() && open.interface(Kind::Dfa).dont_care);
    let verdicts = ["y", "?", "other"].map(|output| open.verdict(output).unwrap());
    assert_eq!(verdicts, [Output::ACCEPT, Output::DONT_CARE, Output::REJECT]);
    let closed =
        blueprint(&format!("{CAT}{A}{STEPS}verdicts = {{ accept = ['y'], reject = ['n'] }}"));
    assert!(closed.verdict("other").is_none() && !closed.interface(Kind::Dfa).dont_care);
}

#[test]
fn a_verdict_is_final_if_all_its_outputs_are() {
    let blueprint = blueprint(&format!(
        "{CAT}{A}{STEPS}verdicts = {{ accept = ['y', 'done'], dont-care = ['?'] }}\n\
         outputs.final = ['done', '?', 'dead']"
    ));
    assert_eq!(blueprint.interface(Kind::Dfa).finals, [Output::DONT_CARE]);
}

#[test]
fn only_a_listed_copy_has_a_place() {
    let listed = blueprint(&format!("{A}system.tcp.addresses = ['a:1', 'b:1']"));
    assert_eq!([listed.place(1), listed.place(2)], [Some("b:1".to_owned()), None]);
    assert_eq!(blueprint(&format!("{A}{CAT}")).place(0), None);
}

#[test]
fn a_hard_reset_does_more_only_with_a_script_a_server_or_a_directory() {
    for (rest, more) in [
        (A, false),
        ("inputs.A = '{{tmp}}'", true),
        ("inputs.A = 'a'\noutputs.final = ['{{tmp}}']", false),
        (&format!("{A}{STEPS}"), true),
        (&format!("{A}server.command = ['x']"), true),
    ] {
        assert_eq!(
            blueprint(&format!("{CAT}{rest}")).probe(0, Default::default()).harden_reset(),
            more,
            "{rest}"
        );
    }
}
