//! Publishes a file's threads and hunks as diagnostics.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use lsp_types::{Diagnostic, DiagnosticSeverity, NumberOrString, Position, PublishDiagnosticsParams, Range};
use parking_lot::Mutex;
use url::Url;
use vantage_protocol::{Hunk, Role, Severity, Thread, ThreadGroup, ThreadKind};

use super::documents::{Disk, Document, State};
use super::items::{FileItems, is_about_old_code, lines_of_thread};
use super::server::Server;
use super::text::Lines;
use crate::terminal::sanitize;

pub const SOURCE: &str = "vantage";
/// Editors draw a diagnostic beside the code. The hover has the whole text.
const MESSAGE_CHARS: usize = 400;

/// The diagnostics that the editor has, by each file's real path. An empty list is not kept.
#[derive(Default)]
pub struct Published(Mutex<HashMap<PathBuf, Vec<PublishDiagnosticsParams>>>);

pub fn publish(server: &Server, real: &Path, items: &FileItems) {
    let of_document = |document: &mut Document| {
        (document.real == real).then(|| {
            let lines = Lines::new(&document.text, server.capabilities.encoding);
            let mut list = Vec::from_iter(of_disk(document, lines.content_range(0)));
            // The items' lines refer to the file on disk, so they would be wrong in an outdated document.
            if document.state != State::Outdated {
                list.extend(diagnostics(items, |line| lines.content_range(line)));
            }
            PublishDiagnosticsParams::new(document.uri.clone(), list, Some(document.version))
        })
    };
    let mut lists = server.documents.collect(of_document);
    if lists.is_empty()
        && let Some(uri) = server.folders.lock().uri_of(real)
    {
        let line_start = |line| Range::new(Position::new(line as u32, 0), Position::new(line as u32, 0));
        lists.push(PublishDiagnosticsParams::new(uri, diagnostics(items, line_start), None));
    }
    lists.retain(|list| !list.diagnostics.is_empty());

    let mut published = server.published.0.lock();
    let before = published.remove(real).unwrap_or_default();
    let is_kept = |uri: &Url| lists.iter().any(|list| list.uri == *uri);
    for gone in before.iter().filter(|list| !is_kept(&list.uri)) {
        send(server, &PublishDiagnosticsParams::new(gone.uri.clone(), Vec::new(), None));
    }
    lists.iter().filter(|list| !before.contains(list)).for_each(|list| send(server, list));
    if !lists.is_empty() {
        published.insert(real.into(), lists);
    }
}

/// Makes the next `publish` send the file's diagnostics even if they are the same. Editors drop them when a file closes.
pub fn resend(server: &Server, real: &Path) {
    server.published.0.lock().get_mut(real).into_iter().flatten().for_each(|list| list.diagnostics.clear());
}

/// Cuts a text to at most `limit` characters, and puts it on one line.
pub fn shortened(text: &str, limit: usize) -> String {
    let mut words = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let mut short: String = words.by_ref().take(limit).collect();
    if words.next().is_some() {
        short.pop();
        short.push('…');
    }
    sanitize(&short)
}

fn send(server: &Server, list: &PublishDiagnosticsParams) {
    server.peer.notify("textDocument/publishDiagnostics", list);
}

/// `range_of` takes a line that counts from 0.
fn diagnostics(items: &FileItems, range_of: impl Fn(usize) -> Range) -> Vec<Diagnostic> {
    let threads = items.threads.iter().map(|it| of_thread(it, range_of(lines_of_thread(it).start.saturating_sub(1))));
    let hunks = items.changes.hunks.iter().map(|hunk| of_hunk(hunk, range_of(hunk.line.saturating_sub(1))));
    let offered = (items.changes.offered > 0).then(|| {
        let message = "This file had hunks that were never saved. A code action restores or discards them.";
        diagnostic(range_of(0), DiagnosticSeverity::INFORMATION, "unsaved hunks", message)
    });
    threads.chain(hunks).chain(offered).collect()
}

fn of_disk(document: &Document, range: Range) -> Option<Diagnostic> {
    let message = match (document.disk, document.state) {
        (Disk::Unchanged, _) => return None,
        (Disk::Removed, _) => "This file was removed or renamed on disk. Saving would create it again.",
        (Disk::Changed, State::Unsaved) => {
            "This file has changed on disk, and saving would overwrite that change. Copy what you typed, and reload the file."
        }
        (Disk::Changed, _) => "This file has changed on disk. Reload it to see its text, threads and hunks.",
    };
    Some(diagnostic(range, DiagnosticSeverity::WARNING, "outdated", message))
}

fn of_thread(thread: &Thread, range: Range) -> Diagnostic {
    let severity = match thread.finding.as_ref().map(|finding| finding.severity) {
        Some(_) if thread.changed => DiagnosticSeverity::HINT,
        Some(Severity::Error) => DiagnosticSeverity::ERROR,
        Some(Severity::Warning) => DiagnosticSeverity::WARNING,
        Some(Severity::Note) => DiagnosticSeverity::INFORMATION,
        None if matches!(thread.group, ThreadGroup::NeedsYou | ThreadGroup::Answered) => {
            DiagnosticSeverity::INFORMATION
        }
        None => DiagnosticSeverity::HINT,
    };
    let first_text = thread.messages.first().map_or("", |message| &message.text);
    let mut message = match (thread.kind, &thread.finding) {
        (_, Some(finding)) if thread.changed => format!("Changed since the review: {}", finding.title),
        (_, Some(finding)) => format!("{}: {first_text}", finding.title.trim_end_matches('.')),
        (ThreadKind::Annotation, _) => first_text.into(),
        _ => format!("{} ({})", thread.title, thread.status.label()),
    };
    if let Some(reply) = thread.messages.iter().skip(1).next_back().filter(|reply| reply.role != Role::User) {
        message = format!("{message} → {}", reply.text);
    }
    if let Some(line) = thread.line.filter(|_| is_about_old_code(thread)) {
        message = format!("On line {line} of the old version: {message}");
    }
    diagnostic(range, severity, thread.kind.name(), &message)
}

fn of_hunk(hunk: &Hunk, range: Range) -> Diagnostic {
    let size = if hunk.whole_file { hunk.summary.clone() } else { format!("+{} -{}", hunk.count, hunk.old.len()) };
    diagnostic(range, DiagnosticSeverity::INFORMATION, "hunk", &format!("Pending hunk ({size})"))
}

fn diagnostic(range: Range, severity: DiagnosticSeverity, code: &str, message: &str) -> Diagnostic {
    Diagnostic {
        range,
        severity: Some(severity),
        code: Some(NumberOrString::String(code.into())),
        source: Some(SOURCE.into()),
        message: shortened(message, MESSAGE_CHARS),
        ..Diagnostic::default()
    }
}
