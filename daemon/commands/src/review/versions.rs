//! The old and the new version of the code under review. Every file that a reviewer sees is read through this type.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use vantage_agent::RunContext;
use vantage_index::ParsedSource;
use vantage_protocol::{Comparison, ComparisonTarget, Problem, Side, ThreadVersion};
use vantage_workspace::git::{ChangedFile, Diff};
use vantage_workspace::{Workspace, blocking};

use crate::location::Lines;
use crate::location::diff::{exclude_hidden, may_show};

type Cache<T> = Mutex<HashMap<(String, Side), T>>;

pub struct Versions {
    pub run_context: Arc<RunContext>,
    /// Files that the model may not see are excluded.
    pub diff: Diff,
    /// The repository that has the history of the change, and the latest commit of that history.
    pub history: (PathBuf, String),
    /// The position of each file in `diff.files`.
    positions: HashMap<String, usize>,
    lines: Cache<Result<Arc<Lines>, String>>,
    parsed: Cache<Option<Arc<ParsedSource>>>,
}

impl Versions {
    /// `repository` has both sides. It is the workspace or a scratch repository.
    pub async fn compare(
        run_context: &Arc<RunContext>,
        repository: &Path,
        comparison: Comparison,
        history: (PathBuf, String),
    ) -> Result<Arc<Self>, Problem> {
        let is_workspace = repository == run_context.workspace.root();
        let workspace =
            if is_workspace { run_context.workspace.clone() } else { Workspace::new(repository.into(), None) };
        let mut diff = Diff::of(&workspace, comparison).await?;
        diff.include_replacements();
        diff.add_untracked_and_unsaved().await?;
        exclude_hidden(&mut diff, run_context).await?;
        let positions = diff.files.iter().enumerate().map(|(index, file)| (file.path.clone(), index)).collect();
        let run_context = run_context.clone();
        Ok(Arc::new(Self { run_context, diff, history, positions, lines: Cache::default(), parsed: Cache::default() }))
    }

    pub fn changed(&self, path: &str) -> Option<&ChangedFile> {
        self.positions.get(path).map(|index| &self.diff.files[*index])
    }

    /// The path in git's form. A renamed file gets its new path.
    pub fn path(&self, path: &str) -> Result<String, String> {
        let inner = Path::new(path).strip_prefix(self.run_context.workspace.root()).ok().and_then(Path::to_str);
        let path = self.diff.relative(inner.unwrap_or(path))?;
        if self.changed(&path).is_some() {
            return Ok(path);
        }
        Ok(self.diff.files.iter().find(|file| file.old_path == path).map_or(path, |file| file.path.clone()))
    }

    /// Whether the model may not see the file, under its current or its former name.
    pub fn is_hidden(&self, path: &str) -> bool {
        let RunContext { gate, workspace, .. } = &*self.run_context;
        let place = workspace.place(path);
        self.changed(path).is_some_and(|file| file.excluded.is_some())
            || gate.hides(&place.real)
            || gate.hides(&place.named)
    }

    /// The lines of any file that the model may see. There are none if that side has no such file.
    pub async fn lines(&self, path: &str, side: Side) -> Result<Arc<Lines>, String> {
        let is_listed = side == Side::Left || self.changed(path).is_some();
        if !is_listed && !self.diff.target_includes(path).await.map_err(|error| error.to_string())? {
            return Err(format!("{path} is not a file of the version under review"));
        }
        self.lines_of_listed(path, side).await
    }

    /// Like `lines`, for a path that git has listed.
    pub async fn lines_of_listed(&self, path: &str, side: Side) -> Result<Arc<Lines>, String> {
        let key = (path.to_owned(), side);
        if let Some(known) = self.lines.lock().get(&key) {
            return known.clone();
        }
        let lines = self.read(path, side).await;
        self.lines.lock().insert(key, lines.clone());
        lines
    }

    /// Returns `None` if the file cannot be read, or if its language has no parser.
    pub async fn parsed(&self, path: &str, side: Side) -> Option<Arc<ParsedSource>> {
        let key = (path.to_owned(), side);
        if let Some(known) = self.parsed.lock().get(&key) {
            return known.clone();
        }
        let lines = self.lines_of_listed(path, side).await.ok()?;
        let path = path.to_owned();
        let parsed = blocking(move || ParsedSource::parse(&path, &text_of(&lines)).map(Arc::new)).await;
        self.parsed.lock().insert(key, parsed.clone());
        parsed
    }

    /// Names one side for a thread. The working tree has no name.
    pub fn thread_version(&self, side: Side) -> Option<ThreadVersion> {
        let Comparison { base, target } = &self.diff.comparison;
        let (label, commit) = match (side, target) {
            (Side::Left, _) => (&base.label, &base.commit),
            (Side::Right, ComparisonTarget::Commit { label, commit }) => (label, commit),
            (Side::Right, ComparisonTarget::Worktree { .. }) => return None,
        };
        Some(ThreadVersion { label: label.clone(), commit: commit.clone(), side })
    }

    async fn read(&self, path: &str, side: Side) -> Result<Arc<Lines>, String> {
        let refusal = format!("{path} may not be read");
        if self.changed(path).is_none() && self.is_hidden(path) {
            return Err(refusal);
        }
        let text = self.diff.text(path, side).await?;
        let filter = self.run_context.filter().clone();
        let path = path.to_owned();
        blocking(move || may_show(&filter, &path, &text).then(|| Arc::new(Lines::new(&text)))).await.ok_or(refusal)
    }
}

/// The text with `\n` after each line.
pub fn text_of(lines: &Lines) -> String {
    lines.numbered().flat_map(|(_, line)| [line, "\n"]).collect()
}
