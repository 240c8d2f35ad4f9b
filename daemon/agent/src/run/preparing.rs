//! Follows the tool calls that the model is still writing, so that the user sees a long call grow.

use std::time::Duration;

use tokio::time::Instant;
use vantage_protocol::PreparingCall;

/// Progress is shown this long after it is made. A call that arrives faster is never shown as unfinished.
const SHOW_AFTER: Duration = Duration::from_millis(100);
const SHOWN_CALLS: usize = 8;
/// The arguments that say what a call is about.
const SUBJECT_KEYS: [&str; 7] = ["path", "file_path", "command", "pattern", "url", "query", "question"];
/// In `apply_patch`, a line that starts with one of these names a file.
const PATCH_HEADERS: [&str; 3] = ["*** Update File: ", "*** Add File: ", "*** Delete File: "];
/// Only this much of each line is kept.
const LINE_BYTES: usize = 300;

#[derive(Default)]
pub(super) struct PreparingCalls {
    calls: Vec<PartialCall>,
    /// When to show the progress that the user has not seen yet.
    pub due: Option<Instant>,
}

/// Reads each character of a call's arguments once. They are JSON or free text.
#[derive(Default)]
struct PartialCall {
    name: String,
    bytes: usize,
    lines: usize,
    subject: Option<String>,
    /// `None` until the first character that is not a space.
    is_json: Option<bool>,
    is_in_string: bool,
    is_escaped: bool,
    /// The digits of an unfinished `\u` escape.
    hex_digits: Option<String>,
    /// The first half of a character that takes two `\u` escapes.
    high_surrogate: Option<u16>,
    /// The start of the current line of the current string.
    line: String,
    /// The last string was one of `SUBJECT_KEYS`.
    is_after_subject_key: bool,
}

impl PreparingCalls {
    pub fn add(&mut self, index: usize, name: String, text: &str) {
        self.calls.resize_with(self.calls.len().max(index + 1), PartialCall::default);
        let call = &mut self.calls[index];
        call.name = name;
        call.bytes += text.len();
        text.chars().for_each(|character| call.read(character));
        self.due.get_or_insert_with(|| Instant::now() + SHOW_AFTER);
    }

    /// Returns the progress of the latest calls, which then counts as shown.
    pub fn take_progress(&mut self) -> Vec<PreparingCall> {
        self.due = None;
        self.calls[self.calls.len().saturating_sub(SHOWN_CALLS)..].iter().map(PartialCall::progress).collect()
    }
}

impl PartialCall {
    fn read(&mut self, character: char) {
        if let Some(digits) = self.hex_digits.take() {
            return self.read_hex_digit(digits, character);
        }
        if self.is_json.is_none() && !character.is_whitespace() {
            self.is_json = Some(character == '{');
            self.is_in_string = character != '{';
        }
        let is_json = self.is_json == Some(true);
        let is_escaped = std::mem::take(&mut self.is_escaped);
        match character {
            '"' if !self.is_in_string => self.is_in_string = true,
            ',' if !self.is_in_string => self.is_after_subject_key = false,
            _ if !self.is_in_string => {}
            'n' if is_escaped => self.break_line(),
            't' | 'r' if is_escaped => self.keep(' '),
            'u' if is_escaped => self.hex_digits = Some(String::new()),
            _ if is_escaped => self.keep(character),
            '\\' if is_json => self.is_escaped = true,
            '"' if is_json => {
                self.is_in_string = false;
                self.end_line();
            }
            '\n' => self.break_line(),
            _ => self.keep(character),
        }
    }

    fn read_hex_digit(&mut self, mut digits: String, digit: char) {
        digits.push(digit);
        match u16::from_str_radix(&digits, 16) {
            Err(_) => self.read(digit),
            Ok(_) if digits.len() < 4 => self.hex_digits = Some(digits),
            Ok(unit @ 0xD800..0xDC00) => self.high_surrogate = Some(unit),
            Ok(unit) => {
                let units = self.high_surrogate.take().into_iter().chain([unit]);
                char::decode_utf16(units).flatten().for_each(|character| self.keep(character));
            }
        }
    }

    fn keep(&mut self, character: char) {
        if self.line.len() < LINE_BYTES {
            self.line.push(character);
        }
    }

    fn break_line(&mut self) {
        self.lines += 1;
        self.end_line();
    }

    fn end_line(&mut self) {
        if let Some(path) = PATCH_HEADERS.iter().find_map(|header| self.line.strip_prefix(header)) {
            self.subject = Some(path.into());
        } else if self.is_after_subject_key && self.subject.is_none() {
            self.subject = Some(self.line.clone());
        }
        self.is_after_subject_key = !self.is_in_string && SUBJECT_KEYS.contains(&self.line.as_str());
        self.line.clear();
    }

    fn progress(&self) -> PreparingCall {
        let name = &self.name[..self.name.floor_char_boundary(LINE_BYTES)];
        let title = self.subject.as_ref().map_or_else(|| name.into(), |subject| format!("{name} {subject}"));
        PreparingCall { title, lines: self.lines, bytes: self.bytes }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn progress(pieces: impl IntoIterator<Item = String>) -> (String, usize) {
        let mut calls = PreparingCalls::default();
        pieces.into_iter().for_each(|piece| calls.add(0, "tool".into(), &piece));
        let PreparingCall { title, lines, .. } = calls.take_progress().remove(0);
        (title, lines)
    }

    #[test]
    fn the_subject_is_shown_once_it_is_whole() {
        for (arguments, title, lines) in [
            (r#"{"path": "src/a"#, "tool", 0),
            (r#" {"path": "src/a.py", "content": "one\ntwo\\n"#, "tool src/a.py", 1),
            (r#"{"command": "cat <<\"END\"\nmore"#, "tool cat <<\"END\"", 1),
            (r#"{"path": "\u8868\ud83d\ude00\\u0041\u1", "#, "tool 表😀\\u0041", 0),
            (r#"{"old_text": "path", "new_text": "name", "#, "tool", 0),
            (r#"{"input": "*** Begin Patch\n*** Add File: a.py\n+x"#, "tool a.py", 2),
            ("*** Begin Patch\n*** Add File: a.py\n+\"\\n\n*** Update File: b.py\n", "tool b.py", 4),
        ] {
            assert_eq!(progress([arguments.into()]), (title.into(), lines), "{arguments}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_path_and_the_lines_are_found_however_the_text_is_split(
            content in "([\"\\\\\n{},:n漢]|path){0,20}",
            path in "[a\"\\\\漢 ]{1,6}",
            size in 1..9usize,
        ) {
            let arguments = format!(r#"{{"content": {}, "path": {}}}"#, json!(content), json!(path));
            let characters: Vec<_> = arguments.chars().collect();
            let expected = (format!("tool {path}"), content.matches('\n').count());
            prop_assert_eq!(progress(characters.chunks(size).map(String::from_iter)), expected);
        }
    }
}
