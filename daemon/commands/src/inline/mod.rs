//! The commands that change the code in front of the user: `edit`, `rewrite` and `insert`.

mod answer;
mod blocks;
mod insertion;
mod unfence;

use crate::buddy::{buddy, guided};
use futures::FutureExt;
use vantage_agent::{Command, Definition, Invocation};
use vantage_protocol::{ApprovalMode, Problem, Runtime};

pub const SYSTEM: &str = include_str!("prompts/inline.md");

pub fn commands() -> Vec<Command> {
    vec![
        Command { name: "edit", define: |invocation| edit(invocation).boxed() },
        Command { name: "rewrite", define: |invocation| async move { answer::rewrite(&invocation) }.boxed() },
        Command { name: "insert", define: |invocation| async move { answer::insert(&invocation) }.boxed() },
    ]
}

async fn edit(invocation: Invocation) -> Result<Definition, Problem> {
    match (invocation.runtime, &invocation.code) {
        (Runtime::Agent, _) => {
            let buddy = buddy(&invocation).await?.instructed(include_str!("prompts/agent.md"));
            Ok(Definition {
                tools: ["read", "grep", "find", "ls", "edit", "write"].map(Into::into).into(),
                approval: ApprovalMode::Edits,
                ..buddy
            })
        }
        (Runtime::Completion, Some(code)) if code.cursor.is_none() => {
            guided(answer::rewrite(&invocation)?, &invocation).await
        }
        (Runtime::Completion, _) => guided(answer::anywhere(&invocation)?, &invocation).await,
    }
}
