//! Real systems behind the trait [`System`](crate::query::System).

mod adapted;
mod pool;

pub use adapted::{CAPPED, TRANSCRIPT, adapted};
pub use pool::{Instance, Pool};
