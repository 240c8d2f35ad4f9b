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

/// Shortens a long line. The cut is at a space, because the secret filter cannot recognise a part of a key.
pub fn preview(line: &str) -> String {
    let line = line.trim_end();
    if line.len() <= PREVIEW_BYTES {
        return line.into();
    }
    let start = &line[..line.floor_char_boundary(PREVIEW_BYTES)];
    format!("{} …", start.rsplit_once([' ', '\t']).map_or("", |(words, _)| words))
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
