//! Generates conversation titles with `fast_model`.

use std::sync::Arc;

use vantage_agent::ToolContext;
use vantage_protocol::{Problem, SessionKind};

use crate::History;
use crate::text::{clipped, line, message_text};

const MESSAGES: usize = 3;
const MESSAGE_CHARS: usize = 600;
const TITLE_CHARS: usize = 80;

/// Generates the session's title. On failure, the title stays the start of the first prompt, and the next run tries
/// again.
pub async fn generate(history: Arc<History>, context: ToolContext) {
    let titling = &history.titling;
    if !titling.lock().insert(context.session().clone()) {
        return;
    }
    if let Err(problem) = ask(&context).await {
        tracing::warn!(session = %context.session(), code = ?problem.code, "no title was made");
    }
    titling.lock().remove(context.session());
}

async fn ask(context: &ToolContext) -> Result<(), Problem> {
    let agent = context.run_context.agent();
    let id = context.session();
    if agent.sessions.get(id).await?.kind != SessionKind::Chat || agent.store().is_titled(id).await? {
        return Ok(());
    }
    let entries = agent.sessions.finished_entries(id).await?;
    let messages = entries.iter().map(message_text).filter(|text| !text.trim().is_empty()).take(MESSAGES);
    let opening = messages.map(|text| clipped(&text, MESSAGE_CHARS)).collect::<Vec<_>>().join("\n\n");
    let answer = context.ask_fast_model("title", include_str!("../prompts/title.md"), opening).await?;
    agent.sessions.suggest_title(id.clone(), &clean_title(&answer)).await
}

/// Extracts the title from the model's answer, without reasoning, quotes or a "Title:" prefix.
fn clean_title(answer: &str) -> String {
    let message = answer.rsplit("</think>").next().unwrap_or_default();
    let is_wrapping = |c: char| c.is_whitespace() || "\"“”*#`".contains(c);
    let titles = message.lines().map(|line| line.trim_start_matches(is_wrapping).trim_start_matches("Title:"));
    let first = titles.map(|title| title.trim_matches(is_wrapping)).find(|title| !title.is_empty());
    line(first.unwrap_or_default().trim_end_matches('.'), TITLE_CHARS)
}
