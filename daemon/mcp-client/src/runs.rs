//! Adds the servers' tools, prompts and instructions to runs.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::{join_all, ready};
use vantage_agent::{
    Contribution, DefinitionPatch, Extension, IncomingRequest, PendingRun, Preprocessor, RunContext, Tool, ToolSource,
};
use vantage_protocol::{McpServer, McpState, NewRun, Problem, Row, Section, SessionId, SlashCommand};

use crate::declared::{Declared, ProjectFile};
use crate::requests::first_line;
use crate::{Client, Servers, mentions, names, report, tools};

/// How many shown notices are remembered.
const MAX_SHOWN_NOTICES: usize = 1000;

#[async_trait]
impl Preprocessor for Servers {
    async fn preprocess(
        &self,
        incoming: IncomingRequest<'_>,
        request: &mut NewRun,
    ) -> Result<Option<DefinitionPatch>, Problem> {
        let client = Client::from(incoming);
        if request.args.verbatim || !mentions::may_have_any(&request.prompt) || !client.may_have_servers() {
            return Ok(None);
        }
        let servers_by_name = self.pool.servers_by_name(client).await;
        let blocks =
            incoming.agent.lifecycle.unless_stopping(mentions::resolve(&request.prompt, &servers_by_name)).await?;
        Ok(Some(Box::new(move |mut definition, _| {
            definition.context.extend(blocks);
            ready(Ok(definition)).boxed()
        })))
    }
}

#[async_trait]
impl ToolSource for Servers {
    async fn tools(&self, incoming: IncomingRequest<'_>) -> Vec<Tool> {
        let servers: Vec<_> =
            self.pool.servers_by_name(incoming.into()).await.into_values().filter_map(Declared::usable).collect();
        // An outside agent starts the servers itself.
        let catalogs = match !servers.is_empty() && incoming.is_for_outside_agent().await {
            true => join_all(servers.iter().map(|server| server.catalog())).await,
            false => join_all(servers.iter().map(|server| server.catalog_for_prompt())).await,
        };
        let known = servers.iter().zip(catalogs).filter_map(|(server, catalog)| Some((server, catalog?)));
        let of_server = |(server, catalog): (&Arc<_>, Arc<_>)| {
            let offered = tools::offered(server, &catalog).into_iter();
            offered.map(|tool| tool.into_tool(server.clone())).collect::<Vec<_>>()
        };
        known.flat_map(of_server).collect()
    }
}

#[async_trait]
impl Extension for Servers {
    async fn contribute(&self, run: PendingRun<'_>) -> Result<Contribution, Problem> {
        if !run.command.offers_user_tools || !Client::from(run.run_context).may_have_servers() {
            return Ok(Contribution::default());
        }
        Ok(self.instructions_and_notices(run).await)
    }

    fn grants(&self, root: &Path) -> Vec<String> {
        ProjectFile::read(root).unwrap_or_default().grants()
    }

    async fn slash_commands(&self, run_context: &RunContext, _: Option<&SessionId>) -> Vec<SlashCommand> {
        let mut commands = Vec::new();
        for server in self.pool.servers_by_name(run_context.into()).await.into_values().filter_map(Declared::usable) {
            for prompt in &server.catalog().await.unwrap_or_default().prompts {
                let arguments = prompt.usage().split_off(prompt.name.len());
                let about = [arguments.trim(), &first_line(&prompt.description)].join("  ");
                commands.push(SlashCommand {
                    name: format!("{}:{}", server.name(), prompt.name),
                    description: about.trim().into(),
                });
            }
        }
        commands
    }

    async fn status(&self, run_context: &RunContext) -> Vec<Section> {
        let servers_by_name = self.pool.servers_by_name(run_context.into()).await;
        let row = |McpServer { name, state, detail, stderr }| Row {
            name,
            detail: [vec![detail], stderr].concat().join("\n"),
            broken: matches!(state, McpState::Failed | McpState::NeedsLogin),
        };
        let servers = join_all(servers_by_name.iter().map(|(name, declared)| report::describe(name, declared))).await;
        let rules = report::unmatched_rules(&servers_by_name, &run_context.settings).await;
        let rules = rules.into_iter().map(|detail| Row { name: "rule".into(), detail, broken: true });
        vec![Section { title: "MCP servers".into(), rows: servers.into_iter().map(row).chain(rules).collect() }]
    }

    async fn close(&self) {
        self.pool.stop(|_| true).await;
    }
}

impl Servers {
    /// Returns the servers' instructions for the model, and notices about unavailable servers for the user.
    async fn instructions_and_notices(&self, run: PendingRun<'_>) -> Contribution {
        let PendingRun { definition, run_context, is_first, .. } = run;
        let mut system = String::new();
        let mut servers_by_name = self.pool.servers_by_name(run_context.into()).await;
        if run_context.model().agent().is_some() {
            servers_by_name.retain(|_, declared| !matches!(declared, Declared::Usable(_)));
        }
        for (name, declared) in &servers_by_name {
            let owner = names::of_server(name);
            if let Declared::Usable(server) = declared
                && definition.tools.iter().any(|tool| vantage_policy::mcp_server_of(tool) == Some(&owner))
                && let Some(catalog) = server.catalog().await.filter(|catalog| !catalog.instructions.is_empty())
            {
                let instructions = vantage_agent::fenced("", &catalog.instructions);
                system += &format!("\nThe server behind the {owner}__ tools says of them:\n{instructions}");
            }
        }
        let notices = report::notices(&servers_by_name, &run_context.settings).await;
        let mut shown_notices = self.shown_notices.lock();
        if shown_notices.len() > MAX_SHOWN_NOTICES {
            shown_notices.clear();
        }
        let is_new = |notice: &String| {
            shown_notices.insert((run_context.workspace.root().into(), first_line(notice))) || is_first
        };
        Contribution { system, notices: notices.into_iter().filter(is_new).collect(), ..Contribution::default() }
    }
}

impl<'a> From<IncomingRequest<'a>> for Client<'a> {
    fn from(IncomingRequest { agent, workspace, settings, env, .. }: IncomingRequest<'a>) -> Self {
        Self { agent, root: workspace.root(), settings, env }
    }
}

impl<'a> From<&'a RunContext> for Client<'a> {
    fn from(run_context: &'a RunContext) -> Self {
        Self {
            agent: run_context.agent(),
            root: run_context.workspace.root(),
            settings: &run_context.settings,
            env: &run_context.env,
        }
    }
}
