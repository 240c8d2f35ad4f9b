//! `Models` driven directly, for what it does apart from a run: logins, lists and attachments.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};
use tempfile::TempDir;
use vantage_config::{Paths, Settings};
use vantage_model::{Model, Models, Request, Update};
use vantage_protocol::{AssistantMessage, Entry, Env, LoginStep, Problem, SessionId};

use crate::support::provider::{Provider, Turn};
use crate::support::within;

pub struct Library {
    pub provider: Provider,
    pub models: Models,
    pub settings: Settings,
    pub env: Env,
    /// Both the home folder and Vantage's own.
    pub home: TempDir,
}

impl Library {
    /// `settings` makes them of the scripted provider's URL.
    pub async fn new(settings: impl FnOnce(&str) -> Value) -> Self {
        let (provider, home) = (Provider::start().await, TempDir::new().unwrap());
        let variables = json!({"HOME": home.path(), "OLLAMA_HOST": provider.url()});
        let env = serde_json::from_value(variables).unwrap();
        let settings = serde_json::from_value(settings(&provider.url())).unwrap();
        Self { models: open(&home), provider, settings, env, home }
    }

    pub fn restart(&mut self) {
        self.models = open(&self.home);
    }

    pub fn write(&self, path: &str, content: &Value) {
        let path = self.home.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content.to_string()).unwrap();
    }

    pub async fn resolve(&self, name: &str) -> Result<Model, Problem> {
        self.models.resolve(name, Default::default(), &self.settings, &self.env).await
    }

    pub async fn login(&self, provider: &str, key: Option<&str>) -> Result<Vec<LoginStep>, Problem> {
        within("a login", self.models.login(provider, key.map(Into::into), &self.settings, &self.env).try_collect())
            .await
    }

    /// Says whether there was a login.
    pub fn logout(&self, provider: &str) -> bool {
        self.models.logout(provider, &self.settings, &self.env).unwrap().removed
    }

    /// Sends one user message, which the provider answers.
    pub async fn send(&self, name: &str, content: Value) -> Result<AssistantMessage, Problem> {
        let model = self.resolve(name).await?;
        self.provider.script([Turn::text("Yes.")]);
        let entry =
            json!({"id": "1", "run": "1", "created_at": "2026-01-01T00:00:00Z", "kind": "user", "content": content});
        let entries = [Arc::new(serde_json::from_value::<Entry>(entry).unwrap())];
        let request = Request { session: &SessionId::generate(), system: "Be brief.", tools: &[], entries: &entries };
        let earlier = self.provider.requests().len();
        let foreseen = model.body(request).await?;
        assert_eq!(self.provider.requests().len(), earlier);
        match within("an answer", model.stream(request).collect::<Vec<_>>()).await.pop() {
            Some(Update::Done(message)) => {
                // A test may send it to another server.
                let sent = self.provider.requests().split_off(earlier);
                assert!(sent.is_empty() || sent.iter().any(|sent| sent.body == foreseen), "{foreseen} was not sent");
                Ok(message)
            }
            Some(Update::Failed(problem)) => Err(problem),
            other => panic!("the stream ended with {other:?}"),
        }
    }

    pub async fn ask(&self, name: &str) -> Result<AssistantMessage, Problem> {
        self.send(name, json!([{"type": "text", "text": "Hi"}])).await
    }

    /// Of the latest request to a model.
    pub fn header(&self, name: &str) -> String {
        self.provider.requests().pop().unwrap().headers[name].to_str().unwrap().into()
    }
}

fn open(home: &TempDir) -> Models {
    let folder = || home.path().to_owned();
    Models::new(&Paths { config: folder(), data: folder(), logs: folder(), runtime: folder() })
}
