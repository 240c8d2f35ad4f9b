//! What git has done to a file. The reflog says how HEAD has moved, and so tells a commit from a checkout.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;
use vantage_protocol::{HunkId, SessionId};
use vantage_store::Digest;
use vantage_workspace::git::{BlobReader, HeadMove, Repository, git, is_checkout_of};
use vantage_workspace::{Image, blocking};

use super::Changes;
use super::shape::{Shape, ShapeChange};
use crate::Result;
use crate::text::{BOM, Origin, Tracked, distance, lines};

/// The process that reads blobs serves all the files of one request, and ends this long after the last.
const READER_IDLE_TIME: Duration = Duration::from_secs(1);
/// Only the latest stashes are searched for a change.
const STASH_LIMIT: usize = 20;
/// Only the latest entries of the reflog are searched for the commits of models.
const RECENT_MOVES: usize = 100;

/// A file's content in a commit. `None` if the commit has no such file.
type Blob = Option<Vec<u8>>;

#[derive(Default)]
pub struct Blobs(Arc<Mutex<Option<Reader>>>);

struct Reader {
    top: PathBuf,
    blobs: BlobReader,
    idle_timer: Option<AbortOnDropHandle<()>>,
}

/// What has happened to one file in git since some position of the reflog.
pub struct GitHistory {
    head: Blob,
    /// What HEAD would hold if there had been commits only, and no checkout, reset or pull.
    earlier_head: Blob,
    /// The file before and after each commit of the user's that changed it.
    users_commits: Vec<[Blob; 2]>,
    /// The same for the latest commits of models, also before that position.
    models_commits: Vec<[Blob; 2]>,
    /// A model has committed since that position.
    has_new_models_commit: bool,
    /// The reflog has grown since that position. It does so for `git stash` too.
    may_have_stashed: bool,
    /// Whether the file is executable in the user's last commit. This is looked up only for a change of mode.
    is_committed_executable: Option<bool>,
}

/// The position of the reflog of the repository that holds `path`.
pub fn position(path: &Path) -> Option<u64> {
    Repository::containing(path).map(|repository| repository.log_position())
}

/// Whether the file is executable in this revision. `None` if the revision has no such file.
pub async fn is_executable(repository: &Repository, revision: &str, path: &Path) -> Option<bool> {
    let listing =
        git(&repository.top, [Path::new("ls-tree"), Path::new(revision), Path::new("--"), path]).await.ok()?;
    (!listing.is_empty()).then(|| listing.starts_with(b"100755"))
}

impl Blobs {
    async fn get(&self, repository: &Repository, revision: &str, path: &Path) -> Blob {
        let mut slot = self.0.lock().await;
        slot.take_if(|reader| reader.top != repository.top);
        let new = || Reader { top: repository.top.clone(), blobs: repository.reader(), idle_timer: None };
        let reader = slot.get_or_insert_with(new);
        let blob = reader.blobs.file(revision, path).await;
        let shared = self.0.clone();
        reader.idle_timer = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(READER_IDLE_TIME).await;
            shared.lock().await.take();
        })));
        blob
    }
}

impl GitHistory {
    pub fn head(&self) -> Option<&[u8]> {
        self.head.as_deref()
    }

    pub fn earlier_head(&self) -> Option<&[u8]> {
        self.earlier_head.as_deref()
    }

    /// Whether a checkout, a reset or a pull has put another commit's version of the file in place.
    pub fn has_replaced_file(&self) -> bool {
        self.head != self.earlier_head
    }

    pub fn is_committed(&self, content: &[u8]) -> bool {
        self.head().is_some_and(|head| is_checkout_of(head, content))
    }

    /// Like `is_committed`, for the commit from before any checkout, reset or pull.
    pub fn was_committed(&self, content: &[u8]) -> bool {
        self.earlier_head().is_some_and(|head| is_checkout_of(head, content))
    }

    pub fn users_commits(&self) -> impl Iterator<Item = [Option<&[u8]>; 2]> {
        self.users_commits.iter().map(|[before, after]| [before.as_deref(), after.as_deref()])
    }

    pub fn models_commits(&self) -> impl Iterator<Item = [Option<&[u8]>; 2]> {
        self.models_commits.iter().map(|[before, after]| [before.as_deref(), after.as_deref()])
    }

    pub fn has_new_models_commit(&self) -> bool {
        self.has_new_models_commit
    }

    pub fn may_have_stashed(&self) -> bool {
        self.may_have_stashed
    }

    pub fn has_committed(&self, change: &ShapeChange) -> bool {
        if let Some(mode) = change.after.text_mode().filter(|_| change.before.is_text()) {
            let has_bom = self.head().is_some_and(|head| head.starts_with(BOM));
            let is_executable = mode.permissions() & 0o100 != 0;
            return self.is_committed_executable == Some(is_executable) && has_bom == change.after.has_bom();
        }
        self.users_commits().any(|[_, after]| match &change.after {
            Shape::Absent => after.is_none(),
            Shape::Text(_) | Shape::TextWithBom(_) => after.is_some(),
            Shape::Opaque(_, digest) => after.is_some_and(|after| Digest::of(after) == *digest),
        })
    }
}

impl Changes {
    /// `needs_mode` says that a change of the file's mode is pending.
    pub(super) async fn git_history(
        &self,
        repository: &Repository,
        path: &Path,
        since: Option<u64>,
        needs_mode: bool,
    ) -> Result<GitHistory> {
        let moves = match since {
            Some(position) => repository.moves_since(position).await,
            None => Vec::new(),
        };
        let commits: Vec<&str> = moves.iter().filter(|it| it.is_commit).map(|it| &*it.to).collect();
        let mut by_models = Vec::new();
        if !commits.is_empty() {
            self.store_commits_of_running_commands(path).await?;
            by_models = self.store.model_commits(&commits).await?;
        }
        let is_users = |head_move: &&HeadMove| head_move.is_commit && !by_models.contains(&head_move.to);
        let blob = async |revision: &str| self.blobs.get(repository, revision, path).await;
        let head = blob("HEAD").await;
        let mut earlier_head = match moves.first() {
            Some(first) => blob(&first.from).await,
            None => head.clone(),
        };
        let mut users_commits = Vec::new();
        for commit in moves.iter().filter(|it| it.is_commit) {
            let before = blob(&commit.from).await;
            let after = blob(&commit.to).await;
            if before == earlier_head {
                earlier_head.clone_from(&after);
            }
            if before != after && is_users(&commit) {
                users_commits.push([before, after]);
            }
        }
        let mut is_committed_executable = None;
        if let Some(last) = moves.iter().rfind(is_users).filter(|_| needs_mode) {
            is_committed_executable = is_executable(repository, &last.to, path).await;
        }
        let models_commits = self.models_commits(repository, path).await?;
        let has_new_models_commit = !by_models.is_empty() && !models_commits.is_empty();
        Ok(GitHistory {
            head,
            earlier_head,
            users_commits,
            models_commits,
            has_new_models_commit,
            may_have_stashed: since.is_some_and(|position| position != repository.log_position()),
            is_committed_executable,
        })
    }

    /// The file before and after each of the models' latest commits that changed it.
    async fn models_commits(&self, repository: &Repository, path: &Path) -> Result<Vec<[Blob; 2]>> {
        let mut moves = repository.moves_since(0).await;
        moves.drain(..moves.len().saturating_sub(RECENT_MOVES));
        let commits: Vec<&str> = moves.iter().filter(|it| it.is_commit).map(|it| &*it.to).collect();
        let by_models = self.store.model_commits(&commits).await?;
        let mut versions = Vec::new();
        for commit in moves.iter().filter(|it| it.is_commit && by_models.contains(&it.to)) {
            let before = self.blobs.get(repository, &commit.from, path).await;
            let after = self.blobs.get(repository, &commit.to, path).await;
            versions.extend((before != after).then_some([before, after]));
        }
        Ok(versions)
    }

    /// The file's content in each stash that has changed it.
    pub(super) async fn stashed_versions(&self, repository: &Repository, path: &Path) -> Vec<Blob> {
        let mut versions = Vec::new();
        for stash in repository.stashes().await.iter().take(STASH_LIMIT) {
            let blob = async |suffix: &str| self.blobs.get(repository, &format!("{stash}{suffix}"), path).await;
            // The third parent of a stash holds the files that were untracked.
            let stashed = blob("").await.or(blob("^3").await);
            if stashed != blob("^1").await {
                versions.push(stashed);
            }
        }
        versions
    }

    /// Returns `before` as the moves of HEAD alone would have left it. The rest of the way to `after` is a command's own
    /// change.
    pub(super) async fn after_head_moves(
        &self,
        repository: &Repository,
        moves: &[HeadMove],
        path: &Path,
        before: Option<Image>,
        after: Option<&Image>,
    ) -> Option<Image> {
        let is_version = |blob: &Blob, image: Option<&Image>| match (blob, image) {
            (Some(blob), Some(image)) => is_checkout_of(blob, &image.bytes),
            (blob, image) => blob.is_none() && image.is_none(),
        };
        let mut steps = Vec::new();
        // A rebase leaves the model's commits and then makes them again, so only the sum of its moves counts.
        for moves in moves.chunk_by(|one, next| !one.is_commit && !next.is_commit) {
            let from = self.blobs.get(repository, &moves[0].from, path).await;
            let to = self.blobs.get(repository, &moves[moves.len() - 1].to, path).await;
            steps.push((from, to, moves[0].is_commit));
        }
        let was_clean = steps.first().is_some_and(|(first, ..)| is_version(first, before.as_ref()));
        steps.retain(|(from, to, _)| from != to);
        let only_moved = match steps.last() {
            Some((_, last, is_commit)) => !is_commit && is_version(last, after),
            // The two commits may differ in the file's mode alone.
            None => before.as_ref().map(|image| &image.bytes) == after.map(|image| &image.bytes),
        };
        if was_clean && only_moved {
            let mut moved = after.cloned()?;
            if !moved.is_text() {
                return Some(moved);
            }
            // What the command committed before it moved HEAD is its own change, if the file still has it.
            return blocking(move || {
                let is_crlf = moved.bytes.ends_with(b"\r\n");
                for (from, to, _) in steps.into_iter().rev().filter(|(.., is_commit)| *is_commit) {
                    let earlier = merge(&checked_out(to, is_crlf), &checked_out(from, is_crlf), &moved.bytes);
                    moved.bytes = earlier.unwrap_or(moved.bytes);
                }
                Some(moved)
            })
            .await;
        }
        let Some(after) = after.filter(|after| after.is_text()).cloned() else { return before };
        blocking(move || {
            let mut moved = before.as_ref().map(|image| image.bytes.clone()).unwrap_or_default();
            let is_crlf = after.bytes.ends_with(b"\r\n");
            let mut has_moved = false;
            for (from, to, _) in steps.into_iter().filter(|(.., is_commit)| !is_commit) {
                if let Some(merged) = merge(&checked_out(from, is_crlf), &checked_out(to, is_crlf), &moved) {
                    moved = merged;
                    has_moved = true;
                }
            }
            // A soft reset moves HEAD, and leaves the files as they are.
            let from_after = |bytes: &[u8]| distance(&lines(bytes), &lines(&after.bytes));
            let is_nearer =
                has_moved && from_after(&moved) < from_after(before.as_ref().map_or(&[], |image| &image.bytes));
            if is_nearer {
                Some(Image { bytes: moved, mode: before.map_or(after.mode, |image| image.mode) })
            } else {
                before
            }
        })
        .await
    }
}

/// The hunks that some commits have added. Each commit is given as the file before it and after it.
pub fn added_by<'b>(text: &Tracked, commits: impl Iterator<Item = [Option<&'b [u8]>; 2]>) -> HashSet<HunkId> {
    let added = |[before, after]: [Option<&[u8]>; 2]| {
        let after = after.unwrap_or_default();
        let mut added = &text.ids_in(after) - &before.map(|before| text.ids_in(before)).unwrap_or_default();
        // A diff finds a place for a deletion in almost any text, so its neighbours must be there too.
        let found: HashSet<_> = text.found_in(after).into_iter().map(|hunk| hunk.id).collect();
        for deletion in text.hunks.iter().filter(|hunk| hunk.lines.is_empty() && !found.contains(&hunk.id)) {
            added.remove(&deletion.id);
        }
        added
    };
    commits.flat_map(added).collect()
}

/// Makes the change from `from` to `to` in `text` too, if that causes no conflict.
fn merge(from: &[u8], to: &[u8], text: &[u8]) -> Option<Vec<u8>> {
    let mut change = Tracked::new(from.into());
    change.edit(to, &Origin::new(SessionId::from(String::new()), ""));
    change.applied_to(text).map(|merged| merged.bytes)
}

fn checked_out(blob: Blob, is_crlf: bool) -> Vec<u8> {
    let blob = blob.unwrap_or_default();
    if is_crlf && !blob.contains(&b'\r') {
        blob.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..])
    } else {
        blob
    }
}
