//! Conversations that other agents keep on disk. Their formats are not documented, so unknown records are skipped.

mod claude;
mod codex;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;
use vantage_protocol::{Env, ErrorCode, Problem};
use vantage_workspace::root_of;

use crate::forks::conversation::Conversation;
use crate::forks::records::records;

const SIZE_LIMIT: u64 = 256 << 20;
/// Of each agent.
const MOST_LISTED: usize = 50;

#[derive(Clone, Copy)]
pub enum Format {
    ClaudeCode,
    Codex,
}

pub struct Listed {
    pub format: Format,
    pub id: String,
    /// Its first prompt.
    pub title: String,
    pub modified: SystemTime,
}

/// A file that its name says is a transcript.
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

    /// The workspace's newest. Only the start of each file is read.
    pub fn list(self, root: &Path, env: &Env) -> Vec<Listed> {
        let listed = self.candidates(root, env).filter_map(|Candidate { id, path, modified }| {
            Some(Listed { format: self, title: self.title(&path, root)?, id, modified })
        });
        listed.take(MOST_LISTED).collect()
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
            let (agent, path) = (self.name(), path.display());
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

    /// Newest first. Of several files for one conversation, the newest stands.
    fn candidates(self, root: &Path, env: &Env) -> impl Iterator<Item = Candidate> {
        let files = self.home(env).map(|home| match self {
            Self::ClaudeCode => claude::files(&home, root),
            Self::Codex => codex::files(&home),
        });
        let dated = files.into_iter().flatten().filter_map(|(id, path)| {
            let modified = path.metadata().ok().filter(|found| found.is_file())?.modified().ok()?;
            Some(Candidate { id, path, modified })
        });
        let (mut candidates, mut seen): (Vec<_>, _) = (dated.collect(), HashSet::new());
        candidates.sort_by_key(|candidate| Reverse(candidate.modified));
        candidates.into_iter().filter(move |candidate| seen.insert(candidate.id.clone()))
    }

    /// Nothing unless the file is a conversation of the user's in this workspace.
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

fn open(path: &Path, size: u64) -> io::Result<impl Iterator<Item = io::Result<Value>> + use<>> {
    Ok(records(BufReader::new(File::open(path)?.take(size))))
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|child| child.path())
}

/// The name of a `.jsonl` file, less that ending.
fn stem(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()?.strip_suffix(".jsonl")
}
