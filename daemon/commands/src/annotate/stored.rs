//! The stored annotations, which all editors share.
//!
//! Each editor and each branch may have a different text of a file. So an annotation is stored with a fingerprint of its
//! line, and that line is looked up in each text.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::Stream;
use vantage_agent::{Agent, RunContext};
use vantage_protocol::{Annotation, AnnotationEvent, Dismiss, ErrorCode, Locate, Located, Problem};
use vantage_store::Store;
use vantage_workspace::{Error, Place, Workspace};

use super::Note;
use crate::location::{self, Fingerprint, Lines};

/// A file's annotations, with their lines in the text on disk.
pub async fn list(store: &Store, path: &Path) -> Result<Vec<Annotation>, Problem> {
    let place = place(path)?;
    let lines = match location::read(&whole_file_system(), &place).await {
        Err(Error::Missing(_)) => Lines::default(),
        read => read.map_err(|error| ErrorCode::InvalidRequest.because(format!("Cannot read the file: {error}.")))?,
    };
    find_in_text(store, &place.real, &lines).await
}

pub async fn locate(store: &Store, Locate { text, path, anchors }: Locate) -> Result<Located, Problem> {
    let text = Lines::new(&text);
    let annotations = match path {
        Some(path) => find_in_text(store, &place(&path)?.real, &text).await?,
        None => Vec::new(),
    };
    let lines = anchors.iter().map(|pointer| text.follow(pointer.line, &pointer.anchor).unwrap_or(0)).collect();
    Ok(Located { annotations, lines })
}

pub async fn dismiss(store: &Store, Dismiss { path, id }: Dismiss) -> Result<u64, Problem> {
    Ok(store.remove_annotations(&place(&path)?.real, id).await?)
}

pub fn changes(agent: Arc<Agent>) -> impl Stream<Item = AnnotationEvent> {
    let mut changed = agent.store().watch_annotations();
    async_stream::stream! {
        while let Ok(paths) = agent.store().annotated_paths().await {
            let paths: Vec<PathBuf> = paths.into_iter().filter(|path| path.to_str().is_some()).collect();
            yield AnnotationEvent::Changed { paths };
            tokio::select! {
                _ = changed.changed() => {}
                () = agent.lifecycle.until_stopped() => break,
            }
        }
    }
}

/// Stores the notes. Each replaces an earlier annotation on its line. Without a file, nothing is stored.
pub(super) async fn add(
    run_context: &RunContext,
    file: Option<&Place>,
    lines: &Lines,
    notes: Vec<Note>,
) -> Result<Vec<Annotation>, Problem> {
    let store = run_context.store();
    let mut ids = Vec::new().into_iter();
    if let Some(place) = file {
        let is_replaced = |old: &Annotation| !old.stale && notes.iter().any(|note| note.line == old.line);
        let earlier = find_in_text(store, &place.real, lines).await?;
        let replaced: Vec<_> = earlier.into_iter().filter(is_replaced).filter_map(|old| old.id).collect();
        let mut added: Vec<_> =
            notes.iter().map(|note| (note.text.clone(), Fingerprint::of(lines, note.line))).collect();
        run_context.filter().mask_fields(&mut added);
        let added: Vec<_> = added.iter().map(|(text, fingerprint)| (text.as_str(), fingerprint.clone())).collect();
        ids = store.add_annotations(&place.real, &added, &replaced).await?.into_iter();
    }
    let annotation = |Note { line, anchor, text }| Annotation { id: ids.next(), line, anchor, text, stale: false };
    Ok(notes.into_iter().map(annotation).collect())
}

async fn find_in_text(store: &Store, real: &Path, lines: &Lines) -> Result<Vec<Annotation>, Problem> {
    let annotation = |(id, text, fingerprint): (i64, String, Fingerprint)| {
        let found = fingerprint.find(lines);
        let line = found.unwrap_or(fingerprint.line);
        let stale = found.is_none();
        Annotation { id: Some(id), line, anchor: fingerprint.anchor, text, stale }
    };
    Ok(store.annotations(real).await?.into_iter().map(annotation).collect())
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
