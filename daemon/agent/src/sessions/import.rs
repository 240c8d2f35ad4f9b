//! Stores a conversation that an outside agent held without Vantage.

use std::path::PathBuf;

use vantage_protocol::{EntryBody, EntryId, Event, NewSession, Problem, RunId, Session};

use super::Sessions;

impl Sessions {
    /// Stores each prompt with its answers as one run. Returns the new session and the id of its last prompt.
    pub async fn import(
        &self,
        root: PathBuf,
        model: String,
        title: String,
        bodies: &[EntryBody],
    ) -> Result<(Session, Option<EntryId>), Problem> {
        let new = NewSession { workspace: root, model: Some(model), ..NewSession::default() };
        let conversation = self.conversation(&self.create(new).await?.id).await?;
        let mut title = Some(title);
        let mut last_prompt = None;
        for exchange in bodies.chunk_by(|_, next| !matches!(next, EntryBody::User(_))) {
            let run = RunId::generate();
            let mut batch = conversation.batch(&run).await;
            for body in exchange {
                batch.entry(body.clone());
                if matches!(body, EntryBody::User(_)) {
                    last_prompt = batch.head().cloned();
                }
            }
            if let Some(title) = title.take() {
                batch.event(Event::SessionTitled { title });
            }
            batch.commit().await?;
        }
        Ok((self.get(&conversation.id).await?, last_prompt))
    }
}
