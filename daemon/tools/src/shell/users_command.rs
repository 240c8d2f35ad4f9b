//! `shell`: runs the user's own command, which they type as `!command`, and adds its output to the conversation.
//! `check` does the same in the sandbox, for a command that runs a model's code, such as the tests.

use futures::FutureExt;
use serde_json::{Map, Value};
use vantage_agent::{Command, Definition, Ending, Invocation};
use vantage_protocol::{ErrorCode, Problem, SessionKind};

use super::supervise::MAX_SECONDS;

const NOTE: &str = "The user runs this command themselves. The call after it shows its output, and needs no answer.";

pub fn command() -> Command {
    Command {
        skips_instructions: true,
        ignores_slash_commands: true,
        // `![` starts an image in Markdown.
        takes_typed_prompt: |prompt| prompt.starts_with('!') && !prompt.starts_with("!["),
        ..Command::new("shell", |invocation| async move { define(&invocation) }.boxed())
    }
}

pub fn check_command() -> Command {
    Command {
        skips_instructions: true,
        ignores_slash_commands: true,
        ..Command::new("check", |invocation| {
            let arguments = Map::from_iter([("command".into(), invocation.prompt.trim().into())]);
            async move { Ok(call_of_bash(arguments, false)) }.boxed()
        })
    }
}

/// The command runs outside the sandbox, as it would in the user's terminal. A final `&` makes it a job.
fn define(invocation: &Invocation) -> Result<Definition, Problem> {
    let line = invocation.prompt.strip_prefix('!').unwrap_or(&invocation.prompt).trim();
    if line.is_empty() {
        return Err(ErrorCode::InvalidRequest.because("There is no command to run. Write one after the `!`."));
    }
    let in_background = line.strip_suffix('&').filter(|rest| !rest.ends_with(['&', '\\']));
    let mut arguments = Map::from_iter([("command".into(), in_background.unwrap_or(line).trim_end().into())]);
    arguments.extend(in_background.map(|_| ("background".into(), true.into())));
    Ok(call_of_bash(arguments, true))
}

fn call_of_bash(arguments: Map<String, Value>, is_unconfined: bool) -> Definition {
    let options = Map::from_iter([("unconfined".into(), is_unconfined.into()), ("timeout".into(), MAX_SECONDS.into())]);
    let definition = Definition::new("", SessionKind::Chat).with_hidden_text(NOTE);
    Definition { tools: vec!["bash".into()], ending: Ending::Call { tool: "bash", arguments, options }, ..definition }
}
