//! Finds the error itself in the body of an error response. The body may also repeat the request and the answer.

use serde_json::Value;

/// Returns the error's message, or the whole body if it has no message field.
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
    // Serialising the JSON again removes escapes, which would keep a secret from being found and redacted.
    PLACES.iter().find_map(|place| document.pointer(place)?.as_str()).map_or_else(|| document.to_string(), message)
}

/// Returns the error's code if it is a number, or a string of digits.
pub(super) fn numeric_code(body: &str) -> Option<u16> {
    let document: Value = serde_json::from_str(body).ok()?;
    let code = ["/error/code", "/response/error/code", "/code"].iter().find_map(|place| document.pointer(place))?;
    code.as_str().map_or_else(|| code.as_u64()?.try_into().ok(), |digits| digits.parse().ok())
}

/// Returns the error's codes, types and messages, one on each line.
pub(super) fn codes_and_messages(body: &str) -> String {
    serde_json::from_str(body).map_or_else(|_| body.into(), |document| collect_text(&document))
}

fn collect_text(value: &Value) -> String {
    const WRAPPERS: &[&str] = &["response", "error", "errors", "detail", "details", "violations", "metadata", "raw"];
    const TEXT_FIELDS: &[&str] =
        &["code", "error_code", "type", "status", "reason", "quotaId", "message", "msg", "error_description"];
    let parts: Vec<_> = match value {
        Value::String(text) => return codes_and_messages(text),
        Value::Array(items) => items.iter().map(collect_text).collect(),
        _ => WRAPPERS.iter().chain(TEXT_FIELDS).filter_map(|key| value.get(key)).map(collect_text).collect(),
    };
    parts.join("\n")
}
