//! What a provider's reason for ending an answer means. The formats' reasons do not conflict, so one table serves all.

use vantage_protocol::Stop;

use crate::failure::RawError;

pub(super) enum Ending {
    Complete(Stop),
    /// A filter or the model refused to go on. The text so far is kept, and the run fails.
    Blocked(RawError),
}

/// An unknown reason is a normal end, unless it has one of the words with which servers say that they gave up.
pub(super) fn of(reason: &str) -> Result<Ending, RawError> {
    const LENGTH: &[&str] = &["length", "max_tokens", "max_output_tokens", "continuation"];
    const FILTERED: &[&str] = &[
        "content_filter",
        "refusal",
        "sensitive",
        "safety",
        "blocklist",
        "prohibited_content",
        "spii",
        "recitation",
        "model_armor",
    ];
    const WORTH_RETRYING: &[&str] =
        &["error", "abort", "insufficient", "malformed", "_tool_call", "other", "failed", "incomplete", "cancelled"];
    const HOPELESS: &[&str] = &["missing_thought_signature", "language"];

    let lowercase = reason.to_ascii_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| lowercase.contains(word));
    let body = || format!("the answer ended with `{reason}`");
    if has(&["context_window_exceeded"]) {
        Err(RawError::in_stream("the answer filled the context window"))
    } else if has(LENGTH) {
        Ok(Ending::Complete(Stop::Length))
    } else if has(FILTERED) {
        Ok(Ending::Blocked(RawError::Filtered(reason.into())))
    } else if has(WORTH_RETRYING) {
        Err(RawError::in_stream(body()))
    } else if has(HOPELESS) {
        Err(RawError::Refusal { status: None, body: body(), wait: None, is_permanent: true })
    } else {
        Ok(Ending::Complete(Stop::Finished))
    }
}
