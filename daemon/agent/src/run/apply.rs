//! Applies the edit that an inline command reads from the model's answer.

use serde_json::Map;
use vantage_protocol::{ErrorCode, Level, RunResult};

use super::{Halt, Run};
use crate::Plan;
use crate::gate::{Consent, authorize};

impl Run {
    pub(super) async fn apply(&self, plan: Plan) -> Result<RunResult, Halt> {
        let context = &self.context;
        // In an editor, the user gave the command for this buffer, and the edit stays unsaved there.
        let consent = match context.workspace().editor() {
            Some(_) => Consent::AskOnlyForRules(context),
            None => Consent::Ask(context),
        };
        let outcome = authorize(&context.run_context, plan.or_call_of("edit", &Map::new()), consent).await?;
        let authorized = outcome.map_err(|refused| ErrorCode::Forbidden.because(refused.text))?;
        context.check_cancel()?;
        let unusable = |cause: &str| {
            ErrorCode::UnusableAnswer.because(format!(
                "Nothing was changed: {cause}. The answer is in :VantageSessions and `vantage sessions`."
            ))
        };
        let output = authorized.work.await.map_err(|error| unusable(&error.0))?;
        context.commit(|batch| batch.notice(Level::Info, output.text)).await?;
        Ok(output.run_result.ok_or_else(|| unusable("the command gave no result"))?)
    }
}
