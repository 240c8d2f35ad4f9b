//! An inline viewport: prints finished lines into the scrollback, and redraws the live rows below them.
//!
//! ratatui's own inline viewport has a fixed height, and waits for the terminal to report its cursor. This one moves the
//! cursor only relative to its last place, so it asks the terminal nothing.

use std::fmt::Write as _;
use std::io::{self, Write};

use super::Size;
use crate::text::{Line, to_ansi, truncate};
use crate::theme;

/// Hides the cursor, and asks the terminal to show the whole update at once.
const BEGIN_UPDATE: &str = "\x1b[?2026h\x1b[?25l";
const END_UPDATE: &str = "\x1b[?2026l";
const SHOW_CURSOR: &str = "\x1b[?25h";
const WRAP_OFF: &str = "\x1b[?7l";
const WRAP_ON: &str = "\x1b[?7h";
const ERASE_REST_OF_ROW: &str = "\x1b[K";
const MOVE_TO_TOP: &str = "\x1b[H";
const ERASE_BELOW: &str = "\x1b[J";

#[derive(Default)]
pub struct Frame {
    pub rows: Vec<Line>,
    /// The row and the column. Without a cursor, a hidden one waits in the first row, where no resize can move it.
    pub cursor: Option<(usize, usize)>,
}

#[derive(PartialEq)]
struct Row {
    ansi: String,
    width: usize,
}

pub struct Viewport {
    size: Size,
    has_colors: bool,
    /// The live rows that are on the screen.
    rows: Vec<Row>,
    cursor: Option<(usize, usize)>,
}

impl Viewport {
    pub fn new(size: Size) -> Self {
        Self { size, has_colors: theme::has_colors(), rows: Vec::new(), cursor: None }
    }

    /// Writes nothing if nothing has changed.
    pub fn draw(&mut self, size: Size, finished: &[Line], frame: Frame) -> io::Result<()> {
        let hidden = frame.rows.len().saturating_sub(size.height);
        let cursor = frame.cursor.map(|(row, column)| (row.saturating_sub(hidden), column.min(size.width - 1)));
        let fitted = frame.rows.into_iter().skip(hidden).map(|row| truncate(row, size.width));
        let rows: Vec<_> = fitted.map(|row| Row { ansi: to_ansi(&row, self.has_colors), width: row.width() }).collect();
        if size == self.size && finished.is_empty() && rows == self.rows && cursor == self.cursor {
            return Ok(());
        }

        let mut output = String::from(BEGIN_UPDATE);
        move_up(&mut output, self.rows_above_cursor(size.width));
        if size != self.size || !finished.is_empty() || self.rows.is_empty() || rows.is_empty() {
            erase_from_this_row(&mut output);
            self.rows.clear();
        }
        for line in finished {
            output.push_str(&to_ansi(line, self.has_colors));
            output.push_str("\r\n");
        }
        // If the terminal draws a character wider than expected, its row must still not become two.
        output.push_str(WRAP_OFF);
        self.write_changed_rows(&mut output, &rows, size.width);
        output.push_str(WRAP_ON);
        let (row, column) = cursor.unwrap_or_default();
        move_up(&mut output, rows.len().saturating_sub(row + 1));
        if cursor.is_some() {
            let _ = write!(output, "\x1b[{}G{SHOW_CURSOR}", column + 1);
        }
        output.push_str(END_UPDATE);
        (self.size, self.rows, self.cursor) = (size, rows, cursor);
        write_out(&output)
    }

    /// Erases the live rows, and moves the printed lines into the scrollback.
    pub fn clear_screen(&mut self) -> io::Result<()> {
        self.draw(Size::of_terminal(), &[], Frame::default())?;
        write_out(&format!("{}{MOVE_TO_TOP}", "\n".repeat(self.size.height - 1)))
    }

    pub fn ring_bell(&self) -> io::Result<()> {
        write_out("\x07")
    }

    /// Starts in the first live row, and ends in the last.
    fn write_changed_rows(&self, output: &mut String, rows: &[Row], width: usize) {
        for (index, row) in rows.iter().enumerate() {
            if index > 0 {
                output.push_str("\r\n");
            }
            if self.rows.get(index) != Some(row) {
                output.push_str(&row.ansi);
                // After a full row, the cursor is still on the last character.
                if row.width < width {
                    output.push_str(ERASE_REST_OF_ROW);
                }
            }
        }
        if rows.len() < self.rows.len() {
            let _ = write!(output, "\r\n{ERASE_BELOW}\x1b[A");
        }
    }

    /// A terminal that has become narrower has wrapped the rows that no longer fit.
    fn rows_above_cursor(&self, width: usize) -> usize {
        let (row, column) = self.cursor.unwrap_or_default();
        self.rows.iter().take(row).map(|row| row.width.div_ceil(width).max(1)).sum::<usize>() + column / width
    }
}

/// Also moves to the first column.
fn move_up(output: &mut String, rows: usize) {
    output.push('\r');
    if rows > 0 {
        let _ = write!(output, "\x1b[{rows}A");
    }
}

/// The erasure starts in the second column. From the top left corner, tmux would copy the screen into its scrollback.
fn erase_from_this_row(output: &mut String) {
    let _ = write!(output, "\x1b[C{ERASE_BELOW}\r{ERASE_REST_OF_ROW}");
}

fn write_out(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}
