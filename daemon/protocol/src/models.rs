//! Providers, logins and the models that a user can pick from.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{Block, Entry, EntryBody, Env, Media, Problem, ToolCall, UserMessage};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Providers {
    pub items: Vec<ProviderInfo>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ProviderInfo {
    pub name: String,
    /// Where the provider's key comes from, if there is a key.
    pub credential: Option<String>,
    /// The key comes from another program's login.
    pub borrowed: bool,
    /// Vantage holds a login of its own, which a logout would remove.
    pub stored: bool,
    /// The user logs in with a device code instead of a pasted key.
    pub device_login: bool,
    /// The model for a user who has chosen none, as `provider/model`.
    pub default_model: Option<String>,
    /// Why the provider cannot be used, such as an expired login. A missing key is not reported here.
    pub problem: Option<Problem>,
}

/// A request to log in to a provider.
// No `Debug`, so that the key cannot reach a log.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewLogin {
    /// Absent for a device login.
    pub key: Option<String>,
    #[schema(value_type = Option<String>)]
    pub workspace: Option<PathBuf>,
    #[schema(value_type = Option<String>)]
    pub cwd: Option<PathBuf>,
    #[schema(value_type = Object)]
    pub setup: Map<String, Value>,
    pub env: Option<Env>,
}

/// A login ends with `login.done` or `login.failed`.
#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type")]
pub enum LoginStep {
    /// The user opens `url`, on any device, and enters `code`.
    #[serde(rename = "login.code")]
    Code { url: String, code: String },
    /// The login is stored. `message` is for the user, and names any key that is used instead of this login.
    #[serde(rename = "login.done")]
    Done { message: String },
    #[serde(rename = "login.failed")]
    Failed { error: Problem },
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LoggedOut {
    /// Whether there was a login to remove.
    pub removed: bool,
    /// A message for the user. It names any key that remains.
    pub message: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct QuotaReport {
    /// Absent for a provider or a plan that has no limit.
    pub quota: Option<Quota>,
}

/// What is left of this month's premium requests.
#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Quota {
    pub remaining: f64,
    pub total: f64,
    /// The date on which the quota starts again.
    pub resets: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Listing {
    pub presets: Vec<PresetInfo>,
    pub models: Vec<ModelInfo>,
    /// Why a provider's own list is missing. The catalogue's models are listed instead.
    pub problems: Vec<Problem>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PresetInfo {
    pub name: String,
    /// The `provider/model` that the preset uses.
    pub summary: String,
}

/// A model. An optional field is absent when its value is unknown.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ModelInfo {
    /// `provider/model`.
    pub name: String,
    pub context_window: Option<u64>,
    pub tools: Option<bool>,
    pub images: Option<bool>,
    pub pdf: Option<bool>,
    pub reasoning: Option<bool>,
    pub price: Option<Price>,
    /// If the model's own price is unknown, the related model whose price is given instead.
    pub price_estimated_from: Option<String>,
    /// The fields above, in one line for a person.
    pub summary: String,
}

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Refreshed {
    /// How many models the new catalogue has.
    pub models: usize,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ChosenModel {
    /// `provider/model`.
    pub model: String,
}

impl ToolCall {
    /// Drops arguments that nest too deeply for the stored entry to be read back, and marks the call as invalid.
    pub fn storable(self) -> Self {
        const LEVELS: usize = 64;
        fn fits(value: &Value, levels: usize) -> bool {
            match value {
                Value::Array(items) => levels > 0 && items.iter().all(|item| fits(item, levels - 1)),
                Value::Object(fields) => levels > 0 && fields.values().all(|field| fits(field, levels - 1)),
                _ => true,
            }
        }
        if self.arguments.values().all(|value| fits(value, LEVELS - 1)) {
            return self;
        }
        let invalid = Some(format!("the arguments are nested deeper than the limit of {LEVELS} levels"));
        Self { arguments: Map::new(), invalid, native: None, ..self }
    }
}

impl Entry {
    /// Returns this entry without the bytes of its attachments, or `None` if it has no attachment.
    /// A transcript needs only their names.
    pub fn without_media_data(&self) -> Option<Self> {
        let EntryBody::User(UserMessage { content }) = &self.body else { return None };
        let slim = |block: &Block| match block {
            Block::Media(Media { name, media_type, .. }) => {
                Block::Media(Media { name: name.clone(), media_type: media_type.clone(), data: String::new() })
            }
            other => other.clone(),
        };
        content.iter().any(|block| matches!(block, Block::Media(_))).then(|| Self {
            id: self.id.clone(),
            parent: self.parent.clone(),
            run: self.run.clone(),
            created_at: self.created_at,
            body: EntryBody::User(UserMessage { content: content.iter().map(slim).collect() }),
        })
    }
}
