//! Any text is refused or read as labelled words.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = myhill_core::format::samples::read(text);
});
