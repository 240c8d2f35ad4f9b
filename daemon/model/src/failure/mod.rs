//! Failed requests. `classify` decides the kind of error, `wait` reads when to retry, `explain` writes the message for
//! the user, and `redact` removes secrets from that message.

mod classify;
mod envelope;
mod explain;
mod redact;
mod wait;

use std::error::Error;
use std::time::Duration;

use vantage_protocol::Problem;

pub(crate) use self::explain::Failure;

const MAX_BODY_BYTES: usize = 64 * 1024;

/// An error as it was received. It may hold secrets, so only a `Failure` made from it is shown.
pub(crate) enum RawError {
    /// An error from the provider. An error inside a stream has no status.
    Refusal {
        status: Option<u16>,
        body: String,
        wait: Option<Duration>,
        /// The provider says that the same request will fail again.
        is_permanent: bool,
    },
    Unreachable(reqwest::Error),
    /// The answer is not in the expected wire format.
    WrongFormat,
    /// The connection closed before the answer had ended.
    Cut,
    /// The provider sent nothing for this long.
    IdleTimeout(Duration),
    Filtered(String),
    Known(Problem),
}

impl RawError {
    pub async fn refusal(mut response: reqwest::Response) -> Self {
        let mut body = Vec::new();
        while body.len() < MAX_BODY_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
        let body = String::from_utf8_lossy(&body).into_owned();
        let wait = wait::from_headers(response.headers());
        let is_permanent = response.headers().get("x-should-retry").is_some_and(|advice| advice == "false");
        Self::Refusal { status: Some(response.status().as_u16()), body, wait, is_permanent }
    }

    pub fn in_stream(body: impl Into<String>) -> Self {
        Self::Refusal { status: None, body: body.into(), wait: None, is_permanent: false }
    }
}

impl From<reqwest::Error> for RawError {
    fn from(error: reqwest::Error) -> Self {
        Self::Unreachable(error)
    }
}

impl From<Problem> for RawError {
    fn from(problem: Problem) -> Self {
        Self::Known(problem)
    }
}

pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
