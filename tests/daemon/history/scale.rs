//! A long history.

use serde_json::{Value, json};

use super::user;
use crate::support::{Sandbox, assert_has, until};

const ENTRIES_EACH: usize = 100;
const WORKSPACES: usize = 20;
const WORDS_EACH: usize = 20;
/// In the oldest conversation alone.
pub const RARE: &str = "quetzalcoatl";
pub const COMMON: &str = "function";
/// In one message of a thousand.
pub const OCCASIONAL: &str = "semaphore";

#[tokio::test]
async fn a_search_does_not_wait_until_a_long_history_is_indexed() {
    let sandbox = Sandbox::new().await;
    fill(&sandbox, 51).await;
    let api = sandbox.daemon().await;
    let search = async || api.get(&format!("/v1/search?q={RARE}")).await.json;
    assert_has(search().await["warning"].as_str().unwrap(), "still being built");
    until("the index to be built", async || search().await["warning"].is_null()).await;
    assert_eq!(search().await["items"][0]["title"], "Conversation 0");
}

/// Writes conversations of a hundred entries straight into the database, and leaves the daemon stopped. The words are
/// made up of common syllables, and as uneven in frequency as a language's. Only the oldest is in the project.
pub async fn fill(sandbox: &Sandbox, conversations: usize) {
    sandbox.daemon().await;
    sandbox.vantage(&["stop"]).await;
    let (mut database, mut seed) = (sandbox.database().await, 1);
    sqlx::query("PRAGMA synchronous = OFF").execute(&mut database).await.unwrap();
    for number in 0..conversations {
        let id = |entry: usize| format!("{number:016x}{entry:016x}");
        let entry = |place: usize| {
            let marks = [
                (place.is_multiple_of(3), COMMON),
                (place == 50 && number % 10 == 0, OCCASIONAL),
                (number + place == 0, RARE),
            ];
            let mut words: Vec<_> = (0..WORDS_EACH).map(|_| word(&mut seed)).collect();
            words.extend(marks.into_iter().filter(|(holds, _)| *holds).map(|(_, word)| word.into()));
            let mut entry = user(&words.join(" "));
            let facts = json!({
                "id": id(place), "parent": place.checked_sub(1).map(id), "run": id(place / 2), "created_at": "2026-01-01T00:00:00Z",
                "kind": if place.is_multiple_of(2) { "user" } else { "assistant" }, "model": "local/test", "stop": "finished",
            });
            entry.as_object_mut().unwrap().extend(facts.as_object().unwrap().clone());
            entry
        };
        let workspace =
            if number == 0 { sandbox.project.clone() } else { sandbox.home.join((number % WORKSPACES).to_string()) };
        std::fs::create_dir_all(&workspace).unwrap();
        sqlx::query(
            "BEGIN;
             INSERT INTO sessions (id, kind, workspace, title, approval, head, created_at, updated_at)
                 VALUES (?1, 'chat', ?2, 'Conversation ' || ?3, 'ask', ?4, ?3, ?3);
             INSERT INTO entries (id, session, parent, body) SELECT value ->> 'id', ?1, value ->> 'parent', value FROM json_each(?5);
             INSERT INTO events (session, seq, entry) SELECT ?1, row_number() OVER (ORDER BY rowid), id FROM entries WHERE session = ?1;
             COMMIT",
        )
        .bind(id(0))
        .bind(workspace.to_str())
        .bind(number as i64)
        .bind(id(ENTRIES_EACH - 1))
        .bind(Value::from_iter((0..ENTRIES_EACH).map(entry)).to_string())
        .execute(&mut database)
        .await
        .unwrap();
    }
    sqlx::Connection::close(database).await.unwrap();
}

/// One of 50,000, by Zipf's law.
fn word(seed: &mut u64) -> String {
    const SYLLABLES: [&str; 24] = [
        "the", "in", "er", "re", "on", "at", "en", "con", "ti", "es", "or", "al", "de", "com", "pro", "ing", "ly",
        "ma", "se", "ca", "lo", "un", "tra", "pha",
    ];
    *seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
    let rank = 50_000f64.powf((*seed >> 40) as f64 / f64::from(1 << 24)) as usize;
    let digits = std::iter::successors(Some(rank), |rest| Some(rest / SYLLABLES.len()).filter(|rest| *rest > 0));
    digits.map(|digit| SYLLABLES[digit % SYLLABLES.len()]).collect()
}
