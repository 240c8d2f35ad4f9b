//! Counts the changed lines of a text, and picks a few of them to show.

use vantage_protocol::{DiffLine, LineCounts};

use super::diff::{Chunk, chunks, lines};

const SHOWN_LINES: usize = 8;

pub struct ShortDiff {
    pub counts: LineCounts,
    /// The first changed line of the new text, from 1.
    pub first_line: usize,
    pub lines: Vec<DiffLine>,
}

/// Returns `None` if the texts are the same.
pub fn short_diff(before: &[u8], after: &[u8]) -> Option<ShortDiff> {
    let before = lines(before);
    let after = lines(after);
    let chunks = chunks(&before, &after);
    let first_line = chunks.first()?.new.start + 1;
    let mut counts = LineCounts::default();
    let mut shown = Vec::new();
    for Chunk { old, new } in chunks {
        counts = counts + LineCounts { added: new.len(), removed: old.len() };
        let room = SHOWN_LINES - shown.len();
        // A long replacement shows some of its old lines and some of its new ones.
        let removed = old.len().min((room / 2).max(room.saturating_sub(new.len())));
        shown.extend(before[old][..removed].iter().map(|text| diff_line(false, new.start, text)));
        shown.extend(new.take(room - removed).map(|index| diff_line(true, index, after[index])));
    }
    Some(ShortDiff { counts, first_line, lines: shown })
}

fn diff_line(added: bool, index: usize, text: &[u8]) -> DiffLine {
    let text = String::from_utf8_lossy(text);
    DiffLine { added, line: index + 1, text: text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into() }
}
