//! A way around rig for long tool results, which are most of a request and the same from one step to the next.
//!
//! rig copies every text several times over. So it gets a short marker for each, and the encoded request gets the
//! results, which are escaped only once.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use memchr::memmem;
use vantage_config::Api;
use vantage_protocol::{EntryBody, EntryId, ToolResult};

use super::Attempt;

const LONG: usize = 2000;

/// No text can hold it, since nobody is ever shown it.
static MARK: LazyLock<EntryId> = LazyLock::new(EntryId::generate);

/// Each as it stands between the quotes of a JSON string.
#[derive(Default, Clone)]
pub(crate) struct LongResults(HashMap<EntryId, Arc<[u8]>>);

impl LongResults {
    /// Those of this request. The model keeps them for its next.
    pub(super) fn of(Attempt { model, request, .. }: &Attempt) -> Self {
        let mut kept = model.long_results.lock();
        let long = request.entries.iter().filter_map(|entry| match &entry.body {
            EntryBody::Tool(result) if is_long(result, model.endpoint.api) => {
                Some((entry.id.clone(), kept.0.remove(&entry.id).unwrap_or_else(|| escaped(&result.text))))
            }
            _ => None,
        });
        *kept = Self(long.collect());
        kept.clone()
    }

    pub(super) fn fill_in(&self, body: Vec<u8>) -> Vec<u8> {
        if self.0.is_empty() {
            return body;
        }
        let mut filled = Vec::with_capacity(body.len() + self.0.values().map(|text| text.len()).sum::<usize>());
        let (mark, mut rest) = (memmem::Finder::new(MARK.as_str()), &body[..]);
        while let Some(start) = mark.find(rest) {
            filled.extend_from_slice(&rest[..start]);
            let named = &rest[start + mark.needle().len()..];
            let (id, after) = named.split_at(memchr::memchr(b'.', named).unwrap_or(0));
            filled.extend_from_slice(&self.0[&String::from_utf8_lossy(id).into_owned().into()]);
            rest = &after[1..];
        }
        filled.extend_from_slice(rest);
        filled
    }
}

/// What rig gets in place of the result's text, if that is long.
pub(super) fn marker(result: &ToolResult, entry: &EntryId, api: Api) -> Option<String> {
    is_long(result, api).then(|| format!("{}{entry}.", *MARK))
}

/// For Gemini, rig looks into the text.
fn is_long(result: &ToolResult, api: Api) -> bool {
    api != Api::Gemini && result.text.len() > LONG && !result.text.trim().is_empty()
}

fn escaped(text: &str) -> Arc<[u8]> {
    let quoted = serde_json::to_vec(text).expect("any string is JSON");
    quoted[1..quoted.len() - 1].into()
}
