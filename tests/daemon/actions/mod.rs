//! Actions and workflows.

mod choosing;
mod files;
mod pipes;
mod trust;
mod workflows;

use serde_json::Value;

use crate::support::provider::Turn;
use crate::support::{Output, Sandbox};

pub fn define(sandbox: &Sandbox, name: &str, header: &str, body: &str) {
    sandbox.write(format!(".vantage/actions/{name}.md"), format!("---\n{header}\n---\n{body}\n"));
}

pub fn define_for_user(sandbox: &Sandbox, name: &str, header: &str, body: &str) {
    sandbox.write(sandbox.state.join(format!("actions/{name}.md")), format!("---\n{header}\n---\n{body}\n"));
}

/// Runs `vantage ask`, which must succeed with one answer.
pub async fn ask(sandbox: &Sandbox, arguments: &[&str]) -> Output {
    sandbox.provider.script([Turn::text("Answered.")]);
    let output = sandbox.vantage(&[&["ask"], arguments].concat()).await;
    assert_eq!((output.code, &*output.stdout), (Some(0), "Answered.\n"), "{output:?}");
    output
}

/// The latest request to the model.
pub struct Sent(pub Value);

impl Sent {
    pub fn last(sandbox: &Sandbox) -> Self {
        Self(sandbox.provider.requests().pop().expect("the model was not called").body)
    }

    pub fn system(&self) -> String {
        text(&self.0["messages"][0])
    }

    /// The last message.
    pub fn prompt(&self) -> String {
        text(self.0["messages"].as_array().unwrap().last().unwrap())
    }

    pub fn tools(&self) -> Vec<&str> {
        self.0["tools"].as_array().into_iter().flatten().filter_map(|tool| tool["function"]["name"].as_str()).collect()
    }
}

pub fn text(message: &Value) -> String {
    match message["content"].as_array() {
        Some(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n"),
        None => message["content"].as_str().unwrap().into(),
    }
}
