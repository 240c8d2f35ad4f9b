//! Finds a provider's own words in the body of an error, which may also echo the request and the answer.

use serde_json::Value;

/// The sentence inside an error's envelope, or else the whole body.
pub(super) fn message(body: &str) -> String {
    const PLACES: &[&str] = &[
        "/error/metadata/raw",
        "/metadata/raw",
        "/error/message",
        "/response/error/message",
        "/0/error/message",
        "/error_description",
        "/error",
        "/message",
        "/msg",
        "/detail",
    ];
    let Ok(document) = serde_json::from_str::<Value>(body) else { return body.into() };
    // Writing it anew undoes the escapes that would hide a secret from redaction.
    PLACES.iter().find_map(|place| document.pointer(place)?.as_str()).map_or_else(|| document.to_string(), message)
}

/// The error's codes, types and messages.
pub(super) fn gist(body: &str) -> String {
    serde_json::from_str(body).map_or_else(|_| body.into(), |document| gather(&document))
}

fn gather(value: &Value) -> String {
    const WRAPPERS: &[&str] = &["response", "error", "errors", "detail", "details", "violations", "metadata", "raw"];
    const WORDS: &[&str] = &["code", "type", "status", "reason", "quotaId", "message", "msg", "error_description"];
    let parts: Vec<_> = match value {
        Value::String(text) => return gist(text),
        Value::Array(items) => items.iter().map(gather).collect(),
        _ => WRAPPERS.iter().chain(WORDS).filter_map(|key| value.get(key)).map(gather).collect(),
    };
    parts.join("\n")
}
