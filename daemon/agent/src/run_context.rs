//! The workspace, settings, model, tools and policy of a run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use parking_lot::Mutex;
use vantage_changes::Changes;
use vantage_config::{Layers, ProjectConfig, RuleSet, Settings};
use vantage_policy::{Gate, Privacy, Rules};
use vantage_protocol::{Env, ErrorCode, Problem, SessionId};
use vantage_store::Store;
use vantage_workspace::git::worktree::{first_origin_of, origin_of};
use vantage_workspace::sandbox::Bubblewrap;
use vantage_workspace::{Workspace, root_of};

use crate::run::Spent;
use crate::{Agent, Responder, Tool, child_env, toolbox};

/// Everything that is fixed when a run is accepted. Child runs share it.
pub struct RunContext {
    pub workspace: Workspace,
    pub gate: Gate,
    pub settings: Arc<Settings>,
    /// The client's environment variables.
    pub env: Env,
    /// Every tool that exists for this run, whether or not it is offered. The user's tools come last.
    pub tools: Vec<Arc<Tool>>,
    pub(crate) agent: Arc<Agent>,
    pub(crate) model: Responder,
    pub(crate) spent: Arc<Mutex<Spent>>,
    /// Whether this run has looked for new secret files in the whole workspace.
    pub(crate) has_checked_all_folders: AtomicBool,
    pub(crate) skips_instructions: AtomicBool,
}

impl RunContext {
    /// Creates the context. Fails if the model's provider may not see this workspace.
    pub(crate) fn new(
        agent: Arc<Agent>,
        workspace: Workspace,
        settings: Arc<Settings>,
        env: Env,
        model: Responder,
        tools: Vec<Arc<Tool>>,
    ) -> Result<Self, Problem> {
        let root = workspace.root();
        let real = |path: PathBuf| path.canonicalize().unwrap_or(path);
        let homes: Vec<_> =
            env.get("HOME").map(PathBuf::from).into_iter().chain(std::env::home_dir()).map(real).collect();
        let gate = Gate {
            root: root.into(),
            broad: root.parent().is_none() || homes.iter().any(|home| home == root),
            own_files: [
                agent.paths.config_file(),
                agent.paths.database(),
                agent.paths.socket().with_file_name("token"),
            ]
            .map(real)
            .into(),
            moves_stay_inside: settings.file_ops.restrict_to_project_root,
            rules: Rules::compile(&settings.rules, &toolbox::arguments(&tools))?
                .with_origin(first_origin_of(root).as_deref()),
            privacy: privacy_in(root, &settings.rules, Some(model.provider()), homes.first())?,
        };
        if let Some(cause) = gate.privacy.denial(root) {
            return Err(ErrorCode::Forbidden
                .because(format!("Nothing was sent to {}: {cause}. Choose another model.", model.name())));
        }
        Ok(Self {
            workspace,
            gate,
            settings,
            env,
            tools,
            agent,
            model,
            spent: Arc::default(),
            has_checked_all_folders: false.into(),
            skips_instructions: false.into(),
        })
    }

    /// Like `new`, with the tools that every run has: none from an editor or an MCP server.
    pub(crate) fn with_default_tools(
        agent: &Arc<Agent>,
        workspace: Workspace,
        settings: Settings,
        env: Env,
        model: Responder,
    ) -> Result<Self, Problem> {
        let tools = agent.features.toolbox.for_run(&settings, Vec::new(), Vec::new())?;
        Self::new(agent.clone(), workspace, settings.into(), env, model, tools)
    }

    pub fn agent(&self) -> &Arc<Agent> {
        &self.agent
    }

    pub fn model(&self) -> &Responder {
        &self.model
    }

    /// Returns the model's name as `provider/model`.
    pub fn model_name(&self) -> &str {
        self.model.name()
    }

    /// Returns the program that confines commands, or the reason why there is none. Returns `None` if the user has
    /// turned the sandbox off. The first call for a program runs that program, which takes some milliseconds.
    pub fn bubblewrap(&self) -> Option<Result<Bubblewrap, String>> {
        self.settings.shell.sandbox.then(|| Bubblewrap::find(&self.env.0, self.workspace.root()))
    }

    /// The sandbox cannot show the whole file system as a workspace.
    pub fn has_sandbox(&self) -> bool {
        self.workspace.root().parent().is_some() && self.bubblewrap().is_some_and(|found| found.is_ok())
    }

    /// Keeps the working tree's rules, skills and memory from the model. A command calls this while it defines the run.
    pub fn skip_instructions(&self) {
        self.skips_instructions.store(true, Ordering::Relaxed);
    }

    /// Whether the model gets none of the working tree's rules, skills or memory. An outside agent loads its own.
    pub fn skips_instructions(&self) -> bool {
        self.skips_instructions.load(Ordering::Relaxed) || self.model.agent().is_some()
    }

    pub fn child_env(&self) -> BTreeMap<String, String> {
        child_env(&self.env, &self.settings)
    }

    pub fn tool(&self, name: &str) -> Option<&Arc<Tool>> {
        self.tools.iter().find(|tool| tool.name() == name)
    }

    pub fn user_tools(&self) -> &[Arc<Tool>] {
        &self.tools[self.agent.features.toolbox.built_in.len()..]
    }

    pub fn paths(&self) -> &vantage_config::Paths {
        &self.agent.paths
    }

    pub fn changes(&self) -> &Arc<Changes> {
        &self.agent.changes
    }

    pub fn store(&self) -> &Store {
        &self.agent.store
    }

    /// Whether `privacy` lets this run's provider see what was said in another conversation.
    pub async fn may_read_conversation(&self, session: &SessionId) -> bool {
        if self.gate.privacy.is_empty() {
            return true;
        }
        let Ok(conversation) = self.agent.sessions.conversation(session).await else { return false };
        self.agent.check_history(&conversation, self).await.is_ok()
    }

    /// A file outside the workspace may belong to another project. If that project's `privacy` rules deny the file to
    /// this run's provider, returns the reason.
    pub fn other_project_denial(&self, real: &Path) -> Option<String> {
        let folder =
            real.ancestors().find(|folder| folder.is_dir()).filter(|_| !real.starts_with(self.workspace.root()))?;
        let other = Workspace::new(root_of(folder, None).ok()?, None);
        // The user's rules about a project cover the copies in its worktrees.
        if let Some((origin, inside)) = first_origin_of(other.root()).zip(real.strip_prefix(other.root()).ok()) {
            let original = origin.join(inside);
            return self.gate.privacy.denial(&original).or_else(|| self.other_project_denial(&original));
        }
        let load_denial = || {
            let project = ProjectConfig::load(other.root())?;
            let rules =
                Layers::default().with(&project.path.display().to_string(), project.layer(false))?.settings()?.rules;
            Ok::<_, Problem>(privacy_in(other.root(), &rules, Some(self.model.provider()), None)?.denial(real))
        };
        load_denial().unwrap_or_else(|problem| Some(problem.detail))
    }
}

/// Compiles the `privacy` rules for a workspace. With no provider, only the rules for all providers count. The rules of a
/// worktree are those of the workspace that it is a copy of, and they cover both.
pub fn privacy_in(
    root: &Path,
    rules: &[RuleSet],
    provider: Option<&str>,
    home: Option<&PathBuf>,
) -> Result<Privacy, Problem> {
    let mut copies: Vec<_> = std::iter::successors(Some(root.to_owned()), |root| origin_of(root)).collect();
    let original = Workspace::new(copies.pop().unwrap_or_default(), None);
    let resolve = |folder: &Path| original.place(vantage_config::expand_home(folder, home)).real;
    let privacy = match provider {
        Some(provider) => Privacy::compile(rules, provider, resolve)?,
        None => Privacy::for_all_providers(rules, resolve)?,
    };
    Ok(copies.iter().fold(privacy, |privacy, worktree| privacy.also_in(worktree, original.root())))
}

/// Returns the present time in the time zone of a client's environment.
pub(crate) fn local_time(env: &Env) -> Zoned {
    let zone = env.get("TZ").and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(TimeZone::system);
    Timestamp::now().to_zoned(zone)
}
