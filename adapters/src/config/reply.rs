//! `[reply]`, `[outputs]` and `[verdicts]`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;

/// How the bytes that come back are cut into frames, and which frames make up a reply.
///
/// A frame is a line, unless `delimiter`, `size`, `length` or `resp` is given. A reply is one
/// frame, unless `until`, `prompt`, `barrier` or `quiet` is given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Reply {
    /// A frame ends with this text. If it is empty, the whole reply is one frame. Default: LF.
    pub delimiter: Option<String>,
    /// A frame has this many bytes.
    pub size: Option<u32>,
    /// A frame holds its own length.
    pub length: Option<Length>,
    /// A frame is one value of the Redis protocol, RESP2 or RESP3.
    pub resp: bool,
    /// The reply ends with the first frame that matches this regex.
    pub until: Option<String>,
    /// The reply ends at this regex, which is dropped but for a group named `keep`.
    pub prompt: Option<String>,
    /// The reply ends with the answer to this request, which follows each input.
    pub barrier: Option<Barrier>,
    /// The reply ends when no more has come for this long. A last resort: it is slow and racy.
    pub quiet: Option<Time>,
    /// The deadline for a whole reply. Missing it is a fault. Default: 2s.
    pub timeout: Option<Time>,
    /// If nothing at all comes for this long, the output is `SILENCE`.
    pub silence: Option<Time>,
    /// What a closed connection or an exited child means. Default: a fault.
    pub closed: Option<Closed>,
    /// The system speaks first on each new connection: a reply that contains this regex.
    pub greeting: Option<String>,
    /// The most bytes in one reply. Default: 1048576.
    pub limit: Option<u32>,
    /// The system reads ahead, so a whole word may be sent before its replies are read.
    pub pipeline: bool,
}

/// A length field. The frame ends that many bytes, plus `adjust`, after the field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Length {
    /// How many bytes come before the field.
    pub offset: u32,
    /// The field's size in bytes, from 1 to 8.
    pub size: Option<u8>,
    /// The field has seven bits a byte, the lowest first, as in MQTT and protobuf.
    pub varint: bool,
    /// The lowest byte comes first.
    pub little_endian: bool,
    /// In place of a binary field: a regex for a text header, whose first group is the length in
    /// decimal. The length counts from the end of the match, and is 0 if the group is absent.
    pub header: Option<String>,
    /// Added to the length: negative if it counts the header, positive if it omits a checksum.
    pub adjust: i32,
}

/// A request that changes nothing and is always answered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Barrier {
    /// Text to send, followed by the terminator.
    pub send: Option<String>,
    /// Bytes to send, in hex.
    pub hex: Option<String>,
    /// A regex for the frame that answers it, which is removed from the reply.
    pub expect: Option<String>,
}

/// What a closed connection or an exited child means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Closed {
    /// It is a fault.
    Fault,
    /// It is an output, which repeats until the next reset.
    Stay,
    /// It is an output, and the next input reconnects or respawns.
    Reopen,
}

/// How a reply's frames become one output.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Outputs {
    /// Drop the frame in which the system echoes what was sent.
    pub drop_echo: bool,
    /// Drop ANSI escape sequences.
    pub drop_ansi: bool,
    /// Regexes whose matches are removed from each frame.
    pub drop: Vec<String>,
    /// The first rule that matches a frame names it. A frame that matches none names itself.
    pub rules: Vec<Rule>,
    /// What stands between the names of a reply's frames. Default: `+`.
    pub join: Option<String>,
    /// Outputs that, once given, are the answer to every input until the next reset.
    pub r#final: Vec<String>,
}

/// Names the frames that match a regex. Named groups become values for later inputs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[serde(expecting = r#"a rule, such as { match = '^id \d+', output = "id" }"#)]
pub struct Rule {
    /// A regex over the frame.
    pub r#match: Option<String>,
    /// A regex over the frame written in hex.
    pub hex: Option<String>,
    /// The name, in which `$1` or `${name}` is a group. If it is empty, the frame is left out.
    pub output: Option<String>,
}

/// The outputs that accept and reject, for learning a DFA or an RFSA from a stepwise system.
///
/// If only one of `accept` and `reject` is given, the other takes every output not listed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Verdicts {
    /// The outputs that accept the word so far.
    pub accept: Vec<String>,
    /// The outputs that reject it.
    pub reject: Vec<String>,
    /// The outputs that leave the verdict open.
    pub dont_care: Vec<String>,
}
