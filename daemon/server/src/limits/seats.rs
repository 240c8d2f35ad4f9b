//! How many connections a listener keeps.
//!
//! A connection takes a seat with its first request that is let in, and keeps it. Until then it stands, and when too many
//! do, the oldest is closed. So connections that say nothing, or that lack the token, can never keep a client out.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock, Weak};

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use vantage_protocol::{ErrorCode, Problem};

const SEATS: usize = 1024;
const STANDING_ROOM: usize = 2048;

pub struct Room {
    seats: Arc<Semaphore>,
    /// Oldest first. Some may have sat down or left since.
    standing: VecDeque<Weak<Visitor>>,
}

/// One connection. Its seat is free once this is dropped.
pub struct Visitor {
    seats: Arc<Semaphore>,
    seat: OnceLock<OwnedSemaphorePermit>,
    shown_out: Notify,
}

impl Room {
    pub fn new() -> Self {
        Self { seats: Arc::new(Semaphore::new(SEATS)), standing: VecDeque::new() }
    }

    pub fn enter(&mut self) -> Arc<Visitor> {
        self.standing.retain(|visitor| visitor.upgrade().is_some_and(|visitor| visitor.seat.get().is_none()));
        if self.standing.len() == STANDING_ROOM
            && let Some(oldest) = self.standing.pop_front().and_then(|oldest| oldest.upgrade())
        {
            oldest.shown_out.notify_one();
        }
        let visitor = Arc::new(Visitor { seats: self.seats.clone(), seat: OnceLock::new(), shown_out: Notify::new() });
        self.standing.push_back(Arc::downgrade(&visitor));
        visitor
    }
}

impl Visitor {
    pub(super) fn sit(&self) -> Result<(), Problem> {
        if self.seat.get().is_none() {
            let full = |_| ErrorCode::Busy.because(format!("The limit of {SEATS} connections is reached. Close some."));
            let seat = self.seats.clone().try_acquire_owned().map_err(full)?;
            self.seat.get_or_init(|| seat);
        }
        Ok(())
    }

    pub(super) async fn until_shown_out(&self) {
        self.shown_out.notified().await;
    }
}
