//! Bytes as text that is safe to show.

use std::fmt::Write;

/// Writes bytes as text, with control characters and invalid UTF-8 as `\n` or `\x1b`.
/// A backslash is doubled, so that different replies never get the same text.
pub fn escape(bytes: &[u8]) -> String {
    let mut text = String::new();
    push_escaped(&mut text, bytes);
    text
}

pub(crate) fn push_escaped(text: &mut String, bytes: &[u8]) {
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            if c.is_control() || c == '\\' {
                let _ = write!(text, "{}", c.encode_utf8(&mut [0; 4]).as_bytes().escape_ascii());
            } else {
                text.push(c);
            }
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
}

/// Quotes bytes for a message, leaving out the middle if they are many.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    const END: usize = 160;
    if bytes.is_empty() {
        "nothing".to_owned()
    } else if bytes.len() <= 3 * END {
        format!("\"{}\"", escape(bytes))
    } else {
        let (head, tail) = (&bytes[..END], &bytes[bytes.len() - END..]);
        format!("\"{}\" ... \"{}\" ({} bytes)", escape(head), escape(tail), bytes.len())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_escaped_byte_differs_from_the_text_of_its_escape() {
        assert_eq!([&b"\xff"[..], br"\xff"].map(super::escape), [r"\xff", r"\\xff"]);
    }
}
