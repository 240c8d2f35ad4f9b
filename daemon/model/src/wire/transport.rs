//! Sends a request body, and reads the response with a time limit on silence.

use std::ops::Deref;
use std::pin::Pin;
use std::time::Duration;

use http::{HeaderMap, HeaderValue, Method};
use tokio::time::{Instant, Sleep, sleep, timeout};
use vantage_config::Api;
use vantage_protocol::EntryBody;

use super::{Attempt, anthropic, media};
use crate::failure::RawError;
use crate::providers::Kind;

/// The end of the body follows the last frame at once, unless the server means to hold the stream open.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(100);

pub(super) struct Response {
    body: reqwest::Response,
    idle_timeout: Duration,
    /// Postponing one timer costs less than making a timer for each chunk.
    silence: Pin<Box<Sleep>>,
}

pub(super) async fn send(attempt: &Attempt<'_>, body: Vec<u8>) -> Result<Response, RawError> {
    let endpoint = &attempt.model.endpoint;
    let path = match endpoint.api {
        Api::OpenaiChat => "/chat/completions",
        Api::OpenaiResponses => "/responses",
        Api::Anthropic => "/messages",
        Api::Gemini => &format!("/models/{}:streamGenerateContent", attempt.model.id),
        Api::Ollama => "/api/chat",
    };
    let mut url = endpoint.url(path, attempt.auth);
    if endpoint.api == Api::Gemini {
        url.query_pairs_mut().append_pair("alt", "sse");
    }
    let mut request = endpoint.request(Method::POST, url, attempt.auth, headers(attempt))?.body(body);
    // These are added to any betas in the user's own headers.
    if let Some(betas) = anthropic::request::betas(attempt) {
        request = request.header("anthropic-beta", betas);
    }
    let answer = async {
        let response = request.send().await?;
        if response.status().is_success() { Ok(response) } else { Err(RawError::refusal(response).await) }
    };
    let idle_timeout = attempt.model.idle_timeout;
    let body = timeout(idle_timeout, answer).await.map_err(|_| RawError::IdleTimeout(idle_timeout))??;
    if body.headers().get("content-type").is_some_and(|it| it.as_bytes().starts_with(b"text/html")) {
        return Err(RawError::WrongFormat);
    }
    Ok(Response { body, idle_timeout, silence: Box::pin(sleep(idle_timeout)) })
}

impl Response {
    pub async fn chunk(&mut self) -> Result<Option<impl Deref<Target = [u8]> + use<>>, RawError> {
        if let Some(deadline) = Instant::now().checked_add(self.idle_timeout) {
            self.silence.as_mut().reset(deadline);
        }
        tokio::select! {
            biased;
            chunk = self.body.chunk() => chunk.map_err(|_| RawError::Cut),
            () = &mut self.silence => Err(RawError::IdleTimeout(self.idle_timeout)),
        }
    }

    /// Reads the body to its end, so that the connection can serve the next request.
    pub async fn drain(&mut self) {
        timeout(DRAIN_TIMEOUT, async { while let Ok(Some(_)) = self.body.chunk().await {} }).await.ok();
    }
}

fn headers(Attempt { model, request, .. }: &Attempt) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let mut set = |name, value| headers.insert(name, HeaderValue::from_static(value));
    set("content-type", "application/json");
    if model.endpoint.api != Api::Ollama {
        set("accept", "text/event-stream");
    }
    if model.endpoint.row.kind == Kind::Copilot {
        // Only a prompt that the user typed counts against a quota of requests.
        let mut latest_first = request.entries.iter().rev().map(|entry| &entry.body);
        let last = latest_first.find(|body| !matches!(body, EntryBody::Notice(_) | EntryBody::Compaction(_)));
        set("x-initiator", if matches!(last, Some(EntryBody::User(_))) { "user" } else { "agent" });
        set("openai-intent", "conversation-edits");
        if request.entries.iter().any(|entry| media::of(&entry.body).next().is_some()) {
            set("copilot-vision-request", "true");
        }
    }
    // These providers route a session's requests to the server that has its prefix cached.
    let session_headers: &[&str] = match model.endpoint.row.name {
        "copilot" => &["x-interaction-id"],
        "mistral" => &["x-affinity"],
        "openrouter" => &["x-session-id"],
        // Codex has used both spellings.
        "openai-codex" => &["session-id", "session_id"],
        _ => &[],
    };
    if let Ok(session) = HeaderValue::try_from(request.session.as_str()) {
        for &name in session_headers {
            headers.insert(name, session.clone());
        }
    }
    headers
}
