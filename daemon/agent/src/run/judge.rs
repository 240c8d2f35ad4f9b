//! Asks the optional judge model to approve a shell command. Unless it answers `ALLOW`, the user is asked.

use std::time::Duration;

use serde_json::{Map, Value, json};
use vantage_protocol::Level;

use super::Halt;
use crate::ToolContext;

const TIMEOUT: Duration = Duration::from_secs(20);

impl ToolContext {
    pub(crate) async fn judge_approves(&self, call: &Map<String, Value>) -> Result<bool, Halt> {
        if !self.run_context.settings.shell.judge {
            return Ok(false);
        }
        let case = json!({ "request": self.title, "call": call }).to_string();
        let verdict =
            tokio::time::timeout(TIMEOUT, self.ask_fast_model("judge", include_str!("../../prompts/judge.md"), case));
        let approves =
            matches!(self.cancellable(verdict).await?, Ok(Ok(word)) if word.trim().trim_end_matches('.') == "ALLOW");
        if approves {
            self.commit(|batch| batch.notice(Level::Info, "The judge approved the next command.")).await?;
        }
        Ok(approves)
    }
}
