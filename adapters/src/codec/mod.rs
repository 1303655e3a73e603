//! Codecs turn frames into bytes and back. Each sort is one file, and one line in [`select`].

mod length;
mod resp;

use std::borrow::Cow;
use std::fmt::Debug;

use crate::config::{self, Checked, Key};
use crate::error::Result;
use length::LengthCodec;
use resp::Resp;

pub(crate) trait Codec: Debug + Send + Sync {
    /// The frame that `bytes` start with, once it is complete.
    fn decode<'a>(&self, bytes: &'a [u8]) -> Result<Option<Frame<'a>>>;

    /// Appends the bytes that carry `frame` to `wire`.
    fn encode(&self, frame: &[u8], wire: &mut Vec<u8>) {
        wire.extend(frame);
    }

    /// Whether frames are shown in hex and never trimmed.
    fn is_binary(&self) -> bool {
        false
    }
}

pub(crate) struct Frame<'a> {
    pub content: Cow<'a, [u8]>,
    /// How many bytes it took on the wire.
    pub length: usize,
}

impl<'a> Frame<'a> {
    /// The first `length` of `bytes`, if there are that many.
    pub fn prefix(bytes: &'a [u8], length: usize) -> Option<Self> {
        Some(Self { content: bytes.get(..length)?.into(), length })
    }
}

/// The codec that `[reply]` asks for.
pub(crate) fn select(reply: &config::Reply, key: &Key) -> Checked<Box<dyn Codec>> {
    key.at_most_one(&[
        ("delimiter", reply.delimiter.is_some()),
        ("size", reply.size.is_some()),
        ("length", reply.length.is_some()),
        ("resp", reply.resp),
    ])?;
    key.at("size").require(reply.size != Some(0), "a frame has at least one byte")?;
    Ok(match (reply.size, &reply.length) {
        (Some(size), _) => Box::new(LengthCodec::Fixed(size as usize)),
        (_, Some(length)) => Box::new(LengthCodec::new(length, &key.at("length"))?),
        _ if reply.resp => Box::new(Resp),
        _ => Box::new(Delimiter(reply.delimiter.as_deref().unwrap_or("\n").into())),
    })
}

/// Frames that end with these bytes. If there are none, only the end of the reply ends a frame.
#[derive(Debug)]
struct Delimiter(Vec<u8>);

impl Codec for Delimiter {
    fn decode<'a>(&self, bytes: &'a [u8]) -> Result<Option<Frame<'a>>> {
        let end = memchr::memmem::find(bytes, &self.0).filter(|_| !self.0.is_empty());
        Ok(end.map(|end| Frame { content: bytes[..end].into(), length: end + self.0.len() }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(settings: &str) -> Box<dyn Codec> {
        select(&toml::from_str(settings).unwrap(), &Key::new("reply")).unwrap()
    }

    /// Checks that `frame` is one frame: no prefix of it is, and what follows it is not included.
    #[track_caller]
    fn assert_frame(settings: &str, frame: &[u8]) {
        let codec = of(settings);
        let stream = [frame, frame].concat();
        for end in 0..=stream.len() {
            let length = codec.decode(&stream[..end]).unwrap().map(|frame| frame.length);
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
        assert_eq!(
            Resp.decode(deep.as_bytes()).unwrap().map(|frame| frame.length),
            Some(deep.len())
        );
    }

    #[test]
    fn nonsense_is_refused() {
        for bytes in ["hello\r\n", "\r\n", "$x\r\n", "*99999999999999999999\r\n"] {
            assert!(Resp.decode(bytes.as_bytes()).is_err(), "{bytes}");
        }
        assert!(of("length.varint = true").decode(&[0xff; 11]).is_err());
        assert!(of("length.size = 8").decode(&[0xff; 8]).is_err());
        assert!(of("length = { size = 1, adjust = -2 }").decode(&[1]).is_err());
    }
}
