//! Totals of tokens and cost, and how every client writes them.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Usage;

/// The sum of some calls to models.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    pub calls: u64,
    pub tokens: Usage,
    /// The cost in US dollars of the calls whose price is known. Absent when no price is known.
    pub cost: Option<f64>,
    /// How many calls have no known price.
    pub unpriced: u64,
}

impl Tally {
    /// Writes the cost as `$0.42`, `$0.42 + unknown` or `unknown`.
    pub fn format_cost(&self) -> String {
        match (self.cost, self.unpriced) {
            (None, _) => "unknown".into(),
            (Some(cost), 0) => format_dollars(cost),
            (Some(cost), _) => format!("{} + unknown", format_dollars(cost)),
        }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        let own = self.tokens;
        let more = other.tokens;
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
    /// How many days the totals cover, including today.
    pub days: u16,
    pub total: Tally,
    /// The days, oldest first, named `YYYY-MM-DD`. Days with no call are left out.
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
    /// The totals as a bar chart. Each line is a list of spans, which the client colours.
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

/// A session's model, context size and cost.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SessionStats {
    /// The model that was chosen for the session since its last run, or else the model of that run.
    pub model: Option<String>,
    /// The tokens of the last request and its answer, on the current branch.
    pub context_tokens: Option<u64>,
    pub context_window: Option<u64>,
    /// The sum of all the session's calls, including undone ones.
    pub total: Tally,
    /// The model's provider, if it has a quota that can be fetched.
    pub quota_provider: Option<String>,
    pub labels: StatsLabels,
}

/// Texts for a status line. Each is absent until the session has made a call.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct StatsLabels {
    /// The context usage, such as `12% of 200k`, or `24k tokens` when the window is unknown.
    pub context: Option<String>,
    /// The total cost, such as `$0.42`, `$0.42 + unknown` or `cost unknown`.
    pub cost: Option<String>,
}

/// Writes an amount with enough digits that only zero looks like zero.
pub fn format_dollars(amount: f64) -> String {
    match amount {
        _ if amount == 0.0 || amount >= 0.01 => format!("${amount:.2}"),
        0.0001.. => format!("${amount:.4}"),
        _ => "<$0.0001".into(),
    }
}

/// Writes a count as `999`, `1.2k` or `1M`.
pub fn format_tokens(count: u64) -> String {
    let (scaled, unit) = match count {
        ..1000 => return count.to_string(),
        1000..999_500 => (count as f64 / 1e3, "k"),
        999_500..999_500_000 => (count as f64 / 1e6, "M"),
        _ => (count as f64 / 1e9, "G"),
    };
    let digits = usize::from(scaled < 10.0);
    format!("{}{unit}", format!("{scaled:.digits$}").trim_end_matches(".0"))
}

pub fn format_percent(part: u64, whole: u64) -> String {
    format!("{:.0}%", 100.0 * part as f64 / whole.max(1) as f64)
}
