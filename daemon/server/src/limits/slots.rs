//! Limits how many connections a listener keeps open.
//!
//! A new connection is pending. Its first authorized request makes it active, and it stays active until it closes. When
//! too many connections are pending, the oldest is evicted. Connections that send nothing or lack the token can therefore
//! never lock a client out.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock, Weak};

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use vantage_protocol::{ErrorCode, Problem};

const ACTIVE_LIMIT: usize = 1024;
const PENDING_LIMIT: usize = 2048;

pub struct ConnectionLimiter {
    permits: Arc<Semaphore>,
    /// Pending connections, oldest first. Some may have become active or closed since they were added.
    pending: VecDeque<Weak<Slot>>,
}

/// One connection's place in the limiter. Dropping the slot frees that place.
pub struct Slot {
    permits: Arc<Semaphore>,
    /// Set once the connection is active.
    permit: OnceLock<OwnedSemaphorePermit>,
    eviction: Notify,
}

impl ConnectionLimiter {
    pub fn new() -> Self {
        Self { permits: Arc::new(Semaphore::new(ACTIVE_LIMIT)), pending: VecDeque::new() }
    }

    /// Adds a pending connection, and evicts the oldest one if too many are pending.
    pub fn add(&mut self) -> Arc<Slot> {
        self.pending.retain(|slot| slot.upgrade().is_some_and(|slot| slot.permit.get().is_none()));
        if self.pending.len() == PENDING_LIMIT
            && let Some(oldest) = self.pending.pop_front().and_then(|oldest| oldest.upgrade())
        {
            oldest.eviction.notify_one();
        }
        let slot = Arc::new(Slot { permits: self.permits.clone(), permit: OnceLock::new(), eviction: Notify::new() });
        self.pending.push_back(Arc::downgrade(&slot));
        slot
    }
}

impl Slot {
    /// Makes the connection active. Fails if too many are active already.
    pub(super) fn activate(&self) -> Result<(), Problem> {
        if self.permit.get().is_none() {
            let permit = self.permits.clone().try_acquire_owned().map_err(|_| {
                ErrorCode::Busy.because(format!("The limit of {ACTIVE_LIMIT} connections is reached. Close some."))
            })?;
            self.permit.get_or_init(|| permit);
        }
        Ok(())
    }

    /// Resolves when the connection must close to make room for a newer one.
    pub(super) async fn evicted(&self) {
        self.eviction.notified().await;
    }
}
