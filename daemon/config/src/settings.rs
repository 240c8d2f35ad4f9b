//! The top level of the settings schema. Every layer of settings uses this schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_protocol::Runtime;

use crate::{
    AcpSettings, AdjacentSettings, AgentContextSettings, AgentRuntime, AuthSettings, CommandTool, ContextSettings,
    DefaultActions, ForgeSettings, HistorySettings, Hooks, McpSettings, ModelSettings, Options, Permission, Preset,
    Privacy, Provider, ReviewSettings, RiskRule, RuleSet, SessionOutputSettings, ShellSettings, TaskSettings,
    ToolGroup, WebSearch, WorktreeSettings,
};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The model to use: `provider/model`, or a preset's name.
    pub model: Option<String>,
    /// The model for side tasks, such as titles and summaries.
    pub fast_model: Option<String>,
    /// The model for plan mode.
    pub plan_model: Option<String>,
    /// The model that lets history be searched by meaning. The text of your conversations is sent to its provider.
    pub embedding_model: Option<String>,
    /// Providers by name: your own, or changes to the built-in ones.
    pub providers: BTreeMap<String, Provider>,
    /// Settings for individual models, by `provider/model`.
    pub models: BTreeMap<String, ModelSettings>,
    /// The URL that a refresh downloads the model catalogue from.
    pub catalog_url: Option<String>,
    /// Presets, and the agent runtime.
    pub agent: AgentSettings,
    /// The completion runtime: one call, with no tools.
    pub completion: CompletionSettings,
    /// Settings for individual commands, such as `explain`, `edit` or `annotate`.
    pub commands: BTreeMap<String, CommandSettings>,
    /// The action that a prompt runs if it names none.
    pub action: DefaultActions,
    pub context: ContextSettings,
    /// Sub-agents.
    pub tasks: TaskSettings,
    /// The private copies of a workspace in which conversations can work.
    pub worktrees: WorktreeSettings,
    /// MCP servers, by name.
    pub mcp: BTreeMap<String, McpSettings>,
    /// Agents that speak ACP, by name.
    pub acp: BTreeMap<String, AcpSettings>,
    /// Prompt history, which lets you recall earlier prompts in an editor.
    pub history: HistorySettings,
    pub agent_context: AgentContextSettings,
    pub review: ReviewSettings,
    /// Gitea and Forgejo servers, by any name. GitHub needs no entry.
    pub forges: BTreeMap<String, ForgeSettings>,
    /// Continue the run after a tool call is denied without a reason. By default the run ends.
    pub auto_continue: bool,
    /// Renaming and removing files.
    pub file_ops: FileOps,
    /// Commands that a model runs.
    pub shell: ShellSettings,
    /// Turns on the tool `web_search`.
    pub web_search: Option<WebSearch>,
    /// Your own tools, by name.
    pub tools: BTreeMap<String, CommandTool>,
    pub tool_groups: BTreeMap<String, ToolGroup>,
    /// A program and its arguments. It runs when a run ends or waits for you while no editor is connected. A title and
    /// a message are appended to the arguments.
    pub notify_command: Vec<String>,
    /// Your commands that run at fixed points of a run, by event. The hooks of all layers run.
    #[serde(deserialize_with = "crate::hooks::read_hooks")]
    #[schemars(with = "BTreeMap<String, Vec<crate::hooks::HookEntry>>")]
    pub hooks: Hooks,
    /// The project has hooks that are left out of `hooks`, since they wait for trust.
    #[serde(skip)]
    pub has_untrusted_hooks: bool,
    pub spending: Spending,
    /// Rules that deny, ask about or allow tool calls. The rules of all layers apply.
    pub(crate) permission: Permission,
    /// How risky tool calls are, by tool.
    pub(crate) risk: BTreeMap<String, RiskRule>,
    /// Limits which providers may get which files. The rules of all layers apply.
    pub(crate) privacy: Vec<Privacy>,
    /// The `permission`, `risk` and `privacy` rules of each layer.
    #[serde(skip)]
    pub rules: Vec<RuleSet>,
}

impl Settings {
    /// Returns the name and the value of each setting that could hold a credential.
    pub fn possible_credentials(&self) -> impl Iterator<Item = (&str, &str)> {
        let keys = self.agent.models.iter().filter_map(|preset| Some(("apiKey", preset.api_key.as_ref()?)));
        let headers = self.providers.values().flat_map(|provider| &provider.headers);
        let of_providers = headers.map(|(name, value)| (name.as_str(), value)).chain(keys);
        let of_servers = self.mcp.values().flat_map(|server| server.env.iter().chain(&server.headers));
        let of_programs = of_servers.chain(self.acp.values().flat_map(|agent| &agent.env));
        let of_providers = of_providers.map(|(name, value)| (name, secrecy::ExposeSecret::expose_secret(value)));
        of_providers.chain(of_programs.map(|(name, value)| (name.as_str(), value.as_str())))
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    /// Presets: named models with their options.
    pub models: Vec<Preset>,
    /// Another name for the top-level `model` of the same layer.
    pub default_model: Option<String>,
    pub auth: AuthSettings,
    pub runtime: AgentRuntime,
    pub adjacent: AdjacentSettings,
    pub session_output: SessionOutputSettings,
    /// Options for requests, such as `reasoning`. The completion runtime has its own.
    pub options: Options,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CompletionSettings {
    /// Options for the completion runtime's requests.
    pub options: Options,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CommandSettings {
    /// The runtime of `explain`, `question`, `edit` or `annotate`. `agent` by default.
    pub runtime: Option<Runtime>,
    /// Overrides `agent.options` when the command uses the agent runtime.
    pub options: Options,
    /// For `edit`: the most lines that a file can have for the completion runtime to send all of it. 2000 by default.
    pub max_file_lines: Option<usize>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FileOps {
    /// Move removed files to Vantage's trash folder. If this is off, only undo can bring them back.
    pub trash: bool,
    /// Create any missing folders when a file is renamed.
    pub create_dirs_on_rename: bool,
    /// Deny renaming and removing outside the workspace, instead of asking.
    pub restrict_to_project_root: bool,
}

impl Default for FileOps {
    fn default() -> Self {
        Self { trash: true, create_dirs_on_rename: true, restrict_to_project_root: true }
    }
}

/// Spending caps in US dollars. Reaching a cap stops a run before its next request to the model.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Spending {
    /// The cap for one prompt, including its sub-agents. Several attempts at one prompt share it.
    pub per_run: Option<f64>,
    /// The cap for one day, counted from midnight in local time.
    pub per_day: Option<f64>,
}
