//! Making the edit that a command's answer stands for.

use serde_json::Map;
use vantage_policy::{Concern, Verdict};
use vantage_protocol::{ErrorCode, Level, RunResult};

use super::permission::{Called, Refusal};
use super::{Halt, Run};
use crate::Plan;

impl Run {
    pub(super) async fn apply(&self, mut plan: Plan) -> Result<RunResult, Halt> {
        let (scope, called) = (&self.scope, Called { tool: "edit", arguments: &Map::new() });
        // The user aimed the command at this buffer, where the edit lands unsaved: that is their yes.
        let is_aimed = scope.workspace().editor().is_some();
        let refusal = match scope.judge(called, &plan) {
            Verdict::Deny(cause) => Some(Refusal::denied(&cause)),
            Verdict::Ask(concern) if !is_aimed || matches!(concern, Concern::Rule(_)) => {
                scope.ask(called, &mut plan, concern).await?
            }
            _ => None,
        };
        if let Some(refusal) = refusal {
            return Err(ErrorCode::Forbidden.because(refusal.text).into());
        }
        scope.check_cancel()?;
        let unusable = |cause: &str| {
            ErrorCode::UnusableAnswer
                .because(format!("Nothing was changed: {cause}. The answer is in :VantageSessions."))
        };
        let report = plan.work.await.map_err(|error| unusable(&error.0))?;
        scope.commit(|batch| batch.notice(Level::Info, report)).await?;
        Ok(scope.delivered.lock().take().ok_or_else(|| unusable("the command gave no result"))?)
    }
}
