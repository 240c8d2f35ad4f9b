//! A turn is taken by a model, or by an outside agent that stands in for one.

use std::sync::Arc;

use vantage_protocol::{AssistantMessage, Entry};

use super::{Halt, Run};

pub trait Backend: Send + Sync {}

impl Run {
    pub(super) async fn turn(&self, entries: &[Arc<Entry>]) -> Result<AssistantMessage, Halt> {
        self.reply(entries).await
    }
}
