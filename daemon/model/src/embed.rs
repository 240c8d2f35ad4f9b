//! Texts as vectors, for search by meaning.

use std::time::Duration;

use http::{HeaderMap, Method};
use serde::Deserialize;
use serde_json::{Value, json};
use vantage_config::{Api, Settings};
use vantage_protocol::{Env, ErrorCode, Problem};

use crate::Models;
use crate::credentials::{Credential, Grant};
use crate::endpoint::Endpoint;
use crate::failure::{Failure, Fault};

/// A local server may have to load the model first.
const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Embedder {
    name: String,
    /// The provider's own name for it.
    id: String,
    endpoint: Endpoint,
    credential: Credential,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Answer {
    Openai { data: Vec<Numbered> },
    Ollama { embeddings: Vec<Vec<f32>> },
    Gemini { embeddings: Vec<Values> },
}

#[derive(Deserialize)]
struct Numbered {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

#[derive(Deserialize)]
struct Values {
    values: Vec<f32>,
}

impl Models {
    /// The settings' `embedding_model`, if there is one. Nothing is sent yet.
    pub fn embedder(&self, settings: &Settings, env: &Env) -> Result<Option<Embedder>, Problem> {
        let Some(name) = settings.embedding_model.as_deref().filter(|name| !name.is_empty()) else { return Ok(None) };
        let invalid =
            |fault: &str| ErrorCode::InvalidSettings.because(format!("`embedding_model = \"{name}\"` {fault}"));
        let preset = settings.agent.models.iter().find(|preset| preset.name == name);
        let parts = preset.map(|preset| (&*preset.provider, &*preset.model)).or(name.split_once('/'));
        let (provider, id) =
            parts.filter(|(_, id)| !id.is_empty()).ok_or_else(|| invalid("names no model. Write provider/model"))?;
        let endpoint = self.endpoint(provider, settings, env)?;
        if endpoint.api == Api::Anthropic {
            return Err(invalid("names a provider whose API has no embeddings. Choose another"));
        }
        let key = preset.and_then(|preset| preset.api_key.clone());
        let credential = self.keyring.credential(&endpoint, key, settings)?;
        Ok(Some(Embedder { name: format!("{}/{id}", endpoint.name), id: id.into(), endpoint, credential }))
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

    /// One vector for each text, in their order.
    pub async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Problem> {
        let grant = self.credential.grant(&self.endpoint).await?;
        self.ask(texts, &grant).await.map_err(|fault| Failure::of(fault, &self.endpoint, &grant).problem)
    }

    async fn ask(&self, texts: &[&str], grant: &Grant) -> Result<Vec<Vec<f32>>, Fault> {
        let (path, body) = self.request(texts);
        let request = self.endpoint.request(Method::POST, self.endpoint.url(&path, grant), grant, HeaderMap::new())?;
        let response = request.json(&body).timeout(TIMEOUT).send().await?;
        if !response.status().is_success() {
            return Err(Fault::refusal(response).await);
        }
        let vectors = match serde_json::from_slice(&response.bytes().await?).map_err(|_| Fault::NotAnApi)? {
            Answer::Openai { mut data } => {
                data.sort_by_key(|item| item.index);
                data.into_iter().map(|item| item.embedding).collect()
            }
            Answer::Ollama { embeddings } => embeddings,
            Answer::Gemini { embeddings } => embeddings.into_iter().map(|item| item.values).collect(),
        };
        let is_whole = vectors.len() == texts.len() && vectors.iter().all(|vector| !vector.is_empty());
        is_whole.then_some(vectors).ok_or(Fault::NotAnApi)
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
