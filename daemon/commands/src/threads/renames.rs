//! Moves threads to the new path of a renamed file.
//!
//! Nothing has to run during the rename. The search starts when a thread's file is found to be missing. It tries the moves
//! that Vantage made, the renames that git knows, and then the new file that is most like the missing one. If the
//! missing file comes back, its threads return to it.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use vantage_protocol::{Problem, ThreadId};
use vantage_store::Store;
use vantage_store::threads::ThreadScope;
use vantage_workspace::git::{self, NewFile};
use vantage_workspace::{Workspace, blocking};

use super::Record;
use super::listing::originals;
use crate::location::{LineHashes, Lines};

const MAX_RENAMES_IN_A_ROW: usize = 20;
const MAX_CANDIDATES: usize = 2000;
const MAX_CANDIDATE_BYTES: u64 = 4 << 20;
const REMEMBERED_SEARCHES: usize = 10_000;
/// A file system's clock can be this far behind the daemon's.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_millis(20);

/// The `NewFiles::stamp` with which the search for each missing file last failed. It is not repeated until that changes.
static FAILED_SEARCHES: LazyLock<Mutex<HashMap<PathBuf, u64>>> = LazyLock::new(Mutex::default);

/// The files that a missing file may have become without a commit.
struct NewFiles {
    staged: Vec<NewFile>,
    /// The staged and the untracked files, each with the time at which it was last changed or renamed.
    candidates: Vec<(PathBuf, Timestamp)>,
    stamp: u64,
}

/// A missing file, and what is known of its text.
struct MissingFile {
    path: PathBuf,
    threads: Vec<Record>,
    versions: Vec<LineHashes>,
}

pub async fn follow_renames(store: &Store, root: &Path) -> Result<(), Problem> {
    return_to_former_paths(store, root).await?;
    let mut paths = store.working_paths_with_threads(root).await?;
    if paths.is_empty() {
        return Ok(());
    }
    let missing = blocking(move || {
        paths.retain(|path| !path.exists());
        paths
    });
    let missing = missing.await;
    if missing.is_empty() {
        return Ok(());
    }
    let new_files = NewFiles::of(root, &missing).await;
    for path in missing {
        let threads: Vec<Record> = store.threads(ThreadScope::File(&path), None).await?;
        let ids: Vec<_> = threads.iter().map(|thread| thread.id).collect();
        let Some(new_path) = find(store, root, &new_files, &path, threads).await? else { continue };
        move_threads(store, &ids, &path, &new_path).await?;
    }
    Ok(())
}

/// Takes a rename back if the former path has a file again that is at least as like the threads' original text.
async fn return_to_former_paths(store: &Store, root: &Path) -> Result<(), Problem> {
    for (path, former) in store.former_paths_of_threads(root).await? {
        if !tokio::fs::try_exists(&former).await.unwrap_or(false) {
            continue;
        }
        let mut threads: Vec<Record> = store.threads(ThreadScope::File(&path), None).await?;
        threads.retain(|thread| thread.details.former_paths.iter().any(|own| Path::new(own) == former));
        let ids: Vec<_> = threads.iter().map(|thread| thread.id).collect();
        let versions = originals(store, threads.iter()).await?.into_values().collect();
        let file = MissingFile { path: former.clone(), threads, versions };
        let present = path.clone();
        let is_back = move || {
            let [then, now] =
                [&file.path, &present].map(|path| read(path).map_or(0.0, |lines| file.similarity(&lines)));
            then >= now.max(LineHashes::SAME_FILE)
        };
        if blocking(is_back).await {
            move_threads(store, &ids, &path, &former).await?;
        }
    }
    Ok(())
}

async fn move_threads(store: &Store, ids: &[ThreadId], from: &Path, to: &Path) -> Result<(), Problem> {
    let rename = |thread: &mut Record| {
        thread.path = Some(to.into());
        let former = &mut thread.details.former_paths;
        former.retain(|former| Path::new(former) != to && Path::new(former) != from);
        // If both files exist, the threads must not go back and forth between them.
        former.extend(from.to_str().filter(|_| !from.exists()).map(Into::into));
        Ok(())
    };
    store.update_threads(ids, rename).await.map(drop)
}

async fn find(
    store: &Store,
    root: &Path,
    new_files: &NewFiles,
    path: &Path,
    threads: Vec<Record>,
) -> Result<Option<PathBuf>, Problem> {
    // An undo or a switch of branch can take a rename back.
    let former = threads.iter().flat_map(|thread| thread.details.former_paths.iter().rev()).map(PathBuf::from);
    if let Some(former) = former.into_iter().find(|former| former.is_file()) {
        return Ok(Some(former));
    }
    if FAILED_SEARCHES.lock().get(path) == Some(&new_files.stamp) {
        return Ok(None);
    }
    let mut versions: Vec<_> = originals(store, threads.iter()).await?.into_values().collect();
    let staged_text = git::staged_text(root, &relative(root, path)).await;
    let renamed = recorded_new_path(store, root, &new_files.staged, path).await?;
    let candidates = new_files.candidates.clone();
    let missing_path = path.to_owned();
    let choose = move || {
        versions.extend(staged_text.map(|text| LineHashes::of_bytes(text.as_bytes())));
        let file = MissingFile { path: missing_path, threads, versions };
        renamed.filter(|renamed| file.may_be(renamed)).or_else(|| file.most_similar(candidates))
    };
    let found = blocking(choose).await;
    if found.is_none() {
        let mut failed = FAILED_SEARCHES.lock();
        if failed.len() >= REMEMBERED_SEARCHES {
            failed.clear();
        }
        failed.insert(path.into(), new_files.stamp);
    }
    Ok(found)
}

/// Follows the renames that Vantage or git has recorded, until one leads to a file that exists.
async fn recorded_new_path(
    store: &Store,
    root: &Path,
    staged: &[NewFile],
    path: &Path,
) -> Result<Option<PathBuf>, Problem> {
    let mut path = path.to_owned();
    for _ in 0..MAX_RENAMES_IN_A_ROW {
        let name = relative(root, &path);
        let renamed_in = |files: &[NewFile]| {
            files.iter().find(|file| file.renamed_from.as_ref() == Some(&name)).map(|file| root.join(&file.path))
        };
        // A move out of the workspace is a move to the trash.
        let moved = store.last_move(&path).await?.filter(|moved| moved.starts_with(root));
        let next = match renamed_in(staged).or(moved) {
            None => renamed_in(&git::added_when_removed(root, &name).await),
            next => next,
        };
        match next {
            Some(next) if !next.is_file() => path = next,
            next => return Ok(next),
        }
    }
    Ok(None)
}

impl NewFiles {
    /// Outside a repository, the candidates are the files beside the missing ones.
    async fn of(root: &Path, missing: &[PathBuf]) -> Self {
        let (staged, untracked, head) =
            tokio::join!(git::staged_new_files(root), git::untracked_files(root), git::resolve_commit(root, "HEAD"));
        let mut folders: Vec<PathBuf> =
            missing.iter().filter(|_| untracked.is_err()).filter_map(|path| Some(path.parent()?.into())).collect();
        let names = staged.iter().map(|file| &file.path).chain(untracked.iter().flatten());
        let mut paths: Vec<_> = names.map(|name| root.join(name)).collect();
        blocking(move || {
            folders.sort();
            folders.dedup();
            let beside = folders.iter().flat_map(std::fs::read_dir).flatten().flatten();
            paths.extend(beside.map(|entry| entry.path()));
            let with_time = |path: PathBuf| {
                let found =
                    path.symlink_metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_CANDIDATE_BYTES)?;
                Some((path, Timestamp::new(found.ctime(), found.ctime_nsec() as i32).ok()?))
            };
            let candidates: Vec<_> = paths.into_iter().filter_map(with_time).collect();
            let mut hasher = DefaultHasher::new();
            (&staged, &candidates, head.ok()).hash(&mut hasher);
            Self { staged, candidates, stamp: hasher.finish() }
        })
        .await
    }
}

impl MissingFile {
    /// Checks a recorded rename, which may be of an earlier file with the same name.
    fn may_be(&self, path: &Path) -> bool {
        let Some(lines) = read(path) else { return false };
        let mut anchors = self.threads.iter().filter_map(|thread| thread.anchor.as_ref());
        self.versions.is_empty()
            || anchors.any(|anchor| anchor.start.find(&lines).is_some())
            || self.similarity(&lines) >= LineHashes::SAME_FILE / 2.0
    }

    /// Returns `None` if two candidates are equally likely.
    fn most_similar(&self, mut candidates: Vec<(PathBuf, Timestamp)>) -> Option<PathBuf> {
        // A file that has not been touched since the first thread began is an older copy. Renaming a folder touches none
        // of its files, so a file with the same name is always a candidate.
        let began = self.threads.iter().filter_map(|thread| thread.messages.first()?.created_at).min();
        let has_same_name = |path: &Path| path.file_name() == self.path.file_name();
        candidates.retain(|(path, touched)| has_same_name(path) || began.is_none_or(|it| *touched >= it - CLOCK_SLACK));
        candidates.sort_by_key(|(path, _)| (!has_same_name(path), path.extension() != self.path.extension()));
        let score = |(path, _): (PathBuf, _)| {
            let similarity = self.similarity(&read(&path)?);
            (similarity >= LineHashes::SAME_FILE).then(|| (((similarity * 1000.0) as u32, has_same_name(&path)), path))
        };
        let mut scored: Vec<_> = candidates.into_iter().take(MAX_CANDIDATES).filter_map(score).collect();
        scored.sort();
        let (best_score, best) = scored.pop()?;
        scored.last().is_none_or(|(score, _)| *score < best_score).then_some(best)
    }

    fn similarity(&self, lines: &Lines) -> f32 {
        let hashes = LineHashes::of(lines);
        self.versions.iter().map(|version| version.similarity(&hashes)).fold(0.0, f32::max)
    }
}

fn read(path: &Path) -> Option<Lines> {
    path.metadata().ok().filter(|found| found.len() <= MAX_CANDIDATE_BYTES)?;
    Some(Lines::new(&String::from_utf8_lossy(&std::fs::read(path).ok()?)))
}

fn relative(root: &Path, path: &Path) -> String {
    Workspace::new(root.into(), None).show(path)
}
