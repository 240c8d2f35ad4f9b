//! Stored annotations. The `annotate` command makes them.

use std::path::PathBuf;

use axum::Json;
use axum::response::Response;
use futures::StreamExt;
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_commands::annotate;
use vantage_protocol::{AnnotationEvent, AnnotationList, Dismiss, Dismissed, Locate, Located};

use super::{Daemon, Routes, routes};
use crate::error::Result;
use crate::extract::{Body, Query};
use crate::stream::Events;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_annotations))
        .routes(routes!(locate_annotations))
        .routes(routes!(dismiss_annotations))
        .routes(routes!(annotation_events))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct FileQuery {
    /// The file's absolute path.
    #[param(value_type = String)]
    path: PathBuf,
}

/// List a file's annotations
#[utoipa::path(get, path = "/v1/annotations", tag = "review", params(FileQuery),
    responses((status = 200, description = "The annotations, at their lines in the file on disk", body = AnnotationList)))]
async fn list_annotations(agent: Daemon, Query(FileQuery { path }): Query<FileQuery>) -> Result<Json<AnnotationList>> {
    Ok(Json(AnnotationList { items: annotate::list(agent.store(), &path).await? }))
}

/// Find annotations and other notes in an editor's text
#[utoipa::path(post, path = "/v1/annotations/locate", tag = "review", request_body = Locate,
    responses((status = 200, description = "The line of each note in that text", body = Located)))]
async fn locate_annotations(agent: Daemon, Body(locate): Body<Locate>) -> Result<Json<Located>> {
    Ok(Json(annotate::locate(agent.store(), locate).await?))
}

/// Remove one or all of a file's annotations
#[utoipa::path(post, path = "/v1/annotations/dismiss", tag = "review", request_body = Dismiss,
    responses((status = 200, description = "The number of removed annotations", body = Dismissed)))]
async fn dismiss_annotations(agent: Daemon, Body(dismiss): Body<Dismiss>) -> Result<Json<Dismissed>> {
    Ok(Json(Dismissed { count: annotate::dismiss(agent.store(), dismiss).await? }))
}

/// Follow changes to annotations
#[utoipa::path(get, path = "/v1/annotations/events", tag = "review",
    responses((status = 200, description = "A stream of changes that stays open until the daemon stops", body = AnnotationEvent, content_type = "text/event-stream")))]
async fn annotation_events(agent: Daemon) -> Response {
    Events::respond((), annotate::changes(agent.0).boxed(), |_| None)
}
