//! What a baseline need not copy, because git has it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::comparison::{self, ChangedFile, Diff};
use serde::{Deserialize, Serialize};
use vantage_protocol::{Comparison, ComparisonTarget, Pinned, Problem};
use vantage_store::review::Snapshot;
use vantage_workspace::{Search, Workspace, git};

use super::{FILE_LIMIT, too_large};
use crate::git_listing::{self, failed};

#[derive(Default, Serialize, Deserialize)]
pub struct Origin {
    /// `None` outside git.
    commit: Option<String>,
    /// What git ignored. If it later stops, such a file is not new, and rejecting it must not remove it.
    ignored: BTreeSet<PathBuf>,
}

pub struct Differences<'a> {
    origin: &'a Origin,
    /// Every file that may differ from the origin, by its absolute path.
    pub paths: BTreeSet<PathBuf>,
    /// Those that the commit has.
    committed: HashMap<PathBuf, ChangedFile>,
}

impl Origin {
    pub async fn of(workspace: &Workspace) -> Result<Self, Problem> {
        let Ok(root) = comparison::repository(workspace) else { return Ok(Self::default()) };
        let ignored = git_listing::ignored(root).await?;
        // Git also lists a folder that only holds ignored files, before those files.
        let is_whole = |(index, path): &(usize, &String)| {
            !path.ends_with('/') || ignored.get(index + 1).is_none_or(|next| !next.starts_with(*path))
        };
        let ignored = ignored.iter().enumerate().filter(is_whole).map(|(_, path)| root.join(path)).collect();
        Ok(Self { commit: Some(comparison::head(root).await?), ignored })
    }

    pub async fn differences(&self, workspace: &Workspace) -> Result<Differences<'_>, Problem> {
        let (root, mut committed) = (workspace.root(), HashMap::new());
        let mut names = Vec::new();
        if let Some(commit) = &self.commit {
            let base = Pinned { label: "the baseline".into(), commit: commit.clone() };
            let target = ComparisonTarget::Worktree { head_at_authoring: commit.clone() };
            for file in Diff::of(workspace, Comparison { base, target }).await?.files {
                names.extend([file.path.clone(), file.old_path.clone()]);
                if file.status != 'A' {
                    committed.insert(root.join(&file.old_path), file);
                }
            }
            names.extend(git_listing::untracked(root).await?);
        } else {
            let all = Search {
                under: workspace.place(root),
                glob: None,
                permitted: Box::new(|_| true),
                limit: FILE_LIMIT + 1,
            };
            names.extend(workspace.find(all).await.map_err(failed)?.items.into_iter().map(|(name, ())| name));
        }
        let paths: BTreeSet<_> = names.iter().map(|name| root.join(name.trim_end_matches('/'))).collect();
        if paths.len() > FILE_LIMIT {
            Err(too_large(workspace))
        } else {
            Ok(Differences { origin: self, paths, committed })
        }
    }
}

impl Differences<'_> {
    /// A file that the baseline has no snapshot of, as it was then.
    pub async fn original(&self, workspace: &Workspace, path: &Path, now: &Snapshot) -> Result<Snapshot, Problem> {
        let unknown = Snapshot::Opaque { stamp: String::new() };
        let Some((commit, file)) = self.origin.commit.as_ref().zip(self.committed.get(path)) else {
            let was_ignored = path.ancestors().any(|folder| self.origin.ignored.contains(folder));
            return Ok(if was_ignored { unknown } else { Snapshot::Absent });
        };
        if file.excluded.is_some() || matches!(now, Snapshot::Opaque { .. }) {
            return Ok(unknown);
        }
        let name = format!("{commit}:{}", file.old_path);
        let bytes = git(workspace.root(), ["cat-file", "--filters", &name]).await.map_err(failed)?;
        let lines: Vec<_> = bytes.split(|byte| *byte == b'\n').collect();
        // Under `text=auto` git overlooks CRLF in the working tree, and then finds lines in common where bytes have none.
        let had_crlf = matches!(now, Snapshot::Text(text) if text.windows(2).any(|pair| pair == b"\r\n"))
            && !bytes.contains(&b'\r')
            && file.removed + 1 < lines.len();
        Ok(Snapshot::Text(if had_crlf { lines.join(&b"\r\n"[..]) } else { bytes }))
    }
}
