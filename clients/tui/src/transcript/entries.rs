//! How entries, todos and a run's summary look.

use ratatui_core::text::Span;
use vantage_protocol::{
    Block, ChangeSummary, Entry, EntryBody, FileChangeKind, FileSummary, Level, LineCounts, RunStatus, RunSummary,
    Todo, TodoStatus, ToolResult, ToolStatus,
};

use super::last;
use crate::markdown;
use crate::text::{Line, TAB, count, line, paragraph, prefixed, span, truncate, wrap};
use crate::theme::{ACCENT, BOLD, CROSSED_OUT, ERROR, ITALIC, KEY, MUTED, PLAIN, SUCCESS, WARNING};

/// The number of a command's last lines that are printed.
const OUTPUT_LINES: usize = 4;
const FAILED_OUTPUT_LINES: usize = 8;
/// A prompt is cut to this many rows if it has more than twice as many.
const PROMPT_ROWS: usize = 10;

/// Returns the text that the user typed, if the entry is a prompt.
pub fn prompt_of(entry: &Entry) -> Option<&str> {
    let EntryBody::User(message) = &entry.body else { return None };
    message.content.iter().find_map(|block| if let Block::Text { text, .. } = block { Some(&**text) } else { None })
}

/// With `in_full`, the lines include the model's reasoning, and all of a prompt or of a call's output.
pub fn entry_lines(entry: &Entry, width: usize, in_full: bool) -> Vec<Line> {
    match &entry.body {
        EntryBody::User(message) => {
            let mut lines = paragraph(span("› ", KEY), prompt_of(entry).unwrap_or_default(), BOLD, width);
            if !in_full && lines.len() > 2 * PROMPT_ROWS {
                let hidden = count(lines.len() - PROMPT_ROWS, "more row");
                lines.truncate(PROMPT_ROWS);
                lines.push(line(format!("  … {hidden} (ctrl-o shows them)"), MUTED));
            }
            let labels = message.content.iter().filter_map(|block| match block {
                Block::Context { label, .. } => label.as_ref(),
                Block::Media(media) => Some(&media.name),
                _ => None,
            });
            lines.extend(labels.map(|label| truncate(line(format!("  + {label}"), MUTED), width)));
            lines
        }
        EntryBody::Assistant(message) => {
            let reasoning = if in_full { message.reasoning() } else { String::new() };
            let mut lines = paragraph(span("", PLAIN), &reasoning, MUTED.patch(ITALIC), width);
            lines.extend(markdown::to_lines(&message.text(), width));
            lines
        }
        EntryBody::Tool(result) => call_lines(result, width, in_full),
        EntryBody::Notice(notice) => match notice.level {
            Level::Info => paragraph(span("", PLAIN), &notice.text, MUTED, width),
            Level::Warning => paragraph(span("! ", WARNING), &notice.text, WARNING, width),
            Level::Error => paragraph(span("✗ ", ERROR), &notice.text, ERROR, width),
        },
        EntryBody::Compaction(compaction) => paragraph(span("── ", MUTED), &compaction.text, MUTED, width),
    }
}

fn call_lines(result: &ToolResult, width: usize, in_full: bool) -> Vec<Line> {
    let (sign, outcome) = match result.status {
        ToolStatus::Ok => (span("✓ ", SUCCESS), ""),
        ToolStatus::Failed => (span("✗ ", ERROR), ""),
        ToolStatus::Denied => (span("✗ ", WARNING), " (denied)"),
        ToolStatus::Cancelled => (span("✗ ", MUTED), " (cancelled)"),
    };
    let mut ending = vec![span(outcome, MUTED)];
    ending.extend(result.changes.iter().flat_map(|changes| counts(changes.lines)));
    let title_width = width.saturating_sub(ending.iter().map(Span::width).sum());
    let mut lines = if in_full {
        paragraph(sign, &result.title, PLAIN, title_width)
    } else {
        vec![truncate(vec![sign, span(&result.title, PLAIN)].into(), title_width)]
    };
    if let Some(title) = lines.last_mut() {
        title.spans.extend(ending);
    }

    let output: Vec<_> = result.text.trim_end().lines().collect();
    let limit = match result.status {
        _ if in_full => output.len(),
        ToolStatus::Failed | ToolStatus::Denied => FAILED_OUTPUT_LINES,
        ToolStatus::Ok if matches!(&*result.name, "bash" | "ask_user") => OUTPUT_LINES,
        _ => 0,
    };
    if limit > 0 && output.len() > limit {
        lines.push(line(format!("  … {} (ctrl-o shows them)", count(output.len() - limit, "earlier line")), MUTED));
    }
    for text in last(&output, limit) {
        let row = line(format!("  {text}"), MUTED);
        match result.status {
            _ if in_full => lines.push(row),
            ToolStatus::Ok => lines.push(truncate(row, width)),
            _ => lines.extend(wrap_output(text, width)),
        }
    }
    if let Some(changes) = &result.changes {
        // The title of an edit names its file already.
        let is_named = matches!(&changes.files[..], [file] if result.title == format!("{} {}", result.name, file.path));
        lines.extend(change_lines(changes).into_iter().skip(is_named.into()).map(|row| truncate(row, width)));
    }
    lines
}

/// Wraps a line of output between its words. Each row keeps the line's indent.
fn wrap_output(text: &str, width: usize) -> Vec<Line> {
    let words = text.trim_start();
    let indent = text[..text.len() - words.len()].replace('\t', TAB).len();
    let indent = " ".repeat(2 + indent.min(width / 2));
    let room = width.saturating_sub(indent.len());
    let rows = wrap(&truncate(line(words, MUTED), 3 * room), room);
    rows.into_iter().map(|row| prefixed(span(&indent, PLAIN), row)).collect()
}

fn counts(lines: Option<LineCounts>) -> impl Iterator<Item = Span<'static>> {
    lines
        .into_iter()
        .flat_map(|it| [span(format!(" +{}", it.added), SUCCESS), span(format!(" -{}", it.removed), ERROR)])
}

fn change_lines(changes: &ChangeSummary) -> Vec<Line> {
    let mut lines = Vec::new();
    for file in &changes.files {
        lines.push(file_line(file));
        let mut previous = None;
        lines.extend(file.diff.iter().map(|changed| {
            // Lines that were removed together have one place, which is shown once.
            let place = (changed.added, changed.line);
            let number = if previous.replace(place) == Some(place) { String::new() } else { changed.line.to_string() };
            let (sign, style) = if changed.added { ('+', SUCCESS) } else { ('-', ERROR) };
            Line::from(vec![span(format!("  {number:>4} "), MUTED), span(format!("{sign} {}", changed.text), style)])
        }));
    }
    let unlisted = changes.file_count.saturating_sub(changes.files.len());
    lines.extend((unlisted > 0).then(|| line(format!("  and {unlisted} more"), MUTED)));
    lines
}

fn file_line(FileSummary { path, kind, renamed_from, lines, .. }: &FileSummary) -> Line {
    let name = match (kind, renamed_from) {
        (_, Some(from)) => format!("  {from} → {path}"),
        (FileChangeKind::Created, _) => format!("  {path} (new)"),
        (FileChangeKind::Deleted, _) => format!("  {path} (deleted)"),
        _ => format!("  {path}"),
    };
    std::iter::once(span(name, ACCENT)).chain(counts(*lines)).collect()
}

pub fn summary_lines(RunSummary { status, changes, labels, .. }: &RunSummary) -> Vec<Line> {
    let mut heading = match status {
        // A notice has said already that the run was cancelled.
        Some(RunStatus::Cancelled) => line("Work so far", MUTED),
        Some(RunStatus::Failed) => line("Failed", ERROR),
        Some(RunStatus::Interrupted) => line("Interrupted", WARNING),
        Some(RunStatus::Completed) | None => line("Done", SUCCESS),
    };
    let facts = [&labels.files, &labels.time, &labels.cost];
    heading.spans.extend(facts.into_iter().flatten().map(|fact| span(format!(" · {fact}"), MUTED)));
    std::iter::once(heading).chain(change_lines(changes)).collect()
}

pub fn todo_lines(todos: &[Todo], width: usize) -> Vec<Line> {
    let draw = |todo: &Todo| {
        let (sign, style) = match todo.status {
            TodoStatus::Pending => ("  [ ] ", PLAIN),
            TodoStatus::Active => ("  [>] ", KEY),
            TodoStatus::Done => ("  [x] ", MUTED),
            TodoStatus::Skipped => ("  [-] ", MUTED.patch(CROSSED_OUT)),
        };
        paragraph(span(sign, MUTED), &todo.text, style, width)
    };
    todos.iter().flat_map(draw).collect()
}
