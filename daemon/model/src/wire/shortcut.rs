//! A way around rig for the one frame that nearly all of a Chat Completions answer is made of: text and nothing else.
//!
//! rig takes ten times as long over such a frame as reading it does. So its text goes to the user at once, and rig, which
//! still makes the message, gets a whole run of them as one frame.

use std::borrow::Cow;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

/// No channel, since the one task that reads it has just filled it, and need not be woken.
pub(super) type Early = Arc<Mutex<String>>;

pub(super) struct Shortcut {
    early: Early,
    /// The first text goes the usual way, since its frame also names the answer.
    has_begun: bool,
    held: String,
}

/// A field of type `()` has to be null or absent.
#[derive(Deserialize)]
struct Frame<'a> {
    #[serde(borrow)]
    choices: [Choice<'a>; 1],
    #[serde(default, rename = "usage")]
    _usage: (),
    #[serde(default, rename = "error")]
    _error: (),
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Delta<'a>,
    #[serde(default)]
    index: usize,
    #[serde(default, rename = "finish_reason")]
    _finish_reason: (),
    #[serde(default, rename = "error")]
    _error: (),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Cow<'a, str>,
    #[serde(default, borrow, rename = "role")]
    _role: Option<&'a str>,
    #[serde(default, rename = "reasoning_content", alias = "reasoning")]
    _reasoning: (),
}

impl Shortcut {
    pub fn new(early: Early) -> Self {
        Self { early, has_begun: false, held: String::new() }
    }

    /// Whether the frame is only text, and has now been dealt with.
    pub fn takes(&mut self, frame: &str) -> bool {
        let Ok(Frame { choices: [Choice { delta: Delta { content, .. }, index: 0, .. }], .. }) =
            serde_json::from_str(frame)
        else {
            return false;
        };
        if content.is_empty() || !std::mem::replace(&mut self.has_begun, true) {
            return false;
        }
        self.held.push_str(&content);
        self.early.lock().push_str(&content);
        true
    }

    /// The frame that rig has to get before any other.
    pub fn release(&mut self) -> Option<String> {
        let text = std::mem::take(&mut self.held);
        (!text.is_empty()).then(|| json!({"choices": [{"index": 0, "delta": {"content": text}}]}).to_string())
    }
}
