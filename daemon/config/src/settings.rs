//! The top of the settings schema, which serves every layer.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_protocol::Runtime;

use crate::{
    AcpSettings, AdjacentSettings, AgentContextSettings, AgentRuntime, AuthSettings, CommandTool, ContextSettings,
    DefaultActions, HistorySettings, McpSettings, ModelSettings, Options, Permission, Preset, Privacy, Provider,
    RiskRule, RuleSet, SessionOutputSettings, ShellSettings, TaskSettings, ToolGroup, WebSearch,
};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// `provider/model`, or a preset's name.
    pub model: Option<String>,
    /// For side tasks such as titles and summaries.
    pub fast_model: Option<String>,
    /// For plan mode.
    pub plan_model: Option<String>,
    /// Has history searched by meaning too. The text of conversations goes to its provider.
    pub embedding_model: Option<String>,
    /// Providers by name: your own, or changes to the built-in ones.
    pub providers: BTreeMap<String, Provider>,
    /// By `provider/model`.
    pub models: BTreeMap<String, ModelSettings>,
    /// Where a refresh gets the catalogue.
    pub catalog_url: Option<String>,
    /// Presets, and the agent runtime.
    pub agent: AgentSettings,
    /// The completion runtime: one call, with no tools.
    pub completion: CompletionSettings,
    /// By command, such as `explain`, `edit` or `annotate`.
    pub commands: BTreeMap<String, CommandSettings>,
    /// The action that a prompt runs if it names none.
    pub action: DefaultActions,
    pub context: ContextSettings,
    /// Sub-agents.
    pub tasks: TaskSettings,
    /// MCP servers, by name.
    pub mcp: BTreeMap<String, McpSettings>,
    /// Agents that speak ACP, by name.
    pub acp: BTreeMap<String, AcpSettings>,
    /// The prompts that editors offer again.
    pub history: HistorySettings,
    pub agent_context: AgentContextSettings,
    /// Go on after a tool call is denied with no reason, instead of ending the run.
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
    /// A program and its arguments, run when a run ends or waits while no editor is connected. A title and a message
    /// are added to the arguments.
    pub notify_command: Vec<String>,
    pub spending: Spending,
    /// Rules that deny, ask about or allow tool calls. Those of all layers hold.
    pub(crate) permission: Permission,
    /// How risky tool calls are, by tool.
    pub(crate) risk: BTreeMap<String, RiskRule>,
    /// Where code may go. The rules of all layers hold.
    pub(crate) privacy: Vec<Privacy>,
    /// The three fields above, layer by layer.
    #[serde(skip)]
    pub rules: Vec<RuleSet>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    /// Presets.
    pub models: Vec<Preset>,
    /// Another way to write `model`, within its layer.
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
    /// Options for its requests.
    pub options: Options,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CommandSettings {
    /// For `explain`, `question`, `edit` and `annotate`. `agent` by default.
    pub runtime: Option<Runtime>,
    /// Laid over `agent.options`, in the agent runtime.
    pub options: Options,
    /// For `edit`: the longest file that the completion runtime takes whole. 2000 by default.
    pub max_file_lines: Option<usize>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FileOps {
    /// Move removed files to Vantage's trash folder. Without it, only undo brings them back.
    pub trash: bool,
    /// Make the folders that a renamed file needs.
    pub create_dirs_on_rename: bool,
    /// Deny renaming and removing outside the workspace, instead of asking.
    pub restrict_to_project_root: bool,
}

impl Default for FileOps {
    fn default() -> Self {
        Self { trash: true, create_dirs_on_rename: true, restrict_to_project_root: true }
    }
}

/// Caps in US dollars. One that is reached stops a run before its next call to the model.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Spending {
    /// For one prompt, with its sub-agents.
    pub per_run: Option<f64>,
    /// From midnight, local time.
    pub per_day: Option<f64>,
}
