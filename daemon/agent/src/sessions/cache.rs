//! Keeps conversations in memory while they have a run or a subscriber. The most recently used ones are kept too.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use vantage_protocol::{Problem, SessionId};

use crate::conversation::Conversation;

const RECENT_LIMIT: usize = 4;

#[derive(Default)]
pub(crate) struct ConversationCache {
    in_use: Mutex<HashMap<SessionId, Weak<Conversation>>>,
    /// These conversations stay in memory, so that the next prompt does not have to read its history again.
    recent: Mutex<VecDeque<Arc<Conversation>>>,
    /// This lock is held while a conversation is loaded, so that no conversation is loaded twice.
    loading: tokio::sync::Mutex<()>,
}

impl ConversationCache {
    pub async fn get_or_load(
        &self,
        id: &SessionId,
        load: impl Future<Output = Result<Conversation, Problem>>,
    ) -> Result<Arc<Conversation>, Problem> {
        let _loading = self.loading.lock().await;
        if let Some(conversation) = self.in_use.lock().get(id).and_then(Weak::upgrade) {
            return Ok(conversation);
        }
        let conversation = Arc::new(load.await?);
        let mut in_use = self.in_use.lock();
        in_use.retain(|_, other| other.strong_count() > 0);
        in_use.insert(id.clone(), Arc::downgrade(&conversation));
        Ok(conversation)
    }

    pub fn all(&self) -> Vec<Arc<Conversation>> {
        self.in_use.lock().values().filter_map(Weak::upgrade).collect()
    }

    pub fn mark_recent(&self, conversation: &Arc<Conversation>) {
        let mut recent = self.recent.lock();
        recent.retain(|other| other.id != conversation.id);
        recent.truncate(RECENT_LIMIT - 1);
        recent.push_front(conversation.clone());
    }

    /// Removes a deleted session, although its subscribers may still hold its conversation.
    pub async fn remove(&self, id: &SessionId) {
        let _loading = self.loading.lock().await;
        self.in_use.lock().remove(id);
        self.recent.lock().retain(|recent| recent.id != *id);
    }
}
