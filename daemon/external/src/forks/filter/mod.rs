//! Removes hidden files and secrets from another agent's conversation. That agent did not follow Vantage's rules.

pub(crate) mod files;

use std::collections::BTreeSet;

use serde_json::Value;
use vantage_agent::{PatchFilter, RunContext};
use vantage_protocol::{ErrorCode, Problem};
use vantage_secrets::{Filter, each_string, placeholders};

use crate::forks::conversation::{Content, Conversation, Message};
use crate::json_lines::unwrap_json_lines;
use files::{Files, Hidden};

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
    let filter = run_context.filter();
    let mut withheld = BTreeSet::new();
    let summarized_count = conversation.summarized_count();
    for (index, message) in conversation.messages.iter_mut().enumerate() {
        for call in message.calls_mut() {
            let hidden = files.named_by(call);
            if let Some(output) = &mut call.output {
                unwrap_json_lines(&mut output.text);
                learn(&output.text, hidden.as_ref(), filter);
            }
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

    let mut redactions = 0;
    let mut clean = |text: &mut String| {
        let mut patch_filter = PatchFilter::new(run_context);
        *text = filter.mask(&patch_filter.remove_hidden(text)).into_owned();
        withheld.extend(patch_filter.withheld);
        redactions += placeholders(text).count();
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

/// Learns the secrets in a call's output, since the files and variables that held them may have changed. In output that
/// is not from a hidden file, only lines in the format of `env` count, because source code has assignments too.
fn learn(output: &str, hidden: Option<&Hidden>, filter: &Filter) {
    if let Some(Hidden { name, .. }) = hidden {
        return filter.learn_file(name, output);
    }
    for (name, value) in output.lines().filter_map(|line| line.split_once('=')) {
        let is_variable = name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
        if is_variable && !value.contains(['$', '(', ' ']) {
            filter.learn_variable(name, value.trim_matches(['"', '\'']));
        }
    }
}

fn notice(files: BTreeSet<String>, redactions: usize) -> Option<String> {
    let more = files.len().saturating_sub(MAX_NAMED);
    let mut parts: Vec<_> = files.into_iter().take(MAX_NAMED).collect();
    parts.extend((more > 0).then(|| format!("{more} more files")));
    parts.extend((redactions > 0).then(|| format!("{redactions} mention(s) of a key or password")));
    (!parts.is_empty()).then(|| format!("Kept from the model: {}.", parts.join(", ")))
}
