//! Turns symbols into bytes and back, for processes, sockets and serial lines.
//!
//! A [`Config`] describes a system, and a [`Blueprint`] checks it and makes a
//! [`Sul`](myhill_core::sul::Sul) for each copy. All of it is synchronous, and every wait has a
//! deadline and can be [interrupted](Interrupt). Each layer uses only those below it:
//!
//! - `sul` runs resets and steps;
//! - `mapper` turns symbols into frames and back;
//! - `reader` collects the frames of one response;
//! - `codec` turns frames into bytes and back;
//! - `channel` moves bytes or messages.
//!
//! ```
//! use myhill_adapters::{Blueprint, Config};
//! use myhill_core::{automata::Kind, sul::Symbol};
//!
//! let config: Config = toml::from_str(r#"
//!     system.subprocess.command = ["cat"]
//!     inputs.HELLO = "hello"
//! "#)?;
//! let blueprint = Blueprint::new(&config, ".")?;
//! let mut sul = blueprint.sul(Kind::Mealy, 0, &Default::default(), Default::default());
//! sul.reset()?;
//! assert_eq!(sul.step("HELLO")?.symbol, Symbol::Named("hello".into()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod config;

mod blueprint;
mod channel;
mod codec;
mod deadline;
mod error;
mod exchange;
mod identity;
mod mapper;
mod pattern;
mod process;
mod reader;
mod renaming;
mod sul;
mod template;
mod text;

pub use blueprint::Blueprint;
pub use config::{Config, ConfigError};
pub use deadline::Interrupt;
pub use exchange::{Exchange, TRANSCRIPT};
pub use renaming::{Renaming, renaming};
pub use sul::Probe;
pub use text::escape;
