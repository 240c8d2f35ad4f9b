//! Finds the run that wrote a line.
//!
//! The store has each file's text from before and after every change that a run made. The search carries the line back
//! through those texts, newest first, until a change turns out to have added it. Commits do not affect the result.

mod trace;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use vantage_agent::prompt_of;
use vantage_protocol::{Blame, EntryBody, ErrorCode, Problem, RunId, SessionId};
use vantage_store::{Digest, RunStep, Store};
use vantage_workspace::{Place, Workspace, blocking};

use crate::location::{self, LineHashes, Lines};
use trace::TracedLine;

/// How many of the files that runs wrote last are checked for a rename.
const RENAME_CANDIDATES: u32 = 2000;
/// How many of those files are read, to look for the line.
const MAX_FILES_READ: usize = 60;

/// Where the search goes on: in the steps of `path` whose ids are below `before`.
struct Search<'a> {
    store: &'a Store,
    line: TracedLine,
    path: PathBuf,
    before: i64,
}

enum Outcome {
    WrittenBy(SessionId, RunId),
    /// A change added the line, but anyone may have made that change.
    UnknownAuthor,
    /// The search continues in another file.
    Moved,
    /// The line is older than all steps of this file.
    Older,
}

pub async fn blame(store: &Store, workspace: &Workspace, place: &Place, line: usize) -> Result<Blame, Problem> {
    let unreadable = |error| ErrorCode::NotFound.because(format!("Cannot read the file: {error}."));
    let lines = Arc::new(location::read(workspace, place).await.map_err(unreadable)?);
    if line == 0 || line > lines.count() {
        return Err(ErrorCode::NotFound.because(format!("{place} has no line {line}. It has {}.", lines.count())));
    }
    let not_found = || {
        let detail = format!("No run wrote line {line} of {place}, or that run's conversation has been deleted.");
        ErrorCode::NotFound.because(detail)
    };
    let (session, run) = author_of(store, workspace, place, lines, line).await?.ok_or_else(not_found)?;
    let entries = store.entries_of_run(&session, &run).await?;
    let stored = store.session(&session).await?.ok_or_else(not_found)?;
    let answers = entries.iter().rev().filter_map(|entry| match &entry.body {
        EntryBody::Assistant(message) => Some(message),
        _ => None,
    });
    Ok(Blame {
        prompt: entries.iter().find_map(|entry| prompt_of(entry)).unwrap_or_default(),
        title: stored.title,
        created_at: entries.first().map_or(stored.created_at, |entry| entry.created_at),
        model: answers.clone().next().map(|message| message.model.clone()),
        answer: answers.map(|message| message.text()).find(|text| !text.trim().is_empty()),
        session,
        run,
    })
}

/// `lines` is the file's text, and `line` counts from 1.
pub(crate) async fn author_of(
    store: &Store,
    workspace: &Workspace,
    place: &Place,
    lines: Arc<Lines>,
    line: usize,
) -> Result<Option<(SessionId, RunId)>, Problem> {
    let line = blocking(move || TracedLine::new(&lines, line)).await;
    let mut search = Search { store, line, path: place.real.clone(), before: i64::MAX };
    let mut searched = HashSet::new();
    loop {
        searched.insert(search.path.clone());
        match search.through_steps().await? {
            Outcome::WrittenBy(session, run) => return Ok(Some((session, run))),
            Outcome::Moved => {}
            Outcome::Older if search.move_to_source(workspace, &searched).await? => {}
            Outcome::Older | Outcome::UnknownAuthor => return Ok(None),
        }
    }
}

impl Search<'_> {
    async fn through_steps(&mut self) -> Result<Outcome, Problem> {
        // The version that `self.line` is in, if it is a stored one.
        let mut version = None;
        for RunStep { id, session, step } in self.store.steps_of_file(&self.path, self.before).await? {
            if step.moved_to.as_ref() == Some(&self.path) {
                return Ok(self.move_to(step.path, id));
            }
            let Some(after) = &step.after else { continue };
            if version.as_ref() != Some(after) {
                // The step may have been undone, or may belong to another branch.
                let Some(line) = self.find_in(after, TracedLine::in_related_text).await? else { continue };
                self.line = line;
            }
            self.before = id;
            let earlier = match &step.before {
                Some(before) => self.find_in(before, TracedLine::in_text).await?,
                None => None,
            };
            if let Some(line) = earlier {
                self.line = line;
                version = step.before;
                continue;
            }
            if let Some(source) = self.source_in_run(&session, &step.owner).await? {
                return Ok(self.move_to(source, id));
            }
            return Ok(match step.details.author_unknown {
                true => Outcome::UnknownAuthor,
                false => Outcome::WrittenBy(session, step.owner.into()),
            });
        }
        Ok(Outcome::Older)
    }

    /// A command's `mv` is stored as one file that is deleted and another that is created. Returns the deleted file.
    async fn source_in_run(&mut self, session: &SessionId, run: &str) -> Result<Option<PathBuf>, Problem> {
        let steps = self.store.steps(session, &[run.into()]).await?;
        let deletions = steps.into_iter().filter(|step| step.after.is_none() && step.path != self.path);
        for (path, before) in deletions.filter_map(|step| Some((step.path, step.before?))).take(MAX_FILES_READ) {
            let find = |line: &TracedLine, text| if line.is_in_text_like(&text) { line.in_text(text) } else { None };
            if let Some(line) = self.find_in(&before, find).await? {
                self.line = line;
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// Looks for a file that the user has renamed to this one, or has moved the line out of. Returns whether one was found.
    async fn move_to_source(&mut self, workspace: &Workspace, searched: &HashSet<PathBuf>) -> Result<bool, Problem> {
        let mut written = self.store.last_written_versions(workspace.root(), RENAME_CANDIDATES).await?;
        written.retain(|(path, _)| !searched.contains(path));
        let name = self.path.file_name().map(ToOwned::to_owned);
        let rank = move || {
            let mut files: Vec<_> = written.into_iter().map(|(path, version)| (path.exists(), path, version)).collect();
            files.sort_by_key(|(exists, path, _)| (*exists, path.file_name() != name.as_deref()));
            files
        };
        for (exists, path, version) in blocking(rank).await.into_iter().take(MAX_FILES_READ) {
            let find = move |line: &TracedLine, text: LineHashes| {
                let was_renamed = !exists && line.is_in_text_like(&text);
                if was_renamed { Some(line.clone()) } else { line.moved_from(text) }
            };
            let Some(line) = self.find_in(&version, find).await? else { continue };
            if exists && is_still_in(&line, workspace, &path).await {
                continue;
            }
            self.line = line;
            self.move_to(path, i64::MAX);
            return Ok(true);
        }
        Ok(false)
    }

    fn move_to(&mut self, path: PathBuf, before: i64) -> Outcome {
        self.path = path;
        self.before = before;
        Outcome::Moved
    }

    async fn find_in(
        &self,
        version: &Digest,
        find: impl FnOnce(&TracedLine, LineHashes) -> Option<TracedLine> + Send + 'static,
    ) -> Result<Option<TracedLine>, Problem> {
        let bytes = self.store.content(version).await?;
        let line = self.line.clone();
        Ok(blocking(move || find(&line, LineHashes::of_bytes(&bytes))).await)
    }
}

/// A line that is still in its file was copied by the user, and not moved.
async fn is_still_in(line: &TracedLine, workspace: &Workspace, path: &Path) -> bool {
    let Ok(text) = workspace.read_whole(&workspace.exact(path)).await else { return true };
    let line = line.clone();
    blocking(move || line.in_text(LineHashes::of_bytes(text.as_bytes())).is_some()).await
}
