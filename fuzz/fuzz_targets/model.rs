//! Any text is refused or read, and what is read survives both written forms.

#![no_main]

use myhill_core::automata::Kind;
use myhill_core::check::diff;
use myhill_core::format::dot::{self, ReadOptions};
use myhill_core::format::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for kind in [None, Some(Kind::Moore), Some(Kind::Dfa)] {
        let initial = None;
        let Ok(document) = dot::read_any(text, &ReadOptions { kind, initial }) else {
            continue;
        };
        for written in [dot::write(&document.model), json::write(&document)] {
            let back = dot::read_any(&written, &ReadOptions::default()).expect(&written);
            assert!(diff(&document, &back).unwrap().same, "{written}");
        }
    }
});
