//! Makes many replacements in a file in one pass. Each line keeps its own ending.

use std::ops::Range;

use vantage_changes::text::Document;

const BOM: &[u8] = b"\xef\xbb\xbf";

/// Replaces ranges of `document`'s text. `document` was made from `file`. The ranges are in order and do not overlap.
pub fn splice_all(file: &[u8], document: &Document<'_>, replacements: &[(Range<usize>, &str)]) -> Vec<u8> {
    let body = file.strip_prefix(BOM).unwrap_or(file);
    let lines: Vec<&[u8]> = body.split_inclusive(|byte| *byte == b'\n').collect();
    let lines_of = |range: &Range<usize>| {
        let first = document.line_at(range.start);
        // A last line that has no ending needs the line before it, from which new lines take their ending.
        let lacks_ending = lines.get(first).is_some_and(|line| !line.ends_with(b"\n"));
        first.saturating_sub(usize::from(lacks_ending))..(document.line_at(range.end) + 1).min(lines.len())
    };
    let mut result = file[..file.len() - body.len()].to_vec();
    let mut next_line = 0;
    for group in replacements.chunk_by(|(one, _), (next, _)| lines_of(next).start < lines_of(one).end.max(1)) {
        let whole = group[0].0.start..group[group.len() - 1].0.end;
        let touched = lines_of(&group[0].0).start..lines_of(&group[group.len() - 1].0).end;
        let mut text = String::new();
        let mut copied_to = whole.start;
        for (range, replacement) in group {
            text.extend([&document.text()[copied_to..range.start], replacement]);
            copied_to = range.end;
        }
        // The added byte order mark keeps `Document` from treating the first of these lines as the start of a file.
        let part = [BOM, &lines[touched.clone()].concat()].concat();
        let offset = document.span(touched.clone()).start;
        result.extend(lines[next_line..touched.start].concat());
        result.extend(&Document::new(&part).splice(whole.start - offset..whole.end - offset, &text)[BOM.len()..]);
        next_line = touched.end;
    }
    result.extend(lines[next_line..].concat());
    result
}
