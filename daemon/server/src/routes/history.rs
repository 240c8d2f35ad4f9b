//! Searching, exporting and importing conversations.

use std::num::NonZeroU32;
use std::path::PathBuf;

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::IntoParams;
use vantage_protocol::{Export, ExportFormat, NewSearch, Save, Saved, SearchPage, Session, SessionId, parse};

use super::{App, Daemon, InWorkspace, Routes, routes};
use crate::error::Result;
use crate::extract::{Body, Path, Query, invalid};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(search_sessions, search_sessions_as_client))
        .routes(routes!(export_session))
        .routes(routes!(save_session))
        .routes(routes!(import_session))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SearchQuery {
    /// The words to find. One message or title must have all of them, in any letter case.
    /// No character has a special meaning.
    q: String,
    /// Search only in the workspace that this absolute folder is in.
    #[param(value_type = Option<String>)]
    workspace: Option<PathBuf>,
    /// The folder to use as the workspace if `workspace` is not in a git repository.
    #[param(value_type = Option<String>)]
    cwd: Option<PathBuf>,
    /// The `next` value of the previous page.
    before: Option<String>,
    /// 20 by default. A page never has more than 1000.
    #[param(value_type = Option<u32>, minimum = 1)]
    limit: Option<NonZeroU32>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Format {
    /// The format of the export. JSON by default.
    #[param(inline)]
    format: Option<ExportFormat>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Source {
    /// The absolute path of an export of up to 256 MiB, in place of a body.
    #[param(value_type = Option<String>)]
    file: Option<PathBuf>,
}

/// Search conversations
#[utoipa::path(get, path = "/v1/search", tag = "sessions", params(SearchQuery),
    responses((status = 200, description = "The sessions that match", body = SearchPage)))]
async fn search_sessions(agent: Daemon, app: App, Query(query): Query<SearchQuery>) -> Result<Json<SearchPage>> {
    let SearchQuery { q, workspace, cwd, before, limit } = query;
    Ok(Json(
        vantage_history::search(
            &agent,
            &app.history,
            NewSearch { q, workspace, cwd, before, limit, ..Default::default() },
        )
        .await?,
    ))
}

/// Search conversations, with the client's settings and environment
#[utoipa::path(post, path = "/v1/search", tag = "sessions", request_body = NewSearch,
    responses((status = 200, description = "The sessions that match", body = SearchPage)))]
async fn search_sessions_as_client(agent: Daemon, app: App, Body(search): Body<NewSearch>) -> Result<Json<SearchPage>> {
    Ok(Json(vantage_history::search(&agent, &app.history, search).await?))
}

/// Export a conversation
#[utoipa::path(get, path = "/v1/sessions/{id}/export", tag = "sessions", params(("id" = String, Path), Format),
    responses((status = 200, description = "The session's current branch, with a table of contents",
        content((Export = "application/json"), (String = "text/markdown")))))]
async fn export_session(
    agent: Daemon,
    Path(id): Path<SessionId>,
    Query(wanted): Query<Format>,
) -> Result<impl IntoResponse> {
    let format = wanted.format.unwrap_or_default();
    let kind = if format == ExportFormat::Json { "application/json" } else { "text/markdown; charset=utf-8" };
    Ok(([(CONTENT_TYPE, kind)], vantage_history::export(&agent, &id, format).await?))
}

/// Export a conversation to a file
#[utoipa::path(post, path = "/v1/sessions/{id}/save", tag = "sessions", params(("id" = String, Path)), request_body = Save,
    responses((status = 200, description = "The file", body = Saved)))]
async fn save_session(agent: Daemon, Path(id): Path<SessionId>, Body(save): Body<Save>) -> Result<Json<Saved>> {
    Ok(Json(vantage_history::save(&agent, &id, save).await?))
}

/// Import a conversation
#[utoipa::path(post, path = "/v1/sessions/import", tag = "sessions", params(InWorkspace, Source), request_body = Option<Export>,
    responses((status = 201, description = "A new session", body = Session)))]
async fn import_session(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    Query(Source { file }): Query<Source>,
    Body(body): Body<Map<String, Value>>,
) -> Result<(StatusCode, Json<Session>)> {
    let export = match file {
        Some(file) if body.is_empty() => vantage_history::read_export(file).await?,
        Some(_) => return Err(invalid("request", "give either `file` or a body").into()),
        None => parse(Value::Object(body)).map_err(|cause| invalid("JSON body", &cause))?,
    };
    Ok((StatusCode::CREATED, Json(vantage_history::import(&agent, place.root()?, export).await?)))
}
