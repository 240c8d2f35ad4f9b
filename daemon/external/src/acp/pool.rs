//! The running agents, by conversation. Each uses hundreds of megabytes, so idle agents are soon stopped.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until, timeout_at};
use tokio_util::task::AbortOnDropHandle;
use vantage_agent::Follower;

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

    /// `follower` starts a run if the agent goes on by itself while it is idle.
    pub fn mark_idle(&self, conversation: &str, idle_limit: Duration, follower: Option<Follower>) {
        let all = self.0.clone();
        let key = conversation.to_owned();
        let until = Instant::now() + idle_limit;
        let mut pool = self.0.lock();
        let Some(kept) = pool.get_mut(conversation) else { return };
        let mailbox = kept.agent_session.connection.mailbox.clone();
        let timer = tokio::spawn(async move {
            let has_new_work = timeout_at(until, mailbox.until_new_work()).await.is_ok();
            // No run would see the agent's work, so an agent that cannot be followed is stopped at once.
            if let Some(follower) = follower.filter(|_| has_new_work)
                && follower.start().await.is_ok()
            {
                sleep_until(Instant::now() + idle_limit).await;
            }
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
