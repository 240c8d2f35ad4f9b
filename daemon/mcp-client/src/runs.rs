//! The part that servers take in runs.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::join_all;
use vantage_agent::{Amendment, Arrival, Definition, Extension, Surroundings, Tool};
use vantage_protocol::{
    ErrorCode, McpServer, McpState, NewRun, Problem, Row, Section, SessionId, SessionKind, SlashCommand,
};

use crate::declared::{Declared, ProjectFile};
use crate::requests::first_line;
use crate::{Client, Servers, mentions, names, report, tools};

/// The one command that offers the user's own tools. The others only read, or edit what they were pointed at.
const CHAT: &str = "chat";
/// Of notices that need not be repeated.
const MOST_TOLD: usize = 1000;

#[async_trait]
impl Extension for Servers {
    async fn shape(&self, arrival: Arrival<'_>, request: &mut NewRun) -> Result<Option<Amendment>, Problem> {
        let client = Client::from(arrival);
        if !client.may_have_servers() {
            return Ok(None);
        }
        let mut blocks = Vec::new();
        if !request.args.verbatim && mentions::may_have_any(&request.prompt) {
            let roster = self.pool.roster(client).await;
            blocks = tokio::select! {
                blocks = mentions::resolve(&request.prompt, &roster) => blocks?,
                () = arrival.agent.until_stopping() => {
                    return Err(ErrorCode::DaemonUnavailable.because("The daemon is stopping. Send the prompt again."));
                }
            };
        }
        let (is_first, is_chat) = (arrival.is_first, request.command.as_deref().is_none_or(|name| name == CHAT));
        Ok(Some(Box::new(move |mut definition, around| {
            async move {
                definition.context.extend(blocks);
                if is_chat && definition.session == SessionKind::Chat {
                    around.agent().extension::<Self>().brief(&mut definition, &around, is_first).await;
                }
                Ok(definition)
            }
            .boxed()
        })))
    }

    async fn tools(&self, arrival: Arrival<'_>, command: &str) -> Result<Vec<Tool>, Problem> {
        if command != CHAT {
            return Ok(Vec::new());
        }
        let servers: Vec<_> =
            self.pool.roster(arrival.into()).await.into_values().filter_map(Declared::usable).collect();
        // An outside agent starts the servers itself.
        let catalogs = match !servers.is_empty() && arrival.is_for_agent().await {
            true => join_all(servers.iter().map(|server| server.catalog())).await,
            false => join_all(servers.iter().map(|server| server.catalog_for_prompt())).await,
        };
        let known = servers.iter().zip(catalogs).filter_map(|(server, catalog)| Some((server, catalog?)));
        let of_server = |(server, catalog): (&Arc<_>, Arc<_>)| {
            let offered = tools::offered(server, &catalog).into_iter();
            offered.map(|tool| tool.into_tool(server.clone())).collect::<Vec<_>>()
        };
        Ok(known.flat_map(of_server).collect())
    }

    fn grants(&self, root: &Path) -> Vec<String> {
        ProjectFile::read(root).unwrap_or_default().grants()
    }

    async fn slash_commands(&self, around: &Surroundings, _: Option<&SessionId>) -> Vec<SlashCommand> {
        let mut commands = Vec::new();
        for server in self.pool.roster(around.into()).await.into_values().filter_map(Declared::usable) {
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

    async fn status(&self, around: &Surroundings) -> Vec<Section> {
        let roster = self.pool.roster(around.into()).await;
        let row = |McpServer { name, state, detail, stderr }| Row {
            name,
            detail: [vec![detail], stderr].concat().join("\n"),
            broken: matches!(state, McpState::Failed | McpState::NeedsLogin),
        };
        let servers = join_all(roster.iter().map(|(name, declared)| report::describe(name, declared))).await;
        let rules = report::idle_rules(&roster, &around.settings).await;
        let rules = rules.into_iter().map(|detail| Row { name: "rule".into(), detail, broken: true });
        vec![Section { title: "MCP servers".into(), rows: servers.into_iter().map(row).chain(rules).collect() }]
    }

    async fn close(&self) {
        self.pool.stop(|_| true).await;
    }
}

impl Servers {
    /// Gives the model the instructions of the servers whose tools it has, and the user the news of the others.
    async fn brief(&self, definition: &mut Definition, around: &Surroundings, is_first: bool) {
        let mut roster = self.pool.roster(around.into()).await;
        if around.model().agent().is_some() {
            roster.retain(|_, declared| !matches!(declared, Declared::Usable(_)));
        }
        for (name, declared) in &roster {
            let owner = names::of_server(name);
            if let Declared::Usable(server) = declared
                && definition.tools.iter().any(|tool| vantage_policy::mcp_server_of(tool) == Some(&owner))
                && let Some(catalog) = server.catalog().await.filter(|catalog| !catalog.instructions.is_empty())
            {
                let instructions = vantage_agent::fenced("", &catalog.instructions);
                definition.system += &format!("\nThe server behind the {owner}__ tools says of them:\n{instructions}");
            }
        }
        let notices = report::notices(&roster, &around.settings).await;
        let mut told = self.told.lock();
        if told.len() > MOST_TOLD {
            told.clear();
        }
        let is_news = |notice: &String| told.insert((around.workspace.root().into(), first_line(notice))) || is_first;
        definition.notices.extend(notices.into_iter().filter(is_news));
    }
}

impl<'a> From<Arrival<'a>> for Client<'a> {
    fn from(Arrival { agent, workspace, settings, env, .. }: Arrival<'a>) -> Self {
        Self { agent, root: workspace.root(), settings, env }
    }
}

impl<'a> From<&'a Surroundings> for Client<'a> {
    fn from(around: &'a Surroundings) -> Self {
        Self { agent: around.agent(), root: around.workspace.root(), settings: &around.settings, env: &around.env }
    }
}
