//! What a server turns out to demand or refuse. Nothing announces it, so it is learned from the first refusal.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use vantage_protocol::SessionId;

use crate::failure::Fault;

/// The habits of each model on each server, for as long as the daemon runs.
#[derive(Default)]
pub(crate) struct Memory(Mutex<HashMap<String, Arc<Mutex<Learned>>>>);

impl Memory {
    pub fn of(&self, key: String) -> Arc<Mutex<Learned>> {
        self.0.lock().entry(key).or_default().clone()
    }
}

#[derive(Default)]
pub(crate) struct Learned {
    pub habits: Habits,
    /// The sessions that know that the model takes no tools.
    pub told: HashSet<SessionId>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Habits {
    pub refuses_tools: bool,
    pub refuses_stream_options: bool,
    /// An option that the model lacks has been reported, and is left out from now on.
    pub skips_options: bool,
    pub reasoning: Echo,
}

/// When earlier reasoning goes back as `reasoning_content`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Echo {
    #[default]
    AsReceived,
    /// On every assistant message, if only as an empty string.
    Always,
    Never,
}

impl Habits {
    /// These habits, with whatever `fault` teaches.
    pub fn after(self, fault: &Fault) -> Self {
        const NO_TOOLS: &[&str] = &[
            "not support tool",
            "not support function",
            "support tool use",
            "tools are not supported",
            "tools is not supported",
            "tool use is not supported",
            "tool calling is not supported",
            "function calling is not",
            "requires --jinja",
            "--enable-auto-tool-choice",
        ];
        let body = match fault {
            Fault::UnsupportedOption(_) => return Self { skips_options: true, ..self },
            Fault::Refusal { status: Some(400 | 404 | 422 | 500), body, .. } => body.to_lowercase(),
            _ => return self,
        };
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
        if says(NO_TOOLS) {
            Self { refuses_tools: true, ..self }
        } else if says(&["stream_options"]) {
            Self { refuses_stream_options: true, ..self }
        } else if says(&["reasoning_content", "'reasoning' is unsupported"]) {
            let reasoning = match self.reasoning {
                Echo::AsReceived if says(&["missing", "passed back", "required"]) => Echo::Always,
                Echo::Never => Echo::Always,
                _ => Echo::Never,
            };
            Self { reasoning, ..self }
        } else {
            self
        }
    }
}
