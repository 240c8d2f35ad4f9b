//! A way around rig for long tool results and tools' schemas, which are most of a request and the same at each step.
//!
//! rig copies all that it is given several times over. So it gets a short marker for each, and the request that it has
//! encoded is filled in with JSON that was written only once.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use memchr::memmem;
use serde::Serialize;
use serde_json::Value;
use vantage_config::Api;
use vantage_protocol::{EntryBody, EntryId, ToolResult};

use super::Attempt;
use crate::ToolSpec;

const LONG: usize = 2000;
const END: u8 = b' ';

/// No text can hold it, since nobody is ever shown it.
static MARK: LazyLock<EntryId> = LazyLock::new(EntryId::generate);

/// JSON, by the entry's id or the tool's name.
#[derive(Default, Clone)]
pub(crate) struct Fillings(HashMap<String, Arc<[u8]>>);

impl Fillings {
    /// Those of this request. The model keeps them for its next.
    pub(super) fn of(Attempt { model, request, .. }: &Attempt) -> Self {
        let (mut kept, mut needed, api) = (model.fillings.lock(), HashMap::new(), model.endpoint.api);
        let mut need = |key: &str, write: &dyn Fn() -> Arc<[u8]>| {
            needed.extend([kept.0.remove_entry(key).unwrap_or_else(|| (key.into(), write()))]);
        };
        for entry in request.entries {
            if let EntryBody::Tool(result) = &entry.body
                && is_long(result, api)
            {
                need(entry.id.as_str(), &|| json(&result.text));
            }
        }
        for tool in request.tools.iter().filter(|_| takes_schemas_as_they_are(api)) {
            need(&tool.name, &|| json(&tool.parameters));
        }
        *kept = Self(needed);
        kept.clone()
    }

    pub(super) fn fill_in(&self, body: Vec<u8>) -> Vec<u8> {
        if self.0.is_empty() {
            return body;
        }
        let mut filled = Vec::with_capacity(body.len() + self.0.values().map(|json| json.len()).sum::<usize>());
        let (mark, mut rest) = (memmem::Finder::new(MARK.as_str()), &body[..]);
        while let Some(start) = mark.find(rest) {
            let named = &rest[start + mark.needle().len()..];
            let (key, after) = named.split_at(memchr::memchr(END, named).expect("a marker has its end"));
            // A text may be a part of a longer one. A schema takes the place of its marker's quotes too.
            let (before, filling, after) = match &*self.0[&*String::from_utf8_lossy(key)] {
                [b'"', text @ .., b'"'] => (&rest[..start], text, &after[2..]),
                schema => (&rest[..start - 1], schema, &after[3..]),
            };
            filled.extend_from_slice(before);
            filled.extend_from_slice(filling);
            rest = after;
        }
        filled.extend_from_slice(rest);
        filled
    }
}

/// What rig gets in place of the result's text, if that is long.
pub(super) fn for_result(result: &ToolResult, entry: &EntryId, api: Api) -> Option<String> {
    is_long(result, api).then(|| marker(entry.as_str()))
}

/// What rig gets as the tool's parameters.
pub(super) fn for_tool(tool: &ToolSpec, api: Api) -> Value {
    if takes_schemas_as_they_are(api) { marker(&tool.name).into() } else { tool.parameters.clone() }
}

/// The dot keeps the end from being trimmed.
fn marker(key: &str) -> String {
    format!("{}{key}{}.", *MARK, END as char)
}

/// For Gemini, rig looks into the text.
fn is_long(result: &ToolResult, api: Api) -> bool {
    api != Api::Gemini && result.text.len() > LONG && !result.text.trim().is_empty()
}

fn takes_schemas_as_they_are(api: Api) -> bool {
    api == Api::OpenaiChat
}

fn json(value: &impl Serialize) -> Arc<[u8]> {
    serde_json::to_vec(value).expect("texts and values are JSON").into()
}
