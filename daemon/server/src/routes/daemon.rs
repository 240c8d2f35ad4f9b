//! The daemon itself.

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
    let checks = Routes::new().routes(routes!(health)).routes(routes!(check)).routes(routes!(diagnose));
    checks.routes(routes!(diagnose_live)).routes(routes!(shutdown))
}

/// Which daemon this is
#[utoipa::path(get, path = "/v1/health", tag = "daemon", responses((status = 200, description = "It is up", body = Health)))]
async fn health(agent: Daemon) -> Json<Health> {
    let (version, program) = (env!("CARGO_PKG_VERSION").into(), PROGRAM.get().copied());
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
    responses((status = 200, description = "What a run would use, or why none could start", body = Checked)))]
async fn check(agent: Daemon, Body(check): Body<Check>) -> Json<Checked> {
    Json(vantage_agent::inspect::check(&agent, check).await)
}

/// Check the database, the disk and the watch limits
///
/// It reads the whole database.
#[utoipa::path(post, path = "/v1/diagnosis", tag = "daemon", request_body = Check,
    responses((status = 200, description = "What was found, and how to mend it", body = Diagnosis)))]
async fn diagnose(agent: Daemon, Body(Check { workspace, cwd, .. }): Body<Check>) -> Json<Diagnosis> {
    // A folder that this side lacks is for `/v1/check` to report.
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
    responses((status = 202, description = "It is stopping")))]
async fn shutdown(agent: Daemon, Body(Shutdown { if_idle }): Body<Shutdown>) -> Result<StatusCode> {
    agent.stop(if_idle).await?;
    Ok(StatusCode::ACCEPTED)
}
