//! The review and learning commands. Each is a definition for the one run loop; their prompts are in `prompts/`.

use futures::FutureExt;
use vantage_agent::{Command, Definition, Invocation};
use vantage_protocol::{Problem, SessionKind};

pub fn commands() -> Vec<Command> {
    vec![
        Command { name: "explain", define: |invocation| explain(invocation).boxed() },
        Command { name: "question", define: |invocation| async move { buddy(&invocation).await }.boxed() },
    ]
}

/// What every command of the buddy session starts from.
pub async fn buddy(_: &Invocation) -> Result<Definition, Problem> {
    Ok(Definition::new(include_str!("../prompts/buddy.md"), SessionKind::Buddy))
}

async fn explain(invocation: Invocation) -> Result<Definition, Problem> {
    let definition = buddy(&invocation).await?.instructed(include_str!("../prompts/explain.md"));
    Ok(Definition { default_prompt: Some("Explain this code.".into()), ..definition })
}
