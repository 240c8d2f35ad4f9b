//! The frames of `/v1/ws`: one JSON object in each text message.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::{EditorCall, ToolQuery};

/// An HTTP request, served by the same routes and concurrently with the others. It is the frame with no `type`.
#[derive(Debug, Deserialize, ToSchema)]
pub struct RequestFrame {
    /// The client's choice of number or string. Each reply repeats it.
    pub id: Value,
    pub method: String,
    /// With the query, if any.
    pub path: String,
    #[schema(value_type = Option<Value>)]
    pub body: Option<Box<RawValue>>,
    /// The `Accept` header: `text/event-stream` asks a runs route for its events.
    pub accept: Option<String>,
}

/// Every other frame that a client sends. They take effect in order, before any later request.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ClientFrame {
    /// Stops the stream that request `id` opened. A run goes on.
    Cancel { id: Value },
    /// Every file that has unsaved changes in this editor. Runs that it starts ask it for their text.
    Modified {
        #[schema(value_type = Vec<String>)]
        paths: Vec<PathBuf>,
    },
    /// The answer to a `call`: a `result`, or an `error` in words.
    Reply {
        id: u64,
        #[serde(default)]
        result: Value,
        error: Option<String>,
    },
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ServerFrame {
    /// Every request gets one. With `stream`, `event` frames and an `end` follow. A frame that cannot be read is
    /// answered with status 400 and a null `id`.
    Response {
        id: Value,
        status: u16,
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schema(value_type = Option<Value>)]
        body: Option<Box<RawValue>>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        #[schema(required = false)]
        stream: bool,
    },
    Event {
        id: Value,
        #[schema(value_type = crate::SessionEvent)]
        event: Box<RawValue>,
    },
    End {
        id: Value,
    },
    /// A question to the editor, to be answered by a `reply` within five seconds.
    Call {
        id: u64,
        #[serde(flatten)]
        call: Call,
    },
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(untagged)]
pub enum Call {
    Buffer(EditorCall),
    Tool(ToolQuery),
}
