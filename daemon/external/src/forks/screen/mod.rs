//! The other agent obeyed none of Vantage's rules, so they are applied to its conversation afterwards.

mod files;
mod secrets;

use std::collections::BTreeSet;

use serde_json::Value;
use vantage_agent::{RunContext, without_hidden_files};
use vantage_protocol::{ErrorCode, Problem};

use crate::forks::conversation::{Content, Conversation, Message};
use files::{Files, Hidden};
use secrets::Secrets;

const MOST_NAMED: usize = 5;

/// Takes out what may not go to the model, and says what that was.
///
/// An agent's own words may repeat a file that it has seen. So if `privacy` bars such a file the whole conversation is
/// refused, as one of Vantage's would be, unless it goes back to the provider that wrote those words.
pub fn screen(
    conversation: &mut Conversation,
    run_context: &RunContext,
    is_known_to_provider: bool,
) -> Result<Option<String>, Problem> {
    let (mut files, mut secrets, mut withheld) = (Files::new(run_context), Secrets::of(run_context), BTreeSet::new());
    let forgotten = conversation.forgotten();
    for (index, message) in conversation.messages.iter_mut().enumerate() {
        for call in message.calls_mut() {
            let hidden = files.named_by(call);
            let output = call.output.as_ref().map_or("", |output| &output.text);
            secrets.learn(output, hidden.is_some());
            match hidden {
                Some(Hidden { bar: Some(cause), .. }) if !call.failed && !is_known_to_provider => {
                    let model = run_context.model_name();
                    return Err(ErrorCode::Forbidden.because(format!(
                        "This conversation may not go to {model}: it has seen a file, and {cause}. Choose another \
                         model or another conversation."
                    )));
                }
                _ if index < forgotten => {}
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
    conversation.messages.drain(..forgotten);

    let (blot, mut blots) = (secrets.redactor(), 0);
    let mut clean = |text: &mut String| {
        if text.contains("diff --") {
            let (kept, hidden) = without_hidden_files(text, run_context);
            *text = kept;
            withheld.extend(hidden);
        }
        blots += blot(text);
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
    Ok(notice(withheld, blots))
}

fn each_string(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, visit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_string(field, visit)),
        _ => {}
    }
}

fn notice(files: BTreeSet<String>, blots: usize) -> Option<String> {
    let more = files.len().saturating_sub(MOST_NAMED);
    let mut parts: Vec<_> = files.into_iter().take(MOST_NAMED).collect();
    parts.extend((more > 0).then(|| format!("{more} more files")));
    parts.extend((blots > 0).then(|| format!("{blots} mention(s) of a key or password")));
    (!parts.is_empty()).then(|| format!("Kept from the model: {}.", parts.join(", ")))
}
