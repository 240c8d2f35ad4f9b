//! The conversation as lines for the scrollback, and the answer that is still streaming.

mod entries;

pub use entries::{entry_lines, prompt_of, summary_lines, todo_lines};
use vantage_protocol::{Entry, EntryBody};

use crate::markdown::MarkdownStream;
use crate::prompt::is_shell_command;
use crate::text::{Line, line, paragraph, span, truncate, wrap};
use crate::theme::{BOLD, ERROR, ITALIC, MUTED, PLAIN, WARNING};

const REASONING_ROWS: usize = 3;
/// Only the end of the reasoning is shown, so only this much of it is kept.
const REASONING_BYTES: usize = 1000;

pub struct Transcript {
    pub width: usize,
    /// The lines that wait to be printed.
    finished: Vec<Line>,
    answer: Option<Answer>,
    reasoning: String,
    /// The last lines were those of a tool call. The next call follows with no blank line.
    ends_with_call: bool,
    /// The text of the last entry, if that was a notice.
    last_notice: Option<String>,
    /// The last prompt is the user's own `!command`. Its output is printed whole.
    is_users_command: bool,
}

#[derive(Default)]
struct Answer {
    /// All the text so far.
    text: String,
    stream: MarkdownStream,
    /// Some of the answer's lines are in the scrollback.
    is_printed: bool,
    /// The unfinished lines. Absent if text has arrived since they were drawn.
    unfinished: Option<Vec<Line>>,
}

impl Transcript {
    pub fn new(width: usize) -> Self {
        Self {
            width,
            finished: Vec::new(),
            answer: None,
            reasoning: String::new(),
            ends_with_call: false,
            last_notice: None,
            is_users_command: false,
        }
    }

    pub fn resize(&mut self, width: usize) {
        self.width = width;
        self.answer.iter_mut().for_each(|answer| answer.unfinished = None);
    }

    /// Prints lines after a blank line.
    pub fn print(&mut self, lines: Vec<Line>) {
        if !lines.is_empty() {
            self.finished.push(Line::default());
            self.finished.extend(lines);
            self.ends_with_call = false;
        }
    }

    pub fn note(&mut self, text: &str) {
        self.print(paragraph(span("", PLAIN), text, MUTED, self.width));
    }

    pub fn warning(&mut self, text: &str) {
        self.print(paragraph(span("! ", WARNING), text, WARNING, self.width));
    }

    pub fn error(&mut self, text: &str) {
        self.print(paragraph(span("✗ ", ERROR), text, ERROR, self.width));
    }

    pub fn heading(&mut self, text: &str) {
        self.print(vec![truncate(vec![span("── ", MUTED), span(text, BOLD)].into(), self.width)]);
    }

    pub fn is_last_notice(&self, text: &str) -> bool {
        self.last_notice.as_ref().is_some_and(|notice| notice.contains(text))
    }

    pub fn entry(&mut self, entry: &Entry) {
        self.last_notice = None;
        match &entry.body {
            EntryBody::Assistant(message) => {
                self.reset_answer(&message.text(), "");
                return self.end_answer();
            }
            EntryBody::User(_) => {
                self.is_users_command = prompt_of(entry).is_some_and(is_shell_command);
            }
            EntryBody::Notice(notice) => self.last_notice = Some(notice.text.clone()),
            _ => {}
        }
        let is_call = matches!(entry.body, EntryBody::Tool(_));
        let lines = entry_lines(entry, self.width, is_call && std::mem::take(&mut self.is_users_command));
        if is_call && self.ends_with_call {
            self.finished.extend(lines);
        } else {
            self.print(lines);
        }
        self.ends_with_call = is_call;
    }

    pub fn add_text(&mut self, text: &str) {
        let answer = self.answer.get_or_insert_default();
        answer.text.push_str(text);
        answer.stream.push(text);
        answer.unfinished = None;
        self.reasoning.clear();
    }

    pub fn add_reasoning(&mut self, text: &str) {
        self.reasoning.push_str(text);
        if self.reasoning.len() > 2 * REASONING_BYTES {
            let start = self.reasoning.floor_char_boundary(self.reasoning.len() - REASONING_BYTES);
            self.reasoning.drain(..start);
        }
    }

    /// Makes `text` the whole answer so far. If printed lines are no longer valid, a note says so.
    pub fn reset_answer(&mut self, text: &str, reasoning: &str) {
        let answer = self.answer.get_or_insert_default();
        if let Some(more) = text.strip_prefix(&answer.text) {
            self.add_text(more);
        } else if answer.text.strip_prefix(text).is_some_and(|extra| answer.stream.take_back(extra)) {
            answer.text.truncate(text.len());
            answer.unfinished = None;
        } else {
            if std::mem::take(answer).is_printed {
                self.note("The answer above was cut off and discarded.");
            }
            self.add_text(text);
        }
        self.reasoning.clear();
        self.add_reasoning(reasoning);
    }

    pub fn end_answer(&mut self) {
        self.reasoning.clear();
        if let Some(answer) = self.answer.take() {
            self.print_answer(answer.stream.finish(self.width), answer.is_printed);
        }
    }

    fn print_answer(&mut self, lines: Vec<Line>, is_continuation: bool) {
        if is_continuation { self.finished.extend(lines) } else { self.print(lines) }
    }

    /// Returns the lines to print, and at most `height` live rows for the end of the unfinished answer.
    pub fn draw(&mut self, height: usize) -> (Vec<Line>, Vec<Line>) {
        let mut live = Vec::new();
        if let Some(mut answer) = self.answer.take() {
            if answer.unfinished.is_none() {
                let drawn = answer.stream.draw(self.width);
                let is_continuation = answer.is_printed;
                answer.is_printed |= !drawn.finished.is_empty();
                self.print_answer(drawn.finished, is_continuation);
                answer.unfinished = Some(drawn.unfinished);
            }
            let unfinished = answer.unfinished.as_deref().unwrap_or_default();
            live.extend((!answer.is_printed && !unfinished.is_empty()).then(Line::default));
            live.extend(last(unfinished, height).iter().flat_map(|line| wrap(line, self.width)));
            self.answer = Some(answer);
        }
        let thoughts = self.reasoning.lines().filter(|text| !text.trim().is_empty());
        let thoughts: Vec<_> = thoughts.flat_map(|text| wrap(&line(text, MUTED.patch(ITALIC)), self.width)).collect();
        live.extend((!thoughts.is_empty()).then(Line::default));
        live.extend_from_slice(last(&thoughts, REASONING_ROWS));
        live.drain(..live.len().saturating_sub(height));
        (std::mem::take(&mut self.finished), live)
    }
}

pub fn last<T>(items: &[T], count: usize) -> &[T] {
    &items[items.len().saturating_sub(count)..]
}
