//! Groq checks a model's tool call itself, and answers a bad one with the error `tool_use_failed`. This module turns
//! that error back into a call, so that the model is told what was wrong and can try again.

use serde_json::Value;

use crate::failure::RawError;
use crate::wire::Attempt;
use crate::wire::answer::{Answer, Call};

/// Adds the rejected call to `answer`. Any other error is returned as it is.
pub(in crate::wire) fn recover(error: RawError, answer: &mut Answer, attempt: &Attempt) -> Result<(), RawError> {
    let RawError::Refusal { body, .. } = &error else { return Err(error) };
    let document = serde_json::from_str::<Value>(body).unwrap_or_default();
    let details = document.get("error").unwrap_or(&document);
    if details["code"] != "tool_use_failed" {
        return Err(error);
    }
    let generated = details["failed_generation"].as_str().unwrap_or_default();
    let arguments =
        serde_json::from_str::<Value>(generated).ok().and_then(|call| Some(call.get("arguments")?.to_string()));
    let cause = error.provider_message(&attempt.model.endpoint, attempt.auth);
    answer.call(Call {
        name: tool_name(generated).unwrap_or("unknown").into(),
        arguments: arguments.unwrap_or_default(),
        rejection: Some(format!(
            "the provider rejected the call: {cause}. Send it again as the tool's schema requires"
        )),
        ..Call::default()
    });
    answer.end("tool_calls");
    Ok(())
}

/// Finds the name in `{"name": "read", …` or `<function=read>…`. The rest need not be valid.
fn tool_name(generated: &str) -> Option<&str> {
    let (_, rest) = generated.split_once("<function=").or_else(|| generated.split_once("\"name\""))?;
    let rest = rest.trim_start_matches([':', ' ', '"']);
    rest.split(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c)).next().filter(|name| !name.is_empty())
}
