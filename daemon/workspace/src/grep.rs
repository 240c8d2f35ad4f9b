//! Searching the text of files, with ripgrep's libraries.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkContextKind, SinkMatch};

use crate::{Error, Found, Result, Search, Workspace};

/// A longer line is cut to this many bytes around the match.
const LINE_BYTES: usize = 300;
/// The searcher checks this many bytes of a slice for binary data.
const SMALL_FILE: usize = 64 << 10;

/// What to search for, and how much to report.
#[derive(Default)]
pub struct Query {
    pub pattern: String,
    pub ignore_case: bool,
    /// The pattern is plain text, not a regular expression.
    pub literal: bool,
    /// The number of lines to report before each match.
    pub before: usize,
    /// The number of lines to report after each match.
    pub after: usize,
    /// Stop at the first match in each file.
    pub first_only: bool,
}

/// A matching line and the lines around it. No line is in two hits.
pub struct Hit {
    pub before: Vec<Line>,
    pub line: Line,
    pub after: Vec<Line>,
}

pub struct Line {
    pub number: u64,
    pub text: String,
}

impl Workspace {
    pub async fn grep(&self, query: Query, search: Search) -> Result<Found<Hit>> {
        let matcher = query.compile()?;
        let mut unsaved = HashMap::new();
        for (real, _) in self.modified_under(&search.under.real) {
            if (search.permitted)(&real)
                && let Some(buffer) = self.unsaved(&real).await?
            {
                unsaved.insert(real, buffer.text);
            }
        }
        let unsaved = Arc::new(unsaved);
        let wanted = if query.first_only { 1 } else { search.limit + 1 };
        self.walk(search, move || {
            let matcher = matcher.clone();
            let unsaved = unsaved.clone();
            let mut searcher = SearcherBuilder::new()
                .binary_detection(BinaryDetection::quit(0))
                .before_context(query.before)
                .after_context(query.after)
                .build();
            let mut start = Vec::with_capacity(SMALL_FILE);
            move |path: &Path| {
                let mut sink = Collector { matcher: &matcher, wanted, hits: Vec::new(), before: Vec::new() };
                // A file that vanished or cannot be read has no matches.
                let _ = match unsaved.get(path) {
                    Some(text) => searcher.search_slice(&matcher, text.as_bytes(), &mut sink),
                    None => search_file(&mut searcher, &matcher, path, &mut start, &mut sink),
                };
                sink.hits
            }
        })
        .await
    }
}

impl Query {
    fn compile(&self) -> Result<RegexMatcher> {
        let mut builder = RegexMatcherBuilder::new();
        builder.multi_line(true).crlf(true).line_terminator(Some(b'\n'));
        builder.case_insensitive(self.ignore_case).fixed_strings(self.literal);
        builder.build(&self.pattern).map_err(|error| {
            let advice =
                "A pattern is a Rust regex and matches within one line. To match ( [ { or \\, put \\ before it";
            Error::Pattern(format!("{error}\n{advice}"))
        })
    }
}

/// Collects the hits of one file.
struct Collector<'a> {
    matcher: &'a RegexMatcher,
    wanted: usize,
    hits: Vec<Hit>,
    /// The lines that come before the next match.
    before: Vec<Line>,
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        let line = self.line(found.line_number(), found.bytes());
        self.hits.push(Hit { before: std::mem::take(&mut self.before), line, after: Vec::new() });
        Ok(self.hits.len() < self.wanted)
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        let line = self.line(context.line_number(), context.bytes());
        match self.hits.last_mut() {
            Some(last) if *context.kind() == SinkContextKind::After => last.after.push(line),
            _ => self.before.push(line),
        }
        Ok(true)
    }
}

impl Collector<'_> {
    fn line(&self, number: Option<u64>, bytes: &[u8]) -> Line {
        Line { number: number.unwrap_or_default(), text: excerpt(self.matcher, bytes) }
    }
}

/// A small file is searched as one slice, which saves a system call and the counting of lines that do not match.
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
