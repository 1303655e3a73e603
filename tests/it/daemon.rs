//! The daemon, through the command and through its API.

mod access;
mod api;
mod clients;
mod command;
mod drift;
mod durable;
mod gate;
mod languages;
pub mod support;
