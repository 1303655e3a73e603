//! Learns the state machine of a black box.
