//! External agents that run in place of a model. The routes about an agent use POST, because each needs the client's
//! settings and environment.

use std::path::PathBuf;

use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::IntoParams;
use vantage_agent::{RunContext, inspect};
use vantage_config::Settings;
use vantage_external::acp::{Agents, LaunchSpec, known_agents};
use vantage_protocol::{
    AgentLogin, AgentOptions, AgentSessions, Check, Env, OutsideAgents, Problem, ServedTools, Session, SessionId,
    ToolAnswer,
};
use vantage_workspace::root_of;

use super::models::{root, settings_and_env};
use super::{App, Daemon, Routes, routes};
use crate::error::Result;
use crate::extract::{Body, Path, Query, invalid};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_agents))
        .routes(routes!(agent_options))
        .routes(routes!(log_in_to_agent))
        .routes(routes!(list_agent_sessions))
        .routes(routes!(load_agent_session))
        .routes(routes!(list_run_tools))
        .routes(routes!(call_run_tool))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OptionChange {
    /// The session that the options apply to. Without a session, no change is remembered.
    #[param(value_type = Option<String>)]
    session: Option<SessionId>,
    /// The id or the category of an option to change.
    option: Option<String>,
    /// The id of the option's new value.
    value: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct LoginMethod {
    /// The login method. It is required if the agent has several.
    method: Option<String>,
}

async fn locate(agent: &Daemon, Check { workspace, cwd, setup, env }: Check) -> Result<(PathBuf, Settings, Env)> {
    let root = root_of(&workspace.ok_or_else(|| invalid("JSON body", "it needs a `workspace`"))?, cwd.as_deref())?;
    let settings = agent.settings.load(Some(&root), setup).await?;
    Ok((root, settings, env.unwrap_or_else(Env::current)))
}

/// Prepares a request that lets the agent see the workspace. Fails if the `privacy` setting forbids that.
async fn prepare_launch(agent: &Daemon, name: &str, client: Check) -> Result<(LaunchSpec, RunContext)> {
    let (root, settings, env) = locate(agent, client).await?;
    Ok((
        LaunchSpec::new(agent, name, &root, &settings, &env).await?,
        inspect::outside_agent_context(agent, name, root, settings, env)?,
    ))
}

/// Waits for `work` unless the daemon stops first. An agent may take minutes, and must not delay a shutdown.
async fn unless_stopping<T>(
    agent: &Daemon,
    work: impl Future<Output = std::result::Result<T, Problem>>,
) -> Result<Json<T>> {
    Ok(Json(agent.lifecycle.unless_stopping(work).await?))
}

/// List the external agents that can be used in place of a model
#[utoipa::path(post, path = "/v1/agents", tag = "agents", request_body = Check,
    responses((status = 200, description = "Every known agent, installed or not. No agent is started", body = OutsideAgents)))]
async fn list_agents(agent: Daemon, Body(client): Body<Check>) -> Result<Json<OutsideAgents>> {
    let root = root(&client)?.unwrap_or_default();
    let (settings, env) = settings_and_env(&agent, client).await?;
    Ok(Json(OutsideAgents { items: known_agents(&root, &settings, &env) }))
}

/// Get or change an agent's mode, model and other options
#[utoipa::path(post, path = "/v1/agents/{name}/options", tag = "agents", params(("name" = String, Path), OptionChange), request_body = Check,
    responses((status = 200, description = "The agent's current options", body = AgentOptions)))]
async fn agent_options(
    agent: Daemon,
    app: App,
    Path(name): Path<String>,
    Query(OptionChange { session, option, value }): Query<OptionChange>,
    Body(mut client): Body<Check>,
) -> Result<Json<AgentOptions>> {
    if option.is_some() != value.is_some() {
        return Err(invalid("query", "give both `option` and `value`, or neither").into());
    }
    if let Some(session) = &session {
        client.workspace = Some(agent.sessions.get(session).await?.workspace);
    }
    let (launch, _) = prepare_launch(&agent, &name, client).await?;
    unless_stopping(&agent, app.outside_agents.options(agent.store(), launch, session.as_ref(), option.zip(value)))
        .await
}

/// Log in to an agent
#[utoipa::path(post, path = "/v1/agents/{name}/login", tag = "agents", params(("name" = String, Path), LoginMethod), request_body = Check,
    responses((status = 200, description = "The login is complete, or the client must take the next step", body = AgentLogin)))]
async fn log_in_to_agent(
    agent: Daemon,
    Path(name): Path<String>,
    Query(LoginMethod { method }): Query<LoginMethod>,
    Body(client): Body<Check>,
) -> Result<Json<AgentLogin>> {
    let (root, settings, env) = locate(&agent, client).await?;
    let launch = LaunchSpec::new(&agent, &name, &root, &settings, &env).await?;
    unless_stopping(&agent, Agents::log_in(agent.store(), launch, method.as_deref())).await
}

/// List an agent's own sessions for the workspace
#[utoipa::path(post, path = "/v1/agents/{name}/sessions", tag = "agents", params(("name" = String, Path)), request_body = Check,
    responses((status = 200, description = "The sessions, in the order that the agent gives", body = AgentSessions)))]
async fn list_agent_sessions(
    agent: Daemon,
    Path(name): Path<String>,
    Body(client): Body<Check>,
) -> Result<Json<AgentSessions>> {
    let (launch, _) = prepare_launch(&agent, &name, client).await?;
    unless_stopping(&agent, Agents::sessions(agent.store(), launch)).await
}

/// Continue one of an agent's own sessions
#[utoipa::path(post, path = "/v1/agents/{name}/sessions/{id}/load", tag = "agents",
    params(("name" = String, Path), ("id" = String, Path, description = "The agent's own id for the session")), request_body = Check,
    responses((status = 201, description = "A new session that has the loaded history, and the agent as its model", body = Session)))]
async fn load_agent_session(
    agent: Daemon,
    Path((name, id)): Path<(String, String)>,
    Body(client): Body<Check>,
) -> Result<(StatusCode, Json<Session>)> {
    let (launch, run_context) = prepare_launch(&agent, &name, client).await?;
    Ok((StatusCode::CREATED, unless_stopping(&agent, Agents::load(&run_context, launch, id)).await?))
}

/// List the tools that a run offers to its external agent
#[utoipa::path(get, path = "/v1/runs/{id}/tools", tag = "agents", params(("id" = String, Path)),
    responses((status = 200, description = "The tools, which do not change while the agent runs", body = ServedTools)))]
async fn list_run_tools(app: App, Path(run): Path<String>) -> Result<Json<ServedTools>> {
    Ok(Json(app.outside_agents.tools_of(&run)?))
}

/// Call one of a run's tools during the external agent's turn
#[utoipa::path(post, path = "/v1/runs/{id}/tools/{name}", tag = "agents", params(("id" = String, Path), ("name" = String, Path)),
    request_body(content = Object, description = "The arguments"),
    responses((status = 200, description = "The tool's result, or the reason why the call was refused", body = ToolAnswer)))]
async fn call_run_tool(
    app: App,
    Path((run, name)): Path<(String, String)>,
    Body(arguments): Body<Map<String, Value>>,
) -> Result<Json<ToolAnswer>> {
    Ok(Json(app.outside_agents.call_tool(&run, name, arguments).await?))
}
