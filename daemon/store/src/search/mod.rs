//! Finds conversations by their text.

mod grams;
mod index;
mod text;
mod vectors;

use std::collections::HashSet;
use std::path::Path;

use futures::TryStreamExt;
use sqlx::{QueryBuilder, Sqlite};
use vantage_protocol::{EntryId, SessionId};

pub(crate) use self::index::{rewind_index_position, set_title};
pub use self::text::Words;
pub use self::vectors::{Piece, Vector};
use crate::{Result, Store};

/// A place in a conversation that contains the words.
pub struct Match {
    /// The passage's number. Later text has a higher number.
    pub number: i64,
    pub conversation: SessionId,
    /// `None` if the title matched.
    pub entry: Option<EntryId>,
}

type Row = (i64, String, Option<String>);

impl From<Row> for Match {
    fn from((number, conversation, entry): Row) -> Self {
        Self { number, conversation: conversation.into(), entry: entry.map(Into::into) }
    }
}

impl Store {
    /// Returns the last match of each conversation, newest first. A conversation is included only if its last match has
    /// a number below `before`. Reading stops at `limit`, so a common word costs no more in a long history.
    pub async fn matches(
        &self,
        words: &Words,
        workspace: Option<&Path>,
        before: i64,
        limit: usize,
    ) -> Result<Vec<Match>> {
        let mut query = candidates(words, workspace, before);
        let mut rows = query.build_query_as::<Row>().persistent(false).fetch(&self.scanner);
        let mut seen = HashSet::new();
        let mut found = Vec::new();
        while found.len() < limit
            && let Some(next) = rows.try_next().await?.map(Match::from)
        {
            if seen.insert(next.conversation.clone())
                && (before == i64::MAX || self.last_match(words, &next.conversation, before).await?.is_none())
            {
                found.push(next);
            }
        }
        Ok(found)
    }

    /// Returns the conversation's last match whose number is at least `from`.
    pub async fn last_match(&self, words: &Words, conversation: &SessionId, from: i64) -> Result<Option<Match>> {
        let mut query = QueryBuilder::new("SELECT id, conversation, entry FROM passages WHERE conversation = ");
        query.push_bind(conversation.as_str()).push(" AND id >= ").push_bind(from);
        require_words(&mut query, words);
        let row = query.push(" ORDER BY id DESC LIMIT 1").build_query_as::<Row>().persistent(false);
        Ok(row.fetch_optional(&self.readers).await?.map(Match::from))
    }
}

fn candidates(words: &Words, workspace: Option<&Path>, before: i64) -> QueryBuilder<Sqlite> {
    let terms = grams::query_terms(words.spellings(), workspace.and_then(Path::to_str));
    let mut query = QueryBuilder::new("SELECT id, conversation, entry FROM ");
    let number = if terms.is_empty() {
        query.push("passages WHERE true");
        "id"
    } else {
        query.push("grams CROSS JOIN passages ON id = grams.rowid WHERE grams MATCH ").push_bind(terms);
        "grams.rowid"
    };
    query.push(format_args!(" AND {number} < ")).push_bind(before);
    require_words(&mut query, words);
    if let Some(root) = workspace {
        query.push(" AND (SELECT workspace FROM sessions WHERE sessions.id = conversation) = ");
        query.push_bind(root.to_string_lossy());
    }
    query.push(format_args!(" ORDER BY {number} DESC"));
    query
}

fn require_words(query: &mut QueryBuilder<Sqlite>, words: &Words) {
    for spellings in words.spellings() {
        for (index, spelling) in spellings.iter().enumerate() {
            query.push(if index == 0 { " AND (" } else { " OR " });
            query.push("instr(passages.text, ").push_bind(spelling).push(")");
        }
        query.push(")");
    }
}
