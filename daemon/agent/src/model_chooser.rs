//! Decides which model a run uses.

use std::path::PathBuf;
use std::sync::Arc;

use vantage_config::{ACP, Options, Settings};
use vantage_model::{Discovered, Models};
use vantage_protocol::{Env, ErrorCode, Problem};
use vantage_store::Store;
use vantage_workspace::process::find_program;

use crate::Responder;

const REMEMBERED_MODEL: &str = "model";

pub struct ModelChooser {
    config_file: PathBuf,
    models: Arc<Models>,
    store: Arc<Store>,
}

impl ModelChooser {
    pub(crate) fn new(config_file: PathBuf, models: Arc<Models>, store: Arc<Store>) -> Self {
        Self { config_file, models, store }
    }

    /// Makes `name` the model to use whenever the settings name none.
    pub async fn remember(&self, name: &str) -> Result<(), Problem> {
        Ok(self.store.remember(REMEMBERED_MODEL, name).await?)
    }

    /// Returns the model that the settings name, or else the remembered model, or else the first that can be found.
    /// In the last case it also returns the discovery, which the caller remembers once the run is accepted.
    pub(crate) async fn choose(
        &self,
        settings: &Settings,
        options: [Options; 2],
        env: &Env,
    ) -> Result<(Responder, Option<Discovered>), Problem> {
        if let Some(name) = &settings.model {
            return Ok((self.resolve(name, options, settings, env).await?, None));
        }
        if let Some(name) = self.store.remembered(REMEMBERED_MODEL).await? {
            if let Some(replacement) = self.models.replacement_for_default(&name, settings, env).await {
                let model = self.resolve(&replacement, options, settings, env).await?;
                let reason = format!("your plan does not offer {name}");
                return Ok((model, Some(Discovered { name: replacement, reason })));
            }
            let model = self.resolve(&name, options, settings, env).await.map_err(|problem| Problem {
                detail: format!("{problem} Vantage chose {name} earlier and keeps to it. {}", self.how_to_change()),
                ..problem
            })?;
            return Ok((model, None));
        }
        let discovered = self.models.discover(settings, env).await.map_err(|none| offer_agents(none, settings, env))?;
        Ok((self.resolve(&discovered.name, options, settings, env).await?, Some(discovered)))
    }

    /// Looks up a model. `name` is `provider/model` or the name of a preset.
    pub async fn resolve(
        &self,
        name: &str,
        options: [Options; 2],
        settings: &Settings,
        env: &Env,
    ) -> Result<Responder, Problem> {
        let (provider, id) = vantage_model::split_name(name, settings)?;
        if provider == ACP && !settings.providers.contains_key(ACP) {
            settings.acp_agent(id.split('/').next().unwrap_or(id))?;
            return Ok(Responder::OutsideAgent(format!("{ACP}/{id}")));
        }
        Ok(Responder::Model(Box::new(self.models.resolve(name, options, settings, env).await?)))
    }

    /// Remembers a model that was just found, so that a new key variable never sends code to another provider.
    /// Returns a notice for the user.
    pub(crate) async fn remember_discovered(&self, Discovered { name, reason }: Discovered) -> Result<String, Problem> {
        self.remember(&name).await?;
        Ok(format!("Using {name} from now on, because {reason}. {}", self.how_to_change()))
    }

    fn how_to_change(&self) -> String {
        format!("To use another model, set `model` in {}.", self.config_file.display())
    }
}

/// Adds the installed outside agents to the error. Vantage never picks one by itself.
fn offer_agents(mut problem: Problem, settings: &Settings, env: &Env) -> Problem {
    let agents = settings.acp_names().into_iter().filter_map(|name| settings.acp_agent(name).ok());
    let installed = agents.filter(|agent| find_program(&agent.command, &env.0).is_some());
    for name in installed.map(|agent| agent.name).filter(|_| problem.code == ErrorCode::NoModel) {
        problem.detail += &format!(" To use the agent {name}, run `vantage models --use {ACP}/{name}`.");
    }
    problem
}
