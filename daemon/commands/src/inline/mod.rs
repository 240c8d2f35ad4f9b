//! The commands that change the code in front of the user: `edit`, `rewrite` and `insert`.

mod blocks;
mod definition;
mod edit;
mod insertion;
mod patch;
mod repeated_lines;
mod unified_diff;

use futures::FutureExt;
use vantage_agent::{Command, Definition, Invocation};
use vantage_protocol::{ActionMode, ApprovalMode, Problem, Runtime};

use crate::buddy::{self, with_lens_and_context};

pub const SYSTEM: &str = include_str!("prompts/inline.md");

/// Whether the text has SEARCH/REPLACE blocks or a unified diff.
pub fn is_patch(text: &str) -> bool {
    !patch::Patch::parse(text).is_empty()
}

pub fn commands() -> Vec<Command> {
    vec![
        Command { can_fork: true, ..Command::new("edit", |invocation| define_edit(invocation).boxed()) },
        Command {
            action_mode: Some(ActionMode::Diff),
            ..Command::new("rewrite", |invocation| async move { definition::rewrite(&invocation) }.boxed())
        },
        Command {
            action_mode: Some(ActionMode::Insert),
            ..Command::new("insert", |invocation| async move { definition::insert(&invocation) }.boxed())
        },
    ]
}

async fn define_edit(invocation: Invocation) -> Result<Definition, Problem> {
    match (invocation.runtime, &invocation.code) {
        (Runtime::Agent, _) => {
            let base = buddy::definition(&invocation).await?.with_hidden_text(include_str!("prompts/agent.md"));
            Ok(Definition {
                tools: ["read", "search_code", "grep", "find", "ls", "edit", "write"].map(Into::into).into(),
                approval: ApprovalMode::Edits,
                ..base
            })
        }
        (Runtime::Completion, Some(code)) if code.cursor.is_none() => {
            with_lens_and_context(definition::rewrite(&invocation)?, &invocation).await
        }
        (Runtime::Completion, _) => with_lens_and_context(definition::patch(&invocation)?, &invocation).await,
    }
}
