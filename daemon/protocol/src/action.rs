//! Actions: named prompts that users define in files or in their editor.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use crate::{Check, Row, SlashCommand, parse};

/// An action file's front matter has the same fields.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Action {
    /// The action's name, without the leading slash.
    pub name: String,
    pub description: String,
    pub mode: ActionMode,
    /// Replaces the mode's system prompt.
    pub system: Vec<Instruction>,
    /// The instructions that are sent with the prompt. The default is `current_context`.
    pub instructions: Option<Vec<Instruction>>,
    /// Steps make the action a workflow. The first step is sent together with the instructions.
    pub steps: Vec<Step>,
    pub model: Option<String>,
    pub temperature: Option<f64>,
    /// Replaces the mode's list of tools.
    pub tools: Option<Vec<String>>,
    /// Runs the action in the approval mode `auto`.
    pub ignore_tool_confirm: bool,
    pub input: ActionInput,
    /// The action requires selected lines, an attachment or piped text.
    pub range: bool,
    /// Whether the action can be run. The default is true.
    pub enabled: Option<bool>,
    /// For editors: the text objects, such as `@function.outer`, to use when nothing is selected.
    pub capture: Vec<String>,
    /// For editors: limits the action to these filetypes.
    pub filetypes: Vec<String>,
    pub insert: Insertion,
}

/// Where the answer goes. Without a `code` context, `insert` and `diff` only return their text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ActionMode {
    #[default]
    Chat,
    /// The answer is inserted into the code.
    Insert,
    /// The answer replaces the selected lines.
    Diff,
    /// The answer appears only in the run's result.
    Hidden,
}

/// How an action treats the text that follows its name.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ActionInput {
    #[default]
    Optional,
    #[serde(alias = "require")]
    Required,
    Ignore,
}

/// One instruction of an action. It can also be a string: a single word is read as a `name`, and longer text as a
/// `content`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged, try_from = "Value")]
pub enum Instruction {
    Named(NamedInstruction),
    Written(WrittenInstruction),
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedInstruction {
    pub name: InstructionName,
    /// Whether `current_context` and `current_buffer` include line numbers. The default is true.
    pub show_line_numbers: Option<bool>,
    /// Whether `current_buffer` marks the cursor's position.
    #[serde(default)]
    pub include_cursor: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum InstructionName {
    CurrentContext,
    NearbyCode,
    CurrentBuffer,
    Verbatim,
    VisibleBuffers,
    Diagnostics,
    StagedDiff,
    RecentCommits,
    DirectoryStructure,
    SystemInfo,
    AgentsMd,
    DefaultSystem,
    ProseSystem,
    InsertSystem,
    DiffSystem,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WrittenInstruction {
    /// The default is `system` in an action's `system` list, and `user` in its `instructions` list.
    pub role: Option<InstructionRole>,
    pub content: String,
    /// Leaves the instruction out of the transcript.
    #[serde(default)]
    pub hide: bool,
    /// The instruction's label in the transcript. The default is its first words.
    pub description: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum InstructionRole {
    System,
    User,
}

/// One prompt of a workflow.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub prompt: String,
    /// A shell command. As long as the command fails, the step is repeated with the command's output.
    pub until: Option<String>,
    /// How many times the step may run before the workflow fails. The default is 3.
    pub limit: Option<u32>,
    /// The timeout of the `until` command, in seconds. The default is 120.
    pub timeout: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Insertion {
    pub placement: Placement,
    /// For `above` and `below`: the line to insert next to, instead of the selection.
    pub line: Option<usize>,
    /// For editors: where to put the cursor in the new text.
    pub cursor: Option<TextEnd>,
    /// For editors: the text to show while the action runs, followed by its highlight group.
    pub message: Vec<String>,
    /// The id of an editor function that revises the lines before they are inserted.
    pub post_process: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    /// At the cursor, or below the selection if there is one.
    #[default]
    Cursor,
    Above,
    Below,
    /// Where the language puts documentation: above the definition, or below its signature in Python.
    Doc,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TextEnd {
    Start,
    End,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ActionList {
    /// The actions, sorted by name. A user's action overrides a project's, and both override a built-in action.
    pub items: Vec<ListedAction>,
    /// All built-in actions, including overridden ones.
    pub built_in: Vec<Action>,
    /// The action files that could not be loaded.
    pub broken: Vec<Row>,
    /// The `/name` that the conversation began with. If it names a chat action, that action replaces the default.
    pub opening: Option<String>,
    /// The actions that run when a prompt names none.
    pub defaults: ModeActions,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ListedAction {
    pub action: Action,
    /// The file that defines the action. Absent for a built-in action.
    #[schema(value_type = Option<String>)]
    pub path: Option<PathBuf>,
    /// Part of the action has no effect until the project is trusted.
    pub waits_for_trust: bool,
}

/// Asks which action a prompt would run.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ActionQuery {
    /// The client's workspace and settings.
    pub client: Check,
    pub prompt: String,
    /// The mode of the prompt if it names no action.
    pub mode: ActionMode,
    /// The actions that the client defines. Each has a `name`, any other keys of an action, and optionally `extends`
    /// with the name of a built-in action. Keys that are not valid are ignored.
    #[schema(value_type = Vec<Object>)]
    pub actions: Vec<Map<String, Value>>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ActionChoice {
    /// The action whose `/name` starts the prompt.
    pub called: Option<ChosenAction>,
    /// The action of prompts that name none, if the client defines it. The daemon applies any other default itself.
    pub default: Option<ChosenAction>,
    /// Whether the called action needs words after its name, and the prompt has none.
    pub needs_input: bool,
    /// Whether the called action should start a new conversation, if it runs in a chat.
    pub starts_conversation: bool,
    /// Whether the prompt has an `@` mention, which counts as something to work on.
    pub has_mentions: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ChosenAction {
    pub name: String,
    /// The daemon's action. For an action of the client, it is the built-in action that it extends, if any.
    pub definition: Option<Action>,
}

/// The name of an action for each mode.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModeActions {
    /// The action for the chat and for `vantage ask`.
    pub chat: Option<String>,
    /// The action for `:Vantage!`.
    pub insert: Option<String>,
    /// The action for `:Vantage!` with a range.
    pub diff: Option<String>,
}

/// The names that have a special meaning in a prompt.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PromptWords {
    /// The commands that a prompt can start with: actions, skills, MCP prompts and an external agent's commands.
    pub commands: Vec<SlashCommand>,
    /// The tool groups that a prompt can name as `@{group}`. Each description lists the group's tools.
    pub tool_groups: Vec<SlashCommand>,
}

impl Action {
    pub fn named(&self) -> impl Iterator<Item = &NamedInstruction> {
        const DEFAULT_INSTRUCTIONS: &[Instruction] = &[Instruction::Named(NamedInstruction::DEFAULT)];
        let all = self.system.iter().chain(self.instructions.as_deref().unwrap_or(DEFAULT_INSTRUCTIONS));
        all.filter_map(|instruction| if let Instruction::Named(named) = instruction { Some(named) } else { None })
    }

    pub fn uses(&self, names: &[InstructionName]) -> bool {
        self.named().any(|named| names.contains(&named.name))
    }
}

impl NamedInstruction {
    /// The instruction of an action that lists none.
    pub const DEFAULT: Self =
        Self { name: InstructionName::CurrentContext, show_line_numbers: None, include_cursor: false };
}

impl InstructionName {
    /// The instructions that send the current code.
    pub const ABOUT_CODE: [Self; 4] = [Self::CurrentContext, Self::NearbyCode, Self::CurrentBuffer, Self::Verbatim];
}

/// Parses by hand, because serde's error for an untagged enum does not say what is wrong.
impl TryFrom<Value> for Instruction {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::String(text) if text.trim().contains(char::is_whitespace) || !text.is_ascii() => {
                Ok(Self::Written(WrittenInstruction { content: text, hide: true, ..Default::default() }))
            }
            Value::String(name) => parse(json!({ "name": name.trim().to_lowercase() })).map(Self::Named),
            named if named.get("name").is_some() => parse(named).map(Self::Named),
            written => parse(written).map(Self::Written),
        }
    }
}

impl ModeActions {
    pub fn of(&self, mode: ActionMode) -> Option<&str> {
        let name = match mode {
            ActionMode::Chat => &self.chat,
            ActionMode::Insert => &self.insert,
            ActionMode::Diff => &self.diff,
            ActionMode::Hidden => &None,
        };
        name.as_deref().map(|name| name.trim().trim_start_matches('/')).filter(|name| !name.is_empty())
    }
}
