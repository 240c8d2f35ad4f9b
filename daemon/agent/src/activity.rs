//! Streams everything that waits for the user: approvals and pending changes.

use std::sync::Arc;

use futures::Stream;
use vantage_protocol::{Activity, ChangedFile};

use crate::Agent;

/// Sends the present state first, and then each change, until the daemon stops.
pub fn activity(agent: Arc<Agent>) -> impl Stream<Item = Activity> {
    let mut approvals = agent.approvals.watch();
    let mut changes = agent.changes.watch();
    approvals.mark_changed();
    changes.mark_changed();
    async_stream::stream! {
        loop {
            yield tokio::select! {
                biased;
                Ok(()) = approvals.changed() => Activity::Approvals { items: agent.approvals.list() },
                Ok(()) = changes.changed() => {
                    let files = changes.borrow_and_update().files.clone().into_iter();
                    Activity::Changes { files: files.map(|(path, serial)| ChangedFile { path, serial }).collect() }
                }
                () = agent.lifecycle.until_stopped() => return,
            };
        }
    }
}
