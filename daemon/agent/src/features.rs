//! Everything that the daemon plugs into the run loop: commands, tools, and the features that take part in runs.
//!
//! A hook that only one feature uses is a field of [`Features`]. The hooks that several features use are in
//! [`Extension`].

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use serde_json::{Map, Value};
use vantage_config::Settings;
use vantage_protocol::{ActionMode, Block, Context, Env, ErrorCode, NewRun, Problem, RunStatus, SessionId};
use vantage_workspace::Workspace;

use crate::{Agent, Backend, Command, Definition, Extension, Instruction, RunContext, Tool, ToolContext, Toolbox};

/// The command to use when a request names none.
const DEFAULT_COMMAND: &str = "chat";

pub struct Features {
    pub commands: Vec<Command>,
    pub toolbox: Toolbox,
    /// Fetches the MCP prompts and resources that a prompt mentions.
    pub mcp_mentions: Arc<dyn Preprocessor>,
    /// Applies the user's action, which can choose another command and model.
    pub actions: Arc<dyn Preprocessor>,
    /// Starts the run from another agent's conversation, and can choose that agent's model.
    pub forks: Arc<dyn Preprocessor>,
    /// Resolves the `@path` and `/skill` mentions in a prompt.
    pub mentions: Arc<dyn MentionResolver>,
    pub mcp_tools: Arc<dyn ToolSource>,
    /// Lets an outside agent take a turn in place of a model.
    pub outside_agents: Arc<dyn Backend>,
    /// Returns the rules that the model must know once it works with these files.
    pub instructions_for_files: fn(&RunContext, &[&Path]) -> Vec<Instruction>,
    /// Returns those of the headings whose instruction is gone, as when its file was deleted.
    pub removed_instructions: for<'h> fn(&RunContext, BTreeSet<&'h str>) -> Vec<&'h str>,
    pub history: Arc<dyn RunObserver>,
    pub hook_runner: Arc<dyn crate::HookRunner>,
    pub extensions: Vec<Arc<dyn Extension>>,
}

/// Every prompt waits for each preprocessor, so a preprocessor returns at once when it has nothing to do.
#[async_trait]
pub trait Preprocessor: Send + Sync {
    /// May change any part of the request except `env` and `setup`. An error refuses the run. A preview calls it too.
    async fn preprocess(
        &self,
        incoming: IncomingRequest<'_>,
        request: &mut NewRun,
    ) -> Result<Option<DefinitionPatch>, Problem>;
}

#[async_trait]
pub trait MentionResolver: Send + Sync {
    /// Resolves the prompt's mentions. The message already holds the whole text of the files in `attached`.
    async fn resolve(
        &self,
        prompt: &str,
        definition: &Definition,
        attached: &[PathBuf],
        run_context: &RunContext,
    ) -> References;
}

/// What the mentions in a prompt add to its message.
#[derive(Default)]
pub struct References {
    /// The files to attach. They pass the same checks as the context that a client sends.
    pub context: Vec<Context>,
    /// Names the mentioned files, folders and skills that are not attached.
    pub list: Option<Block>,
}

#[async_trait]
pub trait ToolSource: Send + Sync {
    /// Returns more tools, which are offered together with the user's tools.
    async fn tools(&self, incoming: IncomingRequest<'_>) -> Vec<Tool>;
}

pub trait RunObserver: Send + Sync {
    /// Called after `run.finished` is stored. It is not called for a child run.
    fn run_finished(self: Arc<Self>, context: &ToolContext, status: RunStatus);
}

/// What is known about a request before its model is chosen.
#[derive(Clone, Copy)]
pub struct IncomingRequest<'a> {
    pub agent: &'a Arc<Agent>,
    pub workspace: &'a Workspace,
    /// The session, if the client named one.
    pub session: Option<&'a SessionId>,
    /// The conversation is still empty, so this is the time for notices that are shown only once.
    pub is_first: bool,
    /// The settings that the client sends with every request. `settings` includes them.
    pub setup: &'a Map<String, Value>,
    pub settings: &'a Settings,
    pub env: &'a Env,
}

/// Changes the definition that the run's command has made.
pub type DefinitionPatch =
    Box<dyn FnOnce(Definition, Arc<RunContext>) -> BoxFuture<'static, Result<Definition, Problem>> + Send>;

impl Features {
    /// Finds a command by name. `None` gives the default command.
    pub fn command(&self, name: Option<&str>) -> Result<Command, Problem> {
        let name = name.unwrap_or(DEFAULT_COMMAND);
        self.commands.iter().find(|command| command.name == name).copied().ok_or_else(|| {
            let known: Vec<_> = self.commands.iter().map(|command| command.name).collect();
            ErrorCode::UnknownCommand.because(format!("There is no command `{name}`. There are: {}.", known.join(", ")))
        })
    }

    /// Returns the patches in the order in which they apply.
    pub(crate) async fn preprocess(
        &self,
        incoming: IncomingRequest<'_>,
        request: &mut NewRun,
    ) -> Result<Vec<DefinitionPatch>, Problem> {
        if request.args.typed && self.command(request.command.as_deref())?.action_mode == Some(ActionMode::Chat) {
            let mut takers = self.commands.iter().filter(|command| (command.takes_typed_prompt)(&request.prompt));
            if let Some(command) = takers.next() {
                request.command = Some(command.name.into());
                return Ok(Vec::new());
            }
        }
        // Mentions are read from the prompt as the user typed it, which an action may replace.
        let mentions = self.mcp_mentions.preprocess(incoming, request).await?;
        let action = self.actions.preprocess(incoming, request).await?;
        // Whether a run can fork depends on its command, which the action has now chosen.
        let fork = self.forks.preprocess(incoming, request).await?;
        Ok([mentions, action, fork].into_iter().flatten().collect())
    }
}

impl IncomingRequest<'_> {
    /// Whether these settings choose an outside agent in place of a model.
    pub async fn is_for_outside_agent(self) -> bool {
        let chosen = self.agent.model_chooser.choose(self.settings, Default::default(), self.env).await;
        chosen.is_ok_and(|(model, _)| model.agent().is_some())
    }
}
