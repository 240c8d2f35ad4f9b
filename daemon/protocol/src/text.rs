//! Makes text safe to show in a terminal or a report, and words a count.

/// Replaces control characters with their symbols, such as `␛`. Line breaks and tabs are kept, and carriage returns are
/// removed.
pub fn sanitize(text: &str) -> String {
    let show = |c: char| match c {
        '\r' => None,
        '\n' | '\t' => Some(c),
        '\0'..='\x1f' => char::from_u32(0x2400 + c as u32),
        // These change the direction of text, so they can disguise a command.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => Some('␦'),
        _ if c.is_control() => Some('␦'),
        _ => Some(c),
    };
    text.chars().filter_map(show).collect()
}

/// Replaces control characters and line breaks, so that one name or prompt cannot look like several entries of a list.
pub fn one_line(text: &str) -> String {
    sanitize(text).replace('\n', "␊")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
