//! Commits a worktree's changes to a new branch of the user's repository.
//!
//! This is the only place where Vantage writes to that repository. It adds objects and one ref, and leaves the files, the
//! index and `HEAD` as they are.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::merge::{Entry, count_conflicts};
use super::process::{as_path, fields, git_in, run, run_with_input, text, trimmed};
use super::{HandBack, Snapshots, are_ignored};
use crate::Mode;

const START_MESSAGE: &str = "Add the uncommitted changes that the work started from";
const NO_CHANGES: &str = "the worktree has no changes that git would commit";

pub struct NewBranch<'a> {
    /// The top folder of the user's repository.
    pub root: &'a Path,
    pub name: &'a str,
    pub message: &'a str,
    /// The branch starts from the commit that this names. If the repository no longer has it, it starts from `HEAD`.
    pub start: &'a HandBack,
    /// The snapshot of the worktree.
    pub work: &'a str,
    /// The files that an apply has changed in the user's tree.
    pub applied: &'a [PathBuf],
    /// The client's variables. Git finds the user's name and settings by them.
    pub env: &'a BTreeMap<String, String>,
}

/// Returns the branch's commits, oldest first. If the work changes files that had uncommitted changes, those get a commit
/// of their own before it.
pub fn commit_to_branch(snapshots: &Snapshots, branch: &NewBranch<'_>) -> io::Result<Vec<String>> {
    let scratch = tempfile::tempdir_in(&snapshots.root)?;
    let builder = Builder { snapshots, branch, index: scratch.path().join("index") };
    let reference = format!("refs/heads/{}", branch.name);
    builder.check_name(&reference)?;
    let files = builder.files()?;
    let head = branch.start.head.as_deref();
    let mut parent = head.and_then(|head| builder.resolve(head).or_else(|| builder.resolve("HEAD")));
    builder.text(&["read-tree", parent.as_deref().unwrap_or("--empty")])?;
    let parent_tree = builder.text(&["write-tree"])?;
    let start_tree = builder.start_tree(&parent_tree, &files)?;
    let work_tree = builder.tree_with(&parent_tree, files.iter().map(|file| (&file.path, &file.work)))?;
    if start_tree == parent_tree && work_tree == parent_tree {
        return Err(io::Error::other(NO_CHANGES));
    }
    let start = (start_tree != parent_tree && start_tree != work_tree).then_some((start_tree, START_MESSAGE));
    let mut commits = Vec::new();
    for (tree, message) in start.into_iter().chain([(work_tree, branch.message)]) {
        let mut command = builder.git(&["commit-tree", "--no-gpg-sign", &tree]);
        command.args(parent.iter().flat_map(|parent| ["-p", parent]));
        let commit = trimmed(&run_with_input(&mut command, format!("{}\n", message.trim()).as_bytes())?);
        commits.push(commit.clone());
        parent = Some(commit);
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

/// A file that the conversation has changed, in each snapshot that has the file.
struct WorkFile {
    path: PathBuf,
    /// The user's version without the applied work.
    original: Option<Entry>,
    user: Option<Entry>,
    work: Option<Entry>,
}

impl Builder<'_> {
    fn check_name(&self, reference: &str) -> io::Result<()> {
        let name = self.branch.name;
        if name.starts_with('-') || name == "HEAD" || self.text(&["check-ref-format", reference]).is_err() {
            return Err(io::Error::new(ErrorKind::InvalidInput, format!("`{name}` cannot be a branch's name")));
        }
        let refuse = |kind, cause: String| Err(io::Error::new(kind, format!("{cause}. Choose another name")));
        if self.has_other_meaning(name)? {
            return refuse(ErrorKind::InvalidInput, format!("`{name}` already means something else to git"));
        }
        let branches = self.text(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])?;
        // Git stores a branch as a file, so one name cannot be a folder of another.
        match branches.lines().find(|other| Path::new(other).starts_with(name) || Path::new(name).starts_with(other)) {
            Some(other) if other == name => {
                refuse(ErrorKind::AlreadyExists, format!("the branch `{name}` exists already"))
            }
            Some(other) => {
                refuse(ErrorKind::AlreadyExists, format!("git cannot have both `{name}` and your branch `{other}`"))
            }
            None => Ok(()),
        }
    }

    /// Returns the files that the conversation has changed, whether or not the user has applied them.
    fn work_files(&self) -> io::Result<Vec<WorkFile>> {
        let NewBranch { start, work, applied, .. } = *self.branch;
        let original = self.snapshots.entries(&start.original)?;
        let user = self.snapshots.entries(&start.user)?;
        let work = self.snapshots.entries(work)?;
        let is_changed = |path: &&PathBuf| [&original, &user].iter().any(|old| old.get(*path) != work.get(*path));
        let changed = original.keys().chain(user.keys()).chain(work.keys()).filter(is_changed);
        // If the user has edited an applied file before a hand-back, all three snapshots have the same version.
        let paths: BTreeSet<_> = changed.chain(applied).collect();
        let describe = |path: &PathBuf| WorkFile {
            path: path.clone(),
            original: original.get(path).cloned(),
            user: user.get(path).cloned(),
            work: work.get(path).cloned(),
        };
        Ok(paths.into_iter().map(describe).collect())
    }

    /// Returns the changed files that belong in a commit.
    fn files(&self) -> io::Result<Vec<WorkFile>> {
        let root = self.branch.root;
        let mut files = self.work_files()?;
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
            return Err(io::Error::other(NO_CHANGES));
        }
        self.check_resolved(&files)?;
        if let Some(filter) = self.filter_of_repository(&files)? {
            return refuse(format!(
                "the files need the filter `{filter}`, a program that this repository's settings name"
            ));
        }
        Ok(files)
    }

    fn check_resolved(&self, files: &[WorkFile]) -> io::Result<()> {
        let conflicts = |entry: &Option<Entry>| match entry {
            Some((_, id)) => self.content(id).map(|content| count_conflicts(&content)),
            None => Ok(0),
        };
        for WorkFile { path, user, work, .. } in files {
            let count = conflicts(work)?;
            if count > 0 && count > conflicts(user)? {
                let cause = format!("conflict markers are left in {}. Ask the model to resolve them", path.display());
                return Err(io::Error::other(cause));
            }
        }
        Ok(())
    }

    /// A filter that the user has set up for all repositories may run, as that of Git LFS does. A repository's own may not.
    fn filter_of_repository(&self, files: &[WorkFile]) -> io::Result<Option<String>> {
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

    /// Returns `parent_tree` with the user's uncommitted changes to the files. A file whose only uncommitted change is
    /// applied work is left for the commit of the work.
    fn start_tree(&self, parent_tree: &str, files: &[WorkFile]) -> io::Result<String> {
        let original_tree = self.tree_with(parent_tree, files.iter().map(|file| (&file.path, &file.original)))?;
        if files.iter().all(|file| file.original == file.user) {
            return Ok(original_tree);
        }
        let listed = run(&mut self.git(&["diff-tree", "-r", "-z", "--name-only", parent_tree, &original_tree]))?;
        let differing: HashSet<_> = fields(&listed).map(as_path).collect();
        let files = files.iter().filter(|file| differing.contains(&*file.path));
        self.tree_with(parent_tree, files.map(|file| (&file.path, &file.user)))
    }

    /// Returns `tree` with these versions of the files.
    fn tree_with<'f>(
        &self,
        tree: &str,
        files: impl Iterator<Item = (&'f PathBuf, &'f Option<Entry>)>,
    ) -> io::Result<String> {
        self.text(&["read-tree", tree])?;
        let no_object = "0".repeat(tree.len());
        let mut removals = Vec::new();
        let mut additions = Vec::new();
        for (path, entry) in files {
            let (entries, facts) = match entry {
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
        let content = self.content(id)?;
        let mut command = self.git(&["hash-object", "-w", "--stdin"]);
        if !mode.is_link() {
            command.arg("--path").arg(path);
        }
        run_with_input(&mut command, &content).map(|id| trimmed(&id))
    }

    fn content(&self, id: &str) -> io::Result<Vec<u8>> {
        run(&mut self.snapshots.git(["cat-file", "blob", id]))
    }

    /// Whether git would take the name for something else, such as a tag, a remote or an object id.
    fn has_other_meaning(&self, name: &str) -> io::Result<bool> {
        let is_ref = |kind: &&str| self.resolve(&format!("{kind}/{name}")).is_some();
        Ok(["@", "stash", "FETCH_HEAD", "MERGE_HEAD", "ORIG_HEAD"].contains(&name)
            || name.starts_with("refs/")
            || [40, 64].contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_hexdigit())
            || ["refs", "refs/tags", "refs/remotes"].iter().any(is_ref)
            || self.text(&["remote"])?.lines().any(|remote| Path::new(name).starts_with(remote)))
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
