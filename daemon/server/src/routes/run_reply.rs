//! The three ways to answer a request that starts a run: at once, with the run's events, or with its result.

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_agent::{Agent, run_state};
use vantage_protocol::RunAccepted;

use crate::error::{ApiError, Result};
use crate::extract::Query;
use crate::stream::{self, Events};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wait {
    /// Answers only when the run has ended, or when it waits for an approval.
    #[serde(default)]
    pub wait: bool,
}

/// The kind of answer that the client has asked for.
pub enum RunReply {
    Accepted,
    Events,
    Result,
}

impl<S: Sync> FromRequestParts<S> for RunReply {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let Query(Wait { wait }) = Query::from_request_parts(parts, state).await?;
        Ok(match (stream::accepts_sse(&parts.headers), wait) {
            (_, true) => Self::Result,
            (true, false) => Self::Events,
            (false, false) => Self::Accepted,
        })
    }
}

impl RunReply {
    pub async fn respond(self, agent: &Agent, accepted: RunAccepted) -> Result<Response> {
        Ok(match self {
            Self::Accepted => (StatusCode::ACCEPTED, Json(accepted)).into_response(),
            Self::Events => {
                Events::respond(&accepted, agent.sessions.run_events(&accepted).await?, |event| Some(event.cursor))
            }
            Self::Result => Json(run_state::wait(agent, accepted.id).await?).into_response(),
        })
    }
}
