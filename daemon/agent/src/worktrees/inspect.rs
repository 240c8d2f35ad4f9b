//! Describes worktrees and their changes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use vantage_protocol::{
    Checkup, CheckupState, Comparison, ComparisonTarget, DiffTour, DiffWaypoint, LineCounts, Pinned, Problem,
    SessionId, Side, Waypoint, Worktree, WorktreeDiff, WorktreeState,
};
use vantage_store::StoredWorktree;
use vantage_workspace::git::Diff;
use vantage_workspace::git::worktree::{Snapshots, bytes_under, origin_of};
use vantage_workspace::{Editor, Workspace, blocking};

use super::open::{OpenWorktree, base_of, failure, project, state_of};
use crate::Agent;

const TOPIC: &str = "worktree";

/// Describes the session's worktree as it is now.
pub async fn get(agent: Arc<Agent>, id: SessionId, editor: Option<Arc<dyn Editor>>) -> Result<Worktree, Problem> {
    let mut worktree = OpenWorktree::of_session(&agent, &id).await?;
    worktree.snapshot(editor).await?;
    describe(&agent, &worktree.stored).await
}

/// Describes a worktree as of its latest snapshot.
pub(crate) async fn describe(agent: &Agent, stored: &StoredWorktree) -> Result<Worktree, Problem> {
    let sides = base_of(agent, stored).await?.zip(stored.work.clone()).filter(|(base, work)| base != work);
    let snapshots = project(agent, stored).snapshots;
    let (files, lines) = match sides {
        Some((base, work)) => {
            let counted = blocking(move || snapshots.count(&base, &work)).await;
            counted.map_err(|error| failure("read the worktree's changes", &error))?
        }
        None => (0, LineCounts::default()),
    };
    Ok(Worktree {
        path: stored.path.clone(),
        origin: stored.origin.clone(),
        state: state_of(stored),
        files,
        lines,
        committed: stored.committed.is_some() && stored.committed == stored.work,
        attempt: stored.attempt.clone(),
        note: None,
    })
}

/// If `root` is a worktree, returns the comparison of its changes that are not applied, and the repository that has it.
pub async fn comparison(agent: &Arc<Agent>, root: &Path) -> Result<Option<(PathBuf, Comparison)>, Problem> {
    if origin_of(root).is_none() {
        return Ok(None);
    }
    let mut worktree = OpenWorktree::at(agent, root).await?;
    let work = worktree.snapshot_of_disk().await?;
    Ok(Some((worktree.snapshots.root.clone(), compare(worktree.base().await?, work))))
}

/// With `all`, the diff includes the changes that are applied already.
pub async fn diff(
    agent: Arc<Agent>,
    id: SessionId,
    all: bool,
    editor: Option<Arc<dyn Editor>>,
) -> Result<WorktreeDiff, Problem> {
    let mut worktree = OpenWorktree::of_session(&agent, &id).await?;
    let work = worktree.snapshot(editor).await?;
    let base = if all { worktree.last_hand_back().await?.original } else { worktree.base().await? };
    let comparison = compare(base.clone(), work.clone());
    let repository = worktree.snapshots.root.clone();
    let changed = Diff::of(&Workspace::new(repository.clone(), None), comparison.clone()).await?.files;
    let files: Vec<_> = changed.into_iter().map(|file| file.path).collect();
    let root = worktree.stored.path.clone();
    let describe = move |snapshots: &Snapshots| {
        let patch = String::from_utf8_lossy(&snapshots.patch(&base, &work)?).into_owned();
        let tour = DiffTour { root, comparison, stops: stops_of(&patch, &files) };
        Ok(WorktreeDiff { repository, tour, patch, files })
    };
    worktree.run("compare", describe).await
}

/// Returns a line of `vantage doctor` for each worktree that has a folder or should have one, and one for all the rest.
pub async fn checkups(agent: &Agent) -> Result<Vec<Checkup>, Problem> {
    let megabytes = |bytes: u64| format!("{:.1} MB", bytes as f64 / 1e6);
    let all = agent.store.worktrees(None).await?;
    let mut items = Vec::new();
    let mut listed_bytes = 0;
    for stored in all.iter().filter(|stored| state_of(stored) != WorktreeState::Removed) {
        let Worktree { path, origin, state, files, .. } = describe(agent, stored).await?;
        let id = &stored.session;
        let name = format!("{}, a copy of {},", path.display(), origin.display());
        if state == WorktreeState::Missing {
            let remedy = format!("Run `vantage sessions restore {id}` or `vantage sessions discard {id}`.");
            items.push(CheckupState::Warning.of(TOPIC, format!("{name} was deleted by hand. {remedy}")));
            continue;
        }
        let bytes = blocking(move || bytes_under(&path)).await;
        listed_bytes += bytes;
        let work = match files {
            0 => "nothing to apply".into(),
            1 => "1 file to apply".into(),
            files => format!("{files} files to apply"),
        };
        let detail = format!("{name} takes {} and has {work}. Its conversation is {id}.", megabytes(bytes));
        items.push(CheckupState::Ok.of(TOPIC, detail));
    }
    if !all.is_empty() {
        let folder = agent.paths.worktrees();
        let rest = megabytes(blocking(move || bytes_under(&folder)).await.saturating_sub(listed_bytes));
        let detail = format!("The snapshots of worktrees take {rest}. Deleting a conversation frees its part.");
        items.push(CheckupState::Ok.of(TOPIC, detail));
    }
    Ok(items)
}

fn compare(base: String, work: String) -> Comparison {
    Comparison {
        base: Pinned { label: "your files".into(), commit: base },
        target: ComparisonTarget::Commit { label: "the worktree".into(), commit: work },
    }
}

/// Returns a stop at the first changed line of each hunk. `files` has the patch's files, in its order.
fn stops_of(patch: &str, files: &[String]) -> Vec<DiffWaypoint> {
    let mut files = files.iter();
    let mut file = None;
    let mut heading = "";
    // The numbers of the next old line and the next new line, until the hunk has its stop.
    let mut next: Option<[usize; 2]> = None;
    let mut stops = Vec::new();
    for line in patch.split('\n') {
        // A file that changes its type has two sections with the same heading.
        if line.starts_with("diff --git ") && line != heading {
            heading = line;
            file = files.next();
        } else if line.starts_with("@@ ") {
            let start = |sign: &str| line.split_once(sign)?.1.split([',', ' ']).next()?.parse().ok();
            next = start(" -").zip(start(" +")).map(Into::into);
        } else if let Some(([old, new], file)) = next.take().zip(file) {
            let (side, number) = match line.as_bytes().first() {
                Some(b'-') => (Side::Left, old),
                Some(b'+') => (Side::Right, new),
                _ => {
                    next = Some([old + 1, new + 1]);
                    continue;
                }
            };
            let anchor = line[1..].trim().into();
            let description = "Changed in the worktree.".into();
            let waypoint = Waypoint { file: file.clone(), line: number, anchor, description, stale: false };
            stops.push(DiffWaypoint { waypoint, side });
        }
    }
    stops
}
