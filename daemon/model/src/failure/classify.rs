//! Decides what kind of error a provider has sent, and whether a retry can help.
//!
//! Providers agree on few statuses and on fewer codes, so the error's text often decides. All phrases are lower case.

use vantage_protocol::ErrorCode::{self, *};

use super::envelope::{codes_and_messages, numeric_code};

const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "credit balance",
    "insufficient balance",
    "insufficient credits",
    "usage_limit_reached",
    "usage_limit_exceeded",
    "usage_not_included",
    "quota_exceeded",
    "billing_error",
    "billing_hard_limit",
    "spend_limit_reached",
    "spend_limit_exceeded",
    "spending limit",
    "api usage limits",
    "any credits",
    "models-per-day",
    // The ids of Gemini's daily quotas contain this.
    "perday",
];
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "context length",
    "context window",
    "context size",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "maximum prompt length",
    "maximum allowed input length",
    "range of input length",
    "exceeds the maximum number of tokens",
    "exceeded model token limit",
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
    "bio_policy",
    "cyber_policy",
    "policy_violation",
    "flagged",
    "sensitive content",
];
const BAD_KEY: &[&str] = &["api_key_invalid", "invalid_api_key", "api key not valid", "incorrect api key"];
const BLOCKED_REGION: &[&str] = &["country", "region", "your location"];
/// These phrases count only in an error that also has the word "model".
const NO_MODEL: &[&str] = &[
    "not found",
    "not_found",
    "does not exist",
    "not exist",
    "invalid model",
    "unknown model",
    "unsupported model",
    "not a valid model",
    "model_not_supported",
    "model is not supported",
    "model_decommissioned",
    "supported api model names",
    "access to model",
];
/// An error inside a stream has no status. With one of these codes, the request itself is wrong.
const BAD_REQUEST: &[&str] = &[
    "invalid_request",
    "invalid_argument",
    "invalid_prompt",
    "invalid_image",
    "invalid_base64_image",
    "image_too_",
    "image_file_",
    "image_parse_error",
    "empty_image_file",
    "unsupported_image",
    "data_residency_mismatch",
    "permission_error",
    "not_found_error",
];

/// Returns the error's code, and whether the same request may succeed later.
pub(super) fn classify(status: Option<u16>, body: &str) -> (ErrorCode, bool) {
    let number = numeric_code(body);
    // Inside a stream, OpenRouter and Gemini give the HTTP status as the error's code.
    let status = status.or(number.filter(|number| (400..600).contains(number)));
    let text = codes_and_messages(body).to_lowercase();
    let code = number.and_then(from_zai_code).unwrap_or_else(|| from_status_and_text(status, &text));
    let is_transient = match (code, status) {
        (RateLimited | Overloaded, _) => true,
        (ProviderError, Some(status)) => matches!(status, 408 | 409 | 500 | 502 | 504..),
        (ProviderError, None) => !contains_any(&text, BAD_REQUEST),
        _ => false,
    };
    (code, is_transient)
}

/// Z.AI sends most of these with the status 429, and its messages may be in Chinese.
fn from_zai_code(number: u16) -> Option<ErrorCode> {
    match number {
        1304 | 1308 | 1309 | 1310 => Some(NoCredit),
        1211 | 1311 => Some(UnknownModel),
        1261 => Some(ContextOverflow),
        1301 => Some(ContentFiltered),
        1312 => Some(Overloaded),
        _ => None,
    }
}

fn from_status_and_text(status: Option<u16>, text: &str) -> ErrorCode {
    let says = |phrases: &[&str]| contains_any(text, phrases);
    match status {
        Some(402) => NoCredit,
        _ if says(NO_CREDIT) => NoCredit,
        Some(429) => RateLimited,
        Some(413) => ContextOverflow,
        _ if says(OVERFLOW) => ContextOverflow,
        Some(400 | 403) | None if says(FILTERED) => ContentFiltered,
        _ if says(BAD_KEY) => KeyRefused,
        Some(400 | 403 | 404) | None if text.contains("model") && says(NO_MODEL) => UnknownModel,
        Some(403) if says(BLOCKED_REGION) => ProviderError,
        Some(401 | 403) => KeyRefused,
        Some(503 | 529) => Overloaded,
        _ if says(&["overloaded"]) => Overloaded,
        None if says(&["authentication_error"]) => KeyRefused,
        None if says(&["rate_limit", "rate limit", "resource_exhausted", "slow_down"]) => RateLimited,
        _ => ProviderError,
    }
}

fn contains_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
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
            (Some(429), r#"{"error":{"code":"1302","message":"High concurrency"}}"#, (RateLimited, true)),
            (Some(429), r#"{"error":{"code":"1310"}}"#, (NoCredit, false)),
            (Some(429), r#"{"error":{"message":"Used 1308 tokens"}}"#, (RateLimited, true)),
            (None, r#"{"error":{"code":400,"message":"Bad"}}"#, (ProviderError, false)),
            (None, r#"{"error":{"code":502,"message":"Bad gateway"}}"#, (ProviderError, true)),
            (None, r#"{"code":"image_too_large"}"#, (ProviderError, false)),
            (Some(400), "Web search options not supported with this model.", (ProviderError, false)),
            (Some(502), "<html>", (ProviderError, true)),
            (None, r#"{"type":"overloaded_error"}"#, (Overloaded, true)),
            (None, r#"{"type":"invalid_request_error"}"#, (ProviderError, false)),
        ] {
            assert_eq!(classify(status, body), expected, "{body}");
        }
    }
}
