//! Clients that are the system or the oracle.

use std::collections::{HashSet, VecDeque};

use myhill::automata::{Automaton, Id, Kind, Model, Output, Word};
use myhill::daemon::proto::attach_request::Message as Says;
use myhill::daemon::proto::attach_response::Message as Asks;
use myhill::daemon::proto::{self, Answer, Answers, Hello, JobState, Judgement, Verdict};
use myhill::format::dot;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Code, Status, Streaming};

use super::gate::Gate;
use super::support::{Api, PATIENCE, machine, refused, report, simulated, with};

/// A client's end of `Attach`.
pub struct Stream {
    outbound: mpsc::UnboundedSender<proto::AttachRequest>,
    inbound: Streaming<proto::AttachResponse>,
    turn: u32,
}

impl Stream {
    async fn open(api: &Api, first: Says) -> Self {
        let (outbound, requests) = mpsc::unbounded_channel();
        let inbound = api
            .0
            .clone()
            .attach(UnboundedReceiverStream::new(requests))
            .await
            .unwrap()
            .into_inner();
        let stream = Self { outbound, inbound, turn: 0 };
        stream.say(first);
        stream
    }

    pub async fn system(api: &Api, job_id: u64, batch_size: u32) -> Self {
        Self::open(api, Says::Hello(Hello { job_id, system: true, oracle: false, batch_size }))
            .await
    }

    async fn oracle(api: &Api, job_id: u64) -> Self {
        Self::open(api, Says::Hello(Hello { job_id, oracle: true, ..Hello::default() })).await
    }

    fn say(&self, message: Says) {
        let _ =
            self.outbound.send(proto::AttachRequest { message: Some(message), turn: self.turn });
    }

    fn judge(&self, word: Option<Vec<String>>) {
        self.say(Says::Judgement(Judgement {
            counterexample: word.map(|inputs| proto::Word { inputs }),
        }));
    }

    pub async fn next(&mut self) -> Result<Asks, Status> {
        let response =
            tokio::time::timeout(PATIENCE, self.inbound.message()).await.unwrap()?.unwrap();
        self.turn = response.turn;
        Ok(response.message.unwrap())
    }

    /// Answers until the job stops, or leaves with question number `questions` unanswered.
    async fn play(mut self, mut player: Player, questions: usize) -> Player {
        for _ in 0..questions {
            match self.next().await.unwrap() {
                Asks::Batch(batch) => self.say(player.answer(&batch)),
                Asks::EquivalenceQuery(query) => {
                    self.judge(counterexample(&query.hypothesis.unwrap(), &player.model))
                }
                Asks::Job(_) => return player,
            }
        }
        self.next().await.unwrap();
        player
    }
}

/// A model that acts as a system, and keeps its own bill.
#[derive(Clone)]
struct Player {
    model: Model,
    whole_word: bool,
    /// The inputs since the last reset; `None` before the first.
    word: Option<Word>,
    resets: u64,
    inputs: u64,
}

impl Player {
    fn new(kind: Kind, states: usize) -> Self {
        Self { model: machine(kind, states), whole_word: false, word: None, resets: 0, inputs: 0 }
    }

    fn spec(&self) -> Value {
        let inputs: Vec<&str> = self.model.inputs.names().collect();
        let learn = json!({ "kind": self.model.automaton.kind(), "oracles": ["walk", "wp"], "effort": 0.1 });
        json!({ "client": { "inputs": inputs, "whole_word": self.whole_word }, "learn": learn })
    }

    fn answer(&mut self, batch: &proto::Batch) -> Says {
        Says::Answers(Answers {
            answers: batch.queries.iter().map(|query| self.run(query)).collect(),
        })
    }

    fn run(&mut self, query: &proto::Query) -> Answer {
        let Model { inputs, outputs, automaton } = &self.model;
        if query.reset {
            (self.word, self.resets) = (Some(Word::new()), self.resets + 1);
        }
        let word = self.word.as_mut().expect("a stream starts with a reset");
        let mut given = Vec::new();
        for (i, input) in query.inputs.iter().enumerate() {
            word.push(inputs.get(input).unwrap());
            given.push(automaton.answer(word));
            self.inputs += 1;
            if query.expected.get(i).is_some_and(|expected| expected != outputs.name(given[i])) {
                break;
            }
        }
        if self.whole_word {
            given = vec![automaton.answer(word)];
        }
        let verdict = |&output| if output == Output::ACCEPT { Verdict::Accept } else { Verdict::Reject } as i32;
        Answer {
            outputs: given.iter().map(|&output| outputs.name(output).to_owned()).collect(),
            verdicts: given.iter().map(verdict).collect(),
            initial_output: Some(outputs.name(automaton.answer(&[])).to_owned()),
            initial_verdict: verdict(&automaton.answer(&[])),
            fault: None,
        }
    }
}

/// A word on which a Mealy machine, as a message, differs from a model.
pub fn counterexample(message: &proto::Model, model: &Model) -> Option<Vec<String>> {
    let Automaton::Machine(machine) = &model.automaton else { panic!() };
    let mut queue =
        VecDeque::from([(message.initial[0], myhill::automata::State::INITIAL, Vec::new())]);
    let mut seen = HashSet::new();
    while let Some((p, q, word)) = queue.pop_front() {
        for edge in message.transitions.iter().filter(|edge| edge.source == p) {
            let (a, word) = (
                model.inputs.get(&edge.input).unwrap(),
                [&word[..], std::slice::from_ref(&edge.input)].concat(),
            );
            if edge.output != model.outputs.name(machine.output(q, a)) {
                return Some(word);
            }
            if seen.insert((edge.target, machine.target(q, a).index())) {
                queue.push_back((edge.target, machine.target(q, a), word));
            }
        }
    }
    None
}

#[tokio::test]
async fn a_client_is_any_sort_of_system_and_the_bill_is_its_own() {
    let gate = Gate::new();
    let daemon = gate.serve(&[]);
    let api = daemon.guest();
    for (kind, whole_word, batch_size) in [
        (Kind::Mealy, false, 0),
        (Kind::Moore, false, 16),
        (Kind::Dfa, false, 4),
        (Kind::Dfa, true, 64),
    ] {
        let player = Player { whole_word, ..Player::new(kind, 6) };
        let id = api.create(player.spec()).await.unwrap();
        assert_eq!(api.get(id).await.unwrap().state(), JobState::Waiting);
        let player = Stream::system(&api, id, batch_size).await.play(player, usize::MAX).await;
        assert_eq!(api.learned(id).await, dot::write(&player.model), "{kind}");
        let job = api.get(id).await.unwrap();
        assert_eq!((report(&job).resets, report(&job).inputs), (player.resets, player.inputs));
        assert!(matches!(Stream::system(&api, id, 1).await.next().await, Ok(Asks::Job(_))));
    }
}

#[tokio::test]
async fn a_client_may_not_care() {
    let gate = Gate::new();
    let daemon = gate.serve(&[]);
    let api = daemon.guest();
    let spec = json!({ "client": { "inputs": ["a", "b"], "whole_word": true, "dont_care": true } });
    let mut stream = Stream::system(&api, api.create(spec).await.unwrap(), 64).await;
    // Of the words of even length, those with an even number of a's. Caring would take four states.
    let answer = |query: &proto::Query| {
        let verdict =
            match (query.inputs.len() % 2, query.inputs.iter().filter(|a| *a == "a").count() % 2) {
                (1, _) => Verdict::DontCare,
                (_, 0) => Verdict::Accept,
                _ => Verdict::Reject,
            };
        Answer { verdicts: vec![verdict as i32], ..Answer::default() }
    };
    let job = loop {
        match stream.next().await.unwrap() {
            Asks::Batch(batch) => stream.say(Says::Answers(Answers {
                answers: batch.queries.iter().map(answer).collect(),
            })),
            Asks::Job(job) => break job,
            other => panic!("{other:?}"),
        }
    };
    assert_eq!((report(&job).states, report(&job).minimal), (Some(2), Some(true)));
}

#[tokio::test]
async fn clients_share_a_job_and_may_leave_at_any_time() {
    let gate = Gate::new();
    let daemon = gate.serve(&[]);
    let api = daemon.guest();
    let player = Player::new(Kind::Mealy, 12);
    let id = api.create(player.spec()).await.unwrap();
    // Each leaves a question unanswered, and the job then has nobody.
    for questions in [0, 0, 0, 0, 0, 0, 3, 7] {
        Stream::system(&api, id, 2).await.play(player.clone(), questions).await;
        api.reaches(id, JobState::Waiting).await;
    }
    let mut streams = Vec::new();
    for questions in [5, 11, usize::MAX, usize::MAX] {
        streams.push((Stream::system(&api, id, 3).await, questions));
    }
    let plays: Vec<_> = streams
        .into_iter()
        .map(|(stream, questions)| tokio::spawn(stream.play(player.clone(), questions)))
        .collect();
    for play in plays {
        assert!(play.await.unwrap().inputs > 0);
    }
    assert_eq!(api.learned(id).await, dot::write(&player.model));
    assert_eq!(report(&api.get(id).await.unwrap()).repaired, []);
}

#[tokio::test]
async fn a_job_without_its_client_makes_way_and_loses_nothing() {
    let gate = Gate::new();
    let daemon = gate.serve(&["--max-jobs", "1"]);
    let api = daemon.guest();
    let player = Player::new(Kind::Mealy, 8);
    let id = api.create(player.spec()).await.unwrap();
    Stream::system(&api, id, 1).await.play(player.clone(), 60).await;
    api.learned(api.create(simulated(&player.model)).await.unwrap()).await;
    assert_eq!(api.get(id).await.unwrap().state(), JobState::Waiting);
    drop(daemon);

    let daemon = gate.serve(&[]);
    let api = daemon.guest();
    let store = myhill::store::Store::open(gate.0.path("state/daemon/guests")).unwrap();
    assert!(store.info(id).unwrap().observations >= 60);
    Stream::system(&api, id, 8).await.play(player.clone(), usize::MAX).await;
    assert_eq!(api.learned(id).await, dot::write(&player.model));
}

#[tokio::test]
async fn a_bad_answer_ends_its_stream_and_not_the_job() {
    let gate = Gate::new();
    let daemon = gate.serve(&[]);
    let api = daemon.guest();
    let player = Player { whole_word: true, ..Player::new(Kind::Dfa, 4) };
    let id = api.create(player.spec()).await.unwrap();
    let says = |verdicts: &[i32]| {
        Says::Answers(Answers {
            answers: vec![Answer { verdicts: verdicts.to_vec(), ..Answer::default() }],
        })
    };
    let verdicts = "answers.answers[0].verdicts";
    for (message, skew, code, field, cause) in [
        (
            Says::Answers(Answers::default()),
            0,
            Code::InvalidArgument,
            "answers.answers",
            "0 answers came for 1",
        ),
        (says(&[1, 1]), 0, Code::InvalidArgument, verdicts, "2 verdicts came, and not 1"),
        (says(&[7]), 0, Code::InvalidArgument, verdicts, "7 is none"),
        (says(&[Verdict::DontCare as i32]), 0, Code::InvalidArgument, verdicts, "dont_care"),
        (says(&[1]), 1, Code::FailedPrecondition, "", "out of turn"),
        (Says::Judgement(Judgement::default()), 0, Code::FailedPrecondition, "", "out of turn"),
    ] {
        let mut stream = Stream::system(&api, id, 1).await;
        stream.next().await.unwrap();
        stream.turn += skew;
        stream.say(message);
        refused(stream.next().await, code, field, cause);
    }
    refused(
        Stream::open(&api, says(&[1])).await.next().await,
        Code::InvalidArgument,
        "hello",
        "first message",
    );
    refused(
        Stream::oracle(&api, id).await.next().await,
        Code::InvalidArgument,
        "hello.oracle",
        "client_oracle",
    );
    Stream::system(&api, id, 64).await.play(player.clone(), usize::MAX).await;
    assert_eq!(api.learned(id).await, dot::write(&player.model));
}

#[tokio::test]
async fn silence_and_faults_are_never_learned() {
    let gate = Gate::new();
    let daemon = gate.serve(&[]);
    let api = daemon.guest();
    let spec = Player::new(Kind::Mealy, 2).spec();
    let id = api.create(with(spec.clone(), json!({ "client_timeout": "50ms" }))).await.unwrap();
    let mut silent = Stream::system(&api, id, 1).await;
    silent.next().await.unwrap();
    refused(silent.next().await, Code::DeadlineExceeded, "", "50ms");
    assert_eq!(api.cancel(id).await.unwrap().state(), JobState::Cancelled);

    let id =
        api.create(with(spec.clone(), json!({ "limits": { "time": "200ms" } }))).await.unwrap();
    let _silent = Stream::system(&api, id, 1).await;
    api.reaches(id, JobState::Limited).await;

    let id = api.create(spec).await.unwrap();
    let mut broken = Stream::system(&api, id, 1).await;
    while let Asks::Batch(_) = broken.next().await.unwrap() {
        let answers =
            vec![Answer { fault: Some("the fuse has blown".to_owned()), ..Answer::default() }];
        broken.say(Says::Answers(Answers { answers }));
    }
    assert!(api.reaches(id, JobState::Failed).await.error.contains("the fuse has blown"));
    refused(api.dot(id).await, Code::FailedPrecondition, "", "no model");
}

#[tokio::test]
async fn a_client_is_the_oracle_and_is_not_taken_at_its_word() {
    let gate = Gate::new();
    let daemon = gate.serve(&[]);
    let api = daemon.guest();
    let player = Player::new(Kind::Mealy, 15);
    let oracle = json!({ "client_oracle": true, "learn": { "learner": "kv" } });
    let id = api.create(with(simulated(&player.model), oracle.clone())).await.unwrap();

    let mut stream = Stream::oracle(&api, id).await;
    stream.next().await.unwrap();
    stream.judge(Some(vec!["nonsense".to_owned()]));
    refused(
        stream.next().await,
        Code::InvalidArgument,
        "judgement.counterexample.inputs[0]",
        "\"nonsense\"",
    );

    // Every hypothesis is right about a single input.
    let mut stream = Stream::oracle(&api, id).await;
    for again in [false, true, true] {
        let Ok(Asks::EquivalenceQuery(query)) = stream.next().await else { panic!() };
        assert_eq!(query.rejection.contains("does not contradict"), again);
        stream.judge(Some(query.hypothesis.unwrap().inputs[..1].to_vec()));
    }
    refused(
        stream.next().await,
        Code::InvalidArgument,
        "judgement.counterexample",
        "does not contradict",
    );
    Stream::oracle(&api, id).await.play(player.clone(), usize::MAX).await;
    assert_eq!(api.learned(id).await, dot::write(&player.model));

    let job_id = api.create(with(player.spec(), oracle)).await.unwrap();
    let both = Says::Hello(Hello { job_id, system: true, oracle: true, batch_size: 8 });
    Stream::open(&api, both).await.play(player.clone(), usize::MAX).await;
    assert_eq!(api.learned(job_id).await, dot::write(&player.model));
}

#[tokio::test]
async fn a_client_is_checked_against_a_model() {
    let gate = Gate::new();
    let daemon = gate.serve(&[]);
    let api = daemon.guest();
    let player = Player::new(Kind::Mealy, 6);
    for (states, verdict) in
        [(6, proto::check_report::Verdict::Same), (5, proto::check_report::Verdict::Different)]
    {
        let against = json!({ "against": dot::write(&machine(Kind::Mealy, states)) });
        let id = api.create(with(player.spec(), against)).await.unwrap();
        Stream::system(&api, id, 32).await.play(player.clone(), usize::MAX).await;
        let Some(proto::job::Report::CheckReport(report)) = api.get(id).await.unwrap().report
        else {
            panic!()
        };
        assert_eq!(report.verdict(), verdict);
    }
}
