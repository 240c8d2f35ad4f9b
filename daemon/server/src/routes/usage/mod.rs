//! The routes that report tokens and cost.

mod chart;

use axum::Json;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_model::Models;
use vantage_protocol::{
    ErrorCode, Problem, SessionId, SessionStats, StatsLabels, Tally, UsageReport, format_percent, format_tokens,
};

use super::{Daemon, Routes, routes};
use crate::error::Result;
use crate::extract::{Path, Query};

const DEFAULT_DAYS: u16 = 30;
const DEFAULT_WIDTH: u16 = 80;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(report_usage)).routes(routes!(session_stats))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Period {
    /// The number of days, including today. 30 by default.
    #[param(minimum = 1)]
    days: Option<u16>,
    /// The time zone whose days count, such as `Europe/Oslo`. By default, or if it is unknown, the daemon's.
    zone: Option<String>,
    /// The width of the chart, in cells. 80 by default.
    width: Option<u16>,
}

/// Get tokens and cost by day, model and workspace
#[utoipa::path(get, path = "/v1/usage", tag = "usage", params(Period),
    responses((status = 200, description = "The figures, and a chart of them", body = UsageReport)))]
async fn report_usage(agent: Daemon, Query(Period { days, zone, width }): Query<Period>) -> Result<Json<UsageReport>> {
    if days == Some(0) {
        return Err(ErrorCode::InvalidRequest.because("The number of days must be at least 1.").into());
    }
    let zone = zone.and_then(|name| TimeZone::get(&name).ok()).unwrap_or_else(TimeZone::system);
    let now = Timestamp::now().to_zoned(zone);
    let totals = agent.store().usage(&now, days.unwrap_or(DEFAULT_DAYS)).await.map_err(Problem::from)?;
    let chart = chart::chart(&totals, width.unwrap_or(DEFAULT_WIDTH).into());
    Ok(Json(UsageReport { totals, chart }))
}

/// Get a session's model, context usage and cost
#[utoipa::path(get, path = "/v1/sessions/{id}/stats", tag = "usage", params(("id" = String, Path)),
    responses((status = 200, description = "The figures after the session's last request to a model", body = SessionStats)))]
async fn session_stats(agent: Daemon, Path(id): Path<SessionId>) -> Result<Json<SessionStats>> {
    let session = agent.sessions.get(&id).await?;
    let stats = agent.store().stats(&id).await.map_err(Problem::from)?;
    let labels = labels(&stats);
    let model = stats.model.or(session.model);
    let provider = model.as_deref().and_then(|model| Some(model.split_once('/')?.0));
    let quota_provider = provider.filter(|provider| Models::has_quota(provider)).map(String::from);
    Ok(Json(SessionStats { model, quota_provider, labels, ..stats }))
}

fn labels(stats: &SessionStats) -> StatsLabels {
    let context = stats.context_tokens.map(|used| match stats.context_window.filter(|&window| window > 0) {
        Some(window) => format!("{} of {}", format_percent(used, window), format_tokens(window)),
        None => format!("{} tokens", format_tokens(used)),
    });
    let cost = match stats.total {
        Tally { calls: 0, .. } => None,
        Tally { cost: None, .. } => Some("cost unknown".into()),
        total => Some(total.format_cost()),
    };
    StatsLabels { context, cost }
}
