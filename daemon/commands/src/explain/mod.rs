//! The `explain`, `question` and `search` commands, which answer questions about code in the buddy session.

mod definitions;
mod search;

use futures::FutureExt;
use vantage_agent::{Command, Definition, Invocation};
use vantage_protocol::Problem;

use crate::buddy;

pub fn commands() -> Vec<Command> {
    vec![
        Command { can_fork: true, ..Command::new("explain", |invocation| explain(invocation).boxed()) },
        Command { can_fork: true, ..Command::new("question", |invocation| question(invocation).boxed()) },
        Command { can_fork: true, ..Command::new("search", |invocation| search::define(invocation).boxed()) },
    ]
}

async fn explain(invocation: Invocation) -> Result<Definition, Problem> {
    let definition = question(invocation).await?.with_hidden_text(include_str!("prompts/explain.md"));
    Ok(Definition { default_prompt: Some("Explain this code.".into()), ..definition })
}

pub(crate) async fn question(invocation: Invocation) -> Result<Definition, Problem> {
    Ok(definitions::add_to(buddy::definition(&invocation).await?, &invocation).await)
}
