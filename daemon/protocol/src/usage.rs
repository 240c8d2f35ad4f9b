//! Tokens and money, summed.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Usage;

/// The sum of some calls to models.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    pub calls: u64,
    pub tokens: Usage,
    /// In US dollars, of the calls whose price is known. Absent when there are none.
    pub cost: Option<f64>,
    /// How many calls have no known price.
    pub unpriced: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        let (own, more) = (self.tokens, other.tokens);
        self.tokens = Usage {
            input: own.input.saturating_add(more.input),
            output: own.output.saturating_add(more.output),
            cache_read: own.cache_read.saturating_add(more.cache_read),
            cache_write: own.cache_write.saturating_add(more.cache_write),
            reasoning: own.reasoning.saturating_add(more.reasoning),
        };
        self.calls += other.calls;
        self.unpriced += other.unpriced;
        self.cost = self.cost.into_iter().chain(other.cost).reduce(|sum, cost| sum + cost);
    }
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct UsageTotals {
    /// How many days it covers, today included.
    pub days: u16,
    pub total: Tally,
    /// Oldest first, as `YYYY-MM-DD`. Days with no call are left out.
    pub by_day: Vec<Share>,
    pub by_model: Vec<Share>,
    pub by_workspace: Vec<Share>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Share {
    pub name: String,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct UsageReport {
    #[serde(flatten)]
    pub totals: UsageTotals,
    /// The same as bars: lines of spans, for a client to colour.
    pub chart: Vec<Vec<ChartSpan>>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ChartSpan {
    pub text: String,
    pub style: ChartStyle,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChartStyle {
    Plain,
    Heading,
    Bar,
    Muted,
}

/// Where a session stands.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SessionStats {
    /// The one that was chosen for it since its last run, or else that run's.
    pub model: Option<String>,
    /// Of the last request and its answer, on the current branch.
    pub context_tokens: Option<u64>,
    pub context_window: Option<u64>,
    /// Of all its calls, undone ones included.
    pub total: Tally,
    /// The provider to ask for a quota, if the model is paid for in one.
    pub quota_provider: Option<String>,
    pub labels: StatsLabels,
}

/// For a status line. Each is absent until there is something to say.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct StatsLabels {
    /// Such as `12% of 200k`, or `24k tokens` when the window is unknown.
    pub context: Option<String>,
    /// Such as `$0.42`, `$0.42 + unknown` or `cost unknown`.
    pub cost: Option<String>,
}
