//! Lets the user review changes that anyone made.
//!
//! A baseline is the workspace as the user last saw it. A round turns every difference from the baseline into pending
//! hunks, and then updates the baseline.

mod base_commit;

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;

use tokio::sync::Mutex;
use vantage_agent::Agent;
use vantage_changes::{Error, WriteTarget};
use vantage_protocol::{Baseline, ErrorCode, LeftOut, Problem, Round};
use vantage_store::Store;
use vantage_store::review::Snapshot;
use vantage_workspace::git::unusable_name;
use vantage_workspace::{Place, Workspace};

use base_commit::{BaseCommit, Differences};

const FILE_LIMIT: usize = 20_000;
const BYTE_LIMIT: usize = 128 << 20;

/// Keeps the baseline from being replaced during a round.
static BASELINE_LOCK: Mutex<()> = Mutex::const_new(());

/// Sets the workspace's baseline to what is on disk now. With `keep_existing`, an earlier baseline is not replaced.
pub async fn set(store: &Store, workspace: &Workspace, keep_existing: bool) -> Result<Baseline, Problem> {
    let _lock = BASELINE_LOCK.lock().await;
    if keep_existing && store.baseline::<BaseCommit>(workspace.root()).await?.is_some() {
        return Ok(Baseline { root: workspace.root().into() });
    }
    let base_commit = BaseCommit::of(workspace).await?;
    let mut files = Vec::new();
    let mut size = 0;
    for path in base_commit.differences(workspace).await?.paths {
        let place = workspace.place(&path);
        let (snapshot, _) = snapshot(workspace, &place).await;
        size += if let Snapshot::Text(bytes) = &snapshot { bytes.len() } else { 0 };
        if size > BYTE_LIMIT {
            return Err(too_large(workspace));
        }
        files.push((path, snapshot));
    }
    store.set_baseline(workspace.root(), &base_commit, &files).await?;
    Ok(Baseline { root: workspace.root().into() })
}

pub async fn clear(store: &Store, workspace: &Workspace) -> Result<Baseline, Problem> {
    store.remove_baseline(workspace.root()).await?;
    Ok(Baseline { root: workspace.root().into() })
}

pub async fn next_round(agent: &Agent, workspace: &Workspace) -> Result<Round, Problem> {
    let store = agent.store();
    let root = workspace.root();
    let _lock = BASELINE_LOCK.lock().await;
    let base_commit: BaseCommit = store.baseline(root).await?.ok_or_else(|| {
        let remedy = "Set one before the work starts, with :VantageBaseline or by starting monitor mode.";
        ErrorCode::NotFound.because(format!("{} has no baseline. {remedy}", root.display()))
    })?;
    let mut differences = base_commit.differences(workspace).await?;
    let paths: BTreeSet<_> = store.baseline_paths(root).await?.into_iter().chain(differences.paths.clone()).collect();
    let mut round = Round::default();
    for path in paths {
        let file = workspace.show(&path);
        match update_file(agent, workspace, &workspace.place(path), &mut differences).await? {
            Outcome::Unchanged => {}
            Outcome::HunksMade => round.files.push(file),
            Outcome::LeftOut(reason) => round.left_out.push(LeftOut { file, reason }),
        }
    }
    Ok(round)
}

enum Outcome {
    Unchanged,
    HunksMade,
    LeftOut(String),
}

async fn update_file(
    agent: &Agent,
    workspace: &Workspace,
    place: &Place,
    differences: &mut Differences<'_>,
) -> Result<Outcome, Problem> {
    let store = agent.store();
    let root = workspace.root();
    let (now, no_text_reason) = snapshot(workspace, place).await;
    let then = match store.snapshots(&place.named).await?.into_iter().find(|(own, _)| own == root) {
        Some((_, snapshot)) => snapshot,
        None => differences.original(&place.named, &now).await?,
    };
    if then == now {
        return Ok(Outcome::Unchanged);
    }
    let old = match (&then, no_text_reason) {
        (_, Some(no_text_reason)) => Err(no_text_reason),
        (Snapshot::Opaque { .. }, _) => Err("the baseline has no text of it".into()),
        (Snapshot::Absent, _) if now == Snapshot::Text(Vec::new()) => Err("it is new, and empty".into()),
        (Snapshot::Text(bytes), _) if bytes.is_empty() && now == Snapshot::Absent => {
            Err("it was empty, and is gone".into())
        }
        (Snapshot::Absent, _) => Ok(None),
        (Snapshot::Text(bytes), _) => Ok(Some(&bytes[..])),
    };
    let old = match old {
        Ok(old) => old,
        Err(reason) => {
            store.set_snapshot(root, &place.named, &now).await?;
            return Ok(Outcome::LeftOut(reason));
        }
    };
    let make_hunks = async {
        let mut file = agent.changes().open(workspace, place, WriteTarget::Auto).await?;
        file.add_hunks_since(old).await?;
        // The file may have changed again since the snapshot.
        let seen = file.bytes().map_or(Snapshot::Absent, |bytes| Snapshot::Text(bytes.into()));
        Ok::<_, Error>(store.set_snapshot(root, &place.named, &seen).await?)
    };
    match make_hunks.await {
        Ok(()) => Ok(Outcome::HunksMade),
        Err(Error::Store(error)) => Err(error.into()),
        // The file's baseline is not updated, so a later round includes the file.
        Err(error) => Ok(Outcome::LeftOut(error.to_string())),
    }
}

/// A snapshot of the file on disk. If the snapshot has no text, the reason is returned too.
async fn snapshot(workspace: &Workspace, place: &Place) -> (Snapshot, Option<String>) {
    let no_text_reason = if place.real != place.named {
        "it is a link".into()
    } else if let Some(reason) = unusable_name(&place.to_string()) {
        reason.into()
    } else if vantage_policy::is_secret(&place.real) {
        "it may hold a secret, so no copy of it is kept".into()
    } else {
        match workspace.bytes(place).await {
            Ok(bytes) => return (bytes.map_or(Snapshot::Absent, Snapshot::Text), None),
            Err(error) => error.to_string(),
        }
    };
    let stamp = |found: std::fs::Metadata| format!("{} {}.{}", found.len(), found.mtime(), found.mtime_nsec());
    (
        Snapshot::Opaque { stamp: place.named.symlink_metadata().map_or_else(|_| "gone".into(), stamp) },
        Some(no_text_reason),
    )
}

fn too_large(workspace: &Workspace) -> Problem {
    ErrorCode::TooLarge.because(format!(
        "{} has too much for a baseline: over {FILE_LIMIT} files or {} MiB that are in no commit. Commit some, or name \
         them in .gitignore.",
        workspace.root().display(),
        BYTE_LIMIT >> 20
    ))
}
