//! Settings that say which models there are and how to reach them.

use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Map, Value};

/// Request options such as `temperature` and `reasoning`. Those that Vantage does not know are passed through.
pub type Options = Map<String, Value>;

/// `[providers.<name>]`. For a built-in provider, each field that is set replaces its own.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    pub api: Option<Api>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    /// In tokens, for its models that the catalogue lacks.
    pub context_window: Option<u64>,
}

/// A wire format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    OpenaiChat,
    Ollama,
}

/// A model under a name of the user's choice.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    pub name: String,
    pub provider: String,
    pub model: String,
    #[serde(rename = "apiKey")]
    pub api_key: Option<SecretString>,
    #[serde(default)]
    pub options: Options,
}
