//! Actions: prompts under a name, which users define in files or in their editor.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{Row, SlashCommand, parse};

/// An action file's front matter has the same fields.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Action {
    /// Without the slash.
    pub name: String,
    pub description: String,
    pub mode: ActionMode,
    /// Takes the place of the mode's system prompt.
    pub system: Vec<Instruction>,
    /// Go with the prompt. By default, `current_context`.
    pub instructions: Option<Vec<Instruction>>,
    /// Makes it a workflow. The first goes with the instructions.
    pub steps: Vec<Step>,
    pub model: Option<String>,
    pub temperature: Option<f64>,
    /// Take the place of the mode's tools.
    pub tools: Option<Vec<String>>,
    /// It runs in the approval mode `auto`.
    pub ignore_tool_confirm: bool,
    pub input: ActionInput,
    /// It needs selected lines, an attachment or piped text.
    pub range: bool,
    /// True by default.
    pub enabled: Option<bool>,
    /// For editors: the text objects, such as `@function.outer`, that stand in for a selection.
    pub capture: Vec<String>,
    /// For editors: the only filetypes that it is for.
    pub filetypes: Vec<String>,
    pub insert: Insertion,
}

/// Where the answer goes. Without a `code` context, `insert` and `diff` only give their text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ActionMode {
    #[default]
    Chat,
    /// Into the code.
    Insert,
    /// In place of the selected lines.
    Diff,
    /// Nowhere but into the run's result.
    Hidden,
}

/// What becomes of the words after the action's name.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ActionInput {
    #[default]
    Optional,
    #[serde(alias = "require")]
    Required,
    Ignore,
}

/// It may be a string too: one word is a `name`, and several are a `content`.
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
    /// For `current_context` and `current_buffer`. True by default.
    pub show_line_numbers: Option<bool>,
    /// For `current_buffer`.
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
    /// By default `system` in an action's `system`, and `user` in its `instructions`.
    pub role: Option<InstructionRole>,
    pub content: String,
    /// The transcript does not mention it.
    #[serde(default)]
    pub hide: bool,
    /// What the transcript calls it. By default, its first words.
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
    /// A shell command. While it fails, the step is repeated with its output.
    pub until: Option<String>,
    /// How often the step may run before the workflow fails. 3 by default.
    pub limit: Option<u32>,
    /// The command's, in seconds. 120 by default.
    pub timeout: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Insertion {
    pub placement: Placement,
    /// For `above` and `below`: the line that they refer to, in place of the selection.
    pub line: Option<usize>,
    /// For editors: where in the new text the cursor goes.
    pub cursor: Option<TextEnd>,
    /// For editors: what to show meanwhile, and then a highlight group.
    pub message: Vec<String>,
    /// The editor is called with this id to revise the lines before they are inserted.
    pub post_process: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    /// With a selection, below it.
    #[default]
    Cursor,
    Above,
    Below,
    /// Where the language keeps documentation: above, but in Python under the definition's head.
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
    /// By name. The user's hide the project's, and those hide the built-in ones.
    pub items: Vec<ListedAction>,
    /// Hidden or not.
    pub built_in: Vec<Action>,
    /// The files that were skipped.
    pub broken: Vec<Row>,
    /// The `/name` that the conversation began with. If that is a chat action's, it outranks the default.
    pub opening: Option<String>,
    /// What a prompt that names no action runs.
    pub defaults: ModeActions,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ListedAction {
    pub action: Action,
    /// Absent for one that is built in.
    #[schema(value_type = Option<String>)]
    pub path: Option<PathBuf>,
    /// Some of it has no effect until the project is trusted.
    pub waits_for_trust: bool,
}

/// An action's name for each mode.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModeActions {
    /// For the chat and `vantage ask`.
    pub chat: Option<String>,
    /// For `:Vantage!`.
    pub insert: Option<String>,
    /// For `:Vantage!` with a range.
    pub diff: Option<String>,
}

/// The words with a meaning of their own in a prompt.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PromptWords {
    /// What it may start with: actions, skills, MCP prompts and an outside agent's commands.
    pub commands: Vec<SlashCommand>,
    /// What it may name as `@{group}`. The description of each is its tools.
    pub tool_groups: Vec<SlashCommand>,
}

impl Action {
    pub fn named(&self) -> impl Iterator<Item = &NamedInstruction> {
        const USUAL: &[Instruction] = &[Instruction::Named(NamedInstruction::USUAL)];
        let all = self.system.iter().chain(self.instructions.as_deref().unwrap_or(USUAL));
        all.filter_map(|instruction| if let Instruction::Named(named) = instruction { Some(named) } else { None })
    }

    pub fn uses(&self, names: &[InstructionName]) -> bool {
        self.named().any(|named| names.contains(&named.name))
    }
}

impl NamedInstruction {
    /// What an action has that lists no instructions.
    pub const USUAL: Self =
        Self { name: InstructionName::CurrentContext, show_line_numbers: None, include_cursor: false };
}

impl InstructionName {
    /// Those that are about the code at hand.
    pub const OF_CODE: [Self; 4] = [Self::CurrentContext, Self::NearbyCode, Self::CurrentBuffer, Self::Verbatim];
}

/// Unlike serde's own way with an untagged enum, this says what is wrong.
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
