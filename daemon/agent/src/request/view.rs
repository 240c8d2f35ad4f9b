//! The history as the model gets it. It starts at the latest summary, and old tool results are replaced by
//! placeholders.
//!
//! The view depends only on the stored entries, so it is the same after a restart, in a fork and when settings change.

use std::sync::Arc;

use serde_json::Value;
use vantage_protocol::{
    AssistantMessage, Block, Compaction, Entry, EntryBody, EntryId, Pruned, RunId, ToolCall, ToolResult, UserMessage,
};

use super::size;
use crate::conversation::now;

/// A result or an argument of up to this many bytes is not worth pruning.
const SMALL: usize = 120;

pub struct View {
    pub summary: Option<String>,
    /// The entries of the history, some of them pruned. No entry is removed, so the indexes match the history's.
    pub entries: Vec<Arc<Entry>>,
}

impl View {
    pub fn of(mut entries: Vec<Arc<Entry>>) -> Self {
        let compactions = || entries.iter().rev().filter_map(|entry| compaction(entry));
        let summary = compactions().find_map(|compaction| compaction.summary.clone());
        if let Some(pruned) = compactions().find_map(|compaction| compaction.pruned.clone()) {
            let end = entries.iter().position(|entry| entry.id == pruned.before).unwrap_or(0);
            prune(&mut entries[..end], &pruned);
        }
        Self { summary, entries }
    }

    /// Returns the view as it would be if the entries before `end` were pruned.
    pub fn pruned(&self, pruned: &Pruned, end: usize) -> Self {
        let mut entries = self.entries.clone();
        prune(&mut entries[..end], pruned);
        Self { summary: self.summary.clone(), entries }
    }

    pub fn size(&self) -> usize {
        self.summary.as_ref().map_or(0, String::len) + size::of_entries(&self.entries)
    }

    /// Returns the index at which the last `count` rounds of tool calls begin, or `None` if there are fewer rounds.
    pub fn last_exchanges(&self, count: usize) -> Option<usize> {
        let calls =
            |entry: &Entry| matches!(&entry.body, EntryBody::Assistant(message) if message.calls().next().is_some());
        let starts = self.entries.iter().enumerate().rev().filter(|(_, entry)| calls(entry)).map(|(index, _)| index);
        [self.entries.len()].into_iter().chain(starts).nth(count)
    }

    /// Counts the tool results that can still be pruned.
    pub fn count_prunable_results(&self, except: &[String]) -> usize {
        self.entries
            .iter()
            .filter(|entry| matches!(&entry.body, EntryBody::Tool(result) if can_be_pruned(result, except)))
            .count()
    }

    /// Returns the indexes at which the history can be cut without separating a call from its result, latest first.
    /// Each index comes with the size of the entries from there on.
    pub fn cuts(&self) -> impl Iterator<Item = (usize, usize)> {
        let sized = self.entries.iter().enumerate().rev().scan(0, |tail, (index, entry)| {
            *tail += size::of_entry(entry);
            Some((index, *tail))
        });
        sized.filter(|(index, _)| matches!(self.entries[*index].body, EntryBody::User(_) | EntryBody::Assistant(_)))
    }

    /// Returns the ratio of the provider's token count for the last request to our estimate of it. `fixed` is the size
    /// of the request without its history. Returns `None` if the provider has reported no count since the last
    /// compaction.
    pub fn size_ratio(&self, model: &str, fixed: usize) -> Option<f64> {
        let since_change = self.entries.iter().enumerate().rev().take_while(|(_, entry)| compaction(entry).is_none());
        let mut counted = since_change.filter_map(|(index, entry)| match &entry.body {
            EntryBody::Assistant(message) if message.model == model => Some((index, message.usage?.input)),
            _ => None,
        });
        counted.next().map(|(index, tokens)| {
            let expected = fixed + self.size() - size::of_entries(&self.entries[index..]);
            (size::bytes(tokens) as f64 / expected as f64).clamp(1.0, 4.0)
        })
    }

    pub fn into_request(self, background: &[Arc<Entry>]) -> Vec<Arc<Entry>> {
        let summary = self
            .summary
            .map(|text| unstored(EntryBody::User(UserMessage { content: vec![Block::Context { label: None, text }] })));
        background.iter().cloned().chain(summary).chain(self.entries).collect()
    }
}

/// Creates an entry that is sent in a request but never stored.
pub fn unstored(body: EntryBody) -> Arc<Entry> {
    Arc::new(Entry { id: EntryId::generate(), parent: None, run: RunId::generate(), created_at: now(), body })
}

fn compaction(entry: &Entry) -> Option<&Compaction> {
    if let EntryBody::Compaction(compaction) = &entry.body { Some(compaction) } else { None }
}

fn can_be_pruned(result: &ToolResult, except: &[String]) -> bool {
    (result.text.len() > SMALL || !result.media.is_empty()) && !except.contains(&result.name)
}

fn prune(entries: &mut [Arc<Entry>], Pruned { except, arguments, .. }: &Pruned) {
    for entry in entries {
        let body = match &entry.body {
            EntryBody::Tool(result) if can_be_pruned(result, except) => Some(EntryBody::Tool(placeholder(result))),
            EntryBody::Assistant(message) if *arguments => without_arguments(message, except).map(EntryBody::Assistant),
            _ => None,
        };
        if let Some(body) = body {
            let Entry { id, parent, run, created_at, .. } = &**entry;
            *entry = Arc::new(Entry {
                id: id.clone(),
                parent: parent.clone(),
                run: run.clone(),
                created_at: *created_at,
                body,
            });
        }
    }
}

fn placeholder(ToolResult { call, name, status, duration_ms, .. }: &ToolResult) -> ToolResult {
    ToolResult {
        call: call.clone(),
        name: name.clone(),
        title: String::new(),
        status: *status,
        text: "[This result was pruned to save room.]".into(),
        media: Vec::new(),
        duration_ms: *duration_ms,
        changes: None,
    }
}

/// Prunes the long arguments of a message's calls. The provider's signatures are removed too, since they would no
/// longer match.
fn without_arguments(message: &AssistantMessage, except: &[String]) -> Option<AssistantMessage> {
    let is_prunable = |call: &ToolCall| !except.contains(&call.name);
    message.calls().find(|call| is_prunable(call) && call.arguments.values().any(has_long_text))?;
    let plain = |block: &Block| match block {
        Block::Text { text, .. } => Some(Block::text(text)),
        Block::ToolCall(call) => {
            let mut short = ToolCall { native: None, ..call.clone() };
            short.arguments.values_mut().filter(|_| is_prunable(call)).for_each(prune_long_text);
            Some(Block::ToolCall(short))
        }
        _ => None,
    };
    Some(AssistantMessage {
        content: message.content.iter().filter_map(plain).collect(),
        model: message.model.clone(),
        ..*message
    })
}

fn has_long_text(value: &Value) -> bool {
    match value {
        Value::String(text) => text.len() > SMALL,
        Value::Array(items) => items.iter().any(has_long_text),
        Value::Object(fields) => fields.values().any(has_long_text),
        _ => false,
    }
}

fn prune_long_text(value: &mut Value) {
    match value {
        Value::String(text) if text.len() > SMALL => *text = "[pruned]".into(),
        Value::Array(items) => items.iter_mut().for_each(prune_long_text),
        Value::Object(fields) => fields.values_mut().for_each(prune_long_text),
        _ => {}
    }
}
