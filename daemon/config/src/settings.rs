//! The top of the settings schema, which serves every layer.

use std::collections::BTreeMap;

use serde::Deserialize;
use vantage_protocol::Runtime;

use crate::{Options, Permission, Preset, Provider};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// `provider/model`, or a preset's name.
    pub model: Option<String>,
    pub providers: BTreeMap<String, Provider>,
    pub agent: AgentSettings,
    pub completion: CompletionSettings,
    pub commands: BTreeMap<String, CommandSettings>,
    pub permission: Permission,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    pub models: Vec<Preset>,
    /// Another way to write `model`, within its layer.
    pub default_model: Option<String>,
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
