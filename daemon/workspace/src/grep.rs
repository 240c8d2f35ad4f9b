//! Searching the text of files, with ripgrep's libraries.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};

use crate::{Error, Found, Result, Search, Workspace};

/// Of a longer line, only this many bytes around the match are kept.
const LINE_BYTES: usize = 300;

/// A compiled regular expression.
pub struct Query(RegexMatcher);

pub struct Hit {
    pub line: u64,
    pub text: String,
}

impl Query {
    pub fn new(pattern: &str) -> Result<Self> {
        let built = RegexMatcherBuilder::new().multi_line(true).crlf(true).line_terminator(Some(b'\n')).build(pattern);
        built.map(Self).map_err(|error| Error::Pattern(error.to_string()))
    }
}

impl Workspace {
    pub async fn grep(&self, Query(matcher): Query, search: Search) -> Result<Found<Hit>> {
        let mut unsaved = HashMap::new();
        for (real, _) in self.modified_under(&search.under.real) {
            if (search.permitted)(&real)
                && let Some(buffer) = self.unsaved(&real).await?
            {
                unsaved.insert(real, buffer.text);
            }
        }
        let (unsaved, limit) = (Arc::new(unsaved), search.limit);
        self.walk(search, move || {
            let (matcher, unsaved) = (matcher.clone(), unsaved.clone());
            let mut searcher = SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).build();
            move |path: &Path| {
                let mut hits = Vec::new();
                let sink = sinks::Bytes(|line, bytes: &[u8]| {
                    hits.push(Hit { line, text: excerpt(&matcher, bytes) });
                    Ok(hits.len() <= limit)
                });
                // A file that vanished or cannot be read has no matches.
                let _ = match unsaved.get(path) {
                    Some(text) => searcher.search_slice(&matcher, text.as_bytes(), sink),
                    None => searcher.search_path(&matcher, path, sink),
                };
                hits
            }
        })
        .await
    }
}

fn excerpt(matcher: &RegexMatcher, line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line.trim_ascii_end());
    if line.len() <= LINE_BYTES {
        return line.into_owned();
    }
    let found = matcher.find(line.as_bytes()).ok().flatten().map_or(0, |found| found.start());
    let start = line.floor_char_boundary(found.saturating_sub(LINE_BYTES / 3));
    let end = line.floor_char_boundary(start + LINE_BYTES);
    format!("[from byte {} of {}] {}", start + 1, line.len(), &line[start..end])
}
