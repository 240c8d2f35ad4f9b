//! Lets the user edit a text in `$VISUAL` or `$EDITOR`.

use std::io::{self, Write};
use std::process::Command;

use vantage_protocol::Env;

/// Blocks until the editor exits, and returns the edited text. The error is a clause that gives the cause.
pub fn edit(text: &str) -> Result<String, String> {
    let env = Env::current();
    let editor = env.get("VISUAL").or(env.get("EDITOR")).unwrap_or("vi");
    let run = || {
        let mut file = tempfile::Builder::new().prefix("vantage-").suffix(".md").tempfile()?;
        writeln!(file, "{text}")?;
        // The variable may hold options too, so a shell reads it, as for git.
        let status = Command::new("sh").args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file.path()).status()?;
        Ok::<_, io::Error>((file, status))
    };
    let (file, status) = run().map_err(|error| format!("cannot start `{editor}`: {error}"))?;
    if !status.success() {
        return Err(format!("`{editor}` ended with {status}"));
    }
    let bytes = std::fs::read(file.path()).map_err(|error| format!("cannot read the edited file: {error}"))?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim_end().replace("\r\n", "\n"))
}
