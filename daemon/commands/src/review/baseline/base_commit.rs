//! The commit that a baseline starts from. The baseline does not copy the files that git already has.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use vantage_protocol::{Comparison, ComparisonTarget, Pinned, Problem};
use vantage_store::review::Snapshot;
use vantage_workspace::git::{self, CheckoutReader, Diff, listing_error};
use vantage_workspace::{Search, Workspace};

use super::{FILE_LIMIT, too_large};

#[derive(Default, Serialize, Deserialize)]
pub struct BaseCommit {
    /// `None` outside git.
    commit: Option<String>,
    /// The paths that git ignored. If git stops ignoring one, the file is not new, and a reject must not remove it.
    ignored: BTreeSet<PathBuf>,
}

pub struct Differences<'a> {
    base: &'a BaseCommit,
    /// Every file that may differ from the commit, by its absolute path.
    pub paths: BTreeSet<PathBuf>,
    /// `None` outside git.
    diff: Option<Diff>,
    /// The changed files that the commit has, each with its index in `diff`.
    committed: HashMap<PathBuf, usize>,
    checkout: CheckoutReader,
}

impl BaseCommit {
    pub async fn of(workspace: &Workspace) -> Result<Self, Problem> {
        let Ok(root) = git::repository_root(workspace) else { return Ok(Self::default()) };
        let ignored = git::ignored_files(root).await?;
        // Git also lists a folder that only holds ignored files, before those files.
        let is_whole = |(index, path): &(usize, &String)| {
            !path.ends_with('/') || ignored.get(index + 1).is_none_or(|next| !next.starts_with(*path))
        };
        let ignored = ignored.iter().enumerate().filter(is_whole).map(|(_, path)| root.join(path)).collect();
        Ok(Self { commit: Some(git::head(root).await?), ignored })
    }

    pub async fn differences(&self, workspace: &Workspace) -> Result<Differences<'_>, Problem> {
        let root = workspace.root();
        let mut names = Vec::new();
        let mut diff = None;
        let mut committed = HashMap::new();
        if let Some(commit) = &self.commit {
            let base = Pinned { label: "the baseline".into(), commit: commit.clone() };
            let target = ComparisonTarget::Worktree { head_at_authoring: commit.clone() };
            let (tracked, untracked) =
                tokio::try_join!(Diff::of(workspace, Comparison { base, target }), git::untracked_files(root))?;
            let diff = diff.insert(tracked);
            for (index, file) in diff.files.iter().enumerate() {
                names.extend([file.path.clone(), file.old_path.clone()]);
                if file.status != 'A' {
                    committed.insert(root.join(&file.old_path), index);
                }
            }
            names.extend(untracked);
        } else {
            let all = Search {
                under: workspace.place(root),
                glob: None,
                permitted: Box::new(|_| true),
                limit: FILE_LIMIT + 1,
            };
            names.extend(workspace.find(all).await.map_err(listing_error)?.items.into_iter().map(|(name, ())| name));
        }
        let paths: BTreeSet<_> = names.iter().map(|name| root.join(name.trim_end_matches('/'))).collect();
        if paths.len() > FILE_LIMIT {
            Err(too_large(workspace))
        } else {
            Ok(Differences { base: self, paths, diff, committed, checkout: CheckoutReader::new(root) })
        }
    }
}

impl Differences<'_> {
    /// The state of a file at the time of the baseline, for a file that has no stored snapshot.
    pub async fn original(&mut self, path: &Path, now: &Snapshot) -> Result<Snapshot, Problem> {
        let unknown = Snapshot::Opaque { stamp: String::new() };
        let Some((diff, index)) = self.diff.as_ref().zip(self.committed.get(path)) else {
            let was_ignored = path.ancestors().any(|folder| self.base.ignored.contains(folder));
            return Ok(if was_ignored { unknown } else { Snapshot::Absent });
        };
        let file = &diff.files[*index];
        if file.excluded.is_some() || matches!(now, Snapshot::Opaque { .. }) {
            return Ok(unknown);
        }
        let bytes = self.checkout.base_of(file).await.map_err(listing_error)?;
        let lines: Vec<_> = bytes.split(|byte| *byte == b'\n').collect();
        // With `text=auto`, git ignores CRLF in the working tree. If the commit has no CR and git still found unchanged
        // lines, the checked-out file had CRLF too.
        let had_crlf = matches!(now, Snapshot::Text(text) if text.windows(2).any(|pair| pair == b"\r\n"))
            && !bytes.contains(&b'\r')
            && file.removed + 1 < lines.len();
        Ok(Snapshot::Text(if had_crlf { lines.join(&b"\r\n"[..]) } else { bytes }))
    }
}
