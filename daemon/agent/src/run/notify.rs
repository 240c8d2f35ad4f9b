//! Runs `notify_command` when the user has no editor open.

use std::process::Stdio;

use crate::ToolContext;

impl ToolContext {
    pub(super) fn notify(&self, message: &str) {
        let [program, arguments @ ..] = &self.run_context.settings.notify_command[..] else { return };
        if !self.run_context.agent.editors.is_empty() {
            return;
        }
        // Both added arguments start with fixed text, so the program cannot mistake them for options.
        let mut command = tokio::process::Command::new(program);
        command
            .args(arguments)
            .args([&format!("Vantage: {}", self.title), message])
            .env_clear()
            .envs(self.run_context.child_env());
        if let Err(error) = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
            tracing::warn!(%error, "cannot run notify_command");
        }
    }
}
