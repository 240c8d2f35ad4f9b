use serde_json::json;

use super::{delete, found, ids, import, rename, say, search, talk, talk_in, user};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn any_text_is_found_as_it_is_written_in_any_case() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    talk(&sandbox, &api, "foo a b abc bcd 漢 字", "50 x y").await;
    let cases: [(&str, &[&str]); 11] = [
        ("call foo(1)", &["foo(", "FOO(", "(", "(1)", "foo( call"]),
        ("she said \"hi\"", &["\"", "\"hi\"", "\"h"]),
        ("the a-b test", &["a-b", "-", "A-B"]),
        ("do NOT go", &["NOT", "not", "do NOT"]),
        ("これは漢字です", &["漢字", "は漢字で", "す"]),
        ("École ΣΊΣΥΦΟΣ Straße İzmir", &["éCOLE", "σίσυφος", "STRASSE", "izmir", "É"]),
        ("50% x_y * ' \\", &["50%", "x_y", "*", "'", "\\", "%"]),
        ("crème bru\u{302}lant", &["cre\u{300}me brûlant", "CRÈME", "bru\u{302}lant"]),
        ("ma\u{301}s 한국어", &["más", "\u{1112}\u{1161}\u{11ab}"]),
        ("xxabcdxx", &["abcd"]),
        ("nul\0after\r\nline", &["after line", "nul\0after"]),
    ];
    let mut sessions = Vec::new();
    for (text, _) in cases {
        sessions.push(talk(&sandbox, &api, text, "Ok").await);
    }
    for ((_, queries), session) in cases.iter().zip(sessions) {
        for query in *queries {
            assert_eq!(found(&api, query).await, [&*session], "{query}");
        }
    }
    assert!(found(&api, "said test").await.is_empty(), "the words are in different messages");
}

#[tokio::test]
async fn answers_tools_attachments_titles_and_left_branches_are_searched() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    sandbox.write("otter.txt", format!("{} the Marmot sleeps {}", "é ".repeat(200), "z ".repeat(200)));
    sandbox.provider.script([Turn::call("read", json!({ "path": "otter.txt" })), Turn::text("A walrus.")]);
    let session = api.session().await;
    let context = json!([{ "type": "text", "text": "piped badger" }]);
    api.run(&session, json!({ "prompt": "Look", "context": context })).await.finish().await;
    api.post(&format!("/v1/sessions/{session}/undo"), json!({})).await;
    rename(&api, &session, "Old zoo").await;
    rename(&api, &session, "Menagerie").await;
    for word in ["otter", "marmot", "walrus", "badger", "menagerie"] {
        assert_eq!(found(&api, word).await, [&*session], "{word}");
    }
    assert!(found(&api, "zoo").await.is_empty());
    let hit = &search(&api, &[("q", "marmot")]).await.json["items"][0];
    let excerpt = hit["excerpt"].as_str().unwrap();
    assert_has(excerpt, "é the Marmot sleeps z");
    assert!(excerpt.starts_with('…') && excerpt.ends_with('…') && excerpt.chars().count() < 170, "{excerpt}");
    assert_eq!((&hit["title"], &hit["found_by"]), (&json!("Menagerie"), &json!("text")));
}

#[tokio::test]
async fn pages_name_each_session_once_and_keep_to_a_workspace() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let mut sessions = Vec::new();
    for _ in 0..5 {
        sessions.insert(0, talk(&sandbox, &api, "heron", "a heron").await);
    }
    let far = talk_in(&sandbox, &api, "far", "heron").await;
    sessions.rotate_right(1);
    say(&sandbox, &api, &sessions[0], "heron again", "Ok").await;
    for words in ["heron", "he"] {
        let (mut all, mut query) = (Vec::new(), json!({ "q": words, "workspace": sandbox.project, "limit": 2 }));
        loop {
            let page = api.post("/v1/search", query.clone()).await.json;
            all.extend(ids(&page));
            query["before"] = page["next"].clone();
            if page["next"].is_null() {
                break;
            }
        }
        assert_eq!(all, sessions);
    }
    assert_eq!(found(&api, "heron").await[1], far);
}

#[tokio::test]
async fn a_bad_search_is_refused_by_its_cause() {
    let sandbox = Sandbox::new().await;
    let (api, long) = (sandbox.daemon().await, "x".repeat(501));
    for (query, cause) in [
        (&[("q", " \n")][..], "empty"),
        (&[], "`q`"),
        (&[("q", &long)], "500"),
        (&[("q", "a"), ("before", "x")], "names no page"),
        (&[("q", "a"), ("limit", "0")], "limit"),
    ] {
        assert_has(search(&api, query).await.problem("invalid_request"), cause);
    }
    assert!(found(&api, &"a ".repeat(250)).await.is_empty());
}

#[tokio::test]
async fn what_a_database_held_before_it_had_an_index_is_found() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let long = (0..300).map(|number| user(&format!("{} needle{number}x", "filler ".repeat(150))));
    let session = import(&sandbox, &api, long.collect()).await;
    sandbox.vantage(&["stop"]).await;
    let undo = "DROP TABLE grams; DROP TABLE passages; DROP TABLE vectors; DROP TABLE embedded;
                DELETE FROM remembered WHERE key = 'indexed'; DELETE FROM _sqlx_migrations WHERE version = 8";
    sqlx::raw_sql(undo).execute(&mut sandbox.database().await).await.unwrap();
    let api = sandbox.daemon().await;
    for word in ["needle0x", "needle150x", "needle299x"] {
        assert_eq!(found(&api, word).await, [&*session]);
    }
}

#[tokio::test]
async fn indexing_goes_on_where_it_was_after_a_delete() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let (kept, last) = (talk(&sandbox, &api, "first crane", "Ok").await, talk(&sandbox, &api, "crane", "Ok").await);
    assert_eq!(found(&api, "crane").await.len(), 2);
    delete(&api, &last).await;
    let next = talk(&sandbox, &api, "next crane", "Ok").await;
    assert_eq!(found(&api, "crane").await, [next, kept]);
}

#[tokio::test]
async fn the_command_lists_searches_renames_and_deletes() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let (near, far) =
        (talk(&sandbox, &api, "ibis", "--force \x1b[2J").await, talk_in(&sandbox, &api, "far", "ibis").await);
    api.session().await;
    let run = async |arguments: &[&str]| sandbox.vantage(&[&["sessions"], arguments].concat()).await;
    assert_eq!(run(&["rename", &near, "Wading", "birds"]).await.code, Some(0));
    let listed = run(&[]).await.stdout;
    assert!(listed.starts_with(&near) && listed.ends_with("  Wading birds\n") && !listed.contains(&far), "{listed}");
    assert_has(run(&["--all", "-n", "1"]).await.stderr, "There are more");
    assert_has(run(&["search", "IBIS", "--all"]).await.stdout, &far);
    let hit = run(&["search", "--", "--force"]).await.stdout;
    assert_has(&hit, "--force");
    assert_lacks(hit, "\x1b");
    assert_eq!(run(&["search", "absent"]).await.code, Some(1));

    let deleted = run(&["delete", &near, "nothing", &far]).await;
    assert_eq!(deleted.code, Some(1));
    assert_has(deleted.stderr, "no session `nothing`");
    assert_eq!(run(&["list", "--all", "--json"]).await.stdout, "");
}
