//! Long work: rules, skills, memory, sub-agents, todos, and keeping inside the context window.

mod context;
mod guidance;
mod tasks;

use serde_json::Value;

use crate::support::Sandbox;
use crate::support::provider::Request;

pub fn last(sandbox: &Sandbox) -> Request {
    sandbox.provider.requests().pop().unwrap()
}

/// All that a request's messages say.
pub fn said(request: &Request) -> String {
    let text = |message: &Value| match &message["content"] {
        Value::Array(parts) => parts.iter().map(|part| part["text"].as_str().unwrap_or_default()).collect(),
        content => content.as_str().unwrap_or_default().to_owned(),
    };
    request.body["messages"].as_array().unwrap().iter().map(text).collect::<Vec<_>>().join("\n")
}

pub fn tools(request: &Request) -> Vec<String> {
    let offered = request.body["tools"].as_array().into_iter().flatten();
    offered.map(|tool| tool["function"]["name"].as_str().unwrap().into()).collect()
}
