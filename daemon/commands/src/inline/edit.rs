//! Turns a model's answer into an edit of the user's buffer. The edit follows its lines if they have moved meanwhile.

use std::ops::Range;
use std::path::Path;

use vantage_agent::{Code, Plan, ToolContext, ToolError};
use vantage_changes::text::{Document, indent_like, map_lines};
use vantage_changes::{Review, WriteTarget};
use vantage_protocol::{ErrorCode, Problem, RunResult, ToolQuery};
use vantage_secrets::Restorer;
use vantage_tools::{Revision, plan_file_change};
use vantage_workspace::Place;

use super::insertion::{NewLines, cursor_column};
use super::patch::{Outcome, Patch};
use super::repeated_lines;
use crate::answer::{self, Destination, TextKind};

#[derive(Clone, Copy, PartialEq)]
pub enum EditKind {
    /// The answer replaces the selection.
    Rewrite,
    InsertAtCursor,
    InsertLines(NewLines),
    /// The answer has SEARCH/REPLACE blocks or a diff, for any part of the file.
    Patch,
}

/// Fails, with the reason for the user, unless the answer clearly holds an edit.
pub async fn plan(
    kind: EditKind,
    code: Code,
    post_process: Option<u64>,
    answer: String,
    context: ToolContext,
) -> Result<Plan, Problem> {
    let unusable = |cause: &str| ErrorCode::UnusableAnswer.because(format!("Nothing was changed: {cause}."));
    let place = code.place.clone().ok_or_else(|| unusable("the buffer has no name"))?;
    let read = {
        let code = code.clone();
        let place = place.clone();
        let filter = context.run_context.filter().clone();
        vantage_workspace::blocking(move || {
            // The answer is compared with the file, so it needs the file's values now. A placeholder for any other value
            // waits for the gate.
            let restored = Restorer::new(&filter, &code.text, false).restore(&answer);
            read_answer(kind, &code, &place, restored.as_deref().unwrap_or(&answer))
        })
    };
    let mut text = read.await.map_err(|cause| unusable(&cause))?;
    if let Some(id) = post_process {
        let query = ToolQuery::PostProcess { id, lines: text.lines().map(Into::into).collect() };
        let lines: Result<Vec<String>, _> = context.workspace().query(query).await;
        text = lines.map_err(|cause| unusable(&format!("`post_process` failed: {cause}")))?.join("\n");
    }
    Ok(plan_file_change("edit", place.clone(), InlineEdit { kind, code, place, text }, context))
}

/// Returns the text to write, or for a patch the whole answer.
fn read_answer(kind: EditKind, code: &Code, place: &Place, answer: &str) -> Result<String, String> {
    let patch = Patch::parse(answer);
    if kind == EditKind::Patch {
        let is_usable = !patch.is_empty() || answer::says_no_change(answer);
        return if is_usable { Ok(answer.into()) } else { Err(answer::describe_non_answer(answer)) };
    }
    let path: &Path = &place.named;
    let selection =
        if kind == EditKind::Rewrite { code.with_nearby_lines()[1].join("\n") + "\n" } else { String::new() };
    let languages = answer::language_names(&code.language, Some(path));
    let file_kind = TextKind::of(&code.language, Some(path));
    let may_be_about_patches = languages.iter().any(|name| name == "diff")
        || !Patch::parse(&selection).is_empty()
        || (file_kind == TextKind::Markdown && kind != EditKind::Rewrite);
    if !patch.is_empty() && !may_be_about_patches {
        let Outcome { bytes, skipped, .. } = patch.apply(selection.as_bytes(), place);
        match skipped.first() {
            None if kind == EditKind::Rewrite => {
                let text = String::from_utf8_lossy(&bytes);
                return Ok(text.strip_suffix('\n').unwrap_or(&text).into());
            }
            // The new text of a document may show a diff.
            _ if file_kind == TextKind::Markdown && !answer.trim_start().starts_with("```diff") => {}
            _ => return Err("the model answered with a patch that does not fit the selected lines".into()),
        }
    }
    let lines_before = || code.text.lines().take(code.range.start - 1).collect::<Vec<_>>();
    let text_kind = match file_kind {
        TextKind::Code if is_in_comment(kind, code) => TextKind::Prose,
        // Inside a code block, a fence cannot be content.
        TextKind::Markdown if answer::is_in_code_block(&lines_before()) => TextKind::Prose,
        _ => file_kind,
    };
    let destination = Destination { kind: text_kind, languages, file: &code.text, replaced: &selection };
    let mut text = answer::extract(answer, &destination)?;
    if kind == EditKind::Rewrite {
        text = repeated_lines::remove(text, &code.text, code.range.start - 1..code.range.end);
    }
    answer::check_replacement(path, &code.text, &selection, &text)
}

/// Whether the cursor is after the start of a comment or a string on its line, where a sentence is a fitting answer.
fn is_in_comment(kind: EditKind, code: &Code) -> bool {
    if kind != EditKind::InsertAtCursor {
        return false;
    }
    let line = code.with_nearby_lines()[1][0];
    let left = &line[..cursor_column(code, line)];
    let has_open_quote = ['"', '\''].iter().any(|quote| left.matches(*quote).count() % 2 == 1);
    has_open_quote || left.trim() == "*" || ["#", "//", "-- ", "/*"].iter().any(|opener| left.contains(opener))
}

struct InlineEdit {
    kind: EditKind,
    code: Code,
    place: Place,
    /// The text to write, or for a patch the whole answer.
    text: String,
}

impl Revision for InlineEdit {
    const WRITE_TARGET: WriteTarget = WriteTarget::Buffer;

    fn texts_from_model(&self) -> Vec<&str> {
        vec![&self.text]
    }

    fn new_contents(
        &self,
        current: Option<&[u8]>,
        secrets: &Restorer<'_>,
    ) -> Result<(Vec<u8>, Option<RunResult>), ToolError> {
        let current = current.ok_or_else(|| ToolError(format!("{} no longer exists", self.place)))?;
        let path = self.place.real.clone();
        let restored = secrets.restore(&self.text)?;
        if self.kind == EditKind::Patch {
            let Outcome { bytes, applied, skipped } = Patch::parse(&restored).apply(current, &self.place);
            return Ok((bytes, Some(RunResult::Edited { path, applied, skipped, inserted: None })));
        }
        let document = Document::new(current);
        let (range, text) = self.replacement(&document, &restored)?;
        let inserted = self.is_insertion().then(|| inserted_extent(&document, range.start, &text));
        let text = if document.text().is_empty() && !text.ends_with('\n') { text + "\n" } else { text };
        Ok((document.splice(range, &text), Some(RunResult::Edited { path, applied: 1, skipped: Vec::new(), inserted })))
    }

    fn review(&self) -> Review {
        if self.is_insertion() { Review::Accepted } else { Review::Pending }
    }
}

impl InlineEdit {
    fn is_insertion(&self) -> bool {
        matches!(self.kind, EditKind::InsertAtCursor | EditKind::InsertLines(_))
    }

    /// The range of the document's text to replace, and its replacement.
    fn replacement(&self, document: &Document<'_>, text: &str) -> Result<(Range<usize>, String), ToolError> {
        let original_lines = match self.kind {
            EditKind::InsertLines(NewLines { line, .. }) => line..line + 1,
            _ => self.code.range.start - 1..self.code.range.end,
        };
        let was_blank = self.code.text.trim_end_matches('\n').is_empty();
        let lines = if was_blank { Some(0..0) } else { self.current_lines(document, original_lines) };
        let span =
            document.span(lines.ok_or_else(|| ToolError(format!("{} was changed meanwhile", self.code.label())))?);
        let old = &document.text()[span.clone()];
        Ok(match self.kind {
            EditKind::InsertAtCursor => {
                let line = old.lines().next().unwrap_or_default();
                let left = &line[..cursor_column(&self.code, line)];
                let offset = span.start + left.len();
                if !left.trim().is_empty() {
                    return Ok((offset..offset, text.into()));
                }
                // The line already has the indentation for the first new line.
                let indented = indent_like(text, &format!("{left}."));
                (offset..offset, indented.strip_prefix(left).unwrap_or(text).into())
            }
            EditKind::InsertLines(_) if text.is_empty() => (span.start..span.start, String::new()),
            EditKind::InsertLines(NewLines { below, indented_as, .. }) => {
                let text = indent_like(text, self.code.text.lines().nth(indented_as).unwrap_or_default());
                let end = span.start + old.trim_end_matches('\n').len();
                if below && !was_blank {
                    (end..end, format!("\n{text}"))
                } else {
                    (span.start..span.start, text + "\n")
                }
            }
            _ if text.is_empty() || !old.ends_with('\n') => (span, indent_like(text, old)),
            _ => (span, indent_like(text, old) + "\n"),
        })
    }

    /// Where these lines of the text that the model saw are now, unless they have changed.
    fn current_lines(&self, document: &Document<'_>, lines: Range<usize>) -> Option<Range<usize>> {
        // In a file of unknown encoding, only the ASCII characters can be compared.
        let comparable = |text: &str| text.chars().filter(|c| c.is_ascii() || document.is_utf8()).collect::<String>();
        map_lines(&comparable(&self.code.text), &comparable(document.text()), lines)
    }
}

/// The line and column at which `text` starts and ends once it is inserted at `offset`, without its outer line breaks.
fn inserted_extent(document: &Document<'_>, offset: usize, text: &str) -> [[usize; 2]; 2] {
    let position = |written: &str| {
        let before = [&document.text()[..offset], written].concat();
        [before.matches('\n').count() + 1, before.rsplit('\n').next().map_or(0, str::len)]
    };
    let start = text.len() - text.trim_start_matches('\n').len();
    [position(&text[..start]), position(text.trim_end_matches('\n'))]
}
