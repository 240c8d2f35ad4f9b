//! Streams everything that waits for the user: approvals and pending changes.

use std::sync::Arc;
use std::time::Duration;

use futures::Stream;
use tokio::time::Instant;
use vantage_protocol::{Activity, ChangedFile};

use crate::Agent;

/// Each event lists every file with hunks. A pause in proportion to that list keeps the stream's size linear when
/// thousands of files change one after the other.
const PAUSE_PER_FILE: Duration = Duration::from_micros(200);

/// Sends the present state first, and then each change, until the daemon stops.
pub fn activity(agent: Arc<Agent>) -> impl Stream<Item = Activity> {
    let mut approvals = agent.approvals.watch();
    let mut changes = agent.changes.watch();
    approvals.mark_changed();
    changes.mark_changed();
    async_stream::stream! {
        let mut next_list = Instant::now();
        loop {
            yield tokio::select! {
                biased;
                Ok(()) = approvals.changed() => Activity::Approvals { items: agent.approvals.list() },
                Ok(()) = async { pause_until(next_list).await; changes.changed().await } => {
                    let files = changes.borrow_and_update().files.clone().into_iter();
                    next_list = Instant::now() + PAUSE_PER_FILE * files.len() as u32;
                    Activity::Changes { files: files.map(|(path, serial)| ChangedFile { path, serial }).collect() }
                }
                () = agent.lifecycle.until_stopped() => return,
            };
        }
    }
}

async fn pause_until(time: Instant) {
    // A timer takes a millisecond even if its time has passed.
    if time > Instant::now() {
        tokio::time::sleep_until(time).await;
    }
}
