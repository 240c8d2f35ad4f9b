//! Lists threads, each at its lines in the text that the client sees.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::Stream;
use vantage_agent::Agent;
use vantage_protocol::{Problem, Role, Side, Thread, ThreadGroup, ThreadId, ThreadKind, ThreadList, ThreadStatus};
use vantage_store::threads::ThreadScope;
use vantage_store::{Digest, Store};
use vantage_workspace::{Editor, Error, Workspace, blocking, root_of};

use super::anchor::{LineState, Position};
use super::{Record, follow_renames, only};
use crate::location::{LineHashes, Lines};
use crate::review::has_applied_fix;

const TITLE_CHARS: usize = 100;

/// The stored line hashes of the texts on which threads were started.
pub(super) type Originals = HashMap<Digest, LineHashes>;

/// Lists the workspace's threads, or only those of one file.
pub async fn list(
    store: &Store,
    workspace: &Workspace,
    kind: Option<ThreadKind>,
    file: Option<&Path>,
) -> Result<ThreadList, Problem> {
    let found = match file {
        Some(file) => records_of_file(store, workspace.root(), &workspace.place(file).real, kind).await?,
        None => records(store, workspace, kind).await?,
    };
    Ok(ThreadList { root: workspace.root().into(), items: locate(store, workspace, found).await? })
}

pub async fn get(store: &Store, editor: Option<Arc<dyn Editor>>, id: ThreadId) -> Result<Thread, Problem> {
    let workspace = Workspace::new(root_of_thread(&load(store, id).await?), editor);
    follow_renames(store, workspace.root()).await?;
    Ok(locate(store, &workspace, vec![load(store, id).await?]).await?.remove(0))
}

/// Returns the workspace's threads, after moving those whose file was renamed.
pub async fn records(store: &Store, workspace: &Workspace, kind: Option<ThreadKind>) -> Result<Vec<Record>, Problem> {
    let root = workspace.root().to_owned();
    follow_renames(store, &root).await?;
    let mut records: Vec<Record> = store.threads(ThreadScope::Workspace(&root), kind).await?;
    let without_other_repositories = move || {
        let mut is_own_folder = HashMap::new();
        records.retain(|record| {
            let Some(folder) = record.path.as_ref().and_then(|path| path.parent()) else { return true };
            record.root == root
                || *is_own_folder.entry(folder.to_owned()).or_insert_with(|| root_around(folder, Some(&root)) == root)
        });
        records
    };
    Ok(blocking(without_other_repositories).await)
}

/// Returns the threads of one file. An editor asks after each pause in typing, so renames are looked for only if the file
/// has no threads.
pub async fn records_of_file(
    store: &Store,
    root: &Path,
    real: &Path,
    kind: Option<ThreadKind>,
) -> Result<Vec<Record>, Problem> {
    let found = store.threads(ThreadScope::File(real), kind).await?;
    if !found.is_empty() {
        return Ok(found);
    }
    follow_renames(store, root).await?;
    Ok(store.threads(ThreadScope::File(real), kind).await?)
}

/// Returns the threads in the same order, each with its current lines.
pub async fn locate(store: &Store, workspace: &Workspace, records: Vec<Record>) -> Result<Vec<Thread>, Problem> {
    let originals = Arc::new(originals(store, records.iter().filter(|record| follows_edits(record))).await?);
    let mut by_file = HashMap::<_, Vec<_>>::new();
    for (index, record) in records.into_iter().enumerate() {
        by_file.entry(record.path.clone()).or_default().push((index, record));
    }
    let mut threads = Vec::new();
    for (path, of_file) in by_file {
        let place = path.map(|path| workspace.exact(&path));
        let text = match &place {
            Some(place) => match workspace.read_whole(place).await {
                Err(Error::Missing(_)) => None,
                read => Some(read.unwrap_or_default()),
            },
            None => Some(String::new()),
        };
        let originals = originals.clone();
        let find = move || {
            let positions = positions(of_file.iter().map(|(_, record)| record), text.as_deref(), &originals);
            let path = place.map(|place| place.to_string());
            let thread =
                |((index, record), position)| (index, to_thread(record, path.clone(), position, text.as_deref()));
            of_file.into_iter().zip(positions).map(thread).collect::<Vec<_>>()
        };
        threads.extend(blocking(find).await);
    }
    threads.sort_unstable_by_key(|(index, _)| *index);
    Ok(threads.into_iter().map(|(_, thread)| thread).collect())
}

/// Yields the files that have open threads of this kind: at once, and again after each change to any thread.
pub fn changes(agent: Arc<Agent>, kind: Option<ThreadKind>) -> impl Stream<Item = Vec<PathBuf>> {
    let mut changed = agent.store().watch_threads();
    async_stream::stream! {
        while let Ok(paths) = agent.store().paths_with_threads(kind).await {
            yield paths.into_iter().filter(|path| path.to_str().is_some()).collect();
            tokio::select! {
                _ = changed.changed() => {}
                () = agent.lifecycle.until_stopped() => break,
            }
        }
    }
}

pub(super) async fn load(store: &Store, id: ThreadId) -> Result<Record, Problem> {
    only(store.threads(ThreadScope::Ids(&[id]), None).await?, id)
}

pub(super) fn root_of_thread(record: &Record) -> PathBuf {
    match &record.path {
        Some(path) if record.root.as_os_str().is_empty() => root_around(path, None),
        _ => record.root.clone(),
    }
}

pub(super) async fn originals(store: &Store, records: impl Iterator<Item = &Record>) -> Result<Originals, Problem> {
    let digests: HashSet<_> = records.filter_map(|record| record.line_hashes.as_ref()).collect();
    let stored = store.line_hashes(&Vec::from_iter(digests)).await?;
    Ok(stored.into_iter().map(|(digest, bytes)| (digest, LineHashes::decode(&bytes))).collect())
}

/// Finds the threads of one file in `text`, which is `None` if the file is gone. A thread with no lines has no position.
pub(super) fn positions<'a>(
    records: impl Iterator<Item = &'a Record>,
    text: Option<&str>,
    originals: &Originals,
) -> Vec<Option<Position>> {
    let lines = text.map(|text| Lines::new(if text.is_empty() { "\n" } else { text }));
    let mut hashes = None;
    let mut changes_since = HashMap::new();
    let position = |record: &'a Record| {
        let anchor = record.anchor.as_ref()?;
        let is_old_code = record.details.version.as_ref().is_some_and(|version| version.side == Side::Left);
        let Some(lines) = lines.as_ref().filter(|_| !is_old_code) else { return Some(anchor.original()) };
        let digest = record.line_hashes.as_ref().filter(|_| follows_edits(record));
        let changes = digest.and_then(|digest| originals.get_key_value(digest)).map(|(digest, original)| {
            let compare = || original.changes_to(hashes.get_or_insert_with(|| LineHashes::of(lines)));
            changes_since.entry(digest).or_insert_with(compare).as_slice()
        });
        Some(anchor.find(lines, changes))
    };
    records.map(position).collect()
}

/// An annotation describes the exact text of its line, so it is stale once that line is edited.
fn follows_edits(record: &Record) -> bool {
    record.kind != ThreadKind::Annotation
}

/// The workspace of a path that may be gone. Outside a repository, that is `fallback`, or else the nearest folder.
fn root_around(path: &Path, fallback: Option<&Path>) -> PathBuf {
    path.ancestors().find_map(|folder| root_of(folder, fallback).ok()).unwrap_or_default()
}

fn to_thread(record: Record, path: Option<String>, position: Option<Position>, text: Option<&str>) -> Thread {
    let group = group(&record, text);
    let Record { id, kind, status, anchor, messages, details, .. } = record;
    let state = position.map(|position| position.state);
    let stale = text.is_none() || state == Some(LineState::Gone);
    let first_text = messages.first().map_or("", |message| &message.text);
    let words = details.finding.as_ref().map_or(first_text, |finding| &finding.title).split_whitespace();
    let title: String = words.flat_map(|word| word.chars().chain([' '])).take(TITLE_CHARS).collect();
    let last_run = messages.iter().rev().find_map(|message| message.session.clone().zip(message.run.clone()));
    let (session, run) = details.work.map_or(last_run, |work| work.run).unzip();
    Thread {
        id,
        kind,
        status,
        group,
        title: title.trim_end().into(),
        path,
        line: position.map(|position| position.range.start),
        end_line: position.map(|position| position.range.end),
        stale,
        changed: state == Some(LineState::Edited),
        excerpt: anchor.filter(|_| stale || state == Some(LineState::Edited)).map(|anchor| anchor.original_code()),
        version: details.version,
        finding: details.finding,
        forge_id: details.forge_id,
        session,
        run,
        messages,
    }
}

/// `text` is that of the thread's file.
fn group(record: &Record, text: Option<&str>) -> ThreadGroup {
    let last_role = record.messages.last().map(|message| message.role);
    match record.status {
        ThreadStatus::Open if last_role == Some(Role::User) => ThreadGroup::Notes,
        ThreadStatus::Open if record.kind == ThreadKind::Annotation && record.messages.len() == 1 => ThreadGroup::Notes,
        ThreadStatus::Open if text.is_some_and(|text| has_applied_fix(record, text)) => ThreadGroup::Answered,
        ThreadStatus::Open | ThreadStatus::Failed | ThreadStatus::Declined | ThreadStatus::NeedsAnswer => {
            ThreadGroup::NeedsYou
        }
        ThreadStatus::Answered | ThreadStatus::Done => ThreadGroup::Answered,
        ThreadStatus::Pending => ThreadGroup::Pending,
        ThreadStatus::Sent => ThreadGroup::Working,
        ThreadStatus::Fixed | ThreadStatus::Resolved | ThreadStatus::Dismissed => ThreadGroup::Closed,
    }
}
