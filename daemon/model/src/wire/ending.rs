//! What a provider's reason for ending an answer means. The formats' reasons do not conflict, so one table serves all.

use vantage_protocol::Stop;

use crate::failure::Fault;

pub(super) enum Ending {
    Complete(Stop),
    /// A filter or the model refused to go on. The text so far is kept, and the run fails.
    Blocked(Fault),
}

/// An unknown reason is a normal end, unless it has one of the words with which servers say that they gave up.
pub(super) fn of(reason: &str) -> Result<Ending, Fault> {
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
        Err(Fault::in_stream("the answer filled the context window"))
    } else if has(LENGTH) {
        Ok(Ending::Complete(Stop::Length))
    } else if has(FILTERED) {
        Ok(Ending::Blocked(Fault::Filtered(reason.into())))
    } else if has(WORTH_RETRYING) {
        Err(Fault::in_stream(body()))
    } else if has(HOPELESS) {
        Err(Fault::Refusal { status: None, body: body(), wait: None, hopeless: true })
    } else {
        Ok(Ending::Complete(Stop::Finished))
    }
}
