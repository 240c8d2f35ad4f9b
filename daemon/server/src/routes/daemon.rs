//! The daemon itself.

use axum::Json;
use axum::http::StatusCode;
use utoipa_axum::routes;
use vantage_protocol::{Check, Checked, Health, PROTOCOL, Shutdown};

use super::{Daemon, Routes};
use crate::error::Result;
use crate::extract::Body;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(health)).routes(routes!(check)).routes(routes!(shutdown))
}

/// Which daemon this is
#[utoipa::path(get, path = "/v1/health", tag = "daemon", responses((status = 200, description = "It is up", body = Health)))]
async fn health(agent: Daemon) -> Json<Health> {
    let version = env!("CARGO_PKG_VERSION").into();
    Json(Health { version, protocol: PROTOCOL, pid: std::process::id(), active_runs: agent.active_runs() })
}

/// Check the settings and the model
#[utoipa::path(post, path = "/v1/check", tag = "daemon", request_body = Check,
    responses((status = 200, description = "What a run would use, or why none could start", body = Checked)))]
async fn check(agent: Daemon, Body(check): Body<Check>) -> Json<Checked> {
    Json(agent.check(check, vantage_tools::sandbox_obstacle).await)
}

/// Stop the daemon
///
/// Active runs end as `interrupted`, and keep their text.
#[utoipa::path(post, path = "/v1/shutdown", tag = "daemon", request_body = Shutdown,
    responses((status = 202, description = "It is stopping")))]
async fn shutdown(agent: Daemon, Body(Shutdown { if_idle }): Body<Shutdown>) -> Result<StatusCode> {
    agent.stop(if_idle).await?;
    Ok(StatusCode::ACCEPTED)
}
