//! OpenAI Chat Completions, which most other servers also speak.

mod calls;
pub mod rejected_call;
pub mod request;
pub mod stream;

/// The fields in which servers send reasoning as plain text. A server that fills several puts the same text in each.
const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];
