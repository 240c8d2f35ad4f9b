//! Code review, by a model and by the user: through the CLI, the API and real Neovims.

mod baseline;
mod context;
mod findings;
pub mod github;
mod peers;
mod pull_requests;
mod repeats;
mod sandbox;
mod second_pass;
mod subjects;
mod withheld;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::daemon::explain::CART;
use crate::support::provider::Turn;
use crate::support::{Output, Sandbox};

pub const FAULTY: &str = "sum = sum - item.price";
pub const ODD: &str = "-a [id] %#|笔记.txt";

/// A project whose working tree has a fault on line 4 of `cart.lua`.
pub async fn with_fault() -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.write("cart.lua", CART);
    commit(&sandbox).await;
    sandbox.git(&["branch", "-M", "main"]).await;
    sandbox.write("cart.lua", CART.replace("sum + ", "sum - "));
    sandbox
}

pub async fn commit(sandbox: &Sandbox) {
    sandbox.git(&["add", "--all"]).await;
    sandbox.git(&["commit", "-qm", "Change"]).await;
}

pub fn finding(file: &str, line: usize, anchor: &str, severity: &str, title: &str) -> Value {
    json!({ "file": file, "side": "right", "line": line, "anchor": anchor, "severity": severity, "title": title,
            "description": "It goes wrong." })
}

pub fn wrong_sign() -> Value {
    let mut finding = finding("cart.lua", 2, FAULTY, "error", "Wrong sign");
    finding["fix"] = json!({ "old_text": "sum - item", "new_text": "sum + item" });
    finding
}

pub fn submitting(findings: &[Value]) -> Turn {
    Turn::call("submit_review", json!({ "findings": findings }))
}

pub async fn review(sandbox: &Sandbox, arguments: &[&str], turns: impl IntoIterator<Item = Turn>) -> Output {
    sandbox.provider.script(turns);
    sandbox.vantage(&[&["review"], arguments].concat()).await
}

pub async fn review_json(sandbox: &Sandbox, arguments: &[&str], turns: impl IntoIterator<Item = Turn>) -> Value {
    let output = review(sandbox, &[arguments, &["--format", "json"]].concat(), turns).await;
    serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

/// All messages of the latest request to the model, as JSON.
pub fn sent(sandbox: &Sandbox) -> String {
    sandbox.provider.requests().pop().unwrap().body["messages"].to_string()
}

pub fn column(items: &Value, key: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

pub fn read(sandbox: &Sandbox, file: &str) -> String {
    fs::read_to_string(sandbox.project.join(file)).unwrap()
}

/// Every file under `folder`.
pub fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let of =
        |path: PathBuf| if path.is_dir() { contents(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() };
    fs::read_dir(folder).unwrap().flat_map(|entry| of(entry.unwrap().path())).collect()
}

pub fn script(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{text}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

pub async fn hash(sandbox: &Sandbox, arguments: &[&str]) -> String {
    Output::of(sandbox.command("git").args(arguments)).await.stdout.trim().into()
}

/// The workspace's threads of one kind, from a daemon that is running.
pub async fn threads(sandbox: &Sandbox, kind: &str) -> Value {
    let mut list =
        sandbox.daemon().await.get(&format!("/v1/threads?workspace={}", sandbox.project.display())).await.json;
    list["items"].take().as_array().unwrap().iter().filter(|thread| thread["kind"] == kind).cloned().collect()
}

/// The id under which a request of the second pass, or of a later review, names the finding with this title.
pub fn id_in(request: &crate::support::provider::Request, title: &str) -> String {
    let text = request.body["messages"].to_string();
    let line = text.split("\\n").find(|line| line.ends_with(&format!(": {title}"))).unwrap_or_else(|| panic!("{text}"));
    line.trim_start_matches("id ").trim_start_matches('[')[..8].into()
}
