//! Tells a provider's errors apart, and puts them in words that name a remedy and no secret.

use std::error::Error;
use std::time::Duration;

use http::HeaderMap;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde_json::Value;
use vantage_protocol::ErrorCode::{self, *};
use vantage_protocol::Problem;

use crate::clients::is_local;
use crate::credentials::Grant;
use crate::endpoint::Endpoint;
use vantage_config::Api;

const MAX_BODY_BYTES: usize = 64 * 1024;
const MAX_QUOTE_CHARS: usize = 600;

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

pub(crate) struct Failure {
    pub problem: Problem,
    /// The same request may succeed later.
    pub transient: bool,
    /// How long the provider asks us to wait.
    pub wait: Option<Duration>,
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

impl Failure {
    pub fn of(fault: Fault, endpoint: &Endpoint, grant: &Grant) -> Self {
        let name = &endpoint.name;
        let quote = |text: &str| quote(text, endpoint, grant);
        let check_url = format!("Check `providers.{name}.base_url`");
        let (code, transient, detail) = match fault {
            Fault::Known(problem) => return Self { problem, transient: false, wait: None },
            Fault::Refusal { status, body, wait, hopeless } => {
                let (code, transient) = classify(status, &body);
                let (cause, remedy) = advice(code, status, endpoint, grant);
                let status = status.map(|status| format!(" (HTTP {status})")).unwrap_or_default();
                let said = quote(&message(&body));
                let said = if said.is_empty() { said } else { format!(": {}", said.trim_end_matches('.')) };
                let problem = code.because(format!("{name} {cause}{status}{said}. {remedy}"));
                return Self { problem, transient: transient && !hopeless, wait };
            }
            Fault::Unreachable(error) => {
                let url = error.url().unwrap_or(&endpoint.base_url);
                let (origin, cause) = (url.origin().ascii_serialization(), quote(&root_cause(&error)));
                let (transient, remedy) = if cause.contains("certificate") {
                    (false, format!("To trust a private CA, set `providers.{name}.ca_file`"))
                } else if error.is_connect() && is_local(url) {
                    (false, format!("Start the server, or correct `providers.{name}.base_url`"))
                } else {
                    (true, format!("{check_url} and the network"))
                };
                (ProviderUnreachable, transient, format!("cannot reach {name} at {origin}: {cause}. {remedy}"))
            }
            Fault::NotAnApi => (ProviderError, false, format!("{name} did not answer as an API does. {check_url}")),
            Fault::Cut => (StreamCut, true, format!("{name} closed the connection before it had finished. Try again")),
            Fault::Silent(limit) => {
                let remedy = format!("If it is only slow, raise `providers.{name}.idle_timeout`");
                (StreamCut, true, format!("{name} sent nothing for {} seconds. {remedy}", limit.as_secs_f64()))
            }
            Fault::Filtered(reason) => {
                let detail = format!(
                    "the content filter of {name} stopped the answer ({}). Rephrase the prompt",
                    quote(&reason)
                );
                (ContentFiltered, false, detail)
            }
            Fault::UnsupportedOption(reason) => (InvalidSettings, false, quote(&reason)),
        };
        Self { problem: code.because(detail), transient, wait: None }
    }
}

pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

/// Providers agree on few statuses and fewer codes, so their words decide first. Also says whether to try again.
fn classify(status: Option<u16>, body: &str) -> (ErrorCode, bool) {
    const NO_CREDIT: &[&str] = &[
        "insufficient_quota",
        "credit balance",
        "insufficient balance",
        "insufficient credits",
        "usage_limit_reached",
        "usage_not_included",
        "quota_exceeded",
        "billing_hard_limit",
        "spending limit",
        "api usage limits",
        // In the id of a daily quota of Gemini's.
        "perday",
    ];
    const OVERFLOW: &[&str] = &[
        "context_length_exceeded",
        "context length",
        "context window",
        "context size",
        "prompt is too long",
        "input is too long",
        "maximum prompt length",
        "exceeds the maximum number of tokens",
        "max_prompt_tokens",
        "reduce the length",
        "context limit",
        "request_too_large",
    ];
    const FILTERED: &[&str] =
        &["content_filter", "content_policy", "content management policy", "cyber_policy", "flagged"];
    const BAD_KEY: &[&str] = &["api_key_invalid", "invalid_api_key", "api key not valid", "incorrect api key"];
    const NO_MODEL: &[&str] = &[
        "not found",
        "not_found",
        "does not exist",
        "not exist",
        "invalid model",
        "unknown model",
        "not a valid model",
        "model_not_supported",
    ];
    let body = body.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
    let code = match status {
        Some(402) => NoCredit,
        _ if says(NO_CREDIT) => NoCredit,
        Some(429) => RateLimited,
        Some(413) => ContextOverflow,
        _ if says(OVERFLOW) => ContextOverflow,
        Some(400 | 403) | None if says(FILTERED) => ContentFiltered,
        Some(401 | 403) => KeyRefused,
        _ if says(BAD_KEY) => KeyRefused,
        Some(400 | 404) if body.contains("model") && says(NO_MODEL) => UnknownModel,
        Some(503 | 529) => Overloaded,
        _ if says(&["overloaded"]) => Overloaded,
        None if says(&["rate_limit", "rate limit", "resource_exhausted"]) => RateLimited,
        _ => ProviderError,
    };
    let transient = match (code, status) {
        (RateLimited | Overloaded, _) => true,
        (ProviderError, Some(status)) => matches!(status, 408 | 409 | 500 | 502 | 504..),
        (ProviderError, None) => !says(&["invalid_request", "invalid_argument"]),
        _ => false,
    };
    (code, transient)
}

fn advice(code: ErrorCode, status: Option<u16>, endpoint: &Endpoint, grant: &Grant) -> (&'static str, String) {
    let name = &endpoint.name;
    match (code, status) {
        (KeyRefused, _) if grant.key.is_none() => {
            ("wants a key", format!("Set `providers.{name}.api_key_env`, or run `vantage login {name}`"))
        }
        (KeyRefused, _) => (
            "refused the key",
            format!("It came from {}; replace it there, or run `vantage login {name}`", grant.source),
        ),
        (NoCredit, _) => ("says that the credit or quota is used up", "Add some, or choose another model".into()),
        (RateLimited, _) => ("is limiting the rate of requests", "Try again later".into()),
        (Overloaded, _) => ("is overloaded", "Try again later".into()),
        (ContextOverflow, _) => {
            ("finds the request too long for the model", "Send less, or start a new session".into())
        }
        (ContentFiltered, _) => ("refused the content", "Rephrase the prompt".into()),
        (UnknownModel, _) if endpoint.api == Api::Ollama => {
            ("does not have this model", "Fetch it with `ollama pull`, or correct `model`".into())
        }
        (UnknownModel, _) => ("does not have this model", "Correct `model` in the settings".into()),
        (_, Some(300..400 | 404 | 405)) => {
            ("has no such route", format!("Check `providers.{name}.base_url` and `api`"))
        }
        (_, Some(400..500)) => ("refused the request", "Check the model and its options".into()),
        _ => ("failed", "Try again, or choose another model".into()),
    }
}

/// The sentence inside an error's envelope, or else the whole body.
fn message(body: &str) -> String {
    const PLACES: &[&str] = &[
        "/error/metadata/raw",
        "/error/message",
        "/response/error/message",
        "/0/error/message",
        "/error_description",
        "/error",
        "/message",
        "/detail",
    ];
    let Ok(document) = serde_json::from_str::<Value>(body) else { return body.into() };
    PLACES.iter().find_map(|place| document.pointer(place)?.as_str()).map_or_else(|| body.into(), message)
}

/// A provider's text as one short line with no secret in it.
fn quote(text: &str, endpoint: &Endpoint, grant: &Grant) -> String {
    let headers = endpoint.settings.headers.values().flat_map(|value| value.expose_secret().split(' ').next_back());
    let secrets = grant.key.iter().map(ExposeSecret::expose_secret).chain(headers).chain(endpoint.base_url.password());
    // A shorter one is a placeholder, and would blank out pieces of ordinary words.
    let secrets = secrets.filter(|secret| secret.len() > 3);
    let text = secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"));
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").chars().take(MAX_QUOTE_CHARS).collect()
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
    fn errors_are_told_apart() {
        for (status, body, expected) in [
            (Some(429), r#"{"error":{"code":"insufficient_quota"}}"#, (NoCredit, false)),
            (
                Some(429),
                r#"{"violations":[{"quotaId":"GenerateRequestsPerDayPerProjectPerModel"}]}"#,
                (NoCredit, false),
            ),
            (Some(400), "You have reached your specified API usage limits", (NoCredit, false)),
            (None, r#"{"code":"cyber_policy"}"#, (ContentFiltered, false)),
            (Some(400), "Your credit balance is too low", (NoCredit, false)),
            (Some(429), "Too many tokens a minute; reduce the length of the prompt", (RateLimited, true)),
            (Some(400), "prompt is too long: 9 tokens > 8 maximum", (ContextOverflow, false)),
            (Some(500), "the request exceeds the available context size", (ContextOverflow, false)),
            (Some(400), r#"{"details":[{"reason":"API_KEY_INVALID"}]}"#, (KeyRefused, false)),
            (Some(403), "Your input was flagged", (ContentFiltered, false)),
            (Some(404), r#"{"type":"not_found_error","message":"model: x"}"#, (UnknownModel, false)),
            (Some(404), "404 page not found", (ProviderError, false)),
            (Some(502), "<html>", (ProviderError, true)),
            (None, r#"{"type":"overloaded_error"}"#, (Overloaded, true)),
            (None, r#"{"type":"invalid_request_error"}"#, (ProviderError, false)),
        ] {
            assert_eq!(classify(status, body), expected, "{body}");
        }
    }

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
