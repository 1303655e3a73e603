//! `myhill probe --check`: trying a set-up before a long run.

use std::time::Duration;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::{LINGER, parts, reset, send};
use crate::Rng;
use crate::adapters::{Blueprint, Probe};
use crate::automata::{Id, Input, Kind};
use crate::cli::output::{print, printable};
use crate::cli::{Exit, Failure};
use crate::job::Learn;
use crate::sul::Interface;

/// How many random words are asked, and the longest of them.
const WORDS: usize = 16;
const LENGTH: usize = 12;

/// How many times the slowest reply must fit into a timeout, and into a wait for silence.
const TIMEOUT_MARGIN: u32 = 4;
const SILENCE_MARGIN: u32 = 2;

/// The evidence that a check passed, or else that it failed.
type Finding = Result<String, String>;

/// What the system said to a word, after the word that was asked before it.
struct Trace {
    after: Option<usize>,
    /// Each answer, and how many of the word's inputs had been sent by then.
    answers: Vec<(usize, String)>,
}

struct Audit<'a> {
    sul: Box<dyn Probe>,
    blueprint: &'a Blueprint,
    interface: &'a Interface,
    words: Vec<Vec<Input>>,
    /// For each word: three traces in a row, then one after some other word.
    traces: Vec<Vec<Trace>>,
    last: Option<usize>,
    /// Whether the reply to the reset is part of the model.
    reset_counts: bool,
    resets: Vec<Duration>,
    replies: Vec<Duration>,
    /// For each input, the slowest reply.
    slowest: Vec<Duration>,
}

pub(super) fn run(
    blueprint: &Blueprint,
    interface: &Interface,
    learn: &Learn,
) -> Result<Exit, Failure> {
    let mut rng = Rng::seed_from_u64(learn.seed);
    let inputs = interface.inputs.len();
    // The first word has every input twice, so that a trace that any of them leaves can show.
    let mut words = vec![(0..inputs).chain(0..inputs).map(Input::new).collect::<Vec<_>>()];
    for _ in 0..WORDS {
        let length = rng.random_range(1..=LENGTH);
        words.push((0..length).map(|_| Input::new(rng.random_range(0..inputs))).collect());
    }
    let mut order: Vec<_> = (0..words.len()).collect();
    let mut audit = Audit {
        traces: words.iter().map(|_| Vec::new()).collect(),
        words,
        last: None,
        reset_counts: blueprint.has_verdicts() || learn.kind == Some(Kind::Moore),
        resets: Vec::new(),
        replies: Vec::new(),
        slowest: vec![Duration::ZERO; inputs],
        sul: blueprint.probe(0, Default::default()),
        blueprint,
        interface,
    };
    order.iter().flat_map(|&word| [word; 3]).try_for_each(|word| audit.ask(word))?;
    order.shuffle(&mut rng);
    order.iter().try_for_each(|&word| audit.ask(word))?;

    let repeat = audit.answers_repeat();
    // If answers differ anyway, nothing can be said of the reset.
    let reset = (repeat.is_ok() && !audit.resets.is_empty()).then(|| audit.reset_resets());
    let findings = [
        ("answers repeat", Some(repeat)),
        ("the reset resets", reset),
        ("the timeouts fit", Some(audit.timeouts_fit())),
    ];
    let (mut text, mut exit) = (String::new(), Exit::Done);
    for (claim, finding) in findings {
        match finding {
            Some(Ok(evidence)) => text += &format!("ok      {claim}: {evidence}\n"),
            Some(Err(evidence)) => {
                text += &format!("FAILED  {claim}: {}\n", evidence.replace('\n', "\n        "));
                exit = Exit::Different;
            }
            None => {}
        }
    }
    text.extend(audit.notes().iter().map(|note| format!("note    {note}\n")));
    print(printable(&text)).map(|()| exit)
}

impl Audit<'_> {
    fn ask(&mut self, word: usize) -> Result<(), Failure> {
        let mut answers = Vec::new();
        if let Some(output) = reset(&mut *self.sul, self.interface)? {
            self.resets.push(self.sul.exchange().elapsed);
            answers.extend(self.reset_counts.then_some((0, output)));
        }
        let mut sent = 0;
        let linger = if self.last.is_none() { LINGER } else { Duration::ZERO };
        for inputs in parts(self.interface, &self.words[word]) {
            let output = send(&mut *self.sul, self.interface, inputs)?.last();
            let exchange = self.sul.exchange();
            sent += inputs.len();
            answers.push((sent, self.interface.outputs.name(output)));
            self.replies.push(exchange.elapsed);
            // Waiting out a silence says nothing of how slow the system is.
            let latency = exchange.elapsed.saturating_sub(exchange.waited);
            for input in inputs.iter().map(|input| input.index()) {
                self.slowest[input] = self.slowest[input].max(latency);
            }
            self.sul.linger(linger)?;
        }
        self.traces[word].push(Trace { after: self.last.replace(word), answers });
        Ok(())
    }

    /// The second and third traces have the same past, whatever the reset leaves behind.
    fn answers_repeat(&self) -> Finding {
        match self.shortest_conflict(&[2]) {
            None => Ok(format!("{} words, each asked three times in a row", self.words.len())),
            Some((inputs, [(first, _), (second, _)])) => Err(format!(
                "{inputs}\ngave \"{first}\" and then \"{second}\".\n\
                 An output may hold a counter or a timestamp, which a rule can drop;\n\
                 a reply may be cut short; or the reset leaves something behind."
            )),
        }
    }

    fn reset_resets(&self) -> Finding {
        let past = |after: Option<usize>| match after {
            Some(word) => format!(
                "after a reset that followed {}",
                self.interface.inputs.show(&self.words[word])
            ),
            None => "at the start".to_owned(),
        };
        match self.shortest_conflict(&[0, 3]) {
            None => Ok("no answer depends on the word before".to_owned()),
            Some((inputs, [(first, after_first), (second, after_second)])) => Err(format!(
                "{inputs}\ngave \"{first}\" {},\nbut \"{second}\" {}.\nThe reset leaves something behind.",
                past(after_first),
                past(after_second)
            )),
        }
    }

    /// The shortest inputs on which one of the `others` traces differs from the second, with both
    /// answers and what went before each.
    fn shortest_conflict(&self, others: &[usize]) -> Option<(String, [Answer<'_>; 2])> {
        let pairs = self.traces.iter().zip(&self.words).flat_map(|(traces, word)| {
            others.iter().map(move |&other| (word, &traces[other.min(1)], &traces[other.max(1)]))
        });
        let conflicts = pairs.filter_map(|(word, one, other)| {
            let ((sent, first), (_, second)) =
                one.answers.iter().zip(&other.answers).find(|(a, b)| a != b)?;
            Some((&word[..*sent], [(&**first, one.after), (&**second, other.after)]))
        });
        let (inputs, answers) = conflicts.min_by_key(|(inputs, _)| inputs.len())?;
        Some((self.interface.inputs.show(inputs), answers))
    }

    fn timeouts_fit(&self) -> Finding {
        let mut tight = Vec::new();
        for (input, (name, &slowest)) in
            self.interface.inputs.names().zip(&self.slowest).enumerate()
        {
            let (timeout, silence) = self.blueprint.timeouts(input);
            for (key, limit, margin) in
                [("timeout", Some(timeout), TIMEOUT_MARGIN), ("silence", silence, SILENCE_MARGIN)]
            {
                if let Some(limit) = limit.filter(|&limit| slowest * margin > limit) {
                    let better = (slowest * margin * 2).as_millis() + 1;
                    tight.push(format!(
                        "{name} took up to {slowest:.1?}, close to its {key} of {limit:?}; try {key} = \"{better}ms\""
                    ));
                }
            }
        }
        let slowest = self.slowest.iter().copied().max().unwrap_or_default();
        if tight.is_empty() {
            Ok(format!("the slowest reply took {slowest:.1?}"))
        } else {
            Err(tight.join("\n"))
        }
    }

    fn notes(&mut self) -> Vec<String> {
        let mut notes = Vec::new();
        let mut answers =
            self.traces.iter().flatten().flat_map(|trace| &trace.answers).map(|(_, answer)| answer);
        // Most languages reject most random words.
        let judged = self.blueprint.is_whole_word() || self.blueprint.has_verdicts();
        if !judged
            && let Some(first) =
                answers.next().filter(|&first| answers.all(|answer| answer == first))
        {
            notes.push(format!("every answer was \"{first}\"; is the set-up right?"));
        }
        if let (Some(reset), Some(reply)) = (median(&mut self.resets), median(&mut self.replies)) {
            let cost = reset.div_duration_f64(reply).round().max(1.0);
            notes.push(format!("a reset takes {reset:.1?} and an input {reply:.1?}: under [learn], reset-cost = {cost}"));
        }
        notes
    }
}

/// An output, and the word that was asked before its own.
type Answer<'a> = (&'a str, Option<usize>);

fn median(times: &mut [Duration]) -> Option<Duration> {
    times.sort();
    times.get(times.len() / 2).copied()
}
