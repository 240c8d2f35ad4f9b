//! Lists what the user can do at the cursor or with the selection. Each code action runs one command.

use std::path::Path;

use lsp_types::{CodeActionParams, CodeActionTriggerKind, DiagnosticSeverity, Position, Range};
use serde_json::{Value, json};
use vantage_protocol::{
    Action, ActionInput, ActionList, ActionMode, Check, Decision, LineRange, Location, Resolution, Role, Thread,
    ThreadKind, ThreadStatus,
};

use super::approvals;
use super::commands::{Arguments, Name};
use super::diagnostics::{SOURCE, shortened};
use super::documents::{Document, State};
use super::instruction;
use super::items::{self, FileItems};
use super::server::Server;
use super::text::Lines;

const QUICK_FIX: &str = "quickfix";
const REWRITE: &str = "refactor.rewrite";
const OTHER: &str = "";
const QUOTE_CHARS: usize = 50;
/// The most units that one character has in any position encoding.
const WIDEST_CHARACTER: u32 = 4;

struct Menu {
    entries: Vec<Entry>,
    /// The document and the selected lines.
    base: Arguments,
    /// The start of the instruction that a comment gives.
    instruction: Option<String>,
}

struct Entry {
    kind: &'static str,
    title: String,
    name: Name,
    arguments: Arguments,
}

pub async fn list(server: &Server, params: CodeActionParams) -> Option<Vec<Value>> {
    let CodeActionParams { text_document, range, context, .. } = params;
    let uri = text_document.uri;
    let real = server.documents.with(&uri, |document| document.real.clone())?;
    // VS Code asks after each move of the cursor, and draws a light bulb if there is any action.
    let is_automatic = context.trigger_kind == Some(CodeActionTriggerKind::AUTOMATIC);
    let saved_actions = if is_automatic { None } else { saved_actions(server, &real).await };
    let items = items::current(server, &real).await;

    let build = |document: &mut Document| {
        let others = context.diagnostics.iter().filter(|diagnostic| diagnostic.source.as_deref() != Some(SOURCE));
        document.diagnostics = others.map(|diagnostic| location(document, diagnostic)).collect();
        let lines = Lines::new(&document.text, server.capabilities.encoding);
        let (selection, has_selection) = selected_lines(range, lines.count());
        let column = Position::new(0, range.start.character);
        let cursor = server.capabilities.encoding.offset(lines.get(selection.start - 1), column);
        let instruction = instruction::find(&lines, selection);
        let mut menu = Menu {
            entries: Vec::new(),
            base: Arguments {
                uri: Some(uri.clone()),
                version: Some(document.version),
                lines: Some(selection),
                cursor: (!has_selection).then_some(cursor),
                ..Arguments::default()
            },
            instruction: instruction.as_ref().map(|found| shortened(&found.text, QUOTE_CHARS)),
        };
        menu.add_waiting_work(server);
        if document.state != State::Outdated {
            // A reply is written on the line above its thread.
            let end = instruction.map_or(selection.end, |found| selection.end.max(found.comment.end + 1));
            items.threads_in(LineRange { end, ..selection }).for_each(|thread| menu.add_thread(thread));
            menu.add_hunks(&items, selection, lines.count());
        }
        menu.add_instruction();
        if !is_automatic {
            menu.add_general(server, &items);
            saved_actions.iter().flatten().for_each(|action| menu.add_saved_action(action, &document.language));
        }
        menu.entries
    };
    let entries = server.documents.with(&uri, build)?;
    let is_wanted = |entry: &Entry| {
        let is_of = |kind: &str| entry.kind.strip_prefix(kind).is_some_and(|it| it.is_empty() || it.starts_with('.'));
        context.only.as_ref().is_none_or(|kinds| kinds.iter().any(|it| it.as_str().is_empty() || is_of(it.as_str())))
    };
    let as_literals = server.capabilities.has_code_action_literals;
    Some(entries.into_iter().filter(is_wanted).map(|entry| entry.into_json(as_literals)).collect())
}

impl Menu {
    fn add(&mut self, kind: &'static str, title: impl Into<String>, name: Name) -> &mut Arguments {
        let index = self.entries.len();
        self.entries.push(Entry { kind, title: title.into(), name, arguments: self.base.clone() });
        &mut self.entries[index].arguments
    }

    fn add_waiting_work(&mut self, server: &Server) {
        for approval in server.approvals.waiting() {
            let subject = shortened(&approval.title, 2 * QUOTE_CHARS);
            // The first entry is preselected, so it must not be one that allows the call.
            self.add(QUICK_FIX, format!("Show what waits for approval: {subject}"), Name::ShowApproval).id =
                Some(approval.id.to_string());
            for approvals::Choice { title, answer } in approvals::choices(&approval) {
                let arguments = self.add(QUICK_FIX, format!("{title}: {subject}"), Name::Approve);
                arguments.id = Some(approval.id.to_string());
                arguments.decision = Some(answer.decision);
                arguments.text = answer.reason;
            }
            if let Some(words) = self.instruction.clone().filter(|_| approval.choices.is_some()) {
                let arguments = self.add(QUICK_FIX, format!("Answer \"{words}\": {subject}"), Name::Approve);
                arguments.id = Some(approval.id.to_string());
                arguments.decision = Some(Decision::Allow);
                arguments.uses_comment = true;
            }
        }
        for (run, title) in server.runs.titles() {
            self.add(QUICK_FIX, format!("Cancel: {title}"), Name::Cancel).id = Some(run.to_string());
        }
    }

    fn add_thread(&mut self, thread: &Thread) {
        let subject = shortened(&thread.title, QUOTE_CHARS);
        let id = Some(thread.id.to_string());
        if let Some(finding) = thread.finding.as_ref().filter(|finding| finding.fix.is_some() && !thread.changed) {
            self.add(QUICK_FIX, format!("Fix: {subject}"), Name::Fix).id = Some(finding.id.clone());
        }
        if let Some(words) = self.instruction.clone() {
            let arguments = self.add(QUICK_FIX, format!("Reply \"{words}\" to: {subject}"), Name::Reply);
            arguments.id = id.clone();
            arguments.uses_comment = true;
        }
        if thread.status == ThreadStatus::Failed {
            self.add(QUICK_FIX, format!("Ask again: {subject}"), Name::Reply).id = id.clone();
        }
        let is_from_reviewer = thread.kind == ThreadKind::Finding
            || thread.messages.first().is_some_and(|message| message.role == Role::Other);
        if is_from_reviewer && thread.status == ThreadStatus::Open {
            self.add(QUICK_FIX, format!("Request a change for: {subject}"), Name::Request).id = id.clone();
        }
        self.add(QUICK_FIX, format!("Open thread: {subject}"), Name::Threads).id = id.clone();
        if thread.kind != ThreadKind::Annotation {
            self.add(QUICK_FIX, format!("Resolve: {subject}"), Name::Resolve).id = id.clone();
        }
        self.add(QUICK_FIX, format!("Dismiss: {subject}"), Name::Dismiss).id = id;
    }

    fn add_hunks(&mut self, items: &FileItems, selection: LineRange, last_line: usize) {
        let hunks: Vec<_> = items.hunks_in(selection, last_line).collect();
        let mut add = |title: &str, resolution, hunks| {
            let arguments = self.add(QUICK_FIX, title, Name::Hunks);
            arguments.resolution = Some(resolution);
            arguments.hunks = hunks;
        };
        if !hunks.is_empty() {
            let ids = || Some(hunks.iter().map(|hunk| hunk.id.clone()).collect());
            let subject = if hunks.len() == 1 { "hunk".into() } else { format!("{} hunks", hunks.len()) };
            add(&format!("Accept {subject}"), Resolution::Accept, ids());
            if !hunks.iter().any(|hunk| hunk.mixed) {
                add(&format!("Reject {subject}"), Resolution::Reject, ids());
            }
        }
        let all = &items.changes.hunks;
        if !hunks.is_empty() && all.len() > hunks.len() {
            // The ids are named, so that a hunk which comes after this list is not included.
            let ids = || Some(all.iter().map(|hunk| hunk.id.clone()).collect());
            add(&format!("Accept all {} hunks of this file", all.len()), Resolution::Accept, ids());
            add(&format!("Reject all {} hunks of this file", all.len()), Resolution::Reject, ids());
        }
        if items.changes.offered > 0 && selection.start == 1 {
            add("Restore the hunks that were never saved", Resolution::Restore, None);
            add("Discard the hunks that were never saved", Resolution::Discard, None);
        }
    }

    fn add_instruction(&mut self) {
        let Some(words) = self.instruction.clone() else { return };
        self.add(REWRITE, format!("Rewrite: {words}"), Name::Rewrite).uses_comment = true;
        self.add(OTHER, format!("Ask: {words}"), Name::Ask).uses_comment = true;
        self.add(OTHER, format!("Request a change: {words}"), Name::Request).uses_comment = true;
    }

    fn add_general(&mut self, server: &Server, items: &FileItems) {
        let has_selection = self.base.cursor.is_none();
        self.add(OTHER, if has_selection { "Explain the selection" } else { "Explain this line" }, Name::Explain);
        self.add(OTHER, if has_selection { "Annotate the selection" } else { "Annotate this file" }, Name::Annotate);
        self.add(OTHER, "Review the uncommitted changes", Name::Review);
        if items.threads.iter().any(|thread| thread.status == ThreadStatus::Pending) {
            self.add(OTHER, "Send the pending change requests", Name::Send);
        }
        self.add(OTHER, "List the open threads", Name::Threads);
        if server.answers.last().is_some() {
            self.add(OTHER, "Show the last answer", Name::ShowAnswer);
        }
    }

    fn add_saved_action(&mut self, action: &Action, language: &str) {
        let has_words = self.instruction.is_some();
        let needs_lines = action.range || action.mode == ActionMode::Diff || !action.capture.is_empty();
        // Editors spell some names in different ways, such as `gitcommit` and `git-commit`.
        let is_language =
            |filetype: &String| filetype.replace('-', "").eq_ignore_ascii_case(&language.replace('-', ""));
        if action.enabled == Some(false)
            || (needs_lines && self.base.cursor.is_some() && !has_words)
            || (action.input == ActionInput::Required && !has_words)
            || !(action.filetypes.is_empty() || action.filetypes.iter().any(is_language))
        {
            return;
        }
        let words = self.instruction.clone().filter(|_| action.input != ActionInput::Ignore);
        let title = format!("/{} {}", action.name, words.as_ref().unwrap_or(&action.description));
        let kind = if action.mode == ActionMode::Diff { REWRITE } else { OTHER };
        let arguments = self.add(kind, shortened(&title, 2 * QUOTE_CHARS), Name::Action);
        arguments.id = Some(action.name.clone());
        arguments.uses_comment = words.is_some();
    }
}

impl Entry {
    fn into_json(self, as_literal: bool) -> Value {
        let Self { kind, title, name, arguments } = self;
        let command = json!({ "title": title, "command": name.command(), "arguments": [arguments] });
        match (as_literal, kind) {
            (false, _) => command,
            (true, OTHER) => json!({ "title": title, "command": command }),
            (true, _) => json!({ "title": title, "kind": kind, "isPreferred": name == Name::Fix, "command": command }),
        }
    }
}

async fn saved_actions(server: &Server, real: &Path) -> Option<Vec<Action>> {
    let (workspace, cwd) = server.folders.lock().workspace_and_cwd(real);
    let client = Check { workspace: Some(workspace), cwd, ..Check::default() };
    let list: ActionList = server.connection.current()?.post("/v1/actions", &client).await.ok()?;
    // The menu has an entry of its own for the built-in /explain.
    let listed = list.items.into_iter().filter(|listed| listed.path.is_some() || listed.action.name != "explain");
    Some(listed.map(|listed| listed.action).collect())
}

/// Returns the lines, and whether the range is a selection. In Helix, a cursor is a selection of one character.
fn selected_lines(Range { start, end }: Range, line_count: usize) -> (LineRange, bool) {
    let ends_with_newline = end.line > start.line && end.character == 0;
    let last = (end.line as usize + usize::from(!ends_with_newline)).min(line_count);
    let lines = LineRange { start: (start.line as usize + 1).min(last), end: last };
    let is_selection = if ends_with_newline {
        lines.start < lines.end || start.character == 0
    } else {
        end.line > start.line || end.character > start.character.saturating_add(WIDEST_CHARACTER)
    };
    (lines, is_selection)
}

fn location(document: &Document, diagnostic: &lsp_types::Diagnostic) -> Location {
    let kind = match diagnostic.severity {
        Some(DiagnosticSeverity::WARNING) => "warning",
        Some(DiagnosticSeverity::INFORMATION) => "info",
        Some(DiagnosticSeverity::HINT) => "note",
        _ => "error",
    };
    let line = diagnostic.range.start.line as usize + 1;
    Location { path: document.named.clone(), line, text: diagnostic.message.clone(), kind: Some(kind.into()) }
}
