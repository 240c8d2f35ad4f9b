//! Which settings and which model a run uses.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};
use vantage_config::{ACP, Layers, Options, Settings};
use vantage_model::{Discovered, Model};
use vantage_protocol::{Check, Checked, ClientSetup, Env, ErrorCode, Loaded, Problem};
use vantage_workspace::process::find_program;
use vantage_workspace::{Workspace, root_of};

use crate::{Agent, Surroundings};

const REMEMBERED_MODEL: &str = "model";

/// The layers of settings that do not come from files.
#[derive(Default)]
pub(crate) struct Given {
    pub setup: Map<String, Value>,
    pub session_model: Option<String>,
    pub request: Map<String, Value>,
}

impl Agent {
    /// What a run would use. Nothing is remembered, and no model is called.
    pub async fn check(self: &Arc<Self>, check: Check, sandbox_obstacle: fn(&Env) -> Option<String>) -> Checked {
        let root = check.workspace.map(|folder| root_of(&folder, check.cwd.as_deref())).transpose();
        let around = async { self.surroundings(root.clone()?, check.setup, check.env).await }.await;
        Checked {
            workspace: root.ok().flatten(),
            config_file: self.paths.config_file(),
            log_folder: self.paths.logs.clone(),
            model: around.as_ref().ok().map(|around| around.model_name().into()),
            sandbox_obstacle: around
                .as_ref()
                .ok()
                .filter(|around| around.settings.shell.sandbox)
                .and_then(|around| sandbox_obstacle(&around.env)),
            problem: around.err(),
        }
    }

    /// Those that a run would have.
    pub async fn surroundings(
        self: &Arc<Self>,
        root: impl Into<Option<PathBuf>>,
        setup: Map<String, Value>,
        env: Option<Env>,
    ) -> Result<Surroundings, Problem> {
        let (root, env) = (root.into(), env.unwrap_or_else(Env::current));
        let settings = self.settings(root.as_deref(), setup).await?;
        let (model, _) = self.choose(&settings, [settings.agent.options.clone(), Options::new()], &env).await?;
        let (workspace, tools) = (
            Workspace::new(root.unwrap_or_else(|| "/".into()), None),
            self.toolbox.for_run(&settings, Vec::new(), Vec::new())?,
        );
        Surroundings::new(self.clone(), workspace, settings.into(), env, model, tools)
    }

    /// What the workspace's runs are given, even if none could start for want of a model or a key.
    pub async fn loaded(
        self: &Arc<Self>,
        workspace: Workspace,
        ClientSetup { setup, env }: ClientSetup,
    ) -> Result<Loaded, Problem> {
        let (settings, env) = (self.settings(Some(workspace.root()), setup).await?, env.unwrap_or_else(Env::current));
        let chosen = self.choose(&settings, [settings.agent.options.clone(), Options::new()], &env).await;
        let model = chosen.map_or_else(|_| Model::outside("no", "model"), |(model, _)| model);
        let tools = self.toolbox.for_run(&settings, Vec::new(), Vec::new())?;
        let around = Surroundings::new(self.clone(), workspace, settings.into(), env, model, tools)?;
        Ok(Loaded { sections: around.status().await })
    }

    /// The settings for something other than a run.
    pub async fn settings(&self, root: Option<&Path>, setup: Map<String, Value>) -> Result<Settings, Problem> {
        Ok(self.layered(root, Given { setup, ..Given::default() }).await?.0)
    }

    /// Read afresh each time, so that a change needs no restart. Also gives remarks on the project's file.
    pub(crate) async fn layered(&self, root: Option<&Path>, given: Given) -> Result<(Settings, Vec<String>), Problem> {
        let (mut layers, mut remarks) =
            (Layers::from_file(&self.paths.config_file())?.with("setup()", given.setup)?, Vec::new());
        if let Some(root) = root {
            let project = self.project_layer(root).await?;
            layers = layers.with(&project.source, project.settings)?;
            remarks = project.remarks;
        }
        let session = given.session_model.map(|model| ("model".to_owned(), model.into())).into_iter().collect();
        let settings = layers.with("the session", session)?.with("the request", given.request)?.settings()?;
        for name in settings.commands.keys() {
            self.command(name).map_err(|unknown| {
                ErrorCode::InvalidSettings.because(format!("Bad setting `commands.{name}`. {unknown}"))
            })?;
        }
        Ok((settings, remarks))
    }

    /// The model that is set, else the one chosen before, else the first that can be found, which is yet to be kept to.
    pub(crate) async fn choose(
        &self,
        settings: &Settings,
        options: [Options; 2],
        env: &Env,
    ) -> Result<(Model, Option<Discovered>), Problem> {
        if let Some(name) = &settings.model {
            return Ok((self.models.resolve(name, options, settings, env).await?, None));
        }
        if let Some(name) = self.store.remembered(REMEMBERED_MODEL).await? {
            if let Some(replacement) = self.models.replacement_for_default(&name, settings, env).await {
                let model = self.models.resolve(&replacement, options, settings, env).await?;
                let reason = format!("your plan does not offer {name}");
                return Ok((model, Some(Discovered { name: replacement, reason })));
            }
            let model = self.models.resolve(&name, options, settings, env).await.map_err(|problem| Problem {
                detail: format!("{problem} Vantage chose {name} earlier and keeps to it. {}", self.how_to_change()),
                ..problem
            })?;
            return Ok((model, None));
        }
        let discovered = self.models.discover(settings, env).await.map_err(|none| offer_agents(none, settings, env))?;
        Ok((self.models.resolve(&discovered.name, options, settings, env).await?, Some(discovered)))
    }

    /// Makes `name` the model for whenever the settings name none.
    pub async fn remember_model(&self, name: &str) -> Result<(), Problem> {
        Ok(self.store.remember(REMEMBERED_MODEL, name).await?)
    }

    /// Remembers a model that was just found, so that a new key variable never sends code elsewhere. Gives what to
    /// tell the user.
    pub(crate) async fn keep_to(&self, Discovered { name, reason }: Discovered) -> Result<String, Problem> {
        self.remember_model(&name).await?;
        Ok(format!("Using {name} from now on, because {reason}. {}", self.how_to_change()))
    }

    fn how_to_change(&self) -> String {
        format!("For another, set `model` in {}.", self.paths.config_file().display())
    }
}

/// An installed agent is offered and not taken, like another program's login.
fn offer_agents(mut problem: Problem, settings: &Settings, env: &Env) -> Problem {
    let agents = settings.acp_names().into_iter().filter_map(|name| settings.acp_agent(name).ok());
    let installed = agents.filter(|agent| find_program(&agent.command, &env.0).is_some());
    for name in installed.map(|agent| agent.name).filter(|_| problem.code == ErrorCode::NoModel) {
        problem.detail += &format!(" To use the agent {name}, run `vantage models --use {ACP}/{name}`.");
    }
    problem
}
