//! Matching that forgives what models get wrong when they quote: spacing, indentation and typographic characters.

use std::collections::HashMap;
use std::ops::Range;

use super::diff::origins;
use super::document::is_escape;
use super::replace::occurrences;

/// Where `old` stands in `text`, each time from its first visible character to its last.
pub fn find(text: &str, old: &str) -> Vec<Range<usize>> {
    let ((haystack, offsets), (needle, _)) = (normalise(text), normalise(old));
    if needle.trim().is_empty() {
        return Vec::new();
    }
    // A match never starts or ends inside a word, nor inside a line if the old text has a line break there.
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let fits = |edge: Option<char>, beyond: Option<char>| match edge.zip(beyond) {
        Some(('\n', beyond)) => beyond == '\n',
        Some((' ', beyond)) => beyond.is_whitespace(),
        Some((edge, beyond)) => !(is_word(edge) && is_word(beyond)),
        None => true,
    };
    let bounded = |found: &Range<usize>| {
        fits(needle.chars().next(), haystack[..found.start].chars().next_back())
            && fits(needle.chars().next_back(), haystack[found.end..].chars().next())
    };
    occurrences(&haystack, needle.trim())
        .filter(bounded)
        .map(|found| offsets[found.start]..offsets[found.end])
        .collect()
}

/// Each run of white space as one space or line break, and plain quotes and dashes; and where each byte came from.
fn normalise(text: &str) -> (String, Vec<usize>) {
    let (mut normal, mut offsets) = (String::with_capacity(text.len()), Vec::with_capacity(text.len() + 1));
    for (offset, c) in text.char_indices() {
        match plain(c) {
            '\n' if normal.ends_with(' ') => normal.replace_range(normal.len() - 1.., "\n"),
            ' ' | '\n' if normal.ends_with([' ', '\n']) => {}
            c => normal.push(c),
        }
        offsets.resize(normal.len(), offset);
    }
    offsets.push(text.len());
    (normal, offsets)
}

fn plain(c: char) -> char {
    match c {
        '‘' | '’' | '‚' | '‛' => '\'',
        '“' | '”' | '„' | '‟' => '"',
        '‐'..='―' | '−' => '-',
        '\n' => c,
        _ if c.is_whitespace() => ' ',
        _ if is_escape(c) => char::REPLACEMENT_CHARACTER,
        _ => c,
    }
}

/// What to replace for a loose match, and with what: `new`, in the file's indentation. Lines that the model left as
/// they were come from the file, so that its misquotes are not written.
pub fn adapt(text: &str, found: Range<usize>, old: &str, new: &str) -> (Range<usize>, String) {
    let lead = text[..found.start].trim_end_matches([' ', '\t']);
    let starts_line = lead.is_empty() || lead.ends_with('\n');
    let range = if starts_line { lead.len() } else { found.start }..found.end;
    let (old, new, takes_newline) = trim_alike(old, new, starts_line);
    let (quoted, real): (Vec<&str>, Vec<&str>) = (old.split('\n').collect(), text[range.clone()].split('\n').collect());

    // The lines with text on them correspond one to one. Blank ones need not.
    let with_text =
        |lines: &[&str]| (0..lines.len()).filter(|line| !lines[*line].trim().is_empty()).collect::<Vec<_>>();
    let counterpart: HashMap<usize, usize> = with_text(&quoted).into_iter().zip(with_text(&real)).collect();
    let pairs = (usize::from(!starts_line)..quoted.len())
        .filter_map(|line| Some((quoted[line], real[*counterpart.get(&line)?])));
    let mut indents: Vec<_> = pairs.map(|(quoted, real)| (indent(quoted), indent(real))).collect();
    // Models often start a quote at its first word, and then give the other lines their true depth.
    let is_bare = starts_line
        && matches!(&indents[..], [("", _), rest @ ..] if !rest.is_empty() && rest.iter().all(|(quoted, real)| quoted == real));
    let first_indent = is_bare.then(|| indents.remove(0).1);
    let indents = Indents(indents);

    let written: Vec<&str> = new.split('\n').collect();
    let origins = origins(&quoted, &written);
    let mut lines = Vec::new();
    for (index, line) in written.iter().enumerate() {
        let kept = |index: usize| origins.get(index).copied().flatten();
        match kept(index).map(|origin| counterpart.get(&origin)) {
            Some(Some(&line)) => {
                lines.push(real[line].to_owned());
                // Between two lines that both stay, the file's own blank lines do too.
                let next = (index + 1..written.len()).find(|next| !written[*next].trim().is_empty());
                if let Some(next) = next.filter(|next| is_run(&origins[index..=*next])) {
                    let end = kept(next).and_then(|origin| counterpart.get(&origin)).copied().unwrap_or(line + 1);
                    lines.extend(real[line + 1..end].iter().map(|blank| (*blank).to_owned()));
                }
            }
            Some(None) if stays_between(&origins, &written, index) => {}
            _ if line.trim().is_empty() => lines.push(String::new()),
            _ if index == 0 && !starts_line => lines.push((*line).to_owned()),
            _ if index == 0 && indent(line).is_empty() && is_bare => {
                lines.push(format!("{}{line}", first_indent.unwrap_or_default()))
            }
            _ => lines.push(indents.translate(indent(line)) + line.trim_start_matches([' ', '\t'])),
        }
    }
    let rest_of_line = text[range.end..].find('\n').map_or(text.len(), |end| range.end + end + 1);
    (range.start..if takes_newline { rest_of_line } else { range.end }, lines.join("\n"))
}

/// Whether these lines were all copied, in one piece.
fn is_run(origins: &[Option<usize>]) -> bool {
    origins.windows(2).all(|pair| matches!(pair, [Some(a), Some(b)] if a + 1 == *b))
}

/// Whether the blank line at `index` lies between two lines that were copied along with it.
fn stays_between(origins: &[Option<usize>], written: &[&str], index: usize) -> bool {
    let has_text = |line: &usize| !written[*line].trim().is_empty();
    let around = (0..index).rev().find(has_text).zip((index..written.len()).find(has_text));
    around.is_some_and(|(before, after)| is_run(&origins[before..=after]))
}

/// Takes the white space off the ends of `old`, but for its first indentation, and as much off `new`. Also says whether
/// the last line break goes, as it does when whole lines are deleted.
fn trim_alike<'a>(old: &'a str, new: &'a str, starts_line: bool) -> (&'a str, &'a str, bool) {
    let lead = &old[..old.len() - old.trim_start().len()];
    let lead = if starts_line { &lead[..lead.rfind('\n').map_or(0, |last| last + 1)] } else { lead };
    let trail = &old[old.trim_end().len()..];
    let rest = new.strip_prefix(lead).unwrap_or(new);
    let rest = rest.strip_suffix(trail).unwrap_or(if trail.is_empty() { rest } else { rest.trim_end() });
    (&old[lead.len()..old.len() - trail.len()], rest, starts_line && new.is_empty() && trail.contains('\n'))
}

pub fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Indentations as the model wrote them, each with the file's on the same line.
struct Indents<'a>(Vec<(&'a str, &'a str)>);

impl Indents<'_> {
    /// Starts from the nearest indentation that is known, and goes in or out from there in the file's own steps.
    fn translate(&self, written: &str) -> String {
        let nearest = self.0.iter().min_by_key(|(quoted, _)| quoted.len().abs_diff(written.len()));
        let Some((quoted, real)) = nearest else { return written.into() };
        let fill =
            self.0.iter().find_map(|(_, real)| real.chars().next_back()).or(written.chars().next()).unwrap_or(' ');
        // The quote had the wrong kind of indentation, and this has the right one.
        if written.starts_with(fill) && self.0.iter().any(|(quoted, _)| quoted.starts_with(|c| c != fill)) {
            return written.into();
        }
        let (theirs, ours) = self.scale(written);
        let step = (written.len() as isize - quoted.len() as isize) * ours;
        let width = (real.len() as isize + step.div_euclid(theirs)).max(0) as usize;
        // What is less than a tab is alignment.
        let alignment = if fill == '\t' { step.rem_euclid(theirs) / ours } else { 0 };
        real.chars().chain(std::iter::repeat(fill)).take(width).collect::<String>() + &" ".repeat(alignment as usize)
    }

    /// How many characters of the model's indentation make how many of the file's.
    fn scale(&self, written: &str) -> (isize, isize) {
        let widths = self.0.iter().map(|(quoted, real)| (quoted.len() as isize, real.len() as isize));
        let mut steps = widths.clone().zip(widths.skip(1)).map(|(a, b)| (b.0 - a.0, b.1 - a.1));
        if let Some((theirs, ours)) = steps.rfind(|(theirs, ours)| theirs * ours > 0) {
            return (theirs.abs(), ours.abs());
        }
        // One level only: the difference is a shift, unless one side has tabs and the other spaces.
        match self.0.iter().find(|(_, real)| !real.is_empty()) {
            Some((_, real)) if written.is_empty() || written.contains('\t') == real.contains('\t') => (1, 1),
            Some((quoted, real)) if !quoted.is_empty() => (quoted.len() as isize, real.len() as isize),
            Some((_, real)) if real.contains('\t') => (written.len().min(4) as isize, 1),
            Some(_) => (1, 4),
            None => (1, 1),
        }
    }
}
