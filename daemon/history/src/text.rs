//! What was said in an entry, and short forms of it.

use vantage_protocol::{Block, Entry, EntryBody};

/// A prompt as it was typed, or an answer. Empty for any other entry.
pub fn speech(entry: &Entry) -> String {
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
    matches!(entry.body, EntryBody::User(_)).then(|| speech(entry)).filter(|text| !text.trim().is_empty())
}

pub fn clipped(text: &str, chars: usize) -> String {
    text.char_indices().nth(chars).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// Its start, on one line.
pub fn line(text: &str, chars: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    clipped(&words.take(chars).collect::<Vec<_>>().join(" "), chars)
}
