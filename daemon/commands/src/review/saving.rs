//! Stores a finished review. New findings become threads, and the threads of earlier findings are brought up to date.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use vantage_agent::ToolContext;
use vantage_protocol::{Problem, Review, Role, ThreadId, ThreadMessage, ThreadStatus};

use super::earlier::Earlier;
use super::finding::LocatedFinding;
use super::stored::{StoredReview, WorkspaceFiles};
use super::submission::EarlierVerdict;
use super::target::Change;
use crate::threads::{self, Record};

pub struct Outcome {
    /// The review, with no id and no findings yet.
    pub review: Review,
    /// What this review has reported. A finding that is known already has its thread.
    pub found: Vec<LocatedFinding>,
    pub earlier: Earlier,
    pub verdicts: Vec<EarlierVerdict>,
    /// The threads of the earlier findings that the second pass has dropped.
    pub dropped: HashSet<ThreadId>,
    /// The digests of the review's focus and of the passages that have been reviewed.
    pub passages: Vec<String>,
}

/// A review that had nothing to look at is not stored, so that the earlier review stays the latest.
pub async fn save(context: ToolContext, change: Change, outcome: Outcome) -> Result<Review, Problem> {
    let Outcome { mut review, mut found, earlier, verdicts, dropped, passages } = outcome;
    if review.reviewed.is_empty() && found.is_empty() && review.dismissed == 0 && review.complete {
        return Ok(review);
    }
    let run_context = &context.run_context;
    let store = run_context.store();
    review.id = context.author.owner.clone();
    run_context.filter().mask_fields(&mut review);

    let reported: HashSet<_> = found.iter().filter_map(|located| located.finding.thread).collect();
    // For each fixed finding, whether its line is gone.
    let mut closed = HashMap::new();
    let mut fixed = Vec::new();
    for finding in earlier.findings {
        let is_undecided = |thread: &ThreadId| !reported.contains(thread) && !dropped.contains(thread);
        let Some(thread) = finding.located.finding.thread.filter(is_undecided) else { continue };
        let is_unseen = finding.located.data.fingerprint.is_some()
            && review.left_out.iter().any(|entry| entry.file == finding.located.finding.file);
        if !is_unseen && finding.is_fixed(&verdicts) {
            closed.insert(thread, !finding.has_line);
            fixed.push(finding.located.finding.id);
        } else {
            let mut located = finding.located;
            located.finding.still_open = true;
            found.push(located);
        }
    }
    found.sort_by_cached_key(|LocatedFinding { finding, .. }| {
        (Reverse(finding.severity), finding.file.clone(), finding.line)
    });
    let mut files = WorkspaceFiles::new(context.workspace());
    for located in &mut found {
        located.data.was_in_workspace = files.current_line(located).await.is_some();
        run_context.filter().mask_fields(located);
        located.data.subject = change.subject.clone();
    }

    let message = |located: &LocatedFinding| ThreadMessage {
        author: Some(if located.data.fingerprint.is_some() { run_context.model_name() } else { "Vantage" }.into()),
        session: Some(context.author.session.clone()),
        ..ThreadMessage::new(Role::Model, &located.finding.description)
    };
    let mut drafts = Vec::new();
    for located in found.iter().filter(|located| located.finding.thread.is_none()) {
        drafts.push(located.draft(&change.versions, Some(&review.id), message(located)).await);
    }
    threads::add(run_context.agent(), context.workspace().root(), drafts).await?;

    let continued: HashMap<ThreadId, _> = found.iter().filter_map(|it| Some((it.finding.thread?, it))).collect();
    let ids: Vec<_> = continued.keys().chain(closed.keys()).chain(&dropped).copied().collect();
    let update = |record: &mut Record| {
        if let Some(located) = continued.get(&record.id) {
            record.path = Some(record.root.join(&located.finding.file));
            continue_thread(record, located, &review.id, message(located));
        } else if !record.status.is_closed() || record.status == ThreadStatus::Fixed && dropped.contains(&record.id) {
            let (status, notice) = match dropped.contains(&record.id) {
                true => (ThreadStatus::Resolved, "The second pass of a later review dropped this finding."),
                false => (ThreadStatus::Fixed, "A later review found this fixed."),
            };
            record.status = status;
            if let Some(mut located) = LocatedFinding::of_thread(record) {
                located.data.was_line_gone = closed.get(&record.id) == Some(&true);
                record.details.private = serde_json::json!(located.data);
            }
            record.messages.push(ThreadMessage::new(Role::Notice, notice));
        }
        Ok(())
    };
    store.update_threads(&ids, update).await?;

    let still_open = found.iter().filter(|it| it.finding.still_open).map(|it| it.finding.id.clone()).collect();
    let findings = found.into_iter().map(|located| located.finding.id).collect();
    let stored = StoredReview { review, findings, still_open, fixed, passages, commit: change.commit };
    let session = &context.author.session;
    store.add_review(&stored.review.id, context.workspace().root(), session, &change.subject, &stored).await?;
    stored.with_findings(store, context.workspace()).await
}

/// The thread now belongs to the new review, so it outlives the deletion of the earlier one.
fn continue_thread(record: &mut Record, located: &LocatedFinding, review: &str, description: ThreadMessage) {
    located.write_to(&mut record.details, Some(review));
    match record.messages.first_mut().filter(|first| first.role == Role::Model) {
        Some(first) => {
            first.text = description.text;
            first.session = description.session;
        }
        None => record.messages.insert(0, description),
    }
    if matches!(record.status, ThreadStatus::Fixed | ThreadStatus::Resolved) {
        record.status = ThreadStatus::Open;
        record.messages.push(ThreadMessage::new(Role::Notice, "A later review reported this again."));
    }
}
