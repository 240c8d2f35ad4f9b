//! Styled lines of text: how they are made safe for a terminal, fitted to a width, and written as ANSI text.

use std::fmt::Write;

use ratatui_core::style::{Color, Modifier, Style};
use ratatui_core::text::Span;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;
pub use vantage_protocol::text::{one_line, sanitize};

use crate::theme::{KEY, MUTED, PLAIN};

pub type Line = ratatui_core::text::Line<'static>;

pub(crate) const TAB: &str = "    ";

/// All spans are made here, so that none holds a control character other than a tab.
pub(crate) fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(one_line(text.as_ref()), style)
}

pub(crate) fn line(text: impl AsRef<str>, style: Style) -> Line {
    span(text, style).into()
}

/// Describes keys, as in `y allow · n deny`.
pub(crate) fn hints(keys: &[(&str, &str)]) -> Line {
    let describe = |(index, (key, meaning)): (usize, &(&str, &str))| {
        [span(if index == 0 { "" } else { " · " }, MUTED), span(key, KEY), span(format!(" {meaning}"), MUTED)]
    };
    keys.iter().enumerate().flat_map(describe).collect()
}

pub(crate) fn prefixed(prefix: Span<'static>, mut line: Line) -> Line {
    line.spans.insert(0, prefix);
    line
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Wraps a text of several lines. The first row starts with `prefix`, and the other rows are indented to match.
pub(crate) fn paragraph(prefix: Span<'static>, text: &str, style: Style, width: usize) -> Vec<Line> {
    let indent = span(" ".repeat(prefix.width()), PLAIN);
    let rows = text.lines().flat_map(|text| wrap(&line(text, style), width.saturating_sub(indent.width())));
    let mut prefix = Some(prefix);
    rows.map(|row| prefixed(prefix.take().unwrap_or_else(|| indent.clone()), row)).collect()
}

/// One character as the user sees it.
#[derive(Clone, Copy)]
struct Grapheme<'a> {
    text: &'a str,
    style: Style,
    width: usize,
}

fn graphemes(line: &Line) -> impl Iterator<Item = Grapheme<'_>> {
    line.spans.iter().flat_map(|span| {
        span.content.graphemes(true).map(|text| {
            let text = if text == "\t" { TAB } else { text };
            Grapheme { text, style: span.style, width: if text.is_ascii() { text.len() } else { text.width() } }
        })
    })
}

fn join(graphemes: &[Grapheme]) -> Line {
    let runs = graphemes.chunk_by(|a, b| a.style == b.style);
    runs.map(|run| Span::styled(run.iter().map(|grapheme| grapheme.text).collect::<String>(), run[0].style)).collect()
}

fn fits(line: &Line, width: usize) -> bool {
    line.width() <= width && !line.spans.iter().any(|span| span.content.contains('\t'))
}

/// Breaks a line into rows, between words where it can. The result has at least one row.
pub(crate) fn wrap(line: &Line, width: usize) -> Vec<Line> {
    break_into_rows(line, width, false)
}

/// Like `wrap`, but a long URL stays in one row. The terminal wraps that row, so the URL can be clicked and copied.
pub(crate) fn wrap_around_urls(line: &Line, width: usize) -> Vec<Line> {
    break_into_rows(line, width, true)
}

fn is_url(row: &[Grapheme]) -> bool {
    let text: String = row.iter().map(|grapheme| grapheme.text).collect();
    text.contains("://") && !text.contains(' ')
}

fn break_into_rows(line: &Line, width: usize, keeps_urls: bool) -> Vec<Line> {
    if fits(line, width) {
        return vec![line.clone()];
    }
    let mut rows = Vec::new();
    let mut row: Vec<Grapheme> = Vec::new();
    let mut used = 0;
    for next in graphemes(line) {
        if used + next.width > width && next.text == " " {
            rows.push(join(&std::mem::take(&mut row)));
            used = 0;
            continue;
        }
        while used + next.width > width && !row.is_empty() {
            // A row that is too wide already holds a URL.
            if keeps_urls && next.width < 2 && (used > width || is_url(&row)) {
                break;
            }
            // Scripts with wide characters have no spaces between words.
            let last_gap = row.iter().rposition(|it| it.text == " " || it.width == 2).filter(|_| next.width != 2);
            let word = row.split_off(last_gap.map_or(row.len(), |index| index + 1));
            row.pop_if(|last| last.text == " ");
            rows.push(join(&row));
            row = word;
            used = row.iter().map(|it| it.width).sum();
        }
        used += next.width;
        row.push(next);
    }
    if !row.is_empty() || rows.is_empty() {
        rows.push(join(&row));
    }
    rows
}

/// Cuts a line that is too wide, and ends it with an ellipsis.
pub(crate) fn truncate(line: Line, width: usize) -> Line {
    if fits(&line, width) {
        return line;
    }
    let mut kept = Vec::new();
    let mut used = 0;
    for next in graphemes(&line) {
        used += next.width;
        kept.push(next);
        if used > width {
            while used >= width
                && let Some(last) = kept.pop()
            {
                used -= last.width;
            }
            kept.extend((width > 0).then_some(Grapheme { text: "…", style: MUTED, width: 1 }));
            break;
        }
    }
    join(&kept)
}

const MODIFIERS: [(Modifier, u8); 6] = [
    (Modifier::BOLD, 1),
    (Modifier::DIM, 2),
    (Modifier::ITALIC, 3),
    (Modifier::UNDERLINED, 4),
    (Modifier::REVERSED, 7),
    (Modifier::CROSSED_OUT, 9),
];
const COLORS: [(Color, u8); 5] =
    [(Color::Red, 31), (Color::Green, 32), (Color::Blue, 34), (Color::Magenta, 35), (Color::Cyan, 36)];

/// Returns the line with its styles as escape sequences.
pub(crate) fn to_ansi(line: &Line, has_colors: bool) -> String {
    let mut ansi = String::new();
    let mut current = PLAIN;
    for span in line.spans.iter().filter(|span| !span.content.is_empty()) {
        let style = Style { fg: span.style.fg.filter(|_| has_colors), ..span.style };
        if style != current {
            let modifiers = MODIFIERS.iter().filter(|(it, _)| style.add_modifier.contains(*it)).map(|(_, code)| code);
            let color = COLORS.iter().filter(|(it, _)| style.fg == Some(*it)).map(|(_, code)| code);
            ansi.push_str("\x1b[0");
            for code in modifiers.chain(color) {
                let _ = write!(ansi, ";{code}");
            }
            ansi.push('m');
            current = style;
        }
        ansi.push_str(&span.content);
    }
    if current != PLAIN {
        ansi.push_str("\x1b[0m");
    }
    ansi
}
