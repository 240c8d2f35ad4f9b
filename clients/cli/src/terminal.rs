//! Prints text that may come from a model, a file or a provider. Control characters are replaced, so the text cannot
//! send commands to the terminal.

use std::io::{self, IsTerminal, Read, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use vantage_connection::MESSAGE_PREFIX;
pub use vantage_protocol::text::{counted, one_line, sanitize};

const SILENT_INPUT_WAIT: Duration = Duration::from_secs(2);

/// Prints a line on stdout. A closed stdout is ignored.
pub fn print_line(line: &str) {
    let _ = writeln!(io::stdout(), "{}", sanitize(line));
}

/// Whether stdout is a terminal that has styles, and can move its cursor.
pub fn can_draw() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Draws Markdown on a terminal. A pipe gets its source.
pub fn print_markdown(text: &str) {
    if !can_draw() {
        return print_line(text);
    }
    let (_, width) = console::Term::stdout().size();
    let _ = io::stdout().write_all(vantage_tui::markdown::to_ansi(text, width.into()).as_bytes());
}

/// Prints a line that has styles. The caller has sanitized its text.
pub fn print_styled(line: std::fmt::Arguments) {
    let _ = writeln!(io::stdout(), "{line}");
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

/// Reads standard input to its end, or to `limit` bytes. Prints `notice` on stderr if that takes more than two seconds,
/// since the input may be a pipe that nobody will write to or close.
pub fn read_piped_input(limit: u64, notice: &str) -> io::Result<Vec<u8>> {
    let (reading, finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if finished.recv_timeout(SILENT_INPUT_WAIT) == Err(RecvTimeoutError::Timeout) {
                print_stderr(notice);
            }
        });
        let mut bytes = Vec::new();
        let read = io::stdin().take(limit).read_to_end(&mut bytes);
        drop(reading);
        read.map(|_| bytes)
    })
}

/// Prints a line on stderr, after the program's name.
pub fn print_stderr(line: &str) {
    let _ = writeln!(io::stderr(), "{MESSAGE_PREFIX}{}", sanitize(line));
}
