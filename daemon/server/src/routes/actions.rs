//! Actions, and the other words that a prompt can use.
//!
//! These routes use POST, because each needs the client's settings.

use std::path::PathBuf;

use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_protocol::{ActionChoice, ActionList, ActionQuery, Check, PromptWords, SessionId};
use vantage_workspace::root_of;

use super::{Daemon, Routes, routes};
use crate::error::Result;
use crate::extract::{Body, Query, invalid};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_actions)).routes(routes!(choose_action)).routes(routes!(list_prompt_words))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ForSession {
    /// The conversation that the prompt is for. Its workspace is used instead of the one in the body.
    #[param(value_type = Option<String>)]
    session: Option<SessionId>,
}

/// List the actions
#[utoipa::path(post, path = "/v1/actions", tag = "actions", params(ForSession), request_body = Check,
    responses((status = 200, description = "The built-in actions, the project's actions and the user's actions", body = ActionList)))]
async fn list_actions(
    agent: Daemon,
    Query(ForSession { session }): Query<ForSession>,
    Body(mut client): Body<Check>,
) -> Result<Json<ActionList>> {
    let root = resolve_workspace(&agent, session.as_ref(), &mut client).await?;
    Ok(Json(vantage_commands::actions::list(&agent, &root, session.as_ref(), client.setup).await?))
}

/// Find the action that a prompt would run
///
/// Nothing is run. An editor asks this before it sends a prompt, so that it can prepare the action.
#[utoipa::path(post, path = "/v1/actions/choose", tag = "actions", params(ForSession), request_body = ActionQuery,
    responses((status = 200, description = "The called action and the default one", body = ActionChoice)))]
async fn choose_action(
    agent: Daemon,
    Query(ForSession { session }): Query<ForSession>,
    Body(mut query): Body<ActionQuery>,
) -> Result<Json<ActionChoice>> {
    let root = resolve_workspace(&agent, session.as_ref(), &mut query.client).await?;
    Ok(Json(vantage_commands::actions::choose_for_client(&agent, &root, session.as_ref(), query).await?))
}

/// List every `/name` and `@{group}`
#[utoipa::path(post, path = "/v1/prompt-words", tag = "actions", params(ForSession), request_body = Check,
    responses((status = 200, description = "The words that a client can complete in a prompt", body = PromptWords)))]
async fn list_prompt_words(
    agent: Daemon,
    Query(ForSession { session }): Query<ForSession>,
    Body(mut client): Body<Check>,
) -> Result<Json<PromptWords>> {
    let root = resolve_workspace(&agent, session.as_ref(), &mut client).await?;
    Ok(Json(vantage_commands::actions::words(&agent, root, session.as_ref(), client.setup, client.env).await?))
}

/// Returns the workspace's root. If the session has a model, that model replaces the one in the client's settings.
async fn resolve_workspace(agent: &Daemon, session: Option<&SessionId>, client: &mut Check) -> Result<PathBuf> {
    if let Some(id) = session {
        let session = agent.sessions.get(id).await?;
        client.setup.extend(session.model.map(|model| ("model".into(), model.into())));
        return Ok(session.workspace);
    }
    let folder = client.workspace.as_ref().ok_or_else(|| invalid("JSON body", "`workspace` is needed"))?;
    Ok(root_of(folder, client.cwd.as_deref())?)
}
