//! A key from a command, such as a password manager's.

use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use vantage_protocol::{Env, ErrorCode, Problem};

/// Time for the user to unlock a password manager.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Returns the first line that the command prints. Errors never quote the command or its output, since either may
/// hold the key.
pub(super) async fn run(line: &str, env: &Env, provider: &str) -> Result<String, Problem> {
    let failed = |error: &str| {
        ErrorCode::MissingKey
            .because(format!("the key command for {provider} {error}. Run it in a terminal to see why"))
    };
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).env_clear().envs(&env.0).stdin(Stdio::null()).stderr(Stdio::null());
    let child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn();
    let output = tokio::time::timeout(TIMEOUT, async { child?.wait_with_output().await }).await;
    let output =
        output.map_err(|_| failed("did not finish"))?.map_err(|error| failed(&format!("did not start: {error}")))?;
    if !output.status.success() {
        return Err(failed(&format!("failed ({})", output.status)));
    }
    let text = String::from_utf8_lossy(&output.stdout);
    text.lines().map(str::trim).find(|line| !line.is_empty()).map(Into::into).ok_or_else(|| failed("printed nothing"))
}
