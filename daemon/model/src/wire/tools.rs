//! A tool in the form that providers accept.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::RawValue;
use vantage_config::Api;

use super::Attempt;
use super::schema::Schema;
use crate::ToolSpec;

const MAX_NAME_BYTES: usize = 64;

pub(crate) struct Tool {
    pub spec: ToolSpec,
    /// The name that the provider sees.
    pub name: String,
    pub(super) schema: Schema,
}

/// A tool in Chat Completions and in Ollama's format.
#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
pub(super) struct FunctionTool<'a> {
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a RawValue,
}

impl Tool {
    pub fn new(spec: &ToolSpec) -> Self {
        Self { name: legal_name(&spec.name).into(), schema: Schema::new(&spec.parameters), spec: spec.clone() }
    }

    /// Says whether this attempt offers the tool as free text instead of as a function.
    pub fn is_free_text(&self, attempt: &Attempt) -> bool {
        let model = attempt.model;
        let model_takes_it = model.endpoint.api == Api::OpenaiResponses && model.facts.free_text_tools;
        self.spec.free_text && model_takes_it && !attempt.quirks.refuses("custom")
    }

    pub(super) fn as_function(&self) -> FunctionTool<'_> {
        let function =
            Function { name: &self.name, description: &self.spec.description, parameters: self.schema.json() };
        FunctionTool { function }
    }
}

/// Returns a name that every provider accepts: a letter or `_`, followed by letters, digits, `_` and `-`.
pub(super) fn legal_name(name: &str) -> Cow<'_, str> {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if starts_well && name.len() <= MAX_NAME_BYTES && name.chars().all(is_legal) {
        return name.into();
    }
    let legal = name.chars().map(|c| if is_legal(c) { c } else { '_' });
    (!starts_well).then_some('_').into_iter().chain(legal).take(MAX_NAME_BYTES).collect()
}
