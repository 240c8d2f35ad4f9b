//! Commits a worktree's changes to a new branch of the user's repository.
//!
//! This is the only place where Vantage writes to that repository. It adds objects and one ref, and leaves the files, the
//! index and `HEAD` as they are.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::merge::RawDifference;
use super::process::{fields, git_in, run, run_with_input, text, trimmed};
use super::{Snapshots, are_ignored};
use crate::Mode;

const START_MESSAGE: &str = "Add the uncommitted changes that the work started from";

pub struct NewBranch<'a> {
    /// The top folder of the user's repository.
    pub root: &'a Path,
    pub name: &'a str,
    pub message: &'a str,
    /// The commit that the branch starts from. If the repository no longer has it, the branch starts from `HEAD`.
    pub parent: Option<&'a str>,
    /// The snapshots from before and after the work.
    pub snapshots: [&'a str; 2],
    /// The client's variables. Git finds the user's name and settings by them.
    pub env: &'a BTreeMap<String, String>,
}

/// Returns the branch's commits, oldest first. If the work changes files that had uncommitted changes, those get a commit
/// of their own before it.
pub fn commit_to_branch(snapshots: &Snapshots, branch: &NewBranch<'_>) -> io::Result<Vec<String>> {
    let scratch = tempfile::tempdir_in(&snapshots.root)?;
    let builder = Builder { snapshots, branch, index: scratch.path().join("index") };
    let reference = format!("refs/heads/{}", branch.name);
    if branch.name.starts_with('-') || branch.name == "HEAD" || builder.text(&["check-ref-format", &reference]).is_err()
    {
        return Err(io::Error::new(ErrorKind::InvalidInput, format!("`{}` cannot be a branch's name", branch.name)));
    }
    if builder.has_other_meaning(branch.name) {
        let cause = format!("`{}` already means something else to git. Choose another name", branch.name);
        return Err(io::Error::new(ErrorKind::InvalidInput, cause));
    }
    if builder.resolve(&reference).is_some() {
        let cause = format!("the branch `{}` exists already. Choose another name", branch.name);
        return Err(io::Error::new(ErrorKind::AlreadyExists, cause));
    }
    let files = builder.files()?;
    let mut parent = branch.parent.and_then(|parent| builder.resolve(parent).or_else(|| builder.resolve("HEAD")));
    builder.text(&["read-tree", parent.as_deref().unwrap_or("--empty")])?;
    let mut last_tree = builder.text(&["write-tree"])?;
    let mut commits = Vec::new();
    for (side, message) in [START_MESSAGE, branch.message].into_iter().enumerate() {
        let tree = builder.tree_with(&files, side)?;
        if side == 0 && tree == last_tree {
            continue;
        }
        let mut command = builder.git(&["commit-tree", "--no-gpg-sign", &tree]);
        command.args(parent.iter().flat_map(|parent| ["-p", parent]));
        let commit = trimmed(&run_with_input(&mut command, format!("{}\n", message.trim()).as_bytes())?);
        commits.push(commit.clone());
        parent = Some(commit);
        last_tree = tree;
    }
    // The empty old value makes git refuse a branch that has appeared meanwhile.
    builder.text(&["update-ref", &reference, &parent.unwrap_or_default(), ""])?;
    Ok(commits)
}

struct Builder<'a> {
    snapshots: &'a Snapshots,
    branch: &'a NewBranch<'a>,
    index: PathBuf,
}

impl Builder<'_> {
    /// Returns the changed files that belong in a commit.
    fn files(&self) -> io::Result<Vec<RawDifference>> {
        let NewBranch { root, snapshots: [before, after], .. } = *self.branch;
        let mut files = self.snapshots.raw_differences(before, after)?;
        let refuse =
            |cause: String| Err(io::Error::other(format!("{cause}. Apply the changes, and commit them yourself")));
        let is_repository = |folder: &Path| folder.parent().is_some() && root.join(folder).join(".git").exists();
        if let Some(file) = files.iter().find(|file| file.path.ancestors().any(is_repository)) {
            return refuse(format!("{} is in a submodule", file.path.display()));
        }
        let is_behind_link = |path: &Path| path.ancestors().skip(1).any(|folder| root.join(folder).is_symlink());
        let ignored = are_ignored(root, files.iter().map(|file| &*file.path).filter(|path| !is_behind_link(path)))?;
        files.retain(|file| !ignored.contains(&file.path));
        if files.is_empty() {
            return Err(io::Error::other("the worktree has no changes that git would commit"));
        }
        if let Some(filter) = self.filter_of_repository(&files)? {
            return refuse(format!(
                "the files need the filter `{filter}`, a program that this repository's settings name"
            ));
        }
        Ok(files)
    }

    /// A filter that the user has set up for all repositories may run, as that of Git LFS does. A repository's own may not.
    fn filter_of_repository(&self, files: &[RawDifference]) -> io::Result<Option<String>> {
        let settings = run(&mut self.git(&["config", "--list", "--show-scope", "--name-only", "-z"]))?;
        let settings: Vec<_> = fields(&settings).collect();
        let is_own = |entry: &&[&[u8]]| matches!(entry[0], b"local" | b"worktree");
        let own_keys: Vec<_> = settings.chunks_exact(2).filter(is_own).map(|entry| entry[1]).collect();
        let paths: Vec<u8> = files.iter().flat_map(|file| [file.path.as_os_str().as_bytes(), b"\0"].concat()).collect();
        let listed = run_with_input(&mut self.git(&["check-attr", "-z", "--stdin", "filter"]), &paths)?;
        let mut filters = listed.split(|byte| *byte == 0).skip(2).step_by(3);
        let is_defined = |filter: &&[u8]| {
            let prefix = [b"filter.", *filter, b"."].concat();
            own_keys.iter().any(|key| key.starts_with(&prefix))
        };
        Ok(filters.find(is_defined).map(trimmed))
    }

    /// Puts one side of each file into the index, and returns the index as a tree.
    fn tree_with(&self, files: &[RawDifference], side: usize) -> io::Result<String> {
        let no_object = "0".repeat(self.text(&["hash-object", "--stdin"])?.len());
        let mut removals = Vec::new();
        let mut additions = Vec::new();
        for RawDifference { path, sides } in files {
            let (entries, facts) = match &sides[side] {
                Some((mode, id)) => (&mut additions, format!("{mode:o} {}\t", self.store_blob(path, Mode(*mode), id)?)),
                None => (&mut removals, format!("0 {no_object}\t")),
            };
            entries.extend([facts.as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat());
        }
        run_with_input(&mut self.git(&["update-index", "-z", "--index-info"]), &[removals, additions].concat())?;
        self.text(&["write-tree"])
    }

    /// Stores the content as `git add` would, with its line endings converted.
    fn store_blob(&self, path: &Path, mode: Mode, id: &str) -> io::Result<String> {
        let content = run(&mut self.snapshots.git(["cat-file", "blob", id]))?;
        let mut command = self.git(&["hash-object", "-w", "--stdin"]);
        if !mode.is_link() {
            command.arg("--path").arg(path);
        }
        run_with_input(&mut command, &content).map(|id| trimmed(&id))
    }

    /// Whether git would take the name for another ref, such as a tag or the stash.
    fn has_other_meaning(&self, name: &str) -> bool {
        ["@", "stash", "FETCH_HEAD", "MERGE_HEAD", "ORIG_HEAD"].contains(&name)
            || name.starts_with("refs/")
            || ["refs", "refs/tags", "refs/remotes"]
                .iter()
                .any(|kind| self.resolve(&format!("{kind}/{name}")).is_some())
    }

    fn resolve(&self, name: &str) -> Option<String> {
        self.text(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]).ok()
    }

    fn text(&self, arguments: &[&str]) -> io::Result<String> {
        text(&mut self.git(arguments))
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let settings = ["-c", "core.splitIndex=false", "-c", "index.sparse=false", "-c", "core.safecrlf=false"];
        let mut command = git_in(self.branch.root, settings.iter().chain(arguments).copied());
        let is_passed = |name: &str| {
            ["HOME", "PATH", "EMAIL", "TZ", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"].contains(&name)
                || ["GIT_AUTHOR_", "GIT_COMMITTER_"].iter().any(|prefix| name.starts_with(prefix))
        };
        command.envs(self.branch.env.iter().filter(|(name, _)| is_passed(name))).env("GIT_INDEX_FILE", &self.index);
        command
    }
}
