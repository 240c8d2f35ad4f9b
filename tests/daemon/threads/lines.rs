//! Threads follow their lines and their files.

use serde_json::{Value, json};

use super::{SHOP, round, shop, start, threads};
use crate::daemon::explain::{annotating, commit, run};
use crate::support::Sandbox;
use crate::support::provider::Turn;

async fn place(sandbox: &Sandbox) -> Value {
    let thread = threads(sandbox).await.remove(0);
    json!([thread["path"], thread["line"], thread["end_line"], thread["stale"]])
}

fn rename(sandbox: &Sandbox, from: &str, to: &str) {
    let to = sandbox.project.join(to);
    std::fs::create_dir_all(to.parent().unwrap()).unwrap();
    std::fs::rename(sandbox.project.join(from), to).unwrap();
}

#[tokio::test]
async fn a_thread_follows_edits_and_is_stale_while_its_lines_are_gone() {
    let sandbox = shop().await;
    start(&sandbox, "request", [3, 4], "Use sum.").await;
    let looped = "    for item in items:\n        amount += item.price\n";
    for (text, expected) in [
        (format!("\u{feff}import os\n{SHOP}").replace('\n', "\r\n"), json!(["shop.py", 4, 5, false])),
        (format!("# a\n# b\n{}", SHOP.replace(looped, "    amount = sum(items)\n")), json!(["shop.py", 5, 5, false])),
        (SHOP.replace(looped, ""), json!(["shop.py", 3, 3, true])),
        (SHOP.into(), json!(["shop.py", 3, 4, false])),
    ] {
        sandbox.write("shop.py", &text);
        assert_eq!(place(&sandbox).await, expected, "{text}");
    }
    // A workspace that holds the repository does not get the repository's requests.
    let outer = format!("/v1/threads?workspace={}", sandbox.project.parent().unwrap().display());
    assert_eq!(sandbox.daemon().await.get(&outer).await.json["items"], json!([]));
}

#[tokio::test]
async fn threads_and_annotations_follow_every_kind_of_rename() {
    let sandbox = shop().await;
    sandbox.write("twin.py", SHOP);
    commit(&sandbox).await;
    start(&sandbox, "request", [2, 2], "Use Decimal.").await;
    let request = json!({ "command": "annotate", "context": [{ "type": "code", "path": "shop.py" }] });
    run(&sandbox, request, [annotating(&[(5, "return amount", "Round it.")])]).await;
    let assert_at = async |path: &str, line: usize| {
        let route = format!("/v1/annotations?path={}", sandbox.project.join(path).display());
        assert_eq!(sandbox.daemon().await.get(&route).await.json["items"][0]["line"], line + 3, "{path}");
        assert_eq!(place(&sandbox).await, json!([path, line, line, false]));
    };

    sandbox.kill_daemon().await;
    sandbox.git(&["mv", "shop.py", "a.py"]).await;
    assert_at("a.py", 2).await;
    sandbox.git(&["reset", "-q", "--hard"]).await;
    assert_at("shop.py", 2).await;

    sandbox.kill_daemon().await;
    for (from, to) in [("shop.py", "b.py"), ("b.py", "c.py")] {
        sandbox.git(&["mv", from, to]).await;
        commit(&sandbox).await;
    }
    assert_at("c.py", 2).await;

    sandbox.kill_daemon().await;
    rename(&sandbox, "c.py", "src/d.py");
    sandbox.write("src/d.py", format!("import os\n{SHOP}"));
    assert_at("src/d.py", 3).await;
    round(&sandbox, [Turn::text("Later.")]).await;

    // A file that is deleted does not hand its threads to a tracked twin.
    std::fs::remove_file(sandbox.project.join("src/d.py")).unwrap();
    assert_eq!(place(&sandbox).await, json!(["src/d.py", 2, 2, true]));
    std::fs::remove_dir_all(sandbox.project.join(".git")).unwrap();
    sandbox.write("src/e.py", SHOP);
    assert_at("src/e.py", 2).await;
    sandbox.write("src/d.py", "from e import *\n");
    assert_at("src/e.py", 2).await;
    sandbox.write("src/d.py", SHOP);
    assert_at("src/d.py", 2).await;
    assert_at("src/d.py", 2).await;
}
