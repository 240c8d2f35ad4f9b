//! Commands are data. A command turns the user's request into a `Definition`, which the run loop executes.

use std::path::PathBuf;
use std::sync::Arc;

use futures::future::BoxFuture;
use serde_json::{Map, Value};
use vantage_config::Settings;
use vantage_protocol::{
    ActionMode, ApprovalMode, Block, CommandArgs, Entry, EntryBody, Problem, RunResult, Runtime, SessionKind, Shrink,
};

use crate::{Code, Instruction, Plan, RunContext, Tool, ToolContext};

type DefinitionFuture = BoxFuture<'static, Result<Definition, Problem>>;
type PlanFuture = BoxFuture<'static, Result<Plan, Problem>>;
type ResultFuture = BoxFuture<'static, Result<RunResult, Problem>>;
pub type FollowUp = Box<dyn Fn(ToolContext) -> BoxFuture<'static, Result<Option<Vec<Block>>, Problem>> + Send + Sync>;
/// Gets the run's result, or the reason why it has none.
pub type OnEnd = Box<dyn Fn(ToolContext, Result<RunResult, String>) -> BoxFuture<'static, ()> + Send + Sync>;

#[derive(Clone, Copy)]
pub struct Command {
    pub name: &'static str,
    /// Builds the run's definition. An error refuses the run, and nothing is stored.
    pub define: fn(Invocation) -> DefinitionFuture,
    /// The mode of the actions that this command can run. With `None`, it runs no action.
    pub action_mode: Option<ActionMode>,
    /// The command only reads, whatever an action asks for, and it uses `plan_model`.
    pub is_planning: bool,
    /// The command offers the user's own tools and those of MCP servers.
    pub offers_user_tools: bool,
    /// The command can start from another agent's conversation.
    pub can_fork: bool,
    /// The model that the settings name for this command. A model that the request names comes first.
    pub own_model: fn(&Settings) -> Option<&String>,
    /// The command can do a part of its work with no model. It gets `Invocation::model_problem` instead of being refused.
    pub works_without_model: bool,
    /// The model gets none of the working tree's rules, skills or memory.
    pub skips_instructions: bool,
    /// A `/name` at the start of the prompt is plain text.
    pub ignores_slash_commands: bool,
    /// Whether this command, and not the chat, gets a prompt that the user has typed into the chat's input.
    pub takes_typed_prompt: fn(&str) -> bool,
}

impl Command {
    pub fn new(name: &'static str, define: fn(Invocation) -> DefinitionFuture) -> Self {
        Self {
            name,
            define,
            action_mode: None,
            is_planning: false,
            offers_user_tools: false,
            can_fork: false,
            own_model: |_| None,
            works_without_model: false,
            skips_instructions: false,
            ignores_slash_commands: false,
            takes_typed_prompt: |_| false,
        }
    }
}

/// The user's request, as a command receives it.
pub struct Invocation {
    /// The prompt, which may be blank.
    pub prompt: String,
    pub args: CommandArgs,
    pub runtime: Runtime,
    /// The code that the user selected, or the code at their cursor.
    pub code: Option<Code>,
    /// The session's history. It is empty unless the client named a session.
    pub history: Vec<Arc<Entry>>,
    /// Why the run has no model. Only a command that `works_without_model` ever gets such a run.
    pub model_problem: Option<Problem>,
    pub run_context: Arc<RunContext>,
}

pub struct Definition {
    /// The system prompt. Commands that share a session use the same text, so that the provider's cache stays valid.
    pub system: String,
    /// The prompt to use when the user's prompt is blank. If there is none, a blank prompt is refused.
    pub default_prompt: Option<String>,
    /// Whether the selected code is added to the message, with line numbers and nearby lines.
    pub shows_code: bool,
    /// Whether the text of a file that the prompt mentions as `@path` is attached. Otherwise the file is only named.
    pub attaches_mentions: bool,
    /// The selected code, for a `DefinitionPatch` to read. A command does not need to set this field.
    pub code: Option<Code>,
    /// Blocks that the model gets after the user's context and before their prompt.
    pub context: Vec<Block>,
    /// The files that `context` has lines of. A provider that may not see one of them cannot continue the session.
    pub quoted_files: Vec<PathBuf>,
    /// The names of the tools to offer, besides `command_tools`. The completion runtime offers no tools at all.
    pub tools: Vec<String>,
    /// Tools that only this command has, such as the tool that submits its result.
    pub command_tools: Vec<Tool>,
    /// Another agent's conversation. Each request starts with it, and it is never stored.
    pub background: Vec<EntryBody>,
    /// Instructions that are sent unless the model already has them. Child runs get them too.
    pub instructions: Vec<Instruction>,
    /// Notices that the user sees when the run starts.
    pub notices: Vec<String>,
    /// Called each time the model finishes its answer. If it returns a prompt, the run continues with that prompt.
    pub follow_up: Option<FollowUp>,
    /// Called however the run ends, before any client sees `run.finished`. Only a crash skips it.
    pub on_end: Option<OnEnd>,
    /// The kind of session to use when the client names no session.
    pub session: SessionKind,
    /// The approval mode that the user accepts by giving the command. The session's mode may allow more.
    pub approval: ApprovalMode,
    pub ending: Ending,
}

/// Where a run's result comes from.
pub enum Ending {
    /// The model's last message is the result.
    Answer,
    /// A tool call returns the result and ends the run. A model that stops without that call gets `reminder` once.
    Submission { reminder: &'static str },
    /// This function extracts the result from the model's last message.
    Read(Box<dyn Fn(String, ToolContext) -> ResultFuture + Send + Sync>),
    /// This function turns the model's last message into an edit. The edit passes the gate and returns the result.
    Edit(Box<dyn Fn(String, ToolContext) -> PlanFuture + Send + Sync>),
    /// The run compacts or clears its conversation, and adds no prompt.
    Shrink(Shrink),
    /// The run makes this call for the user, and calls no model. Nobody is asked, but a denial holds. The conversation
    /// shows the call with `arguments`, and the tool also gets `options`.
    Call { tool: &'static str, arguments: Map<String, Value>, options: Map<String, Value> },
    /// This function produces the result, and the run calls no model. Its future must be safe to drop.
    Work(Box<dyn Fn(ToolContext) -> ResultFuture + Send + Sync>),
}

impl Definition {
    pub const READING_TOOLS: [&str; 5] = ["read", "search_code", "grep", "find", "ls"];

    /// Creates a definition that has the read-only tools and whose result is the model's answer.
    pub fn new(system: impl Into<String>, session: SessionKind) -> Self {
        Self {
            system: system.into(),
            default_prompt: None,
            shows_code: true,
            attaches_mentions: false,
            code: None,
            context: Vec::new(),
            quoted_files: Vec::new(),
            tools: Self::READING_TOOLS.map(Into::into).into(),
            command_tools: Vec::new(),
            background: Vec::new(),
            instructions: Vec::new(),
            notices: Vec::new(),
            follow_up: None,
            on_end: None,
            session,
            approval: ApprovalMode::Ask,
            ending: Ending::Answer,
        }
    }

    /// Adds text that the model reads and the transcript does not show.
    pub fn with_hidden_text(mut self, text: &str) -> Self {
        self.context.push(Block::Context { label: None, text: text.trim().into() });
        self
    }
}
