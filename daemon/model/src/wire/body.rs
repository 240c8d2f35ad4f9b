//! Writes the top level of a request body.

use serde::Serialize;
use serde_json::Value;
use vantage_config::Options;

use super::Attempt;

/// Most requests fit, so the buffer seldom grows.
const INITIAL_CAPACITY: usize = 128 << 10;

pub(super) struct Body<'a> {
    json: Vec<u8>,
    parameters: &'a Options,
}

#[derive(Serialize)]
#[serde(untagged)]
enum AnyTool<'a, T> {
    Offered(T),
    /// A tool from the user's options, such as a provider's own web search.
    Configured(&'a Value),
}

impl<'a> Body<'a> {
    /// Starts the body with the attempt's parameters.
    pub fn new(attempt: &Attempt<'a>) -> Self {
        let mut body = Self { json: Vec::with_capacity(INITIAL_CAPACITY), parameters: &attempt.parameters.fields };
        for (name, value) in body.parameters.iter().filter(|(name, _)| *name != "tools") {
            body.write(name, value);
        }
        body
    }

    /// Adds a field, unless the user's options have set it.
    pub fn field(mut self, name: &str, value: impl Serialize) -> Self {
        if !self.parameters.contains_key(name) {
            self.write(name, &value);
        }
        self
    }

    pub fn optional_field(self, name: &str, value: Option<impl Serialize>) -> Self {
        match value {
            Some(value) => self.field(name, value),
            None => self,
        }
    }

    /// Adds the field `tools`, unless there are none. Tools from the user's options follow the offered ones.
    pub fn tools<T: Serialize>(mut self, offered: impl IntoIterator<Item = T>) -> Self {
        let configured = self.parameters.get("tools").and_then(Value::as_array).into_iter().flatten();
        let tools: Vec<_> =
            offered.into_iter().map(AnyTool::Offered).chain(configured.map(AnyTool::Configured)).collect();
        if !tools.is_empty() {
            self.write("tools", &tools);
        }
        self
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.json.push(b'}');
        self.json
    }

    fn write(&mut self, name: &str, value: &impl Serialize) {
        const CANNOT_FAIL: &str = "a request has only string keys, and is written to memory";
        self.json.push(if self.json.is_empty() { b'{' } else { b',' });
        serde_json::to_writer(&mut self.json, name).expect(CANNOT_FAIL);
        self.json.push(b':');
        serde_json::to_writer(&mut self.json, value).expect(CANNOT_FAIL);
    }
}

/// Marks the end of a prefix that Claude should cache.
#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename = "ephemeral")]
pub(super) struct CacheMarker<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl: Option<&'a str>,
}
