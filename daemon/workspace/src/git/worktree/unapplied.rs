//! Finds the work that only a worktree's repositories have. An apply brings back files, so it brings none of that work.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use super::process::{as_path, fields, git_in, run, run_with_input, text, trimmed};
use super::{Snapshots, head_of};

const SHORT_ID_CHARS: usize = 12;

/// Each name starts with the path of its repository in the worktree.
#[derive(Default)]
pub struct GitOnlyWork {
    /// The stash, the branches and the tags whose commits the origin lacks.
    pub refs: Vec<PathBuf>,
    /// The ids of the commits that only a reflog has, such as those that were made on a detached `HEAD`.
    pub reflog_commits: Vec<PathBuf>,
    /// The files whose staged version is neither in `HEAD` nor in the file itself.
    pub staged: Vec<PathBuf>,
}

/// An object's id, and the name under which the user finds that object.
type NamedObject = (String, PathBuf);

impl GitOnlyWork {
    /// `work` is the worktree's latest snapshot, and `repositories` are relative to the worktree.
    ///
    /// The commits that lead to `HEAD` do not count, since an apply brings their files. They do count in a repository
    /// that only the worktree has.
    pub fn find(
        snapshots: &Snapshots,
        work: &str,
        worktree: &Path,
        repositories: &[PathBuf],
        origin: &Path,
    ) -> io::Result<Self> {
        let mut found = Self::default();
        for top in repositories {
            let own = worktree.join(top);
            let users = Some(origin.join(top)).filter(|users| users.join(".git").exists());
            let head = head_of(&own);
            let applied_head = users.as_ref().and(head.as_deref());
            let mut staged = staged_files(&own, head.as_deref())?;
            if !staged.is_empty() {
                let files = snapshots.entries(work)?;
                staged.retain(|(id, name)| files.get(&top.join(name)).is_none_or(|(_, in_file)| in_file != id));
            }
            for (names, objects) in [
                (&mut found.refs, refs(&own, applied_head)?),
                (&mut found.reflog_commits, reflog_commits(&own, applied_head)?),
                (&mut found.staged, staged),
            ] {
                names.extend(missing_in(users.as_deref(), objects)?.into_iter().map(|(_, name)| top.join(name)));
            }
        }
        Ok(found)
    }

    pub fn is_empty(&self) -> bool {
        self.refs.is_empty() && self.reflog_commits.is_empty() && self.staged.is_empty()
    }
}

fn refs(repository: &Path, applied_head: Option<&str>) -> io::Result<Vec<NamedObject>> {
    let mut list = git_in(repository, ["for-each-ref", "--format=%(objectname) %(refname:short)"]);
    list.args(applied_head.map(|head| format!("--no-merged={head}")));
    let listed = text(list.args(["refs/heads", "refs/tags", "refs/stash"]))?;
    Ok(listed.lines().filter_map(|line| line.split_once(' ')).map(|(id, name)| (id.into(), name.into())).collect())
}

fn reflog_commits(repository: &Path, applied_head: Option<&str>) -> io::Result<Vec<NamedObject>> {
    let list = ["rev-list", "--reflog", "--not", "--branches", "--tags", "--remotes", "--glob=refs/stash*"];
    let listed = text(git_in(repository, list).args(applied_head).arg("--"))?;
    Ok(listed.lines().filter_map(|id| Some((id.into(), id.get(..SHORT_ID_CHARS)?.into()))).collect())
}

/// Returns the files whose staged version differs from `head`. It reads no file, so no filter of git runs.
fn staged_files(repository: &Path, head: Option<&str>) -> io::Result<Vec<NamedObject>> {
    let tree = match head {
        Some(head) => head.into(),
        None => text(&mut git_in(repository, ["hash-object", "-t", "tree", "--stdin"]))?,
    };
    let options = ["--cached", "-z", "--no-abbrev", "--diff-filter=AMT", "--ita-invisible-in-index"];
    let listed = run(git_in(repository, ["diff-index"]).args(options).args(["--ignore-submodules", &tree, "--"]))?;
    let listed: Vec<_> = fields(&listed).collect();
    // The first field has both modes, both ids and the kind of change.
    let parse = |entry: &[&[u8]]| Some((trimmed(entry[0]).split(' ').nth(3)?.to_owned(), as_path(entry[1]).into()));
    Ok(listed.chunks_exact(2).filter_map(parse).collect())
}

/// Returns the objects that the repository lacks. With no repository, that is all of them.
fn missing_in(repository: Option<&Path>, mut objects: Vec<NamedObject>) -> io::Result<Vec<NamedObject>> {
    if let Some(repository) = repository.filter(|_| !objects.is_empty()) {
        let ids: String = objects.iter().map(|(id, _)| format!("{id}\n")).collect();
        let answers = trimmed(&run_with_input(&mut git_in(repository, ["cat-file", "--batch-check"]), ids.as_bytes())?);
        let missing: HashSet<_> = answers.lines().filter_map(|line| line.strip_suffix(" missing")).collect();
        objects.retain(|(id, _)| missing.contains(id.as_str()));
    }
    Ok(objects)
}
