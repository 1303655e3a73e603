//! The tokens of DOT, as <https://graphviz.org/doc/info/lang.html> defines them.

use std::borrow::Cow;
use std::fmt;

use crate::format::error::{Cause, Problem};

/// What DOT calls an ID: a name, a numeral, or a string without its delimiters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text<'a> {
    pub value: Cow<'a, str>,
    /// Whether the delimiters were angle brackets.
    pub html: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Id(Text<'a>),
    /// A keyword, in lower case, or punctuation.
    Fixed(&'static str),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Id(text) => write!(f, "{:?}", format!("{:.40}", text.value)),
            Self::Fixed(text) => write!(f, "`{text}`"),
            Self::End => f.write_str("the end of the file"),
        }
    }
}

const KEYWORDS: [&str; 6] = ["digraph", "edge", "graph", "node", "strict", "subgraph"];
const PUNCTUATION: [&str; 10] = ["->", "[", "]", "=", ";", ",", "{", "}", ":", "--"];

pub struct Lexer<'a> {
    text: &'a str,
    offset: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, offset: 0 }
    }

    /// The next token, and the offset of its first byte.
    pub fn next(&mut self) -> Result<(Token<'a>, usize), Problem> {
        self.skip_blanks()?;
        let start = self.offset;
        let id = |value, html| Token::Id(Text { value, html });
        let token = match self.rest().as_bytes() {
            [] => Token::End,
            [b'"', ..] => id(self.concatenation()?, false),
            [b'<', ..] => id(self.html()?.into(), true),
            &[first, ..] if is_name(first) => self.word(0),
            [b'-', b'.', b'0'..=b'9', ..] | [b'-' | b'.', b'0'..=b'9', ..] => self.word(1),
            rest => {
                let is_next = |text: &&str| text.bytes().eq(rest.iter().copied().take(text.len()));
                let Some(text) = PUNCTUATION.into_iter().find(is_next) else {
                    let found = char::from(rest[0]);
                    return Err(self.error(format!("unexpected {found:?} outside quotes")));
                };
                self.offset += text.len();
                Token::Fixed(text)
            }
        };
        Ok((token, start))
    }

    fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    fn error(&self, message: impl Into<String>) -> Problem {
        Cause::Syntax(message.into()).at(self.offset)
    }

    #[inline]
    fn skip_blanks(&mut self) -> Result<(), Problem> {
        loop {
            self.offset += match &self.text.as_bytes()[self.offset..] {
                [byte, ..] if byte.is_ascii_whitespace() => 1,
                [b'#', ..] | [b'/', b'/', ..] => {
                    self.rest().find(['\n', '\r']).unwrap_or(self.rest().len())
                }
                [b'/', b'*', ..] => match self.rest()[2..].find("*/") {
                    Some(length) => length + 4,
                    None => return Err(self.error("this comment is never closed")),
                },
                _ => return Ok(()),
            };
        }
    }

    /// A keyword, a name or a numeral. Graphviz would cut `5c` in two; here it is one name.
    fn word(&mut self, sign: usize) -> Token<'a> {
        let rest = self.rest();
        let numeral = sign > 0 || rest.as_bytes()[0].is_ascii_digit();
        let continues = |&byte: &u8| is_name(byte) || numeral && byte == b'.';
        let word = &rest[..sign + rest[sign..].bytes().take_while(continues).count()];
        self.offset += word.len();
        match KEYWORDS.iter().find(|key| key.eq_ignore_ascii_case(word)) {
            Some(keyword) => Token::Fixed(keyword),
            None => Token::Id(Text { value: word.into(), html: false }),
        }
    }

    /// Quoted strings, joined by `+`.
    fn concatenation(&mut self) -> Result<Cow<'a, str>, Problem> {
        let mut value = self.quoted()?;
        loop {
            self.skip_blanks()?;
            if !self.rest().starts_with('+') {
                return Ok(value);
            }
            self.offset += 1;
            self.skip_blanks()?;
            if !self.rest().starts_with('"') {
                return Err(self.error("expected a quoted string after `+`"));
            }
            value.to_mut().push_str(&self.quoted()?);
        }
    }

    /// Resolves `\"` and continued lines. Other escapes have a meaning only in labels.
    fn quoted(&mut self) -> Result<Cow<'a, str>, Problem> {
        let mut value = Cow::Borrowed("");
        let mut rest = &self.rest()[1..];
        while let Some(stop) = rest.bytes().position(|b| matches!(b, b'"' | b'\\' | b'\r')) {
            value += &rest[..stop];
            let (kept, length) = match &rest.as_bytes()[stop..] {
                [b'"', ..] => {
                    self.offset = self.text.len() - rest.len() + stop + 1;
                    return Ok(value);
                }
                [b'\\', b'"', ..] => ("\"", 2),
                [b'\\', b'\\', ..] => ("\\\\", 2),
                [b'\\', b'\n', ..] => ("", 2),
                [b'\\', b'\r', b'\n', ..] => ("", 3),
                [b'\r', b'\n', ..] => ("\n", 2),
                _ => (&rest[stop..=stop], 1),
            };
            value += kept;
            rest = &rest[stop + length..];
        }
        Err(self.error("this string is never closed"))
    }

    fn html(&mut self) -> Result<&'a str, Problem> {
        let rest = self.rest();
        let mut depth = 0usize;
        for (position, bracket) in rest.match_indices(['<', '>']) {
            depth = if bracket == "<" { depth + 1 } else { depth - 1 };
            if depth == 0 {
                self.offset += position + 1;
                return Ok(&rest[1..position]);
            }
        }
        Err(self.error("this HTML string is never closed"))
    }
}

fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}
