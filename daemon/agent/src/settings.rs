//! Reads the settings, layer by layer. They are read again for each request, so a change needs no restart.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};
use vantage_config::{Layers, Settings};
use vantage_protocol::{ErrorCode, Problem};

use crate::{Features, ProjectTrust};

pub struct SettingsLoader {
    config_file: PathBuf,
    trust: Arc<ProjectTrust>,
    features: Arc<Features>,
}

/// The layers of settings that do not come from files.
#[derive(Default)]
pub(crate) struct ClientLayers {
    pub setup: Map<String, Value>,
    pub session_model: Option<String>,
    pub request: Map<String, Value>,
}

impl SettingsLoader {
    pub(crate) fn new(config_file: PathBuf, trust: Arc<ProjectTrust>, features: Arc<Features>) -> Self {
        Self { config_file, trust, features }
    }

    /// Returns the settings for a request that is not a run.
    pub async fn load(&self, root: Option<&Path>, setup: Map<String, Value>) -> Result<Settings, Problem> {
        let (settings, _) = self.load_layers(root, ClientLayers { setup, ..ClientLayers::default() }).await?;
        Ok(settings)
    }

    /// Returns the settings, and notices for the user about the project's settings that were left out.
    pub(crate) async fn load_layers(
        &self,
        root: Option<&Path>,
        client: ClientLayers,
    ) -> Result<(Settings, Vec<String>), Problem> {
        let mut layers = Layers::from_file(&self.config_file)?.with("setup()", client.setup)?;
        let mut notices = Vec::new();
        let mut has_untrusted_hooks = false;
        if let Some(root) = root {
            let project = self.trust.project_layer(root).await?;
            layers = layers.with(&project.source, project.settings)?;
            notices = project.notices;
            has_untrusted_hooks = project.has_untrusted_hooks;
        }
        let session = client.session_model.map(|model| ("model".to_owned(), model.into())).into_iter().collect();
        let mut settings = layers.with("the session", session)?.with("the request", client.request)?.settings()?;
        settings.has_untrusted_hooks = has_untrusted_hooks;
        for name in settings.commands.keys() {
            self.features.command(Some(name)).map_err(|unknown| {
                ErrorCode::InvalidSettings.because(format!("Bad setting `commands.{name}`. {unknown}"))
            })?;
        }
        Ok((settings, notices))
    }
}
