//! A conversation that an outside agent held without Vantage, as a session.

use std::path::PathBuf;

use vantage_protocol::{ApprovalMode, EntryBody, EntryId, Event, NewSession, Problem, RunId, Session};

use crate::Agent;

impl Agent {
    /// Also gives the id of the last prompt.
    pub async fn import_conversation(
        &self,
        root: PathBuf,
        model: String,
        title: String,
        bodies: &[EntryBody],
    ) -> Result<(Session, Option<EntryId>), Problem> {
        let new = NewSession { workspace: root, cwd: None, model: Some(model), approval: ApprovalMode::Ask };
        let conversation = self.conversation(&self.create_session(new).await?.id).await?;
        let (mut title, mut last_prompt) = (Some(title), None);
        for exchange in bodies.chunk_by(|_, next| !matches!(next, EntryBody::User(_))) {
            let run = RunId::generate();
            let mut batch = conversation.batch(&run).await;
            for body in exchange {
                batch.entry(body.clone());
                if matches!(body, EntryBody::User(_)) {
                    last_prompt = batch.head().cloned();
                }
            }
            title.take().into_iter().for_each(|title| batch.event(Event::SessionTitled { title }));
            batch.commit().await?;
        }
        Ok((self.session(&conversation.id).await?, last_prompt))
    }
}
