//! Writing text that may come from a model, a file or a provider. It stays text: it cannot steer the terminal.

use std::io::{self, Write};

pub const PREFIX: &str = "vantage: ";

/// Shows control characters as their pictures, such as `␛`. Line breaks and tabs stay, and carriage returns go.
pub fn harmless(text: &str) -> String {
    let show = |c: char| match c {
        '\r' => None,
        '\n' | '\t' => Some(c),
        '\0'..='\x1f' => char::from_u32(0x2400 + c as u32),
        _ if c.is_control() => Some('␦'),
        _ => Some(c),
    };
    text.chars().filter_map(show).collect()
}

/// So that a name or a prompt cannot pass for several entries of a list.
pub fn one_line(text: &str) -> String {
    harmless(text).replace('\n', "␊")
}

/// A line on stdout. Nobody reading it is no reason to fail.
pub fn say(line: &str) {
    let _ = writeln!(io::stdout(), "{}", harmless(line));
}

pub fn complain(line: &str) {
    let _ = writeln!(io::stderr(), "{PREFIX}{}", harmless(line));
}
