//! Loading walkthroughs and diff tours. Over a WebSocket, they are checked against the asking editor's text.

use axum::Json;
use vantage_commands::tour;
use vantage_protocol::{BothSides, ComparedFile, DiffTour, Problem, Tour};
use vantage_workspace::Workspace;
use vantage_workspace::git::Diff;

use super::{InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Query};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(load_walkthrough)).routes(routes!(load_diff_tour)).routes(routes!(compared_file))
}

/// Load `.vantage/walkthrough.json`
#[utoipa::path(get, path = "/v1/walkthrough", tag = "review", params(InWorkspace),
    responses((status = 200, description = "Its stops, where their code is now", body = Tour)))]
async fn load_walkthrough(Query(place): Query<InWorkspace>, editor: Sender) -> Result<Json<Tour>> {
    Ok(Json(tour::load_walkthrough(&seen_by(editor, &place)?).await?))
}

/// Load `.vantage/diff-tour.json`
#[utoipa::path(get, path = "/v1/diff-tour", tag = "review", params(InWorkspace),
    responses((status = 200, description = "Its stops, where their code is now", body = DiffTour)))]
async fn load_diff_tour(Query(place): Query<InWorkspace>, editor: Sender) -> Result<Json<DiffTour>> {
    Ok(Json(tour::load_diff_tour(&seen_by(editor, &place)?).await?))
}

/// Read both sides of a file in a comparison
#[utoipa::path(post, path = "/v1/comparison/file", tag = "review", params(InWorkspace), request_body = ComparedFile,
    responses((status = 200, description = "Their lines", body = BothSides)))]
async fn compared_file(
    Query(place): Query<InWorkspace>,
    editor: Sender,
    Body(ComparedFile { comparison, file }): Body<ComparedFile>,
) -> Result<Json<BothSides>> {
    Ok(Json(Diff::of(&seen_by(editor, &place)?, comparison).await?.both_sides(&file).await?))
}

pub(super) fn seen_by(editor: Sender, place: &InWorkspace) -> std::result::Result<Workspace, Problem> {
    Ok(Workspace::new(place.root()?, editor.map(|editor| editor.0)))
}
