//! One request through `Model::stream`, with a history and tools that the test writes itself.

use std::sync::Arc;

use futures::StreamExt;
use serde_json::{Value, json};
use vantage_model::{Request, ToolSpec, Update};
use vantage_protocol::{AssistantMessage, Entry, SessionId};

use super::library::Library;
use crate::support::provider::Turn;
use crate::support::{assert_has, within};

/// One model for each wire format.
pub const MODELS: [&str; 5] =
    ["deepseek/x", "openai/gpt-5.4", "anthropic/claude-opus-4-6", "gemini/gemini-3", "ollama/x"];

pub struct Exchange {
    pub library: Library,
    pub system: &'static str,
    pub tools: Vec<ToolSpec>,
    pub entries: Vec<Arc<Entry>>,
    /// The notices of the latest request.
    pub notices: Vec<String>,
    session: SessionId,
}

impl Exchange {
    /// Starts with one prompt and one tool. The built-in providers are all the scripted one.
    pub async fn new() -> Self {
        let mut library = Library::new(|url| {
            let provider = json!({"base_url": format!("{url}/v1"), "api_key_env": "KEY", "retries": 1});
            let names = ["anthropic", "openai", "gemini", "deepseek", "groq", "openrouter", "mistral", "xai"];
            json!({"providers": Value::from_iter(names.map(|name| (name, provider.clone())))})
        })
        .await;
        let variables = json!({"HOME": library.home.path(), "OLLAMA_HOST": library.provider.url(), "KEY": super::KEY});
        library.env = serde_json::from_value(variables).unwrap();
        let tools = vec![tool("read", json!({}))];
        let session = SessionId::generate();
        let mut exchange =
            Self { library, system: "Be brief.", tools, entries: Vec::new(), notices: Vec::new(), session };
        exchange.add_prompt();
        exchange
    }

    pub fn add(&mut self, kind: &str, mut entry: Value) {
        let common = json!({"id": self.entries.len().to_string(), "run": "1", "created_at": "2026-01-01T00:00:00Z", "kind": kind});
        entry.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        self.entries.push(Arc::new(serde_json::from_value(entry).unwrap()));
    }

    pub fn add_prompt(&mut self) {
        self.add("user", json!({"content": [{"type": "text", "text": "Go on"}]}));
    }

    pub fn add_result(&mut self, call: &str, status: &str, media: Value) {
        let result = json!({"call": call, "name": "read", "title": "", "status": status, "text": "Seen", "media": media, "duration_ms": 0});
        self.add("tool", result);
    }

    pub fn request(&self) -> Request<'_> {
        Request { session: &self.session, system: self.system, tools: &self.tools, entries: &self.entries }
    }

    pub async fn updates(&self, model: &str, turns: impl IntoIterator<Item = Turn>) -> Vec<Update> {
        let model = self.library.resolve(model).await.unwrap();
        self.library.provider.script(turns);
        let is_final =
            |update: &Update| std::future::ready(!matches!(update, Update::Reported { .. } | Update::Arguments { .. }));
        within("an answer", model.stream(self.request()).filter(is_final).collect()).await
    }

    /// Expects an answer, and adds it to the history.
    pub async fn ask(&mut self, model: &str, turns: impl IntoIterator<Item = Turn>) -> AssistantMessage {
        let mut updates = self.updates(model, turns).await;
        let last = updates.pop();
        let Some(Update::Done(message)) = last else { panic!("{model} ended with {last:?}") };
        self.notices = updates
            .into_iter()
            .filter_map(|it| if let Update::Notice(text) = it { Some(text) } else { None })
            .collect();
        self.add("assistant", json!(message));
        message
    }

    /// Expects an answer with one call, and adds it and a result to the history. Returns the call as it is stored.
    pub async fn call(&mut self, model: &str, turn: Turn) -> Value {
        let call = self.ask(model, [turn]).await.calls().next().unwrap().clone();
        self.add_result(&call.id, "ok", json!([]));
        json!(call)
    }

    /// The body of the latest request.
    pub fn sent(&self) -> Value {
        self.library.provider.requests().pop().unwrap().body
    }

    #[track_caller]
    pub fn assert_one_notice(&self, words: &str) {
        assert_eq!(self.notices.len(), 1, "{:?}", self.notices);
        assert_has(&self.notices[0], words);
    }
}

pub fn tool(name: &str, parameters: Value) -> ToolSpec {
    ToolSpec { name: name.into(), description: "A tool.".into(), parameters, free_text: false }
}

pub fn yes() -> Turn {
    Turn::text("Yes.")
}
