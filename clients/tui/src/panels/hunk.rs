//! Draws one pending hunk, with the unchanged lines around it.

use std::fs;
use std::path::Path;

use ratatui_core::style::Style;
use vantage_protocol::Hunk;

use crate::text::{Line, line, prefixed, span, truncate, wrap};
use crate::theme::{ERROR, MUTED, PLAIN, REVERSED, SUCCESS, WARNING};

const CONTEXT_LINES: usize = 3;
/// A larger file is not read, so its hunks have no context.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// The unchanged lines around a hunk, each with its number.
#[derive(Default)]
pub struct Context {
    before: Vec<(usize, String)>,
    after: Vec<(usize, String)>,
}

impl Context {
    /// Returns `None` unless the file on disk has the hunk's lines in the expected place.
    pub fn read(path: &Path, hunk: &Hunk) -> Option<Self> {
        fs::metadata(path).ok().filter(|file| !hunk.whole_file && file.is_file() && file.len() <= MAX_FILE_BYTES)?;
        let text = fs::read_to_string(path).ok()?;
        let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
        let start = hunk.line.checked_sub(1)?;
        let end = start + hunk.new.len();
        lines.get(start..end).filter(|found| found.iter().eq(&hunk.new))?;
        let numbered = |index: usize| (index + 1, lines[index].to_owned());
        Some(Self {
            before: (start.saturating_sub(CONTEXT_LINES)..start).map(numbered).collect(),
            after: (end..lines.len()).take(CONTEXT_LINES).map(numbered).collect(),
        })
    }
}

pub fn hunk_rows(hunk: &Hunk, context: &Context, width: usize) -> Vec<Line> {
    let notes = [
        hunk.whole_file.then_some(&*hunk.summary),
        hunk.author_unknown.then_some("Anyone may have made this change, since it was seen during a job."),
        hunk.mixed.then_some("Another program has changed these lines too, so they cannot be rejected."),
    ];
    let mut rows: Vec<_> = notes.into_iter().flatten().flat_map(|note| wrap(&line(note, WARNING), width)).collect();
    let unchanged = |(number, text): &(usize, String)| truncate(line(format!("{number:>5}   {text}"), MUTED), width);
    rows.extend(context.before.iter().map(unchanged));
    for (sign, style, lines, words) in [('-', ERROR, &hunk.old, &hunk.removed), ('+', SUCCESS, &hunk.new, &hunk.added)]
    {
        for (index, text) in lines.iter().enumerate() {
            let number = if sign == '+' { (hunk.line + index).to_string() } else { String::new() };
            let gutter = format!("{number:>5} {sign} ");
            let marked = mark_words(text, style, words.iter().filter(|word| word.line == index));
            let mut prefixes = std::iter::once(span(&gutter, style));
            for row in wrap(&marked, width.saturating_sub(gutter.len())) {
                rows.push(prefixed(prefixes.next().unwrap_or_else(|| span(" ".repeat(gutter.len()), PLAIN)), row));
            }
        }
    }
    rows.extend(context.after.iter().map(unchanged));
    rows
}

fn mark_words<'a>(text: &str, style: Style, words: impl Iterator<Item = &'a vantage_protocol::Span>) -> Line {
    let mut marked = Line::default();
    let mut done = 0;
    for word in words {
        if let (Some(before), Some(changed)) = (text.get(done..word.start), text.get(word.start..word.end)) {
            marked.spans.extend([span(before, style), span(changed, style.patch(REVERSED))]);
            done = word.end;
        }
    }
    marked.spans.push(span(&text[done..], style));
    marked
}
