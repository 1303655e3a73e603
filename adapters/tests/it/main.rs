//! The adapters against real processes, sockets and terminals.

mod acceptor;
mod config;
mod decorators;
mod faults;
mod incidents;
mod late;
mod names;
mod replies;
mod serial;
mod server;
mod subprocess;
mod support;
mod tcp;
