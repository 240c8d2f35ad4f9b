//! Masks the secrets in a batch before it is stored, and tells the user what was masked.

use std::sync::Arc;

use vantage_config::ACP;
use vantage_protocol::{Block, EntryBody, EntryId, Event, RunResult};
use vantage_secrets::{Filter, Masked};

use crate::request::size;

/// A larger batch is masked off the async thread.
const SMALL_BATCH_BYTES: usize = 128 << 10;
const NAMED_IN_NOTICE: usize = 5;

pub struct MaskedEvents {
    pub events: Vec<Event>,
    /// The secrets that the model gets a placeholder for.
    pub secrets: Vec<Masked>,
    /// The run's answer before it was masked, if that differs. An action's result can hold the secrets of its input.
    pub answer: Option<String>,
}

/// `approved` is an entry that holds a secret file which the user has agreed to send.
pub async fn mask(events: Vec<Event>, approved: Option<EntryId>, filter: Arc<Filter>) -> MaskedEvents {
    let is_small = events.iter().map(size_of).sum::<usize>() <= SMALL_BATCH_BYTES;
    let work = move || mask_now(events, approved.as_ref(), &filter);
    if is_small { work() } else { vantage_workspace::blocking(work).await }
}

pub fn notice(secrets: &[Masked]) -> String {
    let named = secrets.iter().take(NAMED_IN_NOTICE).map(|it| format!("{} {}", it.source, it.id.placeholder()));
    let more = secrets.len().checked_sub(NAMED_IN_NOTICE).filter(|more| *more > 0).map(|more| format!("{more} more"));
    let list = named.chain(more).collect::<Vec<_>>().join(", ");
    format!("Masked for the model: {list}. To let a value through, use :VantageSecrets or `vantage secrets`.")
}

fn mask_now(mut events: Vec<Event>, approved: Option<&EntryId>, filter: &Filter) -> MaskedEvents {
    let mut secrets = Vec::new();
    let mut answer = None;
    for event in &mut events {
        match event {
            Event::EntryAdded { entry } if Some(&entry.id) == approved || is_from_model(&entry.body) => {}
            Event::EntryAdded { entry } => {
                let body = &mut Arc::make_mut(entry).body;
                filter.mask_entry(body);
                secrets.extend(texts_for_model(body).into_iter().flat_map(|text| filter.masked_in(text)));
            }
            Event::RunFinished { result: Some(RunResult::Answer { markdown }), .. } => {
                if let std::borrow::Cow::Owned(masked) = filter.mask(markdown) {
                    answer = Some(std::mem::replace(markdown, masked));
                }
            }
            other => filter.mask_event(other),
        }
    }
    MaskedEvents { events, secrets, answer }
}

/// A provider's model knows only what it was sent, and the provider may have signed its message. An outside agent reads
/// files by itself, so its messages are masked.
fn is_from_model(body: &EntryBody) -> bool {
    matches!(body, EntryBody::Assistant(message) if message.model.split('/').next() != Some(ACP))
}

fn texts_for_model(body: &EntryBody) -> Vec<&str> {
    match body {
        EntryBody::Tool(result) => vec![&result.text],
        EntryBody::User(message) => {
            let texts = message.content.iter().filter_map(|block| match block {
                Block::Text { text, .. } | Block::Context { text, .. } => Some(text.as_str()),
                _ => None,
            });
            texts.collect()
        }
        _ => Vec::new(),
    }
}

fn size_of(event: &Event) -> usize {
    match event {
        Event::EntryAdded { entry } if !is_from_model(&entry.body) => size::of_entry(entry),
        Event::RunQueued { prompt: text, .. }
        | Event::RunFinished { result: Some(RunResult::Answer { markdown: text }), .. } => text.len(),
        Event::ApprovalRequested { approval } => approval.diff.as_ref().map_or(0, String::len),
        _ => 0,
    }
}
