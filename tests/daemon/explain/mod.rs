//! The review and learning commands, through the API and in real Neovims.

mod annotate;
mod buddy;
mod comparisons;
mod submissions;
mod walkthroughs;

use reqwest::Method;
use serde_json::{Value, json};

use crate::neovim::editor::Editor;
use crate::support::provider::Turn;
use crate::support::{Events, Outcome, Reply, Sandbox};

pub const CART: &str = "\
local function total(items)
  local sum = 0
  for _, item in ipairs(items) do
    sum = sum + item.price
  end
  return sum
end
";

pub fn route(sandbox: &Sandbox, path: &str) -> String {
    format!("{path}?workspace={}", sandbox.project.display())
}

pub async fn get(sandbox: &Sandbox, path: &str) -> Reply {
    sandbox.daemon().await.get(&route(sandbox, path)).await
}

pub async fn post(sandbox: &Sandbox, path: &str, body: Value) -> Reply {
    sandbox.daemon().await.post(&route(sandbox, path), body).await
}

pub async fn run(sandbox: &Sandbox, body: Value, turns: impl IntoIterator<Item = Turn>) -> Outcome {
    sandbox.provider.script(turns);
    let request = sandbox.daemon().await.request(Method::POST, &route(sandbox, "/v1/runs"));
    Events::of(request.json(&body)).await.finish().await
}

#[track_caller]
pub fn result(outcome: &Outcome) -> &Value {
    assert_eq!(outcome.status, "completed", "{outcome:#?}");
    &outcome.events.last().unwrap()["result"]
}

/// What the model was told in answer to each of its calls.
pub fn told(outcome: &Outcome) -> Vec<&str> {
    outcome.entries("tool").into_iter().map(|entry| entry["text"].as_str().unwrap()).collect()
}

/// The text of all messages of the latest request to the model.
pub fn sent(sandbox: &Sandbox) -> String {
    let text = |message: &Value| match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        content => content.as_str().unwrap_or_default().to_owned(),
    };
    let request = sandbox.provider.requests().pop().unwrap();
    request.body["messages"].as_array().unwrap().iter().map(text).collect::<Vec<_>>().join("\n")
}

pub fn offered(sandbox: &Sandbox) -> Vec<String> {
    let request = sandbox.provider.requests().pop().unwrap();
    let tools = request.body["tools"].as_array().into_iter().flatten();
    tools.map(|tool| tool["function"]["name"].as_str().unwrap().into()).collect()
}

pub fn annotating(notes: &[(usize, &str, &str)]) -> Turn {
    let note = |(line, anchor, text): &(usize, &str, &str)| json!({ "line": line, "anchor": anchor, "text": text });
    Turn::call("submit_annotations", json!({ "annotations": notes.iter().map(note).collect::<Vec<_>>() }))
}

pub fn pointer(file: &str, line: usize, anchor: &str, description: &str) -> Value {
    json!({ "file": file, "line": line, "anchor": anchor, "description": description })
}

pub fn point(file: &str, side: &str, line: usize, anchor: &str, description: &str) -> Value {
    json!({ "file": file, "side": side, "line": line, "anchor": anchor, "description": description })
}

pub fn touring(points: &[Value]) -> Turn {
    Turn::call("submit_diff_tour", json!({ "points": points }))
}

pub async fn commit(sandbox: &Sandbox) {
    sandbox.git(&["add", "--all"]).await;
    sandbox.git(&["commit", "-qm", "Change"]).await;
}

pub async fn editing_cart(columns: i64) -> (Sandbox, Editor) {
    let sandbox = Sandbox::new().await;
    let editor = Editor::sized(&sandbox, columns, 30).await;
    editor.edit(&sandbox.write("cart.lua", CART)).await;
    (sandbox, editor)
}

pub async fn until_gone(editor: &Editor, text: &str) {
    editor.until(&format!("not T.screen():find([==[{text}]==], 1, true)")).await;
}

/// Each entry as `name:line text`.
pub async fn quickfix(editor: &Editor) -> Value {
    let entry = "('%s:%d %s'):format(vim.fn.fnamemodify(vim.fn.bufname(it.bufnr), ':.'), it.lnum, it.text)";
    editor.eval(&format!("vim.tbl_map(function(it) return {entry} end, vim.fn.getqflist())")).await
}
