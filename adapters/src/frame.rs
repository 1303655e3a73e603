//! Cutting a stream of bytes into frames.

use memchr::memmem;
use regex::bytes::Regex;

use crate::config::{ConfigError, Key, Length, Reply};
use crate::fault::Cause;
use crate::pattern;

/// Where a frame ends.
#[derive(Debug)]
pub(crate) enum Framing {
    Delimiter(Vec<u8>),
    /// Only the end of the reply ends a frame.
    Whole,
    Size(usize),
    Length(Length),
    /// A text header that holds a length, and what to add to that.
    Header(Regex, i32),
    Resp,
}

/// The first frame of some bytes.
#[derive(Debug, PartialEq)]
pub(crate) struct Frame {
    /// Its length without the delimiter.
    pub content: usize,
    /// Its length with it; never 0.
    pub length: usize,
}

impl Framing {
    pub fn new(reply: &Reply, key: &Key) -> Result<Self, ConfigError> {
        key.at_most_one(&[
            ("delimiter", reply.delimiter.is_some()),
            ("size", reply.size.is_some()),
            ("length", reply.length.is_some()),
            ("resp", reply.resp),
        ])?;
        if let Some(size) = reply.size {
            key.at("size").require(size > 0, "a frame has at least one byte")?;
            return Ok(Self::Size(size as usize));
        }
        if let Some(length) = &reply.length {
            let key = key.at("length");
            key.at_most_one(&[
                ("size", length.size.is_some()),
                ("varint", length.varint),
                ("header", length.header.is_some()),
            ])?;
            if let Some(header) = pattern::optional(&length.header, &key.at("header"))? {
                key.at("header").require(
                    header.captures_len() > 1 && !header.is_match(b"") && length.offset == 0,
                    r"a header has no `offset`, and a group for the length, as in 'SIZE (\d+)\n'",
                )?;
                return Ok(Self::Header(header, length.adjust));
            }
            key.at("size").require(
                length.varint || matches!(length.size, Some(1..=8)),
                "give the field's `size`, from 1 to 8 bytes, or `varint = true`, or a `header`",
            )?;
            return Ok(Self::Length(length.clone()));
        }
        Ok(match reply.delimiter.as_deref().unwrap_or("\n") {
            _ if reply.resp => Self::Resp,
            "" => Self::Whole,
            delimiter => Self::Delimiter(delimiter.into()),
        })
    }

    /// Whether frames are shown in hex and never trimmed.
    pub fn is_binary(&self) -> bool {
        matches!(self, Self::Size(_) | Self::Length(_))
    }

    /// The frame that `bytes` start with, once it is complete.
    pub fn first(&self, bytes: &[u8]) -> Result<Option<Frame>, Cause> {
        let length = match self {
            Self::Delimiter(delimiter) => {
                let content = memmem::find(bytes, delimiter);
                return Ok(
                    content.map(|content| Frame { content, length: content + delimiter.len() })
                );
            }
            Self::Whole => None,
            Self::Size(size) => Some(*size),
            Self::Length(field) => declared_length(field, bytes)?,
            Self::Header(header, adjust) => announced_length(header, *adjust, bytes)?,
            Self::Resp => resp_length(bytes)?,
        };
        let complete = length.filter(|&length| length <= bytes.len());
        Ok(complete.map(|length| Frame { content: length, length }))
    }
}

/// The length of the whole frame, once its length field has arrived.
fn declared_length(field: &Length, bytes: &[u8]) -> Result<Option<usize>, Cause> {
    const LONGEST_VARINT: usize = 10;
    let offset = field.offset as usize;
    let rest = bytes.get(offset..).unwrap_or_default();
    let size = match field.size {
        Some(size) => usize::from(size),
        None => 1 + rest.iter().take_while(|&&byte| byte >= 0x80).count(),
    };
    if size > LONGEST_VARINT {
        return Err(Cause::Failed("the reply's length field does not end".into()));
    }
    let Some(digits) = rest.get(..size) else {
        return Ok(None);
    };
    let base = if field.varint { 0x80 } else { 0x100 };
    let append = |value: i128, &digit: &u8| value * base + i128::from(digit) % base;
    let value = if field.varint || field.little_endian {
        digits.iter().rev().fold(0, append)
    } else {
        digits.iter().fold(0, append)
    };
    Ok(Some(offset + size + adjusted(value, field.adjust)?))
}

/// The length of the whole frame, once its text header has arrived.
fn announced_length(header: &Regex, adjust: i32, bytes: &[u8]) -> Result<Option<usize>, Cause> {
    // A match of nothing, as of `\b`, would be a frame that consumes nothing.
    let Some(found) = header.captures(bytes).filter(|found| found.get_match().end() > 0) else {
        return Ok(None);
    };
    let body = match found
        .get(1)
        .map(|digits| String::from_utf8_lossy(digits.as_bytes()).parse::<u64>())
    {
        Some(Ok(value)) => adjusted(value.into(), adjust)?,
        Some(Err(_)) => return Err(Cause::Failed("the reply's length is not a number".into())),
        None => 0,
    };
    Ok(Some(found.get_match().end() + body))
}

fn adjusted(value: i128, adjust: i32) -> Result<usize, Cause> {
    match u32::try_from(value + i128::from(adjust)) {
        Ok(length) => Ok(length as usize),
        Err(_) => {
            Err(Cause::Failed(format!("the reply claims a length of {value}, which cannot be")))
        }
    }
}

/// The length of one RESP value. Counting the values still due needs no stack, however they nest.
fn resp_length(bytes: &[u8]) -> Result<Option<usize>, Cause> {
    let malformed = || Cause::Failed("the reply is not RESP".into());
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
    Ok(Some(at))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks that `frame` is one frame: no prefix of it is, and what follows it is not included.
    #[track_caller]
    fn assert_frame(settings: &str, frame: &[u8]) {
        let framing = Framing::new(&toml::from_str(settings).unwrap(), &Key::new("reply")).unwrap();
        let stream = [frame, frame].concat();
        for end in 0..=stream.len() {
            let length = framing.first(&stream[..end]).unwrap().map(|frame| frame.length);
            assert_eq!(length, (end >= frame.len()).then_some(frame.len()), "after {end} bytes");
        }
    }

    #[test]
    fn frames_end_where_they_should_however_they_arrive() {
        assert_frame("", b"line\n");
        assert_frame(r#"delimiter = "\r\n""#, b"a\rb\nc\r\n");
        assert_frame("size = 3", b"\n\0\n");
        assert_frame("length = { size = 2 }", b"\x00\x03abc");
        assert_frame("length = { size = 2, little-endian = true }", b"\x03\x00abc");
        assert_frame("length = { offset = 1, size = 4, adjust = -4 }", b"Z\0\0\0\x05I");
        assert_frame("length = { size = 1, adjust = 2 }", b"\x01aCC");
        assert_frame("length = { offset = 1, varint = true }", b"\xd0\x00");
        let http = r"length.header = '(?is)(?:content-length: *(\d+).*?)?\r\n\r\n'";
        assert_frame(http, b"200 OK\r\nContent-Length: 4\r\nA: b\r\n\r\n\r\n\r\n");
        assert_frame(http, b"204 No Content\r\n\r\n");
        // 321 = 0x41 + 2 * 128
        assert_frame(
            "length = { offset = 1, varint = true }",
            &[&b"\x30\xc1\x02"[..], &[0xff; 321]].concat(),
        );
    }

    #[test]
    fn resp_values_nest() {
        for value in [
            "+OK\r\n",
            "$-1\r\n",
            "*-1\r\n",
            "*0\r\n",
            "$0\r\n\r\n",
            "$4\r\n\r\n\r\n\r\n",
            "*3\r\n*2\r\n:1\r\n$1\r\na\r\n-ERR no\r\n*0\r\n",
            "%1\r\n+key\r\n~2\r\n#t\r\n_\r\n",
            "|1\r\n+ttl\r\n:3\r\n,1.5\r\n",
        ] {
            assert_frame("resp = true", value.as_bytes());
        }
        let deep = "*1\r\n".repeat(100_000) + ":1\r\n";
        assert_eq!(resp_length(deep.as_bytes()).unwrap(), Some(deep.len()));
    }

    #[test]
    fn nonsense_is_refused() {
        for bytes in ["hello\r\n", "\r\n", "$x\r\n", "*99999999999999999999\r\n"] {
            assert!(resp_length(bytes.as_bytes()).is_err(), "{bytes}");
        }
        let field = |settings| toml::from_str(settings).unwrap();
        assert!(declared_length(&field("varint = true"), &[0xff; 11]).is_err());
        assert!(declared_length(&field("size = 8"), &[0xff; 8]).is_err());
        assert!(declared_length(&field("size = 1\nadjust = -2"), &[1]).is_err());
    }
}
