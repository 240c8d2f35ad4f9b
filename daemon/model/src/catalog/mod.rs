//! Collects a model's facts. Each fact comes from the first of these sources that has it:
//!
//! 1. a local server (`local_server`), or the model list of a Copilot account;
//! 2. the catalogue that the user has downloaded (`downloaded`);
//! 3. the provider's model list (`provider_list`, `list_item`);
//! 4. the built-in catalogue (`built_in`);
//! 5. a guess from the model's family (`built_in`, `model_id`).
//!
//! The caller applies the user's settings to the result.

mod built_in;
mod downloaded;
mod list_item;
mod local_server;
mod model_id;
mod provider_list;

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use vantage_config::{Api, Provider, Settings};
use vantage_protocol::{Env, ErrorCode, Problem};

use self::built_in::BUILT_IN;
use self::downloaded::Downloaded;
use self::local_server::LocalServers;
use self::model_id::{ModelId, without_date};
use self::provider_list::ProviderLists;
use crate::Models;
use crate::credentials::Auth;
use crate::endpoint::{Endpoint, download, web_url};
use crate::facts::{Facts, Thinking, ThinkingStyle};
use crate::failure::{RawError, root_cause};
use crate::providers::Kind;
use vantage_config::private_file;

const CATALOG_URL: &str = "https://models.dev/api.json";

/// ChatGPT allows a smaller request than OpenAI's API does for the same model.
const CHATGPT_WINDOW: u64 = 272_000;

pub(crate) struct Catalog {
    pub lists: ProviderLists,
    pub local_servers: LocalServers,
    file: PathBuf,
    /// `None` until the file has been read.
    downloaded: watch::Sender<Option<Arc<Downloaded>>>,
}

/// The built-in catalogue of models and the downloaded one, once they have been parsed.
pub(crate) struct Catalogs(Arc<Downloaded>);

impl Models {
    /// Downloads the current catalogue, and returns how many models it has.
    pub async fn refresh(&self, settings: &Settings, env: &Env) -> Result<usize, Problem> {
        let url = web_url(settings.catalog_url.as_deref().unwrap_or(CATALOG_URL))
            .ok_or_else(|| ErrorCode::InvalidSettings.because("`catalog_url` is not an http:// or https:// URL"))?;
        let origin = url.origin().ascii_serialization();
        let failed = move |cause: &str| {
            ErrorCode::ProviderUnreachable.because(format!(
                "cannot get a catalogue from {origin}: {cause}. The current catalogue stays in use. Check `catalog_url`"
            ))
        };
        let request = self.clients.for_url(&url, &Provider::default(), env)?.get(url);
        let text = download(request).await.map_err(|error| match error {
            RawError::Unreachable(error) => failed(&root_cause(&error)),
            RawError::Refusal { status: Some(status), .. } => failed(&format!("HTTP {status}")),
            _ => failed("the answer is too large"),
        })?;
        let catalog = self.catalog.clone();
        let store = move || {
            let downloaded = Downloaded::parse(&text).map_err(|_| failed("the answer is not a JSON object"))?;
            let count = downloaded.model_count();
            if count == 0 {
                return Err(failed("it lists no models"));
            }
            private_file::save(&catalog.file, &text)?;
            catalog.downloaded.send_replace(Some(Arc::new(downloaded)));
            Ok(count)
        };
        spawn_blocking(store).await.map_err(|error| ErrorCode::Internal.because(error.to_string()))?
    }
}

impl Catalog {
    /// Parses both catalogues on another thread, while the daemon goes on starting.
    pub fn open(file: PathBuf) -> Arc<Self> {
        let catalog = Arc::new(Self {
            lists: ProviderLists::default(),
            local_servers: LocalServers::default(),
            file,
            downloaded: watch::Sender::new(None),
        });
        let loading = catalog.clone();
        std::thread::spawn(move || {
            let downloaded = Arc::new(Downloaded::read(&loading.file));
            loading.downloaded.send_modify(|current| {
                current.get_or_insert(downloaded);
            });
            LazyLock::force(&BUILT_IN);
        });
        catalog
    }

    pub async fn catalogs(&self) -> Catalogs {
        let mut downloaded = self.downloaded.subscribe();
        let loaded = downloaded.wait_for(Option::is_some).await.ok().and_then(|loaded| loaded.clone());
        Catalogs(loaded.unwrap_or_default())
    }

    /// Returns a model's facts from all sources. It never fails: a source that cannot be reached is left out.
    pub async fn facts(&self, endpoint: &Endpoint, model: &str, auth: &Auth) -> Facts {
        let catalogs = self.catalogs().await;
        let listed = match self.local_servers.facts(endpoint, model, auth).await {
            Some(facts) => facts,
            None if endpoint.row.lists_facts => {
                let needs_list = endpoint.row.kind == Kind::Copilot || !catalogs.knows(endpoint, model);
                let list = match needs_list {
                    true => self.lists.cached_or_first(endpoint, auth).await,
                    false => self.lists.cached(endpoint, auth),
                };
                // Anthropic lists an alias such as `claude-haiku-4-5` only under its dated id.
                let listed =
                    list.get(model).or_else(|| Some(list.iter().rfind(|(id, _)| without_date(id) == model)?.1));
                listed.map(|listed| listed.facts.clone()).unwrap_or_default()
            }
            None => Facts::default(),
        };
        let facts = catalogs.facts(endpoint, model, listed);
        // Z.AI's Coding Plan is a subscription.
        let is_coding_plan = endpoint.row.name == "zai" && endpoint.url("", auth).path().contains("/coding/");
        if is_coding_plan { Facts { price: None, ..facts } } else { facts }
    }
}

impl Catalogs {
    /// Combines `listed`, which the provider itself has said about a model, with the catalogues.
    pub fn facts(&self, endpoint: &Endpoint, model: &str, listed: Facts) -> Facts {
        let id = ModelId::parse(model);
        let makers = makers(endpoint);
        let built_in = BUILT_IN.find(makers, &id);
        // A gateway's name with no version, such as `gpt-prod`, may stand for a model of any age.
        let can_guess = built_in.is_none() && (id.version.is_some() || endpoint.row.is_maker());
        let guess = can_guess.then(|| BUILT_IN.guess(makers, &id)).flatten().unwrap_or_default();
        let built_in = built_in.unwrap_or_default();

        let mut downloaded = self.downloaded(endpoint, model).unwrap_or_default();
        // models.dev does not tell Claude's thinking styles apart, nor say when a temperature is accepted.
        let guessed_style = guess.thinking.as_ref().map(|thinking| thinking.style);
        let last_resort = Facts {
            thinking: downloaded.thinking.take().filter(|_| guessed_style != Some(ThinkingStyle::Adaptive)),
            temperature: downloaded.temperature.take(),
            ..Facts::default()
        };
        let configured = Facts { context_window: endpoint.settings.context_window, ..Facts::default() };
        let sources = match endpoint.row.kind {
            // A local server or a gateway need not charge the maker's price.
            Kind::Custom | Kind::Ollama | Kind::LlamaCpp | Kind::LmStudio => {
                let catalogued = self.newest_first(downloaded, built_in).or(last_resort).or(guess);
                listed.or(configured).or(Facts { price: None, long_context: None, ..catalogued })
            }
            Kind::Copilot => {
                listed.or(self.newest_first(downloaded, built_in)).or(last_resort).or(configured).or(guess)
            }
            _ => self.newest_first(downloaded, listed.or(built_in)).or(last_resort).or(configured).or(guess),
        };
        with_provider_rules(sources, endpoint, &id)
    }

    /// Returns the ids to offer when the provider's own list is not available.
    pub fn ids(&self, endpoint: &Endpoint) -> Vec<String> {
        let row = endpoint.row;
        if row.kind == Kind::ChatGpt {
            return BUILT_IN.chatgpt.clone();
        }
        let mut ids = row.models_dev.map(|provider| self.0.current_ids(provider)).unwrap_or_default();
        if row.is_maker() || row.kind == Kind::Azure {
            ids.extend(BUILT_IN.current_ids(row.makers));
        }
        ids.extend(row.default_model.map(String::from));
        ids
    }

    fn knows(&self, endpoint: &Endpoint, model: &str) -> bool {
        BUILT_IN.find(makers(endpoint), &ModelId::parse(model)).is_some() || self.downloaded(endpoint, model).is_some()
    }

    fn downloaded(&self, endpoint: &Endpoint, model: &str) -> Option<Facts> {
        match endpoint.row.models_dev {
            Some(provider) => self.0.find(provider, model),
            None => makers(endpoint).iter().find_map(|maker| self.0.find(maker, model)),
        }
    }

    /// A download comes first, unless it is older than the built-in catalogue and would bring old prices back.
    fn newest_first(&self, downloaded: Facts, other: Facts) -> Facts {
        let is_outdated = self.0.stored_at.is_some_and(|at| at < BUILT_IN.date && BUILT_IN.date <= Timestamp::now());
        if is_outdated { other.or(downloaded) } else { downloaded.or(other) }
    }
}

/// Returns the sections of the built-in catalogue that describe a provider's models.
fn makers(endpoint: &Endpoint) -> &'static [&'static str] {
    if endpoint.api == Api::Ollama { &[] } else { endpoint.row.makers }
}

/// Applies what a provider does differently from the model's maker.
fn with_provider_rules(mut facts: Facts, endpoint: &Endpoint, id: &ModelId) -> Facts {
    facts.edit_tool = Some(id.default_edit_tool());
    match endpoint.row.kind {
        Kind::ChatGpt => {
            // A subscription is not billed by the token.
            facts.price = None;
            facts.long_context = None;
            // Codex offers the effort `none` for no model.
            facts.thinking = facts.thinking.map(|thinking| Thinking { off: None, ..thinking });
            let limit = endpoint.settings.context_window.unwrap_or(CHATGPT_WINDOW);
            facts.context_window = Some(facts.context_window.unwrap_or(limit).min(limit));
        }
        // The account's list gives the format. This is for a list that cannot be fetched.
        Kind::Copilot if facts.api.is_none() => {
            facts.api = match &*id.family {
                "claude" => Some(Api::Anthropic),
                "gpt" if id.version >= Some((5, 0)) => Some(Api::OpenaiResponses),
                "grok" => Some(Api::OpenaiResponses),
                _ => None,
            };
        }
        // OpenRouter converts a PDF to text for a model that cannot read it.
        _ if endpoint.row.name == "openrouter" => facts.pdf = Some(true),
        _ => {}
    }
    facts
}

/// Returns how much of a published `window` a request may use. OpenAI's large windows reserve 128,000 tokens for the
/// answer.
fn prompt_limit(model: &str, window: u64, max_output: Option<u64>) -> u64 {
    let reserves_output = model.contains("gpt-") && window >= 400_000 && max_output >= Some(128_000);
    if reserves_output { window - 128_000 } else { window }
}
