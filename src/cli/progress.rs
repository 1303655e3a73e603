//! The live line on a terminal, and Ctrl-C.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressState, ProgressStyle};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

use super::output::{SCREEN, say};
use super::{Exit, Failure, logging};
use crate::job::{Event, Hooks};
use crate::query::Monitor;

/// Shows a run on stderr for as long as it lives.
pub(super) struct Progress {
    bar: ProgressBar,
    /// What the run reports to. A signal cancels it.
    pub hooks: Hooks,
}

impl Progress {
    pub fn start() -> Result<Self, Failure> {
        let monitor = Arc::<Monitor>::default();
        // A second Ctrl-C ends the process at once; the watchdog then stops the children. Other
        // signals do not, for `timeout` sends its own twice.
        let exit = Exit::Interrupted as i32;
        flag::register_conditional_shutdown(SIGINT, exit, monitor.cancel_flag())
            .map_err(Failure::unfinished)?;
        logging::CANCEL.get_or_init(|| monitor.cancel_flag());
        for signal in [SIGINT, SIGTERM].into_iter().chain((!is_ignored(SIGHUP)).then_some(SIGHUP)) {
            flag::register(signal, monitor.cancel_flag()).map_err(Failure::unfinished)?;
        }
        let watched = monitor.clone();
        let line = move |state: &ProgressState, line: &mut dyn Write| {
            let (cost, states, phase) = (watched.cost(), watched.states(), watched.phase());
            let rate = cost.inputs as f64 / state.elapsed().as_secs_f64().max(0.1);
            let [resets, inputs, rate] = [cost.resets, cost.inputs, rate as u64].map(HumanCount);
            let _ = write!(
                line,
                "{states} states, {resets} resets, {inputs} inputs ({rate}/s), {phase}"
            );
        };
        let style =
            ProgressStyle::with_template("{spinner} {elapsed} {line}").expect("a valid template");
        let bar = SCREEN.add(ProgressBar::new_spinner().with_style(style.with_key("line", line)));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        let events = Arc::new(|event| match event {
            Event::Note(note) => say(&format!("note: {note}")),
            Event::Explanation(text) => say(&text),
            Event::Hypothesis(..) => {}
        });
        Ok(Self { bar, hooks: Hooks { monitor, events } })
    }
}

/// Whether the process was started with a signal ignored, as `nohup` does it.
#[expect(unsafe_code, reason = "no safe interface reads a signal's disposition")]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: zero is valid for every field, and without a new action the call only fills them in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
