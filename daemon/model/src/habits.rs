//! What a server turns out to demand or refuse. Nothing announces it, so it is learned from the first refusal.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use vantage_protocol::{Block, Entry, EntryBody, EntryId, SessionId};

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
    /// The sessions that go without tools. A new one tries again, since the server may have been set right.
    pub without_tools: HashSet<SessionId>,
    /// The prompts whose attachments are left out.
    pub withheld: HashSet<EntryId>,
}

impl Learned {
    /// Leaves out the attachments of earlier runs and the images of tools, and says whether any were still in. The
    /// latest run's attachments stay, since its prompt is about them.
    pub fn withhold_earlier_media(&mut self, entries: &[Arc<Entry>]) -> bool {
        let (latest, before) = (entries.last().map(|entry| &entry.run), self.withheld.len());
        let is_spare = |entry: &&Arc<Entry>| Some(&entry.run) != latest || matches!(entry.body, EntryBody::Tool(_));
        let earlier = entries.iter().filter(is_spare).filter(|entry| has_media(&entry.body));
        self.withheld.extend(earlier.map(|entry| entry.id.clone()));
        self.withheld.len() > before
    }
}

pub(crate) fn has_media(body: &EntryBody) -> bool {
    match body {
        EntryBody::User(message) => message.content.iter().any(|block| matches!(block, Block::Media(_))),
        EntryBody::Tool(result) => !result.media.is_empty(),
        _ => false,
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Habits {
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
        if let Fault::UnsupportedOption(_) = fault {
            return Self { skips_options: true, ..self };
        }
        let body = complaint(fault);
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
        if says(&["stream_options"]) {
            Self { refuses_stream_options: true, ..self }
        } else if says(&["reasoning_content", "reasoning is unsupported", "].reasoning"]) {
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

pub(crate) fn refuses_tools(fault: &Fault) -> bool {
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
    let body = complaint(fault);
    NO_TOOLS.iter().any(|phrase| body.contains(phrase))
}

pub(crate) fn refuses_media(fault: &Fault) -> bool {
    const MEDIA: &[&str] = &["image", "images", "vision", "multimodal", "media", "pdf", "file", "document"];
    complaint(fault).split(|c: char| !c.is_alphanumeric()).any(|word| MEDIA.contains(&word))
}

/// What a server says against the shape of a request, in lower case and without quotation marks.
fn complaint(fault: &Fault) -> String {
    match fault {
        Fault::Refusal { status: Some(400 | 404 | 415 | 422 | 500), body, .. } => {
            body.to_lowercase().replace(['`', '\'', '"', '\\'], "")
        }
        _ => String::new(),
    }
}
