//! Turns symbols into bytes and back, for processes, sockets and serial lines.
//!
//! A [`config::Config`] describes a system, a [`Blueprint`] checks that description, and each
//! [`Adapter`] or [`Acceptor`] made from the blueprint drives one copy of the system. All of it is
//! synchronous. Every wait has a deadline and can be cancelled, and whatever goes wrong is a
//! [`Fault`], never an output.
//!
//! ```
//! use myhill_adapters::{Blueprint, config::Config};
//!
//! let config: Config = toml::from_str(r#"
//!     system.subprocess.command = ["cat"]
//!     inputs.HELLO = "hello"
//! "#)?;
//! let mut adapter = Blueprint::new(&config, ".")?.adapter(0, Default::default());
//! adapter.reset(false)?;
//! assert_eq!(adapter.step(0)?, "hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod config;

mod acceptor;
mod adapter;
mod blueprint;
mod connection;
mod deadline;
mod exchange;
mod fault;
mod frame;
mod host;
mod identity;
mod input;
mod output;
mod pattern;
mod process;
mod reader;
mod reply;
mod script;
mod template;
mod text;
mod transport;
mod verdict;
mod watchdog;

pub use acceptor::Acceptor;
pub use adapter::Adapter;
pub use blueprint::Blueprint;
pub use config::{Config, ConfigError};
pub use exchange::{Exchange, TRANSCRIPT};
pub use fault::{Fault, Severity};
pub use text::escape;
pub use verdict::{NoVerdict, Verdict};
