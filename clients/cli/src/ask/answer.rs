//! Writes the answer to stdout. A terminal gets a stream of drawn Markdown, since text can be erased there. A pipe gets
//! whole messages, unchanged.

use std::io::{self, IsTerminal, Write};

use console::{Term, measure_text_width, truncate_str};
use vantage_tui::markdown::{Drawn, MarkdownStream, lines_to_ansi};

use crate::terminal::{can_draw, sanitize};

pub struct Answer {
    is_discarded: bool,
    draws: bool,
    /// The message that is being drawn.
    message: Option<Message>,
    has_earlier_message: bool,
}

#[derive(Default)]
struct Message {
    markdown: MarkdownStream,
    /// The screen rows that stay as they are.
    finished_rows: usize,
    /// The screen rows below the finished ones. Each new piece of text replaces them.
    unfinished_rows: usize,
}

impl Answer {
    pub fn new() -> Self {
        Self { is_discarded: false, draws: can_draw(), ..Self::discarded() }
    }

    /// Writes nothing, because stdout is used for something else.
    pub fn discarded() -> Self {
        Self { is_discarded: true, draws: false, message: None, has_earlier_message: false }
    }

    pub fn streams(&self) -> bool {
        self.draws
    }

    /// Draws the next piece of the current message. The cursor ends on a new line, where a spinner can go.
    pub fn extend(&mut self, text: &str) -> io::Result<()> {
        if self.message.is_none() && text.trim().is_empty() {
            return Ok(());
        }
        let (height, width) = size();
        let separator = if self.message.is_none() && self.has_earlier_message { "\n" } else { "" };
        let message = self.message.get_or_insert_default();
        message.markdown.push(&sanitize(text));
        let Drawn { finished, unfinished } = message.markdown.draw(width);
        let finished = separator.to_owned() + &lines_to_ansi(&finished);
        // Rows that have left the screen cannot be erased, and a row that wraps cannot be counted.
        let visible = &unfinished[unfinished.len().saturating_sub(height.saturating_sub(2))..];
        let fit = |line: &str| format!("{}\n", truncate_str(&line.replace('\t', "    "), width, ""));
        let rows: String = lines_to_ansi(visible).lines().map(fit).collect();
        message.finished_rows += finished.lines().map(|line| rows_of(line, width)).sum::<usize>();
        replace_rows(std::mem::replace(&mut message.unfinished_rows, visible.len()), &(finished + &rows))
    }

    /// Erases the current message, and writes `text` in its place.
    pub fn reset_to(&mut self, text: &str) -> io::Result<()> {
        let Some(Message { finished_rows, unfinished_rows, .. }) = self.message.take() else { return Ok(()) };
        if finished_rows + unfinished_rows < size().0 {
            replace_rows(finished_rows + unfinished_rows, "")?;
        } else {
            replace_rows(unfinished_rows, "[The text above was taken back.]\n")?;
        }
        self.extend(text)
    }

    /// Ends a message whose whole text is `text`.
    pub fn complete(&mut self, text: &str) -> io::Result<()> {
        if !self.draws {
            return self.write_plain(text);
        }
        if self.message.is_none() {
            self.extend(text)?;
        }
        self.end()
    }

    /// Writes a whole message without drawing it as Markdown.
    pub fn write_plain(&mut self, text: &str) -> io::Result<()> {
        if self.is_discarded || text.trim().is_empty() {
            return Ok(());
        }
        let separator = if std::mem::replace(&mut self.has_earlier_message, true) { "\n" } else { "" };
        let text = if io::stdout().is_terminal() { sanitize(text) } else { text.into() };
        let ending = if text.ends_with('\n') { "" } else { "\n" };
        replace_rows(0, &format!("{separator}{text}{ending}"))
    }

    pub fn end(&mut self) -> io::Result<()> {
        let Some(message) = self.message.take() else { return Ok(()) };
        self.has_earlier_message = true;
        replace_rows(message.unfinished_rows, &lines_to_ansi(&message.markdown.finish(size().1)))
    }
}

/// Returns the terminal's height and width.
fn size() -> (usize, usize) {
    let (height, width) = Term::stdout().size();
    (height.into(), width.into())
}

fn rows_of(line: &str, width: usize) -> usize {
    measure_text_width(&line.replace('\t', "        ")).div_ceil(width.max(1)).max(1)
}

/// Erases the last `count` rows and writes `text`, in one write so that nothing flickers.
fn replace_rows(count: usize, text: &str) -> io::Result<()> {
    let erase = if count == 0 { String::new() } else { format!("\r\x1b[{count}A\x1b[J") };
    let mut stdout = io::stdout().lock();
    stdout.write_all((erase + text).as_bytes())?;
    stdout.flush()
}
