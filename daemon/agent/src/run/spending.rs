//! Enforces the spending caps. A cap stops a run between requests, so the conversation stays complete.

use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use vantage_model::Model;
use vantage_protocol::{AssistantMessage, Env, ErrorCode, Level, Problem, Usage};

use super::{Halt, Run};
use crate::conversation::Conversation;
use crate::run_context::local_time;
use crate::{Agent, RunContext};

/// What a run and its child runs have spent, in US dollars.
#[derive(Default)]
pub(crate) struct Spent {
    pub own: f64,
    /// The sum for all attempts at the same prompt, if there are several.
    pub group: Option<Arc<Mutex<f64>>>,
}

impl Agent {
    /// Fails if today's calls have cost `cap` or more. The day starts at midnight in the time zone of `env`.
    pub async fn check_daily_cap(&self, cap: Option<f64>, env: &Env) -> Result<(), Problem> {
        if cap.is_none() {
            return Ok(());
        }
        let midnight = local_time(env).start_of_day().map_or(Timestamp::MIN, |start| start.timestamp());
        check("Today's runs have", self.store().spent_since(midnight).await?, "per_day", cap)
    }
}

impl RunContext {
    /// Counts what a tool has spent, in US dollars, towards the run's cap.
    pub fn add_cost(&self, cost: f64) {
        let mut spent = self.spent.lock();
        spent.own += cost;
        spent.group.iter().for_each(|group| *group.lock() += cost);
    }
}

impl Run {
    pub(super) async fn check_spending(&self) -> Result<(), Problem> {
        let run_context = &self.spec.run_context;
        let caps = &run_context.settings.spending;
        let (who, spent) = match &*run_context.spent.lock() {
            Spent { group: Some(group), .. } => ("The attempts together have", *group.lock()),
            Spent { own, .. } => ("This run has", *own),
        };
        check(who, spent, "per_run", caps.per_run)?;
        run_context.agent().check_daily_cap(caps.per_day, &run_context.env).await
    }

    /// Counts a request that was paid for but left no message, such as one that was cut off and is sent again.
    pub(super) async fn count_failed_request(&self, usage: Usage, cost: Option<f64>) -> Result<(), Problem> {
        self.add_cost(cost);
        let Conversation { store, id, .. } = &*self.conversation;
        Ok(store.record_usage(Some(id), Some(self.conversation.root()), self.model().name(), usage, cost).await?)
    }

    fn add_cost(&self, cost: Option<f64>) {
        let Some(cost) = cost else { return };
        self.spec.run_context.add_cost(cost);
        if let Some(task) = &self.task {
            *task.lock().cost.get_or_insert(0.0) += cost;
        }
    }

    pub(super) async fn count_cost(&self, message: &AssistantMessage, is_first: bool) -> Result<(), Halt> {
        let run_context = &self.spec.run_context;
        self.add_cost(message.cost);
        let is_capped = run_context.settings.spending.per_run.or(run_context.settings.spending.per_day).is_some();
        if is_first && is_capped && message.cost.is_none() {
            let text = format!(
                "The cost of {} is unknown, so it counts towards no spending cap. Set its `pricing`.",
                message.model
            );
            self.context.commit(|batch| batch.notice(Level::Warning, text)).await?;
        } else if let Some(relative) =
            self.model().as_model().and_then(Model::price_estimated_from).filter(|_| is_first && is_capped)
        {
            let text = format!(
                "The catalogue has no price for {}. Where the provider reports no charge, the spending caps use the \
                 price of {relative}. Run `vantage models --refresh`, or set the model's `pricing`.",
                message.model
            );
            self.context.commit(|batch| batch.notice(Level::Warning, text)).await?;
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
