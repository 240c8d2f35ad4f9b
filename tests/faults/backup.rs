//! `vantage backup`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::json;

use super::assert_intact;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has};

#[tokio::test]
async fn a_copy_made_while_runs_write_is_whole_and_can_take_the_databases_place() {
    let (sandbox, elsewhere) = (Sandbox::new().await, Sandbox::new().await);
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let running = api.run(&session, json!({ "prompt": "First" })).await;
    feed.send("So far");
    sandbox.until_stored("So far").await;
    let writing = async {
        loop {
            api.session().await;
        }
    };
    let output = tokio::select! {
        output = sandbox.vantage(&["backup", "it's a copy?.db"]) => output,
        () = writing => unreachable!(),
    };
    let copy = sandbox.project.join("it's a copy?.db");
    assert_eq!(output.stdout, format!("{}\n", copy.display()), "{output:?}");
    assert_eq!(copy.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(fs::read_dir(&sandbox.project).unwrap().count(), 2, "only .git and the copy");
    feed.finish();
    assert_eq!(running.finish().await.status, "completed");

    fs::copy(copy, elsewhere.state.join("vantage.db")).unwrap();
    elsewhere.provider.script([Turn::text("Restored.")]);
    let restored = elsewhere.daemon().await;
    assert_intact(elsewhere.database().await).await;
    assert_eq!(restored.entries(&session).await[1]["content"][0]["text"], "So far");
    assert_eq!(restored.ask(&session, "Go on").await.text, "Restored.");
}

#[tokio::test]
async fn a_copy_gets_a_name_of_its_own_and_replaces_nothing() {
    let sandbox = Sandbox::new().await;
    for (arguments, folder) in [(&["backup"][..], &sandbox.state), (&["backup", "."], &sandbox.project)] {
        let made = sandbox.vantage(arguments).await.stdout;
        assert_eq!(Path::new(made.trim()).parent(), Some(&**folder));
        assert!(fs::read(made.trim()).unwrap().starts_with(b"SQLite format 3"));
    }
    let (api, mine) = (sandbox.daemon().await, sandbox.write("mine.db", "mine"));
    assert_has(api.post("/v1/backup", json!({ "path": mine })).await.problem("conflict"), "exists already");
    assert_eq!(fs::read_to_string(mine).unwrap(), "mine");
    for (path, cause) in [("relative.db".into(), "absolute"), (sandbox.project.join("no/such.db"), "No such file")] {
        assert_has(api.post("/v1/backup", json!({ "path": path })).await.problem("invalid_request"), cause);
    }
}
