//! What a run would send first.

use std::sync::Arc;

use vantage_model::Request;
use vantage_protocol::{Attached, Block, Entry, EntryBody, EntryId, Media, Preview, Problem, RunId, SessionId};

use super::{Brief, budget};
use crate::conversation::now;

impl Brief {
    pub async fn preview(self, session: &SessionId, mut history: Vec<Arc<Entry>>) -> Result<Preview, Problem> {
        let attached = self.message.content.iter().filter_map(|block| {
            let (Block::Context { label: Some(label), .. } | Block::Media(Media { name: label, .. })) = block else {
                return None;
            };
            Some(Attached {
                label: label.clone(),
                tokens: budget::tokens(budget::blocks_size(std::slice::from_ref(block))),
            })
        });
        let (attached, body) = (attached.collect(), EntryBody::User(self.message.clone()));
        history.retain(|_| self.with_history);
        history.push(Arc::new(Entry {
            id: EntryId::generate(),
            parent: None,
            run: RunId::generate(),
            created_at: now(),
            body,
        }));
        let (model, tools) = (&self.around.model, self.tools.iter().map(|tool| tool.spec.clone()).collect::<Vec<_>>());
        let request = model.body(Request { session, system: &self.system, tools: &tools, entries: &history }).await?;
        Ok(Preview {
            model: model.name().into(),
            request,
            tokens: budget::tokens(self.fixed_size() + budget::size(&history)),
            attached,
        })
    }
}
