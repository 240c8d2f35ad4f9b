//! Asks a server about a model where no catalogue can know: a local server's context size, or an account's own models.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rig_core::catalog::ReasoningSupport;
use serde_json::{Value, json};
use vantage_config::Api;

use crate::catalog::Facts;
use crate::credentials::Grant;
use crate::endpoint::Endpoint;
use crate::listing::served;
use crate::providers::Kind;

/// A local server can be restarted with another model.
const FRESH_FOR: Duration = Duration::from_secs(300);

/// A prompt waits for the answer.
const PATIENCE: Duration = Duration::from_secs(5);

/// Ollama's own default is as low as 4,096 tokens, and a model's full window can take more memory than there is.
const OLLAMA_CONTEXT: u64 = 32_768;

#[derive(Default)]
pub(crate) struct Probes(Mutex<HashMap<String, (Instant, Arc<Value>)>>);

impl Probes {
    /// A server that does not answer teaches nothing. The request to the model will say why.
    pub async fn facts(&self, endpoint: &Endpoint, model: &str, grant: &Grant) -> Facts {
        let local = |window: Option<u64>| Facts { context_window: window, pdf: Some(false), ..Facts::default() };
        match (endpoint.api, endpoint.row.kind) {
            (Api::Ollama, _) => {
                let shown = self.ask(endpoint, "/api/show", Some(json!({"model": model})), grant).await;
                ollama(&shown, endpoint.settings.context_window)
            }
            (_, Kind::LlamaCpp) => {
                let props = self.ask(endpoint, "/../props", None, grant).await;
                let window = props["default_generation_settings"]["n_ctx"].as_u64().filter(|&tokens| tokens > 0);
                Facts { images: props["modalities"]["vision"].as_bool(), ..local(window) }
            }
            (_, Kind::LmStudio) => {
                let info = self.ask(endpoint, &format!("/../api/v0/models/{model}"), None, grant).await;
                let images = info["type"].as_str().map(|kind| kind == "vlm");
                Facts { images, ..local(info["loaded_context_length"].as_u64()) }
            }
            (_, Kind::Copilot) => {
                let page = self.ask(endpoint, "/models", None, grant).await;
                let mut models = page["data"].as_array().into_iter().flatten();
                models.find(|item| item["id"] == model).map(served).unwrap_or_default()
            }
            _ => Facts::default(),
        }
    }

    async fn ask(&self, endpoint: &Endpoint, path: &str, body: Option<Value>, grant: &Grant) -> Arc<Value> {
        let url = endpoint.url(path, grant);
        let key = format!("{url} {body:?}");
        let known = self.0.lock().get(&key).cloned();
        if let Some((_, answer)) = known.as_ref().filter(|(asked, _)| asked.elapsed() < FRESH_FOR) {
            return answer.clone();
        }
        let Ok(Ok(answer)) = tokio::time::timeout(PATIENCE, endpoint.fetch(url, body, grant)).await else {
            return known.map(|(_, stale)| stale).unwrap_or_default();
        };
        let answer = Arc::new(answer);
        self.0.lock().insert(key, (Instant::now(), answer.clone()));
        answer
    }
}

fn ollama(shown: &Value, configured: Option<u64>) -> Facts {
    let mut info = shown["model_info"].as_object().into_iter().flatten();
    let trained = info.find(|(key, _)| key.ends_with(".context_length")).and_then(|(_, tokens)| tokens.as_u64());
    let mut parameters = shown["parameters"].as_str().unwrap_or_default().lines();
    let modelfile = parameters.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
    let wanted = configured.or(modelfile).unwrap_or(OLLAMA_CONTEXT);
    let can = |ability: &str| shown["capabilities"].as_array().map(|all| all.iter().any(|it| it == ability));
    Facts {
        context_window: Some(wanted.min(trained.unwrap_or(wanted))),
        tools: can("tools"),
        images: can("vision"),
        pdf: Some(false),
        reasoning: (can("thinking") == Some(false)).then(ReasoningSupport::default),
        ..Facts::default()
    }
}
