//! What went wrong with a request. `classify` tells errors apart, `explain` names a remedy, and `redact` hides secrets.

mod classify;
mod envelope;
mod explain;
mod redact;

use std::error::Error;
use std::time::Duration;

use http::HeaderMap;
use jiff::Timestamp;
use serde_json::Value;
use vantage_protocol::Problem;

pub(crate) use self::explain::Failure;

const MAX_BODY_BYTES: usize = 64 * 1024;

/// What went wrong, as it came. It may hold secrets.
pub(crate) enum Fault {
    /// An error from the provider. One inside a stream has no status.
    Refusal {
        status: Option<u16>,
        body: String,
        wait: Option<Duration>,
        /// The provider says that the same request will fail again.
        hopeless: bool,
    },
    Unreachable(reqwest::Error),
    /// Whatever answered does not speak the format.
    NotAnApi,
    Cut,
    Silent(Duration),
    Filtered(String),
    /// The model lacks an option that the user set.
    UnsupportedOption(String),
    Known(Problem),
}

impl Fault {
    pub async fn refusal(mut response: reqwest::Response) -> Self {
        let mut body = Vec::new();
        while body.len() < MAX_BODY_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
        let body = String::from_utf8_lossy(&body).into_owned();
        let wait = retry_after(response.headers()).or_else(|| retry_delay(&body));
        let hopeless = response.headers().get("x-should-retry").is_some_and(|advice| advice == "false");
        Self::Refusal { status: Some(response.status().as_u16()), body, wait, hopeless }
    }

    pub fn in_stream(body: impl Into<String>) -> Self {
        Self::Refusal { status: None, body: body.into(), wait: None, hopeless: false }
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        Self::Unreachable(error)
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Self::Known(problem)
    }
}

pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    if let Some(wait) = header("retry-after-ms").and_then(seconds) {
        return Some(wait / 1000);
    }
    let value = header("retry-after")?;
    seconds(value).or_else(|| {
        let date = jiff::fmt::rfc2822::parse(value).ok()?.timestamp();
        Some(Timestamp::now().duration_until(date).try_into().unwrap_or_default())
    })
}

/// Gemini says it in the body.
fn retry_delay(body: &str) -> Option<Duration> {
    let document = serde_json::from_str::<Value>(body).ok()?;
    let mut details = document["error"]["details"].as_array()?.iter();
    seconds(details.find_map(|detail| detail["retryDelay"].as_str())?.strip_suffix('s')?)
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_in_every_form() {
        let wait = |name, value: &str| {
            retry_after(&HeaderMap::from_iter([(http::HeaderName::from_static(name), value.parse().unwrap())]))
        };
        assert_eq!(wait("retry-after", "1.5"), Some(Duration::from_millis(1500)));
        assert_eq!(wait("retry-after-ms", "20"), Some(Duration::from_millis(20)));
        assert_eq!(wait("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"), Some(Duration::ZERO));
        assert_eq!(wait("retry-after", "-1"), None);
        assert_eq!(retry_delay(r#"{"error":{"details":[{},{"retryDelay":"7s"}]}}"#), Some(Duration::from_secs(7)));
    }
}
