//! Turns a model's name into a `Model` that can take requests.

use std::time::Duration;

use vantage_config::{Api, Options, Settings};
use vantage_protocol::{Env, ErrorCode, Problem};

use crate::options::{Tuning, layered};
use crate::{Model, Models};

/// A model may think, or a local server may read a long prompt, for minutes before it sends anything.
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);
const RETRIES: u32 = 5;

/// Returns the provider and the model's id. `name` is `provider/model` or the name of a preset.
pub fn split_name<'a>(name: &'a str, settings: &'a Settings) -> Result<(&'a str, &'a str), Problem> {
    let preset = settings.agent.models.iter().find(|preset| preset.name == name);
    let parts = preset.map(|preset| (&*preset.provider, &*preset.model)).or(name.split_once('/'));
    parts.filter(|(_, id)| !id.is_empty()).ok_or_else(|| unknown(name, settings))
}

impl Models {
    /// `name` is `provider/model` or a preset's name. The options apply in this order, and later ones win: `defaults`,
    /// the model's, the preset's, `overrides`.
    pub async fn resolve(
        &self,
        name: &str,
        [defaults, overrides]: [Options; 2],
        settings: &Settings,
        env: &Env,
    ) -> Result<Model, Problem> {
        let preset = settings.agent.models.iter().find(|preset| preset.name == name);
        let (provider, id) = split_name(name, settings)?;
        let mut endpoint = self.endpoint(provider, settings, env)?;
        let name = format!("{}/{id}", endpoint.name);
        let own = settings.models.get(&name).or_else(|| settings.models.get(&format!("{provider}/{id}")));

        let model_options = own.map(|own| own.options.clone()).unwrap_or_default();
        let preset_options = preset.map(|preset| preset.options.clone()).unwrap_or_default();
        let mut tuning = Tuning::read(layered([defaults, model_options, preset_options, overrides]))?;

        let given = preset.and_then(|preset| preset.api_key.clone()).or(tuning.api_key.take());
        let credential = self.keyring.credential(&endpoint, given, settings)?;
        let mut facts = self.catalog.facts(&endpoint, id, &credential.auth(&endpoint).await?).await;
        facts.api = endpoint.settings.api.or(facts.api);
        facts = facts.with_settings(own);
        endpoint.api = facts.api.unwrap_or(endpoint.api);
        if endpoint.api == Api::Ollama {
            let sent = tuning.rest.get("num_ctx").or(endpoint.settings.body.get("num_ctx"));
            facts.context_window = sent.and_then(|tokens| tokens.as_u64()).or(facts.context_window);
        }

        let idle_timeout = match endpoint.settings.idle_timeout {
            None => IDLE_TIMEOUT,
            Some(seconds) => {
                Duration::try_from_secs_f64(seconds).ok().filter(|limit| !limit.is_zero()).ok_or_else(|| {
                    ErrorCode::InvalidSettings
                        .because(format!("`providers.{provider}.idle_timeout` must be above zero"))
                })?
            }
        };
        Ok(Model {
            learned: self.quirks.of(&endpoint.base_url, &name),
            idle_timeout: tuning.idle_timeout.unwrap_or(idle_timeout),
            retries: tuning.retries.or(endpoint.settings.retries).unwrap_or(RETRIES),
            id: id.into(),
            name,
            endpoint,
            credential,
            facts,
            tuning,
        })
    }
}

fn unknown(name: &str, settings: &Settings) -> Problem {
    let presets: Vec<_> = settings.agent.models.iter().map(|preset| &*preset.name).collect();
    let presets = if presets.is_empty() { String::new() } else { format!(", or a preset: {}", presets.join(", ")) };
    ErrorCode::UnknownModel.because(format!("`{name}` names no model. Write it as provider/model{presets}"))
}
