//! The titles of sessions.

use std::sync::Arc;

use vantage_protocol::{ErrorCode, Event, Problem, RunId, SessionId};

use super::Sessions;

const TITLE_CHARS: usize = 200;

impl Sessions {
    /// Sets a title that a model wrote, unless the session has been given a title already.
    pub async fn suggest_title(self: &Arc<Self>, id: SessionId, title: &str) -> Result<(), Problem> {
        let title = validate(title)?;
        self.change(id, async move |sessions, conversation| {
            let no_run = RunId::generate();
            let mut batch = conversation.batch(&no_run).await;
            if !sessions.store.is_titled(&conversation.id).await? {
                batch.event(Event::SessionTitled { title });
            }
            batch.commit().await
        })
        .await
    }
}

/// Puts the title on one line, and checks its length.
pub(super) fn validate(title: &str) -> Result<String, Problem> {
    let words = title.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let title = words.collect::<Vec<_>>().join(" ");
    let count = title.chars().count();
    if !(1..=TITLE_CHARS).contains(&count) {
        let detail = format!("The title has {count} characters. Give 1 to {TITLE_CHARS}.");
        return Err(ErrorCode::InvalidRequest.because(detail));
    }
    Ok(title)
}
