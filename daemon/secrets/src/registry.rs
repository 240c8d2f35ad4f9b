//! Remembers what has been masked, and what the user lets through. The values are kept only in memory.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use crate::SecretId;
use crate::known::Origin;

/// Past this many placeholders, the oldest is forgotten. An edit still finds its value in a file that holds the value.
const MAX_REMEMBERED: usize = 20_000;

/// A secret as the user sees it. All the lines, spellings and pieces of one value have the same `id`.
#[derive(Debug, Clone, PartialEq)]
pub struct Masked {
    pub id: SecretId,
    pub source: String,
    pub is_allowed: bool,
}

pub(crate) struct Remembered {
    /// The text that the placeholder stands for.
    pub text: String,
    pub origin: Arc<Origin>,
    /// The id of `origin`'s value.
    pub origin_id: SecretId,
}

#[derive(Default)]
pub(crate) struct Registry {
    by_id: HashMap<SecretId, Remembered>,
    oldest_first: VecDeque<SecretId>,
    /// The source of each value that the user lets through.
    pub allowed: BTreeMap<SecretId, String>,
}

impl Registry {
    pub fn remember(&mut self, id: SecretId, remembered: Remembered) {
        if self.by_id.insert(id, remembered).is_none() {
            self.oldest_first.push_back(id);
        }
        if self.oldest_first.len() > MAX_REMEMBERED
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.by_id.remove(&oldest);
        }
    }

    pub fn get(&self, id: SecretId) -> Option<&Remembered> {
        self.by_id.get(&id)
    }

    /// Takes the id of a placeholder, or the id of a listed secret.
    pub fn describe(&self, id: SecretId) -> Option<Masked> {
        let remembered = self.get(id).map(|remembered| self.masked(remembered));
        remembered.or_else(|| self.list().into_iter().find(|masked| masked.id == id))
    }

    /// Returns the masked secrets with the latest first, and then the other allowed ones.
    pub fn list(&self) -> Vec<Masked> {
        let masked = self.oldest_first.iter().rev().map(|id| self.masked(&self.by_id[id]));
        let allowed =
            self.allowed.iter().map(|(id, source)| Masked { id: *id, source: source.clone(), is_allowed: true });
        let mut listed = HashSet::new();
        masked.chain(allowed).filter(|masked| listed.insert(masked.id)).collect()
    }

    fn masked(&self, Remembered { origin, origin_id, .. }: &Remembered) -> Masked {
        Masked { id: *origin_id, source: origin.source.clone(), is_allowed: self.allowed.contains_key(origin_id) }
    }
}
