//! The secrets that were masked, and the values that the user lets through.

use axum::Json;
use vantage_protocol::{AllowSecret, MaskedSecret, MaskedSecrets, Scan, Scanned};

use super::{Daemon, InWorkspace, Routes, routes};
use crate::error::Result;
use crate::extract::{Body, Path, Query};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_secrets)).routes(routes!(scan_for_secrets)).routes(routes!(allow_secret))
}

/// List the masked secrets
#[utoipa::path(get, path = "/v1/secrets", tag = "secrets",
    responses((status = 200, description = "The placeholder and the source of each secret, without its value", body = MaskedSecrets)))]
async fn list_secrets(agent: Daemon) -> Json<MaskedSecrets> {
    Json(agent.secrets.list())
}

/// Find what would be masked in a text
#[utoipa::path(post, path = "/v1/secrets/scan", tag = "secrets", params(InWorkspace), request_body = Scan,
    responses((status = 200, description = "The line and the source of each secret", body = Scanned)))]
async fn scan_for_secrets(
    agent: Daemon,
    Query(workspace): Query<InWorkspace>,
    Body(scan): Body<Scan>,
) -> Result<Json<Scanned>> {
    Ok(Json(agent.secrets.scan(&workspace.root()?, scan).await))
}

/// Let a masked value through, or mask it again
///
/// Stored conversations do not change. The model gets the value the next time that it reads the value.
#[utoipa::path(post, path = "/v1/secrets/{id}", tag = "secrets", request_body = AllowSecret,
    params(("id" = String, Path, description = "The digits of a placeholder")),
    responses((status = 200, description = "The secret", body = MaskedSecret)))]
async fn allow_secret(
    agent: Daemon,
    Path(id): Path<String>,
    Body(AllowSecret { allowed }): Body<AllowSecret>,
) -> Result<Json<MaskedSecret>> {
    let secrets = agent.secrets.clone();
    Ok(Json(agent.lifecycle.spawn_uncancellable(async move { secrets.set_allowed(&id, allowed).await }).await?))
}
