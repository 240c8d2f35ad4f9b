//! Routes for a client's prompt input: completion of file names, and a preview of the request.

use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_agent::{Destination, Submission};
use vantage_protocol::{ErrorCode, FileMatches, NewRun, Preview, SessionId};
use vantage_workspace::{Search, Workspace};

use super::{Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Query};

const MATCHES: usize = 50;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(find_files)).routes(routes!(preview))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct FileQuery {
    /// Some of the letters of the path, in order.
    #[serde(default)]
    q: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct InSession {
    /// The session that the prompt is for. If it is given, `workspace` is not used.
    #[param(value_type = Option<String>)]
    session: Option<SessionId>,
}

/// Complete a file's name
#[utoipa::path(get, path = "/v1/files", tag = "runs", params(InWorkspace, FileQuery),
    responses((status = 200, description = "The 50 best matches among the files that git does not ignore", body = FileMatches)))]
async fn find_files(
    Query(place): Query<InWorkspace>,
    Query(FileQuery { q }): Query<FileQuery>,
) -> Result<Json<FileMatches>> {
    let workspace = Workspace::new(place.root()?, None);
    let search = Search { under: workspace.place("."), glob: None, permitted: Box::new(|_| true), limit: MATCHES };
    let items = workspace
        .fuzzy_find(&q, search)
        .await
        .map_err(|error| ErrorCode::WorkspaceNotFound.because(error.to_string()))?;
    Ok(Json(FileMatches { items }))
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
