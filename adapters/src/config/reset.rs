//! `[reset]`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;

/// How to bring the system back to its initial state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[serde(expecting = r#"a table, such as [reset] with steps = [{ send = "RESET" }]"#)]
pub struct Reset {
    /// The script for every reset. Default: respawn or reconnect.
    pub steps: Vec<Step>,
    /// A script that runs before `steps` at the first start and after a fault.
    pub hard: Vec<Step>,
}

/// One step of a script: at most one action, then `expect` or `wait`, then `pause`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[serde(expecting = r#"a step, such as { send = "RESET", expect = "OK" }"#)]
pub struct Step {
    /// Send this text and the terminator, and read the reply.
    pub send: Option<String>,
    /// Send these bytes, given in hex, and read the reply.
    pub hex: Option<String>,
    /// Close the connection, or all of them if none is named.
    pub close: bool,
    /// Reconnect or respawn: the connection, or all of them if none is named.
    pub reopen: bool,
    /// Stop the server and start it again.
    pub restart: bool,
    /// Run this command, which must succeed.
    pub run: Vec<String>,
    /// Set or clear the serial line's DTR.
    pub dtr: Option<bool>,
    /// Set or clear the serial line's RTS.
    pub rts: Option<bool>,
    /// Send a break of this length on the serial line.
    pub r#break: Option<Time>,
    /// Read a reply, which must contain this regex.
    pub expect: Option<String>,
    /// Read no reply, but skip all bytes through the first match of this regex.
    pub wait: Option<String>,
    /// Then do nothing for this long.
    pub pause: Option<Time>,
    /// What follows the bytes sent, in place of the system's terminator.
    pub terminator: Option<String>,
    /// The TCP connection to act on. One that no input names lasts until the script's end.
    pub connection: Option<String>,
    /// Overrides `reply.timeout`.
    pub timeout: Option<Time>,
}
