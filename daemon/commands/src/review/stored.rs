//! The reviews that are kept, and dismissals. A stored review names its findings, whose threads have the rest.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use vantage_agent::RunContext;
use vantage_protocol::{ErrorCode, Finding, Problem, Review, ReviewList, Side, ThreadStatus, complete_id};
use vantage_store::Store;
use vantage_store::review::ReviewFilter;
use vantage_workspace::{Workspace, git};

use super::finding::LocatedFinding;
use super::matching::Known;
use crate::location::{self, Lines};
use crate::threads::Record;

const PAGE: u32 = 200;

/// This is stored, so the names of the fields must stay.
#[derive(Serialize, Deserialize)]
pub struct StoredReview {
    /// The review with empty lists of findings.
    pub review: Review,
    /// The ids of the findings, most severe first.
    pub findings: Vec<String>,
    /// The ids in `findings` that an earlier review reported.
    #[serde(default)]
    pub still_open: Vec<String>,
    /// The ids of the earlier findings that this review found fixed.
    #[serde(default)]
    pub fixed: Vec<String>,
    /// The digests of the review's focus and of the passages that have been reviewed.
    #[serde(default)]
    pub passages: Vec<String>,
    /// The commit under review. The working tree and the staged changes have none.
    pub commit: Option<String>,
}

/// Returns the review with this id, or the latest review.
pub async fn get(store: &Store, workspace: &Workspace, id: Option<&str>) -> Result<Review, Problem> {
    let root = workspace.root().display();
    let stored = StoredReview::find(store, workspace, ReviewFilter { id, ..ReviewFilter::default() }).await?;
    let stored = stored.ok_or_else(|| {
        ErrorCode::NotFound.because(match id {
            Some(id) => format!("{root} has no review `{id}`. `vantage review --list` lists its reviews."),
            None => format!("{root} has no review. Make one with :VantageReview or `vantage review`."),
        })
    })?;
    stored.with_findings(store, workspace).await
}

/// Returns the reviews that have every word of `query`, the latest first. `before` is the id of a review.
pub async fn list(
    store: &Store,
    workspace: &Workspace,
    query: &str,
    before: Option<String>,
    limit: usize,
) -> Result<ReviewList, Problem> {
    let known = Known::all(store, workspace).await?;
    let threads = FindingThreads::of(&known, workspace);
    let mut files = WorkspaceFiles::new(workspace);
    let query = query.to_lowercase();
    let mut items = Vec::new();
    let mut before = before;
    loop {
        let filter = ReviewFilter { before: before.as_deref(), ..ReviewFilter::default() };
        let page: Vec<StoredReview> = store.reviews(workspace.root(), filter, PAGE).await?;
        let Some(last) = page.last() else { return Ok(ReviewList { items }) };
        before = Some(last.review.id.clone());
        for stored in page {
            if items.len() == limit {
                return Ok(ReviewList { items });
            }
            let text = stored.searchable_text(&threads);
            if query.split_whitespace().all(|word| text.contains(word)) {
                items.push(stored.fill(&threads, &mut files).await);
            }
        }
    }
}

/// Dismisses a finding, and returns the latest review.
pub async fn dismiss(store: &Store, workspace: &Workspace, id: &str) -> Result<Review, Problem> {
    let (record, _) = finding_thread(store, workspace, id).await?;
    let dismiss = |record: &mut Record| {
        record.status = ThreadStatus::Dismissed;
        Ok(())
    };
    store.update_threads(&[record.id], dismiss).await?;
    get(store, workspace, None).await
}

/// Ends the repository's dismissals. A finding of a latest review is open again, and any other counts as resolved.
pub async fn forget_dismissals(store: &Store, workspace: &Workspace) -> Result<u64, Problem> {
    let mut dismissed = Known::all(store, workspace).await?;
    dismissed.retain(Known::is_dismissed);
    let mut current = HashSet::new();
    for root in dismissed.iter().map(|known| &known.record.root).collect::<HashSet<_>>() {
        let latest: Vec<StoredReview> = store.reviews(root, ReviewFilter::default(), 1).await?;
        current.extend(latest.into_iter().flat_map(|stored| stored.findings));
    }
    let forget = |record: &mut Record| {
        let is_current = record.details.finding.as_ref().is_some_and(|finding| current.contains(&finding.id));
        record.status = if is_current { ThreadStatus::Open } else { ThreadStatus::Resolved };
        Ok(())
    };
    let ids: Vec<_> = dismissed.iter().map(|known| known.record.id).collect();
    Ok(store.update_threads(&ids, forget).await?.len() as u64)
}

/// The workspace's finding whose id starts with `id`, from any review.
pub(super) async fn finding_thread(
    store: &Store,
    workspace: &Workspace,
    id: &str,
) -> Result<(Record, LocatedFinding), Problem> {
    let mut known = Known::all(store, workspace).await?;
    known.retain(|known| known.record.root == workspace.root());
    let whole_id = complete_id(id, known.iter().map(|known| &*known.located.finding.id), "finding")?.map(str::to_owned);
    let found = known.into_iter().rfind(|known| Some(&known.located.finding.id) == whole_id.as_ref());
    found.map(|Known { record, located }| (record, located)).ok_or_else(|| {
        ErrorCode::NotFound.because(format!("This workspace has no finding `{id}`. Look at the review again."))
    })
}

impl StoredReview {
    pub async fn find(store: &Store, workspace: &Workspace, filter: ReviewFilter<'_>) -> Result<Option<Self>, Problem> {
        Ok(store.reviews(workspace.root(), filter, 1).await?.pop())
    }

    pub async fn latest_of(run_context: &RunContext, subject: &str) -> Result<Option<Self>, Problem> {
        let filter = ReviewFilter { subject: Some(subject), ..ReviewFilter::default() };
        Self::find(run_context.store(), &run_context.workspace, filter).await
    }

    /// The review with its findings as they are now, each with its current line in the workspace.
    pub async fn with_findings(self, store: &Store, workspace: &Workspace) -> Result<Review, Problem> {
        let known = Known::all(store, workspace).await?;
        Ok(self.fill(&FindingThreads::of(&known, workspace), &mut WorkspaceFiles::new(workspace)).await)
    }

    async fn fill(self, threads: &FindingThreads<'_>, files: &mut WorkspaceFiles<'_>) -> Review {
        let Self { mut review, findings, still_open, fixed, commit, .. } = self;
        review.fixed =
            fixed.iter().filter_map(|id| Some(threads.by_id.get(id.as_str())?.located.finding.clone())).collect();
        for Known { record, located } in findings.iter().filter_map(|id| threads.by_id.get(id.as_str())) {
            let mut finding = located.finding.clone();
            if record.status == ThreadStatus::Dismissed
                || threads.dismissed_elsewhere.contains(&(&*finding.id, finding.severity.name()))
            {
                review.dismissed += 1;
            } else if record.status == ThreadStatus::Fixed {
                review.fixed.push(finding);
            } else if !record.status.is_closed() {
                finding.still_open = still_open.contains(&finding.id);
                finding.current_line = files.current_line(located).await.filter(|_| finding.side == Side::Right);
                finding.outdated = files.has_changed(located).await;
                review.findings.push(finding);
            }
        }
        // On another branch, the lines are missing although nobody has fixed them.
        if let Some(commit) = commit.filter(|_| review.findings.iter().any(|finding| finding.outdated))
            && !git::is_ancestor(&review.root, &commit).await
        {
            review.findings.iter_mut().for_each(|finding| finding.outdated = false);
        }
        review
    }

    fn searchable_text(&self, threads: &FindingThreads<'_>) -> String {
        let Review { title, summary, reviewed, pull_request, .. } = &self.review;
        let mut parts = vec![title, summary];
        parts.extend(reviewed.iter().chain(pull_request.iter().map(|link| &link.title)));
        for Known { record, located } in self.findings.iter().filter_map(|id| threads.by_id.get(id.as_str())) {
            let Finding { title, file, anchor, .. } = &located.finding;
            parts.extend([title, file, anchor].into_iter().chain(record.messages.iter().map(|message| &message.text)));
        }
        parts.into_iter().map(|part| part.to_lowercase() + "\n").collect()
    }
}

struct FindingThreads<'a> {
    /// The workspace's own findings.
    by_id: HashMap<&'a str, &'a Known>,
    /// The id and the severity of each finding that was dismissed in another worktree.
    dismissed_elsewhere: HashSet<(&'a str, &'static str)>,
}

impl<'a> FindingThreads<'a> {
    fn of(known: &'a [Known], workspace: &Workspace) -> Self {
        let (own, others): (Vec<_>, Vec<_>) = known.iter().partition(|known| known.record.root == workspace.root());
        let others = others.into_iter().map(|known| &known.located.finding);
        Self {
            by_id: own.into_iter().map(|known| (&*known.located.finding.id, known)).collect(),
            dismissed_elsewhere: others.map(|finding| (&*finding.id, finding.severity.name())).collect(),
        }
    }
}

/// The workspace's files as the user sees them. Each is read only once.
pub struct WorkspaceFiles<'a> {
    workspace: &'a Workspace,
    texts: HashMap<String, Lines>,
}

impl<'a> WorkspaceFiles<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, texts: HashMap::new() }
    }

    pub async fn current_line(&mut self, located: &LocatedFinding) -> Option<usize> {
        match &located.data.fingerprint {
            Some(_) => located.line_in(self.lines(&located.finding.file).await),
            None => self.workspace.root().join(&located.finding.file).exists().then_some(located.data.line),
        }
    }

    /// Whether the user has changed the finding's line, applied its fix, or put back the line whose removal it is about.
    async fn has_changed(&mut self, located: &LocatedFinding) -> bool {
        let is_there = self.current_line(located).await.is_some();
        let was_there = located.data.was_in_workspace;
        let is_fixed = located.data.edit.is_some() && located.is_fix_applied(self.lines(&located.finding.file).await);
        match located.data.side {
            Side::Right => was_there && (!is_there || is_fixed),
            Side::Left => !was_there && is_there || is_fixed,
        }
    }

    async fn lines(&mut self, file: &str) -> &Lines {
        if !self.texts.contains_key(file) {
            let read = async { location::read(self.workspace, &self.workspace.place_inside(file).ok()?).await.ok() };
            let lines = read.await.unwrap_or_default();
            self.texts.insert(file.into(), lines);
        }
        &self.texts[file]
    }
}
