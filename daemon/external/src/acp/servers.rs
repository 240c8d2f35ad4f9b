//! The MCP servers that an agent is given: the user's servers, and `vantage mcp`, which serves the run's own tools.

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
use crate::acp::launch::LaunchSpec;
use crate::acp::mailbox::{Inbound, Mailbox};
use crate::acp::workarounds::{matches_name, tool_in};

pub const OWN_SERVER: &str = "vantage-run";
/// The name under which users usually configure `vantage mcp` in an agent. `OWN_SERVER` must differ, because Codex
/// ignores a server whose name is already in its settings.
const GUEST_SERVER: &str = "vantage";
/// The built-in tools that an agent's own tools cannot replace, because they use the editor or the history.
const ALWAYS_SERVED_TOOLS: [&str; 8] =
    ["read", "edit", "write", "diagnostics", "lsp", "workspace", "show_locations", "history"];
const READ_ONLY_TOOLS: [&str; 4] = ["read", "diagnostics", "workspace", "history"];
/// The environment variables that determine the path of the daemon's socket.
const SOCKET_PATH_VARIABLES: [&str; 5] = ["VANTAGE_HOME", "HOME", "XDG_RUNTIME_DIR", "XDG_STATE_HOME", "XDG_DATA_HOME"];

/// The user's MCP servers, in the form that is passed to an agent.
#[derive(Default, PartialEq)]
pub struct Servers {
    all: Vec<McpServer>,
    /// Maps each server's name to its allowed tools. `None` allows all tools.
    tools: BTreeMap<String, Option<Vec<String>>>,
}

/// The tools that `vantage mcp` serves to one agent process. The list is fixed, because an agent reads it only once.
#[derive(Default)]
pub struct ToolBridge {
    pub mailbox: Arc<Mailbox>,
    /// The run that started the process.
    run: String,
    tools: Vec<ToolSpec>,
}

#[derive(Default)]
pub struct ToolBridges(Mutex<HashMap<String, Weak<ToolBridge>>>);

impl Servers {
    pub fn new(declarations: &[Declaration], launch: &LaunchSpec) -> Self {
        let headers =
            |all: &BTreeMap<String, String>| all.iter().map(|(name, value)| HttpHeader::new(name, value)).collect();
        let servers = declarations.iter().filter(|declared| ![OWN_SERVER, GUEST_SERVER].contains(&&*declared.name));
        let tools = servers.clone().map(|declared| (declared.name.clone(), declared.tools.clone())).collect();
        let servers = servers.map(|Declaration { name, transport, .. }| match transport {
            Transport::Stdio { command, args, env } => {
                // The protocol asks for an absolute path.
                let path = if command.contains('/') {
                    Some(launch.root.join(command))
                } else {
                    find_program(command, &launch.env)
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

    pub fn supported_by(&self, agent: &McpCapabilities, bridge: &ToolBridge) -> Vec<McpServer> {
        let is_supported = |server: &&McpServer| match server {
            McpServer::Http(_) => agent.http,
            McpServer::Sse(_) => agent.sse,
            _ => true,
        };
        bridge.server().into_iter().chain(self.all.iter().filter(is_supported).cloned()).collect()
    }

    /// Returns `None` unless `label` names a tool of one of these servers. Otherwise returns the name that permission
    /// rules use for the tool, or the reason why the tool is not allowed.
    pub fn recognize(&self, label: &str) -> Option<Result<String, Refused>> {
        // Search in reverse order, so that the longest matching server name wins.
        let (server, wanted, called) =
            self.tools.iter().rev().find_map(|(server, wanted)| Some((server, wanted, tool_in(label, server)?)))?;
        let tool = match wanted {
            Some(wanted) => wanted.iter().map(String::as_str).find(|tool| matches_name(called, tool)),
            None => Some(called),
        };
        let unwanted = || Refused::because(&format!("`{called}` is not among the `tools` of the MCP server {server}"));
        Some(tool.map(|tool| tool_name(server, tool)).ok_or_else(unwanted))
    }
}

/// Returns the run's tools that `vantage mcp` should serve. Leaves out the tools that agents have their own version of,
/// and the tools of MCP servers that the agent connects to directly.
pub fn served(turn: &Turn, passes_servers_on: bool) -> Vec<Arc<Tool>> {
    let is_passed_on = |name: &str| passes_servers_on && name.starts_with(MCP_PREFIX);
    let is_served = |tool: &&Arc<Tool>| match turn.common_tool(tool.name()) {
        Some(_) if turn.context.run_context.user_tools().iter().any(|own| Arc::ptr_eq(own, tool)) => {
            !is_passed_on(tool.name())
        }
        Some(_) => ALWAYS_SERVED_TOOLS.contains(&tool.name()),
        None => true,
    };
    turn.tools().iter().filter(is_served).cloned().collect()
}

impl ToolBridge {
    /// The new bridge keeps the tools of the `earlier` bridge. Commands that alternate in a session can then share one
    /// agent process.
    pub fn new(run: &RunId, tools: &[Arc<Tool>], earlier: Option<&Self>) -> Self {
        let kept = earlier.into_iter().flat_map(|earlier| &earlier.tools);
        let kept = kept.filter(|old| tools.iter().all(|new| new.name() != old.name));
        let specs = tools.iter().map(|tool| tool.spec()).chain(kept);
        Self { mailbox: Arc::default(), run: run.to_string(), tools: specs.cloned().collect() }
    }

    pub fn has(&self, tools: &[Arc<Tool>]) -> bool {
        tools.iter().all(|tool| self.tools.contains(tool.spec()))
    }

    /// Returns the name of the served tool that `label` refers to, if any.
    pub fn recognize(&self, label: &str) -> Option<&str> {
        let called = tool_in(label, OWN_SERVER)?;
        self.tools.iter().map(|spec| &*spec.name).find(|tool| *tool == called)
    }

    fn server(&self) -> Option<McpServer> {
        let binary = std::env::current_exe().ok().filter(|_| !self.tools.is_empty())?;
        // Linux adds this suffix to the path of a binary that an update has replaced.
        let binary = binary.to_str()?.trim_end_matches(" (deleted)").to_owned();
        // Pass unset variables as empty. Otherwise the agent's own values could point to another daemon.
        let env = SOCKET_PATH_VARIABLES.map(|name| EnvVariable::new(name, std::env::var(name).unwrap_or_default()));
        let arguments = ["mcp", "--run", &self.run].map(String::from);
        Some(McpServer::Stdio(McpServerStdio::new(OWN_SERVER, binary).args(arguments.into()).env(env.into())))
    }
}

impl ToolBridges {
    pub fn add(&self, run: &RunId, bridge: &Arc<ToolBridge>) {
        let mut bridges = self.0.lock();
        bridges.retain(|_, bridge| bridge.strong_count() > 0);
        bridges.insert(run.to_string(), Arc::downgrade(bridge));
    }

    fn get(&self, run: &str) -> Result<Arc<ToolBridge>, Problem> {
        let missing = || ErrorCode::NotFound.because(format!("No outside agent is running for the run `{run}`."));
        self.0.lock().get(run).and_then(Weak::upgrade).ok_or_else(missing)
    }
}

impl Agents {
    pub fn tools_of(&self, run: &str) -> Result<ServedTools, Problem> {
        let describe = |spec: &ToolSpec| ServedTool {
            name: spec.name.clone(),
            description: spec.description.clone(),
            parameters: spec.parameters.as_object().cloned().unwrap_or_default(),
            read_only: READ_ONLY_TOOLS.contains(&&*spec.name),
        };
        Ok(ServedTools { items: self.bridges.get(run)?.tools.iter().map(describe).collect() })
    }

    /// Calls a tool as part of the current turn of the run's agent.
    pub async fn call_tool(
        &self,
        run: &str,
        name: String,
        arguments: Map<String, Value>,
    ) -> Result<ToolAnswer, Problem> {
        let bridge = self.bridges.get(run)?;
        let (answer, answered) = oneshot::channel();
        if bridge.tools.iter().all(|spec| spec.name != name) {
            return Err(ErrorCode::NotFound.because(format!("The run has no tool `{name}`.")));
        }
        bridge.mailbox.post(Inbound::Tool { name, arguments, answer });
        answered.await.map_err(|_| ErrorCode::Conflict.because("The agent's turn is over."))
    }
}
