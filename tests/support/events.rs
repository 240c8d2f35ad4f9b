//! A stream of events, and the text that a client would show from it.

use eventsource_stream::Eventsource;
use futures::StreamExt;
use futures::stream::BoxStream;
use reqwest::RequestBuilder;
use serde_json::Value;

use super::within;

pub struct Events {
    stream: BoxStream<'static, Value>,
    /// Those taken so far.
    pub seen: Vec<Value>,
}

/// A run that has ended.
#[derive(Debug)]
pub struct Outcome {
    pub status: String,
    /// Its deltas, less what was taken back.
    pub text: String,
    /// The problem, or null.
    pub error: Value,
    pub events: Vec<Value>,
}

impl Events {
    pub async fn of(request: RequestBuilder) -> Self {
        let response = within("a stream", request.header("accept", "text/event-stream").send()).await.unwrap();
        assert_eq!(response.status(), 200, "{}", response.text().await.unwrap());
        let whole = response.bytes_stream().eventsource().scan((), |(), message| std::future::ready(message.ok()));
        let stream = whole.map(|message| {
            let event: Value = serde_json::from_str(&message.data).unwrap();
            assert_eq!(event["cursor"].as_str().unwrap_or_default(), message.id);
            event
        });
        Self { stream: stream.boxed(), seen: Vec::new() }
    }

    /// `None` once the stream has ended.
    pub async fn next(&mut self) -> Option<Value> {
        let event = within("an event", self.stream.next()).await?;
        self.seen.push(event.clone());
        Some(event)
    }

    /// The next event of this type.
    pub async fn until(&mut self, kind: &str) -> Value {
        while let Some(event) = self.next().await {
            if event["type"] == kind {
                return event;
            }
        }
        panic!("the stream ended with no {kind}: {:#?}", self.seen)
    }

    pub async fn until_text(&mut self, text: &str) {
        while standing_text(&self.seen) != text {
            self.next().await.expect("the stream ended");
        }
    }

    pub fn cursor(&self) -> String {
        self.seen.last().unwrap()["cursor"].as_str().unwrap().into()
    }

    pub async fn finish(mut self) -> Outcome {
        let ended = self.seen.last().filter(|last| last["type"] == "run.finished").cloned();
        let last = if let Some(last) = ended { last } else { self.until("run.finished").await };
        let (status, text) = (last["status"].as_str().unwrap().into(), standing_text(&self.seen));
        Outcome { status, text, error: last["error"].clone(), events: self.seen }
    }
}

impl Outcome {
    pub fn of_type(&self, kind: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["type"] == kind).collect()
    }

    /// The entries of this kind that the run added.
    pub fn entries(&self, kind: &str) -> Vec<&Value> {
        self.events.iter().map(|event| &event["entry"]).filter(|entry| entry["kind"] == kind).collect()
    }
}

/// The text of the deltas, with each `entry.reset` applied.
pub fn standing_text(events: &[Value]) -> String {
    let mut messages: Vec<(&Value, String)> = Vec::new();
    for event in events.iter().filter(|event| event["type"] == "text.delta" || event["type"] == "entry.reset") {
        if messages.last().is_none_or(|(entry, _)| **entry != event["entry"]) {
            messages.push((&event["entry"], String::new()));
        }
        let (_, text) = messages.last_mut().unwrap();
        if event["type"] == "entry.reset" {
            text.clear();
        }
        text.push_str(event["text"].as_str().unwrap());
    }
    messages.into_iter().map(|(_, text)| text).collect()
}
