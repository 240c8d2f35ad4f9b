//! Conversations that other agents keep on disk. Their formats are not documented, so unknown records are skipped.

mod claude;
mod codex;
mod files;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;
use vantage_protocol::{Env, ErrorCode, Problem};
use vantage_workspace::root_of;

use crate::forks::conversation::Conversation;
use files::{SIZE_LIMIT, open};

/// The limit applies to each agent separately.
const MAX_LISTED: usize = 50;

#[derive(Clone, Copy)]
pub enum Format {
    ClaudeCode,
    Codex,
}

pub struct Listed {
    pub format: Format,
    pub id: String,
    /// The conversation's first prompt.
    pub title: String,
    pub modified: SystemTime,
}

/// A file whose name looks like a transcript's.
struct Candidate {
    id: String,
    path: PathBuf,
    modified: SystemTime,
}

impl Format {
    pub const ALL: [Self; 2] = [Self::ClaudeCode, Self::Codex];

    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
        }
    }

    /// Lists the workspace's newest conversations. Only the start of each file is read.
    pub fn list(self, root: &Path, env: &Env) -> Vec<Listed> {
        let listed = self.candidates(root, env).filter_map(|Candidate { id, path, modified }| {
            Some(Listed { format: self, title: self.title(&path, root)?, id, modified })
        });
        listed.take(MAX_LISTED).collect()
    }

    pub fn read(self, id: &str, root: &Path, env: &Env) -> Result<Conversation, Problem> {
        let found = self.candidates(root, env).find(|candidate| candidate.id == id);
        let Some(Candidate { path, .. }) = found.filter(|found| self.title(&found.path, root).is_some()) else {
            let detail =
                format!("This workspace has no {} conversation {id}. Pick one with :VantageAdjacent.", self.name());
            return Err(ErrorCode::NotFound.because(detail));
        };
        let read = || {
            let parts = match self {
                Self::ClaudeCode => vec![(path.clone(), path.metadata()?.len())],
                Self::Codex => codex::lineage(&path, &self.home(env).unwrap_or_default())?,
            };
            if parts.iter().fold(0, |sum, (_, size)| size.saturating_add(sum)) > SIZE_LIMIT {
                return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is over the limit of 256 MiB"));
            }
            let files = parts.iter().map(|(path, size)| open(path, *size)).collect::<io::Result<Vec<_>>>()?;
            match self {
                Self::ClaudeCode => claude::parse(files.into_iter().flatten()),
                Self::Codex => codex::parse(files.into_iter().flatten()),
            }
        };
        read().map_err(|error| {
            let code =
                if error.kind() == io::ErrorKind::FileTooLarge { ErrorCode::TooLarge } else { ErrorCode::PeerFailed };
            let agent = self.name();
            let path = path.display();
            code.because(format!(
                "Cannot fork the {agent} transcript {path}: {error}. Pick another with :VantageAdjacent."
            ))
        })
    }

    fn home(self, env: &Env) -> Option<PathBuf> {
        let (variable, usual) = match self {
            Self::ClaudeCode => ("CLAUDE_CONFIG_DIR", ".claude"),
            Self::Codex => ("CODEX_HOME", ".codex"),
        };
        env.get(variable).map(PathBuf::from).or_else(|| Some(Path::new(env.get("HOME")?).join(usual)))
    }

    /// Returns the transcript files, newest first. If a conversation has several files, only the newest is returned.
    fn candidates(self, root: &Path, env: &Env) -> impl Iterator<Item = Candidate> {
        let files = self.home(env).map(|home| match self {
            Self::ClaudeCode => claude::files(&home, root),
            Self::Codex => codex::files(&home),
        });
        let dated = files.into_iter().flatten().filter_map(|(id, path)| {
            let modified = path.metadata().ok().filter(|found| found.is_file())?.modified().ok()?;
            Some(Candidate { id, path, modified })
        });
        let mut candidates: Vec<_> = dated.collect();
        let mut seen = HashSet::new();
        candidates.sort_by_key(|candidate| Reverse(candidate.modified));
        candidates.into_iter().filter(move |candidate| seen.insert(candidate.id.clone()))
    }

    /// Returns the first prompt, or `None` if the file is not a conversation that the user had in this workspace.
    fn title(self, path: &Path, root: &Path) -> Option<String> {
        let records = open(path, SIZE_LIMIT).ok()?.map_while(Result::ok);
        let is_here = |folder: &Value| {
            folder.as_str().is_some_and(|folder| root_of(Path::new(folder), None).is_ok_and(|top| top == root))
        };
        match self {
            Self::ClaudeCode => claude::title(records, is_here),
            Self::Codex => codex::title(records, is_here),
        }
    }
}
