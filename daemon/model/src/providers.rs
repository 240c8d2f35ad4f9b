//! The providers that need no configuration, as rows of data.

use rig_core::providers::openai::wire::{self as dialects, Dialect};
use rig_core::providers::{chatgpt, copilot, xai};
use vantage_config::{Api, Settings};

/// The variables that hold a provider's key. A child process should not get them.
pub fn key_variables(settings: &Settings) -> impl Iterator<Item = &str> {
    let configured = settings.providers.values().filter_map(|provider| provider.api_key_env.as_deref());
    configured.chain(ROWS.iter().flat_map(|row| row.key_variables.iter().copied()))
}

pub(crate) struct Row {
    pub name: &'static str,
    /// Its name in Pi's presets and `auth.json`, where that differs.
    pub alias: Option<&'static str>,
    pub kind: Kind,
    pub api: Api,
    /// Empty where each account has its own.
    pub base_url: &'static str,
    /// The variable that its own SDK takes a host from, and the path that must follow.
    pub url_variable: Option<(&'static str, &'static str)>,
    pub key_variables: &'static [&'static str],
    /// Its section of the catalogue.
    pub vendor: Option<&'static str>,
    /// How it bends the OpenAI formats.
    pub dialect: &'static Dialect,
    /// For a user who has chosen none.
    pub default_model: Option<&'static str>,
}

/// What sets a provider apart beyond its format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A service that takes a key.
    Keyed,
    Azure,
    Copilot,
    ChatGpt,
    Ollama,
    LlamaCpp,
    LmStudio,
    /// Known only from the settings.
    Custom,
}

impl Row {
    pub fn named(name: &str) -> Option<&'static Self> {
        ROWS.iter().find(|row| row.name == name || row.alias == Some(name))
    }

    pub fn needs_key(&self) -> bool {
        matches!(self.kind, Kind::Keyed | Kind::Azure) || self.is_subscription()
    }

    pub fn is_subscription(&self) -> bool {
        matches!(self.kind, Kind::Copilot | Kind::ChatGpt)
    }
}

/// A server that follows the OpenAI formats to the letter, for all we know.
pub(crate) const COMPATIBLE: Dialect = Dialect::gateway("compatible", "", "");

pub(crate) const CUSTOM: Row = Row {
    name: "",
    alias: None,
    kind: Kind::Custom,
    api: Api::OpenaiChat,
    base_url: "",
    url_variable: None,
    key_variables: &[],
    vendor: None,
    dialect: &COMPATIBLE,
    default_model: None,
};

const KEYED: Row = Row { kind: Kind::Keyed, ..CUSTOM };

/// In the order in which a first run looks for keys.
pub(crate) const ROWS: &[Row] = &[
    Row {
        name: "anthropic",
        api: Api::Anthropic,
        base_url: "https://api.anthropic.com/v1",
        url_variable: Some(("ANTHROPIC_BASE_URL", "/v1")),
        key_variables: &["ANTHROPIC_API_KEY"],
        vendor: Some("anthropic"),
        default_model: Some("claude-sonnet-5-5"),
        ..KEYED
    },
    Row {
        name: "openai",
        api: Api::OpenaiResponses,
        base_url: "https://api.openai.com/v1",
        url_variable: Some(("OPENAI_BASE_URL", "")),
        key_variables: &["OPENAI_API_KEY"],
        vendor: Some("openai"),
        dialect: &dialects::OPENAI,
        default_model: Some("gpt-5.6-terra"),
        ..KEYED
    },
    Row {
        name: "gemini",
        alias: Some("google"),
        api: Api::Gemini,
        base_url: "https://generativelanguage.googleapis.com/v1beta",
        key_variables: &["GEMINI_API_KEY"],
        vendor: Some("gcp.gemini"),
        default_model: Some("gemini-3.8-flash"),
        ..KEYED
    },
    Row {
        name: "openrouter",
        base_url: "https://openrouter.ai/api/v1",
        key_variables: &["OPENROUTER_API_KEY"],
        vendor: Some("openrouter"),
        dialect: &dialects::OPENROUTER,
        default_model: Some("anthropic/claude-sonnet-5.5"),
        ..KEYED
    },
    Row {
        name: "deepseek",
        base_url: "https://api.deepseek.com",
        key_variables: &["DEEPSEEK_API_KEY"],
        vendor: Some("deepseek"),
        dialect: &dialects::DEEPSEEK,
        default_model: Some("deepseek-v4-pro"),
        ..KEYED
    },
    Row {
        name: "zai",
        base_url: "https://api.z.ai/api/paas/v4",
        key_variables: &["ZAI_API_KEY"],
        vendor: Some("zai"),
        dialect: &dialects::ZAI,
        default_model: Some("glm-5.3"),
        ..KEYED
    },
    Row {
        name: "xai",
        api: Api::OpenaiResponses,
        base_url: "https://api.x.ai/v1",
        key_variables: &["XAI_API_KEY"],
        vendor: Some("xai"),
        dialect: &xai::DIALECT,
        default_model: Some("grok-4.7"),
        ..KEYED
    },
    Row {
        name: "mistral",
        base_url: "https://api.mistral.ai/v1",
        key_variables: &["MISTRAL_API_KEY"],
        vendor: Some("mistral"),
        dialect: &dialects::MISTRAL,
        default_model: Some("mistral-medium-latest"),
        ..KEYED
    },
    Row {
        name: "groq",
        base_url: "https://api.groq.com/openai/v1",
        key_variables: &["GROQ_API_KEY"],
        vendor: Some("groq"),
        dialect: &dialects::GROQ,
        default_model: Some("openai/gpt-oss-120b"),
        ..KEYED
    },
    Row {
        name: "azure",
        alias: Some("azure-openai-responses"),
        kind: Kind::Azure,
        api: Api::OpenaiResponses,
        url_variable: Some(("AZURE_OPENAI_ENDPOINT", "/openai/v1")),
        key_variables: &["AZURE_OPENAI_API_KEY"],
        vendor: Some("azure.openai"),
        dialect: &dialects::OPENAI,
        ..CUSTOM
    },
    Row {
        name: "copilot",
        alias: Some("github-copilot"),
        kind: Kind::Copilot,
        base_url: "https://api.githubcopilot.com",
        key_variables: &["COPILOT_GITHUB_TOKEN"],
        vendor: Some(copilot::PROVIDER_NAME),
        default_model: Some("gpt-5-mini"),
        ..CUSTOM
    },
    Row {
        name: "openai-codex",
        kind: Kind::ChatGpt,
        api: Api::OpenaiResponses,
        base_url: "https://chatgpt.com/backend-api/codex",
        vendor: Some("openai"),
        dialect: &chatgpt::DIALECT,
        default_model: Some("gpt-5.6-terra"),
        ..CUSTOM
    },
    Row {
        name: "ollama",
        kind: Kind::Ollama,
        api: Api::Ollama,
        base_url: "http://127.0.0.1:11434",
        url_variable: Some(("OLLAMA_HOST", "")),
        key_variables: &["OLLAMA_API_KEY"],
        ..CUSTOM
    },
    Row {
        name: "llamacpp",
        kind: Kind::LlamaCpp,
        base_url: "http://127.0.0.1:8080/v1",
        key_variables: &["LLAMA_API_KEY"],
        dialect: &dialects::LLAMACPP,
        ..CUSTOM
    },
    Row { name: "lmstudio", kind: Kind::LmStudio, base_url: "http://127.0.0.1:1234/v1", ..CUSTOM },
];

#[cfg(test)]
mod tests {
    use rig_core::catalog::Catalog;

    use super::ROWS;

    #[test]
    fn every_default_model_is_a_current_one_that_takes_tools() {
        for (vendor, model) in ROWS.iter().filter_map(|row| row.vendor.zip(row.default_model)) {
            let spec = Catalog::builtin().resolve(&format!("{vendor}/{model}"));
            assert!(spec.is_some_and(|spec| spec.tools && !spec.deprecated), "{vendor}/{model}");
        }
    }
}
