//! The daemon's status, its checks and its shutdown.

mod diagnosis;

use axum::Json;
use axum::http::StatusCode;
use vantage_protocol::{Check, Checked, Diagnosis, Health, LiveCheck, PROTOCOL, Shutdown};
use vantage_workspace::root_of;

use super::{Daemon, Routes, routes};
use crate::error::Result;
use crate::extract::Body;
use crate::serve::PROGRAM;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(health))
        .routes(routes!(check))
        .routes(routes!(diagnose))
        .routes(routes!(diagnose_live))
        .routes(routes!(shutdown))
}

/// Get the daemon's version and status
#[utoipa::path(get, path = "/v1/health", tag = "daemon", responses((status = 200, description = "The daemon is running", body = Health)))]
async fn health(agent: Daemon) -> Json<Health> {
    let version = env!("CARGO_PKG_VERSION").into();
    let program = PROGRAM.get().copied();
    Json(Health {
        version,
        protocol: PROTOCOL,
        pid: std::process::id(),
        active_runs: agent.sessions.active_runs(),
        program,
    })
}

/// Check the settings and the model
#[utoipa::path(post, path = "/v1/check", tag = "daemon", request_body = Check,
    responses((status = 200, description = "The model that a run would use, or the reason why no run can start", body = Checked)))]
async fn check(agent: Daemon, Body(check): Body<Check>) -> Json<Checked> {
    Json(vantage_agent::inspect::check(&agent, check).await)
}

/// Check the database, the disk and the watch limits
///
/// This check reads the whole database.
#[utoipa::path(post, path = "/v1/diagnosis", tag = "daemon", request_body = Check,
    responses((status = 200, description = "The result of each check, with a remedy for each problem", body = Diagnosis)))]
async fn diagnose(agent: Daemon, Body(Check { workspace, cwd, .. }): Body<Check>) -> Json<Diagnosis> {
    // A missing folder is ignored here, because `/v1/check` reports it.
    let root = workspace.and_then(|folder| root_of(&folder, cwd.as_deref()).ok());
    Json(Diagnosis { items: diagnosis::diagnose(&agent, root.as_deref()).await })
}

/// Test a model against its provider
///
/// The model gets the chat's system prompt and tools, and is asked for one tool call and one answer. No tool is run, and no
/// file is sent. The cost counts as usage. A failure is an item whose `state` is `error`.
#[utoipa::path(post, path = "/v1/diagnosis/live", tag = "daemon", request_body = LiveCheck,
    responses((status = 200, description = "Each step, with its time, tokens and cost", body = Diagnosis)))]
async fn diagnose_live(agent: Daemon, Body(check): Body<LiveCheck>) -> Json<Diagnosis> {
    Json(Diagnosis { items: agent.check_live(check).await })
}

/// Stop the daemon
///
/// Active runs end as `interrupted`, and keep their text.
#[utoipa::path(post, path = "/v1/shutdown", tag = "daemon", request_body = Shutdown,
    responses((status = 202, description = "The daemon is stopping")))]
async fn shutdown(agent: Daemon, Body(Shutdown { if_idle }): Body<Shutdown>) -> Result<StatusCode> {
    agent.stop(if_idle).await?;
    Ok(StatusCode::ACCEPTED)
}
