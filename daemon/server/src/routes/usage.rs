//! Tokens and money.

use axum::Json;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_protocol::{ErrorCode, Problem, SessionId, SessionStats, UsageReport};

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
    /// Today included. 30 by default.
    #[param(minimum = 1)]
    days: Option<u16>,
    /// The time zone whose days count, such as `Europe/Oslo`. By default, or if it is unknown, the daemon's.
    zone: Option<String>,
    /// Of the chart, in cells. 80 by default.
    width: Option<u16>,
}

/// Tokens and cost by day, model and workspace
#[utoipa::path(get, path = "/v1/usage", tag = "usage", params(Period),
    responses((status = 200, description = "The figures, and a chart of them", body = UsageReport)))]
async fn report_usage(agent: Daemon, Query(Period { days, zone, width }): Query<Period>) -> Result<Json<UsageReport>> {
    if days == Some(0) {
        return Err(ErrorCode::InvalidRequest.because("The number of days must be at least 1.").into());
    }
    let zone = zone.and_then(|name| TimeZone::get(&name).ok()).unwrap_or_else(TimeZone::system);
    let now = Timestamp::now().to_zoned(zone);
    let totals = agent.store().usage(&now, days.unwrap_or(DEFAULT_DAYS)).await.map_err(Problem::from)?;
    let chart = vantage_model::chart(&totals, width.unwrap_or(DEFAULT_WIDTH).into());
    Ok(Json(UsageReport { totals, chart }))
}

/// A session's model, context fill and cost
#[utoipa::path(get, path = "/v1/sessions/{id}/stats", tag = "usage", params(("id" = String, Path)),
    responses((status = 200, description = "As of its last call", body = SessionStats)))]
async fn session_stats(agent: Daemon, Path(id): Path<SessionId>) -> Result<Json<SessionStats>> {
    let session = agent.session(&id).await?;
    let stats = agent.store().stats(&id).await.map_err(Problem::from)?;
    Ok(Json(vantage_model::label(SessionStats { model: stats.model.or(session.model), ..stats })))
}
