//! Keeps requests inside the model's context window, since some servers would cut them without a word.
//!
//! Sizes are in bytes, at a cautious rate to the token: no tokenizer fits every model.

use std::sync::Arc;

use vantage_model::Model;
use vantage_protocol::{Block, Compaction, Entry, EntryBody, ErrorCode, Problem};

use super::{Brief, Halt, Run};
use crate::Surroundings;

const BYTES_PER_TOKEN: f64 = 3.5;
/// The rest of the window is left for the answer.
const REQUEST_SHARE: f64 = 0.85;
/// Roles, ids and separators.
const ENTRY_OVERHEAD: usize = 24;
/// What an image or a page costs has little to do with the length of its file.
const MEDIA_BYTES: usize = 5000;
const OUTPUT_LIMIT: std::ops::RangeInclusive<usize> = 1000..=50_000;

impl Brief {
    /// Refuses a prompt that cannot fit even with no history.
    pub(super) fn check_fit(&self) -> Result<(), Problem> {
        let model = &self.around.model;
        let needed = self.fixed_size() + blocks_size(&self.message.content);
        if needed > capacity(model) {
            return Err(overflow(model, needed, "The prompt with its context", "Send less"));
        }
        Ok(())
    }

    pub(super) fn fixed_size(&self) -> usize {
        self.system.len() + size(&self.background) + self.tools.iter().map(|tool| tool.size).sum::<usize>()
    }
}

impl Surroundings {
    /// How many bytes a request may have. Without a known window, there is no limit.
    pub fn request_capacity(&self) -> usize {
        capacity(&self.model)
    }
}

impl Run {
    /// The entries for the next request, and the bytes that it leaves free.
    ///
    /// When they are too many, the oldest runs are left out until half of the room is free. Cutting in bulk keeps the
    /// start of later requests the same, and so keeps the provider's cache in use.
    pub(super) async fn fit(&self) -> Result<(Vec<Arc<Entry>>, usize), Halt> {
        let mut history = self.history().await?;
        let (capacity, mut used) = (capacity(self.model()), self.brief.fixed_size() + size(&history));
        if used > capacity {
            let mut dropped = 0;
            for run in history.chunk_by(|a, b| a.run == b.run).take_while(|run| run[0].run != self.id) {
                if used <= capacity / 2 {
                    break;
                }
                (dropped, used) = (dropped + run.len(), used - size(run));
            }
            if used > capacity {
                let what = "This prompt, with what the tools found for it,";
                return Err(overflow(self.model(), used, what, "Ask something narrower").into());
            }
            history.drain(..dropped);
            let text = format!(
                "The oldest messages no longer fit the context window of {}, and are left out.",
                self.model().name()
            );
            let compaction = Compaction { first_kept: history[0].id.clone(), summary: None, pruned: None, text };
            self.scope.commit(|batch| batch.entry(EntryBody::Compaction(compaction))).await?;
        }
        let own = size(&history[history.iter().position(|entry| entry.run == self.id).unwrap_or(0)..]);
        // Earlier runs can give way, so they do not count against what tools may return.
        Ok(([self.brief.background.clone(), history].concat(), capacity - self.brief.fixed_size() - own))
    }
}

/// Shares `room` among the calls of a turn, and leaves as much again for later turns.
pub fn output_limit(room: usize, calls: usize) -> usize {
    (room / 2 / calls).clamp(*OUTPUT_LIMIT.start(), *OUTPUT_LIMIT.end())
}

pub fn tokens(bytes: usize) -> u64 {
    (bytes as f64 / BYTES_PER_TOKEN) as u64
}

fn capacity(model: &Model) -> usize {
    model.context_window().map_or(usize::MAX, |tokens| (tokens as f64 * REQUEST_SHARE * BYTES_PER_TOKEN) as usize)
}

pub fn size(entries: &[Arc<Entry>]) -> usize {
    let one = |entry: &Arc<Entry>| match &entry.body {
        EntryBody::User(message) => blocks_size(&message.content),
        EntryBody::Assistant(message) => blocks_size(&message.content),
        EntryBody::Tool(result) => ENTRY_OVERHEAD + result.text.len(),
        EntryBody::Notice(_) | EntryBody::Compaction(_) => 0,
    };
    entries.iter().map(one).sum()
}

pub fn blocks_size(blocks: &[Block]) -> usize {
    let one = |block: &Block| match block {
        Block::Text { text, .. } | Block::Context { text, .. } | Block::Reasoning { text, .. } => text.len(),
        Block::Media(_) => MEDIA_BYTES,
        Block::ToolCall(call) => {
            let values =
                call.arguments.values().map(|value| value.as_str().map_or_else(|| value.to_string().len(), str::len));
            ENTRY_OVERHEAD + values.sum::<usize>()
        }
    };
    ENTRY_OVERHEAD + blocks.iter().map(one).sum::<usize>()
}

fn overflow(model: &Model, bytes: usize, what: &str, remedy: &str) -> Problem {
    let (tokens, window) = (tokens(bytes), model.context_window().unwrap_or_default());
    ErrorCode::ContextOverflow.because(format!(
        "{what} takes about {tokens} tokens, which leaves no room for an answer in the context window of {} ({window}). \
         {remedy}, or use a model with a larger `context_window`.",
        model.name()
    ))
}
