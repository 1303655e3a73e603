//! TTT.
pub(super) use super::kv::Kv as Ttt;
