//! The gRPC daemon, `myhill.v1`.
//!
//! `server` listens, and `access` tells the owner from guests. The handlers in `service` hand each
//! call to `jobs`, the one owner of the state. It asks `policy` what a spec may do, keeps the jobs
//! in `records` and `answers`, and runs each `task` on a thread of its own, which others see
//! through `live`. Through `clients`, a caller becomes the system or the oracle.

mod access;
mod address;
mod answers;
mod clients;
mod connection;
mod error;
mod jobs;
pub mod json;
mod live;
mod model;
mod policy;
pub mod proto;
mod records;
mod server;
mod service;
mod task;

pub use access::Token;
pub use address::Address;
pub use connection::Connection;
pub use policy::Policy;
pub use server::{Options, Tls, serve};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic in one job must not lock the others out.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
