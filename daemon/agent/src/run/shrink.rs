//! Shrinks the history when the user asks, or when the provider has refused a request as too long.

use vantage_protocol::{Compaction, EntryBody, EntryId, Event, Level, Notice, Problem, RunResult, Shrink};

use super::{Halt, Run};
use crate::request::{View, size};

impl Run {
    /// Shrinks the history as the user asked. The run's prompt says what a summary must keep.
    pub(super) async fn shrink(&self, how: Shrink) -> Result<RunResult, Halt> {
        let view = self.view().await?;
        let is_done = view.size() > 0
            && match how {
                Shrink::Summary => self.summarize_all(&view).await?,
                Shrink::Tools => self.prune_all(&view).await?,
                Shrink::All => self.clear().await.map(|()| true)?,
            };
        if !is_done {
            self.context.commit(|batch| batch.notice(Level::Info, "There is nothing to leave out.")).await?;
        }
        let markdown = self.history().await?.last().map_or_else(String::new, |last| match &last.body {
            EntryBody::Compaction(Compaction { text, .. }) | EntryBody::Notice(Notice { text, .. }) => text.clone(),
            _ => String::new(),
        });
        Ok(RunResult::Answer { markdown })
    }

    /// Summarises the history after the provider has refused a request, even if our estimate says that it fits.
    pub(super) async fn shrink_after(&self, refusal: Problem) -> Result<(), Halt> {
        let view = self.view().await?;
        match self.summarize(&view, self.spec.fixed_size() + size::share(view.size(), 0.7), "").await? {
            Ok(()) => Ok(()),
            Err(None) => Err(refusal.into()),
            Err(Some(cause)) => Err(refusal.code.because(format!("{refusal} {cause}")).into()),
        }
    }

    async fn summarize_all(&self, view: &View) -> Result<bool, Halt> {
        let limit = self.spec.run_context.request_capacity().min(self.spec.fixed_size() + view.size());
        let focus = self.spec.prompt.strip_prefix(Shrink::PROMPT).unwrap_or(&self.spec.prompt).trim();
        match self.summarize(view, limit, focus).await? {
            Err(Some(problem)) => Err(problem.into()),
            outcome => Ok(outcome.is_ok()),
        }
    }

    async fn prune_all(&self, view: &View) -> Result<bool, Halt> {
        let id = EntryId::generate();
        let pruned = self.pruning(id.clone());
        let freed = view.size().saturating_sub(view.pruned(&pruned, view.entries.len()).size());
        if freed > 0 {
            self.record_pruning(view, id, pruned, freed).await?;
        }
        Ok(freed > 0)
    }

    async fn clear(&self) -> Result<(), Halt> {
        // Pending notes are discarded, since they are about the history that is being cleared.
        self.notes().await?;
        let id = EntryId::generate();
        let text = "Cleared: the model starts afresh from here.".into();
        let compaction = Compaction { first_kept: id.clone(), summary: None, pruned: None, text };
        self.context
            .commit(|batch| {
                batch.entry_as(id, EntryBody::Compaction(compaction));
                batch.event(Event::TodosUpdated { items: Vec::new() });
            })
            .await
    }
}
