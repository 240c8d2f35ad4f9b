//! The rules for a model that answers in the thread of a finding or of a pull request's comment.
//!
//! The working tree may be the change under review, so its rule files are not used.

use std::sync::Arc;

use vantage_agent::{Instruction, RunContext};
use vantage_instructions::CommitRules;
use vantage_protocol::{Problem, Review, ThreadKind};
use vantage_store::review::ReviewFilter;
use vantage_workspace::git;

use super::stored::StoredReview;
use super::tools;
use crate::threads::Record;

/// Returns the user's own rules and those of the review's base. If that base is unknown or gone, the project's rules are
/// left out. Returns `None` for a thread that is not about a change under review.
pub(crate) async fn rules_for_thread(
    run_context: &Arc<RunContext>,
    record: &Record,
) -> Result<Option<Vec<Instruction>>, Problem> {
    if record.kind != ThreadKind::Finding && record.details.forge_id.is_none() {
        return Ok(None);
    }
    let root = run_context.workspace.root();
    let mut rules = None;
    if let Some(Review { repository, comparison, .. }) = review_of(run_context, record).await? {
        rules = CommitRules::load(run_context.clone(), &repository, &comparison.base.commit).await.ok();
    }
    if rules.is_none()
        && let Ok(tree) = git::empty_tree(root).await
    {
        rules = CommitRules::load(run_context.clone(), root, &tree).await.ok();
    }
    let Some(rules) = rules else { return Ok(Some(Vec::new())) };
    let paths: Vec<_> = record.path.iter().map(|path| run_context.workspace.show(path)).collect();
    // An answer has no tool that reads the base. So it gets no list of rule files to read for itself.
    Ok(Some(rules.for_paths(&paths, tools::READ).await))
}

/// The review that has the finding, or else the latest review of the thread's pull request.
async fn review_of(run_context: &RunContext, record: &Record) -> Result<Option<Review>, Problem> {
    let id = record.details.finding.as_ref().and_then(|finding| finding.review.as_deref());
    let pull_request = record.details.forge_id.as_deref().and_then(|id| id.split_once('#'));
    let filter = match (id, pull_request) {
        (Some(_), _) => ReviewFilter { id, ..ReviewFilter::default() },
        (None, Some((url, _))) => ReviewFilter { subject: Some(url), ..ReviewFilter::default() },
        (None, None) => return Ok(None),
    };
    let stored = StoredReview::find(run_context.store(), &run_context.workspace, filter).await?;
    Ok(stored.map(|stored| stored.review))
}
