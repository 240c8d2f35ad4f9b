use std::fs;

use super::{found, shop};
use crate::support::{Output, Sandbox};

async fn follows_every_change(sandbox: &Sandbox) {
    let path = |name: &str| sandbox.project.join(name);
    assert!(found(sandbox, "walrus").await.is_empty());
    sandbox.write("zoo/deep/a.txt", "walrus\nbadger\n");
    assert_eq!(found(sandbox, "walrus").await, ["zoo/deep/a.txt:1"]);
    sandbox.write("zoo/deep/a.txt", "badger\nwalrus\n");
    assert_eq!(found(sandbox, "walrus").await, ["zoo/deep/a.txt:2"]);
    fs::rename(path("zoo"), path("park")).unwrap();
    assert_eq!(found(sandbox, "walrus").await, ["park/deep/a.txt:2"]);
    sandbox.write("park/deep/b.txt", "marmot");
    assert_eq!(found(sandbox, "marmot").await, ["park/deep/b.txt:1"]);

    sandbox.write(".gitignore", "deep/\n");
    assert!(found(sandbox, "walrus").await.is_empty());
    sandbox.git(&["add", "--force", "park/deep/a.txt"]).await;
    assert_eq!(found(sandbox, "walrus marmot").await, ["park/deep/a.txt:2"]);
    fs::remove_file(path(".gitignore")).unwrap();
    assert_eq!(found(sandbox, "marmot").await, ["park/deep/b.txt:1"]);

    fs::remove_dir_all(path("park")).unwrap();
    sandbox.write("park", "a walrus");
    assert_eq!(found(sandbox, "walrus marmot").await, ["park:1"]);
}

#[tokio::test]
async fn a_search_sees_every_change_that_came_before_it() {
    follows_every_change(&shop().await).await;
}

#[tokio::test]
async fn a_workspace_that_cannot_be_watched_is_scanned() {
    let sandbox = shop().await;
    Output::of(sandbox.command(&sandbox.binary).arg("start").env("VANTAGE_WATCH_LIMIT", "0")).await;
    follows_every_change(&sandbox).await;
}

#[tokio::test]
async fn the_cache_is_shared_by_worktrees_and_may_be_damaged_or_deleted() {
    let sandbox = shop().await;
    (0..40).for_each(|number| drop(sandbox.write(format!("more/{number}.lua"), format!("function f{number}() end"))));
    sandbox.git(&["add", "--all"]).await;
    sandbox.git(&["commit", "-qm", "Add"]).await;
    sandbox.git(&["worktree", "add", "-q", "../second"]).await;
    let expected = found(&sandbox, "add_tax").await;
    assert_eq!(expected[0], "src/tax.py:4");
    let folder = sandbox.state.join("index");
    let caches = || fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    let contents = || caches().iter().map(|cache| fs::read(cache).unwrap()).collect::<Vec<_>>();
    let before = contents();
    assert!(before[0].len() > 1000 && !String::from_utf8_lossy(&before[0]).contains("add_tax"));

    let mut search = sandbox.command(&sandbox.binary);
    let in_second = Output::of(search.current_dir(sandbox.project.join("../second")).args(["search", "f39"])).await;
    assert_eq!(in_second.stdout, "more/39.lua:1: [f39] function f39() end\n");
    assert_eq!(contents(), before);

    fs::write(&caches()[0], "damaged ".repeat(100)).unwrap();
    sandbox.kill_daemon().await;
    assert_eq!(found(&sandbox, "add_tax").await, expected);
    fs::remove_dir_all(&folder).unwrap();
    sandbox.write("new.go", "package a\nfunc Walrus() {}");
    assert_eq!(found(&sandbox, "Walrus").await, ["new.go:2"]);
    fs::write(&folder, "not a folder").unwrap();
    sandbox.kill_daemon().await;
    assert_eq!(found(&sandbox, "add_tax").await, expected);
}

#[tokio::test]
async fn hard_links_and_the_global_ignore_file_leave_nothing_stale() {
    let sandbox = shop().await;
    let outside = sandbox.write("../home/note.txt", "walrus\n");
    fs::hard_link(&outside, sandbox.project.join("linked.txt")).unwrap();
    assert_eq!(found(&sandbox, "walrus").await, ["linked.txt:1"]);
    fs::write(&outside, "a\nmarmot\n").unwrap();
    assert_eq!(found(&sandbox, "marmot").await, ["linked.txt:2"]);
    sandbox.write("../home/.config/git/ignore", "*.txt\n");
    assert!(found(&sandbox, "marmot").await.is_empty());
}

#[tokio::test]
async fn a_worktree_inside_the_workspace_is_left_out() {
    let sandbox = shop().await;
    sandbox.git(&["add", "--all"]).await;
    sandbox.git(&["commit", "-qm", "Add"]).await;
    let expected = found(&sandbox, "add_tax").await;
    sandbox.git(&["worktree", "add", "-q", "trees/second"]).await;
    assert_eq!(found(&sandbox, "add_tax").await, expected);
    sandbox.write("trees/second/new.py", "add_tax()");
    assert_eq!(found(&sandbox, "add_tax").await, expected);
}
