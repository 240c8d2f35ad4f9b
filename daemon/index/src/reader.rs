//! One request's view of a current index. `search`, `symbols`, `related` and `map` add their methods to `Reader`.

use std::borrow::Cow;

use vantage_protocol::CodeMatch;

use crate::corpus::{Corpus, File};
use crate::syntax::SyntaxCache;

const PREVIEW_BYTES: usize = 200;

/// Where a reader gets the text of files. Paths are from the workspace's root.
pub trait Source {
    /// Whether the request may see the file.
    fn permits(&self, path: &str) -> bool;
    fn text(&self, path: &str) -> Option<Cow<'_, str>>;
}

pub struct Reader<'a> {
    pub(crate) corpus: &'a Corpus,
    pub(crate) cache: &'a SyntaxCache,
    pub(crate) source: &'a dyn Source,
}

impl Reader<'_> {
    pub(crate) fn permits(&self, file: &File) -> bool {
        self.source.permits(&file.path)
    }

    /// A file of which only the name is indexed has an empty text. Returns `None` if the file is gone by now.
    pub(crate) fn text(&self, file: &File) -> Option<Cow<'_, str>> {
        if file.length == 0 { Some("".into()) } else { self.source.text(&file.path) }
    }
}

/// Shortens a long line to its start.
pub fn preview(line: &str) -> String {
    preview_around(line, 0)
}

/// Shortens a long line to the part around the byte `offset`. No word of ASCII characters is cut, because the secret
/// filter cannot recognise a part of a key.
pub fn preview_around(line: &str, offset: usize) -> String {
    let line = line.trim_end();
    if line.len() <= PREVIEW_BYTES {
        return line.into();
    }
    let is_in_word = |c: char| c.is_ascii_graphic();
    let start = if offset < PREVIEW_BYTES * 3 / 4 { 0 } else { line.floor_char_boundary(offset - PREVIEW_BYTES / 4) };
    let end = line.floor_char_boundary(start + PREVIEW_BYTES);
    let mut part = line[start..end].to_owned();
    if start > 0 {
        part = format!("… {}", part.trim_start_matches(is_in_word).trim_start());
    }
    if end < line.len() {
        part = format!("{} …", part.trim_end_matches(is_in_word).trim_end());
    }
    part
}

/// Formats places for a model: the symbol in square brackets, and then `path:line:text` as in grep's output.
pub fn listing(places: &[CodeMatch]) -> Vec<String> {
    let mut lines = Vec::new();
    let mut last_heading = None;
    for place in places {
        let CodeMatch { path, line, .. } = place;
        let symbol = place.full_symbol().unwrap_or_else(|| "top level".into());
        if last_heading.replace((path, symbol.clone())) != Some((path, symbol.clone())) {
            lines.push(format!("[{symbol}]"));
        }
        lines.extend(place.lines.is_empty().then(|| format!("{path}:{line}:")));
        lines.extend(place.lines.iter().zip(*line..).map(|(text, number)| format!("{path}:{number}:{text}")));
    }
    lines
}
