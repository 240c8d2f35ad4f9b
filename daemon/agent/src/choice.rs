//! Which settings and which model a run uses.

use serde_json::{Map, Value};
use vantage_config::{Layers, Options, Settings};
use vantage_model::{Discovered, Model};
use vantage_protocol::{Check, Checked, Env, ErrorCode, Problem};
use vantage_workspace::root_of;

use crate::Agent;

const REMEMBERED_MODEL: &str = "model";

pub(crate) struct Choice {
    pub model: Model,
    /// Set when the model was found just now, and is yet to be remembered.
    discovered: Option<Discovered>,
}

impl Agent {
    /// What a run would use. Nothing is remembered, and no model is called.
    pub async fn check(&self, check: Check) -> Checked {
        let root = check.workspace.map(|folder| root_of(&folder, check.cwd.as_deref())).transpose();
        let model = async {
            root.clone()?;
            let settings = self.settings(check.setup, None, Map::new())?;
            vantage_policy::Rules::compile(&settings.rules)?;
            let env = check.env.unwrap_or_else(Env::current);
            self.choose(&settings, settings.agent.options.clone(), &env).await
        };
        let model = model.await;
        Checked {
            workspace: root.ok().flatten(),
            config_file: self.paths.config_file(),
            log_folder: self.paths.logs.clone(),
            model: model.as_ref().ok().map(|choice| choice.model.name().to_owned()),
            problem: model.err(),
        }
    }

    /// Read afresh for every run, so that a change needs no restart.
    pub(crate) fn settings(
        &self,
        setup: Map<String, Value>,
        session_model: Option<&str>,
        request: Map<String, Value>,
    ) -> Result<Settings, Problem> {
        let session = session_model.map(|model| ("model".to_owned(), model.into())).into_iter().collect();
        let layers = Layers::from_file(&self.paths.config_file())?.with("setup()", setup)?;
        let settings = layers.with("the session", session)?.with("the request", request)?.settings()?;
        for name in settings.commands.keys() {
            self.command(name).map_err(|unknown| {
                ErrorCode::InvalidSettings.because(format!("Bad setting `commands.{name}`. {unknown}"))
            })?;
        }
        Ok(settings)
    }

    /// The model that is set, else the one chosen before, else the first that can be found.
    pub(crate) async fn choose(&self, settings: &Settings, options: Options, env: &Env) -> Result<Choice, Problem> {
        if let Some(name) = &settings.model {
            return Ok(Choice { model: self.models.resolve(name, options, settings, env).await?, discovered: None });
        }
        if let Some(name) = self.store.remembered(REMEMBERED_MODEL).await? {
            let model = self.models.resolve(&name, options, settings, env).await.map_err(|problem| Problem {
                detail: format!("{problem} Vantage chose {name} earlier and keeps to it. {}", self.how_to_change()),
                ..problem
            })?;
            return Ok(Choice { model, discovered: None });
        }
        let discovered = self.models.discover(settings, env).await?;
        let model = self.models.resolve(&discovered.name, options, settings, env).await?;
        Ok(Choice { model, discovered: Some(discovered) })
    }

    /// Remembers a model that was just found, so that a new key variable never sends code elsewhere. Gives what to
    /// tell the user.
    pub(crate) async fn keep_to(&self, choice: &Choice) -> Result<Option<String>, Problem> {
        let Some(Discovered { name, reason }) = &choice.discovered else { return Ok(None) };
        self.store.remember(REMEMBERED_MODEL, name).await?;
        Ok(Some(format!("Using {name} from now on, because {reason}. {}", self.how_to_change())))
    }

    fn how_to_change(&self) -> String {
        format!("For another, set `model` in {}.", self.paths.config_file().display())
    }
}
