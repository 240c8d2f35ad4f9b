//! A text field of several lines, with the editing keys of a shell.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::text::{TAB, one_line};

#[derive(Default)]
pub struct Input {
    text: String,
    /// A byte offset in `text`.
    cursor: usize,
    /// The text that was last cut. Ctrl-Y inserts it.
    cut: String,
}

/// The text as rows of the screen.
pub struct Layout {
    pub rows: Vec<String>,
    /// The row and the column.
    pub cursor: (usize, usize),
}

impl Input {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn before_cursor(&self) -> &str {
        &self.text[..self.cursor]
    }

    pub fn set(&mut self, text: String) {
        self.cursor = text.len();
        self.text = text;
    }

    pub fn take(&mut self) -> String {
        self.cursor = 0;
        std::mem::take(&mut self.text)
    }

    pub fn insert(&mut self, text: &str) {
        self.replace_before_cursor(0, text);
    }

    pub fn replace_before_cursor(&mut self, bytes: usize, text: &str) {
        let start = self.cursor - bytes;
        self.text.replace_range(start..self.cursor, text);
        self.cursor = start + text.len();
    }

    pub fn edit(&mut self, key: KeyEvent) {
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        let alt = key.modifiers.contains(KeyModifiers::ALT);
        let cursor = self.cursor;
        match (key.code, control, alt) {
            (KeyCode::Char(character), false, false) => self.insert(character.encode_utf8(&mut [0; 4])),
            (KeyCode::Left, false, false) | (KeyCode::Char('b'), true, _) => self.cursor = self.previous_character(),
            (KeyCode::Right, false, false) | (KeyCode::Char('f'), true, _) => self.cursor = self.next_character(),
            (KeyCode::Left | KeyCode::Char('b'), ..) => self.cursor = self.previous_word(char::is_alphanumeric),
            (KeyCode::Right | KeyCode::Char('f'), ..) => self.cursor = self.next_word(),
            (KeyCode::Home, ..) | (KeyCode::Char('a'), true, _) => self.cursor = self.line_at(cursor).start,
            (KeyCode::End, ..) | (KeyCode::Char('e'), true, _) => self.cursor = self.line_at(cursor).end,
            (KeyCode::Backspace, false, false) | (KeyCode::Char('h'), true, _) => {
                self.remove(self.previous_character()..cursor);
            }
            (KeyCode::Delete, ..) | (KeyCode::Char('d'), true, _) => {
                self.remove(cursor..self.next_character());
            }
            (KeyCode::Backspace, ..) => self.cut(self.previous_word(char::is_alphanumeric)..cursor),
            (KeyCode::Char('w'), true, _) => self.cut(self.previous_word(|c| !c.is_whitespace())..cursor),
            (KeyCode::Char('d'), _, true) => self.cut(cursor..self.next_word()),
            (KeyCode::Char('u'), true, _) => self.cut(self.line_at(cursor).start..cursor),
            (KeyCode::Char('k'), true, _) => self.cut(cursor..self.line_at(cursor).end.max(self.next_character())),
            (KeyCode::Char('y'), true, _) => self.insert(&self.cut.clone()),
            _ => {}
        }
    }

    /// Moves to the line above or below. Returns false if there is none.
    pub fn move_vertically(&mut self, is_up: bool) -> bool {
        let line = self.line_at(self.cursor);
        let target = if is_up { line.start.checked_sub(1) } else { Some(line.end + 1) };
        let Some(target) = target.filter(|offset| *offset <= self.text.len()) else { return false };
        let target = self.line_at(target);
        let column = self.text[line.start..self.cursor].graphemes(true).count();
        self.cursor = target.start + self.text[target].graphemes(true).take(column).map(str::len).sum::<usize>();
        true
    }

    /// Lays out at most `height` rows around the cursor, so a long paste does not slow typing down.
    pub fn layout(&self, width: usize, height: usize) -> Layout {
        let first = self.before_cursor().rmatch_indices('\n').nth(height).map_or(0, |(index, _)| index + 1);
        let mut rows = vec![String::new()];
        let mut used = 0;
        let mut cursor = None;
        let mut offset = first;
        for word in self.text[first..].split_inclusive([' ', '\n']) {
            let word_width = word.trim_end().width();
            let mut needs_new_row = word_width <= width && used + word_width > width;
            for grapheme in word.graphemes(true) {
                let shown = match grapheme {
                    "\t" => TAB.into(),
                    "\n" => String::new(),
                    _ => one_line(grapheme),
                };
                if std::mem::take(&mut needs_new_row) || used + shown.width() > width {
                    rows.push(String::new());
                    used = 0;
                }
                if offset >= self.cursor {
                    cursor.get_or_insert((rows.len() - 1, used));
                }
                offset += grapheme.len();
                used += shown.width();
                rows.last_mut().into_iter().for_each(|row| row.push_str(&shown));
                if grapheme == "\n" {
                    rows.push(String::new());
                    used = 0;
                }
            }
            if cursor.is_some_and(|(row, _)| rows.len() > row + height) {
                break;
            }
        }
        let (row, column) = cursor.unwrap_or((rows.len() - 1, used));
        let top = (row + 1).saturating_sub(height);
        Layout { rows: rows.into_iter().skip(top).take(height).collect(), cursor: (row - top, column) }
    }

    fn remove(&mut self, range: Range<usize>) -> String {
        self.cursor = range.start;
        self.text.drain(range).collect()
    }

    fn cut(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.cut = self.remove(range);
        }
    }

    fn line_at(&self, offset: usize) -> Range<usize> {
        let start = self.text[..offset].rfind('\n').map_or(0, |index| index + 1);
        start..self.text[offset..].find('\n').map_or(self.text.len(), |index| offset + index)
    }

    fn previous_character(&self) -> usize {
        self.cursor - self.before_cursor().graphemes(true).next_back().map_or(0, str::len)
    }

    fn next_character(&self) -> usize {
        self.cursor + self.text[self.cursor..].graphemes(true).next().map_or(0, str::len)
    }

    fn previous_word(&self, is_in_word: fn(char) -> bool) -> usize {
        self.before_cursor().trim_end_matches(|c| !is_in_word(c)).trim_end_matches(is_in_word).len()
    }

    fn next_word(&self) -> usize {
        let word = self.text[self.cursor..].trim_start_matches(|c: char| !c.is_alphanumeric());
        self.text.len() - word.trim_start_matches(char::is_alphanumeric).len()
    }
}
