//! Routes for a client's prompt input: completion of file names and symbols, and a preview of the request.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use futures::future::OptionFuture;
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_agent::{Agent, Destination, Submission};
use vantage_protocol::{ErrorCode, FileMatches, NewRun, Preview, SessionId, SymbolMatch};
use vantage_workspace::Workspace;

use super::{Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Query};
use crate::features::AppState;

const MATCHES: usize = 50;
const SYMBOL_MATCHES: usize = 20;
const MIN_SYMBOL_LETTERS: usize = 3;
/// How long completion waits for a new code index.
const PATIENCE: Duration = Duration::from_millis(150);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(find_files)).routes(routes!(preview))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct FileQuery {
    /// Some of the letters of the path, in order.
    #[serde(default)]
    q: String,
    /// Also list the definitions whose names contain `q`, if it has three or more letters. None are listed while the code
    /// index is being built.
    #[serde(default)]
    symbols: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct InSession {
    /// The session that the prompt is for. If it is given, `workspace` is not used.
    #[param(value_type = Option<String>)]
    session: Option<SessionId>,
}

/// Complete the name of a file or a symbol
#[utoipa::path(get, path = "/v1/files", tag = "runs", params(InWorkspace, FileQuery),
    responses((status = 200, description = "The 50 best matches among the files that git does not ignore", body = FileMatches)))]
async fn find_files(
    State(AppState { agent, file_finder, .. }): State<AppState>,
    Query(place): Query<InWorkspace>,
    editor: Sender,
    Query(FileQuery { q, symbols }): Query<FileQuery>,
) -> Result<Json<FileMatches>> {
    let root = place.root()?;
    let symbols = OptionFuture::from(symbols.then_some(find_symbols(&agent, place.open(editor)?, q.clone())));
    let (items, symbols) = tokio::join!(file_finder.find(&root, &q, MATCHES), symbols);
    let items = items.map_err(|error| ErrorCode::WorkspaceNotFound.because(error.to_string()))?;
    Ok(Json(FileMatches { items, symbols: symbols.flatten().unwrap_or_default() }))
}

async fn find_symbols(agent: &Agent, workspace: Workspace, part: String) -> Option<Vec<SymbolMatch>> {
    if part.chars().count() < MIN_SYMBOL_LETTERS || part.contains(['/', '.']) {
        return None;
    }
    let settings = agent.settings.load(Some(workspace.root()), Default::default()).await.ok()?;
    let index = agent.code_index(workspace, &settings).ok()?;
    index.read_if_ready(PATIENCE, move |reader| reader.complete(&part, SYMBOL_MATCHES)).await
}

/// Preview the request that a prompt would send to the model
#[utoipa::path(post, path = "/v1/preview", tag = "runs", params(InWorkspace, InSession), request_body = NewRun,
    responses((status = 200, description = "The request. Nothing is sent or stored", body = Preview)))]
async fn preview(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    Query(InSession { session }): Query<InSession>,
    editor: Sender,
    Body(request): Body<NewRun>,
) -> Result<Json<Preview>> {
    let destination =
        session.map_or_else(|| place.root().map(Destination::Workspace), |id| Ok(Destination::Session(id)))?;
    Ok(Json(agent.preview(Submission { destination, request, editor: editor.map(|editor| editor.0) }).await?))
}
