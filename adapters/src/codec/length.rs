//! Frames whose length is fixed, or declared in a binary field or a text header.

use regex::bytes::Regex;

use super::{Codec, Frame};
use crate::config::{Checked, Key, Length};
use crate::error::{Error, Result};
use crate::pattern;

#[derive(Debug)]
pub(super) enum LengthCodec {
    Fixed(usize),
    Field(Length),
    /// A text header that holds a length, and what to add to that.
    Header(Regex, i32),
}

impl LengthCodec {
    pub fn new(length: &Length, key: &Key) -> Checked<Self> {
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
        Ok(Self::Field(length.clone()))
    }
}

impl Codec for LengthCodec {
    fn decode<'a>(&self, bytes: &'a [u8]) -> Result<Option<Frame<'a>>> {
        let length = match self {
            Self::Fixed(size) => Some(*size),
            Self::Field(field) => declared_length(field, bytes)?,
            Self::Header(header, adjust) => announced_length(header, *adjust, bytes)?,
        };
        Ok(length.and_then(|length| Frame::prefix(bytes, length)))
    }

    fn is_binary(&self) -> bool {
        !matches!(self, Self::Header(..))
    }
}

/// The length of the whole frame, once its length field has arrived.
fn declared_length(field: &Length, bytes: &[u8]) -> Result<Option<usize>> {
    const LONGEST_VARINT: usize = 10;
    let offset = field.offset as usize;
    let rest = bytes.get(offset..).unwrap_or_default();
    let size = match field.size {
        Some(size) => usize::from(size),
        None => 1 + rest.iter().take_while(|&&byte| byte >= 0x80).count(),
    };
    if size > LONGEST_VARINT {
        return Err(Error::Failed("the reply's length field does not end".into()));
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
fn announced_length(header: &Regex, adjust: i32, bytes: &[u8]) -> Result<Option<usize>> {
    // A match of nothing, as of `\b`, would be a frame that consumes nothing.
    let Some(found) = header.captures(bytes).filter(|found| found.get_match().end() > 0) else {
        return Ok(None);
    };
    let body = match found
        .get(1)
        .map(|digits| String::from_utf8_lossy(digits.as_bytes()).parse::<u64>())
    {
        Some(Ok(value)) => adjusted(value.into(), adjust)?,
        Some(Err(_)) => return Err(Error::Failed("the reply's length is not a number".into())),
        None => 0,
    };
    Ok(Some(found.get_match().end() + body))
}

fn adjusted(value: i128, adjust: i32) -> Result<usize> {
    match u32::try_from(value + i128::from(adjust)) {
        Ok(length) => Ok(length as usize),
        Err(_) => {
            Err(Error::Failed(format!("the reply claims a length of {value}, which cannot be")))
        }
    }
}
