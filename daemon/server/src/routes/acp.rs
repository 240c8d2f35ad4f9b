//! Outside agents. The routes about an agent are POSTs, since each needs the client's settings and environment.

use std::path::PathBuf;

use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::IntoParams;
use vantage_agent::{RunContext, inspect};
use vantage_config::Settings;
use vantage_external::acp::{Agents, Site, known_agents};
use vantage_protocol::{
    AgentLogin, AgentOptions, AgentSessions, Check, Env, OutsideAgents, Problem, ServedTools, Session, SessionId,
    ToolAnswer,
};
use vantage_workspace::root_of;

use super::models::{root, surroundings};
use super::{App, Daemon, Routes, routes};
use crate::error::Result;
use crate::extract::{Body, Path, Query, invalid};

pub fn routes() -> Routes {
    let agents =
        Routes::new().routes(routes!(list_agents)).routes(routes!(agent_options)).routes(routes!(log_in_to_agent));
    let sessions = agents.routes(routes!(list_agent_sessions)).routes(routes!(load_agent_session));
    sessions.routes(routes!(list_run_tools)).routes(routes!(call_run_tool))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Choosing {
    /// The conversation that they hold for. Without it, nothing is remembered.
    #[param(value_type = Option<String>)]
    session: Option<SessionId>,
    /// The id or the category of an option to change.
    option: Option<String>,
    /// The id of one of its choices.
    value: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Method {
    /// Needed if the agent has several.
    method: Option<String>,
}

async fn locate(agent: &Daemon, Check { workspace, cwd, setup, env }: Check) -> Result<(PathBuf, Settings, Env)> {
    let root = root_of(&workspace.ok_or_else(|| invalid("JSON body", "it needs a `workspace`"))?, cwd.as_deref())?;
    let settings = agent.settings.load(Some(&root), setup).await?;
    Ok((root, settings, env.unwrap_or_else(Env::current)))
}

/// For all that shows the agent the workspace, which `privacy` may forbid.
async fn admit(agent: &Daemon, name: &str, client: Check) -> Result<(Site, RunContext)> {
    let (root, settings, env) = locate(agent, client).await?;
    Ok((Site::new(name, &root, &settings, &env)?, inspect::outside_agent_context(agent, name, root, settings, env)?))
}

/// An agent may take minutes, and must not keep the daemon from stopping.
async fn patiently<T>(agent: &Daemon, work: impl Future<Output = std::result::Result<T, Problem>>) -> Result<Json<T>> {
    Ok(Json(agent.lifecycle.unless_stopping(work).await?))
}

/// List the agents that can stand in for a model
#[utoipa::path(post, path = "/v1/agents", tag = "agents", request_body = Check,
    responses((status = 200, description = "Installed or not. None was started", body = OutsideAgents)))]
async fn list_agents(agent: Daemon, Body(client): Body<Check>) -> Result<Json<OutsideAgents>> {
    let (root, (settings, env)) = (root(&client)?.unwrap_or_default(), surroundings(&agent, client).await?);
    Ok(Json(OutsideAgents { items: known_agents(&root, &settings, &env) }))
}

/// See or change an agent's mode, model and other options
#[utoipa::path(post, path = "/v1/agents/{name}/options", tag = "agents", params(("name" = String, Path), Choosing), request_body = Check,
    responses((status = 200, description = "As they are now", body = AgentOptions)))]
async fn agent_options(
    agent: Daemon,
    app: App,
    Path(name): Path<String>,
    Query(Choosing { session, option, value }): Query<Choosing>,
    Body(mut client): Body<Check>,
) -> Result<Json<AgentOptions>> {
    if option.is_some() != value.is_some() {
        return Err(invalid("query", "`option` and `value` go together").into());
    }
    if let Some(session) = &session {
        client.workspace = Some(agent.sessions.get(session).await?.workspace);
    }
    let (site, _) = admit(&agent, &name, client).await?;
    patiently(&agent, app.outside_agents.options(agent.store(), site, session.as_ref(), option.zip(value))).await
}

/// Log in to an agent
#[utoipa::path(post, path = "/v1/agents/{name}/login", tag = "agents", params(("name" = String, Path), Method), request_body = Check,
    responses((status = 200, description = "That it is done, or what the client does next", body = AgentLogin)))]
async fn log_in_to_agent(
    agent: Daemon,
    Path(name): Path<String>,
    Query(Method { method }): Query<Method>,
    Body(client): Body<Check>,
) -> Result<Json<AgentLogin>> {
    let (root, settings, env) = locate(&agent, client).await?;
    patiently(&agent, Agents::log_in(agent.store(), Site::new(&name, &root, &settings, &env)?, method.as_deref())).await
}

/// List the sessions that an agent keeps of the workspace
#[utoipa::path(post, path = "/v1/agents/{name}/sessions", tag = "agents", params(("name" = String, Path)), request_body = Check,
    responses((status = 200, description = "In the agent's order", body = AgentSessions)))]
async fn list_agent_sessions(
    agent: Daemon,
    Path(name): Path<String>,
    Body(client): Body<Check>,
) -> Result<Json<AgentSessions>> {
    let (site, _) = admit(&agent, &name, client).await?;
    patiently(&agent, Agents::sessions(agent.store(), site)).await
}

/// Go on with one of an agent's sessions
#[utoipa::path(post, path = "/v1/agents/{name}/sessions/{id}/load", tag = "agents",
    params(("name" = String, Path), ("id" = String, Path, description = "The agent's own")), request_body = Check,
    responses((status = 201, description = "A session with its history, and the agent as its model", body = Session)))]
async fn load_agent_session(
    agent: Daemon,
    Path((name, id)): Path<(String, String)>,
    Body(client): Body<Check>,
) -> Result<(StatusCode, Json<Session>)> {
    let (site, run_context) = admit(&agent, &name, client).await?;
    Ok((StatusCode::CREATED, patiently(&agent, Agents::load(&run_context, site, id)).await?))
}

/// List the tools that a run's outside agent is given
#[utoipa::path(get, path = "/v1/runs/{id}/tools", tag = "agents", params(("id" = String, Path)),
    responses((status = 200, description = "They stay the same for as long as the agent runs", body = ServedTools)))]
async fn list_run_tools(app: App, Path(run): Path<String>) -> Result<Json<ServedTools>> {
    Ok(Json(app.outside_agents.tools_of(&run)?))
}

/// Call one of them, in the turn that the agent is taking
#[utoipa::path(post, path = "/v1/runs/{id}/tools/{name}", tag = "agents", params(("id" = String, Path), ("name" = String, Path)),
    request_body(content = Object, description = "The arguments"),
    responses((status = 200, description = "It passed the gate, or was refused there", body = ToolAnswer)))]
async fn call_run_tool(
    app: App,
    Path((run, name)): Path<(String, String)>,
    Body(arguments): Body<Map<String, Value>>,
) -> Result<Json<ToolAnswer>> {
    Ok(Json(app.outside_agents.call_tool(&run, name, arguments).await?))
}
