//! Fetches and caches the model lists of providers.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};
use vantage_config::Api;
use vantage_protocol::Problem;

use super::list_item::ListedModel;
use crate::credentials::Auth;
use crate::endpoint::Endpoint;

const MAX_PAGES: usize = 50;
const REFRESH_AFTER: Duration = Duration::from_secs(3600);
const RETRY_AFTER: Duration = Duration::from_secs(60);
/// How long a prompt may wait for a list that has never been fetched.
const FIRST_WAIT: Duration = Duration::from_secs(5);

/// A provider's chat models, by id.
pub(crate) type ModelList = BTreeMap<String, ListedModel>;

#[derive(Default)]
pub(crate) struct ProviderLists(Mutex<HashMap<String, Arc<CachedList>>>);

struct CachedList {
    /// `None` until the first fetch has ended. Empty if no fetch has succeeded.
    models: watch::Sender<Option<Arc<ModelList>>>,
    wait_until: Instant,
    next_fetch: Mutex<Instant>,
}

impl ProviderLists {
    /// Returns the cached list at once. If the list is missing or old, a background task fetches it.
    pub fn cached(&self, endpoint: &Endpoint, auth: &Auth) -> Arc<ModelList> {
        let list = self.entry(endpoint, auth);
        list.fetch_if_due(endpoint, auth);
        list.models.borrow().clone().unwrap_or_default()
    }

    /// Works like `cached`, but waits a few seconds for the provider's first answer.
    pub async fn cached_or_first(&self, endpoint: &Endpoint, auth: &Auth) -> Arc<ModelList> {
        let list = self.entry(endpoint, auth);
        list.fetch_if_due(endpoint, auth);
        let mut models = list.models.subscribe();
        timeout_at(list.wait_until, models.wait_for(Option::is_some)).await.ok();
        list.models.borrow().clone().unwrap_or_default()
    }

    /// Fetches the list now, and caches it.
    pub async fn fresh(&self, endpoint: &Endpoint, auth: &Auth) -> Result<Arc<ModelList>, Problem> {
        let models = Arc::new(fetch(endpoint, auth).await?);
        self.entry(endpoint, auth).store(models.clone());
        Ok(models)
    }

    /// Forgets all lists. Call this when a login changes, since another account may have other models.
    pub fn clear(&self) {
        self.0.lock().clear();
    }

    fn entry(&self, endpoint: &Endpoint, auth: &Auth) -> Arc<CachedList> {
        let key = format!("{} {} {}", endpoint.name, endpoint.url("", auth), auth.source);
        let new = || {
            let now = Instant::now();
            Arc::new(CachedList {
                models: watch::Sender::new(None),
                wait_until: now + FIRST_WAIT,
                next_fetch: now.into(),
            })
        };
        self.0.lock().entry(key).or_insert_with(new).clone()
    }
}

impl CachedList {
    fn fetch_if_due(self: &Arc<Self>, endpoint: &Endpoint, auth: &Auth) {
        let mut next_fetch = self.next_fetch.lock();
        if Instant::now() < *next_fetch {
            return;
        }
        *next_fetch = Instant::now() + RETRY_AFTER;
        let list = self.clone();
        let endpoint = endpoint.clone();
        let auth = auth.clone();
        tokio::spawn(async move {
            match fetch(&endpoint, &auth).await {
                Ok(models) => list.store(Arc::new(models)),
                Err(problem) => {
                    tracing::debug!("cannot fetch a model list: {problem}");
                    list.models.send_modify(|models| {
                        models.get_or_insert_default();
                    });
                }
            }
        });
    }

    fn store(&self, models: Arc<ModelList>) {
        *self.next_fetch.lock() = Instant::now() + REFRESH_AFTER;
        self.models.send_replace(Some(models));
    }
}

async fn fetch(endpoint: &Endpoint, auth: &Auth) -> Result<ModelList, Problem> {
    let (path, items_field, id_field, cursor_parameter) = match endpoint.api {
        Api::Ollama => ("/api/tags", "models", "name", ""),
        Api::Gemini => ("/models", "models", "name", "pageToken"),
        Api::Anthropic => ("/models", "data", "id", "after_id"),
        Api::OpenaiChat | Api::OpenaiResponses => ("/models", "data", "id", "after"),
    };
    let mut models = ModelList::new();
    let mut seen_cursors = HashSet::new();
    let mut url = endpoint.url(path, auth);
    for _ in 0..MAX_PAGES {
        let page = endpoint.fetch(url, None, auth).await?;
        for item in page[items_field].as_array().into_iter().flatten() {
            let Some(id) = item[id_field].as_str() else { continue };
            let id = id.strip_prefix("models/").filter(|_| endpoint.api == Api::Gemini).unwrap_or(id);
            models.extend(ListedModel::parse(id, item).map(|model| (id.to_owned(), model)));
        }
        let cursor = page["nextPageToken"].as_str().or(page["last_id"].as_str().filter(|_| page["has_more"] == true));
        let Some(cursor) = cursor.filter(|&cursor| !cursor.is_empty() && seen_cursors.insert(cursor.to_owned())) else {
            break;
        };
        url = endpoint.url(path, auth);
        url.query_pairs_mut().append_pair(cursor_parameter, cursor);
    }
    // Some Copilot plans mark no model at all for the picker. The marks mean nothing then.
    if models.values().all(|model| model.is_hidden) {
        models.values_mut().for_each(|model| model.is_hidden = false);
    }
    Ok(models)
}
