use serde_json::json;

use super::{configure, delete, found, ids, import, say, talk, title, user};
use crate::faults::assert_intact;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, until};

#[track_caller]
fn assert_gone(sandbox: &Sandbox, words: &[&str]) {
    let written = sandbox.written().to_lowercase();
    assert_eq!(words.iter().find(|word| written.contains(**word)), None);
}

#[tokio::test]
async fn no_byte_of_a_deleted_conversation_stays_on_disk() {
    let sandbox = Sandbox::new().await;
    configure(&sandbox, "fast_model = 'local/fast'", "");
    let api = sandbox.daemon().await;
    sandbox.write("a.txt", "beforeimage\n");
    let session = api.session_with(json!({ "workspace": sandbox.project, "approval": "auto" })).await;
    let prompt = "promptword 龘靐齉";
    sandbox.provider.script([
        Turn::call("read", json!({ "path": "a.txt" })),
        Turn::call("write", json!({ "path": "a.txt", "content": "afterimage\n" })),
        Turn::text("answerword").reasoning("thoughtword"),
        Turn::text("titleword"),
    ]);
    api.ask(&session, prompt).await;
    until("the title", async || title(&api, &session).await == "titleword").await;
    let place = format!("?workspace={}", sandbox.project.display());
    let recorded = json!({ "kind": "chat", "text": format!("{prompt}\n") });
    assert_eq!(api.post(&format!("/v1/history{place}"), recorded).await.status, 200);
    assert_eq!(
        api.post("/v1/changes", json!({ "action": "accept", "path": sandbox.project.join("a.txt") })).await.status,
        200
    );
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    let mut running = api.run(&session, json!({ "prompt": "more" })).await;
    feed.send("draftword");
    sandbox.until_stored("draftword").await;
    assert_has(delete(&api, &session).await.problem("busy"), "Cancel it");
    api.post(&format!("/v1/sessions/{session}/cancel"), json!({})).await;
    running.until("run.finished").await;

    let words =
        ["promptword", "龘靐齉", "answerword", "thoughtword", "titleword", "draftword", "beforeimage", "afterimage"];
    assert_eq!(found(&api, "龘靐齉").await, [&*session]);
    words.iter().for_each(|word| assert_has(sandbox.written(), word));
    let spent = api.get("/v1/usage").await.json["total"].clone();
    assert_eq!(delete(&api, &session).await.status, 204);
    assert_gone(&sandbox, &words);
    // The index holds hashes, in rows after its own two.
    let terms = sqlx::query_scalar::<_, i64>("SELECT total(length(block)) < 10 FROM grams_data WHERE id > 10");
    assert_eq!(terms.fetch_one(&mut sandbox.database().await).await.unwrap(), 1);
    assert!(ids(&api.get("/v1/sessions?kind=side").await.json).is_empty());
    assert_eq!(api.get("/v1/usage").await.json["total"], spent);
    assert_eq!(std::fs::read_to_string(sandbox.project.join("a.txt")).unwrap(), "afterimage\n");
}

/// Rows that move between pages leave copies behind, which SQLite's own secure delete misses.
#[tokio::test]
async fn earlier_deletes_leave_no_copies_for_later_ones_to_miss() {
    let sandbox = Sandbox::new().await;
    let (api, mut sessions) = (sandbox.daemon().await, Vec::new());
    for number in 0..24 {
        let entries = (0..12).map(|n| user(&format!("secret{number}x ").repeat(1 + (n * 37 + number * 11) % 50)));
        sessions.push(import(&sandbox, &api, entries.collect()).await);
    }
    assert_eq!(found(&api, "secret7x").await, [&*sessions[7]]);
    for number in (0..24).map(|n| n * 7 % 24) {
        assert_eq!(delete(&api, &sessions[number]).await.status, 204);
        assert_gone(&sandbox, &[&format!("secret{number}x")]);
        assert_intact(sandbox.database().await).await;
    }
}

#[tokio::test]
async fn deletes_among_other_writes_leave_nothing_and_damage_nothing() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let add = async |word: String, number: usize| {
        let entries = (0..30).map(|n| user(&format!("{word} ").repeat(1 + (n * 37 + number * 11) % 90)));
        import(&sandbox, &api, entries.collect()).await
    };
    let mut doomed = Vec::new();
    for number in 0..10 {
        doomed.push(add(format!("secret{number}x"), number).await);
    }
    for (number, session) in doomed.iter().enumerate() {
        let (deleted, kept) = tokio::join!(delete(&api, session), add(format!("kept{number}x"), number));
        assert_eq!(deleted.status, 204);
        assert_gone(&sandbox, &[&format!("secret{number}x")]);
        assert_eq!(found(&api, &format!("kept{number}x")).await, [&*kept]);
    }
    assert_intact(sandbox.database().await).await;
}

#[tokio::test]
async fn a_large_search_index_loses_deleted_words_even_if_the_daemon_is_killed() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let words =
        |line: u64| (0..100).map(move |n: u64| format!("{:x} ", (line * 100 + n).wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    let kept = import(&sandbox, &api, (1..80).map(|line| user(&String::from_iter(words(line)))).collect()).await;
    let session = import(&sandbox, &api, json!([user("secretword")])).await;
    assert_eq!(found(&api, "secretword").await, [&*session]);
    let indexed_passages = async || {
        let count = "CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, grams, instance);
                     SELECT count(DISTINCT doc) FROM terms";
        sqlx::query_scalar::<_, i64>(count).fetch_one(&mut sandbox.database().await).await.unwrap()
    };
    let before = indexed_passages().await;

    assert_eq!(delete(&api, &session).await.status, 204);
    sandbox.kill_daemon().await;
    let api = sandbox.daemon().await;
    // The index keeps the marks for removed rows at these ids, until it has been rewritten without the rows.
    let unfinished = "SELECT EXISTS (SELECT 1 FROM grams_data WHERE id >= 1 << 53)
                          OR EXISTS (SELECT 1 FROM remembered WHERE key = 'unscrubbed')";
    let is_finished =
        async || !sqlx::query_scalar::<_, bool>(unfinished).fetch_one(&mut sandbox.database().await).await.unwrap();
    until("the index to be rewritten", is_finished).await;
    assert!(indexed_passages().await < before);
    assert_eq!(found(&api, words(7).next().unwrap().trim_end()).await, [&*kept]);
}

#[tokio::test]
async fn a_database_with_auto_vacuum_is_rewritten_instead() {
    let sandbox = Sandbox::new().await;
    let session = talk(&sandbox, &sandbox.daemon().await, "promptword", "answerword").await;
    sandbox.vantage(&["stop"]).await;
    sqlx::query("PRAGMA auto_vacuum = FULL; VACUUM").execute(&mut sandbox.database().await).await.unwrap();
    assert_eq!(delete(&sandbox.daemon().await, &session).await.status, 204);
    assert_gone(&sandbox, &["promptword", "answerword"]);
    assert_intact(sandbox.database().await).await;
}

#[tokio::test]
async fn a_fork_keeps_its_text_and_its_undo() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let file = sandbox.write("a.txt", "original\n");
    let session = api.session_with(json!({ "workspace": sandbox.project, "approval": "auto" })).await;
    let edit = json!({ "path": "a.txt", "old_text": "original", "new_text": "changed" });
    sandbox.provider.script([Turn::call("read", json!({ "path": "a.txt" })), Turn::call("edit", edit)]);
    say(&sandbox, &api, &session, "puffin", "Done.").await;
    let fork =
        api.post(&format!("/v1/sessions/{session}/fork"), json!({})).await.json["id"].as_str().unwrap().to_owned();
    delete(&api, &session).await;
    assert_eq!(found(&api, "puffin").await, [&*fork]);
    assert_eq!(api.post(&format!("/v1/sessions/{fork}/undo"), json!({})).await.status, 200);
    assert_eq!(std::fs::read_to_string(file).unwrap(), "original\n");
}

#[tokio::test]
async fn watchers_are_told_and_nothing_answers_for_it_afterwards() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let session = talk(&sandbox, &api, "Hi", "Hello").await;
    let mut events = api.watch(&session, "0").await;
    delete(&api, &session).await;
    events.until("session.deleted").await;
    assert_eq!(events.next().await, None);
    for route in ["", "/entries", "/events", "/export"] {
        api.get(&format!("/v1/sessions/{session}{route}")).await.problem("not_found");
    }
    api.post(&format!("/v1/sessions/{session}/runs"), json!({ "prompt": "Hi" })).await.problem("not_found");
    delete(&api, &session).await.problem("not_found");
}

#[tokio::test]
async fn a_title_that_is_still_being_made_goes_too() {
    let sandbox = Sandbox::new().await;
    configure(&sandbox, "fast_model = 'local/fast'", "");
    let (api, (turn, feed)) = (sandbox.daemon().await, Turn::live());
    sandbox.provider.script([Turn::text("Ok"), turn]);
    let session = api.session().await;
    api.ask(&session, "promptword").await;
    feed.send("titleword");
    sandbox.until_stored("titleword").await;
    assert_eq!(delete(&api, &session).await.status, 204);
    until("the call to end", async || api.get("/v1/health").await.json["active_runs"] == 0).await;
    assert_gone(&sandbox, &["promptword", "titleword"]);
}
