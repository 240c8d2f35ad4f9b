//! Applies the filter to the texts of entries and events.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use vantage_protocol::{Block, EntryBody, Event};

use crate::Filter;

impl Filter {
    pub fn mask_entry(&self, body: &mut EntryBody) {
        each_text(body, &mut |text| self.mask_in_place(text));
    }

    pub fn mask_blocks(&self, blocks: &mut [Block]) {
        each_text_of_blocks(blocks, &mut |text| self.mask_in_place(text));
    }

    /// Masks any event but `entry.added`.
    ///
    /// An approval's title is left alone, since the user must see the exact command that a model wants to run.
    pub fn mask_event(&self, event: &mut Event) {
        match event {
            Event::RunQueued { prompt: text, .. }
            | Event::ToolStarted { title: text, .. }
            | Event::ToolOutput { text, .. }
            | Event::SessionTitled { title: text } => self.mask_in_place(text),
            Event::RunRetrying { error, .. } => self.mask_in_place(&mut error.detail),
            Event::RunFinished { result, error, .. } => {
                error.iter_mut().for_each(|error| self.mask_in_place(&mut error.detail));
                result.iter_mut().for_each(|result| self.mask_fields(result));
            }
            Event::ApprovalRequested { approval } => approval.diff.iter_mut().for_each(|diff| self.mask_in_place(diff)),
            Event::TodosUpdated { items } => items.iter_mut().for_each(|todo| self.mask_in_place(&mut todo.text)),
            Event::ToolPreparing { calls, .. } => calls.iter_mut().for_each(|call| self.mask_in_place(&mut call.title)),
            Event::HookRunning { title, .. } => title.iter_mut().for_each(|title| self.mask_in_place(title)),
            Event::TaskUpdated { task, .. } => self.mask_in_place(&mut task.doing),
            Event::EntryAdded { .. }
            | Event::RunStarted { .. }
            | Event::TextDelta { .. }
            | Event::ReasoningDelta { .. }
            | Event::EntryReset { .. }
            | Event::ApprovalAnswered { .. }
            | Event::SessionUpdated { .. }
            | Event::SessionDeleted
            | Event::JobsChanged
            | Event::ContextReported { .. }
            | Event::HeadMoved { .. } => {}
        }
    }

    /// Masks every string in the JSON form of a value.
    pub fn mask_fields<T: Serialize + DeserializeOwned>(&self, value: &mut T) {
        let Ok(mut json) = serde_json::to_value(&*value) else { return };
        let mut has_changed = false;
        each_string(&mut json, &mut |text| {
            if let std::borrow::Cow::Owned(masked) = self.mask(text) {
                *text = masked;
                has_changed = true;
            }
        });
        if has_changed && let Ok(masked) = serde_json::from_value(json) {
            *value = masked;
        }
    }
}

/// Visits the texts of an entry. Ids, signatures and the data of images are not texts.
fn each_text(body: &mut EntryBody, visit: &mut impl FnMut(&mut String)) {
    let blocks = match body {
        EntryBody::User(message) => &mut message.content,
        EntryBody::Assistant(message) => &mut message.content,
        EntryBody::Tool(result) => {
            let files = result.changes.iter_mut().flat_map(|changes| &mut changes.files);
            let diff = files.flat_map(|file| &mut file.diff).map(|line| &mut line.text);
            return [&mut result.title, &mut result.text].into_iter().chain(diff).for_each(visit);
        }
        EntryBody::Notice(notice) => return visit(&mut notice.text),
        EntryBody::Compaction(compaction) => return compaction.summary.iter_mut().for_each(visit),
    };
    each_text_of_blocks(blocks, visit);
}

fn each_text_of_blocks(blocks: &mut [Block], visit: &mut impl FnMut(&mut String)) {
    for block in blocks {
        match block {
            Block::Text { text, .. } | Block::Reasoning { text, .. } => visit(text),
            Block::Context { label, text } => label.iter_mut().chain([text]).for_each(&mut *visit),
            Block::Media(media) => visit(&mut media.name),
            Block::ToolCall(call) => call.arguments.values_mut().for_each(|value| each_string(value, visit)),
        }
    }
}

pub fn each_string(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, visit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_string(field, visit)),
        _ => {}
    }
}
