//! A project's settings, and the user's trust in them.

use axum::Json;
use serde_json::Value;
use vantage_config::ProjectConfig;
use vantage_protocol::{GrantTrust, Trust};

use super::{Daemon, InWorkspace, Routes, routes};
use crate::error::Result;
use crate::extract::{Body, Query};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(show_trust, grant_trust, revoke_trust)).routes(routes!(config_schema))
}

/// List what a project's settings ask permission to do
#[utoipa::path(get, path = "/v1/trust", tag = "trust", params(InWorkspace),
    responses((status = 200, description = "The permissions that the settings ask for, and whether they are trusted", body = Trust)))]
async fn show_trust(agent: Daemon, Query(workspace): Query<InWorkspace>) -> Result<Json<Trust>> {
    Ok(Json(agent.trust.describe(&workspace.root()?).await?))
}

/// Trust the version of a project's settings that has this digest
#[utoipa::path(post, path = "/v1/trust", tag = "trust", params(InWorkspace), request_body = GrantTrust,
    responses((status = 200, description = "The settings are trusted", body = Trust)))]
async fn grant_trust(
    agent: Daemon,
    Query(workspace): Query<InWorkspace>,
    Body(grant): Body<GrantTrust>,
) -> Result<Json<Trust>> {
    Ok(Json(agent.trust.grant(&workspace.root()?, &grant.digest).await?))
}

/// Withdraw all trust in a project, and forget its saved rules
#[utoipa::path(delete, path = "/v1/trust", tag = "trust", params(InWorkspace),
    responses((status = 200, description = "The project is no longer trusted", body = Trust)))]
async fn revoke_trust(agent: Daemon, Query(workspace): Query<InWorkspace>) -> Result<Json<Trust>> {
    Ok(Json(agent.trust.revoke(&workspace.root()?).await?))
}

/// Get the JSON Schema of `.vantage/config.json`
#[utoipa::path(get, path = "/config.schema.json", tag = "trust", responses((status = 200, description = "JSON Schema", body = Object)))]
async fn config_schema() -> Json<Value> {
    Json(ProjectConfig::schema())
}
