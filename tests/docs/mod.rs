//! The manual is true: its examples work, what it names exists, and what is generated is fresh.

mod files;
mod names;
mod neovim;
mod page;
mod programs;
mod reference;
mod screens;
mod svg;

/// Each has a test here, but for `text`, which shows output or another program's settings.
const LANGUAGES: [&str; 9] = ["js", "json", "lua", "markdown", "sh", "text", "toml", "vim", "websocket"];

#[test]
fn every_example_is_in_a_language_that_is_tested() {
    for example in page::all().iter().flat_map(page::Page::examples) {
        assert!(LANGUAGES.contains(&&*example.language), "{}: no test runs {:?}", example.place, example.language);
    }
}
