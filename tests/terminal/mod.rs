//! The chat in a terminal, on a real pseudo-terminal of 80x24.

mod approvals;
mod conversations;
mod drawing;
mod input;
mod markdown;
mod work;

use std::fs;
use std::path::Path;

use tokio::process::Child;

use crate::support::{Sandbox, Terminal};

const ESCAPE: &str = "\x1b";
const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
/// The input's placeholder while no run is active.
pub const IDLE: &str = "Ask anything";

async fn open(sandbox: &Sandbox, arguments: &[&str]) -> (Terminal, Child) {
    open_with(sandbox, arguments, &[]).await
}

async fn open_with(sandbox: &Sandbox, arguments: &[&str], variables: &[(&str, &str)]) -> (Terminal, Child) {
    let (mut terminal, child) = Terminal::run_with(sandbox, arguments, (80, 24), variables);
    terminal.until("local/test").await;
    (terminal, child)
}

/// Sends a line, and waits until the screen shows `awaited` and no run is active.
async fn enter(terminal: &mut Terminal, line: &str, awaited: &str) -> String {
    terminal.send(&format!("{line}\r")).await;
    terminal.until_screen(awaited, |screen| screen.contains(awaited) && !screen.contains("esc cancels")).await
}

/// Waits until the screen equals `screens/NAME.txt`. With `UPDATE_SCREENS=1`, writes that file instead.
async fn assert_snapshot(terminal: &mut Terminal, name: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../tests/terminal/screens/{name}.txt"));
    if std::env::var_os("UPDATE_SCREENS").is_some() {
        fs::write(&path, stable(&terminal.screen().contents())).unwrap();
    }
    let expected = fs::read_to_string(path).unwrap();
    terminal.until_screen(&format!("snapshot\n{expected}\n"), |screen| stable(screen) == expected).await;
}

/// Replaces what differs between runs of a test: the version, the folder and the times.
fn stable(screen: &str) -> String {
    let is_time = |part: &str| part.strip_suffix(" s").is_some_and(|number| number.parse::<f64>().is_ok());
    let stable_row = |row: &str| {
        let parts = row.trim_end().split(" · ").map(|part| match part {
            _ if part.starts_with("Vantage ") => "Vantage VERSION",
            _ if part.ends_with("/project") => "FOLDER",
            _ if is_time(part) => "TIME",
            _ => part,
        });
        parts.collect::<Vec<_>>().join(" · ") + "\n"
    };
    screen.trim_end().lines().map(stable_row).collect()
}

/// The messages of the last request to the model.
fn last_request(sandbox: &Sandbox) -> String {
    sandbox.provider.requests().last().unwrap().body["messages"].to_string()
}
