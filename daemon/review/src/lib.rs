//! The review and learning commands. Each is a definition for the one run loop; their prompts are in `prompts/`.

pub mod annotation;
pub mod buddy;
pub mod comparison;
pub mod location;
mod search;
pub mod tour;

use futures::FutureExt;
use vantage_agent::{Command, Definition, Invocation};
use vantage_protocol::Problem;

pub use buddy::{buddy, guided};

pub fn commands() -> Vec<Command> {
    vec![
        Command { name: "explain", define: |invocation| explain(invocation).boxed() },
        Command { name: "question", define: |invocation| async move { buddy(&invocation).await }.boxed() },
        Command { name: "annotate", define: |invocation| annotation::define(invocation).boxed() },
        Command { name: "search", define: |invocation| search::define(invocation).boxed() },
        Command { name: "walkthrough", define: |invocation| tour::walkthrough::define(invocation).boxed() },
        Command { name: "diff_tour", define: |invocation| tour::guide::define(invocation).boxed() },
    ]
}

async fn explain(invocation: Invocation) -> Result<Definition, Problem> {
    let definition = buddy(&invocation).await?.instructed(include_str!("../prompts/explain.md"));
    Ok(Definition { default_prompt: Some("Explain this code.".into()), ..definition })
}
