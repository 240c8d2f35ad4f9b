//! Answers that are themselves the edit. They land in the user's buffer, wherever their lines have moved to meanwhile.

use std::ops::Range;

use futures::FutureExt;
use vantage_agent::{Code, Definition, Ending, Invocation, Plan, Scope, ToolError, fenced};
use vantage_changes::text::{Document, map_lines, replace_lines};
use vantage_changes::{Landing, Review};
use vantage_protocol::{ApprovalMode, Block, ErrorCode, InstructionName, Problem, RunResult, SessionKind, ToolQuery};
use vantage_tools::{Revision, revise};
use vantage_workspace::Place;

use crate::inline::blocks;
use crate::inline::insertion::{self, Beside};
use crate::inline::unfence::unfence;

const MAX_FILE_LINES: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Rewrite,
    /// At the cursor.
    Insert,
    Lines(Beside),
    Blocks,
}

struct Inline {
    shape: Shape,
    code: Code,
    place: Place,
    /// The model's blocks, or else the code in its answer.
    text: String,
}

pub fn rewrite(invocation: &Invocation) -> Result<Definition, Problem> {
    let code = target(invocation)?;
    Ok(define(Shape::Rewrite, code, Some(selection(code)), None).instructed(include_str!("prompts/rewrite.md")))
}

pub fn insert(invocation: &Invocation) -> Result<Definition, Problem> {
    let (code, action) = (target(invocation)?, invocation.args.action.as_ref());
    let beside = action.map(|action| insertion::beside(&action.insert, code)).transpose()?.flatten();
    let is_shown = code.cursor.is_none() || action.is_none_or(|action| action.uses(&InstructionName::OF_CODE));
    let (listing, instruction) = match beside {
        _ if !is_shown => (None, include_str!("prompts/insert-unseen.md")),
        None => (Some(around_cursor(code)), include_str!("prompts/insert.md")),
        Some(Beside { line, below, .. }) => {
            let (side, neighbour) = (if below { "below" } else { "above" }, code.text.lines().nth(line));
            let neighbour = fenced(&code.language, neighbour.unwrap_or_default());
            let listing = format!("{}\nYour lines go directly {side} this one:\n{neighbour}", selection(code));
            (Some(listing), include_str!("prompts/insert-lines.md"))
        }
    };
    let (shape, post_process) =
        (beside.map_or(Shape::Insert, Shape::Lines), action.and_then(|own| own.insert.post_process));
    Ok(define(shape, code, listing, post_process).instructed(instruction))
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
    Ok(define(Shape::Blocks, code, Some(listing), None).instructed(include_str!("prompts/blocks.md")))
}

fn target(invocation: &Invocation) -> Result<&Code, Problem> {
    let missing = || ErrorCode::InvalidRequest.because("This command needs a `code` context with a `path`.");
    invocation.code.as_ref().filter(|code| code.place.is_some()).ok_or_else(missing)
}

fn selection(code: &Code) -> String {
    let [before, selected, after] = code.in_surroundings().map(|lines| fenced(&code.language, &lines.join("\n")));
    format!("In {}, before the selection:\n{before}\nThe selection:\n{selected}\nAfter it:\n{after}", code.name())
}

fn around_cursor(code: &Code) -> String {
    let [before, range, after] = code.in_surroundings();
    let (left, right) = range[0].split_at(column(code, range[0]));
    let marked = format!("{left}<CURSOR>{right}");
    let text = [&before[..], &[&*marked], &range[1..], &after].concat().join("\n");
    format!("In {}:\n{}", code.name(), fenced(&code.language, &text))
}

fn define(shape: Shape, code: &Code, listing: Option<String>, post_process: Option<u64>) -> Definition {
    let context = listing.map(|text| Block::Context { label: Some(code.label()), text }).into_iter().collect();
    let code = code.clone();
    let plan = move |answer, scope| plan(shape, code.clone(), post_process, answer, scope).boxed();
    Definition {
        shows_code: false,
        context,
        approval: ApprovalMode::Edits,
        ending: Ending::Edit(Box::new(plan)),
        ..Definition::new(crate::inline::SYSTEM, SessionKind::Single)
    }
}

async fn plan(
    shape: Shape,
    code: Code,
    post_process: Option<u64>,
    answer: String,
    scope: Scope,
) -> Result<Plan, Problem> {
    let unusable = |cause: &str| ErrorCode::UnusableAnswer.because(format!("Nothing was changed: {cause}."));
    // An empty fence deletes the selection, but silence is no such wish.
    let place = code.place.clone().filter(|_| shape == Shape::Blocks || !answer.trim().is_empty());
    let place = place.ok_or_else(|| unusable("the model's answer was empty"))?;
    let mut text = if shape == Shape::Blocks { answer } else { unfence(&answer, &code) };
    if let Some(id) = post_process {
        let query = ToolQuery::PostProcess { id, lines: text.lines().map(Into::into).collect() };
        let lines: Result<Vec<String>, _> = scope.workspace().query(query).await;
        text = lines.map_err(|cause| unusable(&format!("`post_process` failed: {cause}")))?.join("\n");
    }
    Ok(revise("edit", place.clone(), Inline { shape, code, place, text }, scope))
}

/// With no cursor, the end of the line.
fn column(code: &Code, line: &str) -> usize {
    line.floor_char_boundary(code.cursor.unwrap_or(usize::MAX))
}

impl Revision for Inline {
    const LANDING: Landing = Landing::Buffer;

    fn revise(&self, current: Option<&[u8]>) -> Result<(Vec<u8>, Option<RunResult>), ToolError> {
        let current = current.ok_or_else(|| ToolError(format!("{} is gone", self.place)))?;
        let ((bytes, applied, skipped), inserted) = if self.shape == Shape::Blocks {
            (self.apply_blocks(current), None)
        } else {
            let document = Document::new(current);
            let (range, text) = self.replacement(&document)?;
            let inserted = self.inserts().then(|| extent(&document, range.start, &text));
            let text = if document.text().is_empty() && !text.ends_with('\n') { text + "\n" } else { text };
            ((document.splice(range, &text), 1, Vec::new()), inserted)
        };
        Ok((bytes, Some(RunResult::Edited { path: self.place.real.clone(), applied, skipped, inserted })))
    }

    fn review(&self) -> Review {
        if self.inserts() { Review::Settled } else { Review::Pending }
    }
}

impl Inline {
    fn inserts(&self) -> bool {
        matches!(self.shape, Shape::Insert | Shape::Lines(_))
    }

    /// The part of the document's text that gives way, and what to.
    fn replacement(&self, document: &Document<'_>) -> Result<(Range<usize>, String), ToolError> {
        let then = match self.shape {
            Shape::Lines(Beside { line, .. }) => line..line + 1,
            _ => self.code.range.start - 1..self.code.range.end,
        };
        let is_blank = self.code.text.trim_end_matches('\n').is_empty();
        let lines = if is_blank { Some(0..0) } else { self.locate(document, then) };
        let span =
            document.span(lines.ok_or_else(|| ToolError(format!("{} was changed meanwhile", self.code.label())))?);
        let (old, text) = (&document.text()[span.clone()], &self.text);
        Ok(match self.shape {
            Shape::Insert => {
                let line = old.lines().next().unwrap_or_default();
                let (at, left) = (span.start + column(&self.code, line), &line[..column(&self.code, line)]);
                // A model that sees an indented cursor often writes that indentation again.
                (at..at, text.strip_prefix(left).filter(|_| left.trim().is_empty()).unwrap_or(text).into())
            }
            Shape::Lines(_) if text.is_empty() => (span.start..span.start, String::new()),
            Shape::Lines(Beside { below, indented_as, .. }) => {
                let text = indent_like(text, self.code.text.lines().nth(indented_as).unwrap_or_default());
                let end = span.start + old.trim_end_matches('\n').len();
                if below && !is_blank { (end..end, format!("\n{text}")) } else { (span.start..span.start, text + "\n") }
            }
            _ if text.is_empty() || !old.ends_with('\n') => (span, indent_like(text, old)),
            _ => (span, indent_like(text, old) + "\n"),
        })
    }

    fn locate(&self, document: &Document<'_>, then: Range<usize>) -> Option<Range<usize>> {
        // A buffer's text and its bytes agree on ASCII whatever the file's encoding.
        let comparable = |text: &str| text.chars().filter(|c| c.is_ascii() || document.is_utf8()).collect::<String>();
        map_lines(&comparable(&self.code.text), &comparable(document.text()), then)
    }

    fn apply_blocks(&self, current: &[u8]) -> (Vec<u8>, usize, Vec<String>) {
        let (mut bytes, mut applied, mut skipped) = (current.to_vec(), 0, Vec::new());
        for (block, number) in blocks::parse(&self.text).into_iter().zip(1..) {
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

/// Where `text` starts and ends once it is put at `offset`, less the line breaks around it.
fn extent(document: &Document<'_>, offset: usize, text: &str) -> [[usize; 2]; 2] {
    let position = |written: &str| {
        let before = [&document.text()[..offset], written].concat();
        [before.matches('\n').count() + 1, before.rsplit('\n').next().map_or(0, str::len)]
    };
    let start = text.len() - text.trim_start_matches('\n').len();
    [position(&text[..start]), position(text.trim_end_matches('\n'))]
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
