//! Sums up a run: what it changed, what it took, and which hunks still wait for the user.

use std::sync::Arc;

use vantage_protocol::{EntryBody, EntryId, ErrorCode, Event, Problem, RunId, RunSummary, SessionId, SummaryLabels};
use vantage_workspace::{Editor, Workspace};

use super::Sessions;

impl Sessions {
    /// With no `run`, sums up the last run of the current branch, as `last_run_to_sum_up` finds it.
    pub async fn run_summary(
        self: &Arc<Self>,
        id: SessionId,
        run: Option<RunId>,
        editor: Option<Arc<dyn Editor>>,
    ) -> Result<RunSummary, Problem> {
        // Listing a file's hunks can store its state, which must not be dropped half-way.
        self.change(id, async move |sessions, conversation| {
            let id = &conversation.id;
            let is_named = run.is_some();
            let run = match (run, conversation.head()) {
                (None, Some(head)) => sessions.last_run_to_sum_up(head).await?,
                (run, _) => run,
            };
            let run = run.ok_or_else(|| ErrorCode::NotFound.because("This conversation has no run yet."))?;
            let (status, totals) = match sessions.store.end_of_run(id, &run).await? {
                Some(Event::RunFinished { status, totals, .. }) => (Some(status), totals),
                _ if is_named => return Err(ErrorCode::NotFound.because("No such run has ended in this conversation.")),
                _ => (None, None),
            };
            let workspace = Workspace::new(conversation.root().into(), editor);
            let steps = sessions.store.steps(id, &[run.to_string()]).await?;
            let changes = sessions.changes.summarize(&workspace, steps, None).await?;
            let pending = sessions.changes.pending_of(&workspace, id).await?;
            let labels = SummaryLabels::new(totals, &changes, &pending);
            Ok(RunSummary { run, status, totals, changes, pending, labels })
        })
        .await
    }

    /// Skips the user's own commands that have changed no file, unless the branch has no other run.
    async fn last_run_to_sum_up(&self, head: EntryId) -> Result<Option<RunId>, Problem> {
        let mut skipped = Vec::new();
        let mut next = Some(head);
        while let Some(id) = next {
            let Some(entry) = self.store.entry(&id).await? else { break };
            if skipped.last() != Some(&entry.run) {
                match &entry.body {
                    // The call of the user's own command has its run's id.
                    EntryBody::Tool(result) if result.call == entry.run.as_str() && result.changes.is_none() => {}
                    _ => return Ok(Some(entry.run)),
                }
                skipped.push(entry.run);
            }
            next = entry.parent;
        }
        Ok(skipped.into_iter().next())
    }
}
