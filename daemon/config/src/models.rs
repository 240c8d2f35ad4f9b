//! Settings that say which models there are and how to reach them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Request options such as `temperature` and `reasoning`. Those that Vantage does not know are passed through.
pub type Options = Map<String, Value>;

/// `[providers.<name>]`. For a built-in provider, each field that is set replaces the built-in value.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    /// The wire format that the provider speaks.
    pub api: Option<Api>,
    /// The API's address. It ends in `/v1` for the OpenAI formats and Anthropic, and in `/v1beta` for Gemini. For
    /// Ollama it is the bare host. A query is kept. Redirects are not followed.
    pub base_url: Option<String>,
    /// The variable that holds the key.
    pub api_key_env: Option<String>,
    /// A shell command whose first line of output is the key.
    pub api_key_command: Option<String>,
    /// The sign-in host, such as `https://acme.ghe.com` for Copilot on GitHub Enterprise.
    pub auth_url: Option<String>,
    /// The context window in tokens, for the provider's models that the catalogue lacks.
    pub context_window: Option<u64>,
    /// Headers for every request.
    #[schemars(with = "BTreeMap<String, String>")]
    pub headers: BTreeMap<String, SecretString>,
    /// Fields for the body of every request.
    pub body: Options,
    /// An HTTP or HTTPS proxy, or `""` for none. By default the client's `https_proxy`, `http_proxy`, `all_proxy` and
    /// `no_proxy`, except to this machine. SOCKS is not supported.
    #[schemars(with = "Option<String>")]
    pub proxy: Option<SecretString>,
    /// A PEM file of certificates to trust beside the system's. By default the client's `SSL_CERT_FILE`.
    pub ca_file: Option<PathBuf>,
    /// How many seconds of silence fail an attempt. 300 by default.
    pub idle_timeout: Option<f64>,
    /// How often a failed attempt is repeated. 5 by default.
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

/// `[models."<provider>/<model>"]`. Each field that is set replaces the catalogue's value.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    /// The model's wire format, if it differs from the provider's.
    pub api: Option<Api>,
    /// The context window, in tokens.
    pub context_window: Option<u64>,
    /// Whether the model calls tools.
    pub tools: Option<bool>,
    /// Whether the model reads images.
    pub images: Option<bool>,
    /// Whether the model reads PDFs.
    pub pdf: Option<bool>,
    /// The tool that the model gets for changing files. By default `apply_patch` for OpenAI's GPT, Codex and o-series
    /// models, and `edit` for all others.
    pub edit_tool: Option<EditTool>,
    pub pricing: Option<Pricing>,
    pub cache_multiplier: CacheMultiplier,
    /// Options for the model's requests.
    pub options: Options,
}

/// A tool for changing files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EditTool {
    Edit,
    ApplyPatch,
}

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pricing {
    /// US dollars for a million tokens that are sent.
    pub input: f64,
    /// US dollars for a million tokens that come back.
    pub output: f64,
}

/// The price of cached tokens, as multiples of the input price.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CacheMultiplier {
    /// The price of a token that is read from the cache, as a multiple of the input price.
    pub read: Option<f64>,
    /// The price of a token that is written to the cache, as a multiple of the input price.
    pub write: Option<f64>,
}

/// A model under a name of the user's choice.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    /// The name, which can be used wherever a model is named.
    pub name: String,
    /// The provider's name.
    pub provider: String,
    /// The model's name at that provider.
    pub model: String,
    /// A key that is used instead of any other.
    #[serde(rename = "apiKey")]
    #[schemars(with = "Option<String>")]
    pub api_key: Option<SecretString>,
    /// Options for the model's requests.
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
