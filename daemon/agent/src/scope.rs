//! What commands and tools work with.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use vantage_changes::{Author, Changes};
use vantage_config::{Layers, ProjectConfig, RuleSet, Settings};
use vantage_model::Model;
use vantage_policy::{Gate, Privacy, Rules};
use vantage_protocol::{Env, ErrorCode, Problem, RunResult};
use vantage_store::Store;
use vantage_workspace::{Place, Workspace, root_of};

use crate::Agent;

/// All that is fixed when a run is accepted. The runs that it delegates to share it.
pub struct Surroundings {
    pub workspace: Workspace,
    pub gate: Gate,
    pub settings: Settings,
    /// The client's.
    pub env: Env,
    pub(crate) agent: Arc<Agent>,
    pub(crate) model: Model,
    /// In US dollars.
    pub(crate) spent: Mutex<f64>,
}

/// What one call of a tool works with.
#[derive(Clone)]
pub struct Scope {
    pub around: Arc<Surroundings>,
    pub author: Author,
    /// How many bytes of a result the model has room for.
    pub output_limit: usize,
    pub cancel: CancellationToken,
    pub(crate) delivered: Arc<Mutex<Option<RunResult>>>,
}

impl Surroundings {
    /// Refuses a model whose provider may not see this workspace.
    pub(crate) fn new(
        agent: Arc<Agent>,
        workspace: Workspace,
        settings: Settings,
        env: Env,
        model: Model,
    ) -> Result<Self, Problem> {
        let (root, real) = (workspace.root(), |path: PathBuf| path.canonicalize().unwrap_or(path));
        let homes: Vec<_> =
            env.get("HOME").map(PathBuf::from).into_iter().chain(std::env::home_dir()).map(real).collect();
        let gate = Gate {
            root: root.into(),
            broad: root.parent().is_none() || homes.iter().any(|home| home == root),
            own_files: [agent.paths.config_file(), agent.paths.database()].map(real).into(),
            moves_stay_inside: settings.file_ops.restrict_to_project_root,
            rules: Rules::compile(&settings.rules, &agent.tool_arguments)?,
            privacy: privacy(&settings.rules, &workspace, &model, homes.first())?,
        };
        if let Some(cause) = gate.privacy.bars(root) {
            return Err(ErrorCode::Forbidden
                .because(format!("Nothing was sent to {}: {cause}. Choose another model.", model.name())));
        }
        Ok(Self { workspace, gate, settings, env, agent, model, spent: Mutex::new(0.0) })
    }

    pub fn changes(&self) -> &Changes {
        &self.agent.changes
    }

    pub fn store(&self) -> &Store {
        &self.agent.store
    }

    /// Why the project that a file outside the workspace belongs to keeps it from this run's provider, if it does.
    pub(crate) fn foreign_bar(&self, real: &Path) -> Option<String> {
        let folder =
            real.ancestors().find(|folder| folder.is_dir()).filter(|_| !real.starts_with(self.workspace.root()))?;
        let other = Workspace::new(root_of(folder, None).ok()?, None);
        let bar = || {
            let project = ProjectConfig::load(other.root())?;
            let rules =
                Layers::default().with(&project.path.display().to_string(), project.layer(false))?.settings()?.rules;
            Ok::<_, Problem>(privacy(&rules, &other, &self.model, None)?.bars(real))
        };
        bar().unwrap_or_else(|problem| Some(problem.detail))
    }
}

impl Scope {
    pub fn workspace(&self) -> &Workspace {
        &self.around.workspace
    }

    /// Gives the run its result.
    pub fn deliver(&self, result: RunResult) {
        *self.delivered.lock() = Some(result);
    }

    /// Records which revision of a file the model has, so that it cannot overwrite a later one unawares.
    pub async fn saw(&self, place: &Place, revision: &str) -> Result<(), Problem> {
        Ok(self.around.store().set_copy(&self.author.session, &place.real, revision).await?)
    }
}

fn privacy(
    rules: &[RuleSet],
    workspace: &Workspace,
    model: &Model,
    home: Option<&PathBuf>,
) -> Result<Privacy, Problem> {
    Privacy::compile(rules, model.provider(), |folder| {
        let from_home = folder.strip_prefix("~").ok().zip(home).map(|(rest, home)| home.join(rest));
        workspace.place(from_home.as_deref().unwrap_or(folder)).real
    })
}
