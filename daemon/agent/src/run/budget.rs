//! Keeps requests within the model's context window, since some servers silently truncate longer requests.

use std::sync::Arc;

use vantage_protocol::{Compaction, Entry, EntryBody, EntryId, ErrorCode, Level, Problem, Pruned};

use super::{Halt, Run, RunSpec};
use crate::request::{View, size};
use crate::{Responder, RunContext};

/// The share of the window that a request may take. The rest is left for the answer.
const PROMPT_SHARE: f64 = 0.85;
/// A request that could not be made smaller is still sent if it takes no more than this share.
const MAX_SHARE: f64 = 0.95;
/// Pruning invalidates the provider's cache, so it waits until it would free this share of the window.
const WORTHWHILE_SHARE: f64 = 0.1;
const OUTPUT_LIMIT: std::ops::RangeInclusive<usize> = 1000..=50_000;

/// What a run has learned about the size of its requests.
#[derive(Default)]
pub struct SizeEstimate {
    size_ratio: Option<f64>,
    /// After a summary fails, the next one is tried only when the history has grown past this size.
    retry_summary_above: usize,
}

impl RunSpec {
    /// Refuses a prompt that cannot fit even with no history.
    pub(super) fn check_fit(&self) -> Result<(), Problem> {
        if self.size_without_history() > self.run_context.request_capacity() {
            return Err(overflow(
                &self.run_context.model,
                self.size_without_history(),
                "The prompt with its context",
                "Send less",
            ));
        }
        Ok(())
    }

    pub(super) fn fixed_size(&self) -> usize {
        self.system.len()
            + size::of_entries(&self.background)
            + self.listed_tools().iter().map(|tool| tool.size).sum::<usize>()
    }

    /// Returns the number of bytes that are left for history and tool results.
    pub(super) fn room(&self) -> usize {
        self.run_context.request_capacity().saturating_sub(self.size_without_history())
    }

    /// Returns the size in bytes that pruning and summaries keep requests within. That is the context window, or the
    /// smaller size above which the model's price rises. A prompt that fills half of the smaller size gets the window.
    fn preferred_window(&self) -> usize {
        let threshold =
            self.run_context.model.as_model().and_then(|model| model.long_context_threshold()).map(size::bytes);
        let threshold = threshold.filter(|&bytes| self.size_without_history() < bytes / 2);
        threshold.unwrap_or(usize::MAX).min(self.run_context.window())
    }

    fn size_without_history(&self) -> usize {
        self.fixed_size() + size::of_blocks(&self.message.content)
    }
}

impl RunContext {
    /// Returns the largest size of a request in bytes. There is no limit if the context window is unknown.
    pub fn request_capacity(&self) -> usize {
        size::share(self.window(), PROMPT_SHARE)
    }

    pub(super) fn window(&self) -> usize {
        self.model.context_window().map_or(usize::MAX, size::bytes)
    }
}

impl Run {
    /// Prunes or summarises the history if needed. Returns the entries for the next request, and the number of bytes
    /// that are left for tool results.
    pub(super) async fn fit(
        &self,
        estimate: &mut SizeEstimate,
        summary_focus: Option<String>,
    ) -> Result<(Vec<Arc<Entry>>, usize), Halt> {
        let run_context = &self.spec.run_context;
        let fixed = self.spec.fixed_size();
        let mut view = self.view().await?;
        let settings = &run_context.settings.context;
        let window = run_context.window();
        estimate.size_ratio = view.size_ratio(self.model().name(), fixed).or(estimate.size_ratio);
        let effective_window = size::share(self.spec.preferred_window(), 1.0 / estimate.size_ratio.unwrap_or(1.0));
        let is_over = |view: &View, share: f64| fixed + view.size() > size::share(effective_window, share);

        let has_too_many = settings.max_tool.is_some_and(|most| view.count_prunable_results(&settings.exclude) > most);
        let is_full = is_over(&view, settings.compact_at.0);
        if (has_too_many || is_full || is_over(&view, settings.prune_at.0))
            && let Some(kept) = view.last_exchanges(settings.keep.max(1))
        {
            let pruned = self.pruning(view.entries[kept].id.clone());
            let smaller = view.pruned(&pruned, kept);
            let freed = view.size().saturating_sub(smaller.size());
            let is_urgent = has_too_many || is_full;
            let minimum_gain = if is_urgent { 0 } else { size::share(effective_window, WORTHWHILE_SHARE) };
            if freed > minimum_gain {
                self.record_pruning(&view, EntryId::generate(), pruned, freed).await?;
                view = smaller;
            }
        }

        let needs_summary = view.size() > estimate.retry_summary_above && is_over(&view, settings.compact_at.0);
        if summary_focus.is_some() || needs_summary {
            let limit = size::share(effective_window, settings.compact_at.0).min(fixed + view.size());
            match self.summarize(&view, limit, &summary_focus.unwrap_or_default()).await? {
                Ok(()) => {
                    view = self.view().await?;
                    estimate.retry_summary_above = 0;
                }
                Err(cause) => {
                    estimate.retry_summary_above =
                        view.size() + size::share(effective_window, WORTHWHILE_SHARE).min(view.size());
                    if let Some(cause) = cause {
                        self.context.commit(|batch| batch.notice(Level::Warning, cause.detail)).await?;
                    }
                }
            }
        }
        let counted = size::share(fixed + view.size(), view.size_ratio(self.model().name(), fixed).unwrap_or(1.0));
        if counted > window || fixed + view.size() > size::share(window, settings.compact_at.0.max(MAX_SHARE)) {
            let remedy = "Try :VantageCompact or :VantageClear in Neovim, start a new conversation";
            return Err(overflow(self.model(), counted, "The conversation", remedy).into());
        }
        // Older results can be pruned later, so only the results of the last two rounds reduce the room for new ones.
        let latest = view.entries[view.last_exchanges(2).unwrap_or(0)..].iter();
        let results = latest.filter(|entry| entry.run == self.id && matches!(entry.body, EntryBody::Tool(_)));
        let taken = self.spec.size_without_history() + results.map(|entry| size::of_entry(entry)).sum::<usize>();
        let room = size::share(effective_window, PROMPT_SHARE).saturating_sub(taken);
        Ok((view.into_request(&self.spec.background), room))
    }

    pub(super) fn pruning(&self, before: EntryId) -> Pruned {
        let settings = &self.spec.run_context.settings.context;
        Pruned { before, except: settings.exclude.clone(), arguments: settings.clear_input }
    }

    pub(super) async fn record_pruning(
        &self,
        view: &View,
        id: EntryId,
        pruned: Pruned,
        freed: usize,
    ) -> Result<(), Halt> {
        let text = format!("Old tool results were pruned, which frees about {} tokens.", size::tokens(freed));
        let first_kept = view.entries.first().map_or(&id, |first| &first.id).clone();
        let compaction = Compaction { first_kept, summary: None, pruned: Some(pruned), text };
        self.context.commit(|batch| batch.entry_as(id, EntryBody::Compaction(compaction))).await
    }
}

/// Returns the size limit for each call's result. The calls share half of `room`, and the other half is left for later
/// turns.
pub fn output_limit(room: usize, calls: usize) -> usize {
    (room / 2 / calls).clamp(*OUTPUT_LIMIT.start(), *OUTPUT_LIMIT.end())
}

fn overflow(model: &Responder, bytes: usize, what: &str, remedy: &str) -> Problem {
    let tokens = size::tokens(bytes);
    let window = model.context_window().unwrap_or_default();
    ErrorCode::ContextOverflow.because(format!(
        "{what} takes about {tokens} tokens, which leaves no room for an answer in the context window of {} ({window}). \
         {remedy}, or use a model with a larger `context_window`.",
        model.name()
    ))
}
