//! The stored list of a server's tools and prompts. Resources change often, so they are fetched when needed.

use rmcp::model::{JsonObject, Prompt, Tool};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::connection::Connection;
use crate::error::ServerError;
use crate::secrets::Secrets;

/// The size limit for a description or for a server's instructions. These texts are sent with every model request.
const TEXT_BYTES: usize = 4000;

/// What a server offers. The lists are sorted, so that model requests do not depend on the server's order.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    pub tools: Vec<ToolEntry>,
    pub prompts: Vec<PromptEntry>,
    pub has_resources: bool,
    pub instructions: String,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct ToolEntry {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct PromptEntry {
    pub name: String,
    pub description: String,
    pub arguments: Vec<Argument>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Argument {
    pub name: String,
    pub is_required: bool,
}

impl Catalog {
    pub async fn of(connection: &Connection, secrets: &Secrets) -> Result<Self, ServerError> {
        let info = connection.peer.peer_info().ok_or(ServerError::Closed)?;
        let text = |text: Option<&str>| {
            let text = secrets.redact(text.unwrap_or_default().trim());
            text[..text.floor_char_boundary(TEXT_BYTES)].to_owned()
        };
        let mut catalog = Self {
            has_resources: info.capabilities.resources.is_some(),
            instructions: text(info.instructions.as_deref()),
            ..Self::default()
        };
        if info.capabilities.tools.is_some() {
            let entry = |tool: Tool| ToolEntry {
                description: text(tool.description.as_deref().or(tool.title.as_deref()).or(Some(&tool.name))),
                schema: portable(&tool.input_schema),
                name: tool.name.into(),
            };
            catalog.tools = connection.answer(connection.peer.list_all_tools()).await?.into_iter().map(entry).collect();
        }
        if info.capabilities.prompts.is_some() {
            let entry = |Prompt { name, title, description, arguments, .. }| {
                let arguments = arguments.into_iter().flatten();
                let arguments =
                    arguments.map(|given| Argument { name: given.name, is_required: given.required == Some(true) });
                PromptEntry {
                    name,
                    description: text(description.or(title).as_deref()),
                    arguments: arguments.collect(),
                }
            };
            catalog.prompts = empty_if_refused(connection.answer(connection.peer.list_all_prompts()).await)?
                .into_iter()
                .map(entry)
                .collect();
        }
        catalog.tools.sort_by(|a, b| a.name.cmp(&b.name));
        catalog.tools.dedup_by(|a, b| a.name == b.name);
        catalog.prompts.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(catalog)
    }
}

/// Treats a refused list as empty. Some servers advertise a list and then refuse to return it.
pub fn empty_if_refused<T>(list: Result<Vec<T>, ServerError>) -> Result<Vec<T>, ServerError> {
    if let Err(ServerError::Refused(_)) = list { Ok(Vec::new()) } else { list }
}

impl PromptEntry {
    /// Returns the prompt's name and arguments, such as `summary topic [length]`.
    pub fn usage(&self) -> String {
        let spell = |Argument { name, is_required }: &Argument| {
            if *is_required { format!(" {name}") } else { format!(" [{name}]") }
        };
        self.name.clone() + &self.arguments.iter().map(spell).collect::<String>()
    }
}

/// Flattens the top level of a schema to a plain object. Providers refuse a whole request if one tool has any other
/// schema. The server still checks the arguments against the original schema.
fn portable(schema: &JsonObject) -> Value {
    let mut schema = schema.clone();
    let mut properties = schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for keyword in ["allOf", "anyOf", "oneOf", "not", "enum", "$schema"] {
        let Some(Value::Array(branches)) = schema.shift_remove(keyword) else { continue };
        for (name, property) in branches.iter().filter_map(|branch| branch["properties"].as_object()).flatten() {
            properties.entry(name).or_insert_with(|| property.clone());
        }
    }
    schema.extend([("type".into(), json!("object")), ("properties".into(), properties.into())]);
    schema.into()
}
