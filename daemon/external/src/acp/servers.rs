//! The MCP servers that an agent is given: the user's, and `vantage mcp`, which leads back to the run's own tools.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};

use agent_client_protocol::v1::schema::{
    EnvVariable, HttpHeader, McpCapabilities, McpServer, McpServerHttp, McpServerSse, McpServerStdio,
};
use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::oneshot;
use vantage_agent::{Refused, Tool, Turn};
use vantage_mcp_client::{Declaration, Transport, tool_name};
use vantage_model::ToolSpec;
use vantage_policy::MCP_PREFIX;
use vantage_protocol::{ErrorCode, Problem, RunId, ServedTool, ServedTools, ToolAnswer};
use vantage_workspace::process::find_program;

use crate::acp::Agents;
use crate::acp::link::{Inbound, Mailbox};
use crate::acp::quirks::{is_spelling, tool_in};
use crate::acp::site::Site;

pub const OWN_SERVER: &str = "vantage-run";
/// What users call `vantage mcp` when they give it to a guest. Codex drops a server whose name its settings have.
const GUEST_SERVER: &str = "vantage";
/// The built-in tools that do what an agent's own cannot, since they reach the editor or the history.
const BEYOND_AGENTS: [&str; 8] =
    ["read", "edit", "write", "diagnostics", "lsp", "workspace", "show_locations", "history"];
const LOOKING: [&str; 4] = ["read", "diagnostics", "workspace", "history"];
/// What decides where the daemon's socket is.
const LOCATING: [&str; 5] = ["VANTAGE_HOME", "HOME", "XDG_RUNTIME_DIR", "XDG_STATE_HOME", "XDG_DATA_HOME"];

/// The user's.
#[derive(Default, PartialEq)]
pub struct Servers {
    all: Vec<McpServer>,
    /// By their names, with the only tools that may be called.
    tools: BTreeMap<String, Option<Vec<String>>>,
}

/// What `vantage mcp` reaches for one process. An agent lists its tools once, so they are fixed.
#[derive(Default)]
pub struct Desk {
    pub mailbox: Arc<Mailbox>,
    /// The run that started the process.
    run: String,
    tools: Vec<ToolSpec>,
}

#[derive(Default)]
pub struct Desks(Mutex<HashMap<String, Weak<Desk>>>);

impl Servers {
    pub fn new(declarations: &[Declaration], site: &Site) -> Self {
        let headers =
            |all: &BTreeMap<String, String>| all.iter().map(|(name, value)| HttpHeader::new(name, value)).collect();
        let servers = declarations.iter().filter(|declared| ![OWN_SERVER, GUEST_SERVER].contains(&&*declared.name));
        let tools = servers.clone().map(|declared| (declared.name.clone(), declared.tools.clone())).collect();
        let servers = servers.map(|Declaration { name, transport, .. }| match transport {
            Transport::Stdio { command, args, env } => {
                // The protocol asks for an absolute path.
                let path = if command.contains('/') {
                    Some(site.root.join(command))
                } else {
                    find_program(command, &site.env)
                };
                let env = env.iter().map(|(name, value)| EnvVariable::new(name, value)).collect();
                McpServer::Stdio(McpServerStdio::new(name, path.unwrap_or(command.into())).args(args.clone()).env(env))
            }
            Transport::Http { url, headers: all } => {
                McpServer::Http(McpServerHttp::new(name, url.as_str()).headers(headers(all)))
            }
            Transport::Sse { url, headers: all } => {
                McpServer::Sse(McpServerSse::new(name, url.as_str()).headers(headers(all)))
            }
        });
        Self { all: servers.collect(), tools }
    }

    pub fn suited_to(&self, agent: &McpCapabilities, desk: &Desk) -> Vec<McpServer> {
        let is_suited = |server: &&McpServer| match server {
            McpServer::Http(_) => agent.http,
            McpServer::Sse(_) => agent.sse,
            _ => true,
        };
        desk.server().into_iter().chain(self.all.iter().filter(is_suited).cloned()).collect()
    }

    /// If `label` names a tool of one of them: the name that rules know it by, or why it may not be called.
    pub fn recognize(&self, label: &str) -> Option<Result<String, Refused>> {
        // From the end, since a name sorts after any that it starts with.
        let (server, wanted, called) =
            self.tools.iter().rev().find_map(|(server, wanted)| Some((server, wanted, tool_in(label, server)?)))?;
        let tool = match wanted {
            Some(wanted) => wanted.iter().map(String::as_str).find(|tool| is_spelling(called, tool)),
            None => Some(called),
        };
        let unwanted = || Refused::because(&format!("`{called}` is not among the `tools` of the MCP server {server}"));
        Some(tool.map(|tool| tool_name(server, tool)).ok_or_else(unwanted))
    }
}

/// The run's tools, less those that an agent has its own of, and those of the servers that it reaches itself.
pub fn served(turn: &Turn, passes_servers_on: bool) -> Vec<Arc<Tool>> {
    let is_passed_on = |name: &str| passes_servers_on && name.starts_with(MCP_PREFIX);
    let is_served = |tool: &&Arc<Tool>| match turn.common_tool(tool.name()) {
        Some(_) if turn.context.run_context.own_tools().iter().any(|own| Arc::ptr_eq(own, tool)) => {
            !is_passed_on(tool.name())
        }
        Some(_) => BEYOND_AGENTS.contains(&tool.name()),
        None => true,
    };
    turn.tools().iter().filter(is_served).cloned().collect()
}

impl Desk {
    /// It keeps the tools of the `earlier` one, so that commands that take turns in a session share a process.
    pub fn new(run: &RunId, tools: &[Arc<Tool>], earlier: Option<&Self>) -> Self {
        let kept = earlier.into_iter().flat_map(|earlier| &earlier.tools);
        let kept = kept.filter(|old| tools.iter().all(|new| new.name() != old.name));
        let specs = tools.iter().map(|tool| tool.spec()).chain(kept);
        Self { mailbox: Arc::default(), run: run.to_string(), tools: specs.cloned().collect() }
    }

    pub fn has(&self, tools: &[Arc<Tool>]) -> bool {
        tools.iter().all(|tool| self.tools.contains(tool.spec()))
    }

    /// The one of its tools that an agent means by `label`.
    pub fn recognize(&self, label: &str) -> Option<&str> {
        let called = tool_in(label, OWN_SERVER)?;
        self.tools.iter().map(|spec| &*spec.name).find(|tool| *tool == called)
    }

    fn server(&self) -> Option<McpServer> {
        let binary = std::env::current_exe().ok().filter(|_| !self.tools.is_empty())?;
        // Linux says so of a binary that an update has replaced.
        let binary = binary.to_str()?.trim_end_matches(" (deleted)").to_owned();
        // A variable that the daemon lacks is emptied, or the agent's own would lead elsewhere.
        let env = LOCATING.map(|name| EnvVariable::new(name, std::env::var(name).unwrap_or_default()));
        let arguments = ["mcp", "--run", &self.run].map(String::from);
        Some(McpServer::Stdio(McpServerStdio::new(OWN_SERVER, binary).args(arguments.into()).env(env.into())))
    }
}

impl Desks {
    pub fn add(&self, run: &RunId, desk: &Arc<Desk>) {
        let mut desks = self.0.lock();
        desks.retain(|_, desk| desk.strong_count() > 0);
        desks.insert(run.to_string(), Arc::downgrade(desk));
    }

    fn get(&self, run: &str) -> Result<Arc<Desk>, Problem> {
        let missing = || ErrorCode::NotFound.because(format!("No outside agent is at work for the run `{run}`."));
        self.0.lock().get(run).and_then(Weak::upgrade).ok_or_else(missing)
    }
}

impl Agents {
    pub fn tools_of(&self, run: &str) -> Result<ServedTools, Problem> {
        let describe = |spec: &ToolSpec| ServedTool {
            name: spec.name.clone(),
            description: spec.description.clone(),
            parameters: spec.parameters.as_object().cloned().unwrap_or_default(),
            read_only: LOOKING.contains(&&*spec.name),
        };
        Ok(ServedTools { items: self.desks.get(run)?.tools.iter().map(describe).collect() })
    }

    /// The call belongs to the turn that the run's agent is taking now.
    pub async fn call_tool(
        &self,
        run: &str,
        name: String,
        arguments: Map<String, Value>,
    ) -> Result<ToolAnswer, Problem> {
        let (desk, (answer, answered)) = (self.desks.get(run)?, oneshot::channel());
        if desk.tools.iter().all(|spec| spec.name != name) {
            return Err(ErrorCode::NotFound.because(format!("The run has no tool `{name}`.")));
        }
        desk.mailbox.post(Inbound::Tool { name, arguments, answer });
        answered.await.map_err(|_| ErrorCode::Conflict.because("The agent's turn is over."))
    }
}
