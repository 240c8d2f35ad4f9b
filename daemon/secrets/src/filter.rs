//! The filter itself: it learns values, and replaces the secrets in a text with placeholders.
//!
//! A daemon has one filter. A value that it has learned stays masked in every workspace until the daemon stops, so a
//! key that was replaced in `.env` is still masked in older output.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::assignments::{self, Assignment};
use crate::known::{Known, Origin};
use crate::placeholder::{self, SecretId, placeholders};
use crate::registry::{Masked, Registry, Remembered};
use crate::{formats, private_key};

/// A shorter key is a stand-in for a local server that needs none, such as `ollama`.
const SHORTEST_KEY: usize = 8;

pub struct Filter {
    key: [u8; 32],
    /// A search uses a snapshot, so that learning a value never waits for a long search.
    known: Mutex<Arc<Known>>,
    registry: Mutex<Registry>,
}

/// A secret in a text.
pub(crate) struct Match {
    pub range: Range<usize>,
    pub origin: Arc<Origin>,
}

impl Filter {
    /// The same `key` gives the same placeholders.
    pub fn new(key: [u8; 32]) -> Self {
        Self { key, known: Mutex::default(), registry: Mutex::default() }
    }

    /// Learns the values in the text of a secret file. `name` is the file's path as the user should see it.
    pub fn learn_file(&self, name: &str, text: &str) {
        let text = text.trim_start_matches('\u{feff}');
        let file_name = name.rsplit('/').next().unwrap_or(name).to_lowercase();
        for assignment in assignments::in_file(&file_name, text) {
            self.learn(format!("{} in {name}", assignment.name), assignment);
        }
        self.learn_formats(name, text);
    }

    /// Learns a variable's value, if its name or its form says that it is a credential.
    pub fn learn_variable(&self, name: &str, value: &str) {
        for assignment in assignments::in_variable(name, value) {
            self.learn(format!("the variable {name}"), assignment);
        }
        if value.contains("PRIVATE KEY") {
            self.learn_formats(name, value);
        }
    }

    /// Learns a value that is known to be a key.
    pub fn learn_key(&self, source: &str, key: &str) {
        if key.len() >= SHORTEST_KEY {
            assignments::in_variable("API_KEY", key).into_iter().for_each(|it| self.learn(source.into(), it));
        }
    }

    /// Learns the tokens and private keys in an ordinary text. They are then masked even in an excerpt that lacks the
    /// prefix or the marker by which they are recognised.
    pub fn learn_formats(&self, name: &str, text: &str) {
        let mut found = Vec::new();
        formats::find(text, &mut found);
        let mut known = self.known.lock();
        for Match { range, origin } in found {
            let secret = &text[range];
            if known.contains(secret) {
                continue;
            }
            let located = Origin { source: format!("{} in {name}", origin.source), value: origin.value.clone() };
            match origin.source == private_key::SOURCE {
                true => Arc::make_mut(&mut known).add_key_line(secret, &Arc::new(located)),
                false => Arc::make_mut(&mut known).add_value(located),
            }
        }
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let found = self.without_allowed(text, self.find(text));
        if found.is_empty() {
            return text.into();
        }
        let mut masked = String::with_capacity(text.len());
        let mut position = 0;
        for Match { range, origin } in merge(found) {
            let secret = &text[range.clone()];
            let id = self.id_of(secret);
            let origin_id = if secret == origin.value { id } else { self.id_of(&origin.value) };
            self.registry.lock().remember(id, Remembered { text: secret.into(), origin, origin_id });
            masked.extend([&text[position..range.start], &id.placeholder()]);
            position = range.end;
        }
        (masked + &text[position..]).into()
    }

    pub fn mask_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.mask(text) {
            *text = masked;
        }
    }

    /// Returns a placeholder that the text has in any spelling, such as URL-encoded.
    pub fn mentioned_placeholder(&self, text: &str) -> Option<String> {
        let plain = placeholders(text).next().map(|(range, _)| text[range].to_owned());
        plain.or_else(|| self.mentioned_ids(text).next().map(SecretId::placeholder))
    }

    /// Returns the secret that a placeholder stands for, or the listed secret with this id.
    pub fn describe(&self, id: SecretId) -> Option<Masked> {
        self.registry.lock().describe(id)
    }

    /// Returns the secrets whose placeholders are in the text, in order and with repeats.
    pub fn masked_in(&self, text: &str) -> Vec<Masked> {
        let registry = self.registry.lock();
        let ids = placeholders(text).filter_map(|(_, id)| id).filter(|id| registry.get(*id).is_some());
        ids.filter_map(|id| registry.describe(id)).collect()
    }

    /// Returns what has been masked since the daemon started, and what the user lets through.
    pub fn list(&self) -> Vec<Masked> {
        self.registry.lock().list()
    }

    /// Returns the source of each value that the user lets through.
    pub fn allowed(&self) -> BTreeMap<SecretId, String> {
        self.registry.lock().allowed.clone()
    }

    pub fn set_allowed(&self, allowed: BTreeMap<SecretId, String>) {
        self.registry.lock().allowed = allowed;
    }

    pub(crate) fn known(&self) -> Arc<Known> {
        self.known.lock().clone()
    }

    pub(crate) fn id_of(&self, secret: &str) -> SecretId {
        SecretId::of(&self.key, secret)
    }

    /// Returns the ids in the text that belong to a secret, whether or not they are in a well-formed placeholder.
    pub(crate) fn mentioned_ids(&self, text: &str) -> impl Iterator<Item = SecretId> {
        placeholder::mentioned_ids(text).filter(|id| self.registry.lock().get(*id).is_some())
    }

    /// Returns the text that a placeholder stands for, if it is still in memory.
    pub(crate) fn value_of(&self, id: SecretId) -> Option<String> {
        let remembered = self.registry.lock().get(id).map(|remembered| remembered.text.clone());
        remembered.or_else(|| self.known().secrets().find(|(it, _)| self.id_of(it) == id).map(|(it, _)| it.into()))
    }

    /// Returns every secret, including the allowed ones. They are sorted by their start, and may overlap.
    pub(crate) fn find(&self, text: &str) -> Vec<Match> {
        let mut found = Vec::new();
        self.known().find(text, &mut found);
        formats::find(text, &mut found);
        found.sort_by_key(|found| (found.range.start, std::cmp::Reverse(found.range.end)));
        if !found.is_empty() {
            // Masking a text twice must give the same result as masking it once.
            let taken: Vec<_> = placeholders(text).map(|(range, _)| range).collect();
            found.retain(|Match { range, .. }| {
                let next = taken.get(taken.partition_point(|taken| taken.end <= range.start));
                next.is_none_or(|taken| taken.start >= range.end)
            });
        }
        found
    }

    /// Also removes a match that lies inside an allowed value.
    fn without_allowed(&self, text: &str, mut found: Vec<Match>) -> Vec<Match> {
        let allowed = if found.is_empty() { BTreeMap::new() } else { self.allowed() };
        if allowed.is_empty() {
            return found;
        }
        let mut allowed_to = 0;
        found.retain(|Match { range, origin }| {
            if [&text[range.clone()], &origin.value].iter().any(|value| allowed.contains_key(&self.id_of(value))) {
                allowed_to = allowed_to.max(range.end);
            }
            range.end > allowed_to
        });
        found
    }

    fn learn(&self, source: String, Assignment { value, only_after, .. }: Assignment) {
        let origin = || Origin { source: source.clone(), value: value.clone() };
        let mut known = self.known.lock();
        if only_after.is_empty() && !known.contains(&value) {
            Arc::make_mut(&mut known).add_value(origin());
        }
        for before in only_after {
            if !known.contains(&format!("{before}{value}")) {
                Arc::make_mut(&mut known).add_after(&before, origin());
            }
        }
    }
}

/// Joins the matches that overlap. `found` is sorted.
pub(crate) fn merge(mut found: Vec<Match>) -> Vec<Match> {
    found.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
        }
        overlaps
    });
    found
}
