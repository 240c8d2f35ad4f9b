//! Two versions of a repository, and the files that differ between them.
//!
//! Only git's plumbing commands are used. They ignore the user's diff settings and, unlike `git diff`, never lock the index.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path};

use vantage_protocol::{BothSides, Comparison, ComparisonTarget, ErrorCode, Problem};

use super::{BlobReader, ChangedFile, WORKTREE, changed_files, git, head, pin, repository_root, resolve_commit};
use crate::Workspace;

/// This many paths fit on a command line.
pub(super) const PATHS_PER_RUN: usize = 200;

pub struct Diff {
    pub(super) workspace: Workspace,
    pub comparison: Comparison,
    pub files: Vec<ChangedFile>,
    /// The text of the files that have unsaved changes, by path.
    pub(super) unsaved: HashMap<String, String>,
    pub(super) blobs: BlobReader,
}

impl Diff {
    /// Compares two refs. The defaults are `HEAD` and the working tree.
    pub async fn between(workspace: &Workspace, base: Option<&str>, target: Option<&str>) -> Result<Self, Problem> {
        let root = repository_root(workspace)?;
        let base = pin(root, base).await?;
        let target = match target.filter(|target| *target != WORKTREE) {
            Some(label) => ComparisonTarget::Commit { label: label.into(), commit: resolve_commit(root, label).await? },
            None => ComparisonTarget::Worktree { head_at_authoring: head(root).await? },
        };
        Self::list_files(workspace, Comparison { base, target }).await
    }

    /// Compares two trees by their hashes. The hashes are checked, since they may come from a client or a file.
    pub async fn of(workspace: &Workspace, comparison: Comparison) -> Result<Self, Problem> {
        let root = repository_root(workspace)?;
        for hash in trees(&comparison) {
            let is_hash = [40, 64].contains(&hash.len()) && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
            if !is_hash {
                return Err(ErrorCode::InvalidRequest.because(format!("`{hash}` is not a full commit hash.")));
            }
            if git(root, ["rev-parse", "--verify", "--quiet", &format!("{hash}^{{tree}}")]).await.is_err() {
                let detail = format!("This repository has no commit {hash}. Fetch it, or compare again.");
                return Err(ErrorCode::NotFound.because(detail));
            }
        }
        Self::list_files(workspace, comparison).await
    }

    pub fn root(&self) -> &Path {
        self.workspace.root()
    }

    /// Shows each text file that has replaced a link or a submodule. All of its lines count as added.
    pub fn include_replacements(&mut self) {
        for file in &mut self.files {
            file.excluded = file.excluded.filter(|reason| *reason != changed_files::REPLACEMENT);
        }
    }

    /// A title such as `main → the working tree`.
    pub fn title(&self) -> String {
        let target = match &self.comparison.target {
            ComparisonTarget::Commit { label, .. } => label,
            ComparisonTarget::Worktree { .. } => "the working tree",
        };
        format!("{} → {target}", self.comparison.base.label)
    }

    /// The changed file with this new or old path. Fails if the file is unchanged or excluded.
    pub fn file(&self, path: &str) -> Result<&ChangedFile, String> {
        let path = self.relative(path)?;
        let file = self.files.iter().find(|file| file.path == path);
        match file.or_else(|| self.files.iter().find(|file| file.old_path == path)) {
            Some(ChangedFile { excluded: Some(cause), .. }) => Err(format!("{path} is left out, since {cause}")),
            Some(file) => Ok(file),
            None => Err(format!("{path} does not differ in {}", self.title())),
        }
    }

    /// The path in git's form: relative, with no `.` in it. Fails if the path leaves the repository.
    pub fn relative(&self, path: &str) -> Result<String, String> {
        let inner = Path::new(path).strip_prefix(self.workspace.root()).unwrap_or(Path::new(path));
        let names = inner.components().filter(|part| *part != Component::CurDir).map(|part| match part {
            Component::Normal(name) => name.to_str(),
            _ => None,
        });
        let names = names.collect::<Option<Vec<_>>>().filter(|names| !names.is_empty());
        names.map(|names| names.join("/")).ok_or_else(|| format!("`{path}` is not a file inside the repository"))
    }

    async fn list_files(workspace: &Workspace, comparison: Comparison) -> Result<Self, Problem> {
        let arguments = diff_arguments(&comparison, &["--raw", "--numstat", "-z"], &[]);
        let listing = git(workspace.root(), arguments).await.map_err(comparison_error)?;
        let files = changed_files::parse(&String::from_utf8_lossy(&listing));
        let blobs = BlobReader::new(workspace.root());
        let mut diff = Self { workspace: workspace.clone(), comparison, files, unsaved: HashMap::new(), blobs };
        // A change could hide its own files by declaring them binary in `.gitattributes`. So only their content counts.
        let declared = diff.declared_binary().await?;
        for index in 0..diff.files.len() {
            if declared.contains(&diff.files[index].path) {
                diff.files[index].excluded = None;
                let is_text = |BothSides { left, right }| !left.iter().chain(&right).any(|line| line.contains('\0'));
                let is_text = diff.both_sides(&diff.files[index].path).await.is_ok_and(is_text);
                diff.files[index].excluded = (!is_text).then_some(ChangedFile::BINARY);
            }
        }
        Ok(diff)
    }

    /// The changed files that the base's `.gitattributes` marks as `linguist-generated`. Git before 2.40 cannot read the
    /// attributes of a commit, and then there are none.
    pub async fn declared_generated(&self) -> HashSet<String> {
        let paths: Vec<&str> = self.files.iter().map(|file| &*file.path).collect();
        let source = format!("--source={}", self.comparison.base.commit);
        let mut declared = HashSet::new();
        for paths in paths.chunks(PATHS_PER_RUN) {
            let arguments = [&["check-attr", "-z", &source, "linguist-generated", "--"], paths].concat();
            let listing = git(self.root(), arguments).await.unwrap_or_default();
            let values = listing.split(|byte| *byte == 0).skip(2).step_by(3);
            let set = paths.iter().zip(values).filter(|(_, value)| matches!(*value, b"set" | b"true"));
            declared.extend(set.map(|(path, _)| (*path).to_owned()));
        }
        declared
    }

    /// The files that git calls binary and whose `diff` attribute is unset.
    async fn declared_binary(&self) -> Result<HashSet<String>, Problem> {
        let binary = self.files.iter().filter(|file| file.excluded == Some(ChangedFile::BINARY));
        let paths: Vec<&str> = binary.map(|file| &*file.path).collect();
        let mut declared = HashSet::new();
        for paths in paths.chunks(PATHS_PER_RUN) {
            let arguments = [&["check-attr", "-z", "diff", "--"], paths].concat();
            let listing = git(self.root(), arguments).await.map_err(comparison_error)?;
            let values = listing.split(|byte| *byte == 0).skip(2).step_by(3);
            let unset = paths.iter().zip(values).filter(|(_, value)| *value == b"unset");
            declared.extend(unset.map(|(path, _)| (*path).to_owned()));
        }
        Ok(declared)
    }
}

/// The hashes of the base and the target. The working tree has no hash.
pub(super) fn trees(comparison: &Comparison) -> Vec<&str> {
    match &comparison.target {
        ComparisonTarget::Commit { commit, .. } => vec![&comparison.base.commit, commit],
        ComparisonTarget::Worktree { .. } => vec![&comparison.base.commit],
    }
}

pub(super) fn diff_arguments<'a>(comparison: &'a Comparison, options: &[&'a str], paths: &[&'a str]) -> Vec<&'a str> {
    let trees = trees(comparison);
    let command: &[&str] = if trees.len() == 2 { &["diff-tree", "-r"] } else { &["diff-index"] };
    [command, &["--find-renames"], options, &trees, &["--"], paths].concat()
}

pub(super) fn comparison_error(cause: impl std::fmt::Display) -> Problem {
    ErrorCode::InvalidRequest.because(format!("Cannot compare: {cause}."))
}
