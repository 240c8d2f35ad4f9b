//! Measures a run for the user: its time, its calls and its cost, and what each call changed in files.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use vantage_changes::{Author, DiffFilter};
use vantage_protocol::{ChangeSummary, DiffLine, Problem, RunTotals};
use vantage_secrets::has_random_word;

use super::Run;
use crate::RunContext;

#[derive(Default)]
pub(super) struct Counters {
    started_at: OnceLock<Instant>,
    calls: AtomicU32,
}

impl Counters {
    pub fn start(&self) {
        self.started_at.get_or_init(Instant::now);
    }

    pub fn add_call(&self) {
        self.calls.fetch_add(1, Ordering::Relaxed);
    }
}

impl Run {
    /// Returns `None` if the run never started.
    pub(super) fn totals(&self) -> Option<RunTotals> {
        let spent = self.spec.run_context.spent.lock().own;
        Some(RunTotals {
            duration_ms: self.counters.started_at.get()?.elapsed().as_millis() as u64,
            calls: self.counters.calls.load(Ordering::Relaxed),
            // A child run shares its parent's sum, so its own cost is not known here.
            cost: (spent > 0.0 && self.caller.is_none()).then_some(spent),
        })
    }

    /// Returns the id of the run's latest change to a file. A child run has none, because its changes are stored with
    /// those of its parent and of the other children.
    pub(super) async fn last_step_id(&self) -> Option<i64> {
        let Author { session, owner, .. } = &self.context.author;
        match self.caller {
            Some(_) => None,
            None => self.conversation.store.last_step_id(session, owner).await.ok(),
        }
    }

    /// Sums up what the call has changed since the step `after`. The call has had its effect, so a failure here must not
    /// hide its result.
    pub(super) async fn changes_of_call(&self, call: &str, after: Option<i64>) -> Option<Box<ChangeSummary>> {
        let summary = self.summarize_steps(call, after?).await;
        let summary = summary.inspect_err(|problem| tracing::warn!(%problem, "cannot sum up a call's changes")).ok()?;
        (summary.file_count > 0).then(|| summary.into())
    }

    async fn summarize_steps(&self, call: &str, after: i64) -> Result<ChangeSummary, Problem> {
        let run_context = &self.spec.run_context;
        let Author { session, owner, .. } = &self.context.author;
        let mut steps = run_context.store().steps_after(session, std::slice::from_ref(owner), after).await?;
        steps.retain(|step| step.details.call.as_ref().is_none_or(|own| own == call));
        let filter = without_secrets(run_context.clone());
        Ok(run_context.changes().summarize(&run_context.workspace, steps, Some(filter)).await?)
    }
}

fn without_secrets(run_context: Arc<RunContext>) -> DiffFilter {
    Arc::new(move |path: &Path, texts: [&[u8]; 2], lines: &mut Vec<DiffLine>| {
        let filter = run_context.filter();
        if run_context.gate.hides(path) {
            return lines.clear();
        }
        // A line from the middle of a key is recognised only in the whole file.
        if lines.iter().any(|line| has_random_word(&line.text)) {
            for text in texts {
                filter.learn_formats(&run_context.workspace.show(path), &String::from_utf8_lossy(text));
            }
        }
        lines.iter_mut().for_each(|line| filter.mask_in_place(&mut line.text));
    })
}
