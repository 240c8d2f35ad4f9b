//! Spending caps, which stop a run between calls and so leave its conversation whole.

use jiff::Timestamp;
use vantage_protocol::{AssistantMessage, ErrorCode, Level, Problem};

use super::{Halt, Run};

impl Run {
    pub(super) async fn check_spending(&self) -> Result<(), Problem> {
        let around = &self.brief.around;
        let caps = &around.settings.spending;
        let spent = *around.spent.lock();
        check("This run has", spent, "per_run", caps.per_run)?;
        if caps.per_day.is_some() {
            let midnight = around.local_time().start_of_day().map_or(Timestamp::MIN, |start| start.timestamp());
            check("Today's runs have", around.store().spent_since(midnight).await?, "per_day", caps.per_day)?;
        }
        Ok(())
    }

    pub(super) async fn count_cost(&self, message: &AssistantMessage, is_first: bool) -> Result<(), Halt> {
        let around = &self.brief.around;
        *around.spent.lock() += message.cost.unwrap_or(0.0);
        if let (Some(task), Some(cost)) = (&self.task, message.cost) {
            *task.lock().cost.get_or_insert(0.0) += cost;
        }
        let is_capped = around.settings.spending.per_run.or(around.settings.spending.per_day).is_some();
        if is_first && is_capped && message.cost.is_none() {
            let text = format!(
                "The cost of {} is unknown, so it counts towards no spending cap. Set its `pricing`.",
                message.model
            );
            self.scope.commit(|batch| batch.notice(Level::Warning, text)).await?;
        }
        Ok(())
    }
}

fn check(who: &str, spent: f64, key: &str, cap: Option<f64>) -> Result<(), Problem> {
    let Some(cap) = cap.filter(|cap| spent >= *cap) else { return Ok(()) };
    let remedy = if key == "per_run" { "Send a prompt to go on" } else { "Raise it, or go on tomorrow" };
    Err(ErrorCode::SpendingCap
        .because(format!("{who} cost ${spent:.2}, which reaches `spending.{key}` (${cap:.2}). {remedy}.")))
}
