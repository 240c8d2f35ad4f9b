//! The slash commands and options of an agent's session. Options include the mode and the model.
//!
//! Current agents report options as `configOptions`. Older agents report `modes` and `models`, and have a separate
//! method to set each. This module converts both forms to one type for clients.

use agent_client_protocol::v1::schema::{
    SessionConfigKind, SessionConfigOption, SessionConfigSelectOptions, SessionModeState, SessionUpdate,
};
use serde::Deserialize;
use serde_json::{Value, json};
use vantage_protocol::{AgentChoice, AgentOption, SlashCommand};

pub const MODEL: &str = "model";
pub const MODE: &str = "mode";

#[derive(Default)]
pub struct SessionFeatures {
    /// This is `None` until the agent has listed its commands.
    pub commands: Option<Vec<SlashCommand>>,
    configured: Vec<AgentOption>,
    older: Vec<AgentOption>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Models {
    current_model_id: String,
    available_models: Vec<Model>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Model {
    model_id: String,
    name: String,
    description: Option<String>,
}

impl SessionFeatures {
    pub fn options(&self) -> Vec<AgentOption> {
        let is_replaced = |old: &&AgentOption| self.configured.iter().any(|new| new.category == old.category);
        self.configured.iter().chain(self.older.iter().filter(|old| !is_replaced(old))).cloned().collect()
    }

    /// Reads the options from the response to a request that opened the session or changed an option.
    pub fn read(&mut self, answer: &Value) {
        if let Some(options) = answer["configOptions"].as_array() {
            let known = options.iter().filter_map(|option| SessionConfigOption::deserialize(option).ok());
            self.configured = known.filter_map(|option| configured(&option)).collect();
        }
        let modes = SessionModeState::deserialize(&answer["modes"]).ok().map(|state| {
            let choices = state.available_modes.into_iter();
            let choices =
                choices.map(|it| AgentChoice { id: it.id.to_string(), name: it.name, description: it.description });
            older(MODE, "Mode", state.current_mode_id.to_string(), choices.collect())
        });
        let models = Models::deserialize(&answer["models"]).ok().map(|state| {
            let choices = state.available_models.into_iter();
            let choices = choices.map(|it| AgentChoice { id: it.model_id, name: it.name, description: it.description });
            older(MODEL, "Model", state.current_model_id, choices.collect())
        });
        for option in modes.into_iter().chain(models) {
            self.older.retain(|other| other.id != option.id);
            self.older.push(option);
        }
    }

    pub fn apply_update(&mut self, update: &SessionUpdate) {
        match update {
            SessionUpdate::AvailableCommandsUpdate(update) => {
                let commands = update.available_commands.iter().map(|command| SlashCommand {
                    name: command.name.trim_start_matches('/').into(),
                    description: command.description.clone(),
                });
                self.commands = Some(commands.collect());
            }
            SessionUpdate::ConfigOptionUpdate(update) => {
                self.configured = update.config_options.iter().filter_map(configured).collect();
            }
            SessionUpdate::CurrentModeUpdate(update) => self.set_current(MODE, &update.current_mode_id.0),
            _ => {}
        }
    }

    /// Returns whether the option came from `configOptions`, and not from the older `modes` or `models`.
    pub fn is_config_option(&self, id: &str) -> bool {
        self.configured.iter().any(|option| option.id == id)
    }

    pub fn set_current(&mut self, key: &str, value: &str) {
        let mut options = self.configured.iter_mut().chain(&mut self.older);
        if let Some(option) = options.find(|option| matches_key(option, key)) {
            option.current = value.into();
        }
    }
}

pub fn matches_key(option: &AgentOption, key: &str) -> bool {
    option.id == key || option.category.as_deref() == Some(key)
}

fn older(id: &str, name: &str, current: String, choices: Vec<AgentChoice>) -> AgentOption {
    AgentOption { id: id.into(), name: name.into(), category: Some(id.into()), current, choices }
}

fn configured(option: &SessionConfigOption) -> Option<AgentOption> {
    let SessionConfigKind::Select(select) = &option.kind else { return None };
    let values: Vec<_> = match &select.options {
        SessionConfigSelectOptions::Ungrouped(values) => values.iter().collect(),
        SessionConfigSelectOptions::Grouped(groups) => groups.iter().flat_map(|group| &group.options).collect(),
        _ => return None,
    };
    let choices = values.into_iter().map(|it| AgentChoice {
        id: it.value.to_string(),
        name: it.name.clone(),
        description: it.description.clone(),
    });
    Some(AgentOption {
        id: option.id.to_string(),
        name: option.name.clone(),
        category: json!(option.category).as_str().map(String::from),
        current: select.current_value.to_string(),
        choices: choices.collect(),
    })
}
