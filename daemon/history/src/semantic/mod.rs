//! Semantic search. Prompts and answers are cut into pieces, and each piece is embedded as a vector. A search scans all
//! vectors.

mod backlog;
mod embedder;

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use vantage_agent::Agent;
use vantage_protocol::{Entry, ErrorCode, Problem, SessionId};
use vantage_store::search::Piece;

pub use self::backlog::Backlog;
pub use self::embedder::Embedder;
use crate::text::message_text;

/// This size fits the 256 to 512 tokens that the smallest models accept.
const PIECE_BYTES: usize = 800;
/// The limit of pieces for one message. The rest of a longer message can be found only by text search.
const MAX_PIECES: usize = 16;
/// How many vectors are scanned at once. Other tasks can use the daemon's thread between pages.
const PAGE: u32 = 1024;
const MAX_NEIGHBOURS: usize = 10;
/// Texts with a lower cosine similarity are unrelated.
const MIN_SIMILARITY: f32 = 0.25;
/// A match must also reach this fraction of the best score, because some models rate all texts as similar.
const SHARE_OF_BEST: f32 = 0.75;
const QUERY_TIMEOUT: Duration = Duration::from_secs(15);

/// Returns the conversations that are most similar to `query`, best first, each with its best piece.
pub async fn nearest(
    agent: &Agent,
    embedder: &Embedder,
    query: &str,
    workspace: Option<&Path>,
) -> Result<Vec<(SessionId, Piece)>, Problem> {
    let timed_out = |_| ErrorCode::ProviderUnreachable.because(format!("{} did not answer in time", embedder.name()));
    let wanted = tokio::time::timeout(QUERY_TIMEOUT, embedder.embed(agent, &[query])).await.map_err(timed_out)??;
    let wanted = quantised(&wanted[0]);
    let mut best = HashMap::<_, (f32, Piece)>::new();
    let mut after = 0;
    loop {
        let page = agent.store().vectors(embedder.name(), workspace, after, PAGE).await?;
        let Some(last) = page.last() else { break };
        after = last.id;
        for vector in page.into_iter().filter(|vector| vector.bytes.len() == wanted.len()) {
            let score = cosine(&wanted, &vector.bytes);
            if score > best.get(&vector.session).map_or(MIN_SIMILARITY, |(known, _)| *known) {
                best.insert(vector.session, (score, vector.piece));
            }
        }
    }
    let mut ranked = Vec::from_iter(best);
    ranked.sort_by(|(a, (of_a, _)), (b, (of_b, _))| of_b.total_cmp(of_a).then_with(|| b.as_str().cmp(a.as_str())));
    let least = ranked.first().map_or(MIN_SIMILARITY, |(_, (top, _))| top * SHARE_OF_BEST);
    let near = ranked.into_iter().take(MAX_NEIGHBOURS).filter(|(_, (score, _))| *score >= least);
    Ok(near.map(|(session, (_, piece))| (session, piece)).collect())
}

/// Splits an entry's text into pieces for embedding, at whitespace where possible.
pub fn pieces(entry: &Entry) -> Vec<String> {
    let text = message_text(entry);
    let mut pieces = Vec::new();
    let mut rest = text.trim();
    while !rest.is_empty() && pieces.len() < MAX_PIECES {
        let most = rest.floor_char_boundary(PIECE_BYTES);
        let gap = rest[..most].rfind(char::is_whitespace).filter(|&gap| most < rest.len() && gap > most / 2);
        let (piece, after) = rest.split_at(gap.unwrap_or(most));
        pieces.push(piece.into());
        rest = after.trim_start();
    }
    pieces
}

/// Converts a vector to signed bytes. Only the direction matters, so the values are scaled to the full range.
fn quantised(vector: &[f32]) -> Vec<u8> {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    vector.iter().map(|value| ((value / largest * 127.0).round() as i8).cast_unsigned()).collect()
}

fn cosine(a: &[u8], b: &[u8]) -> f32 {
    let dot = |a: &[u8], b: &[u8]| {
        a.iter().zip(b).map(|(a, b)| i64::from(a.cast_signed()) * i64::from(b.cast_signed())).sum::<i64>() as f32
    };
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(1.0)
}
