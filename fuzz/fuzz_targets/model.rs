//! Any text is refused or read, and what is read survives both written forms.

#![no_main]

use myhill_core::automata::Kind;
use myhill_core::check::diff;
use myhill_core::format::{self, ReadOptions, dot, json};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for kind in [None, Some(Kind::Moore), Some(Kind::Dfa)] {
        let initial = None;
        let Ok(document) = format::read(text, &ReadOptions { kind, initial }) else {
            continue;
        };
        for written in [dot::write(&document.model), json::write(&document)] {
            let back = format::read(&written, &ReadOptions::default()).expect(&written);
            assert!(diff(&document, &back).unwrap().same, "{written}");
        }
    }
});
