//! Reading and writing DOT and JSON.

use myhill_core::Rng;
use myhill_core::automata::{Alphabet, Id, Input, Kind, Model, Nfa, Output, State, random};
use myhill_core::format::{self, Cause, Document, ReadError, ReadOptions, dot, json};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use crate::corpus;
use crate::support::difference;

fn read(text: &str) -> Result<Document, ReadError> {
    format::read(text, &ReadOptions::default())
}

fn options(kind: Option<Kind>, initial: Option<&str>) -> ReadOptions {
    let initial = initial.map(str::to_owned);
    ReadOptions { kind, initial }
}

/// The transitions as `source input/output target`, in order.
fn transitions(text: &str) -> Vec<String> {
    let document = read(text).unwrap();
    let Model { inputs, outputs, .. } = &document.model;
    let show = |(source, a, output, target)| {
        let (source, target) = (document.name(source), document.name(target));
        format!("{source} {}/{} {target}", inputs.name(a), outputs.name(output))
    };
    document.transitions().map(show).collect()
}

fn accepts(model: &Model, word: &str) -> bool {
    let word: Vec<Input> = word.split_whitespace().map(|a| model.inputs.get(a).unwrap()).collect();
    model.automaton.answer(&word) == Output::ACCEPT
}

#[test]
fn the_written_form_is_fixed() {
    let text = r#"digraph { __start0 -> on; off -> on [label="b / y"]; off -> off [label="a / x"]
        on -> off [label="b/x"]; on -> twin [label="a/x"]
        twin -> off [label="b/x"]; twin -> on [label="a/x"] }"#;
    let model = read(text).unwrap().model;
    let expected = r#"digraph model {
kind="mealy";
s0 [label="s0"];
s1 [label="s1"];
s0 -> s0 [label="a/x"];
s0 -> s1 [label="b/x"];
s1 -> s1 [label="a/x"];
s1 -> s0 [label="b/y"];
__start0 [label="", shape=none];
__start0 -> s0;
}
"#;
    assert_eq!(dot::write(&model), expected);
    assert!(!read(expected).unwrap().unfinished);
    assert!(read(&dot::write_unfinished(&model)).unwrap().unfinished);
}

fn random_model(rng: &mut Rng, kind: Kind) -> Model {
    if kind != Kind::Rfsa {
        return random::named(random::machine(rng, kind, 6, 3, 4));
    }
    let mut nfa = Nfa::new(6, 3);
    let state = |rng: &mut Rng| State::new(rng.random_range(0..6));
    for _ in 0..rng.random_range(0..3) {
        nfa.set_initial(state(rng));
    }
    nfa.set_accepting(state(rng));
    for _ in 0..rng.random_range(0..20) {
        nfa.add_transition(state(rng), random::input(rng, 3), state(rng));
    }
    random::named(nfa)
}

fn awkward_names<S: Id + Default>(rng: &mut Rng, count: usize) -> Alphabet<S> {
    const PIECES: [&str; 30] = [
        "a",
        "Not Found",
        " ",
        "/",
        " / ",
        "\"",
        "\\",
        "\\n",
        "\n",
        "\r\n",
        "\t",
        "\0",
        "|",
        ",",
        "(",
        ")",
        "{",
        "}",
        "&",
        "&amp;",
        "&#47;",
        ";",
        "<script>",
        "->",
        "__start0",
        "ε",
        "007",
        "\u{a0}",
        "\u{feff}",
        "start",
    ];
    let mut names = Alphabet::default();
    while names.len() < count {
        let pieces = (0..rng.random_range(0..4)).map(|_| *PIECES.choose(rng).unwrap());
        names.intern(&pieces.collect::<String>());
    }
    names
}

#[test]
fn every_symbol_reads_back_from_both_formats() {
    let rng = &mut Rng::seed_from_u64(0);
    for kind in [Kind::Mealy, Kind::Moore, Kind::Dfa, Kind::Rfsa].repeat(500) {
        let mut model = random_model(rng, kind);
        model.inputs = awkward_names(rng, 3);
        if !kind.is_acceptor() {
            model.outputs = awkward_names(rng, 4);
        }
        let written = dot::write(&model);
        for text in [&written, &json::write(&Document::from(&model))] {
            let back = read(text).unwrap_or_else(|error| panic!("{error}\n{text}")).model;
            assert_eq!((back.automaton.kind(), back.inputs.len()), (kind, 3), "{text}");
            assert_eq!(difference(&model, &back), None, "{text}");
            assert_eq!(dot::write(&back), written);
        }
    }
}

#[test]
fn a_very_long_symbol_reads_back() {
    let mut model = random_model(&mut Rng::seed_from_u64(0), Kind::Mealy);
    model.inputs = ["é\\\\x\"".repeat(9000), "\\".repeat(20_001), "b".into()].into_iter().collect();
    assert_eq!(difference(&model, &read(&dot::write(&model)).unwrap().model), None);
}

#[test]
fn names_and_order_of_states_do_not_matter() {
    let rng = &mut Rng::seed_from_u64(1);
    for kind in [Kind::Mealy, Kind::Moore, Kind::Dfa, Kind::Rfsa].repeat(100) {
        let text = dot::write(&random_model(rng, kind));
        let mut lines: Vec<&str> = text.lines().collect();
        let last = lines.len() - 1;
        lines[1..last].shuffle(rng);
        let mut names = ["u", "v", "w", "x", "y", "z"];
        names.shuffle(rng);
        let rename = |text: String, i| text.replace(&format!("s{i}"), names[i]);
        let other = read(&(0..6).fold(lines.join("\n"), rename)).unwrap().model;
        assert_eq!(other.automaton, read(&text).unwrap().model.automaton, "{text}");
    }
}

#[test]
fn the_whole_grammar_is_read() {
    let text = "\u{feff}# 1 \"door.gv\"\r\nSTRICT DiGraph \"a door\" { /* -> */ // }\r\n\
        graph [rankdir=LR]; label=<<b>x</b>> EDGE [label=\"a\" + \"/\\\r\nx\"]\r\n\
        subgraph both { -1.5 \"b\" } { edge [label=\"b/y\"] b:n:sw -> -1.5 -> é }\r\n\
        subgraph both {} -> b; é -> {é} [color=blue;] [weight=1,]; é, é -> b [label=\"b/z\"]\r\n\
        __start0 -> b }\r\n";
    let expected = ["b a/x b", "b b/y -1.5", "-1.5 a/x b", "-1.5 b/y é", "é a/x é", "é b/z b"];
    assert_eq!(transitions(text), expected);
    let numerals = r#"digraph { 4 [label="s4"] 4 -> 4 [label="a/b"] __start0 -> 4 }"#;
    assert_eq!(transitions(numerals), ["4 a/b 4"]);
}

#[test]
fn labels_of_other_tools_are_read() {
    let table = "<<table><tr><td>a&lt;</td><td>/</td><td>x/y</td></tr>\n\
        <tr><td>b</td><td> / </td><td></td></tr></table>>";
    for (label, expected) in [
        (r#""OPEN(0x1d)[ACK,PING] / A[X]+B[Y]""#, &["OPEN(0x1d)[ACK,PING]/A[X]+B[Y]"][..]),
        (r#""a/x\nb/y\l""#, &["a/x", "b/y"]),
        (r#""say \"hi\"/""#, &["say \"hi\"/"]),
        (table, &["a</x/y", "b/"]),
        ("<a | b<br />x>", &["a/x", "b/x"]),
    ] {
        let expected: Vec<String> = expected.iter().map(|pair| format!("q {pair} q")).collect();
        assert_eq!(transitions(&format!("digraph {{ q -> q [label={label}] }}")), expected);
    }
    for (label, input, is_assumed) in [
        ("f(a/b)/c", "f(a/b)", false),
        ("GET /index / 200", "GET /index", false),
        ("a/b/c", "a", true),
    ] {
        let document = read(&format!("digraph {{ q -> q [label={label:?}] }}")).unwrap();
        assert_eq!(Vec::from_iter(document.model.inputs.names()), [input]);
        assert_eq!(document.assumptions.len(), usize::from(is_assumed));
    }
}

#[test]
fn drawn_acceptors_are_read() {
    let text = r#"digraph { in [shape=point] in -> a; c [peripheries=2]; "A title" [shape=plaintext]
        a -> a [label="0, 1"]; a -> b [label="1"]; b -> c [label="ε"]; a -> c [style=invis] }"#;
    let document = read(text).unwrap();
    assert_eq!(document.assumptions.len(), 2);
    assert!(accepts(&document.model, "0 1") && !accepts(&document.model, "1 0"));

    let partial = read("digraph { b [shape=doublecircle] a -> b [label=x] }").unwrap();
    assert_eq!(partial.state_names, ["a", "b", Document::SINK]);
    assert!(accepts(&partial.model, "x") && !accepts(&partial.model, "x x"));
}

/// Three states in a row, as FlexFringe writes them, with the words that end in the middle one.
fn flexfringe(ending: &str, edge: &str) -> String {
    format!(
        "digraph DFA {{ 0 [label=\"root\" shape=box]; I -> 0;
        0 [ label=\"0 #7 fin: 0:1 , \n path: 1:4 , 0:2 , \" , style=filled];
        0 -> 4 [label=\"{edge}\" , penwidth=2];
        4 [ label=\"4 #6 fin: {ending}\n path: 1:2 , \" ];
        4 -> 9 [label=\"{edge}\"];
        9 [ label=\"9 #2 fin: \n path: 1:2 , \" ]; }}"
    )
}

#[test]
fn a_flexfringe_state_accepts_if_accepted_words_end_in_it() {
    for (ending, edge, input) in [
        ("1:4 , ", "go ", "go"),
        ("0:0 , 1:4 , ", "go 12", "go"),
        ("true:4 , ", "7 ", "7"),
        ("1:4 , ", "GET/a,b ", "GET/a,b"),
    ] {
        for kind in [None, Some(Kind::Dfa), Some(Kind::Rfsa)] {
            let document = format::read(&flexfringe(ending, edge), &options(kind, None)).unwrap();
            let verdict = |length| accepts(&document.model, &format!("{input} ").repeat(length));
            assert_eq!([0, 1, 2, 3].map(verdict), [false, true, false, false], "{ending} {edge}");
            assert!(document.assumptions.is_empty());
        }
    }
}

#[test]
fn a_flexfringe_model_that_is_no_dfa_is_refused() {
    for counts in ["0:1 , 1:3", "2:4", "1:many"] {
        let error = read(&flexfringe(&format!("{counts} , "), "go ")).unwrap_err();
        assert_eq!(error.cause, Cause::UnclearVerdict { state: "4".into(), counts: counts.into() });
    }
    let guarded = r"go \nsize >= 3";
    let error = read(&flexfringe("1:4 , ", guarded)).unwrap_err();
    assert_eq!(error.cause, Cause::Guard(guarded.into()));
}

#[test]
fn an_acceptor_without_a_known_mark_of_acceptance_gets_a_note() {
    let notes =
        |text: &str| format::read(text, &options(Some(Kind::Dfa), None)).unwrap().assumptions;
    let note = ["assuming that the language is empty, since no state is marked as accepting"];
    assert_eq!(notes("digraph { q [color=green]; p -> q [label=a] }"), note);
    assert_eq!(notes(&flexfringe("0:4 , ", "go ")), note);
    assert!(notes("digraph { kind=dfa; p -> q [label=a] }").is_empty());
}

#[test]
fn the_initial_state_is_never_guessed() {
    let cycle = r#"digraph { a -> b [label="i/0"] b -> a [label="i/1"] }"#;
    assert_eq!(read(cycle).unwrap_err().cause, Cause::UnclearInitial("a".into(), "b".into()));
    let chosen = |name| format::read(cycle, &options(None, Some(name)));
    assert_eq!(chosen("b").unwrap().state_names, ["b", "a"]);
    assert_eq!(chosen("c").unwrap_err().cause, Cause::UnknownState("c".into()));
    assert_eq!(transitions(&cycle.replace('}', "b [color=red] }"))[0], "b i/1 a");
    assert_eq!(transitions(&cycle.replace('}', "c -> a [label=\"i/2\"] }"))[0], "c i/2 a");
}

#[test]
fn errors_name_the_place_and_the_cause() {
    let deep = format!("digraph {}", "{".repeat(1000));
    let inputs = (0..70_000).map(|i| format!("q -> q [label=\"{i}/x\"]\n"));
    let wide = format!("digraph {{\n{}}}", inputs.collect::<String>());
    for (text, message) in [
        ("", "line 1, column 1: expected `digraph`, found the end of the file"),
        ("graph { a -- b }", "line 1, column 1: expected `digraph`, found `graph`"),
        ("digraph { kind=dfa; q }", "line 1, column 11: the model has no input"),
        ("digraph {}", "line 1, column 1: the model has no state"),
        ("digraph {} digraph {}", "line 1, column 12: expected the end of the file"),
        ("digraph {\n é -> b [label=\"x] }", "line 2, column 16: this string is never closed"),
        ("digraph { a -> a [label=x/y] }", "line 1, column 26: unexpected '/' outside quotes"),
        ("digraph { a -> a [label=x] }", "line 1, column 1: nothing shows the kind"),
        ("digraph { kind=mealey }", "line 1, column 11: unknown kind \"mealey\""),
        (
            "digraph { a -> a [label=\"i/o\"]\na -> a [label=j] }",
            "line 2, column 1: the label \"j\" has no output",
        ),
        (
            "digraph { a -> a [label=\"i/o\"]\na -> a }",
            "line 2, column 1: the edge from \"a\" to \"a\" has no label",
        ),
        (
            "digraph { a -> a [label=\"i/o\"]\na -> a [label=\"i/p\"] }",
            "line 2, column 1: state \"a\" has two different transitions for input \"i\"",
        ),
        (
            "digraph { a -> b [label=\"i/o\"] }",
            "line 1, column 16: state \"b\" has no transition for input \"i\"",
        ),
        (&deep, "line 1, column 110: more than 100 nested subgraphs"),
        (&wide, "line 65537, column 1: more than 65535 inputs"),
        ("{\n\"kind\": \"dfa\", \"state\": []}", "line 2, column 22: unknown field `state`"),
        (
            "{\"kind\": \"dfa\", \"states\": [], \"transitions\": [],\n\"initial\": [\"q\"]}",
            "line 2, column 14: there is no state \"q\"",
        ),
        (
            "{\"kind\": \"moore\", \"transitions\": [], \"states\": [\n{\"name\": \"q\"}]}",
            "line 2, column 11: in a model of kind moore, this needs \"output\"",
        ),
    ] {
        let error = read(text).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn a_declared_kind_is_not_overridden() {
    let text = dot::write(&random_model(&mut Rng::seed_from_u64(0), Kind::Dfa));
    assert!(dot::read(&text, &options(Some(Kind::Rfsa), None)).is_ok());
    let error = dot::read(&text, &options(Some(Kind::Mealy), None)).unwrap_err();
    assert!(matches!(error.cause, Cause::OtherKind { .. }));
}

#[test]
fn a_cut_off_file_is_refused() {
    let model = random_model(&mut Rng::seed_from_u64(0), Kind::Moore);
    for text in [dot::write(&model), json::write(&Document::from(&model))] {
        assert!((0..text.trim_end().len()).all(|end| read(&text[..end]).is_err()));
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_protocol_corpus_needs_no_flag() {
    for (row, text) in corpus::table("protocols", "reference.tsv") {
        let document = read(&text).unwrap_or_else(|error| panic!("{}: {error}", row[0]));
        let sizes = [document.state_names.len(), document.model.inputs.len()];
        assert_eq!(sizes.map(|size| size.to_string()), row[1..3], "{}", row[0]);
        assert_eq!(document.state_names[0], row[3], "{}", row[0]);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn each_dialect_of_the_corpus_is_read_or_refused_with_its_cause() {
    for (row, text) in corpus::table("dot", "expected.tsv") {
        let (name, kind) = (&*row[0], row[1].replace("nfa", "rfsa").parse().ok());
        let flags = match name {
            "aalpy_car_alarm_moore.dot" => options(kind, None),
            "automatalib_nfa_no_start.dot" => options(kind, Some("s0, s1, s2")),
            "graphviz_river_crossing.dot" => options(kind, Some("start")),
            "graphviz_train11.dot" => options(None, Some("st0")),
            "hybridads_lee_yannakakis.dot" => options(None, Some("s1")),
            _ => ReadOptions::default(),
        };
        assert!(flags.kind.is_none() && flags.initial.is_none() || read(&text).is_err(), "{name}");
        match format::read(&text, &flags).map_err(|error| error.cause) {
            Ok(Document { model, state_names, .. }) => {
                let states = state_names.iter().filter(|name| *name != Document::SINK).count();
                assert_eq!(Some(model.automaton.kind()), kind, "{name}");
                assert!(states.to_string() == row[2] || row[4].contains("unreachable"), "{name}");
                assert_eq!(model.inputs.len().to_string(), row[3], "{name}");
            }
            Err(Cause::Partial { .. }) => assert!(row[1] == "mealy" && row[4].contains("partial")),
            Err(Cause::Nondeterministic { .. }) => assert_eq!(row[1], "nondeterministic mealy"),
            Err(cause) => panic!("{name}: {cause}"),
        }
    }
}
