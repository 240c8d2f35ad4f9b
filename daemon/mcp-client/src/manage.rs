//! What the user does with servers, apart from prompts.

use futures::Stream;
use futures::future::join_all;
use vantage_protocol::{ErrorCode, LoggedOut, McpItem, McpLoginStep, McpOffer, McpServer, Problem};

use crate::declared::Declared;
use crate::fault::Fault;
use crate::oauth::{Login, Vault};
use crate::requests::first_line;
use crate::server::Server;
use crate::{Client, Servers, report, tools};

impl Servers {
    /// It starts none.
    pub async fn list(&self, client: Client<'_>) -> Vec<McpServer> {
        join_all(self.pool.roster(client).await.iter().map(|(name, declared)| report::describe(name, declared))).await
    }

    /// Starts it if need be.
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

    /// Stops it for every client in the workspace, and starts it for this one.
    pub async fn restart(&self, client: Client<'_>, name: &str) -> Result<McpServer, Problem> {
        let server = self.pool.named(client, name).await?;
        self.pool.stop(|other| other.root == client.root && other.declaration.name == name).await;
        server.live_catalog().await?;
        Ok(report::describe(name, &Declared::Usable(server)).await)
    }

    /// Dropping the stream gives up.
    pub fn login<'a>(
        &'a self,
        client: Client<'a>,
        name: &'a str,
    ) -> impl Stream<Item = Result<McpLoginStep, Problem>> + 'a {
        async_stream::try_stream! {
            let server = self.pool.named(client, name).await?;
            let failed = |fault: Fault| {
                let cause = server.dialer.secrets.quote(&fault.to_string());
                ErrorCode::KeyRefused.because(format!("The login to {name} failed: {cause}."))
            };
            let login = Login::begin(vault(&server)?, &server.dialer.declaration.oauth).await.map_err(failed)?;
            yield McpLoginStep::Open { url: login.url.to_string() };
            login.finish().await.map_err(failed)?;
            self.hang_up_on(&server).await;
            server.live_catalog().await?;
            yield McpLoginStep::Done { message: format!("Logged in to {name}.") };
        }
    }

    pub async fn logout(&self, client: Client<'_>, name: &str) -> Result<LoggedOut, Problem> {
        let server = self.pool.named(client, name).await?;
        let vault = vault(&server)?;
        self.hang_up_on(&server).await;
        let removed = vault.forget().await.map_err(|error| ErrorCode::Storage.because(error.to_string()))?;
        let outcome = if removed { "Logged out of" } else { "No login was stored for" };
        Ok(LoggedOut { removed, message: format!("{outcome} {name}.") })
    }

    /// A login is to an address, in all workspaces.
    async fn hang_up_on(&self, server: &Server) {
        let url = server.dialer.declaration.address().map(|(url, _)| url);
        self.pool.stop(|other| other.declaration.address().map(|(url, _)| url) == url).await;
    }
}

fn vault(server: &Server) -> Result<Vault, Problem> {
    server.dialer.vault().ok_or_else(|| {
        let detail = format!("{} takes no login. Only a `url` with no `Authorization` header does.", server.name());
        ErrorCode::InvalidRequest.because(detail)
    })
}
