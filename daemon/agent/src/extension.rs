//! The hooks that several features use. An extension lives as long as the daemon, and may keep state.
//!
//! No extension sees what another has returned, so their order affects only the order in which texts are shown.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use futures::future::{join_all, try_join_all};
use vantage_protocol::{Block, Problem, Section, SessionId, SlashCommand};

use crate::{Command, Definition, Instruction, RunContext, ToolContext};

#[async_trait]
#[allow(unused_variables, reason = "the defaults do nothing")]
pub trait Extension: Send + Sync {
    /// Returns what this feature adds to a run. Every prompt waits for it, so it is quick when there is nothing to add.
    async fn contribute(&self, run: PendingRun<'_>) -> Result<Contribution, Problem> {
        Ok(Contribution::default())
    }

    /// Returns one line for each thing in the project's files that needs the user's trust.
    fn grants(&self, root: &Path) -> Vec<String> {
        Vec::new()
    }

    /// Returns the `/names` that this feature accepts at the start of a prompt.
    async fn slash_commands(&self, run_context: &RunContext, session: Option<&SessionId>) -> Vec<SlashCommand> {
        Vec::new()
    }

    /// Returns this feature's part of `:VantageStatus`.
    async fn status(&self, run_context: &RunContext) -> Vec<Section> {
        Vec::new()
    }

    /// Returns news that the model has not been given yet. It is sent with the next prompt or tool result.
    async fn take_news(&self, context: &ToolContext) -> Vec<String> {
        Vec::new()
    }

    /// Stops the background jobs that these runs have started, and returns their commands.
    async fn runs_undone(&self, session: &SessionId, runs: &[String]) -> Vec<String> {
        Vec::new()
    }

    /// Stops the session's background jobs, and forgets its shell's folder and variables.
    async fn end_shell(&self, session: &SessionId) {}

    async fn session_deleted(&self, session: &SessionId) {}

    /// Called when the daemon stops, after its runs have ended.
    async fn close(&self) {}
}

/// A run that is defined but not yet accepted.
#[derive(Clone, Copy)]
pub struct PendingRun<'a> {
    pub command: Command,
    pub prompt: &'a str,
    /// The name of the action that the run applies.
    pub action: Option<&'a str>,
    pub definition: &'a Definition,
    pub run_context: &'a RunContext,
    /// The conversation is still empty, so this is the time for notices that are shown only once.
    pub is_first: bool,
}

/// Each field is appended to the definition's field of the same name.
#[derive(Default)]
pub struct Contribution {
    pub system: String,
    pub tools: Vec<String>,
    pub context: Vec<Block>,
    pub instructions: Vec<Instruction>,
    pub notices: Vec<String>,
}

impl PendingRun<'_> {
    pub fn has_tool(&self, name: &str) -> bool {
        self.definition.tools.iter().any(|tool| tool == name)
    }

    pub(crate) async fn contributions(self) -> Result<Vec<Contribution>, Problem> {
        try_join_all(self.run_context.agent.features.extensions.iter().map(|extension| extension.contribute(self)))
            .await
    }
}

impl Contribution {
    pub(crate) fn add_to(self, definition: &mut Definition) {
        definition.system += &self.system;
        definition.tools.extend(self.tools);
        definition.context.extend(self.context);
        definition.instructions.extend(self.instructions);
        definition.notices.extend(self.notices);
    }
}

impl RunContext {
    /// Returns every `/name` that a prompt may start with.
    pub async fn slash_commands(&self, session: Option<&SessionId>) -> Vec<SlashCommand> {
        let extensions = self.agent.features.extensions.iter();
        join_all(extensions.map(|extension| extension.slash_commands(self, session))).await.concat()
    }

    pub async fn status(&self) -> Vec<Section> {
        let sections = join_all(self.agent.features.extensions.iter().map(|extension| extension.status(self))).await;
        sections.into_iter().flatten().filter(|section| !section.rows.is_empty()).collect()
    }

    pub(crate) fn instructions_for_files<'p>(&self, paths: impl IntoIterator<Item = &'p PathBuf>) -> Vec<Instruction> {
        let paths: Vec<_> = paths.into_iter().map(PathBuf::as_path).collect();
        if paths.is_empty() { Vec::new() } else { (self.agent.features.instructions_for_files)(self, &paths) }
    }
}
