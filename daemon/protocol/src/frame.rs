//! The frames of `/v1/ws`. Each text message holds one JSON object.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::{EditorCall, ToolQuery};

/// A request to any HTTP route. Requests are served concurrently. This is the only frame without a `type`.
#[derive(Debug, Deserialize, ToSchema)]
pub struct RequestFrame {
    /// A number or string that the client chooses. Each reply repeats it.
    pub id: Value,
    pub method: String,
    /// The path, including any query string.
    pub path: String,
    #[schema(value_type = Option<Value>)]
    pub body: Option<Box<RawValue>>,
    /// The `Accept` header. On a route that starts a run, `text/event-stream` requests the run's events.
    pub accept: Option<String>,
}

/// A client's frame that is not a request. These frames take effect in order, before any later request.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ClientFrame {
    /// Stops the stream that request `id` opened. This does not cancel a run.
    Cancel { id: Value },
    /// Reports all files that have unsaved changes in this editor. Runs that the editor starts read those files from
    /// its buffers.
    Modified {
        #[schema(value_type = Vec<String>)]
        paths: Vec<PathBuf>,
    },
    /// Reports all files that are loaded in this editor, each by its real path and by the editor's name for it. The
    /// daemon then does not wait for this editor about any other file. An editor that sends this frame must understand
    /// the event `many_changed`.
    Open {
        #[schema(value_type = Vec<String>)]
        paths: Vec<PathBuf>,
    },
    /// Says whether the editor can run language servers just now. Such an editor is asked for the diagnostics of files
    /// that it has not loaded. It is also asked for runs that have no editor, if `folder` or one of its files is in
    /// their workspace.
    LanguageServers {
        available: bool,
        /// The editor's current folder.
        #[schema(value_type = String)]
        folder: PathBuf,
    },
    /// The user is about to save the file with this absolute path. Send this before the file is written, so that the
    /// write does not count as the change of a command that is running.
    Saving {
        #[schema(value_type = String)]
        path: PathBuf,
    },
    /// The save that `saving` announced has ended. `typed` and `formatted` mean the same as in `BufferState`. They are
    /// repeated here because the editor may exit before the daemon can ask.
    Saved {
        #[schema(value_type = String)]
        path: PathBuf,
        #[serde(default)]
        typed: bool,
        #[serde(default)]
        formatted: bool,
        /// The file was not written.
        #[serde(default)]
        failed: bool,
    },
    /// The editor has read the file with this absolute path into a buffer. What a running command has changed in the
    /// file so far stays that command's change, even if the user then saves the buffer.
    Loaded {
        #[schema(value_type = String)]
        path: PathBuf,
    },
    /// The reply to a `call`: either a `result` or an `error` message.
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
    /// The response to a request. If `stream` is true, `event` frames and one `end` frame follow. An invalid frame gets
    /// a response with status 400 and a null `id`.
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
    /// A call to the editor, which must send a `reply` within five seconds.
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
