//! Answers the daemon's calls about the editor's documents, and edits those documents.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use lsp_types::{MessageType, TextEdit};
use serde_json::{Value, json};
use tokio::time::timeout;
use url::Url;
use vantage_protocol::{BufferEdit, BufferState, EditorCall, FileEvent, Splice};

use super::connection::report_documents;
use super::documents::{Document, State};
use super::server::Server;
use super::text::Lines;
use crate::editor::socket::{Call, Reply};
use crate::editor::text::{FILE_LIMIT, fingerprint, read_from_disk};

/// How long the editor may take to send the text that an edit has changed. Emacs waits until the user is idle.
const CHANGE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long the user has to save files for a command. The daemon waits 30 seconds.
const SAVE_TIMEOUT: Duration = Duration::from_secs(25);

pub async fn answer(server: Arc<Server>, call: Call) -> Reply {
    match call.about_buffer() {
        Some(EditorCall::BufferText { path }) => Ok(json!(state(&server, &path)?.filter(|state| state.modified))),
        Some(EditorCall::BufferState { path, .. }) => Ok(json!(state(&server, &path)?)),
        Some(EditorCall::Splice { path, edit, deadline }) => splice(&server, &path, edit, deadline).await,
        Some(EditorCall::Follow(event)) => {
            follow(&server, event);
            Ok(Value::Null)
        }
        // One language server cannot ask for the diagnostics of another.
        Some(EditorCall::Diagnostics { .. }) => Ok(Value::Null),
        None => answer_tool(&server, call).await,
    }
}

/// Edits a document, and returns its new revision. Returns `None` if the document is no longer at `revision`.
pub async fn apply(server: &Server, uri: &Url, revision: u64, splices: &[Splice]) -> Result<Option<u64>, String> {
    if !server.capabilities.applies_edits {
        return Err("its language client does not accept edits".into());
    }
    let prepare = |document: &mut Document| {
        let lines = Lines::new(&document.text, server.capabilities.encoding);
        (document.revision == revision).then(|| (document.version, lines.edits(splices), fingerprint(&document.text)))
    };
    let Some((version, edits, before)) = server.documents.with(uri, prepare).flatten() else { return Ok(None) };
    let (edits, expected) = edits.ok_or("the edit lies outside the text")?;
    if fingerprint(&expected) == before {
        return Ok(Some(revision));
    }
    let change = json!({ "textDocument": { "uri": uri, "version": version }, "edits": edits });
    let params = json!({ "label": "Vantage", "edit": { "documentChanges": [change] } });
    server.documents.with(uri, |document| document.awaits_edit = true);
    let response = server.peer.request("workspace/applyEdit", params).await?;
    let has_changed = server.documents.with(uri, |document| document.revision != revision).unwrap_or(true);
    if response["applied"] != true {
        let reason = response["failureReason"].as_str().unwrap_or("it gave no reason");
        return if has_changed { Ok(None) } else { Err(format!("it refused the edit: {reason}")) };
    }
    // The daemon reads the document next, and must not get the text from before the edit. Also, Neovim reports an edit
    // as applied even when it has skipped the edit because of the version.
    let check = |document: &mut Document| {
        let is_applied = || has_edits(&document.text, &expected, &edits).then_some(document.revision);
        (document.revision != revision).then(is_applied)
    };
    let outcome = timeout(CHANGE_TIMEOUT, server.documents.until(uri, check)).await;
    Ok(outcome.map_err(|_| "it did not report the edited text")?.flatten())
}

/// The editor may report an edit together with the keys that the user typed next.
fn has_edits(text: &str, expected: &str, edits: &[TextEdit]) -> bool {
    let mut new_lines = edits.iter().flat_map(|edit| edit.new_text.lines()).peekable();
    let line_count = |text: &str| text.lines().count();
    match new_lines.peek() {
        _ if fingerprint(text) == fingerprint(expected) => true,
        Some(_) => {
            let lines: HashSet<_> = text.lines().collect();
            new_lines.all(|line| lines.contains(line))
        }
        None => line_count(text) == line_count(expected),
    }
}

fn state(server: &Server, path: &Path) -> Result<Option<BufferState>, String> {
    let read = |document: &mut Document| {
        if document.text.len() as u64 > FILE_LIMIT {
            return Err(format!("its text is over {} MiB", FILE_LIMIT >> 20));
        }
        document.compare_with_disk();
        Ok(document.buffer_state())
    };
    let state = server.documents.find(path).and_then(|uri| server.documents.with(&uri, read));
    report_documents(server);
    state.transpose()
}

async fn splice(server: &Server, path: &Path, edit: BufferEdit, deadline: Option<i64>) -> Reply {
    // LSP cannot mark a document as saved. So a change that is on disk already is left to the `follow` call.
    let Some(uri) = server.documents.find(path).filter(|_| edit.saved.is_none()) else { return Ok(false.into()) };
    let left = deadline.map(|deadline| (deadline - Timestamp::now().as_millisecond()).max(0).unsigned_abs());
    let applied =
        timeout(left.map_or(Duration::MAX, Duration::from_millis), apply(server, &uri, edit.version, &edit.splices));
    Ok(applied.await.map_err(|_| "it did not answer the edit in time")??.is_some().into())
}

/// The daemon has changed files on disk. Helix does not notice that, and other editors do.
fn follow(server: &Arc<Server>, event: FileEvent) {
    let paths = match event {
        FileEvent::Changed { path } => vec![path],
        FileEvent::Renamed { from, to } => vec![from, to],
        FileEvent::ManyChanged { paths } => paths,
    };
    for path in paths {
        let Some(uri) = server.documents.find(&path) else { continue };
        server.items.text_changed(&path);
        if server.capabilities.is_helix {
            tokio::spawn(load_from_disk(server.clone(), uri));
        }
    }
}

/// Gives an outdated document the text of its file. The user's next save then cannot overwrite the daemon's change.
async fn load_from_disk(server: Arc<Server>, uri: Url) -> Option<()> {
    let encoding = server.capabilities.encoding;
    let _loading = server.documents.loading.lock().await;
    let prepare = |document: &mut Document| {
        document.compare_with_disk();
        let disk = read_from_disk(&document.real).ok()?.filter(|_| document.state == State::Outdated)?;
        let splice = Lines::new(&document.text, encoding).splice_to(&Lines::new(&disk, encoding));
        Some((document.revision, splice, fingerprint(&disk)))
    };
    let (revision, splice, loaded) = server.documents.with(&uri, prepare)??;
    apply(&server, &uri, revision, &[splice]).await.ok()??;
    server.documents.with(&uri, |document| document.note_saved_text(loaded));
    report_documents(&server);
    Some(())
}

async fn answer_tool(server: &Server, Call { method, params, .. }: Call) -> Reply {
    match (&*method, params["path"].as_str()) {
        ("workspace", _) => {
            let describe =
                |it: &mut Document| Some(json!({ "path": it.named, "modified": it.state == State::Unsaved }));
            Ok(server.documents.collect(describe).into())
        }
        ("all_diagnostics", Some(path)) => {
            let uri = server.documents.find(path.as_ref());
            Ok(uri.and_then(|uri| server.documents.with(&uri, |it| json!(it.diagnostics))).unwrap_or(json!([])))
        }
        ("save", _) => {
            wait_for_saves(server, serde_json::from_value(params["paths"].clone()).unwrap_or_default()).await
        }
        _ => Err("the user's editor is connected over LSP, which has no way to do that".into()),
    }
}

/// LSP cannot save a document, so the user is asked to.
async fn wait_for_saves(server: &Server, paths: Vec<PathBuf>) -> Reply {
    let names: Vec<_> = paths.iter().filter_map(|path| path.file_name()?.to_str()).collect();
    server.peer.show(MessageType::WARNING, &format!("Save {} now. A command is waiting.", names.join(", ")));
    let saved = async {
        for uri in paths.iter().filter_map(|path| server.documents.find(path)) {
            server.documents.until(&uri, |document| (document.state != State::Unsaved).then_some(())).await;
        }
    };
    timeout(SAVE_TIMEOUT, saved).await.map(|()| true.into()).map_err(|_| "the user did not save the files".into())
}
