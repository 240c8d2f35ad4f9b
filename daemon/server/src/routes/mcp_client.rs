//! The MCP servers that Vantage connects to.
//!
//! These routes use POST, because each needs the client's settings and environment.

use std::path::PathBuf;

use axum::Json;
use axum::response::Response;
use futures::StreamExt;
use vantage_config::Settings;
use vantage_mcp_client::{Client, Servers};
use vantage_protocol::{Check, Env, ErrorCode, LoggedOut, McpLoginStep, McpOffer, McpServer, McpServers, Problem};
use vantage_workspace::root_of;

use super::{App, Routes, routes};
use crate::error::Result;
use crate::extract::{Body, Path};
use crate::stream::Events;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_servers))
        .routes(routes!(show_server))
        .routes(routes!(restart_server))
        .routes(routes!(log_in_to_server))
        .routes(routes!(log_out_of_server))
}

struct Caller {
    app: App,
    root: PathBuf,
    settings: Settings,
    env: Env,
}

impl Caller {
    async fn new(app: App, Check { workspace, cwd, setup, env }: Check) -> Result<Self> {
        let folder = workspace.ok_or_else(|| ErrorCode::InvalidRequest.because("Give the `workspace`."))?;
        let root = root_of(&folder, cwd.as_deref())?;
        let settings = app.agent.settings.load(Some(&root), setup).await?;
        Ok(Self { app, root, settings, env: env.unwrap_or_else(Env::current) })
    }

    fn client(&self) -> Client<'_> {
        Client { agent: &self.app.agent, root: &self.root, settings: &self.settings, env: &self.env }
    }

    fn servers(&self) -> &Servers {
        &self.app.mcp_servers
    }

    /// Waits for `work` unless the daemon stops first. A slow server must not delay a shutdown.
    async fn wait<T>(&self, work: impl Future<Output = std::result::Result<T, Problem>>) -> Result<Json<T>> {
        Ok(Json(self.app.agent.lifecycle.unless_stopping(work).await?))
    }
}

/// List a workspace's MCP servers
///
/// No server is started.
#[utoipa::path(post, path = "/v1/mcp", tag = "mcp", request_body = Check,
    responses((status = 200, description = "The servers, each with its state", body = McpServers)))]
async fn list_servers(app: App, Body(check): Body<Check>) -> Result<Json<McpServers>> {
    let caller = Caller::new(app, check).await?;
    Ok(Json(McpServers { items: caller.servers().list(caller.client()).await }))
}

/// List a server's tools, prompts and resources
///
/// Starts the server if it is not running.
#[utoipa::path(post, path = "/v1/mcp/{name}", tag = "mcp", params(("name" = String, Path)), request_body = Check,
    responses((status = 200, description = "The server's current tools, prompts and resources", body = McpOffer)))]
async fn show_server(app: App, Path(name): Path<String>, Body(check): Body<Check>) -> Result<Json<McpOffer>> {
    let caller = Caller::new(app, check).await?;
    caller.wait(caller.servers().offer(caller.client(), &name)).await
}

/// Restart a server
#[utoipa::path(post, path = "/v1/mcp/{name}/restart", tag = "mcp", params(("name" = String, Path)), request_body = Check,
    responses((status = 200, description = "The server is running", body = McpServer)))]
async fn restart_server(app: App, Path(name): Path<String>, Body(check): Body<Check>) -> Result<Json<McpServer>> {
    let caller = Caller::new(app, check).await?;
    caller.wait(caller.servers().restart(caller.client(), &name)).await
}

/// Log in to a server with OAuth
///
/// Closing the connection cancels the login.
#[utoipa::path(post, path = "/v1/mcp/{name}/login", tag = "mcp", params(("name" = String, Path)), request_body = Check,
    responses((status = 200, description = "The steps of the login", body = McpLoginStep, content_type = "text/event-stream")))]
async fn log_in_to_server(app: App, Path(name): Path<String>, Body(check): Body<Check>) -> Result<Response> {
    let caller = Caller::new(app, check).await?;
    let steps = async_stream::stream! {
        for await step in caller.servers().login(caller.client(), &name).take_until(caller.app.agent.lifecycle.until_stopping()) {
            yield step.unwrap_or_else(|error| McpLoginStep::Failed { error });
        }
    };
    Ok(Events::respond((), steps.boxed(), |_| None))
}

/// Forget the login to a server
#[utoipa::path(post, path = "/v1/mcp/{name}/logout", tag = "mcp", params(("name" = String, Path)), request_body = Check,
    responses((status = 200, description = "Vantage has no login for the server any more", body = LoggedOut)))]
async fn log_out_of_server(app: App, Path(name): Path<String>, Body(check): Body<Check>) -> Result<Json<LoggedOut>> {
    let caller = Caller::new(app, check).await?;
    caller.wait(caller.servers().logout(caller.client(), &name)).await
}
