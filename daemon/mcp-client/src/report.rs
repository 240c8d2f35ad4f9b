//! Describes the state of servers to the user.

use std::sync::Arc;

use vantage_config::Settings;
use vantage_protocol::{ErrorCode, McpServer, McpState, Problem};

use crate::catalog::Catalog;
use crate::declared::{Declared, FILE};
use crate::server::{Server, ServersByName, State};
use crate::{names, tools};

const UNTRUSTED: &str = "wait for your trust: see :VantageTrust or `vantage trust`";

pub async fn describe(name: &str, declared: &Declared<Arc<Server>>) -> McpServer {
    let (state, detail, stderr) = match declared {
        Declared::Disabled => (McpState::Disabled, "disabled".into(), Vec::new()),
        Declared::Untrusted => (McpState::Untrusted, format!("the servers in {FILE} {UNTRUSTED}"), Vec::new()),
        Declared::Invalid(cause) => (McpState::Failed, format!("cannot be used: {cause}"), Vec::new()),
        Declared::Usable(server) => {
            let offer = server.catalog().await.map(|catalog| summary(server, &catalog)).unwrap_or_default();
            match server.state() {
                State::Idle => (McpState::Idle, format!("starts on first use{offer}"), Vec::new()),
                State::Starting => (McpState::Starting, format!("starting{offer}"), server.connector.stderr()),
                State::Running(_) => (McpState::Running, format!("running{offer}"), server.connector.stderr()),
                State::Failed(failure) if failure.needs_login => (McpState::NeedsLogin, failure.cause, failure.stderr),
                State::Failed(failure) => (McpState::Failed, format!("failed: {}", failure.cause), failure.stderr),
            }
        }
    };
    McpServer { name: name.into(), state, detail, stderr }
}

pub fn usable(name: &str, declared: &Declared<Arc<Server>>) -> Result<Arc<Server>, Problem> {
    match declared {
        Declared::Usable(server) => Ok(server.clone()),
        Declared::Disabled => Err(ErrorCode::InvalidSettings.because(format!("The MCP server {name} is disabled."))),
        Declared::Untrusted => Err(ErrorCode::Forbidden.because(format!("The MCP servers in {FILE} {UNTRUSTED}."))),
        Declared::Invalid(cause) => {
            let what = if name == FILE { FILE.into() } else { format!("The MCP server {name}") };
            Err(ErrorCode::InvalidSettings.because(format!("{what} cannot be used: {cause}.")))
        }
    }
}

/// Returns notices that explain why a chat lacks tools that the user expects.
pub async fn notices(servers_by_name: &ServersByName, settings: &Settings) -> Vec<String> {
    let mut notices = Vec::new();
    for (name, declared) in servers_by_name.iter().filter(|(_, declared)| !matches!(declared, Declared::Disabled)) {
        let notice = match usable(name, declared) {
            Err(problem) => problem.detail,
            Ok(server) => match (server.catalog().await, server.state()) {
                (_, State::Failed(failure)) => server.problem(&failure).detail,
                (None, _) => {
                    let stderr: String = server.connector.stderr().iter().map(|line| format!("\n{line}")).collect();
                    format!("The MCP server {name} is still starting, so this prompt goes without its tools.{stderr}")
                }
                (Some(_), _) => continue,
            },
        };
        if !notices.contains(&notice) {
            notices.push(notice);
        }
    }
    notices.extend(unmatched_rules(servers_by_name, settings).await);
    notices
}

/// Returns a warning for each rule that restricts a tool which its server does not have. Such a rule is not an error,
/// because a server's tools can change at any time.
pub async fn unmatched_rules(servers_by_name: &ServersByName, settings: &Settings) -> Vec<String> {
    let mut remarks = Vec::new();
    for set in &settings.rules {
        for tool in set.permission.deny.keys().chain(set.permission.ask.keys()).chain(set.risk.keys()) {
            let Some(owner) = vantage_policy::mcp_server_of(tool) else { continue };
            let declared = servers_by_name.iter().find(|(name, _)| names::of_server(name) == owner);
            if let Some((name, Declared::Usable(server))) = declared
                && let Some(catalog) = server.catalog().await
                && tools::offered(server, &catalog).iter().all(|offered| offered.name != *tool)
            {
                let source = &set.source;
                remarks
                    .push(format!("The rule on {tool} in {source} names no tool. See `vantage servers show {name}`."));
            }
        }
    }
    remarks
}

fn summary(server: &Server, catalog: &Catalog) -> String {
    let count = |count: usize, thing: &str| match count {
        0 => String::new(),
        1 => format!(", 1 {thing}"),
        _ => format!(", {count} {thing}s"),
    };
    let wanted = server.connector.declaration.tools.as_ref();
    let tools = catalog.tools.iter().filter(|tool| wanted.is_none_or(|wanted| wanted.contains(&tool.name))).count();
    let resources = if catalog.has_resources { ", resources" } else { "" };
    format!("{}{}{resources}", count(tools, "tool"), count(catalog.prompts.len(), "prompt"))
}
