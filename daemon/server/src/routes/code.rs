//! Routes for the code index: ranked search, and the definitions and references of a name.

use std::num::NonZeroU32;

use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_index::{Symbol, check_query};
use vantage_protocol::{CodeLine, CodeMatch, CodeMatches, CodeSymbol, NewCodeSearch};

use super::{Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Query, invalid};

const DEFAULT_LIMIT: u32 = 20;
const MAX_LIMIT: u32 = 1000;
const MAX_NAME_BYTES: usize = 1000;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(search_code, search_code_by_body)).routes(routes!(find_symbol))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SearchQuery {
    /// A name, a question, a stack trace or a whole bug report.
    q: String,
    /// The most places to return. The default is 20, and the maximum is 1000.
    #[param(value_type = Option<u32>, minimum = 1)]
    limit: Option<NonZeroU32>,
    /// Limits the search to this file or folder. The path is absolute, or starts at the workspace's root.
    path: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SymbolQuery {
    /// The exact name. An owner before it, as in `Store::open` or `Store.open`, narrows the definitions.
    name: String,
}

/// Search a workspace's code
///
/// No model is used. The request waits until the index is current.
#[utoipa::path(get, path = "/v1/code/search", tag = "code", params(InWorkspace, SearchQuery),
    responses((status = 200, description = "The best places", body = CodeMatches)))]
async fn search_code(
    agent: Daemon,
    place: Query<InWorkspace>,
    editor: Sender,
    Query(SearchQuery { q, limit, path }): Query<SearchQuery>,
) -> Result<Json<CodeMatches>> {
    search_code_by_body(agent, place, editor, Body(NewCodeSearch { q, limit, path, ..NewCodeSearch::default() })).await
}

/// Search a workspace's code with a long query
#[utoipa::path(post, path = "/v1/code/search", tag = "code", params(InWorkspace), request_body = NewCodeSearch,
    responses((status = 200, description = "The best places", body = CodeMatches)))]
async fn search_code_by_body(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    editor: Sender,
    Body(NewCodeSearch { q, limit, path, setup }): Body<NewCodeSearch>,
) -> Result<Json<CodeMatches>> {
    check_query(&q)?;
    let workspace = place.open(editor)?;
    let root = workspace.root().display().to_string();
    let settings = agent.settings.load(Some(workspace.root()), setup).await?;
    let under = workspace.place(path.unwrap_or_default());
    let index = agent.code_index(workspace, &settings)?.under(&under).map_err(|cause| invalid("`path`", &cause))?;
    let limit = limit.map_or(DEFAULT_LIMIT, NonZeroU32::get).min(MAX_LIMIT) as usize;
    Ok(Json(CodeMatches { root, items: index.read(move |reader| reader.search(&q, limit)).await? }))
}

/// Find where a name is defined and used
///
/// Names are compared as they are written, and types are not resolved. The request waits until the index is current.
#[utoipa::path(get, path = "/v1/code/symbols", tag = "code", params(InWorkspace, SymbolQuery),
    responses((status = 200, description = "The lines. Source comes before tests", body = CodeSymbol)))]
async fn find_symbol(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    editor: Sender,
    Query(SymbolQuery { name }): Query<SymbolQuery>,
) -> Result<Json<CodeSymbol>> {
    if name.trim().is_empty() || name.len() > MAX_NAME_BYTES {
        return Err(invalid("query", "`name` must have 1 to 1000 bytes").into());
    }
    let workspace = place.open(editor)?;
    let settings = agent.settings.load(Some(workspace.root()), Default::default()).await?;
    let index = agent.code_index(workspace, &settings)?;
    let Symbol { definitions, references, more } =
        index.read(move |reader| reader.symbol(&name, MAX_LIMIT as usize)).await?;
    let lines = |all: Vec<CodeMatch>| all.into_iter().map(|it| CodeLine { path: it.path, line: it.line }).collect();
    Ok(Json(CodeSymbol { definitions: lines(definitions), references: lines(references), more }))
}
