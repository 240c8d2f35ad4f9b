//! The built-in providers, one row each.

use vantage_config::{Api, Settings};

/// Returns the names of the variables that hold providers' keys. A child process should not get them.
pub fn key_variables(settings: &Settings) -> impl Iterator<Item = &str> {
    let configured = settings.providers.values().filter_map(|provider| provider.api_key_env.as_deref());
    configured.chain(ROWS.iter().flat_map(|row| row.key_variables.iter().copied()))
}

pub(crate) struct Row {
    pub name: &'static str,
    /// Pi's name for the provider, where that differs.
    pub alias: Option<&'static str>,
    pub kind: Kind,
    pub api: Api,
    /// Empty if each account has its own address.
    pub base_url: &'static str,
    /// The variable from which the provider's own SDK takes a host, and the path that must follow the host.
    pub url_variable: Option<(&'static str, &'static str)>,
    pub key_variables: &'static [&'static str],
    /// The sections of the built-in catalogue that describe the provider's models.
    pub makers: &'static [&'static str],
    /// The provider's section of the catalogue at models.dev.
    pub models_dev: Option<&'static str>,
    /// The provider's model list gives limits or abilities, and not only names.
    pub lists_facts: bool,
    /// The model for a user who has chosen none.
    pub default_model: Option<&'static str>,
}

/// How a provider differs from the others, apart from its wire format.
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
    /// A provider that only the settings define.
    Custom,
}

impl Row {
    pub fn named(name: &str) -> Option<&'static Self> {
        ROWS.iter().find(|row| row.name == name || row.alias == Some(name))
    }

    /// Says whether the provider serves one section of the catalogue, under the ids that the section gives.
    pub fn is_maker(&self) -> bool {
        self.kind == Kind::Keyed && self.makers.len() == 1
    }

    pub fn needs_key(&self) -> bool {
        matches!(self.kind, Kind::Keyed | Kind::Azure) || self.has_device_login()
    }

    pub fn has_device_login(&self) -> bool {
        matches!(self.kind, Kind::Copilot | Kind::ChatGpt)
    }
}

/// Gateways serve these makers' models unchanged. The limits of an open model depend on who serves it.
const CLOSED_MODEL_MAKERS: &[&str] = &["anthropic", "openai", "google", "xai"];

pub(crate) const CUSTOM: Row = Row {
    name: "",
    alias: None,
    kind: Kind::Custom,
    api: Api::OpenaiChat,
    base_url: "",
    url_variable: None,
    key_variables: &[],
    makers: CLOSED_MODEL_MAKERS,
    models_dev: None,
    lists_facts: false,
    default_model: None,
};

const KEYED: Row = Row { kind: Kind::Keyed, ..CUSTOM };
const LOCAL: Row = Row { makers: &[], ..CUSTOM };

/// A first run looks for keys in this order.
pub(crate) const ROWS: &[Row] = &[
    Row {
        name: "anthropic",
        api: Api::Anthropic,
        base_url: "https://api.anthropic.com/v1",
        url_variable: Some(("ANTHROPIC_BASE_URL", "/v1")),
        key_variables: &["ANTHROPIC_API_KEY"],
        makers: &["anthropic"],
        models_dev: Some("anthropic"),
        lists_facts: true,
        default_model: Some("claude-sonnet-5-6"),
        ..KEYED
    },
    Row {
        name: "openai",
        api: Api::OpenaiResponses,
        base_url: "https://api.openai.com/v1",
        url_variable: Some(("OPENAI_BASE_URL", "")),
        key_variables: &["OPENAI_API_KEY"],
        makers: &["openai"],
        models_dev: Some("openai"),
        default_model: Some("gpt-6.2-sol"),
        ..KEYED
    },
    Row {
        name: "gemini",
        alias: Some("google"),
        api: Api::Gemini,
        base_url: "https://generativelanguage.googleapis.com/v1beta",
        key_variables: &["GEMINI_API_KEY"],
        makers: &["google"],
        models_dev: Some("google"),
        lists_facts: true,
        default_model: Some("gemini-4-hydrogen"),
        ..KEYED
    },
    Row {
        name: "openrouter",
        base_url: "https://openrouter.ai/api/v1",
        key_variables: &["OPENROUTER_API_KEY"],
        makers: CLOSED_MODEL_MAKERS,
        models_dev: Some("openrouter"),
        lists_facts: true,
        default_model: Some("anthropic/claude-sonnet-5.6"),
        ..KEYED
    },
    Row {
        name: "deepseek",
        base_url: "https://api.deepseek.com",
        key_variables: &["DEEPSEEK_API_KEY"],
        makers: &["deepseek"],
        models_dev: Some("deepseek"),
        default_model: Some("deepseek-v4-pro"),
        ..KEYED
    },
    Row {
        name: "zai",
        base_url: "https://api.z.ai/api/paas/v4",
        key_variables: &["ZAI_API_KEY"],
        makers: &["zai"],
        models_dev: Some("zai"),
        default_model: Some("glm-5.3"),
        ..KEYED
    },
    Row {
        name: "xai",
        api: Api::OpenaiResponses,
        base_url: "https://api.x.ai/v1",
        key_variables: &["XAI_API_KEY"],
        makers: &["xai"],
        models_dev: Some("xai"),
        default_model: Some("grok-4.7"),
        ..KEYED
    },
    Row {
        name: "mistral",
        base_url: "https://api.mistral.ai/v1",
        key_variables: &["MISTRAL_API_KEY"],
        makers: &["mistral"],
        models_dev: Some("mistral"),
        lists_facts: true,
        default_model: Some("mistral-medium-latest"),
        ..KEYED
    },
    Row {
        name: "groq",
        base_url: "https://api.groq.com/openai/v1",
        key_variables: &["GROQ_API_KEY"],
        makers: &["groq"],
        models_dev: Some("groq"),
        lists_facts: true,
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
        makers: &["openai"],
        models_dev: Some("azure"),
        ..CUSTOM
    },
    Row {
        name: "copilot",
        alias: Some("github-copilot"),
        kind: Kind::Copilot,
        base_url: "https://api.githubcopilot.com",
        key_variables: &["COPILOT_GITHUB_TOKEN"],
        makers: CLOSED_MODEL_MAKERS,
        models_dev: Some("github-copilot"),
        lists_facts: true,
        default_model: Some("gpt-6.2-sol"),
        ..CUSTOM
    },
    Row {
        name: "openai-codex",
        kind: Kind::ChatGpt,
        api: Api::OpenaiResponses,
        base_url: "https://chatgpt.com/backend-api/codex",
        makers: &["openai"],
        models_dev: Some("openai"),
        default_model: Some("gpt-6.2-sol"),
        ..CUSTOM
    },
    Row {
        name: "ollama",
        kind: Kind::Ollama,
        api: Api::Ollama,
        base_url: "http://127.0.0.1:11434",
        url_variable: Some(("OLLAMA_HOST", "")),
        key_variables: &["OLLAMA_API_KEY"],
        ..LOCAL
    },
    Row {
        name: "llamacpp",
        kind: Kind::LlamaCpp,
        base_url: "http://127.0.0.1:8080/v1",
        key_variables: &["LLAMA_API_KEY"],
        ..LOCAL
    },
    Row { name: "lmstudio", kind: Kind::LmStudio, base_url: "http://127.0.0.1:1234/v1", ..LOCAL },
];
