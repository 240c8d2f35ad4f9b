//! Draws Markdown for a terminal. Control characters in the text are replaced, so it can send no escape sequence.
//!
//! Prose is wrapped to the width. The lines of a code block are neither wrapped nor indented, so they copy unchanged.

mod blocks;
mod highlight;
mod stream;
mod table;

use pulldown_cmark::{Options, Parser};
pub use stream::{Drawn, MarkdownStream};

use crate::text::{self, Line};
use crate::theme;

/// Turns Markdown into styled lines for a terminal of `width` columns.
pub fn to_lines(markdown: &str, width: usize) -> Vec<Line> {
    blocks::draw(parse(markdown), width)
}

/// Turns Markdown into text to print. Each line ends with a line break. `NO_COLOR` turns the colours off.
pub fn to_ansi(markdown: &str, width: usize) -> String {
    lines_to_ansi(&to_lines(markdown, width))
}

/// Turns the lines from `to_lines` or from a `MarkdownStream` into text to print.
pub fn lines_to_ansi(lines: &[Line]) -> String {
    let has_colors = theme::has_colors();
    lines.iter().map(|line| text::to_ansi(line, has_colors) + "\n").collect()
}

fn parse(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
}
