//! Prints text that may come from a model, a file or a provider. Control characters are replaced, so the text cannot
//! send commands to the terminal.

use std::io::{self, Write};

pub const PREFIX: &str = "vantage: ";

/// Replaces control characters with their symbols, such as `␛`. Line breaks and tabs are kept, and carriage returns are
/// removed.
pub fn sanitize(text: &str) -> String {
    let show = |c: char| match c {
        '\r' => None,
        '\n' | '\t' => Some(c),
        '\0'..='\x1f' => char::from_u32(0x2400 + c as u32),
        _ if c.is_control() => Some('␦'),
        _ => Some(c),
    };
    text.chars().filter_map(show).collect()
}

/// Replaces control characters and line breaks, so that one name or prompt cannot look like several entries of a list.
pub fn one_line(text: &str) -> String {
    sanitize(text).replace('\n', "␊")
}

/// Prints a line on stdout. A closed stdout is ignored.
pub fn print_line(line: &str) {
    let _ = writeln!(io::stdout(), "{}", sanitize(line));
}

/// Prints names and their descriptions in two columns.
pub fn table(rows: &[(&str, &str)]) {
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    rows.iter().for_each(|(name, description)| print_line(format!("{name:width$}  {description}").trim_end()));
}

/// Shows a question and reads one line. Unlike `Keyboard`, this reads nothing ahead, so a hidden key can follow.
pub fn read_line(question: &str) -> io::Result<String> {
    write!(io::stderr(), "{} ", sanitize(question))?;
    Ok(io::stdin().lines().next().transpose()?.unwrap_or_default().trim().into())
}

/// Prints a line on stderr, after the program's name.
pub fn print_stderr(line: &str) {
    let _ = writeln!(io::stderr(), "{PREFIX}{}", sanitize(line));
}
