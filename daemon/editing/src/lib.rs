//! The commands that change the code in front of the user: `edit`, `rewrite` and `insert`.

mod blocks;
mod inline;
mod unfence;

use futures::FutureExt;
use vantage_agent::{Command, Definition, Invocation};
use vantage_protocol::{ApprovalMode, Problem, Runtime};

pub fn commands() -> Vec<Command> {
    vec![
        Command { name: "edit", define: |invocation| edit(invocation).boxed() },
        Command { name: "rewrite", define: |invocation| async { inline::rewrite(invocation) }.boxed() },
        Command { name: "insert", define: |invocation| async { inline::insert(invocation) }.boxed() },
    ]
}

async fn edit(invocation: Invocation) -> Result<Definition, Problem> {
    match (invocation.runtime, &invocation.code) {
        (Runtime::Agent, _) => {
            let buddy = vantage_review::buddy(&invocation).await?.instructed(include_str!("../prompts/agent.md"));
            Ok(Definition { tools: &["read", "grep", "find", "ls", "edit", "write"], approval: ApprovalMode::Edits, ..buddy })
        }
        (Runtime::Completion, Some(code)) if code.cursor.is_none() => inline::rewrite(invocation),
        (Runtime::Completion, _) => inline::anywhere(invocation),
    }
}
