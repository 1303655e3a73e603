//! The record of what was sent and received.

use std::time::Duration;

use crate::text::escape;

/// The target of the `tracing` events that tell the bytes sent and received.
pub const TRANSCRIPT: &str = "myhill::transcript";

/// What passed during the latest reset, step or word.
#[derive(Clone, Debug, Default)]
pub struct Exchange {
    /// The bytes sent, with terminators and barriers.
    pub sent: Vec<u8>,
    /// The bytes received, before anything was dropped.
    pub received: Vec<u8>,
    /// How long it took.
    pub elapsed: Duration,
    /// The part of that which went to waiting out `silence` or `quiet`.
    pub waited: Duration,
    /// For each frame, the index of the rule that named it; `None` if it stands for itself.
    pub rules: Vec<Option<usize>>,
    /// What was received in the exchange before.
    pub(crate) earlier: Vec<u8>,
}

impl Exchange {
    pub(crate) fn clear(&mut self) {
        self.sent.clear();
        std::mem::swap(&mut self.earlier, &mut self.received);
        self.received.clear();
        self.rules.clear();
        self.waited = Duration::ZERO;
        self.elapsed = Duration::ZERO;
    }

    pub(crate) fn note_sent(&mut self, bytes: &[u8]) {
        tracing::trace!(target: TRANSCRIPT, sent = %escape(bytes));
        self.sent.extend(bytes);
    }

    pub(crate) fn note_received(&mut self, bytes: &[u8]) {
        tracing::trace!(target: TRANSCRIPT, received = %escape(bytes));
        self.received.extend(bytes);
    }
}
