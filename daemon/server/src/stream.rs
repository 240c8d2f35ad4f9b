//! Streaming responses. A route returns one typed stream, which is sent as SSE over HTTP and as frames over a
//! WebSocket.

use std::convert::Infallible;
use std::sync::Arc;

use axum::http::HeaderMap;
use axum::http::header::ACCEPT;
use axum::response::{IntoResponse, Response, Sse, sse};
use axum::{Extension, Json};
use futures::StreamExt;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

/// An event as JSON, with the id from which a client can resume.
pub struct Item {
    pub json: Box<RawValue>,
    id: Option<String>,
}

/// A stream that is passed in a response's extensions. The mutex is there because extensions must be `Clone`.
#[derive(Clone)]
pub struct Events(Arc<Mutex<Option<BoxStream<'static, Item>>>>);

impl Events {
    /// Makes a streaming response. A WebSocket client gets `opening` before the first event.
    pub fn respond<T: Serialize + 'static>(
        opening: impl Serialize,
        events: BoxStream<'static, T>,
        id: fn(T) -> Option<String>,
    ) -> Response {
        let item = move |event: T| to_raw_value(&event).ok().map(|json| Item { json, id: id(event) });
        let items = events.map(item).filter_map(std::future::ready);
        (Extension(Self(Arc::new(Mutex::new(Some(items.boxed()))))), Json(opening)).into_response()
    }

    pub fn take(response: &mut Response) -> Option<BoxStream<'static, Item>> {
        response.extensions_mut().remove::<Self>()?.0.lock().take()
    }
}

pub fn accepts_sse(headers: &HeaderMap) -> bool {
    let mut accepted = headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
    accepted.any(|types| types.to_ascii_lowercase().contains("text/event-stream"))
}

pub async fn encode_as_sse(mut response: Response) -> Response {
    let Some(items) = Events::take(&mut response) else { return response };
    let encode = |Item { json, id }| {
        let event = id.into_iter().fold(sse::Event::default(), sse::Event::id);
        Ok::<_, Infallible>(event.data(json.get()))
    };
    Sse::new(items.map(encode)).into_response()
}
