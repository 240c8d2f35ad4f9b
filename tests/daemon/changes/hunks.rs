use serde_json::{Value, json};

use super::{Chat, assert_file, content, edit, last_request};
use crate::support::{Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn hunks_survive_a_crash_and_are_settled_one_by_one() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "one\ntwo\nthree\nfour\nfive\n");
    let chat = Chat::new(&sandbox, "edits").await;
    chat.calls(&[
        ("edit", edit("a.txt", "one", "ONE")),
        ("edit", edit("a.txt", "three\n", "")),
        ("edit", edit("a.txt", "five", "5\n6")),
    ])
    .await;
    sandbox.kill_daemon().await;
    let chat = Chat { api: sandbox.daemon().await, ..chat };
    let hunks = chat.hunks("a.txt").await;
    let shapes: Vec<_> = hunks.iter().map(|hunk| json!([hunk["line"], hunk["count"], hunk["old"]])).collect();
    assert_eq!(json!(shapes), json!([[1, 1, ["one"]], [3, 0, ["three"]], [4, 2, ["five"]]]));

    chat.resolve("a.txt", "accept", json!([hunks[0]["id"]])).await;
    let left = chat.resolve("a.txt", "reject", json!([hunks[1]["id"]])).await;
    assert_file(&sandbox, "a.txt", "ONE\ntwo\nthree\nfour\n5\n6\n");
    assert_eq!((&left.json["hunks"][0]["id"], &left.json["hunks"][0]["line"]), (&hunks[2]["id"], &json!(5)));
    chat.resolve("a.txt", "reject", json!([hunks[0]["id"]])).await.problem("conflict");

    chat.call("ls", json!({})).await;
    assert_has(last_request(&sandbox), r"The user rejected this change of yours to a.txt, and it is gone:\n-three");
    assert_lacks(last_request(&sandbox), "+ONE");
    chat.resolve("a.txt", "accept", Value::Null).await;
    assert_eq!(chat.api.get("/v1/changes").await.json["items"], json!([]));
}

#[tokio::test]
async fn what_others_write_is_never_pending_and_a_formatter_is_no_consent() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.write("a.js", "a()\nb()\nc()\nd()\n");
    chat.calls(&[("edit", edit("a.js", "b()", "b( 'x' )")), ("edit", edit("a.js", "d()", "e()"))]).await;
    sandbox.write("a.js", "mine();\na();\nb(\"x\");\nc();\ne(mine);\n");
    let hunks = chat.hunks("a.js").await;
    assert_eq!(json!([hunks.len(), hunks[0]["mixed"], hunks[1]["mixed"]]), json!([2, null, true]));
    assert_has(chat.resolve("a.js", "reject", Value::Null).await.problem("conflict"), "-d()\n+e(mine);");
    chat.resolve("a.js", "reject", json!([hunks[0]["id"]])).await;
    assert_file(&sandbox, "a.js", "mine();\na();\nb()\nc();\ne(mine);\n");
}

#[tokio::test]
async fn rejecting_a_new_file_removes_it_unless_the_user_has_added_to_it() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.write("empty.txt", "");
    let paths = ["theirs.txt", "shared.txt", "empty.txt"];
    chat.calls(&paths.map(|path| ("write", json!({ "path": path, "content": "theirs\n" })))).await;
    sandbox.write("shared.txt", "theirs\nmine\n");
    for path in paths {
        chat.resolve(path, "reject", Value::Null).await;
    }
    assert_eq!(paths.map(|path| content(&sandbox, path)), [None, Some("mine\n".into()), Some(String::new())]);
}

#[tokio::test]
async fn hunks_follow_a_rename() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.write("a.txt", "one\n");
    chat.calls(&[
        ("edit", edit("a.txt", "one", "1")),
        ("rename_file", json!({ "path": "a.txt", "new_path": "b/c.txt" })),
    ])
    .await;
    chat.resolve("b/c.txt", "reject", Value::Null).await;
    assert_file(&sandbox, "b/c.txt", "one\n");
}
