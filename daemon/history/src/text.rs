//! Extracts and shortens the text of entries.

use vantage_protocol::{Block, Entry, EntryBody};

/// Returns the text of a prompt or an answer. Returns an empty string for any other entry.
pub fn message_text(entry: &Entry) -> String {
    match &entry.body {
        EntryBody::User(message) => {
            let typed = |block: &Block| if let Block::Text { text, .. } = block { Some(text.clone()) } else { None };
            message.content.iter().filter_map(typed).collect::<Vec<_>>().join("\n")
        }
        EntryBody::Assistant(message) => message.text(),
        _ => String::new(),
    }
}

pub fn prompt(entry: &Entry) -> Option<String> {
    matches!(entry.body, EntryBody::User(_)).then(|| message_text(entry)).filter(|text| !text.trim().is_empty())
}

pub fn clipped(text: &str, chars: usize) -> String {
    text.char_indices().nth(chars).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// Returns the start of the text as a single line.
pub fn line(text: &str, chars: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    clipped(&words.take(chars).collect::<Vec<_>>().join(" "), chars)
}
