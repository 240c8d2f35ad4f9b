//! `compact`: the command and the tool with which the user or the model shrinks the history.

use futures::FutureExt;
use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Command, Definition, Ending, Invocation, Plan, Tool, ToolOutput};
use vantage_policy::Effect;
use vantage_protocol::{SessionKind, Shrink};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    keep: Option<String>,
}

pub fn command() -> Command {
    let define = |Invocation { args, .. }| {
        let definition = Definition {
            default_prompt: Some(if args.shrink == Shrink::Summary { Shrink::PROMPT } else { "/clear" }.into()),
            ending: Ending::Shrink(args.shrink),
            ..Definition::new("", SessionKind::Buddy)
        };
        async { Ok(definition) }.boxed()
    };
    Command { ignores_slash_commands: true, ..Command::new("compact", define) }
}

pub fn tool() -> Tool {
    Tool::new("compact", "Summarise older history, when the topic changes.", |Arguments { keep }, _| {
        Ok(Plan::with_output("compact".into(), Effect::Read, async move {
            Ok(ToolOutput { summary_focus: Some(keep.unwrap_or_default()), ..String::from("Noted.").into() })
        }))
    })
}
