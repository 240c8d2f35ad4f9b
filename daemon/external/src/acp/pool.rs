//! The running agents, by conversation. Each uses hundreds of megabytes, so idle agents are soon stopped.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use crate::acp::session::AgentSession;

const MAX_IDLE: usize = 3;

#[derive(Default)]
pub struct SessionPool(Arc<Mutex<HashMap<String, PoolEntry>>>);

struct PoolEntry {
    agent_session: Arc<AgentSession>,
    /// For an idle agent, the time at which it will be stopped and the timer that stops it.
    release: Option<(Instant, AbortOnDropHandle<()>)>,
}

impl SessionPool {
    pub fn get(&self, conversation: &str) -> Option<Arc<AgentSession>> {
        self.0.lock().get(conversation).map(|kept| kept.agent_session.clone())
    }

    pub fn all(&self) -> Vec<Arc<AgentSession>> {
        self.0.lock().values().map(|kept| kept.agent_session.clone()).collect()
    }

    pub fn insert_active(&self, conversation: &str, agent_session: Arc<AgentSession>) {
        self.0.lock().insert(conversation.into(), PoolEntry { agent_session, release: None });
    }

    pub fn remove(&self, conversation: &str) -> Option<Arc<AgentSession>> {
        self.0.lock().remove(conversation).map(|kept| kept.agent_session)
    }

    pub fn mark_idle(&self, conversation: &str, idle_limit: Duration) {
        let all = self.0.clone();
        let key = conversation.to_owned();
        let until = Instant::now() + idle_limit;
        let mut pool = self.0.lock();
        let Some(kept) = pool.get_mut(conversation) else { return };
        let timer = tokio::spawn(async move {
            sleep_until(until).await;
            all.lock().remove(&key);
        });
        kept.release = Some((until, AbortOnDropHandle::new(timer)));
        let mut idle: Vec<_> =
            pool.iter().filter_map(|(key, kept)| Some((kept.release.as_ref()?.0, key.clone()))).collect();
        idle.sort();
        for (_, key) in idle.iter().rev().skip(MAX_IDLE) {
            pool.remove(key);
        }
    }
}
