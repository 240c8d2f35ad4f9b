//! What of an entry is searched, and how text is compared.

use serde_json::Value;
use vantage_protocol::{Block, Entry, EntryBody};

const EXCERPT_CHARS: usize = 160;
const CHARS_BEFORE_WORD: usize = 30;
/// What it finds is a copy, and would come up beside its original ever after.
const SEARCH_TOOL: &str = "history";

/// What to look for: every one of them, anywhere in a text, in any case.
pub struct Words(Vec<String>);

impl Words {
    /// `None` if it is blank.
    pub fn new(query: &str) -> Option<Self> {
        let words: Vec<_> = fold(query).split_whitespace().map(str::to_owned).collect();
        (!words.is_empty()).then_some(Self(words))
    }

    /// One line of the entry, around the longest word.
    pub fn excerpt(&self, entry: &Entry) -> String {
        let text = searched(entry);
        let longest = self.0.iter().max_by_key(|word| word.len());
        let mut left = longest.and_then(|word| fold(&text).find(word)).unwrap_or(0);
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

    pub(super) fn folded(&self) -> &[String] {
        &self.0
    }
}

/// All that a transcript shows or names. Vantage's own instructions to the model are left out.
pub(super) fn searched(entry: &Entry) -> String {
    let parts: Vec<&str> = match &entry.body {
        EntryBody::User(message) => message.content.iter().flat_map(of_block).collect(),
        EntryBody::Assistant(message) => message.content.iter().flat_map(of_block).collect(),
        EntryBody::Tool(result) if result.name == SEARCH_TOOL => Vec::new(),
        EntryBody::Tool(result) => vec![&result.title, &result.text],
        EntryBody::Notice(notice) => vec![&notice.text],
        // It only repeats what is indexed already, and rule files besides.
        EntryBody::Compaction(_) => Vec::new(),
    };
    parts.join("\n")
}

fn of_block(block: &Block) -> Vec<&str> {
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

/// The way through upper case makes `ß` meet `SS`, and `ς` meet `σ`. `İ` loses the dot that lower case would give it.
fn folded(c: char) -> impl Iterator<Item = char> {
    let plain = match c {
        'İ' => 'i',
        _ if c.is_control() || c == '\u{feff}' => ' ',
        _ => c,
    };
    plain.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase)
}
