//! What the five wire formats have in common.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::{Request, anthropic, chat, gemini, ollama, responses};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

impl Format {
    pub(super) fn of(path: &str) -> Option<Self> {
        let routes = [
            ("/chat/completions", Self::Chat),
            ("/responses", Self::Responses),
            ("/v1/messages", Self::Anthropic),
            (":streamGenerateContent", Self::Gemini),
            ("/api/chat", Self::Ollama),
        ];
        let path = path.split('?').next()?;
        routes.into_iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, format)| format)
    }

    pub(super) fn wire(self, request: &Request) -> Box<dyn Wire> {
        match self {
            Self::Chat => Box::new(chat::Chat),
            Self::Responses => Box::new(responses::Responses::new(&request.body)),
            Self::Anthropic => Box::new(anthropic::Anthropic::new(&request.body)),
            Self::Gemini => Box::new(gemini::Gemini::new(&request.path)),
            Self::Ollama => Box::new(ollama::Ollama),
        }
    }
}

/// Judges one request and writes its answer.
///
/// Every answer reports 100 tokens in and 10 out. Where the format can say so, 40 were cached and 4 were reasoning.
pub trait Wire: Send {
    fn check(&self, request: &Request) -> Verdict;
    fn refusal(&self, message: &str) -> Value;
    fn content_type(&self) -> &'static str {
        "text/event-stream"
    }
    fn start(&mut self) -> String {
        String::new()
    }
    fn reasoning(&mut self, text: &str) -> String;
    fn text(&mut self, text: &str) -> String;
    fn call(&mut self, call: Call) -> String;
    fn finish(&mut self, finish: Finish) -> String;
    fn error(&mut self, message: &str) -> String;
}

pub type Verdict = Result<(), String>;

pub struct Call<'a> {
    pub index: usize,
    pub id: &'a str,
    pub name: &'a str,
    pub arguments: &'a str,
}

#[derive(PartialEq)]
pub enum Finish {
    Stop,
    Calls,
    Length,
    Filtered,
}

/// Follows a history, to see that each call gets one result before the conversation goes on.
#[derive(Default)]
pub struct Pairing<'a> {
    seen: HashSet<&'a str>,
    open: HashSet<&'a str>,
}

impl<'a> Pairing<'a> {
    pub fn call(&mut self, id: &'a Value) -> Verdict {
        self.open.insert(text(id));
        require(!text(id).is_empty() && self.seen.insert(text(id)), "a tool call's id is empty or repeated")
    }

    pub fn result(&mut self, id: &Value) -> Verdict {
        require(self.open.remove(text(id)), "a tool result answers no call")
    }

    pub fn settled(&self) -> Verdict {
        require(self.open.is_empty(), "a tool call has no result")
    }
}

pub fn require(holds: bool, fault: &str) -> Verdict {
    if holds { Ok(()) } else { Err(fault.into()) }
}

/// An opaque value that only the same input gives again. It is valid base64.
pub fn signature(of: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

pub fn data(payload: Value) -> String {
    format!("data: {payload}\n\n")
}

pub fn event(payload: Value) -> String {
    format!("event: {}\ndata: {payload}\n\n", text(&payload["type"]))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Splits arguments in two, as a real stream would.
pub fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}
