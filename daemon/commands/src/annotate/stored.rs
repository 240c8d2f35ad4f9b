//! The stored annotations, which all editors share. Each is a thread whose first message is the annotation's text.

use std::path::Path;
use std::sync::Arc;

use futures::{Stream, StreamExt};
use vantage_agent::{Agent, RunContext};
use vantage_protocol::{
    Annotation, AnnotationEvent, Dismiss, ErrorCode, LineRange, Locate, Located, Problem, Role, ThreadId, ThreadKind,
    ThreadMessage, ThreadStatus,
};
use vantage_store::Store;
use vantage_workspace::{Error, Place, Workspace, root_of};

use super::Note;
use crate::location::{self, Lines};
use crate::threads::{self, Draft, Record};

/// A file's annotations, with their lines in the text on disk.
pub async fn list(store: &Store, path: &Path) -> Result<Vec<Annotation>, Problem> {
    let place = place(path)?;
    let lines = match location::read(&whole_file_system(), &place).await {
        Err(Error::Missing(_)) => Lines::default(),
        read => read.map_err(|error| ErrorCode::InvalidRequest.because(format!("Cannot read the file: {error}.")))?,
    };
    Ok(find_in_text(&of_file(store, &place.real).await?, &lines))
}

pub async fn locate(store: &Store, Locate { text, path, anchors }: Locate) -> Result<Located, Problem> {
    let text = Lines::new(&text);
    let annotations = match path {
        Some(path) => find_in_text(&of_file(store, &place(&path)?.real).await?, &text),
        None => Vec::new(),
    };
    let lines = anchors.iter().map(|pointer| text.follow(pointer.line, &pointer.anchor).unwrap_or(0)).collect();
    Ok(Located { annotations, lines })
}

pub async fn dismiss(store: &Store, Dismiss { path, id }: Dismiss) -> Result<u64, Problem> {
    let mut dismissed = of_file(store, &place(&path)?.real).await?;
    dismissed.retain(|record| id.is_none_or(|id| record.id.0 == id));
    store.delete_threads(&close_discussed(store, &dismissed).await?).await?;
    Ok(dismissed.len() as u64)
}

pub fn changes(agent: Arc<Agent>) -> impl Stream<Item = AnnotationEvent> {
    threads::changes(agent, Some(ThreadKind::Annotation)).map(|paths| AnnotationEvent::Changed { paths })
}

/// Stores the notes. Each replaces an earlier annotation on its line. Without a file, nothing is stored.
pub(super) async fn add(
    run_context: &RunContext,
    file: Option<&Place>,
    lines: Lines,
    notes: Vec<Note>,
) -> Result<Vec<Annotation>, Problem> {
    let store = run_context.store();
    let mut ids = Vec::new().into_iter();
    if let Some(place) = file {
        let mut replaced = of_file(store, &place.real).await?;
        let line_of = |record: &Record| record.anchor.as_ref()?.start.find(&lines);
        replaced.retain(|old| line_of(old).is_some_and(|line| notes.iter().any(|note| note.line == line)));
        let lines = Arc::new(lines);
        let author = Some(run_context.model_name().to_owned());
        let draft = |note: &Note| Draft {
            kind: ThreadKind::Annotation,
            status: ThreadStatus::Open,
            path: Some(place.real.clone()),
            lines: Some((lines.clone(), LineRange { start: note.line, end: note.line })),
            messages: vec![ThreadMessage { author: author.clone(), ..ThreadMessage::new(Role::Model, &note.text) }],
            details: Default::default(),
        };
        let drafts = notes.iter().map(draft).collect();
        let deleted = close_discussed(store, &replaced).await?;
        ids = threads::replace(run_context.agent(), run_context.workspace.root(), &deleted, drafts).await?.into_iter();
    }
    let annotation =
        |Note { line, anchor, text }| Annotation { id: ids.next().map(|id| id.0), line, anchor, text, stale: false };
    Ok(notes.into_iter().map(annotation).collect())
}

/// Closes the annotations that have replies, so that the replies are kept. Returns the others, for the caller to delete.
async fn close_discussed(store: &Store, records: &[Record]) -> Result<Vec<ThreadId>, Problem> {
    let ids = |is_discussed| -> Vec<_> {
        records.iter().filter(|record| (record.messages.len() > 1) == is_discussed).map(|record| record.id).collect()
    };
    let close = |record: &mut Record| {
        record.status = ThreadStatus::Dismissed;
        Ok(())
    };
    let discussed = ids(true);
    if !discussed.is_empty() {
        store.update_threads(&discussed, close).await?;
    }
    Ok(ids(false))
}

async fn of_file(store: &Store, real: &Path) -> Result<Vec<Record>, Problem> {
    let root = real.parent().and_then(|folder| root_of(folder, None).ok()).unwrap_or_else(|| real.into());
    let mut records = threads::records_of_file(store, &root, real, Some(ThreadKind::Annotation)).await?;
    records.retain(|record| !record.status.is_closed());
    Ok(records)
}

fn find_in_text(records: &[Record], lines: &Lines) -> Vec<Annotation> {
    let annotation = |record: &Record| {
        let fingerprint = &record.anchor.as_ref()?.start;
        let found = fingerprint.find(lines);
        Some(Annotation {
            id: Some(record.id.0),
            line: found.unwrap_or(fingerprint.line),
            anchor: fingerprint.anchor.clone(),
            text: record.messages.first()?.text.clone(),
            stale: found.is_none(),
        })
    };
    records.iter().filter_map(annotation).collect()
}

fn whole_file_system() -> Workspace {
    Workspace::new("/".into(), None)
}

fn place(path: &Path) -> Result<Place, Problem> {
    match path.is_absolute() {
        true => Ok(whole_file_system().place(path)),
        false => {
            Err(ErrorCode::InvalidRequest.because(format!("`path` must be absolute, and {} is not.", path.display())))
        }
    }
}
