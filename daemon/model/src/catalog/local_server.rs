//! Asks Ollama, llama.cpp or LM Studio about a model. Only the server knows how the user has loaded it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};
use vantage_config::Api;

use crate::credentials::Auth;
use crate::endpoint::Endpoint;
use crate::facts::{Facts, Thinking};
use crate::providers::Kind;

/// An answer is cached only briefly, because a local server can be restarted with another model.
const CACHE_FOR: Duration = Duration::from_secs(300);

/// How long a prompt waits for the answer.
const TIMEOUT: Duration = Duration::from_secs(5);

/// Ollama's own default is as low as 4,096 tokens, and a model's full window can take more memory than there is.
const OLLAMA_CONTEXT: u64 = 32_768;

/// The servers' latest answers, by request.
#[derive(Default)]
pub(crate) struct LocalServers(Mutex<HashMap<String, (Instant, Arc<Value>)>>);

impl LocalServers {
    /// Returns `None` if `endpoint` is none of these servers. A server that does not answer is no error here, because
    /// the request to the model will report the cause.
    pub async fn facts(&self, endpoint: &Endpoint, model: &str, auth: &Auth) -> Option<Facts> {
        let (context_window, images) = match (endpoint.api, endpoint.row.kind) {
            (Api::Ollama, _) => {
                let details = self.ask(endpoint, "/api/show", Some(json!({"model": model})), auth).await;
                return Some(ollama_facts(&details, endpoint.settings.context_window));
            }
            (_, Kind::LlamaCpp) => {
                let props = self.ask(endpoint, "/../props", None, auth).await;
                let window = props["default_generation_settings"]["n_ctx"].as_u64().filter(|&tokens| tokens > 0);
                (window, props["modalities"]["vision"].as_bool())
            }
            (_, Kind::LmStudio) => {
                let info = self.ask(endpoint, &format!("/../api/v0/models/{model}"), None, auth).await;
                (info["loaded_context_length"].as_u64(), info["type"].as_str().map(|kind| kind == "vlm"))
            }
            _ => return None,
        };
        Some(Facts { context_window, images, pdf: Some(false), ..Facts::default() })
    }

    async fn ask(&self, endpoint: &Endpoint, path: &str, body: Option<Value>, auth: &Auth) -> Arc<Value> {
        let url = endpoint.url(path, auth);
        let key = format!("{url} {body:?}");
        let cached = self.0.lock().get(&key).cloned();
        if let Some((_, answer)) = cached.as_ref().filter(|(asked, _)| asked.elapsed() < CACHE_FOR) {
            return answer.clone();
        }
        let old_answer = cached.map(|(_, answer)| answer).unwrap_or_default();
        let answer = match tokio::time::timeout(TIMEOUT, endpoint.fetch(url, body, auth)).await {
            Ok(Ok(answer)) => Arc::new(answer),
            // An error comes quickly, so the next prompt can ask again.
            Ok(Err(_)) => return old_answer,
            // A timeout is cached like an answer, so that the next prompt does not wait too.
            Err(_) => old_answer,
        };
        self.0.lock().insert(key, (Instant::now(), answer.clone()));
        answer
    }
}

fn ollama_facts(details: &Value, configured_window: Option<u64>) -> Facts {
    let mut info = details["model_info"].as_object().into_iter().flatten();
    let trained = info.find(|(key, _)| key.ends_with(".context_length")).and_then(|(_, tokens)| tokens.as_u64());
    let mut parameters = details["parameters"].as_str().unwrap_or_default().lines();
    let modelfile = parameters.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
    let wanted = configured_window.or(modelfile).unwrap_or(OLLAMA_CONTEXT);
    let supports = |ability: &str| details["capabilities"].as_array().map(|all| all.iter().any(|item| item == ability));
    Facts {
        context_window: Some(wanted.min(trained.unwrap_or(wanted))),
        tools: supports("tools"),
        images: supports("vision"),
        pdf: Some(false),
        thinking: (supports("thinking") == Some(false)).then(Thinking::default),
        ..Facts::default()
    }
}
