//! Works out which of a round's changes belong to which request.
//!
//! A hunk goes to the nearest request in its file, or else to the requests whose report names that file. Any other hunk
//! goes to every request that could have caused it, so that no change of the round goes unseen.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use vantage_agent::Agent;
use vantage_changes::FileSteps;
use vantage_changes::text::chunks;
use vantage_protocol::{FileChangeKind, LineRange, Problem, RequestOutcome, RunId, SessionId, ThreadHunk, ThreadId};
use vantage_secrets::Filter;
use vantage_store::{Digest, Store};
use vantage_workspace::{Workspace, blocking};

use super::Record;
use super::anchor::short_line;
use super::listing::{Originals, originals, positions};
use super::work::report_of;

/// A hunk that is at most this many lines from a request's lines is taken to be for that request.
const NEAR_LINES: usize = 10;
const HUNKS_PER_REQUEST: usize = 40;
const LINES_PER_SIDE: usize = 60;
const FILE_LIMIT: usize = 200;

/// One request's part of a round's changes.
#[derive(Default)]
pub struct Share {
    pub hunks: Vec<ThreadHunk>,
    /// A hunk is at the request's lines. If the round has no other request, any hunk in the request's file counts.
    pub is_on_its_lines: bool,
}

struct Round {
    workspace: Workspace,
    requests: Vec<Request>,
    originals: Originals,
    filter: Arc<Filter>,
}

struct Request {
    record: Record,
    /// The model has not reported that it left the request undone.
    may_be_done: bool,
    reported_files: Vec<PathBuf>,
}

/// Returns nothing for threads that are not in a round.
pub async fn share_out(
    agent: &Agent,
    session: &SessionId,
    run: &RunId,
    mut records: Vec<Record>,
) -> Result<HashMap<ThreadId, Share>, Problem> {
    let store = agent.store();
    let mut shares = HashMap::<_, Share>::new();
    records.retain(|record| record.details.work.as_ref().is_some_and(|work| work.is_round));
    if records.is_empty() {
        return Ok(shares);
    }
    let workspace = Workspace::new(agent.sessions.get(session).await?.workspace, None);
    let round = Arc::new(Round {
        originals: originals(store, records.iter()).await?,
        requests: records.into_iter().map(|record| Request::of(record, run, &workspace)).collect(),
        workspace,
        filter: agent.secrets.filter.clone(),
    });
    let mut steps = store.steps(session, &[run.to_string()]).await?;
    // An outside agent does not report every edit that it makes with its own tools.
    steps.iter_mut().for_each(|step| step.details.author_unknown = false);
    let mut left_out = HashMap::<_, usize>::new();
    for file in agent.changes().files_changed_by(steps).into_iter().take(FILE_LIMIT) {
        let mut texts = Vec::new();
        for [before, after] in &file.versions {
            texts.push([content(store, before).await?, content(store, after).await?]);
        }
        let round = round.clone();
        for (hunk, owners, is_near) in blocking(move || round.hunks_of(&file, &texts)).await {
            for id in owners {
                let share = shares.entry(id).or_default();
                share.is_on_its_lines |= is_near;
                match share.hunks.len() {
                    HUNKS_PER_REQUEST => *left_out.entry(id).or_default() += 1,
                    _ => share.hunks.push(hunk.clone()),
                }
            }
        }
    }
    for (id, count) in left_out {
        if let Some(last) = shares.get_mut(&id).and_then(|share| share.hunks.last_mut()) {
            last.note = Some(format!("{count} more hunk(s) follow this one"));
        }
    }
    Ok(shares)
}

impl Request {
    fn of(record: Record, run: &RunId, workspace: &Workspace) -> Self {
        let outcome = report_of(&record, run).and_then(|index| record.messages[index].outcome);
        let files = record.details.work.iter().flat_map(|work| &work.reported_files);
        let reported_files = files.map(|file| workspace.place(file).real).collect();
        Self { may_be_done: outcome.is_none_or(|it| it == RequestOutcome::Done), reported_files, record }
    }

    fn is_in(&self, file: &FileSteps) -> bool {
        self.record.path.as_ref().is_some_and(|path| *path == file.path || *path == file.original_path)
    }
}

impl Round {
    /// Returns each hunk with its requests, and with whether it is known to be for them.
    fn hunks_of(&self, file: &FileSteps, texts: &[[Vec<u8>; 2]]) -> Vec<(ThreadHunk, Vec<ThreadId>, bool)> {
        let path = self.workspace.show(&file.path);
        let in_file: Vec<_> = self.requests.iter().filter(|it| it.may_be_done && it.is_in(file)).collect();
        let is_for_only_request =
            matches!(&self.requests[..], [only] if only.record.path.is_none() || only.is_in(file));
        let mut hunks = Vec::new();
        let mut add = |hunk, distances: Vec<usize>| {
            let (owners, is_near) = self.owners(&file.path, &in_file, &distances);
            hunks.push((hunk, owners, is_near || is_for_only_request));
        };
        let is_secret = vantage_policy::is_secret(&file.path) || vantage_policy::is_secret(&file.original_path);
        let shows_lines = !is_secret && texts.iter().flatten().all(|text| !text.contains(&0));
        let note = match file.kind() {
            FileChangeKind::Deleted => Some("the file was removed".into()),
            FileChangeKind::Renamed => Some(format!("renamed from {}", self.workspace.show(&file.original_path))),
            _ => (!shows_lines).then(|| "the lines of a secret or binary file are not shown".into()),
        };
        if note.is_some() {
            add(
                ThreadHunk { path: path.clone(), line: 1, removed: Vec::new(), added: Vec::new(), note },
                vec![0; in_file.len()],
            );
        }
        for pair in texts.iter().filter(|_| shows_lines && file.kind() != FileChangeKind::Deleted) {
            let [before, after] = pair.each_ref().map(|text| String::from_utf8_lossy(text));
            [&before, &after].into_iter().for_each(|text| self.filter.learn_formats(&path, text));
            let found = positions(in_file.iter().map(|request| &request.record), Some(&before), &self.originals);
            let [old, new] =
                [&before, &after].map(|text| text.trim_start_matches('\u{feff}').lines().collect::<Vec<_>>());
            for chunk in chunks(&old, &new) {
                let distances =
                    found.iter().map(|it| it.map_or(NEAR_LINES, |it| distance(it.range, &chunk.old))).collect();
                let shown =
                    |lines: &[&str]| lines.iter().take(LINES_PER_SIDE).map(|it| short_line(it, &self.filter)).collect();
                let is_cut = chunk.old.len().max(chunk.new.len()) > LINES_PER_SIDE;
                let note = is_cut.then(|| format!("the start of +{} -{} lines", chunk.new.len(), chunk.old.len()));
                let line = chunk.new.start + 1;
                add(
                    ThreadHunk {
                        path: path.clone(),
                        line,
                        removed: shown(&old[chunk.old]),
                        added: shown(&new[chunk.new]),
                        note,
                    },
                    distances,
                );
            }
        }
        hunks
    }

    /// `distances` has the hunk's distance from each request of `in_file`.
    fn owners(&self, path: &Path, in_file: &[&Request], distances: &[usize]) -> (Vec<ThreadId>, bool) {
        let least = distances.iter().copied().min().unwrap_or(usize::MAX);
        let nearest = in_file.iter().zip(distances).filter(|(_, distance)| **distance == least);
        let nearest: Vec<_> = nearest.map(|(request, _)| request.record.id).collect();
        if least <= NEAR_LINES {
            return (nearest, true);
        }
        let ids = |test: &dyn Fn(&Request) -> bool| -> Vec<_> {
            self.requests.iter().filter(|request| test(request)).map(|request| request.record.id).collect()
        };
        let choices = [
            ids(&|request| {
                request.reported_files.iter().any(|file| file == path) && request.record.path.as_deref() != Some(path)
            }),
            nearest,
            ids(&|request| request.may_be_done && request.record.path.is_none()),
            ids(&|request| request.may_be_done),
            ids(&|_| true),
        ];
        (choices.into_iter().find(|owners| !owners.is_empty()).unwrap_or_default(), false)
    }
}

/// The number of lines between a request's lines, which count from 1, and a hunk's old lines, which count from 0.
fn distance(request: LineRange, old: &Range<usize>) -> usize {
    (old.start + 1).saturating_sub(request.end).max(request.start.saturating_sub(old.end))
}

async fn content(store: &Store, version: &Option<Digest>) -> Result<Vec<u8>, Problem> {
    let Some(version) = version else { return Ok(Vec::new()) };
    Ok(store.content(version).await?)
}
