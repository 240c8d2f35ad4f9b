//! Exports a conversation as Markdown or JSON, and saves the export to a file.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use vantage_agent::Agent;
use vantage_config::private_file;
use vantage_protocol::{Entry, Env, ErrorCode, Export, ExportFormat, Problem, Save, Saved, Session, SessionId, Topic};
use vantage_secrets::{Check, Filter};
use vantage_workspace::blocking;

use crate::branches::other_branches;
use crate::edits::edits;
use crate::markdown;
use crate::text::{line, prompt};

pub const VERSION: u32 = 1;
const FOLDER: &str = ".vantage/history";
const TOPIC_CHARS: usize = 70;
const NAME_CHARS: usize = 48;

pub async fn export(agent: &Agent, id: &SessionId, format: ExportFormat) -> Result<String, Problem> {
    let Session { title, workspace, created_at, .. } = agent.sessions.get(id).await?;
    // The reads are in this order so that a run that starts or ends meanwhile is not taken for another branch.
    let mut tree = agent.store().tree(id).await?;
    let open_runs = agent.sessions.entries(id, None, 1).await?.runs;
    let mut entries = agent.sessions.finished_entries(id).await?;
    let todos = agent.store().todos(id).await?;
    agent.secrets.refresh(Some(&workspace), &Env::current(), Check::Full).await;
    let filter = agent.secrets.filter.clone();
    blocking(move || {
        tree.entries.retain(|entry| open_runs.iter().all(|run| run.id != entry.run));
        // A conversation holds the secret files that the user has approved for it, but an export is meant to be shared.
        mask(tree.entries.iter_mut().chain(&mut entries), &filter);
        let branches = other_branches(tree, &entries);
        let edits = edits(entries.iter().chain(branches.iter().flat_map(|branch| &branch.entries)));
        let topic = |entry: &Entry| Some(Topic { entry: entry.id.clone(), title: line(&prompt(entry)?, TOPIC_CHARS) });
        let contents = entries.iter().filter_map(topic).collect();
        let export =
            Export { version: VERSION, title, workspace, created_at, contents, entries, todos, branches, edits };
        match format {
            ExportFormat::Markdown => Ok(markdown::render(&export)),
            ExportFormat::Json => match serde_json::to_string_pretty(&export) {
                Ok(json) => Ok(json + "\n"),
                Err(error) => Err(ErrorCode::Internal.because(error.to_string())),
            },
        }
    })
    .await
}

pub fn mask<'a>(entries: impl IntoIterator<Item = &'a mut Entry>, filter: &Filter) {
    entries.into_iter().for_each(|entry| filter.mask_entry(&mut entry.body));
}

pub async fn save(agent: &Agent, id: &SessionId, Save { path, format, overwrite }: Save) -> Result<Saved, Problem> {
    let session = agent.sessions.get(id).await?;
    let is_json = path.as_deref().and_then(Path::extension).is_some_and(|end| end.eq_ignore_ascii_case("json"));
    let format = format.unwrap_or(if is_json { ExportFormat::Json } else { ExportFormat::Markdown });
    let path = match path {
        Some(path) if path.is_relative() => {
            return Err(
                ErrorCode::InvalidRequest.because(format!("{} is relative. Give an absolute path.", path.display()))
            );
        }
        Some(folder) if folder.is_dir() || folder.as_os_str().as_encoded_bytes().ends_with(b"/") => {
            folder.join(name(&session, format))
        }
        Some(file) => file.canonicalize().unwrap_or(file),
        None => default_folder(&session.workspace)?.join(name(&session, format)),
    };
    let text = export(agent, id, format).await?;
    let default_folder = default_folder(&session.workspace).ok().filter(|folder| path.starts_with(folder));
    let ignored = move || default_folder.map_or(Ok(()), |folder| ignore_in_git(&folder));
    blocking(move || match ignored().and_then(|()| write(&path, &text, overwrite)) {
        Ok(()) => Ok(Saved { path }),
        Err(error) if error.kind() == ErrorKind::AlreadyExists && path.is_file() => {
            Err(ErrorCode::Conflict.because(format!("{} exists. Name another file, or overwrite it.", path.display())))
        }
        Err(error) => Err(ErrorCode::InvalidRequest.because(format!("Cannot write {}: {error}.", path.display()))),
    })
    .await
}

/// Returns the default export folder. Fails if a symbolic link in the repository points it outside the workspace.
fn default_folder(root: &Path) -> Result<PathBuf, Problem> {
    let folder = vantage_workspace::Workspace::new(root.into(), None).place(FOLDER).real;
    match root.is_dir() && folder.starts_with(root) {
        true => Ok(folder),
        false => {
            Err(ErrorCode::Forbidden
                .because(format!("{FOLDER} is not inside a folder {}. Name a file.", root.display())))
        }
    }
}

fn name(Session { id, title, created_at, .. }: &Session, format: ExportFormat) -> String {
    let start = title.chars().take(NAME_CHARS).collect::<String>().to_lowercase();
    let words = start.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    // Use the end of the id, which is random. The start is a timestamp.
    let day = created_at.strftime("%F").to_string();
    let mark = &id.as_str()[id.as_str().len().saturating_sub(6)..];
    let stem = [&*day].into_iter().chain(words).chain([mark]).collect::<Vec<_>>().join("-");
    format!("{stem}.{}", if format == ExportFormat::Json { "json" } else { "md" })
}

/// Keeps `git add -A` from committing the conversations in the folder. An existing `.gitignore` is the user's choice.
fn ignore_in_git(folder: &Path) -> io::Result<()> {
    match private_file::write_new(&folder.join(".gitignore"), b"*\n") {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        written => written,
    }
}

fn write(path: &Path, text: &str, overwrite: bool) -> io::Result<()> {
    if path.exists() && !path.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    if overwrite { private_file::write(path, text.as_bytes()) } else { private_file::write_new(path, text.as_bytes()) }
}
