//! Loading walkthroughs and diff tours. Over a WebSocket, they are checked against the editor's unsaved text.

use axum::Json;
use vantage_commands::tour;
use vantage_protocol::{BothSides, ComparedFile, DiffTour, Tour};
use vantage_workspace::git::Diff;

use super::{InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Query};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(load_walkthrough)).routes(routes!(load_diff_tour)).routes(routes!(compared_file))
}

/// Load `.vantage/walkthrough.json`
#[utoipa::path(get, path = "/v1/walkthrough", tag = "review", params(InWorkspace),
    responses((status = 200, description = "The walkthrough's stops, at the current lines of their code", body = Tour)))]
async fn load_walkthrough(Query(place): Query<InWorkspace>, editor: Sender) -> Result<Json<Tour>> {
    Ok(Json(tour::load_walkthrough(&place.open(editor)?).await?))
}

/// Load `.vantage/diff-tour.json`
#[utoipa::path(get, path = "/v1/diff-tour", tag = "review", params(InWorkspace),
    responses((status = 200, description = "The tour's stops, at the current lines of their code", body = DiffTour)))]
async fn load_diff_tour(Query(place): Query<InWorkspace>, editor: Sender) -> Result<Json<DiffTour>> {
    Ok(Json(tour::load_diff_tour(&place.open(editor)?).await?))
}

/// Read both sides of a file in a comparison
#[utoipa::path(post, path = "/v1/comparison/file", tag = "review", params(InWorkspace), request_body = ComparedFile,
    responses((status = 200, description = "The lines of both sides", body = BothSides)))]
async fn compared_file(
    Query(place): Query<InWorkspace>,
    editor: Sender,
    Body(ComparedFile { comparison, file }): Body<ComparedFile>,
) -> Result<Json<BothSides>> {
    Ok(Json(Diff::of(&place.open(editor)?, comparison).await?.both_sides(&file).await?))
}
