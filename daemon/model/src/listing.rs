//! The providers and models that a user can pick from.

use std::collections::{BTreeMap, HashSet};

use futures::future::join_all;
use serde_json::Value;
use vantage_config::{Api, Settings};
use vantage_protocol::{Env, ErrorCode, Listing, ModelInfo, PresetInfo, Problem, ProviderInfo};

use crate::catalog::Facts;
use crate::credentials::Origin;
use crate::endpoint::{Endpoint, provider_names};
use crate::providers::{Kind, Row};
use crate::{Models, figures};

const MAX_PAGES: usize = 50;

impl Models {
    /// Every provider that can be named. It runs no command and uses no network.
    pub fn providers(&self, settings: &Settings, env: &Env) -> Vec<ProviderInfo> {
        provider_names(settings).into_iter().map(|name| self.describe(name, settings, env)).collect()
    }

    /// One of them, by its name or its alias, unless it cannot be reached as it is configured.
    pub fn provider(&self, name: &str, settings: &Settings, env: &Env) -> Result<ProviderInfo, Problem> {
        Ok(self.describe(&self.endpoint(name, settings, env)?.name, settings, env))
    }

    fn describe(&self, name: &str, settings: &Settings, env: &Env) -> ProviderInfo {
        let found = self.endpoint(name, settings, env).and_then(|endpoint| {
            let credential = self.keyring.credential(&endpoint, None, settings)?;
            Ok((credential.lapse(&endpoint), credential.has_key().then_some(credential.origin)))
        });
        let (problem, origin) = found.unwrap_or_else(|problem| {
            // Azure has no address until the user gives one.
            let is_unused = problem.code == ErrorCode::InvalidSettings && !settings.providers.contains_key(name);
            ((problem.code != ErrorCode::MissingKey && !is_unused).then_some(problem), None)
        });
        let row = Row::named(name);
        ProviderInfo {
            name: name.into(),
            borrowed: matches!(origin, Some(Origin::Borrowed(_))),
            credential: origin.map(|origin| origin.to_string()),
            stored: self.keyring.holds(name),
            device_login: row.is_some_and(Row::is_subscription),
            default_model: row.and_then(|row| row.default_model).map(|model| format!("{name}/{model}")),
            problem,
        }
    }

    /// The models of one provider, or of every one that is configured, has a key, or is a running Ollama.
    pub async fn list(&self, provider: Option<&str>, settings: &Settings, env: &Env) -> Listing {
        let names = match provider {
            Some(name) => vec![name.to_owned()],
            None => {
                let in_use = |it: &ProviderInfo| it.credential.is_some() || settings.providers.contains_key(&it.name);
                self.providers(settings, env).into_iter().filter(in_use).map(|provider| provider.name).collect()
            }
        };
        let chance_ollama = async {
            let wanted = provider.is_none() && !names.iter().any(|name| name == "ollama");
            if wanted { self.list_one("ollama", settings, env).await.models } else { Vec::new() }
        };
        let asked = join_all(names.iter().map(|name| self.list_one(name, settings, env)));
        let (listings, local) = futures::join!(asked, chance_ollama);
        let presets = settings.agent.models.iter().filter(|preset| provider.is_none_or(|name| name == preset.provider));
        let presets = presets.map(|preset| PresetInfo {
            name: preset.name.clone(),
            summary: format!("{}/{}", preset.provider, preset.model),
        });
        let mut all = Listing { presets: presets.collect(), ..Listing::default() };
        for listing in listings {
            // Models that cannot be asked would crowd out those that can.
            if provider.is_some() || listing.problems.iter().all(|problem| problem.code != ErrorCode::MissingKey) {
                all.models.extend(listing.models);
            }
            all.problems.extend(listing.problems);
        }
        all.models.extend(local);
        all
    }

    async fn list_one(&self, provider: &str, settings: &Settings, env: &Env) -> Listing {
        let endpoint = match self.endpoint(provider, settings, env) {
            Ok(endpoint) => endpoint,
            Err(problem) => return Listing { problems: vec![problem], ..Listing::default() },
        };
        let catalogued = || {
            let ids = endpoint.row.vendor.into_iter().flat_map(|vendor| self.catalog.ids(vendor));
            ids.map(|id| (id, Facts::default())).collect()
        };
        let (mut found, problems): (BTreeMap<_, _>, _) = match endpoint.row.kind {
            // Its backend lists models only for OpenAI's own client.
            Kind::ChatGpt => (catalogued(), Vec::new()),
            _ => match self.live(&endpoint, settings).await {
                Ok(found) => (found, Vec::new()),
                Err(problem) => (catalogued(), vec![problem]),
            },
        };
        // A server need not list its models, so the ones that the settings describe count too.
        let prefix = format!("{}/", endpoint.name);
        for id in settings.models.keys().chain(&settings.model).filter_map(|name| name.strip_prefix(&prefix)) {
            found.entry(id.into()).or_default();
        }
        let describe = |(id, served): (String, Facts)| {
            let name = format!("{}/{id}", endpoint.name);
            let facts = served.or(self.catalog.facts(&endpoint, &id)).overridden(settings.models.get(&name));
            let Facts { context_window, tools, images, pdf, reasoning, price, .. } = facts;
            let (reasoning, summary) = (reasoning.map(|it| it.supported), String::new());
            let model = ModelInfo { name, context_window, tools, images, pdf, reasoning, price, summary };
            ModelInfo { summary: figures::summary(&model), ..model }
        };
        Listing { models: found.into_iter().map(describe).collect(), problems, presets: Vec::new() }
    }

    async fn live(&self, endpoint: &Endpoint, settings: &Settings) -> Result<BTreeMap<String, Facts>, Problem> {
        let grant = self.keyring.credential(endpoint, None, settings)?.grant(endpoint).await?;
        let (path, items, id, cursor_name) = match endpoint.api {
            Api::Ollama => ("/api/tags", "models", "name", ""),
            Api::Gemini => ("/models", "models", "name", "pageToken"),
            Api::Anthropic => ("/models", "data", "id", "after_id"),
            Api::OpenaiChat | Api::OpenaiResponses => ("/models", "data", "id", "after"),
        };
        let (mut found, mut cursors) = (BTreeMap::new(), HashSet::new());
        let mut url = endpoint.url(path, &grant);
        loop {
            let page = endpoint.fetch(url, None, &grant).await?;
            for item in page[items].as_array().into_iter().flatten().filter(|item| converses(item)) {
                let Some(id) = item[id].as_str() else { continue };
                let id = id.strip_prefix("models/").filter(|_| endpoint.api == Api::Gemini).unwrap_or(id);
                found.insert(id.to_owned(), served(item));
            }
            let cursor =
                page["nextPageToken"].as_str().or(page["last_id"].as_str().filter(|_| page["has_more"] == true));
            match cursor {
                Some(cursor)
                    if !cursor.is_empty() && cursors.len() < MAX_PAGES && cursors.insert(cursor.to_owned()) =>
                {
                    url = endpoint.url(path, &grant);
                    url.query_pairs_mut().append_pair(cursor_name, cursor);
                }
                _ => return Ok(found),
            }
        }
    }
}

/// Lists mix in models for embeddings, speech and pictures, and ones that the account may not use.
fn converses(item: &Value) -> bool {
    const OTHER_KINDS: &[&str] = &["embed", "whisper", "tts", "transcribe", "dall-e", "gpt-image", "moderation"];
    let id = item["id"].as_str().or(item["name"].as_str()).unwrap_or_default();
    let methods = item["supportedGenerationMethods"].as_array();
    !OTHER_KINDS.iter().any(|kind| id.contains(kind))
        && methods.is_none_or(|methods| methods.iter().any(|method| method == "generateContent"))
        && item["capabilities"]["type"].as_str().is_none_or(|kind| kind == "chat")
        && item["model_picker_enabled"] != false
        && item["policy"]["state"] != "disabled"
}

/// What an item of a provider's list says about its model.
pub(crate) fn served(item: &Value) -> Facts {
    const WINDOWS: &[&str] = &[
        "/capabilities/limits/max_prompt_tokens",
        "/context_length",
        "/context_window",
        "/max_context_length",
        "/max_model_len",
        "/max_input_tokens",
        "/inputTokenLimit",
    ];
    let supports = item["capabilities"]["supports"].as_object();
    let supports = |ability: &str| supports.map(|all| all.get(ability).is_some_and(|it| *it == true));
    let mut routes = item["supported_endpoints"].as_array().into_iter().flatten();
    Facts {
        api: routes.any(|route| route == "/responses").then_some(Api::OpenaiResponses),
        context_window: WINDOWS.iter().find_map(|place| item.pointer(place)?.as_u64().filter(|&tokens| tokens > 0)),
        tools: supports("tool_calls"),
        images: supports("vision"),
        ..Facts::default()
    }
}
