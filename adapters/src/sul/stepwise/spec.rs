//! What all copies of one stepwise system share.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use super::script::{self, Action, Compiler, Listen, ScriptStep};
use crate::channel::{self, Scopes, Transport};
use crate::config::{Checked, Closed, Config, Key, Verdicts};
use crate::mapper::{CLOSED, InputSpec, InputSpecs, Rules, compile_inputs};
use crate::reader::Reader;
use crate::template::{Template, Values};

/// A stepwise system, checked.
#[derive(Debug)]
pub(crate) struct StepwiseSpec {
    pub transport: Box<dyn Transport>,
    pub reader: Reader,
    pub rules: Arc<Rules>,
    pub inputs: InputSpecs,
    /// The names of all connections: first those of the inputs, then those only scripts use.
    pub connections: Vec<Option<String>>,
    /// The connections of the inputs, in the order in which an output lists them.
    pub observed: Vec<usize>,
    pub steps: Vec<ScriptStep>,
    pub hard: Vec<ScriptStep>,
    /// Whether the job has reset scripts of its own.
    pub scripted: bool,
    pub finals: Vec<String>,
    pub pipeline: bool,
    /// All that the steps send, if it may go out in one piece with the word that follows.
    pub pipelined_reset: Option<Vec<u8>>,
    pub is_subprocess: bool,
    /// The words that have timed out. They are shared, since any copy may get the retry.
    pub timed_out: Mutex<HashSet<Vec<usize>>>,
}

impl StepwiseSpec {
    pub fn new(config: &Config, scopes: &Scopes) -> Checked<Self> {
        let (transport, terminator) = channel::transport(&config.system, scopes)?;
        let terminator = terminator.as_deref().unwrap_or("\n");
        let mut scope = scopes.place.clone();
        let reader = Reader::new(config, terminator, &mut scope)?;
        let rules = Arc::new(Rules::new(config, &reader, &mut scope)?);
        let captures = scope.names.len() > scopes.place.names.len();
        script::declare(&config.reset, &mut scope);
        let (inputs, mut connections) =
            compile_inputs(&config.inputs, terminator, reader.timeouts, &scope)?;
        let mut observed: Vec<_> = (0..connections.0.len()).collect();
        observed.sort_by_key(|&connection| &connections.0[connection]);

        let mut compiler = Compiler {
            config,
            terminator,
            timeouts: reader.timeouts,
            scope: &scope,
            command_scope: scopes.command,
            connections: &mut connections,
        };
        let hard = compiler.script("hard", &config.reset.hard)?;
        let mut steps = compiler.script("steps", &config.reset.steps)?;
        if steps.is_empty() {
            Key::new("reset").at("steps").require(
                !transport.is_wire(),
                r#"a serial line needs reset steps, as in [{ send = "RESET", expect = "OK" }]"#,
            )?;
            steps.push(ScriptStep::reopen(reader.timeouts));
        }

        let mut finals = config.outputs.r#final.clone();
        if reader.closed == Closed::Stay && observed.len() == 1 {
            finals.push(CLOSED.to_owned());
        }
        let mut spec = Self {
            transport,
            reader,
            rules,
            inputs,
            connections: connections.0,
            observed,
            steps,
            hard,
            scripted: config.reset != Default::default(),
            finals,
            pipeline: config.reply.pipeline,
            pipelined_reset: None,
            is_subprocess: config.system.subprocess.is_some(),
            timed_out: Mutex::default(),
        };
        spec.check_transport(config)?;
        spec.check_pipeline(config, captures)?;
        spec.check_verdicts(&config.verdicts)?;
        spec.pipelined_reset = spec.compose_reset();
        Ok(spec)
    }

    /// The bytes of a reset that depends on no reply and no timing. A device on a wire has none,
    /// since it tends to lose its input while it resets.
    fn compose_reset(&self) -> Option<Vec<u8>> {
        let mut messages = self.inputs.values().filter_map(|input| input.message.as_ref());
        if !self.pipeline || self.transport.is_wire() || !messages.all(Template::is_fixed) {
            return None;
        }
        let mut bytes = Vec::new();
        for step in &self.steps {
            let (Action::Send(message), Listen::Reply(_)) = (&step.action, &step.listen) else {
                return None;
            };
            let timed = !step.pause.is_zero() || step.timeouts.silence.is_some();
            if timed || !message.is_fixed() || step.connection.unwrap_or(0) != 0 {
                return None;
            }
            self.reader.codec.encode(&message.render(&Values::new()), &mut bytes);
            bytes.extend(self.reader.barrier());
        }
        Some(bytes)
    }

    /// Whether the input after a crash goes to a new process.
    pub fn respawns(&self) -> bool {
        self.is_subprocess && self.reader.closed == Closed::Reopen
    }

    /// Whether the scripts leave the port to itself: they wait for no banner, which would be lost
    /// while it is closed, and drive no modem line, which opening it would move.
    pub fn may_detach(&self) -> bool {
        self.hard.iter().chain(&self.steps).all(|step| {
            matches!(
                (&step.action, &step.listen),
                (Action::Send(_), Listen::Reply(_))
                    | (Action::Run(_) | Action::Nothing, Listen::Nothing)
            )
        })
    }

    /// Refuses what the transport cannot do.
    fn check_transport(&self, config: &Config) -> Checked<()> {
        if self.transport.is_wire() {
            let key = Key::new("reply");
            key.at("closed")
                .require(self.reader.closed == Closed::Fault, "a serial line does not close")?;
            key.at("greeting").require(
                self.reader.greeting.is_none(),
                "a serial line does not greet; `wait` for the banner in a reset step",
            )?;
        }
        for input in &config.inputs.0 {
            let key = Key::new("inputs").at(&input.name);
            key.at("connection").require(
                input.connection.is_none() || config.system.tcp.is_some(),
                "only [system.tcp] has named connections",
            )?;
            key.at("close").require(
                !input.close || self.reader.closed != Closed::Fault,
                r#"set `reply.closed` to "stay" or "reopen", to say what follows a close"#,
            )?;
        }
        Ok(())
    }

    /// Refuses verdicts that would judge the empty word by accident.
    fn check_verdicts(&self, verdicts: &Verdicts) -> Checked<()> {
        let listed = [&verdicts.accept[..], &verdicts.reject, &verdicts.dont_care].concat();
        let replies = |step: &ScriptStep| matches!(step.listen, Listen::Reply(_));
        let answered = self.reader.greeting.is_some() || self.steps.iter().any(replies);
        Key::new("verdicts").require(
            listed.is_empty() || answered || listed.contains(&String::new()),
            r#"the reply to the reset judges the empty word, but this reset gets none; list "" under `accept`, `reject` or `dont-care`"#,
        )
    }

    /// Refuses to pipeline where an input depends on the replies before it.
    fn check_pipeline(&self, config: &Config, captures: bool) -> Checked<()> {
        let timed = self.inputs.values().any(|input| input.timeouts.silence.is_some());
        let filled =
            |input: &InputSpec| input.message.as_ref().is_some_and(|message| !message.is_fixed());
        let obstacles = [
            (timed || config.reply.quiet.is_some(), "`silence` or `quiet`"),
            (self.reader.closed != Closed::Fault, "`closed`"),
            (self.observed.len() > 1, "several connections"),
            (captures && self.inputs.values().any(filled), "inputs that use captured values"),
        ];
        match obstacles.iter().find(|(present, _)| self.pipeline && *present) {
            Some((_, obstacle)) => Err(Key::new("reply")
                .at("pipeline")
                .error(format!("a job with {obstacle} cannot pipeline"))),
            None => Ok(()),
        }
    }
}
