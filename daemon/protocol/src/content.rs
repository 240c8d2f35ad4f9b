//! The parts of a message, in a form that is the same for every provider.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

/// One piece of a message.
///
/// `native` is a provider's opaque data, such as a signature. It is sent back only to the model that made it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    /// Text that the user typed or the model wrote.
    Text {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        native: Option<Value>,
    },
    /// Text that is sent to the model but hidden in the transcript. The transcript shows only its label, if it has one.
    Context {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        label: Option<String>,
        text: String,
    },
    /// The model's thinking.
    Reasoning {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        native: Option<Value>,
    },
    /// An image or a PDF.
    Media(Media),
    ToolCall(ToolCall),
}

impl Block {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), native: None }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Media {
    pub name: String,
    /// The MIME type, such as `image/png` or `application/pdf`.
    pub media_type: String,
    /// The bytes, in base64.
    pub data: String,
}

/// A model's request to run a tool. Exactly one `tool` entry answers it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ToolCall {
    /// An id that is unique within the message.
    pub id: String,
    pub name: String,
    #[schema(value_type = Object)]
    pub arguments: Map<String, Value>,
    /// Why the arguments cannot be used, for example because the output limit cut them off. An invalid call never runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invalid: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<Value>,
}

/// The tokens that one request to a model used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Usage {
    /// All tokens of the request, including cached tokens.
    pub input: u64,
    /// All tokens of the reply, including reasoning.
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub reasoning: u64,
}
