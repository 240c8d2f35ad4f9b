//! Two versions of a git repository, and what differs between them.
//!
//! Only git's plumbing is used. It ignores the user's settings for diffs, and unlike `git diff` never locks the index.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path};

use vantage_policy::Gate;
use vantage_protocol::{BothSides, Comparison, ComparisonTarget, ErrorCode, Pinned, Problem, Side};
use vantage_workspace::{Error, Workspace, git};

use crate::location::{self, FILE_LIMIT, Lines};

/// Stands for the working tree where a ref could.
pub const WORKTREE: &str = "WORKTREE";
const BINARY: &str = "it is binary";
const PRIVATE_KEY: &str = "-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----";
/// So many fit a command line.
const PATHS_AT_ONCE: usize = 200;
const PATCH: [&str; 4] = ["--patch", "--no-ext-diff", "--no-textconv", "--no-color"];
/// A larger diff is not held in memory whole.
const LINES_AT_ONCE: usize = 500_000;

pub struct Diff {
    workspace: Workspace,
    pub comparison: Comparison,
    pub files: Vec<ChangedFile>,
}

pub struct ChangedFile {
    /// The new path, or for a deleted file the old.
    pub path: String,
    /// Differs from `path` after a rename.
    pub old_path: String,
    /// Git's letter: `A`, `D`, `M`, `R` or `T`.
    pub status: char,
    pub added: usize,
    pub removed: usize,
    /// Why it has no lines to show, if so.
    pub excluded: Option<&'static str>,
}

impl Diff {
    /// Pins two refs. By default they are `HEAD` and the working tree.
    pub async fn between(workspace: &Workspace, base: Option<&str>, target: Option<&str>) -> Result<Self, Problem> {
        let root = repository(workspace)?;
        let base = match base {
            Some(label) => Pinned { label: label.into(), commit: commit(root, label).await? },
            None => Pinned { label: "HEAD".into(), commit: head(root).await? },
        };
        let target = match target.filter(|target| *target != WORKTREE) {
            Some(label) => ComparisonTarget::Commit { label: label.into(), commit: commit(root, label).await? },
            None => ComparisonTarget::Worktree { head_at_authoring: head(root).await? },
        };
        Self::list(workspace, Comparison { base, target }).await
    }

    /// A comparison that was pinned earlier, by anyone.
    pub async fn of(workspace: &Workspace, comparison: Comparison) -> Result<Self, Problem> {
        let root = repository(workspace)?;
        for hash in trees(&comparison) {
            let is_hash = [40, 64].contains(&hash.len()) && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
            if !is_hash {
                return Err(ErrorCode::InvalidRequest.because(format!("`{hash}` is not a full commit hash.")));
            }
            if git(root, ["rev-parse", "--verify", "--quiet", &format!("{hash}^{{tree}}")]).await.is_err() {
                let detail = format!("This repository has no commit {hash}. Fetch it, or compare anew.");
                return Err(ErrorCode::NotFound.because(detail));
            }
        }
        Self::list(workspace, comparison).await
    }

    /// Excludes the files that may not go to the model, under either of their names or for what either side holds.
    pub async fn guarded(mut self, gate: &Gate) -> Result<Self, Problem> {
        // The two sides may be kept in another repository than the one that the rules are about.
        let judged = Workspace::new(gate.root.clone(), None);
        for file in &mut self.files {
            if [&file.path, &file.old_path].iter().any(|path| gate.hides(&judged.entry(path).real)) {
                file.excluded = Some("it may not be read");
            }
        }
        let shown = self.files.iter().filter(|file| file.excluded.is_none());
        let (old, new): (Vec<_>, Vec<_>) = shown.map(|file| (&*file.old_path, &*file.path)).unzip();
        let (old, new) = tokio::try_join!(self.holding_keys(Side::Left, &old), self.holding_keys(Side::Right, &new))?;
        for file in self.files.iter_mut().filter(|file| old.contains(&file.old_path) || new.contains(&file.path)) {
            file.excluded = Some("it holds a private key");
        }
        Ok(self)
    }

    /// Those of `paths` whose text on that side has a private key in it.
    pub async fn holding_keys(&self, side: Side, paths: &[&str]) -> Result<HashSet<String>, Problem> {
        let (version, prefix) = match trees(&self.comparison).get(usize::from(side == Side::Right)) {
            Some(tree) => (vec![*tree], format!("{tree}:")),
            None => (vec!["--untracked", "--no-exclude-standard"], String::new()),
        };
        let grep = ["grep", "-lzE", "--no-color", "--no-recurse-submodules", "-e", PRIVATE_KEY];
        let mut holding = HashSet::new();
        for paths in paths.chunks(PATHS_AT_ONCE) {
            let found = match git(self.root(), [&grep[..], &version, &["--"], paths].concat()).await {
                Err(Error::Git(cause)) if cause.is_empty() => continue,
                found => found.map_err(failed)?,
            };
            let found = String::from_utf8_lossy(&found);
            holding
                .extend(found.split_terminator('\0').filter_map(|name| name.strip_prefix(&prefix)).map(String::from));
        }
        Ok(holding)
    }

    pub fn root(&self) -> &Path {
        self.workspace.root()
    }

    /// Such as `main → the working tree`.
    pub fn title(&self) -> String {
        let target = match &self.comparison.target {
            ComparisonTarget::Commit { label, .. } => label,
            ComparisonTarget::Worktree { .. } => "the working tree",
        };
        format!("{} → {target}", self.comparison.base.label)
    }

    /// The changed file that has, or had, this path, if it has lines to show.
    pub fn file(&self, path: &str) -> Result<&ChangedFile, String> {
        let path = self.relative(path)?;
        let file = self.files.iter().find(|file| file.path == path);
        match file.or_else(|| self.files.iter().find(|file| file.old_path == path)) {
            Some(ChangedFile { excluded: Some(cause), .. }) => Err(format!("{path} is left out, since {cause}")),
            Some(file) => Ok(file),
            None => Err(format!("{path} does not differ in {}", self.title())),
        }
    }

    /// A path as git spells it. One that leaves the repository is refused.
    pub fn relative(&self, path: &str) -> Result<String, String> {
        let inner = Path::new(path).strip_prefix(self.workspace.root()).unwrap_or(Path::new(path));
        let names = inner.components().filter(|part| *part != Component::CurDir).map(|part| match part {
            Component::Normal(name) => name.to_str(),
            _ => None,
        });
        let names = names.collect::<Option<Vec<_>>>().filter(|names| !names.is_empty());
        names.map(|names| names.join("/")).ok_or_else(|| format!("`{path}` is not a file inside the repository"))
    }

    /// The file's hunks. Each line has its numbers in front, since a model cannot count them from a hunk's header.
    pub async fn numbered_patch(&self, file: &ChangedFile) -> Result<String, Problem> {
        // A file on one side may be a folder on the other. The filter keeps that folder's files out.
        let filter = format!("--diff-filter={}", file.status);
        let options = [&PATCH[..], &["--text", &filter]].concat();
        let patch = diff(self.workspace.root(), &self.comparison, &options, &[&file.path, &file.old_path]).await?;
        Ok(numbered(&String::from_utf8_lossy(&patch)))
    }

    /// By path, the patches that one run of git can give, since each run reads the whole index. Left out are renames,
    /// large files and names that git quotes.
    pub async fn numbered_patches(&self) -> Result<HashMap<&str, String>, Problem> {
        if self.files.iter().map(|file| file.added + file.removed).sum::<usize>() > LINES_AT_ONCE {
            return Ok(HashMap::new());
        }
        // Naming the files would have git compare each name with every one in the index.
        let options = [&PATCH[..], &["--diff-filter=AMD"]].concat();
        let command = diff_command(&self.comparison, &options, &[]);
        let all = git(self.root(), [&["-c", "core.bigFileThreshold=1m"], &command[..]].concat()).await;
        // No line of a file can pass for a heading, since each has a mark in front.
        let all = format!("\n{}", String::from_utf8_lossy(&all.map_err(failed)?));
        let patches: HashMap<_, _> = all.split("\ndiff --git ").filter_map(|patch| patch.split_once('\n')).collect();
        let shown = self.files.iter().filter(|file| file.excluded.is_none());
        let found = shown.filter_map(|ChangedFile { path, .. }| {
            let patch = numbered(patches.get(&*format!("a/{path} b/{path}"))?);
            (!patch.is_empty()).then_some((&**path, patch))
        });
        Ok(found.collect())
    }

    /// One side of a file, which need not differ. Empty if that side has no such file.
    pub async fn lines(&self, path: &str, side: Side) -> Result<Lines, String> {
        let path = self.relative(path)?;
        let changed = self.files.iter().find(|file| file.path == path);
        if let Some(cause) = changed.and_then(|file| file.excluded) {
            return Err(format!("{path} is left out, since {cause}"));
        }
        match (side, &self.comparison.target) {
            (Side::Left, _) => self.blob(&self.comparison.base.commit, changed.map_or(&path, |it| &it.old_path)).await,
            (Side::Right, _) if changed.is_some_and(|file| file.status == 'D') => Ok(Lines::default()),
            (Side::Right, ComparisonTarget::Commit { commit, .. }) => self.blob(commit, &path).await,
            (Side::Right, ComparisonTarget::Worktree { .. }) => {
                match location::read(&self.workspace, &location::inside(&self.workspace, &path)?).await {
                    Err(Error::Missing(_)) => Ok(Lines::default()),
                    read => read.map_err(|error| error.to_string()),
                }
            }
        }
    }

    pub async fn both_sides(&self, path: &str) -> Result<BothSides, Problem> {
        let sides = tokio::try_join!(self.lines(path, Side::Left), self.lines(path, Side::Right));
        let (left, right) =
            sides.map_err(|cause| ErrorCode::InvalidRequest.because(format!("Cannot show: {cause}.")))?;
        Ok(BothSides { left: left.into_vec(), right: right.into_vec() })
    }

    async fn blob(&self, commit: &str, path: &str) -> Result<Lines, String> {
        let (root, name) = (self.workspace.root(), format!("{commit}:{path}"));
        let Ok(size) = git(root, ["cat-file", "-s", &name]).await else { return Ok(Lines::default()) };
        if word(size).parse().is_ok_and(|size: u64| size > FILE_LIMIT) {
            return Err(format!("{path} is over 16 MiB"));
        }
        let bytes = git(root, ["cat-file", "blob", &name]).await.map_err(|error| error.to_string())?;
        Ok(Lines::new(&String::from_utf8_lossy(&bytes)))
    }

    async fn list(workspace: &Workspace, comparison: Comparison) -> Result<Self, Problem> {
        let listing = diff(workspace.root(), &comparison, &["--raw", "--numstat", "-z"], &[]).await?;
        let files = changed_files(&String::from_utf8_lossy(&listing));
        let mut diff = Self { workspace: workspace.clone(), comparison, files };
        // By an attribute, a change could exempt its own files. Only their text decides.
        let declared = diff.declared_binary().await?;
        for index in 0..diff.files.len() {
            if declared.contains(&diff.files[index].path) {
                diff.files[index].excluded = None;
                let is_text = |BothSides { left, right }| !left.iter().chain(&right).any(|line| line.contains('\0'));
                let is_text = diff.both_sides(&diff.files[index].path).await.is_ok_and(is_text);
                diff.files[index].excluded = (!is_text).then_some(BINARY);
            }
        }
        Ok(diff)
    }

    /// The files that git calls binary, and whose `diff` attribute may be why.
    async fn declared_binary(&self) -> Result<HashSet<String>, Problem> {
        let binary = self.files.iter().filter(|file| file.excluded == Some(BINARY));
        let (paths, mut declared): (Vec<_>, _) = (binary.map(|file| &*file.path).collect(), HashSet::new());
        for paths in paths.chunks(PATHS_AT_ONCE) {
            let listing =
                git(self.root(), [&["check-attr", "-z", "diff", "--"], paths].concat()).await.map_err(failed)?;
            let values = listing.split(|byte| *byte == 0).skip(2).step_by(3);
            declared.extend(
                paths.iter().zip(values).filter(|(_, value)| *value == b"unset").map(|(path, _)| (*path).to_owned()),
            );
        }
        Ok(declared)
    }
}

pub fn repository(workspace: &Workspace) -> Result<&Path, Problem> {
    let root = workspace.root();
    let detail = || format!("{} is not a git repository, so it has no changes to compare.", root.display());
    if root.join(".git").exists() { Ok(root) } else { Err(ErrorCode::InvalidRequest.because(detail())) }
}

pub async fn commit(root: &Path, label: &str) -> Result<String, Problem> {
    let arguments = ["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{label}^{{commit}}")];
    match git(root, arguments).await.map(word) {
        Ok(hash) if !hash.starts_with('^') => Ok(hash),
        // With `--quiet`, git has something to say only if the fault is not the ref's.
        Err(Error::Git(cause)) if !cause.is_empty() => Err(failed(format!("`{label}`: {cause}"))),
        _ => Err(ErrorCode::NotFound
            .because(format!("Unknown ref `{label}`. Name one branch, tag or commit that this repository has."))),
    }
}

/// Before the first commit, the empty tree.
pub async fn head(root: &Path) -> Result<String, Problem> {
    match commit(root, "HEAD").await {
        Err(problem) if problem.code == ErrorCode::NotFound => {
            git(root, ["hash-object", "-t", "tree", "--stdin"]).await.map(word).map_err(failed)
        }
        head => head,
    }
}

fn trees(comparison: &Comparison) -> Vec<&str> {
    match &comparison.target {
        ComparisonTarget::Commit { commit, .. } => vec![&comparison.base.commit, commit],
        ComparisonTarget::Worktree { .. } => vec![&comparison.base.commit],
    }
}

async fn diff(root: &Path, comparison: &Comparison, options: &[&str], paths: &[&str]) -> Result<Vec<u8>, Problem> {
    git(root, diff_command(comparison, options, paths)).await.map_err(failed)
}

fn diff_command<'a>(comparison: &'a Comparison, options: &[&'a str], paths: &[&'a str]) -> Vec<&'a str> {
    let trees = trees(comparison);
    let command: &[&str] = if trees.len() == 2 { &["diff-tree", "-r"] } else { &["diff-index"] };
    [command, &["--find-renames"], options, &trees, &["--"], paths].concat()
}

/// Reads `--raw --numstat -z`: a record for each file that may differ, and then the counts of those that do.
fn changed_files(listing: &str) -> Vec<ChangedFile> {
    let mut fields = listing.split('\0').peekable();
    let (mut files, mut touched) = (Vec::new(), HashSet::new());
    while let Some(record) = fields.next_if(|field| field.starts_with(':')) {
        let [old_mode, mode, _, _, status] = record[1..].split(' ').collect::<Vec<_>>()[..] else { break };
        let (status, old_path) = (status.chars().next().unwrap_or('M'), fields.next().unwrap_or_default());
        let path = if status == 'R' { fields.next().unwrap_or_default() } else { old_path };
        let excluded = [old_mode, mode].iter().find_map(|mode| match *mode {
            "120000" => Some("it is a link"),
            "160000" => Some("it is a submodule"),
            _ => None,
        });
        if status == 'M' && old_mode == mode {
            touched.insert(path);
        }
        files.push(ChangedFile {
            path: path.into(),
            old_path: old_path.into(),
            status,
            added: 0,
            removed: 0,
            excluded,
        });
    }
    let mut rest = files.iter_mut();
    while let Some([added, removed, path]) = fields.next().map(|it| it.splitn(3, '\t').collect::<Vec<_>>()).as_deref() {
        let path = if path.is_empty() { fields.nth(1).unwrap_or_default() } else { path };
        let Some(file) = rest.find(|file| file.path == path) else { break };
        match (added.parse(), removed.parse()) {
            (Ok(added), Ok(removed)) => (file.added, file.removed) = (added, removed),
            _ => file.excluded = file.excluded.or(Some(BINARY)),
        }
        if (*added, *removed) != ("0", "0") {
            touched.remove(path);
        }
    }
    // What is left of `touched` has only a new time stamp.
    files.retain(|file| !touched.contains(&*file.path));
    files
}

fn numbered(patch: &str) -> String {
    let (mut text, mut next) = (String::new(), [0, 0]);
    for line in patch.lines().skip_while(|line| !line.starts_with("@@")) {
        if let Some(header) = line.strip_prefix("@@ -") {
            let start = |range: &str| range.split([',', ' ']).next().and_then(|it| it.parse().ok()).unwrap_or(0usize);
            next = [start(header), header.split_once('+').map_or(0, |(_, range)| start(range))];
        } else {
            for (number, mark) in next.iter_mut().zip(['-', '+']) {
                if line.is_empty() || line.starts_with([' ', mark]) {
                    text.push_str(&number.to_string());
                    *number += 1;
                }
                text.push('\t');
            }
        }
        text.extend([line, "\n"]);
    }
    text
}

fn word(output: Vec<u8>) -> String {
    String::from_utf8_lossy(&output).trim().into()
}

fn failed(cause: impl std::fmt::Display) -> Problem {
    ErrorCode::InvalidRequest.because(format!("Cannot compare: {cause}."))
}
