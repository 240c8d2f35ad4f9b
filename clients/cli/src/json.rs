//! Prints JSON that is safe on a terminal, and that a program reads back unchanged.

use std::fmt::Write as _;
use std::io::{self, Write};

use serde::Serialize;

use crate::terminal::sanitize;

/// Prints a value on one line. A closed stdout is ignored.
pub fn print(value: &impl Serialize) {
    let _ = write(value);
}

/// Prints each item on a line of its own.
pub fn print_each<T: Serialize>(items: &[T]) {
    items.iter().for_each(print);
}

pub fn write(value: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", escape_controls(&serde_json::to_string(value)?))
}

/// JSON itself escapes only the first 32 control characters, but terminals act on others too.
pub fn escape_controls(json: &str) -> String {
    if sanitize(json) == json {
        return json.into();
    }
    json.chars().fold(String::new(), |mut escaped, c| {
        let mut bytes = [0; 4];
        let text = c.encode_utf8(&mut bytes);
        if sanitize(text) == *text {
            escaped.push(c);
        } else {
            let _ = write!(escaped, "\\u{:04x}", u32::from(c));
        }
        escaped
    })
}
