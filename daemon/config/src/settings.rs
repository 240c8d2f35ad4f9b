//! The top of the settings schema, which serves every layer.

use std::collections::BTreeMap;

use serde::Deserialize;
use vantage_protocol::Runtime;

use crate::{AuthSettings, ModelSettings, Options, Permission, Preset, Provider, RuleSet};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// `provider/model`, or a preset's name.
    pub model: Option<String>,
    /// For side tasks such as titles and summaries.
    pub fast_model: Option<String>,
    /// For planning.
    pub plan_model: Option<String>,
    pub providers: BTreeMap<String, Provider>,
    /// By `provider/model`.
    pub models: BTreeMap<String, ModelSettings>,
    /// Where a refresh gets the catalogue.
    pub catalog_url: Option<String>,
    pub agent: AgentSettings,
    pub completion: CompletionSettings,
    pub commands: BTreeMap<String, CommandSettings>,
    /// A layer's rules add to those of the others instead of replacing them: read them from `rules`.
    pub(crate) permission: Permission,
    #[serde(skip)]
    pub rules: Vec<RuleSet>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    pub models: Vec<Preset>,
    /// Another way to write `model`, within its layer.
    pub default_model: Option<String>,
    pub auth: AuthSettings,
    pub options: Options,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CompletionSettings {
    pub options: Options,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CommandSettings {
    pub runtime: Option<Runtime>,
    /// Laid over `agent.options`.
    pub options: Options,
}
