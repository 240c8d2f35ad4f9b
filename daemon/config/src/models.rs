//! Settings that say which models there are and how to reach them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Request options such as `temperature` and `reasoning`. Those that Vantage does not know are passed through.
pub type Options = Map<String, Value>;

/// `[providers.<name>]`. For a built-in provider, each field that is set replaces its own.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    pub api: Option<Api>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    /// A shell command that prints the key.
    pub api_key_command: Option<String>,
    /// Where a login happens, such as a GitHub Enterprise host.
    pub auth_url: Option<String>,
    /// In tokens, for its models that the catalogue lacks.
    pub context_window: Option<u64>,
    #[schemars(with = "BTreeMap<String, String>")]
    pub headers: BTreeMap<String, SecretString>,
    /// Fields for the body of every request.
    pub body: Options,
    #[schemars(with = "Option<String>")]
    pub proxy: Option<SecretString>,
    /// A PEM file of certificates to trust beside the system's.
    pub ca_file: Option<PathBuf>,
    /// How many seconds the provider may stay silent.
    pub idle_timeout: Option<f64>,
    pub retries: Option<u32>,
}

/// A wire format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    OpenaiChat,
    OpenaiResponses,
    Anthropic,
    Gemini,
    Ollama,
}

/// `[models."<provider>/<model>"]`. Each field that is set outranks the catalogue.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    pub api: Option<Api>,
    pub context_window: Option<u64>,
    pub tools: Option<bool>,
    pub images: Option<bool>,
    pub pdf: Option<bool>,
    pub pricing: Option<Pricing>,
    pub cache_multiplier: CacheMultiplier,
    pub options: Options,
}

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pricing {
    pub input: f64,
    pub output: f64,
}

/// The price of cached tokens, as multiples of the input price.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CacheMultiplier {
    pub read: Option<f64>,
    pub write: Option<f64>,
}

/// A model under a name of the user's choice.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    pub name: String,
    pub provider: String,
    pub model: String,
    #[serde(rename = "apiKey")]
    #[schemars(with = "Option<String>")]
    pub api_key: Option<SecretString>,
    #[serde(default)]
    pub options: Options,
}

/// `agent.auth`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AuthSettings {
    /// Pi's `auth.json`, in place of its usual locations.
    pub path: Option<PathBuf>,
}
