//! What an agent's session offers: slash commands, and options such as its mode and its model.
//!
//! The protocol has `configOptions` now. Agents that predate those have `modes` and `models`, each with a method of its
//! own. Clients see one kind of option.

use agent_client_protocol::UntypedMessage;
use agent_client_protocol::v1::schema::{
    SessionConfigKind, SessionConfigOption, SessionConfigSelectOptions, SessionId, SessionModeState, SessionUpdate,
};
use serde::Deserialize;
use serde_json::{Value, json};
use vantage_protocol::{AgentChoice, AgentOption, ErrorCode, Problem, SlashCommand};

use crate::acp::link::Link;

pub const MODEL: &str = "model";
pub const MODE: &str = "mode";

#[derive(Default)]
pub struct Offer {
    /// Once it has listed them.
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

impl Offer {
    pub fn options(&self) -> Vec<AgentOption> {
        let is_replaced = |old: &&AgentOption| self.configured.iter().any(|new| new.category == old.category);
        self.configured.iter().chain(self.older.iter().filter(|old| !is_replaced(old))).cloned().collect()
    }

    /// Takes in the answer to a request that opened the session or changed an option.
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

    pub fn follow(&mut self, update: &SessionUpdate) {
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
            SessionUpdate::CurrentModeUpdate(update) => self.note(MODE, &update.current_mode_id.0),
            _ => {}
        }
    }

    fn note(&mut self, key: &str, value: &str) {
        let option = self.configured.iter_mut().chain(&mut self.older).find(|option| goes_by(option, key));
        option.into_iter().for_each(|option| option.current = value.into());
    }
}

impl Link {
    /// `key` is an option's id or its category.
    pub async fn choose(&self, session: &SessionId, key: &str, value: &str) -> Result<(), Problem> {
        let (model, options) = (self.site.model(), self.offer().options());
        let code = if key == MODEL { ErrorCode::UnknownModel } else { ErrorCode::InvalidSettings };
        let lacks = |what: String, known: Vec<&str>| {
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            code.because(format!("{model} has no {what}. It has: {known}."))
        };
        let option = (options.iter().find(|option| option.id == key))
            .or(options.iter().find(|option| goes_by(option, key)))
            .ok_or_else(|| lacks(format!("option `{key}`"), options.iter().map(|option| &*option.id).collect()))?;
        if option.current == value {
            return Ok(());
        }
        if option.choices.iter().all(|choice| choice.id != value) {
            return Err(lacks(format!("{key} `{value}`"), option.choices.iter().map(|choice| &*choice.id).collect()));
        }
        let is_older = self.offer().configured.iter().all(|configured| configured.id != option.id);
        let (method, params) = match &*option.id {
            MODE if is_older => ("session/set_mode", json!({ "sessionId": session, "modeId": value })),
            MODEL if is_older => ("session/set_model", json!({ "sessionId": session, "modelId": value })),
            id => ("session/set_config_option", json!({ "sessionId": session, "configId": id, "value": value })),
        };
        let answer = self.ask(UntypedMessage { method: method.into(), params }).await?;
        let mut offer = self.offer();
        offer.note(&option.id, value);
        offer.read(&answer);
        Ok(())
    }
}

pub fn goes_by(option: &AgentOption, key: &str) -> bool {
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
