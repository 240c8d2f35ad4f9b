//! One search, by text and by meaning, and the order in which the two are merged.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::task::JoinHandle;
use vantage_agent::Agent;
use vantage_protocol::{EntryId, Env, ErrorCode, FoundBy, NewSearch, Problem, SearchHit, SearchPage, SessionId};
use vantage_store::search::Words;
use vantage_workspace::root_of;

use crate::History;
use crate::clearance::Clearance;
use crate::meaning::{self, Backlog, Embedder};
use crate::text::line;

const QUERY_CHARS: usize = 500;
const DEFAULT_PAGE: u32 = 20;
const LARGEST_PAGE: u32 = 1000;
const EXCERPT_CHARS: usize = 160;
/// Enough for what a few runs have added. A longer backlog goes on without the search.
const BACKLOG_PATIENCE: Duration = Duration::from_secs(3);

pub async fn search(agent: &Arc<Agent>, history: &Arc<History>, new: NewSearch) -> Result<SearchPage, Problem> {
    let NewSearch { q, workspace, cwd, before, limit, setup, env } = new;
    let root = workspace.map(|folder| root_of(&folder, cwd.as_deref())).transpose()?;
    let start = before.as_deref().map_or(Ok(Start::default()), Start::read)?;
    let (mut search, env) = (Search::new(agent, &q, root.as_deref()).await?, env.unwrap_or_else(Env::current));
    match embedder(agent, root.as_deref(), &setup, &env).await {
        Ok(None) => {}
        Ok(Some(embedder)) => {
            let backlog = tokio::spawn(work_off(agent.clone(), history.clone(), root.clone(), setup, env));
            search.add_meaning(&embedder, backlog).await;
        }
        Err(problem) => search.warning = Some(text_only(&problem)),
    }
    search.page(start, limit.map_or(DEFAULT_PAGE, u32::from).min(LARGEST_PAGE) as usize).await
}

async fn embedder(
    agent: &Agent,
    root: Option<&Path>,
    setup: &Map<String, Value>,
    env: &Env,
) -> Result<Option<Embedder>, Problem> {
    let settings = agent.settings.load(root, setup.clone()).await?;
    let embedder = Embedder::new(agent, &settings, env, root)?;
    if let Some((embedder, root)) = embedder.as_ref().zip(root)
        && let Some(cause) = Clearance::new(&settings.rules, embedder.provider(), root, env)?.bar()
    {
        return Err(ErrorCode::Forbidden.because(cause));
    }
    Ok(embedder)
}

/// Each workspace under its own settings. One whose settings cannot be read is left out.
async fn work_off(
    agent: Arc<Agent>,
    history: Arc<History>,
    root: Option<PathBuf>,
    setup: Map<String, Value>,
    env: Env,
) -> Option<Problem> {
    let roots = if let Some(root) = root { vec![root] } else { agent.store().workspaces().await.ok()? };
    for root in roots {
        let Ok(settings) = agent.settings.load(Some(&root), setup.clone()).await else { continue };
        let backlog = Backlog { root, settings: settings.into(), env: env.clone() };
        if let Some(failure) = backlog.work_off(&agent, &history).await {
            return Some(failure);
        }
    }
    None
}

fn text_only(problem: &Problem) -> String {
    format!("Searched by text only: {problem}")
}

pub(crate) struct Search<'a> {
    agent: &'a Agent,
    query: &'a str,
    words: Words,
    workspace: Option<&'a Path>,
    /// What meaning has found. Those that have the words too come first.
    near: Vec<Lead>,
    warning: Option<String>,
}

/// A hit whose session and text are yet to be read.
struct Lead {
    session: SessionId,
    entry: Option<EntryId>,
    /// Which piece of the entry, if only its meaning matches.
    piece: Option<u32>,
    found_by: FoundBy,
}

/// Where a page starts in each of the two lists. Written `before.taken`.
pub(crate) struct Start {
    before: i64,
    taken: usize,
}

impl Default for Start {
    fn default() -> Self {
        Self { before: i64::MAX, taken: 0 }
    }
}

impl Start {
    fn read(token: &str) -> Result<Self, Problem> {
        let parts = token.split_once('.');
        let start =
            parts.and_then(|(before, taken)| Some(Self { before: before.parse().ok()?, taken: taken.parse().ok()? }));
        start.ok_or_else(|| {
            ErrorCode::InvalidRequest
                .because(format!("`before={token}` names no page. Pass the `next` of an earlier one."))
        })
    }
}

impl<'a> Search<'a> {
    /// Waits until all that is stored is indexed.
    pub async fn new(agent: &'a Agent, query: &'a str, workspace: Option<&'a Path>) -> Result<Self, Problem> {
        let invalid = |detail: &str| ErrorCode::InvalidRequest.because(detail);
        if query.chars().nth(QUERY_CHARS).is_some() {
            return Err(invalid(&format!("The query has over {QUERY_CHARS} characters. Search for a part of it.")));
        }
        let words = Words::new(query).ok_or_else(|| invalid("The query is empty. Say what to search for."))?;
        agent.store().index().await?;
        Ok(Self { agent, query, words, workspace, near: Vec::new(), warning: None })
    }

    /// A failure becomes the page's warning.
    pub async fn add_meaning(&mut self, embedder: &Embedder, backlog: JoinHandle<Option<Problem>>) {
        self.warning = match tokio::time::timeout(BACKLOG_PATIENCE, backlog).await {
            Ok(ended) => ended.ok().flatten().map(|problem| format!("Some is not searched by meaning: {problem}")),
            Err(_) => Some("Some is not searched by meaning yet. It is being indexed.".into()),
        };
        match self.neighbours(embedder).await {
            Ok(near) => self.near = near,
            Err(problem) => self.warning = Some(text_only(&problem)),
        }
    }

    async fn neighbours(&self, embedder: &Embedder) -> Result<Vec<Lead>, Problem> {
        let (store, mut near) = (self.agent.store(), Vec::new());
        for (session, piece) in meaning::nearest(self.agent, embedder, self.query, self.workspace).await? {
            near.push(match store.last_match(&self.words, &session, 0).await? {
                Some(found) => Lead { session, entry: found.entry, piece: None, found_by: FoundBy::Both },
                None => {
                    Lead { session, entry: Some(piece.entry), piece: Some(piece.number), found_by: FoundBy::Meaning }
                }
            });
        }
        near.sort_by_key(|lead| lead.found_by != FoundBy::Both);
        Ok(near)
    }

    /// After those that both have found, the latest by text and the nearest by meaning take turns.
    pub async fn page(&self, Start { mut before, mut taken }: Start, limit: usize) -> Result<SearchPage, Problem> {
        let mut by_text =
            self.agent.store().matches(&self.words, self.workspace, before, limit + self.near.len() + 1).await?;
        by_text.retain(|found| self.near.iter().all(|lead| lead.session != found.conversation));
        let (mut by_text, mut items, mut was_text) = (by_text.into_iter().peekable(), Vec::new(), false);
        for _ in 0..limit {
            let near = self.near.get(taken);
            let is_nears_turn = near.is_some_and(|lead| was_text || lead.found_by == FoundBy::Both);
            let found = by_text.next_if(|_| !is_nears_turn);
            was_text = found.is_some();
            let hit = match (found, near) {
                (Some(found), _) => {
                    before = found.number;
                    let lead =
                        Lead { session: found.conversation, entry: found.entry, piece: None, found_by: FoundBy::Text };
                    self.hit(&lead).await?
                }
                (None, Some(lead)) => {
                    taken += 1;
                    self.hit(lead).await?
                }
                (None, None) => break,
            };
            items.extend(hit);
        }
        let next = (by_text.peek().is_some() || taken < self.near.len()).then(|| format!("{before}.{taken}"));
        Ok(SearchPage { items, next, warning: self.warning.clone() })
    }

    /// `None` if it was deleted just now.
    async fn hit(&self, lead: &Lead) -> Result<Option<SearchHit>, Problem> {
        let store = self.agent.store();
        let Some(session) = store.session(&lead.session).await? else { return Ok(None) };
        let entry = if let Some(id) = &lead.entry { store.entry(id).await? } else { None };
        let excerpt = match (entry, lead.piece) {
            (None, _) => session.title.clone(),
            (Some(entry), None) => self.words.excerpt(&entry),
            (Some(entry), Some(number)) => {
                meaning::pieces(&entry).get(number as usize).map(|piece| line(piece, EXCERPT_CHARS)).unwrap_or_default()
            }
        };
        Ok(Some(SearchHit { session, entry: lead.entry.clone(), excerpt, found_by: lead.found_by }))
    }
}
