//! `myhill probe --check`: trying a set-up before a long run.

use std::time::Duration;

use indexmap::IndexMap;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::LINGER;
use super::trace::{noun, parts, reset, send};
use crate::adapters::{Blueprint, Probe};
use crate::automata::{Id, Input, Kind, Word};
use crate::cli::output::{print, printable};
use crate::cli::{Exit, Failure};
use crate::sul::{Fault, Incident, Interface};
use crate::{Rng, Settings};

/// How many random words are asked, and the longest of them.
const WORDS: usize = 16;
const LENGTH: usize = 12;

/// How many times the slowest reply must fit into a timeout, and into a wait for silence.
const TIMEOUT_MARGIN: u32 = 4;
const SILENCE_MARGIN: u32 = 2;

/// How often a word whose answers differ is asked after each past. Fair coins stay the same that
/// often, after each of at least two pasts, less than once in four million.
const ROUNDS: usize = 12;

const REPEAT: &str = "answers repeat";
const RESET: &str = "the reset resets";

/// The evidence that a check passed, or else that it failed.
type Check = Result<String, String>;

/// Each answer to a word, and how many of its inputs had been sent by then.
type Answers = Vec<(usize, String)>;

/// What ends the audit early.
enum Halt {
    Fault(Fault),
    /// A crash or a hang, and the word that led to it.
    Incident(Word, Incident),
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

/// What the system said to a word.
struct Trace {
    word: usize,
    /// The word that was asked before it.
    after: Option<usize>,
    answers: Answers,
}

/// A prefix that got two answers, and the words that were asked before each.
struct Conflict {
    word: Word,
    answers: [String; 2],
    pasts: [Option<usize>; 2],
}

struct Audit<'a> {
    sul: Box<dyn Probe>,
    blueprint: &'a Blueprint,
    interface: &'a Interface,
    words: Vec<Word>,
    traces: Vec<Trace>,
    /// The inputs since the last reset.
    sent: Word,
    /// Whether the reply to the reset is part of the model.
    reset_counts: bool,
    resets: Vec<Duration>,
    /// The times of the inputs, waits for `silence` and `quiet` included.
    replies: Vec<Duration>,
    /// For each input, the slowest reply, and the longest of those waits.
    slowest: Vec<Duration>,
    waits: Vec<Duration>,
}

pub(super) fn run(
    sul: Box<dyn Probe>,
    blueprint: &Blueprint,
    interface: &Interface,
    learn: &Settings,
) -> Result<Exit, Failure> {
    let mut rng = Rng::seed_from_u64(learn.seed);
    let inputs = interface.inputs.len();
    // The first word has every input twice, so that a trace that any of them leaves can show.
    let mut words: Vec<Word> = vec![(0..inputs).chain(0..inputs).map(Input::new).collect()];
    for _ in 0..WORDS {
        let length = rng.random_range(1..=LENGTH);
        words.push((0..length).map(|_| Input::new(rng.random_range(0..inputs))).collect());
    }
    let mut audit = Audit {
        sul,
        blueprint,
        interface,
        words,
        traces: Vec::new(),
        sent: Word::new(),
        reset_counts: blueprint.has_verdicts() || learn.kind == Some(Kind::Moore),
        resets: Vec::new(),
        replies: Vec::new(),
        slowest: vec![Duration::ZERO; inputs],
        waits: vec![Duration::ZERO; inputs],
    };
    let (checks, notes) = match audit.checks(&mut rng) {
        Ok(checks) => (checks, audit.notes()),
        Err(Halt::Fault(fault)) => return Err(fault.into()),
        Err(Halt::Incident(word, incident)) => {
            let (word, noun) = (interface.inputs.show(&word), noun(&incident));
            let evidence = format!("{word}\nled to a {noun}: {}", incident.detail);
            (vec![("it keeps running", Err(evidence))], Vec::new())
        }
    };
    let (mut text, mut exit) = (String::new(), Exit::Done);
    for (claim, check) in checks {
        match check {
            Ok(evidence) => text += &format!("ok      {claim}: {evidence}\n"),
            Err(evidence) => {
                text += &format!("FAILED  {claim}: {}\n", evidence.replace('\n', "\n        "));
                exit = Exit::Different;
            }
        }
    }
    text.extend(notes.iter().map(|note| format!("note    {note}\n")));
    print(printable(&text)).map(|()| exit)
}

impl Audit<'_> {
    fn checks(&mut self, rng: &mut Rng) -> Result<Vec<(&'static str, Check)>, Halt> {
        let mut shuffled: Vec<_> = (0..self.words.len()).collect();
        shuffled.shuffle(rng);
        for word in (0..self.words.len()).flat_map(|word| [word; 3]).chain(shuffled) {
            let answers = self.ask(&self.words[word].clone(), Duration::ZERO)?;
            let after = self.traces.last().map(|trace| trace.word);
            self.traces.push(Trace { word, after, answers });
            if after.is_none() {
                // Listening between inputs can change the answers, so these are not compared.
                self.ask(&self.words[word].clone(), LINGER)?;
                self.sul.listen()?;
            }
        }
        let repeat = Ok(format!("{} words, each asked four times", self.words.len()));
        let mut checks = match self.shortest_conflict() {
            None if self.resets.is_empty() => vec![(REPEAT, repeat)],
            None => {
                vec![(REPEAT, repeat), (RESET, Ok("no answer depends on the word before".into()))]
            }
            Some(conflict) => self.explain(&conflict)?,
        };
        checks.push(("the timeouts fit", self.timeouts_fit()));
        Ok(checks)
    }

    /// Asks `word` after a reset, and listens for `linger` after each reply.
    fn ask(&mut self, word: &[Input], linger: Duration) -> Result<Answers, Halt> {
        let mut answers = Vec::new();
        let before = std::mem::take(&mut self.sent);
        let output = match reset(&mut *self.sul, self.interface) {
            Err(Fault { incident: Some(incident), .. }) => {
                return Err(Halt::Incident(before, incident));
            }
            output => output?,
        };
        if let Some(output) = output {
            self.resets.push(self.sul.exchange().elapsed);
            answers.extend(self.reset_counts.then_some((0, output)));
        }
        for part in parts(self.interface, word) {
            let reply = send(&mut *self.sul, self.interface, part)?;
            self.sent.extend(part);
            answers.push((self.sent.len(), self.interface.outputs.name(reply.last())));
            if let Some(incident) = reply.incident {
                return Err(Halt::Incident(self.sent.clone(), *incident));
            }
            let exchange = self.sul.exchange();
            self.replies.push(exchange.elapsed);
            for input in part.iter().map(|input| input.index()) {
                // Waiting out a silence says nothing of how slow the system is.
                let latency = exchange.elapsed.saturating_sub(exchange.waited);
                self.slowest[input] = self.slowest[input].max(latency);
                self.waits[input] = self.waits[input].max(exchange.waited);
            }
            self.sul.linger(linger)?;
            // The rest would not reach the system, and take no time.
            if reply.is_final {
                break;
            }
        }
        Ok(answers)
    }

    fn shortest_conflict(&self) -> Option<Conflict> {
        let conflicts = self.traces.iter().filter_map(|other| {
            let one = self.traces.iter().find(|one| one.word == other.word)?;
            let mut pairs = one.answers.iter().zip(&other.answers);
            let ((sent, first), (_, second)) = pairs.find(|(a, b)| a != b)?;
            Some(Conflict {
                word: self.words[one.word][..*sent].to_vec(),
                answers: [first.clone(), second.clone()],
                pasts: [one.after, other.after],
            })
        });
        conflicts.min_by_key(|conflict| conflict.word.len())
    }

    /// Asks the word again and again, after a hard reset and each of several pasts in turn. Only
    /// answers that go by the past are blamed on the reset.
    fn explain(&mut self, conflict: &Conflict) -> Result<Vec<(&'static str, Check)>, Halt> {
        let mut pasts = IndexMap::<_, Vec<_>>::new();
        pasts.extend(
            [None, Some(0)].into_iter().chain(conflict.pasts).map(|past| (past, Vec::new())),
        );
        for round in 0..=ROUNDS {
            for (past, answers) in &mut pasts {
                self.sul.harden_reset();
                if let Some(past) = *past {
                    self.ask(&self.words[past].clone(), Duration::ZERO)?;
                }
                let last = self.ask(&conflict.word, Duration::ZERO)?.pop().unwrap_or_default().1;
                // State that outlives a hard reset too gives the first round other pasts.
                answers.extend((round > 0).then_some(last));
            }
        }
        let mut counts = IndexMap::<&str, usize>::new();
        pasts.values().flatten().for_each(|answer| *counts.entry(answer).or_default() += 1);
        let (word, tries) = (self.interface.inputs.show(&conflict.word), pasts.len() * ROUNDS);
        let is_steady =
            pasts.values().all(|answers| answers.iter().all(|answer| *answer == answers[0]));
        let leak = pasts.iter().find(|(_, answers)| is_steady && answers[0] != pasts[0][0]);
        if let Some((Some(past), answers)) = leak.filter(|_| !self.resets.is_empty()) {
            let evidence = format!(
                "{word}\ngave \"{}\" after a hard reset,\nbut \"{}\" after a reset that followed {},\n{ROUNDS} times each. The reset leaves something behind.",
                pasts[0][0],
                answers[0],
                self.interface.inputs.show(&self.words[*past])
            );
            return Ok(vec![
                (REPEAT, Ok("as long as the word before is the same".into())),
                (RESET, Err(evidence)),
            ]);
        }
        let [first, second] = &conflict.answers;
        let cause = if 10 * counts.len() >= 9 * tries {
            format!(
                "In {tries} more tries it gave {} different answers.\nThey hold an id, a counter or a timestamp, which a rule can drop.",
                counts.len()
            )
        } else {
            counts.sort_by_key(|_, count| std::cmp::Reverse(*count));
            let commonest =
                counts.iter().take(3).map(|(answer, count)| format!("\"{answer}\" {count} times"));
            let sequel = if counts.len() == 1 {
                "The other answer is rare, or comes only at certain times, such as the first."
            } else {
                "It varies even when the same inputs come before it."
            };
            format!(
                "In {tries} more tries it gave {}.\n{sequel}",
                commonest.collect::<Vec<_>>().join(", ")
            )
        };
        Ok(vec![(REPEAT, Err(format!("{word}\ngave \"{first}\" and then \"{second}\".\n{cause}")))])
    }

    fn timeouts_fit(&self) -> Check {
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
        let waits =
            self.interface.inputs.names().zip(&self.waits).filter(|(_, wait)| !wait.is_zero());
        let wait = waits.max_by_key(|(_, wait)| **wait).map(|(name, wait)| {
            format!(", and {name} waits up to {wait:.1?} for `silence` or `quiet`")
        });
        if tight.is_empty() {
            Ok(format!("the slowest reply took {slowest:.1?}{}", wait.unwrap_or_default()))
        } else {
            Err(tight.join("\n"))
        }
    }

    fn notes(&mut self) -> Vec<String> {
        let mut notes = Vec::new();
        let mut answers =
            self.traces.iter().flat_map(|trace| &trace.answers).map(|(_, answer)| answer);
        // Most languages reject most random words.
        let judged = self.blueprint.is_whole_word() || self.blueprint.has_verdicts();
        if !judged
            && let Some(first) =
                answers.next().filter(|&first| answers.all(|answer| answer == first))
        {
            notes.push(format!("every answer was \"{first}\"; is the set-up right?"));
        }
        // The mean, since a few inputs that wait can take most of the time.
        let mean = self.replies.iter().sum::<Duration>().checked_div(self.replies.len() as u32);
        if let (Some(reset), Some(reply)) = (median(&mut self.resets), mean) {
            let cost = reset.div_duration_f64(reply).round().max(1.0);
            notes.push(format!("a reset takes {reset:.1?} and an input {reply:.1?}: under [learn], reset-cost = {cost}"));
        }
        notes
    }
}

fn median(times: &mut [Duration]) -> Option<Duration> {
    times.sort();
    times.get(times.len() / 2).copied()
}
