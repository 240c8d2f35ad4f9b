//! Answers that are themselves the edit. They land in the user's buffer, wherever their lines have moved to meanwhile.

use std::ops::Range;

use vantage_agent::{Code, Definition, Ending, Invocation, ToolError, fenced};
use vantage_changes::text::{Document, map_lines, replace_lines};
use vantage_changes::{Landing, Review};
use vantage_protocol::{ApprovalMode, Block, ErrorCode, Problem, RunResult, SessionKind};
use vantage_tools::{Revision, revise};
use vantage_workspace::Place;

use crate::blocks;
use crate::unfence::unfence;

const MAX_FILE_LINES: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Rewrite,
    Insert,
    Blocks,
}

struct Inline {
    shape: Shape,
    code: Code,
    place: Place,
    answer: String,
}

pub fn rewrite(invocation: &Invocation) -> Result<Definition, Problem> {
    let code = target(invocation)?;
    let [before, selected, after] = code.in_surroundings().map(|lines| fenced(&code.language, &lines.join("\n")));
    let listing =
        format!("In {}, before the selection:\n{before}\nThe selection:\n{selected}\nAfter it:\n{after}", code.name());
    Ok(define(Shape::Rewrite, code, listing).instructed(include_str!("../prompts/rewrite.md")))
}

pub fn insert(invocation: &Invocation) -> Result<Definition, Problem> {
    let code = target(invocation)?;
    let [before, range, after] = code.in_surroundings();
    let (left, right) = range[0].split_at(column(code, range[0]));
    let marked = format!("{left}<CURSOR>{right}");
    let text = [&before[..], &[&*marked], &range[1..], &after].concat().join("\n");
    let listing = format!("In {}:\n{}", code.name(), fenced(&code.language, &text));
    Ok(define(Shape::Insert, code, listing).instructed(include_str!("../prompts/insert.md")))
}

pub fn anywhere(invocation: &Invocation) -> Result<Definition, Problem> {
    let code = target(invocation)?;
    let limit =
        invocation.around.settings.commands.get("edit").and_then(|edit| edit.max_file_lines).unwrap_or(MAX_FILE_LINES);
    let (name, lines) = (code.name(), code.text.lines().count());
    if lines > limit {
        return Err(ErrorCode::TooLarge.because(format!(
            "{name} has {lines} lines, over `commands.edit.max_file_lines` ({limit}). Select a range, or use runtime=agent."
        )));
    }
    let listing =
        format!("This is {name}. The cursor is on line {}.\n{}", code.range.start, fenced(&code.language, &code.text));
    Ok(define(Shape::Blocks, code, listing).instructed(include_str!("../prompts/blocks.md")))
}

fn target(invocation: &Invocation) -> Result<&Code, Problem> {
    let missing = || ErrorCode::InvalidRequest.because("This command needs a `code` context with a `path`.");
    invocation.code.as_ref().filter(|code| code.place.is_some()).ok_or_else(missing)
}

fn define(shape: Shape, code: &Code, listing: String) -> Definition {
    let (context, code) = (vec![Block::Context { label: Some(code.label()), text: listing }], code.clone());
    let plan = move |answer: String, scope| {
        // An empty fence deletes the selection, but silence is no such wish.
        let place = code.place.clone().filter(|_| shape == Shape::Blocks || !answer.trim().is_empty());
        let place = place
            .ok_or_else(|| ErrorCode::UnusableAnswer.because("Nothing was changed: the model's answer was empty."))?;
        Ok(revise("edit", place.clone(), Inline { shape, code: code.clone(), place, answer }, scope))
    };
    let definition = Definition::new(include_str!("../prompts/inline.md"), SessionKind::Single);
    Definition {
        shows_code: false,
        context,
        approval: ApprovalMode::Edits,
        ending: Ending::Edit(Box::new(plan)),
        ..definition
    }
}

/// With no cursor, the end of the line.
fn column(code: &Code, line: &str) -> usize {
    line.floor_char_boundary(code.cursor.unwrap_or(usize::MAX))
}

impl Revision for Inline {
    const LANDING: Landing = Landing::Buffer;

    fn revise(&self, current: Option<&[u8]>) -> Result<(Vec<u8>, Option<RunResult>), ToolError> {
        let current = current.ok_or_else(|| ToolError(format!("{} is gone", self.place)))?;
        let (bytes, applied, skipped) = match self.shape {
            Shape::Blocks => self.apply_blocks(current),
            Shape::Rewrite | Shape::Insert => (self.splice(&Document::new(current))?, 1, Vec::new()),
        };
        Ok((bytes, Some(RunResult::Edited { path: self.place.real.clone(), applied, skipped })))
    }

    fn review(&self) -> Review {
        if self.shape == Shape::Insert { Review::Settled } else { Review::Pending }
    }
}

impl Inline {
    fn splice(&self, document: &Document<'_>) -> Result<Vec<u8>, ToolError> {
        let then = Some(self.code.range.start - 1..self.code.range.end)
            .filter(|_| !self.code.text.trim_end_matches('\n').is_empty());
        let lines = then.map_or(Some(0..0), |then| self.locate(document, then));
        let span =
            document.span(lines.ok_or_else(|| ToolError(format!("{} was changed meanwhile", self.code.label())))?);
        let (old, text) = (&document.text()[span.clone()], unfence(&self.answer, &self.code));
        let (range, text): (Range<usize>, String) = match self.shape {
            Shape::Insert => {
                let line = old.lines().next().unwrap_or_default();
                let (at, left) = (span.start + column(&self.code, line), &line[..column(&self.code, line)]);
                // A model that sees an indented cursor often writes that indentation again.
                (at..at, text.strip_prefix(left).filter(|_| left.trim().is_empty()).unwrap_or(&text).into())
            }
            _ if text.is_empty() || !old.ends_with('\n') => (span, indent_like(&text, old)),
            _ => (span, indent_like(&text, old) + "\n"),
        };
        Ok(document.splice(range, &if document.text().is_empty() { text + "\n" } else { text }))
    }

    fn locate(&self, document: &Document<'_>, then: Range<usize>) -> Option<Range<usize>> {
        // A buffer's text and its bytes agree on ASCII whatever the file's encoding.
        let comparable = |text: &str| text.chars().filter(|c| c.is_ascii() || document.is_utf8()).collect::<String>();
        map_lines(&comparable(&self.code.text), &comparable(document.text()), then)
    }

    fn apply_blocks(&self, current: &[u8]) -> (Vec<u8>, usize, Vec<String>) {
        let (mut bytes, mut applied, mut skipped) = (current.to_vec(), 0, Vec::new());
        for (block, number) in blocks::parse(&self.answer).into_iter().zip(1..) {
            let edited = match block {
                None => Err("it has no end".into()),
                Some(block) if !block.is_for(&self.place.real) && !block.is_for(&self.place.named) => {
                    Err("it is for another file".into())
                }
                Some(block) => replace_lines(&bytes, &block.search, &block.replace)
                    .or_else(|mismatch| {
                        block
                            .without_fences()
                            .and_then(|(old, new)| replace_lines(&bytes, old, new).ok())
                            .ok_or(mismatch)
                    })
                    .map_err(|mismatch| mismatch.brief().to_owned()),
            };
            match edited {
                Ok(edited) => (bytes, applied) = (edited, applied + 1),
                Err(cause) => skipped.push(format!("Block {number}: {cause}.")),
            }
        }
        (bytes, applied, skipped)
    }
}

/// Models often drop the indentation that all lines of a selection share.
fn indent_like(text: &str, old: &str) -> String {
    fn least(text: &str) -> &str {
        let indents = text
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| &line[..line.len() - line.trim_start().len()]);
        indents.min_by_key(|indent| indent.len()).unwrap_or_default()
    }
    let missing = if least(text).is_empty() { least(old) } else { "" };
    let indent = |line: &str| if line.is_empty() { String::new() } else { format!("{missing}{line}") };
    text.split('\n').map(indent).collect::<Vec<_>>().join("\n")
}
