//! Searches conversations by text and by meaning, and merges the two lists of results.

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
use crate::privacy_check::PrivacyCheck;
use crate::semantic::{self, Backlog, Embedder};
use crate::text::line;

const QUERY_CHARS: usize = 500;
const DEFAULT_PAGE: u32 = 20;
const LARGEST_PAGE: u32 = 1000;
const EXCERPT_CHARS: usize = 160;
/// How long a search waits for embedding. This is enough for a few runs. Longer work continues in the background.
const BACKLOG_TIMEOUT: Duration = Duration::from_secs(3);
/// A search waits until this many new entries are indexed. With more, as after an upgrade, it answers at once.
const MOST_AWAITED_ENTRIES: u32 = 5000;
const STILL_INDEXING: &str =
    "The index of your conversations is still being built, so the latest ones were not searched. Search again shortly.";

pub async fn search(agent: &Arc<Agent>, history: &Arc<History>, new: NewSearch) -> Result<SearchPage, Problem> {
    let NewSearch { q, workspace, cwd, before, limit, setup, env } = new;
    let root = workspace.map(|folder| root_of(&folder, cwd.as_deref())).transpose()?;
    let start = before.as_deref().map_or(Ok(Start::default()), Start::read)?;
    let mut search = Search::new(agent, &q, root.as_deref()).await?;
    let env = env.unwrap_or_else(Env::current);
    match embedder(agent, root.as_deref(), &setup, &env).await {
        Ok(None) => {}
        Ok(Some(embedder)) => {
            let backlog = tokio::spawn(embed_pending(agent.clone(), history.clone(), root.clone(), setup, env));
            search.add_semantic_results(&embedder, backlog).await;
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
        && let Some(cause) = PrivacyCheck::new(&settings.rules, embedder.provider(), root, env)?.denial()
    {
        return Err(ErrorCode::Forbidden.because(cause));
    }
    Ok(embedder)
}

/// Embeds the pending entries of each workspace, using its own settings. Skips workspaces with unreadable settings.
async fn embed_pending(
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
        if let Some(failure) = backlog.embed_pending(&agent, &history).await {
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
    /// The results of semantic search. Results that also match the text come first.
    near: Vec<Candidate>,
    warning: Option<String>,
    pub is_still_indexing: bool,
}

/// A search result whose session and text have not been loaded yet.
struct Candidate {
    session: SessionId,
    entry: Option<EntryId>,
    /// The index of the matching piece, if the entry matches only by meaning.
    piece: Option<u32>,
    found_by: FoundBy,
}

/// The position of a page in the text results and the semantic results. Its token has the form `before.taken`.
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
    /// Validates the query, and brings the index up to date. If that would take long, it happens in the background.
    pub async fn new(agent: &'a Arc<Agent>, query: &'a str, workspace: Option<&'a Path>) -> Result<Self, Problem> {
        let invalid = |detail: &str| ErrorCode::InvalidRequest.because(detail);
        if query.chars().nth(QUERY_CHARS).is_some() {
            return Err(invalid(&format!("The query has over {QUERY_CHARS} characters. Search for a part of it.")));
        }
        let words = Words::new(query).ok_or_else(|| invalid("The query is empty. Say what to search for."))?;
        let is_still_indexing = agent.store().has_unindexed_over(MOST_AWAITED_ENTRIES).await?;
        if is_still_indexing {
            tokio::spawn(crate::update_index(agent.clone()));
        } else {
            agent.store().index().await?;
        }
        Ok(Self { agent, query, words, workspace, near: Vec::new(), warning: None, is_still_indexing })
    }

    /// Adds the results of semantic search. A failure becomes the page's warning.
    pub async fn add_semantic_results(&mut self, embedder: &Embedder, backlog: JoinHandle<Option<Problem>>) {
        self.warning = match tokio::time::timeout(BACKLOG_TIMEOUT, backlog).await {
            Ok(ended) => ended
                .ok()
                .flatten()
                .map(|problem| format!("Some conversations were not searched by meaning: {problem}")),
            Err(_) => Some("Some conversations were not searched by meaning yet. They are being indexed.".into()),
        };
        match self.neighbours(embedder).await {
            Ok(near) => self.near = near,
            Err(problem) => self.warning = Some(text_only(&problem)),
        }
    }

    async fn neighbours(&self, embedder: &Embedder) -> Result<Vec<Candidate>, Problem> {
        let store = self.agent.store();
        let mut near = Vec::new();
        for (session, piece) in semantic::nearest(self.agent, embedder, self.query, self.workspace).await? {
            near.push(match store.last_match(&self.words, &session, 0).await? {
                Some(found) => Candidate { session, entry: found.entry, piece: None, found_by: FoundBy::Both },
                None => Candidate {
                    session,
                    entry: Some(piece.entry),
                    piece: Some(piece.number),
                    found_by: FoundBy::Meaning,
                },
            });
        }
        near.sort_by_key(|candidate| candidate.found_by != FoundBy::Both);
        Ok(near)
    }

    /// Returns one page. Results that both searches found come first. Then text and semantic results alternate.
    pub async fn page(&self, Start { mut before, mut taken }: Start, limit: usize) -> Result<SearchPage, Problem> {
        let mut by_text =
            self.agent.store().matches(&self.words, self.workspace, before, limit + self.near.len() + 1).await?;
        by_text.retain(|found| self.near.iter().all(|candidate| candidate.session != found.conversation));
        let mut by_text = by_text.into_iter().peekable();
        let mut items = Vec::new();
        let mut was_text = false;
        for _ in 0..limit {
            let near = self.near.get(taken);
            let prefers_semantic = near.is_some_and(|candidate| was_text || candidate.found_by == FoundBy::Both);
            let found = by_text.next_if(|_| !prefers_semantic);
            was_text = found.is_some();
            let hit = match (found, near) {
                (Some(found), _) => {
                    before = found.number;
                    let candidate = Candidate {
                        session: found.conversation,
                        entry: found.entry,
                        piece: None,
                        found_by: FoundBy::Text,
                    };
                    self.hit(&candidate).await?
                }
                (None, Some(candidate)) => {
                    taken += 1;
                    self.hit(candidate).await?
                }
                (None, None) => break,
            };
            items.extend(hit);
        }
        let next = (by_text.peek().is_some() || taken < self.near.len()).then(|| format!("{before}.{taken}"));
        let warning = if self.is_still_indexing { Some(STILL_INDEXING.into()) } else { self.warning.clone() };
        Ok(SearchPage { items, next, warning })
    }

    /// Loads a result. Returns `None` if its session has just been deleted.
    async fn hit(&self, candidate: &Candidate) -> Result<Option<SearchHit>, Problem> {
        let store = self.agent.store();
        let Some(session) = store.session(&candidate.session).await? else { return Ok(None) };
        let entry = if let Some(id) = &candidate.entry { store.entry(id).await? } else { None };
        let excerpt = match (entry, candidate.piece) {
            (None, _) => session.title.clone(),
            (Some(entry), None) => self.words.excerpt(&entry),
            (Some(entry), Some(number)) => semantic::pieces(&entry)
                .get(number as usize)
                .map(|piece| line(piece, EXCERPT_CHARS))
                .unwrap_or_default(),
        };
        Ok(Some(SearchHit { session, entry: candidate.entry.clone(), excerpt, found_by: candidate.found_by }))
    }
}
