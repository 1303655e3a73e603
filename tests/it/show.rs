//! `myhill show`.

use std::path::Path;
use std::process::Command;

use myhill::automata::{Kind, random};
use myhill::format::dot;
use rand::SeedableRng;

use crate::support::Sandbox;

const LAMP: &str = r#"digraph { __start0 -> off; off [label="off|dark"]; on [label="on|lit"]
    off -> on -> off [label=press]; off -> off [label=wait]; on -> on [label=wait] }"#;

const AWKWARD: [&str; 8] = [
    "<script>document.title='run'</script>",
    "</td></svg>",
    "a/b &amp; \"c\"",
    "\\N\\",
    "]]> -> {x|y}",
    " \u{1b}[31m\0",
    "",
    "__start0 label=\u{ffff}é",
];

/// A sandbox whose `model.dot` has the awkward symbols.
fn awkward(kind: Kind) -> Sandbox {
    let mut model =
        random::named(random::machine(&mut myhill::Rng::seed_from_u64(1), kind, 3, 8, 8));
    model.inputs = AWKWARD.into_iter().collect();
    model.outputs = AWKWARD.into_iter().collect();
    Sandbox::new(&[("model.dot", &dot::write(&model))])
}

#[test]
fn a_model_is_a_table() {
    let expected = "\
This is a Moore machine with 2 states and 2 inputs.

    state       press  wait
  → off | dark  on     off
    on | lit    off    on
";
    assert_eq!(Sandbox::new(&[("lamp.dot", LAMP)]).run(&["show", "lamp.dot"], 0).stdout, expected);
    let wide = awkward(Kind::Mealy).run(&["show", "model.dot"], 0).stdout;
    assert_eq!(wide.lines().count(), 3 + 3 * 8);
    assert!(wide.contains(AWKWARD[0]) && !wide.contains(['\u{1b}', '\0']));
}

#[test]
fn without_graphviz_there_is_a_page_but_no_picture() {
    let sandbox = awkward(Kind::Mealy);
    let run = sandbox.run(&["learn", "--simulate", "model.dot", "--json"], 0);
    sandbox.write("run.json", &run.stdout);
    let show = |flags: &[&str]| {
        let mut command = sandbox.command(&[&["show", "model.dot"], flags].concat());
        let output = command.env("PATH", "").output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("install the package graphviz"));
        output.status.code()
    };
    assert_eq!(show(&["-o", "model.svg"]), Some(3));
    assert!(!sandbox.path("model.svg").exists());
    assert_eq!(show(&["-o", "page.html", "--run", "run.json"]), Some(0));
    let page = sandbox.read("page.html");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
    assert_eq!(page.matches("<circle").count(), run.json()["rounds"].as_array().unwrap().len());
}

#[test]
#[ignore = "needs Graphviz"]
fn symbols_stay_text_in_pictures_and_graphviz_loads_the_model() {
    for kind in [Kind::Mealy, Kind::Moore] {
        let sandbox = awkward(kind);
        let svg = sandbox.run(&["show", "model.dot", "--format", "svg"], 0).stdout;
        for text in ["&lt;script&gt;", "&amp;amp;", "\\N\\"] {
            assert!(svg.contains(text) && !svg.contains("<script"), "{text} in {svg}");
        }
        sandbox.run(&["show", "model.dot", "-o", "model.png"], 0);
        assert!(std::fs::read(sandbox.path("model.png")).unwrap().starts_with(b"\x89PNG"));
        let plain = Command::new("dot").arg("-Tplain").arg(sandbox.path("model.dot")).output();
        let plain = plain.unwrap();
        assert_eq!(String::from_utf8_lossy(&plain.stderr), "");
        let edges = String::from_utf8_lossy(&plain.stdout).matches("\nedge ").count();
        assert_eq!(edges, 3 * 8 + 1);
    }
}

#[test]
#[ignore = "needs Graphviz and the corpus"]
fn the_mqtt_broker_fits_one_screen() {
    let corpus = std::env::var_os("MYHILL_CORPUS").expect("MYHILL_CORPUS");
    let path = Path::new(&corpus).join("protocols/mqtt/mosquitto__two_client_will_retain.dot");
    let svg = Sandbox::new(&[]).run(&["show", path.to_str().unwrap(), "--format", "svg"], 0).stdout;
    let points = |attribute| -> f64 {
        let (_, rest) = svg.split_once(attribute).unwrap();
        rest.split_once("pt").unwrap().0.parse().unwrap()
    };
    let scale = (1920.0 / points("width=\"")).min(1080.0 / points("height=\""));
    assert!(11.0 * scale >= 10.0, "text of {} pixels", 11.0 * scale);
    assert!(svg.matches("ConnectC2").count() > 10, "inputs keep their names");
}
