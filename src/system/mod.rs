//! Real systems behind the trait [`System`](crate::query::System).

mod adapted;
mod pool;

pub use adapted::{CAPPED, adapted};
pub use pool::{Instance, Pool};
