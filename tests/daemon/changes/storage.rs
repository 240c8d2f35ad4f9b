//! The versions of files take space in proportion to their changes.

use reqwest::Method;
use serde_json::json;

use super::{Chat, assert_file, content, edit};
use crate::support::{Reply, Sandbox, assert_has};

/// 1 MB of lines that compress only by half.
fn noisy_text() -> String {
    let noise =
        |line: u64| line.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (0..25_000).map(|line| format!("<{line}> {:016x}{:016x}\n", noise(line), noise(!line))).collect()
}

async fn stored_bytes(sandbox: &Sandbox) -> i64 {
    let query = sqlx::query_scalar("SELECT coalesce(sum(length(bytes)), 0) FROM images");
    query.fetch_one(&mut sandbox.database().await).await.unwrap()
}

#[tokio::test]
async fn a_hundred_edits_of_a_large_file_take_little_more_than_one_copy() {
    let sandbox = Sandbox::new().await;
    sandbox.write("big.txt", noisy_text());
    let chat = Chat::new(&sandbox, "edits").await;
    let change = |number| ("edit", edit("big.txt", &format!("<{}>", number * 241), "changed"));
    chat.calls(&(0..100).map(change).collect::<Vec<_>>()).await;
    assert_has(sandbox.vantage(&["doctor"]).await.stdout, "the versions of files for undo");
    chat.undo().await;
    assert_file(&sandbox, "big.txt", &noisy_text());
    sandbox.vantage(&["stop"]).await;
    let size = sandbox.state.join("vantage.db").metadata().unwrap().len();
    assert!(size < 3_000_000, "{size}");
}

#[tokio::test]
async fn deleting_a_conversation_frees_its_versions_and_keeps_those_that_were_stored_against_them() {
    let sandbox = Sandbox::new().await;
    sandbox.write("big.txt", noisy_text());
    let first = Chat::new(&sandbox, "edits").await;
    let second = Chat::new(&sandbox, "edits").await;
    first.edit("big.txt", "<7>", "first").await;
    first.resolve("big.txt", "accept", json!(null)).await;
    let after_first = content(&sandbox, "big.txt").unwrap();
    second.edit("big.txt", "<9>", "second").await;

    let delete =
        async |chat: &Chat<'_>| Reply::to(chat.api.request(Method::DELETE, &format!("/v1/sessions/{}", chat.id))).await;
    assert_eq!(delete(&first).await.status, 204);
    second.undo().await;
    assert_file(&sandbox, "big.txt", &after_first);
    assert_eq!(delete(&second).await.status, 204);
    assert_eq!(stored_bytes(&sandbox).await, 0);
}
