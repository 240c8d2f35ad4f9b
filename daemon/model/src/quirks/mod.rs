//! A server's quirks: the parts of a request that it demands or refuses. No server announces its quirks, so Vantage
//! learns them from the first refusal.
//!
//! `complaint` reads a refusal, `adjust` decides what to change, and `store` keeps what was learned.

mod adjust;
mod complaint;
mod store;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use vantage_config::Options;

pub(crate) use self::adjust::Adjustment;
use self::complaint::Complaint;
pub(crate) use self::store::{Learned, QuirkStore};
use crate::wire::Parameters;

/// How every request to one model on one server must differ from the usual. It is kept on disk.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Quirks {
    pub refused: Vec<RefusedParameter>,
    pub reasoning_echo: ReasoningEcho,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RefusedParameter {
    /// The keys that lead to the parameter, such as `["reasoning", "summary"]`.
    pub path: Vec<String>,
    /// A server may refuse only some values, so another value is tried again. `None` stands for every value.
    pub value: Option<Value>,
}

/// When earlier reasoning is sent back in Chat Completions.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ReasoningEcho {
    #[default]
    AsReceived,
    /// Every assistant message has `reasoning_content`, if only as an empty string.
    Always,
    Never,
}

impl Quirks {
    /// Says whether the server refuses a field whatever its value.
    pub fn refuses(&self, name: &str) -> bool {
        self.refuses_value(name, &Value::Null)
    }

    pub fn refuses_value(&self, name: &str, value: &Value) -> bool {
        self.refused.iter().any(|refused| refused.path == [name] && refused.covers(value))
    }

    pub fn remove_refused(&self, parameters: &mut Parameters) {
        parameters.nested.retain(|name| !self.refuses(name));
        for refused in &self.refused {
            refused.remove_from(&mut parameters.fields, &refused.path);
        }
    }
}

impl RefusedParameter {
    fn covers(&self, value: &Value) -> bool {
        self.value.as_ref().is_none_or(|refused| refused == value)
    }

    /// Removes the parameter at `path`, and each table that is empty afterwards.
    fn remove_from(&self, fields: &mut Options, path: &[String]) {
        let [key, rest @ ..] = path else { return };
        let is_refused = match fields.get_mut(key) {
            Some(value) if rest.is_empty() => self.covers(value),
            Some(Value::Object(inner)) => {
                self.remove_from(inner, rest);
                inner.is_empty()
            }
            _ => false,
        };
        if is_refused {
            fields.shift_remove(key);
        }
    }
}
