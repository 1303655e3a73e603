//! Real systems behind the trait [`System`](crate::query::System).

mod adapted;
mod pool;

pub use adapted::adapted;
pub use pool::{Instance, Pool};
