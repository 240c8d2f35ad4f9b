//! `explain` and `question`: answers about code, from the buddy session.

use futures::FutureExt;
use vantage_agent::{Command, Definition, Invocation};
use vantage_protocol::Problem;

use crate::buddy::buddy;

pub fn commands() -> Vec<Command> {
    vec![
        Command { name: "explain", define: |invocation| explain(invocation).boxed() },
        Command { name: "question", define: |invocation| async move { buddy(&invocation).await }.boxed() },
    ]
}

async fn explain(invocation: Invocation) -> Result<Definition, Problem> {
    let definition = buddy(&invocation).await?.instructed(include_str!("prompts/explain.md"));
    Ok(Definition { default_prompt: Some("Explain this code.".into()), ..definition })
}
