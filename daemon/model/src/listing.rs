//! The providers and models that a user can pick from.

use std::collections::{BTreeMap, HashSet};

use futures::future::join_all;
use serde::Serialize;
use serde_json::Value;
use vantage_config::{Api, Settings};
use vantage_protocol::{Env, Problem};

use crate::catalog::Facts;
use crate::endpoint::{Endpoint, provider_names};
use crate::providers::{Kind, Row};
use crate::{Models, Price};

const MAX_PAGES: usize = 50;

#[derive(Debug, Serialize)]
pub struct ProviderInfo {
    pub name: String,
    /// Where its key comes from, if it has one.
    pub credential: Option<String>,
    /// It is signed in to with a device code, and takes no pasted key.
    pub device_login: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Listing {
    pub models: Vec<ModelInfo>,
    /// Why a provider's own list is missing. The catalogue stands in for it.
    pub problems: Vec<Problem>,
}

/// Each optional field is `None` where nothing says.
#[derive(Debug, Serialize)]
pub struct ModelInfo {
    /// `provider/model`.
    pub name: String,
    pub context_window: Option<u64>,
    pub tools: Option<bool>,
    pub images: Option<bool>,
    pub pdf: Option<bool>,
    pub reasoning: Option<bool>,
    pub price: Option<Price>,
}

impl Models {
    /// Every provider that can be named. It runs no command and uses no network.
    pub fn providers(&self, settings: &Settings, env: &Env) -> Vec<ProviderInfo> {
        let describe = |name: &str| {
            let endpoint = self.endpoint(name, settings, env).ok();
            let credential = endpoint.and_then(|endpoint| self.keyring.credential(&endpoint, None, settings).ok());
            ProviderInfo {
                name: name.into(),
                credential: credential.filter(|found| found.has_key()).map(|found| found.origin.to_string()),
                device_login: Row::named(name).is_some_and(Row::is_subscription),
            }
        };
        provider_names(settings).into_iter().map(describe).collect()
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
        let mut all = Listing::default();
        for listing in listings {
            all.models.extend(listing.models);
            all.problems.extend(listing.problems);
        }
        all.models.extend(local);
        all
    }

    async fn list_one(&self, provider: &str, settings: &Settings, env: &Env) -> Listing {
        let endpoint = match self.endpoint(provider, settings, env) {
            Ok(endpoint) => endpoint,
            Err(problem) => return Listing { models: Vec::new(), problems: vec![problem] },
        };
        let catalogued = || {
            let ids = endpoint.row.vendor.into_iter().flat_map(|vendor| self.catalog.ids(vendor));
            ids.map(|id| (id, Facts::default())).collect()
        };
        let (found, problems) = match endpoint.row.kind {
            // Its backend lists models only for OpenAI's own client.
            Kind::ChatGpt => (catalogued(), Vec::new()),
            _ => match self.live(&endpoint, settings).await {
                Ok(found) => (found, Vec::new()),
                Err(problem) => (catalogued(), vec![problem]),
            },
        };
        let describe = |(id, served): (String, Facts)| {
            let name = format!("{}/{id}", endpoint.name);
            let facts = served.or(self.catalog.facts(&endpoint, &id)).overridden(settings.models.get(&name));
            let Facts { context_window, tools, images, pdf, reasoning, price, .. } = facts;
            ModelInfo { name, context_window, tools, images, pdf, reasoning: reasoning.map(|it| it.supported), price }
        };
        Listing { models: found.into_iter().map(describe).collect(), problems }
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
        context_window: WINDOWS.iter().find_map(|place| item.pointer(place)?.as_u64()),
        tools: supports("tool_calls"),
        images: supports("vision"),
        ..Facts::default()
    }
}
