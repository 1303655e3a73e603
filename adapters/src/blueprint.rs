//! A checked description of a system.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use myhill_core::automata::{Kind, Output};
use myhill_core::sul::{CAPPED, Capped, Interface, Sort, Sul};

use crate::channel::Scopes;
use crate::config::{self, Config, ConfigError, Key};
use crate::deadline::Interrupt;
use crate::mapper::{InputSpec, InputSpecs};
use crate::process::{Host, HostSpec, ServerSpec};
use crate::sul::{
    AcceptorSpec, AcceptorSul, Finals, Judged, Probe, StepwiseSpec, StepwiseSul, VerdictTable,
};
use crate::template::Scope;
use crate::{identity, pattern};

/// A checked description of a system, from which its copies are made. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Blueprint {
    spec: SystemSpec,
    host: Arc<HostSpec>,
    verdicts: Arc<VerdictTable<String>>,
    identity: Arc<str>,
}

#[derive(Clone, Debug)]
enum SystemSpec {
    Stepwise(Arc<StepwiseSpec>),
    WholeWord(Arc<AcceptorSpec>),
}

impl Blueprint {
    /// Checks `config`, whose relative paths start at `base_dir`. It starts nothing.
    pub fn new(config: &Config, base_dir: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let (system, key) = (&config.system, Key::new("system"));
        key.at_most_one(&[
            ("subprocess", system.subprocess.is_some()),
            ("tcp", system.tcp.is_some()),
            ("serial", system.serial.is_some()),
            ("acceptor", system.acceptor.is_some()),
        ])?;
        let directory = Path::new(".").join(base_dir);
        let directory = directory.canonicalize().map_err(|error| {
            key.error(format!("cannot work in {}: {error}", directory.display()))
        })?;

        let mut command = Scope { names: ["tmp".to_owned()].into(), ..Scope::default() };
        let mut server = None;
        if config.server != config::Server::default() {
            command.names.insert("port".to_owned());
            server = Some(ServerSpec::new(&config.server, &command)?);
        }
        let mut place = command.clone();
        if let Some(ready) = server.as_ref().and_then(|server| server.ready.as_ref()) {
            pattern::declare(ready, &mut place);
        }
        let scopes = Scopes { command: &command, place: &place };
        let spec = match &system.acceptor {
            Some(acceptor) => {
                SystemSpec::WholeWord(Arc::new(AcceptorSpec::new(config, acceptor, &scopes)?))
            }
            None => SystemSpec::Stepwise(Arc::new(StepwiseSpec::new(config, &scopes)?)),
        };

        let config::Verdicts { accept, reject, dont_care } = &config.verdicts;
        let verdicts = VerdictTable::new([accept, reject, dont_care], &Key::new("verdicts"))?;
        let identity = identity::of_system(config, &directory);
        let needs_tmp = server.is_some() || command.uses_tmp.get();
        Ok(Self {
            spec,
            host: Arc::new(HostSpec::new(config, directory, needs_tmp, server)),
            verdicts: Arc::new(verdicts),
            identity: identity.into(),
        })
    }

    /// What is known of the system before any query, for learning a model of this `kind`.
    pub fn interface(&self, kind: Kind) -> Interface {
        let sort = if self.is_whole_word() { Sort::WholeWord } else { Sort::Stepwise };
        let mut interface = Interface::new(kind, sort, self.input_names().collect());
        match &self.spec {
            SystemSpec::WholeWord(spec) => interface.dont_care = spec.codes.has_dont_care(),
            SystemSpec::Stepwise(spec) if kind.is_acceptor() => {
                interface.dont_care = self.verdicts.has_dont_care();
                interface.finals = self.verdicts.finals(&spec.finals);
            }
            SystemSpec::Stepwise(spec) => {
                let mut outputs = interface.outputs.lock();
                outputs.intern(CAPPED);
                interface.finals.extend(spec.finals.iter().map(|name| outputs.intern(name)));
            }
        }
        interface
    }

    /// One copy of the system, which starts at its first reset. `repeats` says how often some inputs
    /// may occur in a word. Its requests must number the inputs as [`interface`](Self::interface) does.
    pub fn sul(
        &self,
        kind: Kind,
        copy: usize,
        repeats: &IndexMap<String, u32>,
        interrupt: Interrupt,
    ) -> Box<dyn Sul + Send> {
        let mut sul: Box<dyn Sul + Send> = self.probe(copy, interrupt);
        let finals = self.stepwise().map_or(&[][..], |spec| &spec.finals);
        if !finals.is_empty() {
            sul = Box::new(Finals { inner: sul, names: finals.to_vec() });
        }
        if !repeats.is_empty() {
            sul = Box::new(Capped::new(sul, Kind::Moore, repeats.clone()));
        }
        if let Some(spec) = self.stepwise().filter(|_| kind.is_acceptor()) {
            let pipelines = spec.pipeline && finals.is_empty() && repeats.is_empty();
            let table = (*self.verdicts).clone();
            sul = Box::new(Judged::new(sul, table, self.interface(kind), pipelines));
        }
        sul
    }

    /// One copy of the system, with no caps, no verdicts and none of the job's `final` outputs.
    pub fn probe(&self, copy: usize, interrupt: Interrupt) -> Box<dyn Probe> {
        let host = Host::new(&self.host);
        match self.spec.clone() {
            SystemSpec::Stepwise(spec) => Box::new(StepwiseSul::new(spec, host, copy, interrupt)),
            SystemSpec::WholeWord(spec) => Box::new(AcceptorSul::new(spec, host, interrupt)),
        }
    }

    /// The names of the inputs. An input's number is its position here.
    pub fn input_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.inputs().keys().map(String::as_str)
    }

    /// Whether the system answers once for each word, rather than once for each input.
    pub fn is_whole_word(&self) -> bool {
        self.stepwise().is_none()
    }

    /// Whether the job says which outputs accept and reject.
    pub fn has_verdicts(&self) -> bool {
        !self.verdicts.is_empty()
    }

    /// What an output of a stepwise system says of the word so far, if the job tells.
    pub fn verdict(&self, output: &str) -> Option<Output> {
        self.verdicts.get(output)
    }

    /// Whether the system's frames are better shown in hex than as text.
    pub fn is_binary(&self) -> bool {
        self.stepwise().is_some_and(|spec| spec.reader.filter.binary)
    }

    /// The settings that decide the system's answers, one on each line: no deadline and no input.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// A text that changes whenever what is done for `input` does.
    pub fn input_identity(&self, input: usize) -> String {
        let InputSpec { message, connection, timeouts, .. } = &self.inputs()[input];
        let mut identity = message.as_ref().map_or_else(|| "close".to_owned(), ToString::to_string);
        if let Some(name) = self.stepwise().and_then(|spec| spec.connections[*connection].as_ref())
        {
            identity += &format!(" on {name}");
        }
        if let Some(silence) = timeouts.silence {
            identity += &format!(" silent after {}", humantime::format_duration(silence));
        }
        identity
    }

    /// The deadline for the reply to `input`, and the wait after which silence is its output.
    pub fn timeouts(&self, input: usize) -> (Duration, Option<Duration>) {
        let timeouts = self.inputs()[input].timeouts;
        (timeouts.timeout, timeouts.silence)
    }

    /// What no other job may use at the same time, as `tcp:ADDRESS` or `serial:PATH`.
    pub fn resources(&self) -> Vec<String> {
        self.stepwise().map_or_else(Vec::new, |spec| spec.transport.resources(&self.host.directory))
    }

    /// The address or serial path that the job lists for this copy alone.
    pub fn place(&self, copy: usize) -> Option<String> {
        let listed = copy < self.max_copies()?;
        listed.then_some(self.stepwise()?.transport.title(copy, &Default::default()))
    }

    /// How many independent copies of the system there can be; `None` for any number.
    pub fn max_copies(&self) -> Option<usize> {
        self.stepwise()?.transport.copies()
    }

    fn stepwise(&self) -> Option<&Arc<StepwiseSpec>> {
        match &self.spec {
            SystemSpec::Stepwise(spec) => Some(spec),
            SystemSpec::WholeWord(_) => None,
        }
    }

    fn inputs(&self) -> &InputSpecs {
        match &self.spec {
            SystemSpec::Stepwise(spec) => &spec.inputs,
            SystemSpec::WholeWord(spec) => &spec.inputs,
        }
    }
}
