//! Draws Markdown that arrives in pieces. Finished lines are returned once and forgotten, so the work for each piece
//! does not grow with the answer.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Tag};

use super::{parse, to_lines};
use crate::text::Line;

/// The last lines of an open code block stay unfinished, because the code after them can change their colours.
const UNFINISHED_CODE_LINES: usize = 6;
/// At most this many finished lines of a code block are parsed again, as context for the next lines.
const CODE_CONTEXT_LINES: usize = 40;
/// A longer paragraph is finished in parts.
const MAX_PARAGRAPH_BYTES: usize = 4000;

#[derive(Default)]
pub struct MarkdownStream {
    /// The source of the unfinished lines.
    source: String,
    /// The number of lines at the start of `source` that are finished, and are kept only as context.
    context_lines: usize,
    needs_blank_line: bool,
}

/// The result of one pass over the unfinished source.
#[derive(Default)]
pub struct Drawn {
    /// The lines that no later text can change. They follow the finished lines of earlier calls.
    pub finished: Vec<Line>,
    pub unfinished: Vec<Line>,
}

/// The last top-level block of a text.
struct LastBlock {
    start: usize,
    kind: Kind,
}

enum Kind {
    FencedCode,
    /// `number` is that of the last item, in a numbered list.
    List {
        last_item: usize,
        number: Option<u64>,
    },
    Paragraph,
    Other,
}

impl MarkdownStream {
    pub fn push(&mut self, text: &str) {
        self.source.push_str(text);
    }

    /// Removes `text` from the end. Returns false, and does nothing, if a part of it is finished already.
    pub fn take_back(&mut self, text: &str) -> bool {
        let Some(rest) = self.source.strip_suffix(text) else { return false };
        let keeps_context = self.context_lines == 0 || rest.matches('\n').count() > self.context_lines;
        if keeps_context {
            self.source.truncate(rest.len());
        }
        keeps_context
    }

    pub fn draw(&mut self, width: usize) -> Drawn {
        let mut finished = Vec::new();
        // An incomplete line may look like the start of a block that it is not.
        let complete = self.source.rfind('\n').map_or(0, |index| index + 1);
        let block = last_block(&self.source[..complete]);
        if block.start > 0 {
            finished = self.finish_up_to(block.start, width);
            self.needs_blank_line |= !finished.is_empty();
        }
        match block.kind {
            Kind::List { last_item, number } if last_item > block.start => {
                finished.extend(self.finish_up_to(last_item - block.start, width));
                self.renumber(number);
            }
            Kind::FencedCode => return self.draw_code(finished, width),
            Kind::Paragraph if self.source.len() > MAX_PARAGRAPH_BYTES => {
                let end = Some(complete - block.start).filter(|end| *end > 0 && *end < self.source.len());
                let end = end.or_else(|| self.source.trim_end().rfind(' ').map(|index| index + 1));
                let end = end.unwrap_or(self.source.floor_char_boundary(self.source.len() - 1));
                finished.extend(self.finish_up_to(end, width));
            }
            _ => {}
        }
        Drawn { finished, unfinished: self.lines(&self.source, width) }
    }

    /// Returns the remaining lines, at the end of the text.
    pub fn finish(mut self, width: usize) -> Vec<Line> {
        self.finish_up_to(self.source.len(), width)
    }

    fn lines(&self, source: &str, width: usize) -> Vec<Line> {
        // A code block's label is finished together with its first lines.
        let finished = self.context_lines + usize::from(self.context_lines > 0);
        let mut lines: Vec<_> = to_lines(source, width).into_iter().skip(finished).collect();
        if self.needs_blank_line && !lines.is_empty() {
            lines.insert(0, Line::default());
        }
        lines
    }

    fn finish_up_to(&mut self, end: usize, width: usize) -> Vec<Line> {
        let lines = self.lines(&self.source[..end], width);
        self.source.drain(..end);
        self.context_lines = 0;
        self.needs_blank_line &= lines.is_empty();
        lines
    }

    /// Gives the first item its true number, since a list may have `1.` before every item.
    fn renumber(&mut self, number: Option<u64>) {
        let Some(number) = number else { return };
        let indent = self.source.len() - self.source.trim_start().len();
        let digits = self.source[indent..].bytes().take_while(u8::is_ascii_digit).count();
        self.source.replace_range(indent..indent + digits, &number.to_string());
    }

    /// `source` starts with the opening fence.
    fn draw_code(&mut self, mut finished: Vec<Line>, width: usize) -> Drawn {
        let mut unfinished = self.lines(&self.source, width);
        let code_lines = self.source.split_inclusive('\n').skip(1).take_while(|line| !is_fence(line)).count();
        let count = code_lines.saturating_sub(self.context_lines + UNFINISHED_CODE_LINES);
        if count > 0 {
            let blank_lines = usize::from(std::mem::take(&mut self.needs_blank_line));
            let label_lines = usize::from(self.context_lines == 0);
            finished.extend(unfinished.drain(..(blank_lines + label_lines + count).min(unfinished.len())));
            self.context_lines += count;
            let (lines, bytes) = self.unneeded_context();
            self.source.drain(bytes);
            self.context_lines -= lines;
        }
        Drawn { finished, unfinished }
    }

    /// Returns the number and the place of the finished lines of code that come before the last top-level statement.
    fn unneeded_context(&self) -> (usize, Range<usize>) {
        let mut lines = self.source.split_inclusive('\n');
        let start = lines.next().map_or(0, str::len);
        let context: Vec<_> = lines.take(self.context_lines).collect();
        let starts_statement = |pair: &[&str]| pair[0].trim().is_empty() && !pair[1].starts_with(char::is_whitespace);
        let before_statement = context.windows(2).rposition(starts_statement).map_or(0, |index| index + 1);
        let count = before_statement.max(context.len().saturating_sub(CODE_CONTEXT_LINES));
        (count, start..start + context[..count].iter().map(|line| line.len()).sum::<usize>())
    }
}

/// Whether the line closes the code block. A fence of another kind or length inside the block also counts, and only
/// delays the lines after it.
fn is_fence(line: &str) -> bool {
    matches!(line.trim().as_bytes(), fence @ [first @ (b'`' | b'~'), _, _, ..] if fence.iter().all(|byte| byte == first))
}

fn last_block(source: &str) -> LastBlock {
    let line_start = |offset: usize| {
        let content = source.len() - source[offset..].trim_start().len();
        source[..content].rfind('\n').map_or(0, |index| index + 1)
    };
    let mut last = LastBlock { start: 0, kind: Kind::Paragraph };
    let mut depth = 0;
    for (event, range) in parse(source).into_offset_iter() {
        match (&event, depth, &mut last.kind) {
            (Event::Start(_) | Event::Rule, 0, _) => {
                let start = line_start(range.start);
                let kind = match event {
                    Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => Kind::FencedCode,
                    Event::Start(Tag::List(number)) => Kind::List { last_item: start, number },
                    Event::Start(Tag::Paragraph) => Kind::Paragraph,
                    _ => Kind::Other,
                };
                last = LastBlock { start, kind };
            }
            (Event::Start(Tag::Item), 1, Kind::List { last_item, number }) if line_start(range.start) > *last_item => {
                *last_item = line_start(range.start);
                *number = number.map(|number| number + 1);
            }
            _ => {}
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    last
}
