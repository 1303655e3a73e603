//! Values of the Redis protocol, RESP2 and RESP3.

use memchr::memmem;

use super::{Codec, Frame};
use crate::error::{Error, Result};

#[derive(Debug)]
pub(super) struct Resp;

impl Codec for Resp {
    /// Counts the values that are still due, which needs no stack however they nest.
    fn decode<'a>(&self, bytes: &'a [u8]) -> Result<Option<Frame<'a>>> {
        let malformed = || Error::Failed("the reply is not RESP".into());
        let mut at = 0;
        let mut due = 1usize;
        while due > 0 {
            let rest = bytes.get(at..).unwrap_or_default();
            let Some(end) = memmem::find(rest, b"\r\n") else {
                return Ok(None);
            };
            let (kind, number) = rest[..end].split_first().ok_or_else(malformed)?;
            // A count of -1 is nil.
            let count = || match number {
                b"-1" => Ok(None),
                _ => match String::from_utf8_lossy(number).parse::<u32>() {
                    Ok(count) => Ok(Some(count as usize)),
                    Err(_) => Err(malformed()),
                },
            };
            at += end + 2;
            due -= 1;
            match kind {
                b'+' | b'-' | b':' | b'_' | b'#' | b',' | b'(' => {}
                b'$' | b'!' | b'=' => at += count()?.map_or(0, |length| length + 2),
                b'*' | b'~' | b'>' => due += count()?.unwrap_or(0),
                b'%' => due += 2 * count()?.unwrap_or(0),
                // Attributes come before the value that they describe.
                b'|' => due += 2 * count()?.unwrap_or(0) + 1,
                _ => return Err(malformed()),
            }
        }
        Ok(Frame::prefix(bytes, at))
    }
}
