//! Search by meaning. Prompts and answers are cut into pieces, each piece becomes a vector, and a search scans them all.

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
use crate::text::speech;

/// It fits the 256 to 512 tokens that the smallest models take.
const PIECE_BYTES: usize = 800;
/// The rest of a longer message is found by its text alone.
const MAX_PIECES: usize = 16;
/// The daemon's one thread is free between pages.
const PAGE: u32 = 1024;
const MAX_NEIGHBOURS: usize = 10;
/// Of cosine similarity. Below it, texts have nothing to do with each other.
const FLOOR: f32 = 0.25;
/// Some models call everything similar, so a conversation also has to come near the best.
const SHARE_OF_BEST: f32 = 0.75;
const QUERY_PATIENCE: Duration = Duration::from_secs(15);

/// The conversations that are nearest to `query`, the nearest first, each with its nearest piece.
pub async fn nearest(
    agent: &Agent,
    embedder: &Embedder,
    query: &str,
    workspace: Option<&Path>,
) -> Result<Vec<(SessionId, Piece)>, Problem> {
    let silent = |_| ErrorCode::ProviderUnreachable.because(format!("{} did not answer in time", embedder.name()));
    let wanted = tokio::time::timeout(QUERY_PATIENCE, embedder.embed(agent, &[query])).await.map_err(silent)??;
    let (wanted, mut best, mut after) = (quantised(&wanted[0]), HashMap::<_, (f32, Piece)>::new(), 0);
    loop {
        let page = agent.store().vectors(embedder.name(), workspace, after, PAGE).await?;
        let Some(last) = page.last() else { break };
        after = last.id;
        for vector in page.into_iter().filter(|vector| vector.bytes.len() == wanted.len()) {
            let score = cosine(&wanted, &vector.bytes);
            if score > best.get(&vector.session).map_or(FLOOR, |(known, _)| *known) {
                best.insert(vector.session, (score, vector.piece));
            }
        }
    }
    let mut ranked = Vec::from_iter(best);
    ranked.sort_by(|(a, (of_a, _)), (b, (of_b, _))| of_b.total_cmp(of_a).then_with(|| b.as_str().cmp(a.as_str())));
    let least = ranked.first().map_or(FLOOR, |(_, (top, _))| top * SHARE_OF_BEST);
    let near = ranked.into_iter().take(MAX_NEIGHBOURS).filter(|(_, (score, _))| *score >= least);
    Ok(near.map(|(session, (_, piece))| (session, piece)).collect())
}

/// Cut between words, where there are any.
pub fn pieces(entry: &Entry) -> Vec<String> {
    let (text, mut pieces) = (speech(entry), Vec::new());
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

/// As signed bytes. Only the direction counts, so it is stretched to their whole range.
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
