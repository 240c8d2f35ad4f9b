//! The agents that are running, by conversation. Each takes hundreds of megabytes, so idle ones do not stay for long.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use crate::acp::seat::Seat;

const MOST_IDLE: usize = 3;

#[derive(Default)]
pub struct Seats(Arc<Mutex<HashMap<String, Kept>>>);

struct Kept {
    seat: Arc<Seat>,
    /// When it is let go, if it is idle.
    release: Option<(Instant, AbortOnDropHandle<()>)>,
}

impl Seats {
    pub fn get(&self, conversation: &str) -> Option<Arc<Seat>> {
        self.0.lock().get(conversation).map(|kept| kept.seat.clone())
    }

    pub fn all(&self) -> Vec<Arc<Seat>> {
        self.0.lock().values().map(|kept| kept.seat.clone()).collect()
    }

    pub fn occupy(&self, conversation: &str, seat: Arc<Seat>) {
        self.0.lock().insert(conversation.into(), Kept { seat, release: None });
    }

    pub fn remove(&self, conversation: &str) -> Option<Arc<Seat>> {
        self.0.lock().remove(conversation).map(|kept| kept.seat)
    }

    pub fn leave(&self, conversation: &str, linger: Duration) {
        let (all, key, until) = (self.0.clone(), conversation.to_owned(), Instant::now() + linger);
        let mut seats = self.0.lock();
        let Some(kept) = seats.get_mut(conversation) else { return };
        let timer = tokio::spawn(async move {
            sleep_until(until).await;
            all.lock().remove(&key);
        });
        kept.release = Some((until, AbortOnDropHandle::new(timer)));
        let mut idle: Vec<_> =
            seats.iter().filter_map(|(key, kept)| Some((kept.release.as_ref()?.0, key.clone()))).collect();
        idle.sort();
        for (_, key) in idle.iter().rev().skip(MOST_IDLE) {
            seats.remove(key);
        }
    }
}
