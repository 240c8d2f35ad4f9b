//! Carries a request that rig has encoded, and hands rig the frames of the answer.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::channel::oneshot;
use http::{HeaderMap, HeaderValue, Method};
use parking_lot::Mutex;
use reqwest::{Client, Response};
use rig_core::ProviderError;
use rig_core::driver::{Exchange, Opened, Opening, Transport};
use rig_core::http_client::framing::NdjsonFramer;
use rig_core::wire::{Body, Encoded, Wire, WireFrame};
use tokio::time::{Instant, sleep, timeout};
use vantage_config::Api;
use vantage_protocol::{EntryBody, ErrorCode};

use super::framer::{Events, Framer};
use super::frames::Mender;
use super::shortcut::{Early, Shortcut};
use super::{Attempt, Fillings};
use crate::failure::Fault;
use crate::habits::has_media;
use crate::providers::Kind;

/// The end of the body follows the last event at once, unless the server means to hold the stream open.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(100);
const MAX_FRAME_BYTES: usize = 64 << 20;
/// For the frames of one answer that are more than text, such as those of a call's arguments.
const MAX_BYTES: usize = 256 << 20;

#[derive(Clone)]
pub(super) struct Link(Arc<Shared>);

struct Shared {
    client: Client,
    /// Everything but the body.
    head: Mutex<Option<reqwest::Request>>,
    api: Api,
    fillings: Fillings,
    idle_timeout: Duration,
    response: tokio::sync::Mutex<Option<Response>>,
    /// Why the frames stopped. It matters only if rig finds the answer unfinished.
    fault: Mutex<Option<Fault>>,
    /// Where the body goes instead of to the provider.
    diversion: Mutex<Option<oneshot::Sender<Vec<u8>>>>,
    early: Early,
}

impl Link {
    pub fn new(attempt: &Attempt) -> Result<Self, Fault> {
        let (model, endpoint) = (attempt.model, &attempt.model.endpoint);
        let path = match endpoint.api {
            Api::OpenaiChat => "/chat/completions",
            Api::OpenaiResponses => "/responses",
            Api::Anthropic => "/messages",
            Api::Gemini => &format!("/models/{}:streamGenerateContent", model.id),
            Api::Ollama => "/api/chat",
        };
        let mut url = endpoint.url(path, attempt.grant);
        if endpoint.api == Api::Gemini {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        let (client, head) = endpoint.request(Method::POST, url, attempt.grant, headers(attempt))?.build_split();
        Ok(Self(Arc::new(Shared {
            client,
            head: Mutex::new(Some(head?)),
            api: endpoint.api,
            fillings: Fillings::of(attempt),
            idle_timeout: model.idle_timeout,
            response: Default::default(),
            fault: Default::default(),
            diversion: Default::default(),
            early: Default::default(),
        })))
    }

    /// Sends nothing, and gives the body that would have gone.
    pub fn divert(&self) -> oneshot::Receiver<Vec<u8>> {
        let (sender, receiver) = oneshot::channel();
        *self.0.diversion.lock() = Some(sender);
        receiver
    }

    /// Text that has arrived, and that rig has yet to report.
    pub fn take_early_text(&self) -> String {
        std::mem::take(&mut self.0.early.lock())
    }

    pub fn fault(&self) -> Option<Fault> {
        self.0.fault.lock().take()
    }

    /// Reads the body to its end, without which the connection cannot serve the next request.
    pub async fn drain(&self) {
        if let Some(mut response) = self.0.response.lock().await.take() {
            timeout(DRAIN_TIMEOUT, async { while let Ok(Some(_)) = response.chunk().await {} }).await.ok();
        }
    }
}

impl<W: Wire<Payload = Encoded, Frame = WireFrame>> Transport<W> for Link {
    fn send(&self, payload: Encoded, _: Exchange) -> Opening<WireFrame> {
        let link = self.0.clone();
        Opening::ready(Opened::new(async_stream::stream! {
            let stop = |fault| *link.fault.lock() = Some(fault);
            let mut slot = link.response.lock().await;
            let (response, mut framer) = match link.open(payload).await {
                Ok((response, framer)) => (slot.insert(response), framer),
                Err(fault) => {
                    stop(fault);
                    return yield Err(ProviderError::Truncated);
                }
            };
            let (mut mender, mut shortcut) = (Mender::default(), (link.api == Api::OpenaiChat).then(|| Shortcut::new(link.early.clone())));
            // One timer that is put off costs less than one for each chunk.
            let (mut silence, mut received) = (pin!(sleep(link.idle_timeout)), 0);
            loop {
                let chunk = tokio::select! {
                    biased;
                    chunk = response.chunk() => chunk,
                    () = &mut silence => break stop(Fault::Silent(link.idle_timeout)),
                };
                let (frames, last) = match chunk {
                    Ok(Some(bytes)) if framer.pending() < MAX_FRAME_BYTES => (framer.push(&bytes), false),
                    Ok(Some(_)) => return stop(Fault::NotAnApi),
                    Ok(None) => (framer.finish(), true),
                    Err(_) => break stop(Fault::Cut),
                };
                if let Some(deadline) = Instant::now().checked_add(link.idle_timeout) {
                    silence.as_mut().reset(deadline);
                }
                for frame in frames.into_iter().filter(|frame| !frame.trim().is_empty()) {
                    if shortcut.as_mut().is_some_and(|shortcut| shortcut.takes(&frame)) {
                        continue;
                    }
                    received += frame.len();
                    if received > MAX_BYTES {
                        let detail = format!("The answer's stream is over the limit of {} MiB, so it was stopped.", MAX_BYTES >> 20);
                        stop(ErrorCode::OutputLimit.because(detail).into());
                        return yield Err(ProviderError::Truncated);
                    }
                    if let Some(held) = shortcut.as_mut().and_then(Shortcut::release) {
                        yield Ok(WireFrame::Text(held));
                    }
                    match mender.mend(frame) {
                        Ok(ready) => {
                            for frame in ready.into_iter().flatten() {
                                yield Ok(WireFrame::Text(frame));
                            }
                        }
                        Err(fault) => {
                            stop(fault);
                            return yield Err(ProviderError::Truncated);
                        }
                    }
                }
                if last {
                    break;
                }
            }
            if let Some(frame) = mender.release() {
                yield Ok(WireFrame::Text(frame));
            }
        }))
    }
}

impl Shared {
    async fn open(&self, payload: Encoded) -> Result<(Response, Framer), Fault> {
        let (encoded, body) = payload.request.into_parts();
        let (Some(mut request), Body::Bytes(body)) = (self.head.lock().take(), body) else {
            unreachable!("a link carries one JSON request")
        };
        let body = self.fillings.fill_in(body);
        if let Some(diversion) = self.diversion.lock().take() {
            diversion.send(body).ok();
            return Err(Fault::Cut);
        }
        if let Some(betas) = encoded.headers.get("anthropic-beta") {
            request.headers_mut().append("anthropic-beta", betas.clone());
        }
        *request.body_mut() = Some(body.into());
        let answer = async {
            let response = self.client.execute(request).await?;
            if response.status().is_success() { Ok(response) } else { Err(Fault::refusal(response).await) }
        };
        let response = timeout(self.idle_timeout, answer).await.map_err(|_| Fault::Silent(self.idle_timeout))??;
        let content_type = response.headers().get("content-type").map(HeaderValue::as_bytes).unwrap_or_default();
        let framer = match self.api {
            _ if content_type.starts_with(b"text/html") => return Err(Fault::NotAnApi),
            Api::Ollama => Framer::Lines(NdjsonFramer::new()),
            _ if content_type.starts_with(b"application/json") => Framer::Whole(Vec::new()),
            _ => Framer::Events(Events::default()),
        };
        Ok((response, framer))
    }
}

fn headers(Attempt { model, request, .. }: &Attempt) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let mut set = |name, value| headers.insert(name, HeaderValue::from_static(value));
    set("content-type", "application/json");
    if model.endpoint.api != Api::Ollama {
        set("accept", "text/event-stream");
    }
    match model.endpoint.row.kind {
        Kind::Copilot => {
            // Only what a user types counts against the quota.
            let mut latest_first = request.entries.iter().rev().map(|entry| &entry.body);
            let last = latest_first.find(|body| !matches!(body, EntryBody::Notice(_) | EntryBody::Compaction(_)));
            set("x-initiator", if matches!(last, Some(EntryBody::User(_))) { "user" } else { "agent" });
            set("openai-intent", "conversation-edits");
            if request.entries.iter().any(|entry| has_media(&entry.body)) {
                set("copilot-vision-request", "true");
            }
        }
        // It routes by this, and so finds the cached prefix. Codex has spelled it both ways.
        Kind::ChatGpt => {
            for name in ["session-id", "session_id"].map(http::HeaderName::from_static) {
                headers.extend(HeaderValue::try_from(request.session.as_str()).map(|id| (name, id)));
            }
        }
        _ => {}
    }
    headers
}
