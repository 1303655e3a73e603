//! `[system]` and `[server]`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;

/// The transport: exactly one of these tables.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct System {
    /// A program that reads inputs on stdin and replies on stdout.
    pub subprocess: Option<Subprocess>,
    /// A TCP server.
    pub tcp: Option<Tcp>,
    /// A device on a serial line.
    pub serial: Option<Serial>,
    /// A program that is run once for each word and answers with its exit code.
    pub acceptor: Option<Acceptor>,
}

/// A program that reads inputs on stdin and replies on stdout.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Subprocess {
    /// The program and its arguments. No shell is involved.
    pub command: Vec<String>,
    /// Environment variables to add.
    pub env: BTreeMap<String, String>,
    /// Run it on a pseudo-terminal, for programs that do not flush a pipe.
    pub pty: bool,
    /// Read stderr as part of the replies. A pty always does.
    pub merge_stderr: bool,
    /// What follows each text input. Default: LF.
    pub terminator: Option<String>,
}

/// A TCP server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Tcp {
    /// `HOST:PORT`. With a `[server]`, the default is `127.0.0.1:{{port}}`.
    pub address: Option<String>,
    /// One address for each copy of the system.
    pub addresses: Vec<String>,
    /// Connections share no state, so that one address serves any number of instances.
    pub independent: bool,
    /// What follows each text input. Default: LF.
    pub terminator: Option<String>,
}

/// A device on a serial line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Serial {
    /// The port, such as `/dev/ttyUSB0`.
    pub path: Option<String>,
    /// One port for each copy of the device.
    pub paths: Vec<String>,
    /// Bits a second. Default: 115200.
    pub baud: Option<u32>,
    /// From 5 to 8. Default: 8.
    pub data_bits: Option<u8>,
    /// Default: none.
    pub parity: Option<Parity>,
    /// 1 or 2. Default: 1.
    pub stop_bits: Option<u8>,
    /// Default: none.
    pub flow_control: Option<FlowControl>,
    /// A pause after each byte sent, for firmware that drops fast input.
    pub byte_delay: Option<Time>,
    /// What follows each text input. Default: LF.
    pub terminator: Option<String>,
}

/// The parity bit of a serial line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Parity {
    /// No parity bit.
    None,
    /// An odd number of ones.
    Odd,
    /// An even number of ones.
    Even,
}

/// The flow control of a serial line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FlowControl {
    /// No flow control.
    None,
    /// XON and XOFF.
    Software,
    /// RTS and CTS.
    Hardware,
}

/// A program that is run once for each word and answers with its exit code.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Acceptor {
    /// The program and its arguments. It reads the word on stdin.
    pub command: Vec<String>,
    /// Environment variables to add.
    pub env: BTreeMap<String, String>,
    /// What stands between two inputs. Default: nothing.
    pub separator: Option<String>,
    /// What follows the word. Default: LF.
    pub terminator: Option<String>,
    /// The exit codes that accept. Default: 0.
    pub accept: Vec<u8>,
    /// The exit codes that reject. Default: 1.
    pub reject: Vec<u8>,
    /// The exit codes that leave the verdict open.
    pub dont_care: Vec<u8>,
}

/// A server that is started for each instance and stopped afterwards.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Server {
    /// The program and its arguments. `{{port}}` is a free loopback port, and `{{tmp}}` a fresh
    /// directory.
    pub command: Vec<String>,
    /// Environment variables to add.
    pub env: BTreeMap<String, String>,
    /// Files to write into `{{tmp}}` first: name and contents.
    pub files: BTreeMap<String, String>,
    /// A regex that its stdout or stderr matches once it is ready. Named groups become values.
    /// Without it, the server is ready when it accepts a connection.
    pub ready: Option<String>,
    /// How long it may take to get ready. Default: 10s.
    pub timeout: Option<Time>,
}
