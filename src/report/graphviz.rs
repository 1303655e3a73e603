//! Runs Graphviz's `dot`.

use std::io::{self, Seek, Write};
use std::process::Command;

/// Lays out a graph, and returns it in one of Graphviz's output formats.
pub fn render(source: &str, format: &str) -> Result<Vec<u8>, String> {
    let run = || {
        // With a file as its input, dot cannot block on one pipe while this waits on the other.
        let mut input = tempfile::tempfile()?;
        input.write_all(source.as_bytes())?;
        input.rewind()?;
        Command::new("dot").arg(format!("-T{format}")).stdin(input).output()
    };
    match run() {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => {
            let message = String::from_utf8_lossy(&output.stderr);
            Err(format!("Graphviz's dot failed ({}): {}", output.status, message.trim()))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(
            "pictures need Graphviz, and there is no `dot` on the PATH; install the package graphviz"
                .to_owned(),
        ),
        Err(error) => Err(format!("cannot run Graphviz's dot: {error}")),
    }
}

/// The width and the height of an SVG that Graphviz wrote, in points.
pub fn size(svg: &str) -> Option<(f64, f64)> {
    let points = |attribute| svg.split_once(attribute)?.1.split_once("pt")?.0.parse().ok();
    points("width=\"").zip(points("height=\""))
}

/// Text for an HTML-like label, where Graphviz reads entities and then backslashes.
pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '\\' => escaped.push_str("\\\\"),
            '&' | '<' | '>' | '"' | ']' => escaped.push_str(&format!("&#{};", u32::from(c))),
            _ => escaped.push(c),
        }
    }
    escaped
}
