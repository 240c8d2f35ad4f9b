//! One scripted answer, in terms that hold for every wire format.

use std::io;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::format::{Call, Finish, Wire};

#[derive(Default)]
pub struct Turn {
    reasoning: Option<String>,
    deltas: Vec<String>,
    calls: Vec<(String, String)>,
    end: End,
    refusal: Option<(u16, String)>,
    headers: HeaderMap,
    raw: Option<String>,
    bytewise: bool,
    live: Option<mpsc::UnboundedReceiver<Step>>,
}

/// Writes a live turn. Dropping it leaves the stream open and silent.
pub struct Feed(mpsc::UnboundedSender<Step>);

enum Step {
    Text(String),
    Call { name: String, arguments: String },
    Raw(String),
    End(End),
}

#[derive(Default)]
enum End {
    #[default]
    Finish,
    Length,
    Filtered,
    Error(String),
    Cut,
}

impl Turn {
    pub fn text(text: &str) -> Self {
        Self::deltas([text])
    }

    pub fn deltas(deltas: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { deltas: deltas.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        Self::default().and_call(name, arguments)
    }

    /// An HTTP error, in the format's own envelope.
    pub fn error(status: u16, message: &str) -> Self {
        Self { refusal: Some((status, message.into())), ..Self::default() }
    }

    /// Exactly this body, with status 200.
    pub fn raw(body: &str) -> Self {
        Self { raw: Some(body.into()), ..Self::default() }
    }

    /// An HTTP error with exactly this body.
    pub fn raw_error(status: u16, body: &str) -> Self {
        Self { refusal: Some((status, String::new())), ..Self::raw(body) }
    }

    /// A turn that the test writes as it goes.
    pub fn live() -> (Self, Feed) {
        let (feed, steps) = mpsc::unbounded_channel();
        (Self { live: Some(steps), ..Self::default() }, Feed(feed))
    }

    pub fn and_call(self, name: &str, arguments: Value) -> Self {
        self.and_raw_call(name, &arguments.to_string())
    }

    /// A call whose arguments need not be JSON.
    pub fn and_raw_call(mut self, name: &str, arguments: &str) -> Self {
        self.calls.push((name.into(), arguments.into()));
        self
    }

    /// Thinks first, with a signature where the format has them.
    pub fn reasoning(self, text: &str) -> Self {
        Self { reasoning: Some(text.into()), ..self }
    }

    pub fn retry_after(self, seconds: u64) -> Self {
        self.header("retry-after", &seconds.to_string())
    }

    /// For an HTTP error.
    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(name, value.parse().unwrap());
        self
    }

    /// Closes the connection with no finish event.
    pub fn cut(self) -> Self {
        Self { end: End::Cut, ..self }
    }

    /// Stops at the output limit.
    pub fn length(self) -> Self {
        Self { end: End::Length, ..self }
    }

    /// Is stopped by a content filter.
    pub fn filtered(self) -> Self {
        Self { end: End::Filtered, ..self }
    }

    /// Ends in an error object inside the stream.
    pub fn then_error(self, message: &str) -> Self {
        Self { end: End::Error(message.into()), ..self }
    }

    /// Arrives a byte at a time.
    pub fn bytewise(self) -> Self {
        Self { bytewise: true, ..self }
    }

    pub(super) fn respond(mut self, mut wire: Box<dyn Wire>, serial: usize) -> Response {
        if let Some((status, message)) = &self.refusal {
            let status = StatusCode::from_u16(*status).unwrap();
            return match self.raw {
                Some(body) => (status, self.headers, body).into_response(),
                None => (status, self.headers, Json(wire.refusal(message))).into_response(),
            };
        }
        let content_type = [(header::CONTENT_TYPE, wire.content_type())];
        let size = if self.bytewise { 1 } else { usize::MAX };
        let parts = async_stream::stream! {
            if let Some(raw) = self.raw {
                yield Some(raw);
            } else {
                yield Some(wire.start());
                if let Some(text) = &self.reasoning {
                    yield Some(wire.reasoning(text));
                }
                yield Some(self.deltas.iter().map(|text| wire.text(text)).collect());
                while let Some(steps) = &mut self.live {
                    match steps.recv().await {
                        Some(Step::Text(text)) => yield Some(wire.text(&text)),
                        Some(Step::Call { name, arguments }) => {
                            let id = &format!("call_{serial}_live");
                            yield Some(wire.call(Call { index: 0, id, name: &name, arguments: &arguments }));
                        }
                        Some(Step::Raw(frame)) => yield Some(frame),
                        Some(Step::End(end)) => (self.end, self.live) = (end, None),
                        None => std::future::pending().await,
                    }
                }
                for (index, (name, arguments)) in self.calls.iter().enumerate() {
                    yield Some(wire.call(Call { index, id: &format!("call_{serial}_{index}"), name, arguments }));
                }
                yield Some(match &self.end {
                    End::Finish if self.calls.is_empty() => wire.finish(Finish::Stop),
                    End::Finish => wire.finish(Finish::Calls),
                    End::Length => wire.finish(Finish::Length),
                    End::Filtered => wire.finish(Finish::Filtered),
                    End::Error(message) => wire.error(message),
                    End::Cut => String::new(),
                });
            }
            if matches!(self.end, End::Cut) {
                // The server flushes only when the body has nothing ready.
                tokio::task::yield_now().await;
                yield None;
            }
        };
        let chunks = parts.flat_map(move |part| {
            stream::iter(match part {
                Some(text) => text.as_bytes().chunks(size).map(|chunk| Ok(Bytes::copy_from_slice(chunk))).collect(),
                None => vec![Err(io::Error::other("cut"))],
            })
        });
        (content_type, Body::from_stream(chunks)).into_response()
    }
}

impl Feed {
    pub fn send(&self, text: &str) {
        self.step(Step::Text(text.into()));
    }

    /// Sends the turn's only call, and leaves the turn open.
    pub fn call(&self, name: &str, arguments: &str) {
        self.step(Step::Call { name: name.into(), arguments: arguments.into() });
    }

    /// Continues the arguments of that call, in the Chat Completions format.
    pub fn more_arguments(&self, text: &str) {
        let delta = json!({ "tool_calls": [{ "index": 0, "function": { "arguments": text } }] });
        self.step(Step::Raw(format!("data: {}\n\n", json!({ "choices": [{ "index": 0, "delta": delta }] }))));
    }

    pub fn finish(&self) {
        self.step(Step::End(End::Finish));
    }

    pub fn cut(&self) {
        self.step(Step::End(End::Cut));
    }

    /// Resolves once the turn has ended or its client has hung up.
    pub async fn closed(&self) {
        self.0.closed().await;
    }

    /// Writing to a client that has left is no fault.
    fn step(&self, step: Step) {
        self.0.send(step).ok();
    }
}
