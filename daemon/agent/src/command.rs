//! Commands are data: each turns what the user asked into a definition, which the one loop runs.

use std::sync::Arc;

use futures::future::BoxFuture;
use vantage_protocol::{
    ActionMode, ApprovalMode, Block, CommandArgs, Entry, EntryBody, Problem, RunResult, Runtime, SessionKind, Shrink,
};

use crate::{Code, Instruction, Plan, RunContext, Tool, ToolContext};

type Defining = BoxFuture<'static, Result<Definition, Problem>>;
type Planning = BoxFuture<'static, Result<Plan, Problem>>;
type Concluding = BoxFuture<'static, Result<RunResult, Problem>>;
pub type FollowUp = Box<dyn Fn(ToolContext) -> BoxFuture<'static, Result<Option<Vec<Block>>, Problem>> + Send + Sync>;

#[derive(Clone, Copy)]
pub struct Command {
    pub name: &'static str,
    /// An error refuses the run, and nothing is stored.
    pub define: fn(Invocation) -> Defining,
    /// The mode of the actions that this command can run. With `None`, it runs no action.
    pub action_mode: Option<ActionMode>,
    /// The command only reads, whatever an action asks for, and it uses `plan_model`.
    pub is_planning: bool,
    /// The command offers the user's own tools and those of MCP servers.
    pub offers_user_tools: bool,
    /// The command can start from another agent's conversation.
    pub can_fork: bool,
    /// The model gets no rules, skills or memory, since the command has nothing to do with the project.
    pub skips_instructions: bool,
    /// A `/name` at the start of the prompt is plain text.
    pub ignores_slash_commands: bool,
}

impl Command {
    pub fn new(name: &'static str, define: fn(Invocation) -> Defining) -> Self {
        Self {
            name,
            define,
            action_mode: None,
            is_planning: false,
            offers_user_tools: false,
            can_fork: false,
            skips_instructions: false,
            ignores_slash_commands: false,
        }
    }
}

/// What the user asked for.
pub struct Invocation {
    /// May be blank.
    pub prompt: String,
    pub args: CommandArgs,
    pub runtime: Runtime,
    /// The code that they point at.
    pub code: Option<Code>,
    /// The entries that its requests will start with, if the client named the session.
    pub history: Vec<Arc<Entry>>,
    pub run_context: Arc<RunContext>,
}

pub struct Definition {
    /// Commands that share a session share this too, so that the provider's cache serves them all.
    pub system: String,
    /// Stands in for a blank prompt. Without it, a blank prompt is refused.
    pub default_prompt: Option<String>,
    /// Whether the model gets the code that the user points at in the usual form, numbered and in its surroundings.
    pub shows_code: bool,
    /// Whether the text of a file that the prompt mentions as `@path` is attached. Otherwise the file is only named.
    pub attaches_mentions: bool,
    /// The code that the user points at, for amendments. A command need not set it.
    pub code: Option<Code>,
    /// Goes to the model between the user's context and their prompt.
    pub context: Vec<Block>,
    /// Built-in tools. No others but `own_tools` are offered or run, and with the completion runtime none at all.
    pub tools: Vec<String>,
    pub own_tools: Vec<Tool>,
    /// Another agent's conversation, which requests start with and which is never stored.
    pub background: Vec<EntryBody>,
    /// Given to the model unless it has them already. The runs that this one delegates to get them too.
    pub instructions: Vec<Instruction>,
    /// Shown to the user as the run starts.
    pub notices: Vec<String>,
    /// Asked whenever the model has said its last. If it gives a prompt, the run goes on with that.
    pub follow_up: Option<FollowUp>,
    /// Where it runs when the client names no session.
    pub session: SessionKind,
    /// What the user has agreed to by giving the command. The session's mode may allow more.
    pub approval: ApprovalMode,
    pub ending: Ending,
}

/// Where a run's result comes from.
pub enum Ending {
    /// The model's last message is the result.
    Answer,
    /// A tool delivers it, which ends the run. A model that stops short of that is reminded once, in these words.
    Submission { reminder: &'static str },
    /// It is read from the model's last message.
    Read(Box<dyn Fn(String, ToolContext) -> Concluding + Send + Sync>),
    /// That message becomes an edit, which passes the gate like a call of `edit` and delivers the result.
    Edit(Box<dyn Fn(String, ToolContext) -> Planning + Send + Sync>),
    /// The run makes room in its conversation, and adds no prompt to it.
    Shrink(Shrink),
    /// This work gives it, and the run itself calls no model. It must be safe to drop.
    Work(Box<dyn Fn(ToolContext) -> Concluding + Send + Sync>),
}

impl Definition {
    pub const READING_TOOLS: [&str; 4] = ["read", "grep", "find", "ls"];

    /// One that can look at the workspace and answers in words.
    pub fn new(system: impl Into<String>, session: SessionKind) -> Self {
        Self {
            system: system.into(),
            default_prompt: None,
            shows_code: true,
            attaches_mentions: false,
            code: None,
            context: Vec::new(),
            tools: Self::READING_TOOLS.map(Into::into).into(),
            own_tools: Vec::new(),
            background: Vec::new(),
            instructions: Vec::new(),
            notices: Vec::new(),
            follow_up: None,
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
