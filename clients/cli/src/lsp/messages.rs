//! Handles the editor's requests and notifications.

use std::sync::Arc;

use lsp_server::{ErrorCode, Notification, Request, Response};
use lsp_types::{
    DidChangeTextDocumentParams, DidChangeWorkspaceFoldersParams, DidOpenTextDocumentParams, MessageType,
    TextDocumentPositionParams,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;
use vantage_protocol::{LineRange, RunId};

use super::connection::{self, report_documents};
use super::documents::{Document, State};
use super::folders::{path_of, real_path};
use super::server::Server;
use super::text::Lines;
use super::{code_actions, commands, diagnostics, items, markdown};

pub async fn answer(server: Arc<Server>, Request { id, method, params }: Request) {
    match &*method {
        "workspace/executeCommand" => server.user.note_command(),
        "textDocument/hover" | "textDocument/codeAction" => server.user.note_activity(),
        _ => {}
    }
    let result = async {
        Ok(Some(match &*method {
            "textDocument/hover" => json!(hover(&server, parse(params)?).await),
            "textDocument/codeAction" => json!(code_actions::list(&server, parse(params)?).await.unwrap_or_default()),
            "workspace/executeCommand" => commands::start(&server, parse(params)?).map(|()| Value::Null)?,
            _ => return Ok::<_, String>(None),
        }))
    };
    match result.await {
        Ok(Some(result)) => server.peer.respond(Response::new_ok(id, result)),
        Ok(None) => server.peer.refuse(id, ErrorCode::MethodNotFound, &format!("Vantage does not handle {method}.")),
        Err(cause) => server.peer.refuse(id, ErrorCode::InvalidParams, &format!("Bad {method}: {cause}.")),
    }
}

pub fn handle(server: &Arc<Server>, Notification { method, params }: Notification) {
    if let Err(cause) = apply(server, &method, params) {
        server.peer.show(MessageType::ERROR, &format!("The editor sent a bad {method}: {cause}."));
    }
}

fn apply(server: &Arc<Server>, method: &str, params: Value) -> Result<(), String> {
    let uri = || parse::<Url>(params["textDocument"]["uri"].clone());
    match method {
        "initialized" => drop(tokio::spawn(connection::maintain(server.clone()))),
        "textDocument/didOpen" => open(server, parse(params)?),
        "textDocument/didChange" => change(server, parse(params)?),
        "textDocument/willSave" => {
            server.documents.with(&uri()?, |it| server.connection.report_file("saving", &it.named));
        }
        "textDocument/didSave" => save(server, &uri()?),
        "textDocument/didClose" => close(server, &uri()?),
        "workspace/didChangeWorkspaceFolders" => {
            let DidChangeWorkspaceFoldersParams { event } = parse(params)?;
            let mut folders = server.folders.lock();
            event.removed.iter().for_each(|folder| folders.remove(&folder.uri));
            event.added.iter().for_each(|folder| folders.add(&folder.uri));
            server.items.folders_changed();
        }
        "window/workDoneProgress/cancel" => {
            let run: RunId = parse(params["token"].clone())?;
            let server = server.clone();
            tokio::spawn(async move { server.runs.cancel(&*server.connection.current()?, Some(&run)).await.ok() });
        }
        _ => {}
    }
    Ok(())
}

fn open(server: &Server, DidOpenTextDocumentParams { text_document }: DidOpenTextDocumentParams) {
    if path_of(&text_document.uri).is_some_and(|path| server.answers.contains(&real_path(&path))) {
        return;
    }
    let Some(real) = server.documents.open(text_document) else { return };
    server.user.note_activity();
    report_documents(server);
    server.connection.report_file("loaded", &real);
    diagnostics::resend(server, &real);
    server.items.text_changed(&real);
}

fn change(
    server: &Server,
    DidChangeTextDocumentParams { text_document, content_changes }: DidChangeTextDocumentParams,
) {
    let change = |document: &mut Document| {
        let was_unsaved = document.state == State::Unsaved;
        if document.change(text_document.version, content_changes, server.capabilities.encoding) {
            server.user.note_typing();
        }
        server.items.text_changed(&document.real);
        was_unsaved
    };
    if server.documents.update(&text_document.uri, change) == Some(false) {
        report_documents(server);
    }
}

fn save(server: &Server, uri: &Url) {
    let save = |document: &mut Document| {
        document.note_save();
        document.real.clone()
    };
    let Some(real) = server.documents.update(uri, save) else { return };
    server.user.note_activity();
    report_documents(server);
    // Helix sends no `willSave`.
    server.connection.report_file("saving", &real);
    server.connection.report_file("saved", &real);
    server.items.text_changed(&real);
}

fn close(server: &Server, uri: &Url) {
    let Some(Document { real, .. }) = server.documents.close(uri) else { return };
    server.user.note_activity();
    report_documents(server);
    diagnostics::resend(server, &real);
    server.items.text_changed(&real);
}

async fn hover(server: &Server, params: TextDocumentPositionParams) -> Option<Value> {
    let uri = params.text_document.uri;
    let items = items::current(server, &server.documents.with(&uri, |document| document.real.clone())?).await;
    let line = params.position.line as usize + 1;
    let line = LineRange { start: line, end: line };
    let describe = |document: &mut Document| {
        let lines = Lines::new(&document.text, server.capabilities.encoding);
        let hunks = items.hunks_in(line, lines.count()).map(|hunk| markdown::hunk(hunk, &lines));
        let parts: Vec<_> = items.threads_in(line).map(markdown::thread).chain(hunks).collect();
        (document.state != State::Outdated && !parts.is_empty()).then(|| parts.join(markdown::SEPARATOR))
    };
    let text = server.documents.with(&uri, describe)??;
    Some(json!({ "contents": { "kind": "markdown", "value": markdown::made_safe(&text) } }))
}

fn parse<T: DeserializeOwned>(params: Value) -> Result<T, String> {
    serde_json::from_value(params).map_err(|error| error.to_string())
}
