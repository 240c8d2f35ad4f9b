//! Writes the reference of settings from their schema.

use std::fs;

use serde_json::Value;

use super::page::checkout;
use crate::support::Sandbox;

const PAGE: &str = "docs/reference/all-settings.md";
const OPENING: &str = "\
<!-- `make openapi` writes this page from the doc comments in daemon/config. -->

# All settings

[Settings and files](../guide/settings.md) says where they go. `NAME` stands for a name, such as a provider's or a tool's, and `[]`
for an item of a list. The options that only Neovim has are in `:help vantage-setup`.
";
const HEADER: &str = "| Key | Type | Meaning |\n|---|---|---|\n";

#[tokio::test]
async fn the_committed_page_is_what_make_openapi_writes() {
    let sandbox = Sandbox::new().await;
    let schema = Schema(sandbox.daemon().await.get("/config.schema.json").await.json);
    let page = schema.page();
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        fs::write(checkout().join(PAGE), &page).unwrap();
    }
    assert!(fs::read_to_string(checkout().join(PAGE)).unwrap() == page, "{PAGE} is stale: run `make openapi`");
    let bare: Vec<_> = page.lines().filter(|row| row.ends_with("|  |")).collect();
    assert!(bare.is_empty(), "these settings need a doc comment: {bare:#?}");
}

struct Schema(Value);

impl Schema {
    /// One table of the plain keys, and one for each key that holds more.
    fn page(&self) -> String {
        let (mut plain, mut sections) = (String::new(), String::new());
        for (key, node) in self.0["properties"].as_object().unwrap().iter().filter(|(key, _)| *key != "$schema") {
            match self.rows_within(key, node) {
                Some(rows) => sections += &format!("\n## `{key}`\n\n{}\n\n{HEADER}{rows}", self.introduction(node)),
                None => plain += &self.row(key, node),
            }
        }
        format!("{OPENING}\n{HEADER}{plain}{sections}")
    }

    /// `None` unless there are named keys somewhere below.
    fn rows_within(&self, path: &str, node: &Value) -> Option<String> {
        let node = self.resolve(node);
        if let Some(fields) = node["properties"].as_object() {
            let rows = fields.iter().map(|(key, field)| (format!("{path}.{key}"), field));
            return Some(
                rows.map(|(path, it)| self.rows_within(&path, it).unwrap_or_else(|| self.row(&path, it))).collect(),
            );
        }
        let inner = [(".NAME", &node["additionalProperties"]), ("[]", &node["items"])];
        let (step, inner) = inner.into_iter().find(|(_, inner)| inner.is_object())?;
        self.rows_within(&format!("{path}{step}"), inner)
    }

    fn row(&self, path: &str, node: &Value) -> String {
        let default = match &node["default"] {
            value @ (Value::Bool(_) | Value::Number(_) | Value::String(_)) => format!(" Default: `{value}`."),
            _ => String::new(),
        };
        format!("| `{path}` | {} | {}{default} |\n", self.kind(node), self.description(node))
    }

    fn kind(&self, node: &Value) -> String {
        let node = self.resolve(node);
        let variants = node["oneOf"].as_array().map_or(std::slice::from_ref(node), Vec::as_slice);
        let choices = variants.iter().flat_map(|it| it["enum"].as_array().into_iter().flatten().chain(it.get("const")));
        let choices: Vec<_> = choices.map(|choice| format!("`{}`", choice.as_str().unwrap())).collect();
        match node["type"].as_str().or(node["type"][0].as_str()) {
            _ if !choices.is_empty() => choices.join(", "),
            Some("array") => format!("list of {}s", self.kind(&node["items"])),
            Some("object") => "table".into(),
            other => other.unwrap().into(),
        }
    }

    /// A map's own description, and then that of its values.
    fn introduction(&self, node: &Value) -> String {
        format!("{} {}", self.description(node), self.description(&node["additionalProperties"])).trim().into()
    }

    fn description(&self, node: &Value) -> String {
        let text = node["description"].as_str().or(self.resolve(node)["description"].as_str());
        text.unwrap_or_default().replace('\n', " ")
    }

    /// Follows a reference, and takes the first of several forms: the others are null, or only for a project's file.
    fn resolve<'s>(&'s self, node: &'s Value) -> &'s Value {
        let next = node["$ref"].as_str().and_then(|it| self.0.pointer(&it[1..])).or(node["anyOf"].get(0));
        next.map_or(node, |next| self.resolve(next))
    }
}
