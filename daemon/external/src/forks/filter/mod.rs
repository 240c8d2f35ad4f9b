//! Removes hidden files and secrets from another agent's conversation. That agent did not follow Vantage's rules.

mod files;
mod secrets;

use std::collections::BTreeSet;

use serde_json::Value;
use vantage_agent::{RunContext, without_hidden_files};
use vantage_protocol::{ErrorCode, Problem};

use crate::forks::conversation::{Content, Conversation, Message};
use files::{Files, Hidden};
use secrets::Secrets;

const MAX_NAMED: usize = 5;

/// Removes what may not be sent to the model, and returns a notice that lists what was removed.
///
/// An agent's replies may repeat a file that it has read. So if `privacy` forbids such a file, the whole conversation
/// is refused. The exception is a conversation that goes back to the provider that wrote it.
pub fn remove_private_data(
    conversation: &mut Conversation,
    run_context: &RunContext,
    is_known_to_provider: bool,
) -> Result<Option<String>, Problem> {
    let mut files = Files::new(run_context);
    let mut secrets = Secrets::of(run_context);
    let mut withheld = BTreeSet::new();
    let summarized_count = conversation.summarized_count();
    for (index, message) in conversation.messages.iter_mut().enumerate() {
        for call in message.calls_mut() {
            let hidden = files.named_by(call);
            let output = call.output.as_ref().map_or("", |output| &output.text);
            secrets.learn(output, hidden.is_some());
            match hidden {
                Some(Hidden { denial: Some(cause), .. }) if !call.failed && !is_known_to_provider => {
                    let model = run_context.model_name();
                    return Err(ErrorCode::Forbidden.because(format!(
                        "This conversation may not go to {model}: it has seen a file, and {cause}. Choose another \
                         model or another conversation."
                    )));
                }
                _ if index < summarized_count => {}
                Some(Hidden { name, .. }) => {
                    call.arguments = Value::Null;
                    call.output =
                        Some(Content::text(format!("[Left out: it is about {name}, which you may not see.]")));
                    withheld.insert(name);
                }
                None => withheld.extend(files.drop_matches(call)),
            }
        }
    }
    conversation.messages.drain(..summarized_count);

    let redact = secrets.redactor();
    let mut redactions = 0;
    let mut clean = |text: &mut String| {
        if text.contains("diff --") {
            let (kept, hidden) = without_hidden_files(text, run_context);
            *text = kept;
            withheld.extend(hidden);
        }
        redactions += redact(text);
    };
    for message in &mut conversation.messages {
        if let Message::Prompt(Content { text, .. }) | Message::Reply { text, .. } | Message::Summary(text) = message {
            clean(text);
        }
        for call in message.calls_mut() {
            each_string(&mut call.arguments, &mut clean);
            call.output.iter_mut().for_each(|output| clean(&mut output.text));
        }
    }
    Ok(notice(withheld, redactions))
}

fn each_string(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, visit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_string(field, visit)),
        _ => {}
    }
}

fn notice(files: BTreeSet<String>, redactions: usize) -> Option<String> {
    let more = files.len().saturating_sub(MAX_NAMED);
    let mut parts: Vec<_> = files.into_iter().take(MAX_NAMED).collect();
    parts.extend((more > 0).then(|| format!("{more} more files")));
    parts.extend((redactions > 0).then(|| format!("{redactions} mention(s) of a key or password")));
    (!parts.is_empty()).then(|| format!("Kept from the model: {}.", parts.join(", ")))
}
