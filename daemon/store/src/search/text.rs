//! Extracts the searchable text of an entry, and folds letter case for comparison.

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use serde_json::Value;
use vantage_protocol::{Block, Entry, EntryBody};

const EXCERPT_CHARS: usize = 160;
const CHARS_BEFORE_WORD: usize = 30;
/// This tool's results are not indexed. They are copies, and would show up beside the originals in every later search.
const SEARCH_TOOL: &str = "history";

/// The words of a query. A text matches if it contains all of them, in any letter case. Each word is kept in its
/// spellings with composed and with decomposed accents, because stored text may have either.
pub struct Words(Vec<Vec<String>>);

impl Words {
    /// Returns `None` for a blank query.
    pub fn new(query: &str) -> Option<Self> {
        let words: Vec<_> = fold(query).split_whitespace().map(spellings).collect();
        (!words.is_empty()).then_some(Self(words))
    }

    /// Returns one line of the entry, around the longest word.
    pub fn excerpt(&self, entry: &Entry) -> String {
        let text = searchable_text(entry);
        let folded_text = fold(&text);
        let longest = self.0.iter().max_by_key(|spellings| spellings[0].len());
        let mut left = longest.into_iter().flatten().find_map(|word| folded_text.find(word)).unwrap_or(0);
        let before = text.chars().map_while(|c| {
            left = left.checked_sub(folded(c).map(char::len_utf8).sum())?;
            Some(())
        });
        let earliest = before.count().saturating_sub(CHARS_BEFORE_WORD);
        let gap = text.chars().skip(earliest).take(CHARS_BEFORE_WORD / 2).position(char::is_whitespace);
        let skipped = earliest + gap.filter(|_| earliest > 0).unwrap_or(0);
        let mut rest = text.chars().skip(skipped).map(|c| if c.is_control() { ' ' } else { c });
        let part: String = rest.by_ref().take(EXCERPT_CHARS).collect();
        let mark = |is_cut| if is_cut { "…" } else { "" };
        let line = part.split_whitespace().collect::<Vec<_>>().join(" ");
        format!("{}{line}{}", mark(skipped > 0), mark(rest.next().is_some()))
    }

    /// The case-folded spellings of each word.
    pub(super) fn spellings(&self) -> &[Vec<String>] {
        &self.0
    }
}

fn spellings(word: &str) -> Vec<String> {
    let composed = ComposingNormalizerBorrowed::new_nfc().normalize(word);
    let decomposed = DecomposingNormalizerBorrowed::new_nfd().normalize(word);
    let mut spellings = vec![word.to_owned(), composed.into(), decomposed.into()];
    spellings.sort();
    spellings.dedup();
    spellings
}

/// Returns all the text that a transcript shows or refers to. Vantage's own instructions to the model are left out.
pub(super) fn searchable_text(entry: &Entry) -> String {
    let parts: Vec<&str> = match &entry.body {
        EntryBody::User(message) => message.content.iter().flat_map(block_text).collect(),
        EntryBody::Assistant(message) => message.content.iter().flat_map(block_text).collect(),
        EntryBody::Tool(result) if result.name == SEARCH_TOOL => Vec::new(),
        EntryBody::Tool(result) => vec![&result.title, &result.text],
        EntryBody::Notice(notice) => vec![&notice.text],
        // A compaction only repeats rule files and text that is already indexed.
        EntryBody::Compaction(_) => Vec::new(),
    };
    parts.join("\n")
}

fn block_text(block: &Block) -> Vec<&str> {
    match block {
        Block::Text { text, .. } | Block::Reasoning { text, .. } => vec![text],
        Block::Context { label: Some(label), text } => vec![label, text],
        Block::Media(media) => vec![&media.name],
        Block::ToolCall(call) if call.name != SEARCH_TOOL => call.arguments.values().flat_map(strings).collect(),
        Block::ToolCall(_) | Block::Context { label: None, .. } => Vec::new(),
    }
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

pub(super) fn fold(text: &str) -> String {
    let mut all = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            ' '..='~' => all.push(c.to_ascii_lowercase()),
            _ => all.extend(folded(c)),
        }
    }
    all
}

/// Going through upper case makes `ß` equal `SS`, and `ς` equal `σ`. `İ` becomes a plain `i`, without the extra dot of
/// its lower case.
fn folded(c: char) -> impl Iterator<Item = char> {
    let plain = match c {
        'İ' => 'i',
        _ if c.is_control() || c == '\u{feff}' => ' ',
        _ => c,
    };
    plain.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase)
}
