//! Tells a provider's errors apart.

use vantage_protocol::ErrorCode::{self, *};

use super::envelope::gist;

/// Providers agree on few statuses and fewer codes, so their words decide first. Also says whether to try again.
pub(super) fn classify(status: Option<u16>, body: &str) -> (ErrorCode, bool) {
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
        "any credits",
        "models-per-day",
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
        "context_window_exceeded",
        "prompt exceeds max length",
        "request_too_large",
    ];
    const FILTERED: &[&str] = &[
        "content_filter",
        "content_policy",
        "content management policy",
        "cyber_policy",
        "flagged",
        "sensitive content",
    ];
    const BAD_KEY: &[&str] = &["api_key_invalid", "invalid_api_key", "api key not valid", "incorrect api key"];
    const REGION: &[&str] = &["country", "region", "your location"];
    const NO_MODEL: &[&str] = &[
        "not found",
        "not_found",
        "does not exist",
        "not exist",
        "invalid model",
        "unknown model",
        "not a valid model",
        "model_not_supported",
        "access to model",
    ];
    let body = gist(body).to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
    let code = match status {
        Some(402) => NoCredit,
        _ if says(NO_CREDIT) => NoCredit,
        Some(429) => RateLimited,
        Some(413) => ContextOverflow,
        _ if says(OVERFLOW) => ContextOverflow,
        Some(400 | 403) | None if says(FILTERED) => ContentFiltered,
        _ if says(BAD_KEY) => KeyRefused,
        Some(400 | 403 | 404) if body.contains("model") && says(NO_MODEL) => UnknownModel,
        Some(403) if says(REGION) => ProviderError,
        Some(401 | 403) => KeyRefused,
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
}
