//! Streams a conversation's events to one subscriber.

use std::sync::Arc;

use futures::Stream;
use tokio_util::sync::CancellationToken;
use vantage_protocol::{Problem, SessionEvent};

use super::state::State;
use super::{Conversation, Cursor, cursor};

/// How many events are read from the store at a time for a subscriber that is behind.
const PAGE: u32 = 32;

impl Conversation {
    /// Streams the events after `cursor`. The stream ends when `stopped` is cancelled and all events have been sent.
    pub fn subscribe(
        self: Arc<Self>,
        mut cursor: Cursor,
        stopped: CancellationToken,
    ) -> Result<impl Stream<Item = SessionEvent>, Problem> {
        let mut state = self.state.subscribe();
        if cursor.seq > state.borrow().position.seq {
            return Err(cursor::unknown(cursor));
        }
        let subscriber = self.subscribers.clone();
        Ok(async_stream::stream! {
            let _subscriber = subscriber;
            let mut outputs = 0;
            loop {
                let last_round = stopped.is_cancelled();
                let recent = catch_up(&state.borrow_and_update(), &mut cursor, &mut outputs);
                let events = match recent {
                    Ok(events) => events,
                    Err(remembered_from) => match self.replay(&mut cursor, remembered_from).await {
                        Ok(events) => events,
                        Err(problem) => return tracing::error!(%problem, "cannot replay events"),
                    },
                };
                if events.is_empty() && cursor.seq == state.borrow().position.seq {
                    if last_round {
                        return;
                    }
                    stopped.run_until_cancelled(state.changed()).await;
                }
                for event in events {
                    yield event;
                }
            }
        })
    }

    async fn replay(&self, cursor: &mut Cursor, until: u32) -> Result<Vec<SessionEvent>, Problem> {
        let stored = self.store.events(&self.id, cursor.seq, PAGE.min(until - cursor.seq)).await?;
        let mut events = Vec::new();
        // The end of a run is missing from the store if the disk was full.
        let mut stored = stored.into_iter().take_while(|(seq, _)| *seq <= until).peekable();
        if stored.peek().is_none() {
            cursor.seq = until;
        }
        stored.for_each(|(seq, event)| cursor.advance_past(seq, event, &mut events));
        Ok(events)
    }
}

/// Returns the new events from memory. If the cursor is too far behind, the error is the last event to read from the
/// store.
fn catch_up(state: &State, cursor: &mut Cursor, outputs: &mut u64) -> Result<Vec<SessionEvent>, u32> {
    let known = cursor.seq.checked_sub(state.oldest_in_memory()).ok_or(state.oldest_in_memory())?;
    let mut events = Vec::new();
    for event in state.recent.iter().skip(known as usize) {
        cursor.advance_past(cursor.seq + 1, event.clone(), &mut events);
    }
    if let Some(draft) = &state.draft {
        cursor.follow(draft, &mut events);
    }
    if std::mem::replace(outputs, state.output_count) != state.output_count {
        events.extend(state.output.clone().map(|event| SessionEvent { event, cursor: cursor.to_string() }));
    }
    Ok(events)
}
