//! Replaces known secrets in a text. Each caller decides which values are secrets.

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

const REDACTED: &str = "[redacted]";

/// `None` if the secrets are too many to search for. Every text is then replaced whole.
pub struct Redactor(Option<AhoCorasick>);

impl Redactor {
    pub fn new(secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let secrets: Vec<_> = secrets.into_iter().filter(|secret| !secret.as_ref().is_empty()).collect();
        let finder = AhoCorasick::builder()
            // One secret can be a part of another.
            .match_kind(MatchKind::LeftmostLongest)
            // This kind is the quickest to build, and most redactors see only one short text.
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(secrets.iter().map(AsRef::as_ref));
        Self(finder.ok())
    }

    pub fn redact(&self, text: &str) -> String {
        self.redact_and_count(text).0
    }

    /// Returns the redacted text, and the number of secrets that were replaced.
    pub fn redact_and_count(&self, text: &str) -> (String, usize) {
        let Some(finder) = &self.0 else { return (REDACTED.into(), 1) };
        let mut redacted = String::with_capacity(text.len());
        let mut count = 0;
        finder.replace_all_with(text, &mut redacted, |_, _, redacted| {
            redacted.push_str(REDACTED);
            count += 1;
            true
        });
        (redacted, count)
    }
}
