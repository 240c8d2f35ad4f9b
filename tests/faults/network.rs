//! A data folder on a file system that other hosts may share. bindfs stands in for one.

use std::fs;
use std::path::PathBuf;

use reqwest::Method;

use crate::support::provider::Turn;
use crate::support::{Output, Reply, Sandbox, assert_has, assert_lacks};

struct Mount(PathBuf);

impl Drop for Mount {
    fn drop(&mut self) {
        let _ = std::process::Command::new("fusermount").arg("-uz").arg(&self.0).status();
    }
}

#[tokio::test]
#[ignore = "needs FUSE and bindfs"]
async fn a_database_that_moves_there_loses_its_wal_and_nothing_else() {
    let sandbox = Sandbox::new().await;
    sandbox.provider.script([Turn::text("Local."), Turn::text("Shared.")]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    api.ask(&session, "First").await;
    sandbox.kill_daemon().await;
    let mounted = Output::of(sandbox.command("bindfs").arg("--no-allow-other").args([&sandbox.state; 2])).await;
    assert_eq!(mounted.code, Some(0), "{mounted:?}");
    let _mount = Mount(sandbox.state.clone());

    let api = sandbox.daemon().await;
    assert_eq!(api.ask(&session, "Second").await.text, "Shared.");
    assert_eq!(api.entries(&session).await.len(), 4);
    assert_eq!(api.get("/v1/search?q=local").await.json["items"].as_array().unwrap().len(), 1);
    assert_has(sandbox.written(), "network file system (FUSE)");
    let names: Vec<_> = fs::read_dir(&sandbox.state).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    ["-wal", "-shm"].iter().for_each(|suffix| assert_lacks(format!("{names:?}"), suffix));

    assert_eq!(sandbox.vantage(&["backup", "copy.db"]).await.code, Some(0));
    assert_eq!(Reply::to(api.request(Method::DELETE, &format!("/v1/sessions/{session}"))).await.status, 204);
    assert_lacks(sandbox.written(), "Shared.");
    sandbox.kill_daemon().await;
}
