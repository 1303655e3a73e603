//! What works on models alone. Each time includes reading them.

use myhill::automata::{Id, Kind, random};
use myhill::check::{self, mutants::Mutation};
use myhill::daemon::proto::CompareModelsRequest;
use myhill::daemon::proto::model_service_client::ModelServiceClient;
use myhill::format::{self, Document, dot, json};
use myhill::report::{html::Page, picture::Picture, text};
use rand::SeedableRng;

use crate::Table;
use crate::desk::{INPUTS, machine};
use crate::support::connect;

fn read(text: &str) -> Document {
    format::read(text, &Default::default()).unwrap()
}

fn page(document: &Document) -> String {
    let picture = Picture::new(document, None);
    Page { title: "", document, picture, findings: Vec::new(), run: None }.render()
}

pub fn rows(table: &Table) {
    let rng = || myhill::Rng::seed_from_u64(11);
    for (name, unlike) in [("`diff`, one change", false), ("`diff`, nothing alike", true)] {
        table.row(name, 300, "states", |desk, states| {
            let old = machine(Kind::Mealy, states);
            let new = match unlike {
                true => machine(Kind::Mealy, states + 1),
                false => Mutation::AddedState.apply(&old, &mut rng()),
            };
            let (old_dot, new_dot) = (desk.model("old.dot", old).1, desk.model("new.dot", new).1);
            let library = desk.time(|| check::diff(&read(&old_dot), &read(&new_dot)).unwrap());
            let request = CompareModelsRequest { old_dot, new_dot, kind: 0 };
            let grpc = desk.calls(async |_| {
                let mut client = ModelServiceClient::new(connect(&desk.daemon.socket, None));
                client.compare_models(request.clone()).await.unwrap()
            });
            [library, desk.command("diff old.dot new.dot --json", 1), grpc]
        });
    }
    type Writer = fn(&Document) -> String;
    let shows: [(&str, &str, usize, Writer); 6] = [
        ("dot", "dot", 300, |document| dot::write(&document.model)),
        ("dot", "json", 300, json::write),
        ("json", "dot", 300, |document| dot::write(&document.model)),
        ("dot", "table", 300, |document| text::transitions(document, 120).to_string()),
        ("dot", "svg", 8, |document| Picture::new(document, None).unwrap().svg().to_owned()),
        ("dot", "html", 8, page),
    ];
    for (from, to, usual, write) in shows {
        table.row(&format!("`show`, {from} to {to}"), usual, "states", |desk, states| {
            let (_, text) = desk.model("model", machine(Kind::Mealy, states));
            let text = if from == "json" { json::write(&read(&text)) } else { text };
            desk.write("model", &text);
            let line = format!("show model --format {to}");
            [desk.time(|| write(&read(&text))), desk.command(&line, 0), None]
        });
    }
    table.row("`simulate`", 10_000, "inputs", |desk, length| {
        desk.model("model.dot", machine(Kind::Mealy, 30));
        let word = random::word(&mut rng(), INPUTS, length);
        desk.write("stdin", String::from_iter(word.iter().map(|a| format!("i{}\n", a.index()))));
        [None, desk.command("simulate model.dot", 0), None]
    });
}
