//! How a feature that is more than a command takes part in runs. Each lives as long as the daemon, and may keep state.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::{BoxFuture, join_all};
use serde_json::{Map, Value};
use vantage_config::Settings;
use vantage_protocol::{Block, Context, Env, NewRun, Problem, RunStatus, Section, SessionId, SlashCommand};
use vantage_workspace::Workspace;

use crate::{Agent, Backend, Briefing, Command, Definition, Scope, Surroundings, Tool, Toolbox};

pub struct Features {
    pub commands: Vec<Command>,
    pub toolbox: Toolbox,
    pub extensions: Vec<Box<dyn Extension>>,
}

/// A request on its way in, before its model is chosen.
#[derive(Clone, Copy)]
pub struct Arrival<'a> {
    pub agent: &'a Arc<Agent>,
    pub workspace: &'a Workspace,
    /// If the client named one.
    pub session: Option<&'a SessionId>,
    /// Nothing has been said in its conversation yet, so this is the time for remarks that are made once.
    pub is_first: bool,
    /// The client's standing settings, which are among `settings`.
    pub setup: &'a Map<String, Value>,
    pub settings: &'a Settings,
    pub env: &'a Env,
}

impl Arrival<'_> {
    /// Whether the model is an outside agent, unless an extension names another.
    pub async fn is_for_agent(self) -> bool {
        let chosen = self.agent.choose(self.settings, Default::default(), self.env).await;
        chosen.is_ok_and(|(model, _)| model.agent().is_some())
    }
}

/// What the mentions in a prompt add to its message.
#[derive(Default)]
pub struct References {
    /// The files to attach. They pass the same checks as the context that a client sends.
    pub context: Vec<Context>,
    /// Names the mentioned files, folders and skills that are not attached.
    pub list: Option<Block>,
}

/// Changes what a run's command has defined.
pub type Amendment =
    Box<dyn FnOnce(Definition, Arc<Surroundings>) -> BoxFuture<'static, Result<Definition, Problem>> + Send>;

/// Every prompt waits for `shape` and `tools`, so they are quick when they have nothing to do.
#[async_trait]
#[allow(unused_variables, reason = "the defaults do nothing")]
pub trait Extension: Any + Send + Sync {
    fn commands(&self) -> Vec<Command> {
        Vec::new()
    }

    /// Tools that every run may be given, by name.
    fn built_in_tools(&self) -> Vec<Tool> {
        Vec::new()
    }

    /// Runs the models that are agents themselves.
    fn backend(&self) -> Option<&dyn Backend> {
        None
    }

    /// May change any of the request but its `env` and `setup`. An error refuses the run. A preview calls it too.
    async fn shape(&self, arrival: Arrival<'_>, request: &mut NewRun) -> Result<Option<Amendment>, Problem> {
        Ok(None)
    }

    /// Resolves the mentions in a prompt. The message already holds the whole text of the files in `attached`.
    async fn references(
        &self,
        prompt: &str,
        definition: &Definition,
        attached: &[PathBuf],
        around: &Surroundings,
    ) -> References {
        References::default()
    }

    /// Tools that join the user's own.
    async fn tools(&self, arrival: Arrival<'_>, command: &str) -> Result<Vec<Tool>, Problem> {
        Ok(Vec::new())
    }

    /// What a model should know once it has to do with these files.
    fn briefings_on(&self, around: &Surroundings, paths: &[&Path]) -> Vec<Briefing> {
        Vec::new()
    }

    /// Called once `run.finished` is stored, for runs that are no part of another.
    fn after_run(&self, scope: &Scope, status: RunStatus) {}

    /// One line for each thing in the project's files that waits for trust. See `Agent::trusts`.
    fn grants(&self, root: &Path) -> Vec<String> {
        Vec::new()
    }

    async fn slash_commands(&self, around: &Surroundings, session: Option<&SessionId>) -> Vec<SlashCommand> {
        Vec::new()
    }

    async fn status(&self, around: &Surroundings) -> Vec<Section> {
        Vec::new()
    }

    /// The session has been deleted.
    async fn forget(&self, session: &SessionId) {}

    /// The daemon is stopping, and its runs have ended.
    async fn close(&self) {}
}

impl Agent {
    pub fn extension<E: Extension>(&self) -> &E {
        let found = self.extensions.iter().find_map(|extension| (&**extension as &dyn Any).downcast_ref());
        found.expect("every extension is among the daemon's features")
    }
}

impl Surroundings {
    /// All that a prompt may start with.
    pub async fn slash_commands(&self, session: Option<&SessionId>) -> Vec<SlashCommand> {
        join_all(self.agent.extensions.iter().map(|extension| extension.slash_commands(self, session))).await.concat()
    }

    pub(crate) fn briefings_on<'p>(&self, paths: impl IntoIterator<Item = &'p PathBuf>) -> Vec<Briefing> {
        let paths: Vec<_> = paths.into_iter().map(PathBuf::as_path).collect();
        let extensions = self.agent.extensions.iter().filter(|_| !paths.is_empty());
        extensions.flat_map(|extension| extension.briefings_on(self, &paths)).collect()
    }

    pub async fn status(&self) -> Vec<Section> {
        let sections = join_all(self.agent.extensions.iter().map(|extension| extension.status(self))).await;
        sections.into_iter().flatten().filter(|section| !section.rows.is_empty()).collect()
    }
}
