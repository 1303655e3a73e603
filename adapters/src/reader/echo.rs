//! Recognising the echo of what was sent, also where a line editor has wrapped it.

use super::Reader;

/// No terminal is narrower, so a shorter frame is not the start of a wrapped echo.
const NARROWEST: usize = 16;

/// What was sent and has not been echoed yet.
pub(super) struct Echo(Vec<u8>);

impl Echo {
    pub fn of(sent: &[u8], reader: &Reader) -> Self {
        let whole = reader.codec.decode(sent).ok().flatten().filter(|all| all.length == sent.len());
        let sent = reader.filter.clean(whole.as_ref().map_or(sent, |all| &all.content));
        Self(if reader.filter.binary { sent.into_owned() } else { unwrapped(&sent, false) })
    }

    /// Takes `frame` off what is due, if it is all of that or a full line of it.
    pub fn strip(due: &mut Option<Self>, frame: &[u8], reader: &Reader) -> bool {
        let Some(Self(sent)) = due else {
            return false;
        };
        let frame = reader.filter.clean(frame);
        let is_echo =
            |piece: &Vec<u8>| piece == sent || frame.len() >= NARROWEST && sent.starts_with(piece);
        let length = if reader.filter.binary {
            (*frame == **sent).then_some(sent.len())
        } else {
            [false, true]
                .into_iter()
                .map(|repeats| unwrapped(&frame, repeats))
                .find(is_echo)
                .map(|piece| piece.len())
        };
        let Some(length) = length else {
            return false;
        };
        sent.drain(..length);
        due.take_if(|Self(rest)| rest.is_empty());
        true
    }
}

/// Text without the blanks and backspaces by which editors wrap. With `repeats`, also without the
/// character that readline writes again after the CR.
fn unwrapped(text: &[u8], repeats: bool) -> Vec<u8> {
    let is_kept = |&(at, &byte): &(usize, &u8)| {
        let repeated = repeats && text[..at].ends_with(&[byte, b'\r']);
        !(byte.is_ascii_whitespace() || byte == 0x08 || repeated)
    };
    text.iter().enumerate().filter(is_kept).map(|(_, &byte)| byte).collect()
}
