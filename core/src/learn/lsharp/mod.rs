//! L# with chained walks.
pub(super) use super::kv::Kv as Lsharp;
