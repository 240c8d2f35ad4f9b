//! The user's commands for servers: list, show, restart, log in and log out.

use futures::Stream;
use futures::future::join_all;
use vantage_protocol::{ErrorCode, LoggedOut, McpItem, McpLoginStep, McpOffer, McpServer, Problem};

use crate::declared::Declared;
use crate::error::ServerError;
use crate::oauth::{Login, TokenStore};
use crate::requests::first_line;
use crate::server::Server;
use crate::{Client, Servers, report, tools};

impl Servers {
    /// Lists the servers and their states. No server is started.
    pub async fn list(&self, client: Client<'_>) -> Vec<McpServer> {
        join_all(
            self.pool.servers_by_name(client).await.iter().map(|(name, declared)| report::describe(name, declared)),
        )
        .await
    }

    /// Lists a server's tools, prompts and resources. Starts the server if necessary.
    pub async fn offer(&self, client: Client<'_>, name: &str) -> Result<McpOffer, Problem> {
        let server = self.pool.named(client, name).await?;
        let catalog = server.live_catalog().await?;
        let item = |name, description: &str| McpItem { name, description: first_line(description) };
        let resources = if catalog.has_resources { server.resources().await? } else { Vec::new() };
        Ok(McpOffer {
            tools: tools::offered(&server, &catalog)
                .into_iter()
                .map(|tool| item(tool.name, &tool.description))
                .collect(),
            prompts: catalog
                .prompts
                .iter()
                .map(|entry| item(format!("/{name}:{}", entry.usage()), &entry.description))
                .collect(),
            resources: resources
                .iter()
                .map(|found| item(format!("@{name}:{}", found.name), &found.description))
                .collect(),
        })
    }

    /// Stops the server for every client in the workspace, and starts it again for this client.
    pub async fn restart(&self, client: Client<'_>, name: &str) -> Result<McpServer, Problem> {
        let server = self.pool.named(client, name).await?;
        self.pool.stop(|other| other.root == client.root && other.declaration.name == name).await;
        server.live_catalog().await?;
        Ok(report::describe(name, &Declared::Usable(server)).await)
    }

    /// Logs in to a server and streams the steps. Dropping the stream cancels the login.
    pub fn login<'a>(
        &'a self,
        client: Client<'a>,
        name: &'a str,
    ) -> impl Stream<Item = Result<McpLoginStep, Problem>> + 'a {
        async_stream::try_stream! {
            let server = self.pool.named(client, name).await?;
            let failed = |error: ServerError| {
                let cause = server.connector.secrets.quote(&error.to_string());
                ErrorCode::KeyRefused.because(format!("The login to {name} failed: {cause}."))
            };
            let login = Login::begin(token_store(&server)?, &server.connector.declaration.oauth).await.map_err(failed)?;
            yield McpLoginStep::Open { url: login.url.to_string() };
            login.finish().await.map_err(failed)?;
            self.stop_servers_with_same_url(&server).await;
            server.live_catalog().await?;
            yield McpLoginStep::Done { message: format!("Logged in to {name}.") };
        }
    }

    pub async fn logout(&self, client: Client<'_>, name: &str) -> Result<LoggedOut, Problem> {
        let server = self.pool.named(client, name).await?;
        let token_store = token_store(&server)?;
        self.stop_servers_with_same_url(&server).await;
        let removed = token_store.forget().await.map_err(|error| ErrorCode::Storage.because(error.to_string()))?;
        let outcome = if removed { "Logged out of" } else { "No login was stored for" };
        Ok(LoggedOut { removed, message: format!("{outcome} {name}.") })
    }

    /// Stops every server with the same URL, because all workspaces share the login for a URL.
    async fn stop_servers_with_same_url(&self, server: &Server) {
        let url = server.connector.declaration.address().map(|(url, _)| url);
        self.pool.stop(|other| other.declaration.address().map(|(url, _)| url) == url).await;
    }
}

fn token_store(server: &Server) -> Result<TokenStore, Problem> {
    server.connector.token_store().ok_or_else(|| {
        let detail = format!("{} takes no login. Only a `url` with no `Authorization` header does.", server.name());
        ErrorCode::InvalidRequest.because(detail)
    })
}
