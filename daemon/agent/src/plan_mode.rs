//! Tells the model when plan mode starts and ends, and finds the plan that waits for approval.
//!
//! Plan mode has the chat's system prompt and tools, so that a change of mode keeps the provider's cache. The gate
//! refuses the calls that could change something.

use std::sync::Arc;

use vantage_protocol::{Block, Entry, EntryBody, ErrorCode, Problem, ProposedPlan, SessionId, Stop};

use crate::conversation::Conversation;
use crate::request::View;
use crate::{Instruction, Sessions};

const HEADING: &str = "Plan mode";
const ON: &str = include_str!("../prompts/plan.md");
const OFF: &str = "Plan mode is off. You can now change files and run commands.";

pub(crate) fn instruction() -> Instruction {
    Instruction { heading: HEADING.into(), text: ON.trim().into(), needs: None }
}

/// Returns the instruction that ends plan mode, if the model has heard of that mode.
pub(crate) fn ending(view: &View) -> Option<Instruction> {
    view.instruction_headings().contains(HEADING).then(|| Instruction { text: OFF.into(), ..instruction() })
}

/// Returns the prompt that approves the conversation's plan. `edited` is blank, or is the user's version of the plan.
pub(crate) async fn approval_prompt(conversation: Option<&Conversation>, edited: &str) -> Result<String, Problem> {
    let plan = waiting_plan(conversation.ok_or_else(no_plan)?).await?;
    let edited = edited.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n");
    if edited.is_empty() || edited == plan.text {
        return Ok("I approve the plan. Carry it out.".into());
    }
    Ok(format!("I have edited the plan. Carry out this version, which replaces yours.\n\n{edited}"))
}

impl Sessions {
    pub async fn plan(&self, id: &SessionId) -> Result<ProposedPlan, Problem> {
        waiting_plan(&*self.conversation(id).await?).await
    }
}

async fn waiting_plan(conversation: &Conversation) -> Result<ProposedPlan, Problem> {
    if !conversation.open_runs().is_empty() {
        return Err(ErrorCode::Busy.because("A run is under way in this conversation. Wait for it to end."));
    }
    last_answer_in_plan_mode(&conversation.history().await?).ok_or_else(no_plan)
}

fn last_answer_in_plan_mode(history: &[Arc<Entry>]) -> Option<ProposedPlan> {
    let on = format!("[{HEADING}]\n{}", ON.trim());
    let off = format!("[{HEADING}]\n{OFF}");
    let mut is_on = history.iter().any(|entry| match &entry.body {
        EntryBody::Compaction(compaction) => compaction.summary.as_ref().is_some_and(|summary| summary.contains(&on)),
        _ => false,
    });
    let mut plan = None;
    for entry in history {
        match &entry.body {
            EntryBody::User(message) => {
                for block in &message.content {
                    if let Block::Context { label: None, text } = block
                        && (*text == on || *text == off)
                    {
                        is_on = *text == on;
                        plan = None;
                    }
                }
            }
            EntryBody::Assistant(message)
                if is_on && message.stop == Stop::Finished && message.calls().count() == 0 =>
            {
                plan = Some(ProposedPlan { run: entry.run.clone(), text: message.text().trim().into() });
            }
            _ => {}
        }
    }
    plan.filter(|plan| !plan.text.is_empty())
}

fn no_plan() -> Problem {
    ErrorCode::NotFound.because("No plan waits for approval in this conversation. Send a prompt in plan mode first.")
}
