//! The optional fields of a request: the user's options in the format's own words, and what the format needs besides.

use serde_json::Value;
use vantage_config::{Api, Options};

use super::{anthropic, chat, gemini, ollama, responses};
use crate::facts::{Temperature, ThinkingStyle};
use crate::options::{Reasoning, merge};
use crate::quirks::Quirks;
use crate::{Model, Request};

#[derive(Default)]
pub(crate) struct Parameters {
    pub fields: Options,
    /// Optional fields that the format writes inside messages and tools. A provider can refuse them by name too.
    pub nested: Vec<&'static str>,
    /// Tells the user about each option that is not sent.
    pub notices: Vec<String>,
}

/// The user's options, adjusted to what the model takes.
pub(super) struct Choices<'a> {
    pub model: &'a Model,
    pub session: &'a str,
    pub quirks: &'a Quirks,
    pub has_tools: bool,
    pub reasoning: Option<Reasoning>,
    /// The model will think, whether or not the user asked for that.
    pub thinks: bool,
    pub temperature: Option<f64>,
    /// The provider's `body` setting and the options that Vantage does not know.
    pub passed_through: Options,
}

impl Parameters {
    pub fn new(model: &Model, request: Request, quirks: &Quirks) -> Self {
        let mut parameters = Self::default();
        let reasoning = parameters.choose_reasoning(model);
        let thinks = reasoning.map_or(model.facts.thinks_by_default, |reasoning| reasoning != Reasoning::Off);
        let temperature = parameters.choose_temperature(model, thinks);
        let mut passed_through = model.endpoint.settings.body.clone();
        merge(&mut passed_through, model.tuning.rest.clone());
        let session = request.session.as_str();
        let has_tools = !request.tools.is_empty();
        let choices = Choices { model, session, quirks, has_tools, reasoning, thinks, temperature, passed_through };
        match model.endpoint.api {
            Api::OpenaiChat => chat::request::add_parameters(choices, &mut parameters),
            Api::OpenaiResponses => responses::request::add_parameters(choices, &mut parameters),
            Api::Anthropic => anthropic::request::add_parameters(choices, &mut parameters),
            Api::Gemini => gemini::request::add_parameters(choices, &mut parameters),
            Api::Ollama => ollama::request::add_parameters(choices, &mut parameters),
        }
        quirks.remove_refused(&mut parameters);
        parameters
    }

    /// Sets the field at a path such as `reasoning.effort`. A null value sets nothing.
    pub(super) fn set(&mut self, path: &str, value: impl Into<Value>) {
        let value = value.into();
        if !value.is_null() {
            let nested = path.rsplit('.').fold(value, |inner, key| Options::from_iter([(key.into(), inner)]).into());
            if let Value::Object(fields) = nested {
                merge(&mut self.fields, fields);
            }
        }
    }

    /// Returns the field at a path such as `reasoning.effort`, or null.
    pub(super) fn get(&self, path: &str) -> &Value {
        let mut keys = path.split('.');
        let top = keys.next().and_then(|key| self.fields.get(key)).unwrap_or(&Value::Null);
        keys.fold(top, |value, key| &value[key])
    }

    pub(super) fn leave_out(&mut self, model: &Model, option: &str, reason: &str) {
        self.notices.push(format!("The option `{option}` is left out, because {} {reason}", model.name));
    }

    fn choose_reasoning(&mut self, model: &Model) -> Option<Reasoning> {
        let wanted = model.tuning.reasoning?;
        let takes_budget = match model.endpoint.api {
            Api::Anthropic | Api::Gemini => true,
            Api::OpenaiChat => model.endpoint.row.name == "openrouter",
            Api::OpenaiResponses | Api::Ollama => false,
        };
        match &model.facts.thinking {
            Some(thinking) if thinking.style == ThinkingStyle::None => None,
            Some(thinking) => wanted.nearest(thinking, takes_budget),
            None if matches!(wanted, Reasoning::Budget(_)) && !takes_budget => {
                self.leave_out(model, "reasoning", "takes a level such as `high`, not a number of tokens");
                None
            }
            None => Some(wanted),
        }
    }

    fn choose_temperature(&mut self, model: &Model, thinks: bool) -> Option<f64> {
        let temperature = model.tuning.temperature?;
        let usual =
            if model.endpoint.api == Api::Anthropic { Temperature::WithoutThinking } else { Temperature::Always };
        let reason = match model.facts.temperature.unwrap_or(usual) {
            _ if model.endpoint.row.name == "openai-codex" => "does not take it",
            Temperature::Never => "does not take it",
            Temperature::WithoutThinking if thinks => "takes it only with reasoning off",
            Temperature::WithoutThinking | Temperature::Always => return Some(temperature),
        };
        self.leave_out(model, "temperature", reason);
        None
    }
}
