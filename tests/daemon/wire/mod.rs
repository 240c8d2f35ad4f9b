//! Providers: their formats, errors, options and credentials.

mod attachments;
mod catalog;
mod chat;
mod conformance;
mod credentials;
mod endings;
mod errors;
mod exchange;
mod habits;
mod library;
mod local;
mod network;
mod options;
mod parameters;
mod reasoning;
mod subscriptions;
mod tools;
mod usage;

use serde_json::{Value, json};

use crate::support::provider::{Format, Request, Turn};
use crate::support::{Api, Outcome, Sandbox};

pub const KEY: &str = "sk-scripted-0123456789";
pub const FORMATS: [Format; 5] = [Format::Chat, Format::Responses, Format::Anthropic, Format::Gemini, Format::Ollama];

/// One session of a daemon whose providers are all the scripted one.
struct Conversation {
    sandbox: Sandbox,
    api: Api,
    session: String,
}

impl Conversation {
    /// Its model is `<the format's name>/test`. `more` goes on in that provider's table.
    async fn speaking(format: Format, more: &str) -> Self {
        Self::configured(|url| {
            let others = FORMATS.iter().filter(|&&other| other != format).map(|&other| table(other, url));
            format!("model = '{}/test'\n{}{}{more}", name(format), others.collect::<String>(), table(format, url))
        })
        .await
    }

    /// `config` makes `config.toml` of the scripted provider's URL.
    async fn configured(config: impl FnOnce(&str) -> String) -> Self {
        let sandbox = Sandbox::new().await;
        sandbox.configure(&config(&sandbox.provider.url()));
        sandbox.write("a.txt", "alpha\n");
        sandbox.write("b.txt", "beta\n");
        let api = sandbox.daemon().await;
        Self { session: api.session().await, sandbox, api }
    }

    /// Sends a prompt, which the provider answers with `turns`.
    async fn ask(&self, turns: impl IntoIterator<Item = Turn>) -> Outcome {
        self.ask_with(json!({}), turns).await
    }

    async fn ask_with(&self, settings: Value, turns: impl IntoIterator<Item = Turn>) -> Outcome {
        self.sandbox.provider.script(turns);
        self.api.run(&self.session, self.prompt(settings)).await.finish().await
    }

    /// The detail of the problem that stops a prompt before any run.
    async fn refused(&self, settings: Value, code: &str) -> String {
        self.api.post(&format!("/v1/sessions/{}/runs", self.session), self.prompt(settings)).await.problem(code).into()
    }

    fn prompt(&self, settings: Value) -> Value {
        json!({"prompt": "Go on", "settings": settings, "env": {"HOME": self.sandbox.home, "SCRIPTED_KEY": KEY}})
    }

    fn requests(&self) -> Vec<Request> {
        self.sandbox.provider.requests()
    }

    fn last(&self) -> Request {
        self.requests().pop().unwrap()
    }
}

pub fn name(format: Format) -> String {
    format!("via-{format:?}").to_lowercase()
}

pub fn table(format: Format, url: &str) -> String {
    let (api, path) = match format {
        Format::Chat => ("openai-chat", "/v1"),
        Format::Responses => ("openai-responses", "/v1"),
        Format::Anthropic => ("anthropic", "/v1"),
        Format::Gemini => ("gemini", "/v1beta"),
        Format::Ollama => ("ollama", ""),
    };
    format!("[providers.{}]\napi = '{api}'\nbase_url = '{url}{path}'\napi_key_env = 'SCRIPTED_KEY'\n", name(format))
}

fn read(path: &str) -> Turn {
    Turn::call("read", json!({"path": path}))
}

#[track_caller]
fn assert_answers(outcome: &Outcome, text: &str) {
    assert_eq!((&*outcome.status, &*outcome.text), ("completed", text), "{}", outcome.error);
}

/// Gives the problem's detail.
#[track_caller]
fn assert_fails<'a>(outcome: &'a Outcome, code: &str) -> &'a str {
    assert_eq!((&*outcome.status, outcome.error["code"].as_str()), ("failed", Some(code)), "{}", outcome.error);
    outcome.error["detail"].as_str().unwrap()
}
