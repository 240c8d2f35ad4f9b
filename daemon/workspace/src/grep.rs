//! Searching the text of files, with ripgrep's libraries.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, sinks};

use crate::{Error, Found, Result, Search, Workspace};

/// Of a longer line, only this many bytes around the match are kept.
const LINE_BYTES: usize = 300;
/// As much of a slice as the searcher checks for binary data.
const SMALL_FILE: usize = 64 << 10;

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
            let mut start = Vec::with_capacity(SMALL_FILE);
            move |path: &Path| {
                let mut hits = Vec::new();
                let sink = sinks::Bytes(|line, bytes: &[u8]| {
                    hits.push(Hit { line, text: excerpt(&matcher, bytes) });
                    Ok(hits.len() <= limit)
                });
                // A file that vanished or cannot be read has no matches.
                let _ = match unsaved.get(path) {
                    Some(text) => searcher.search_slice(&matcher, text.as_bytes(), sink),
                    None => search_file(&mut searcher, &matcher, path, &mut start, sink),
                };
                hits
            }
        })
        .await
    }
}

/// A small file is searched as one slice, which spares a system call and the counting of lines that do not match.
fn search_file(
    searcher: &mut Searcher,
    matcher: &RegexMatcher,
    path: &Path,
    start: &mut Vec<u8>,
    sink: impl Sink<Error = io::Error>,
) -> io::Result<()> {
    let file = File::open(path)?;
    start.clear();
    match (&file).take(SMALL_FILE as u64).read_to_end(start)? {
        SMALL_FILE => searcher.search_reader(matcher, start.chain(file), sink),
        _ => searcher.search_slice(matcher, start, sink),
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
