//! Writes the answer to stdout. A terminal gets it as a stream, since text can be erased there. A pipe gets whole messages.

use std::io::{self, IsTerminal, Write};

use console::{Term, measure_text_width};

use crate::terminal::sanitize;

pub struct Answer {
    streams: bool,
    /// The part of the current message that has been written.
    shown: String,
    has_earlier_message: bool,
}

impl Answer {
    pub fn new() -> Self {
        Self { streams: io::stdout().is_terminal(), shown: String::new(), has_earlier_message: false }
    }

    pub fn streams(&self) -> bool {
        self.streams
    }

    pub fn extend(&mut self, text: &str) -> io::Result<()> {
        let start = self.shown.len();
        if start == 0 && self.has_earlier_message && !text.is_empty() {
            self.shown.push('\n');
        }
        self.shown.push_str(&if self.streams { sanitize(text) } else { text.into() });
        let mut stdout = io::stdout().lock();
        stdout.write_all(&self.shown.as_bytes()[start..])?;
        stdout.flush()
    }

    /// Moves to a new line, so that a spinner does not overwrite the last line of the current message.
    pub fn end_line(&mut self) -> io::Result<()> {
        if self.shown.is_empty() || self.shown.ends_with('\n') { Ok(()) } else { self.extend("\n") }
    }

    /// Erases the current message, and writes `text` in its place.
    pub fn reset_to(&mut self, text: &str) -> io::Result<()> {
        if self.shown.is_empty() {
            return Ok(());
        }
        let terminal = Term::stdout();
        let (height, width) = terminal.size();
        let rows = |line: &str| measure_text_width(&line.replace('\t', "    ")).div_ceil(width.into()).max(1);
        match std::mem::take(&mut self.shown).split('\n').map(rows).sum::<usize>() {
            rows if rows <= height.into() => {
                terminal.clear_line().and_then(|()| terminal.clear_last_lines(rows - 1))?
            }
            _ => terminal.write_line("\n[The text above was taken back.]")?,
        }
        self.extend(text)
    }

    /// Ends a message whose whole text is `text`.
    pub fn complete(&mut self, text: &str) -> io::Result<()> {
        if self.shown.is_empty() && !text.trim().is_empty() {
            self.extend(text)?;
        }
        self.end()
    }

    pub fn end(&mut self) -> io::Result<()> {
        let shown = std::mem::take(&mut self.shown);
        self.has_earlier_message |= !shown.is_empty();
        if shown.is_empty() || shown.ends_with('\n') { Ok(()) } else { writeln!(io::stdout()) }
    }
}
