//! The daemon's HTTP API, in plain JSON as any program sees it.

use std::path::PathBuf;

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{Events, Outcome, within};

pub struct Api {
    client: reqwest::Client,
    project: PathBuf,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub content_type: String,
    pub json: Value,
}

impl Api {
    pub fn new(socket: PathBuf, project: PathBuf) -> Self {
        Self {
            client: reqwest::Client::builder().unix_socket(socket).no_proxy().tls_certs_only([]).build().unwrap(),
            project,
        }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("http://vantage{path}"))
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::POST, path).json(&body)).await
    }

    /// A new session in the project.
    pub async fn session(&self) -> String {
        self.session_with(json!({ "workspace": self.project })).await
    }

    pub async fn session_with(&self, body: Value) -> String {
        let reply = self.post("/v1/sessions", body).await;
        assert_eq!(reply.status, 201, "{reply:?}");
        reply.json["id"].as_str().unwrap().into()
    }

    /// Starts a run, and gives its events.
    pub async fn run(&self, session: &str, body: Value) -> Events {
        Events::of(self.request(Method::POST, &format!("/v1/sessions/{session}/runs")).json(&body)).await
    }

    /// Sends a prompt and waits for the run to end.
    pub async fn ask(&self, session: &str, prompt: &str) -> Outcome {
        self.run(session, json!({ "prompt": prompt })).await.finish().await
    }

    pub async fn watch(&self, session: &str, after: &str) -> Events {
        Events::of(self.request(Method::GET, &format!("/v1/sessions/{session}/events?after={after}"))).await
    }

    pub async fn entries(&self, session: &str) -> Vec<Value> {
        self.get(&format!("/v1/sessions/{session}/entries?limit=1000")).await.json["items"].as_array().unwrap().clone()
    }
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = within("a response", request.send()).await.unwrap();
        let content_type = response.headers().get("content-type").map_or("", |value| value.to_str().unwrap()).into();
        Self { status: response.status().as_u16(), content_type, json: response.json().await.unwrap_or_default() }
    }

    /// Checks that this is a problem with `code`, and gives its detail.
    #[track_caller]
    pub fn problem(&self, code: &str) -> &str {
        assert_eq!((&*self.content_type, &self.json["code"]), ("application/problem+json", &json!(code)), "{self:?}");
        assert_eq!(self.json["status"], self.status);
        self.json["detail"].as_str().unwrap()
    }
}
