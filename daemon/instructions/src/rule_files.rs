//! Where rule files are read from: the disk, or a commit. The user's own files always come from the disk.

use std::path::{Path, PathBuf};

use vantage_agent::RunContext;
use vantage_config::{Document, DocumentError};
use vantage_workspace::git::CommitFiles;

/// All paths are absolute. Every function blocks.
#[derive(Clone, Copy)]
pub struct RuleFiles<'a> {
    pub run_context: &'a RunContext,
    /// The commit that stands in for the workspace.
    pub commit: Option<&'a CommitFiles>,
    /// The workspace's files that git ignores. No commit can change them, so they count as the user's own.
    pub ignored: &'a [String],
}

impl<'a> RuleFiles<'a> {
    pub fn on_disk(run_context: &'a RunContext) -> Self {
        Self { run_context, commit: None, ignored: &[] }
    }

    /// The path with its links resolved, if it leads to a file.
    pub fn real_file(self, path: &Path) -> Option<PathBuf> {
        match self.in_commit(path) {
            Some((commit, relative)) => Some(self.root().join(commit.resolve(relative)?)),
            None => path.is_file().then(|| path.canonicalize().ok())?,
        }
    }

    pub fn is_folder(self, path: &Path) -> bool {
        match self.in_commit(path) {
            Some((commit, relative)) => commit.under(relative).any(|(file, _)| file != relative),
            None => path.is_dir(),
        }
    }

    /// The files under `folder` that have one of the extensions.
    pub fn find(self, folder: &Path, extensions: &[&str]) -> Vec<PathBuf> {
        let Some((commit, relative)) = self.in_commit(folder) else {
            return Document::find(folder, extensions).into_iter().map(|(_, path)| path).collect();
        };
        let has_extension = |path: &Path| {
            path.extension().is_some_and(|own| extensions.iter().any(|wanted| own.eq_ignore_ascii_case(wanted)))
        };
        commit.under(relative).filter(|(path, _)| has_extension(path)).map(|(path, _)| self.root().join(path)).collect()
    }

    /// Reads a file that may be loaded without asking. See `RunContext::auto_load`.
    pub fn read(self, path: &Path, allowed_folder: Option<&Path>) -> Result<Document, DocumentError> {
        let Some((commit, relative)) = self.in_commit(path) else {
            return self.run_context.auto_load(path, allowed_folder);
        };
        let unusable = |cause: &str| DocumentError { path: path.into(), line: 1, cause: cause.into() };
        let real = commit.resolve(relative).ok_or_else(|| unusable("it leads to no file of the commit"))?;
        if [path, &self.root().join(&real)].iter().any(|path| self.run_context.gate.hides(path)) {
            return Err(unusable("it may not be read"));
        }
        let bytes = commit.read(&real).ok_or_else(|| unusable("git cannot read it"))?;
        Ok(Document::new(path, String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}')))
    }

    fn in_commit(self, path: &Path) -> Option<(&'a CommitFiles, &Path)> {
        let relative = path.strip_prefix(self.root()).ok()?;
        self.commit.filter(|_| !self.ignored.iter().any(|name| relative == Path::new(name))).zip(Some(relative))
    }

    fn root(self) -> &'a Path {
        self.run_context.workspace.root()
    }
}
