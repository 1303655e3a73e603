//! Reset scripts, checked.

use std::collections::BTreeMap;
use std::time::Duration;

use regex::bytes::Regex;

use crate::channel::Line;
use crate::config::{self, Checked, Config, Key};
use crate::mapper::Connections;
use crate::pattern;
use crate::process::Program;
use crate::reader::Timeouts;
use crate::template::{Scope, Template};

/// One step of a reset.
#[derive(Debug)]
pub(crate) struct ScriptStep {
    pub action: Action,
    pub listen: Listen,
    pub pause: Duration,
    /// `None` is the first connection or, for closing and reopening, all of them.
    pub connection: Option<usize>,
    pub timeouts: Timeouts,
}

#[derive(Debug)]
pub(crate) enum Action {
    Nothing,
    Send(Template),
    Close,
    Reopen,
    Restart,
    Run(Program),
    SetLine(Line, bool),
    Break(Duration),
}

/// What is read after the action.
#[derive(Debug)]
pub(crate) enum Listen {
    Nothing,
    /// A reply, which must contain the regex.
    Reply(Option<Regex>),
    /// Any bytes, through a match of the regex.
    Through(Regex),
}

impl ScriptStep {
    /// The reset of a job that gives no script.
    pub fn reopen(timeouts: Timeouts) -> Self {
        Self {
            action: Action::Reopen,
            listen: Listen::Nothing,
            pause: Duration::ZERO,
            connection: None,
            timeouts,
        }
    }
}

/// What the steps of a job's scripts share.
pub(crate) struct Compiler<'a> {
    pub config: &'a Config,
    pub terminator: &'a str,
    pub timeouts: Timeouts,
    /// The placeholders for what is sent.
    pub scope: &'a Scope,
    /// The placeholders for commands.
    pub command_scope: &'a Scope,
    pub connections: &'a mut Connections,
}

/// Adds the values that the scripts capture to `scope`. A bad regex is reported with its step.
pub(crate) fn declare(reset: &config::Reset, scope: &mut Scope) {
    let steps = reset.hard.iter().chain(&reset.steps);
    for source in steps.flat_map(|step| [&step.expect, &step.wait]).flatten() {
        if let Ok(regex) = pattern::compile(source, &Key::new("reset")) {
            pattern::declare(&regex, scope);
        }
    }
}

impl Compiler<'_> {
    /// Checks the script `reset.name`.
    pub fn script(&mut self, name: &str, steps: &[config::Step]) -> Checked<Vec<ScriptStep>> {
        let key = Key::new("reset").at(name);
        steps.iter().enumerate().map(|(index, step)| self.step(step, &key.at(index))).collect()
    }

    fn step(&mut self, step: &config::Step, key: &Key) -> Checked<ScriptStep> {
        key.require(*step != config::Step::default(), "this step does nothing")?;
        let action = self.action(step, key)?;
        key.at_most_one(&[("expect", step.expect.is_some()), ("wait", step.wait.is_some())])?;
        let expect = pattern::optional(&step.expect, &key.at("expect"))?;
        let listen = match pattern::optional(&step.wait, &key.at("wait"))? {
            Some(regex) => Listen::Through(regex),
            None if expect.is_some() || matches!(action, Action::Send(_)) => Listen::Reply(expect),
            None => Listen::Nothing,
        };
        let mut connection = None;
        if step.connection.is_some() {
            let tcp = self.config.system.tcp.is_some();
            key.at("connection").require(tcp, "only [system.tcp] has named connections")?;
            connection = Some(self.connections.number(&step.connection, key)?);
        }
        // A reply that is expected is waited for; silence will not do.
        let silence = self.timeouts.silence.filter(|_| step.expect.is_none());
        Ok(ScriptStep {
            action,
            listen,
            pause: step.pause.unwrap_or_default().0,
            connection,
            timeouts: Timeouts { silence, ..self.timeouts }.with(step.timeout, None, key)?,
        })
    }

    fn action(&self, step: &config::Step, key: &Key) -> Checked<Action> {
        key.at_most_one(&[
            ("send", step.send.is_some()),
            ("hex", step.hex.is_some()),
            ("close", step.close),
            ("reopen", step.reopen),
            ("restart", step.restart),
            ("run", !step.run.is_empty()),
            ("dtr", step.dtr.is_some()),
            ("rts", step.rts.is_some()),
            ("break", step.r#break.is_some()),
        ])?;
        let source = (&step.send, &step.hex);
        let message = Template::message(
            source,
            step.terminator.as_deref(),
            self.terminator,
            self.scope,
            key,
        )?;
        let signal = (step.dtr.map(|level| Action::SetLine(Line::Dtr, level)))
            .or(step.rts.map(|level| Action::SetLine(Line::Rts, level)))
            .or(step.r#break.map(|time| Action::Break(time.0)));
        Ok(if let Some(message) = message {
            Action::Send(message)
        } else if let Some(signal) = signal {
            let serial = self.config.system.serial.is_some();
            key.require(serial, "only [system.serial] has `dtr`, `rts` and `break`")?;
            signal
        } else if !step.run.is_empty() {
            Action::Run(Program::new(&step.run, &BTreeMap::new(), self.command_scope, key, "run")?)
        } else if step.restart {
            let server = !self.config.server.command.is_empty();
            key.at("restart")
                .require(server, "there is no [server]; `reopen` respawns a subprocess")?;
            Action::Restart
        } else if step.reopen {
            Action::Reopen
        } else if step.close {
            Action::Close
        } else {
            Action::Nothing
        })
    }
}
