//! Turns texts into vectors, for search by meaning.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, Method};
use serde::Deserialize;
use serde_json::{Value, json};
use vantage_config::{Api, ModelSettings, Pricing, Settings};
use vantage_protocol::{Env, ErrorCode, Problem, Usage};

use crate::Models;
use crate::catalog::Catalog;
use crate::credentials::{Auth, Credential};
use crate::endpoint::Endpoint;
use crate::facts::Facts;
use crate::failure::{Failure, RawError};
use crate::price::reported_charge;

/// A local server may have to load the model first.
const TIMEOUT: Duration = Duration::from_secs(120);
/// Estimates the tokens when a provider does not report them.
const BYTES_PER_TOKEN: usize = 4;

pub struct Embedder {
    name: String,
    /// The provider's own name for the model.
    id: String,
    endpoint: Endpoint,
    credential: Credential,
    catalog: Arc<Catalog>,
    configured_price: Option<Pricing>,
}

pub struct Embeddings {
    /// One vector for each text, in the order of the texts.
    pub vectors: Vec<Vec<f32>>,
    pub usage: Usage,
    /// The cost in US dollars, if it is known.
    pub cost: Option<f64>,
}

/// The fields of all three formats.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    data: Vec<Numbered>,
    embeddings: Vec<Vector>,
    usage: Value,
    prompt_eval_count: Option<u64>,
    #[serde(rename = "usageMetadata")]
    usage_metadata: Value,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Vector {
    Ollama(Vec<f32>),
    Gemini { values: Vec<f32> },
}

#[derive(Deserialize)]
struct Numbered {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Models {
    /// Prepares the model that the setting `embedding_model` names, if it is set. Nothing is sent yet.
    pub fn embedder(&self, settings: &Settings, env: &Env) -> Result<Option<Embedder>, Problem> {
        let Some(name) = settings.embedding_model.as_deref().filter(|name| !name.is_empty()) else { return Ok(None) };
        let invalid =
            |error: &str| ErrorCode::InvalidSettings.because(format!("`embedding_model = \"{name}\"` {error}"));
        let preset = settings.agent.models.iter().find(|preset| preset.name == name);
        let parts = preset.map(|preset| (&*preset.provider, &*preset.model)).or(name.split_once('/'));
        let parts = parts.filter(|(_, id)| !id.is_empty());
        let (provider, id) = parts.ok_or_else(|| invalid("names no model. Write provider/model"))?;
        let endpoint = self.endpoint(provider, settings, env)?;
        if endpoint.api == Api::Anthropic {
            return Err(invalid("names a provider whose API has no embeddings. Choose another"));
        }
        let key = preset.and_then(|preset| preset.api_key.clone());
        let credential = self.keyring.credential(&endpoint, key, settings)?;
        let name = format!("{}/{id}", endpoint.name);
        let own = settings.models.get(&name).or_else(|| settings.models.get(&format!("{provider}/{id}")));
        let configured_price = own.and_then(|own| own.pricing);
        let catalog = self.catalog.clone();
        Ok(Some(Embedder { name, id: id.into(), endpoint, credential, catalog, configured_price }))
    }
}

impl Embedder {
    /// `provider/model`.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn provider(&self) -> &str {
        &self.endpoint.name
    }

    pub async fn embed(&self, texts: &[&str]) -> Result<Embeddings, Problem> {
        let auth = self.credential.auth(&self.endpoint).await?;
        let explain = |error| Failure::of(error, &self.endpoint, &auth).problem;
        let answer = self.send(texts, &auth).await.map_err(explain)?;
        let estimate = || texts.iter().map(|text| text.len().div_ceil(BYTES_PER_TOKEN) as u64).sum();
        let usage = Usage { input: answer.tokens().unwrap_or_else(estimate), ..Usage::default() };
        let cost = self.facts().await.cost(Some(usage), reported_charge(&answer.usage, &Value::Null));
        let vectors = answer.into_vectors();
        if vectors.len() != texts.len() || vectors.iter().any(Vec::is_empty) {
            return Err(explain(RawError::WrongFormat));
        }
        Ok(Embeddings { vectors, usage, cost })
    }

    async fn facts(&self) -> Facts {
        let facts = self.catalog.catalogs().await.facts(&self.endpoint, &self.id, Facts::default());
        facts.with_configured_price(&ModelSettings { pricing: self.configured_price, ..ModelSettings::default() })
    }

    async fn send(&self, texts: &[&str], auth: &Auth) -> Result<Answer, RawError> {
        let (path, body) = self.request(texts);
        let request = self.endpoint.request(Method::POST, self.endpoint.url(&path, auth), auth, HeaderMap::new())?;
        let response = request.json(&body).timeout(TIMEOUT).send().await?;
        if !response.status().is_success() {
            return Err(RawError::refusal(response).await);
        }
        let body = response.bytes().await?;
        let parsed = tokio::task::spawn_blocking(move || serde_json::from_slice(&body).ok()).await;
        parsed.ok().flatten().ok_or(RawError::WrongFormat)
    }

    fn request(&self, texts: &[&str]) -> (String, Value) {
        let id = &self.id;
        match self.endpoint.api {
            Api::Gemini => {
                let one = |text| json!({ "model": format!("models/{id}"), "content": { "parts": [{ "text": text }] } });
                let requests: Vec<_> = texts.iter().map(one).collect();
                (format!("/models/{id}:batchEmbedContents"), json!({ "requests": requests }))
            }
            Api::Ollama => ("/api/embed".into(), json!({ "model": id, "input": texts })),
            _ => ("/embeddings".into(), json!({ "model": id, "input": texts })),
        }
    }
}

impl Answer {
    fn tokens(&self) -> Option<u64> {
        let openai = self.usage["prompt_tokens"].as_u64().or(self.usage["total_tokens"].as_u64());
        openai.or(self.prompt_eval_count).or(self.usage_metadata["promptTokenCount"].as_u64())
    }

    fn into_vectors(mut self) -> Vec<Vec<f32>> {
        self.data.sort_by_key(|item| item.index);
        let others = self.embeddings.into_iter().map(|(Vector::Ollama(values) | Vector::Gemini { values })| values);
        self.data.into_iter().map(|item| item.embedding).chain(others).collect()
    }
}
