//! Answers the daemon's calls about the editor's documents.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use lsp_types::MessageType;
use serde_json::{Value, json};
use tokio::time::timeout;
use vantage_protocol::{BufferEdit, BufferState, EditorCall};

use super::connection::report_documents;
use super::documents::{Document, State};
use super::edits::Outcome;
use super::server::Server;
use super::text::Lines;
use super::{disk, edits};
use crate::editor::socket::{Call, Reply};
use crate::editor::text::FILE_LIMIT;

/// How long the user has to save files for a command. The daemon waits 30 seconds.
const SAVE_TIMEOUT: Duration = Duration::from_secs(25);

pub async fn answer(server: Arc<Server>, call: Call) -> Reply {
    match call.about_buffer() {
        Some(EditorCall::BufferText { path }) => Ok(json!(state(&server, &path)?.filter(|state| state.modified))),
        Some(EditorCall::BufferState { path, .. }) => Ok(json!(state(&server, &path)?)),
        Some(EditorCall::Splice { path, edit, deadline }) => splice(&server, &path, edit, deadline).await,
        Some(EditorCall::Follow(event)) => {
            disk::follow(&server, event);
            Ok(Value::Null)
        }
        // One language server cannot ask for the diagnostics of another.
        Some(EditorCall::Diagnostics { .. }) => Ok(Value::Null),
        None => answer_tool(&server, call).await,
    }
}

fn state(server: &Server, path: &Path) -> Result<Option<BufferState>, String> {
    let read = |document: &mut Document| {
        if document.text.len() as u64 > FILE_LIMIT {
            return Err(format!("its text is over {} MiB", FILE_LIMIT >> 20));
        }
        document.compare_with_disk();
        document.remember_text();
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
    let Some(read) = server.documents.with(&uri, |document| document.text_at(edit.version)).flatten() else {
        return Ok(false.into());
    };
    let encoding = server.capabilities.encoding;
    let read = Lines::new(&read, encoding);
    let plan = |document: &mut Document| read.moved(&edit.splices, &Lines::new(&document.text, encoding));
    let outcome = timeout(left.map_or(Duration::MAX, Duration::from_millis), edits::apply_in_pause(server, &uri, plan));
    Ok((outcome.await.map_err(|_| "it did not answer the edit in time")?? == Outcome::Applied).into())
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
