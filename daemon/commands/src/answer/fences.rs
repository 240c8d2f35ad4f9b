//! Finds the code fences in an answer.
//!
//! This differs from CommonMark in one way, because models often nest fences of equal length: inside a block, a fence
//! that names a language opens an inner block.

use super::{Destination, TextKind};

/// A fenced block that is not inside another.
pub struct Fenced<'a> {
    /// The index of the opening line.
    pub start: usize,
    /// The index after the closing line.
    pub end: usize,
    /// The first word after the opening fence, in lower case.
    pub language: String,
    pub body: Vec<&'a str>,
    pub is_closed: bool,
}

impl Fenced<'_> {
    /// Whether this is the answer's last line, and closes a fence that the model forgot to open.
    pub fn is_only_a_closing_fence(&self, lines: &[&str]) -> bool {
        self.start > 0 && self.start + 1 == lines.len() && self.language.is_empty() && lines[self.start].contains('`')
    }
}

pub fn parse<'a>(lines: &[&'a str]) -> Vec<Fenced<'a>> {
    let mut blocks = Vec::new();
    let mut index = 0;
    while index < lines.len() {
        match Fence::parse(lines[index]).filter(|fence| !fence.is_underline(lines, index)) {
            Some(opening) => {
                let block = read_block(lines, index, &opening);
                index = block.end;
                blocks.push(block);
            }
            None => index += 1,
        }
    }
    blocks
}

pub fn is_fence(line: &str) -> bool {
    Fence::parse(line).is_some()
}

/// Unwraps an answer such as `` `x = 1` ``, unless the backticks may be part of the text.
pub fn on_one_line<'a>(lines: &[&'a str], destination: &Destination<'_>) -> Option<&'a str> {
    const WITH_BACKTICK_SYNTAX: [&str; 9] = ["js", "ts", "go", "sh", "sql", "rb", "php", "vue", "svelte"];
    let [line] = lines else { return None };
    let line = line.trim();
    let has_backtick_syntax = destination.kind != TextKind::Code
        || destination.languages.iter().any(|name| WITH_BACKTICK_SYNTAX.contains(&name.as_str()));
    let wrappers: &[&str] = if has_backtick_syntax { &["```"] } else { &["```", "`"] };
    let inner = wrappers.iter().find_map(|ticks| line.strip_prefix(ticks)?.strip_suffix(ticks))?;
    (!inner.is_empty() && !inner.contains('`')).then_some(inner)
}

struct Fence<'a> {
    indent: usize,
    sign: char,
    length: usize,
    info: &'a str,
}

impl<'a> Fence<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let text = line.trim_start();
        let sign = text.chars().next().filter(|sign| matches!(sign, '`' | '~'))?;
        let info = text.trim_start_matches(sign);
        let fence = Self { indent: line.len() - text.len(), sign, length: text.len() - info.len(), info: info.trim() };
        (fence.length >= 3 && !info.contains(sign)).then_some(fence)
    }

    /// Whether this is a row of tildes under a heading.
    fn is_underline(&self, lines: &[&str], index: usize) -> bool {
        let has_heading = index > 0 && !lines[index - 1].trim().is_empty() && !lines[index - 1].ends_with(':');
        self.sign == '~' && self.info.is_empty() && has_heading
    }
}

fn read_block<'a>(lines: &[&'a str], start: usize, opening: &Fence<'_>) -> Fenced<'a> {
    let language = opening.info.split([' ', ':', '{', ',']).next().unwrap_or_default().to_lowercase();
    let block = |body: &[&'a str], end: usize, is_closed: bool| {
        // A fence in a list is indented, and so are its lines.
        let margin = &lines[start][..opening.indent];
        let body = body.iter().map(|line| line.strip_prefix(margin).unwrap_or(line)).collect();
        Fenced { start, end, language: language.clone(), body, is_closed }
    };
    let mut depth = 0;
    let mut indented_fences = 0;
    for (index, line) in lines.iter().enumerate().skip(start + 1) {
        let fence = Fence::parse(line).filter(|fence| fence.sign == opening.sign && fence.length >= opening.length);
        let Some(fence) = fence else { continue };
        // An indented fence is inside a docstring or a list, unless nothing else can close the block.
        let is_last_chance = index + 1 == lines.len() && indented_fences % 2 == 0;
        match fence.info {
            _ if fence.indent > opening.indent && !is_last_chance => indented_fences += 1,
            "" if depth == 0 => return block(&lines[start + 1..index], index + 1, true),
            "" => depth -= 1,
            _ => depth += 1,
        }
    }
    let mut unclosed = block(&lines[start + 1..], lines.len(), false);
    // The closing fence may be at the end of the last line of code.
    if let Some(last) = unclosed.body.last_mut().filter(|last| depth == 0 && !is_fence(last))
        && let Some(code) = last.trim_end().strip_suffix(&"`".repeat(opening.length))
    {
        *last = code;
        unclosed.is_closed = true;
    }
    unclosed
}
