//! `GET /v1/monitor` and `vantage monitor`.

use std::fs;
use std::path::Path;

use reqwest::Method;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{TEXT, THIRD_CHANGED, commit, committed};
use crate::support::{BINARY, Events, Output, Sandbox, assert_has, until, within};

async fn listen(sandbox: &Sandbox, folder: &Path) -> Events {
    let request = sandbox.daemon().await.request(Method::GET, "/v1/monitor?interval_ms=20");
    let mut events = Events::of(request.query(&[("workspace", folder)])).await;
    assert_eq!(events.next().await.unwrap()["type"], "monitor.ready");
    events
}

/// The next change, as `status path:line`.
async fn change(events: &mut Events) -> String {
    let event = events.until("file.changed").await;
    format!("{} {}:{}", event["status"].as_str().unwrap(), event["path"].as_str().unwrap(), event["line"])
}

/// Writes in one step, so that a busy machine cannot show the file half-written.
fn save(sandbox: &Sandbox, path: impl AsRef<Path>, text: &str) {
    let path = sandbox.project.join(path);
    let scratch = sandbox.write(path.with_file_name("save.tmp"), text);
    fs::rename(scratch, path).unwrap();
}

#[tokio::test]
async fn edits_additions_reverts_and_removals_are_reported_whatever_their_names() {
    let names = ["my notes/a b.lua", "app/[id]/page.ts", "app/i/page.ts", "笔记.txt", "-x%#|.c", ":(top)*"];
    let sandbox = committed(&names).await;
    sandbox.write("../home/.gitconfig", "[diff]\nexternal = false\n[color]\nui = always\n[status]\nbranch = true\n");
    sandbox.write("dirty before", TEXT);
    let mut events = listen(&sandbox, &sandbox.project).await;
    let index = || fs::metadata(sandbox.project.join(".git/index")).unwrap().modified().unwrap();
    let index_before = index();
    for name in names {
        save(&sandbox, name, THIRD_CHANGED);
        assert_eq!(change(&mut events).await, format!(" M {name}:3"));
    }
    save(&sandbox, "笔记.txt", "\u{feff}one\r\n2\r\nthree\r\n");
    assert_eq!(change(&mut events).await, " M 笔记.txt:2");
    save(&sandbox, "笔记.txt", TEXT);
    assert_eq!(change(&mut events).await, "   笔记.txt:1");
    for (text, line) in [(TEXT, 1), (THIRD_CHANGED, 3)] {
        save(&sandbox, "new/deep/file", text);
        assert_eq!(change(&mut events).await, format!("?? new/deep/file:{line}"));
    }
    for name in ["笔记.txt", "dirty before"] {
        fs::remove_file(sandbox.project.join(name)).unwrap();
        assert_eq!(change(&mut events).await, format!(" D {name}:1"));
    }
    assert_eq!(index(), index_before);
}

#[tokio::test]
async fn renamed_files_and_folders_are_followed() {
    let sandbox = committed(&["old", "src/inner/a"]).await;
    sandbox.git(&["mv", "old", "né"]).await;
    let mut events = listen(&sandbox, &sandbox.project).await;
    save(&sandbox, "né", THIRD_CHANGED);
    assert_eq!(change(&mut events).await, "RM né:3");
    fs::rename(sandbox.project.join("src"), sandbox.project.join("lib")).unwrap();
    let mut moved = [change(&mut events).await, change(&mut events).await];
    moved.sort();
    assert_eq!(moved, [" D src/inner/a:1", "?? lib/inner/a:1"]);
    save(&sandbox, "lib/inner/a", THIRD_CHANGED);
    assert_eq!(change(&mut events).await, "?? lib/inner/a:3");
}

#[tokio::test]
async fn what_git_ignores_is_not_watched_until_it_no_longer_is() {
    let sandbox = committed(&["build/forced"]).await;
    sandbox.write(".gitignore", "build/\ncache/\n*.log\n");
    (0..20).for_each(|number| drop(sandbox.write(format!("cache/{number}/x.log"), "")));
    // Watching the ignored folders would pass this limit.
    Output::of(sandbox.command(BINARY).arg("start").env("VANTAGE_WATCH_LIMIT", "30")).await;
    (0..20).for_each(|number| drop(sandbox.write(format!("build/{number}/x"), "")));
    let mut events = listen(&sandbox, &sandbox.project).await;
    for name in ["a.log", "cache/1/a", "build/a", "build/forced"] {
        save(&sandbox, name, THIRD_CHANGED);
    }
    assert_eq!(change(&mut events).await, " M build/forced:3");
    save(&sandbox, ".gitignore", "build/\n*.log\n");
    assert_eq!(change(&mut events).await, "?? .gitignore:2");
    save(&sandbox, "cache/2/b", TEXT);
    assert_eq!(change(&mut events).await, "?? cache/2/b:1");
    assert_eq!(events.seen.len(), 4, "{:?}", events.seen);
}

#[tokio::test]
async fn every_kind_of_workspace_is_watched() {
    let sandbox = committed(&["a"]).await;
    let [linked, unborn, plain, link] = ["linked", "unborn", "plain", "link"].map(|name| sandbox.home.join(name));
    sandbox.git(&["worktree", "add", "-q", linked.to_str().unwrap()]).await;
    sandbox.git(&["init", "-q", unborn.to_str().unwrap()]).await;
    sandbox.write(plain.join("untouched"), TEXT);
    std::os::unix::fs::symlink(&sandbox.project, &link).unwrap();
    for (folder, expected) in [(linked, " M a:3"), (unborn, "?? a:1"), (plain, "?? a:1"), (link, " M a:3")] {
        let mut events = listen(&sandbox, &folder).await;
        assert_eq!(events.seen[0]["workspace"], folder.canonicalize().unwrap().to_str().unwrap());
        save(&sandbox, folder.join("a"), THIRD_CHANGED);
        assert_eq!(change(&mut events).await, expected);
    }
    sandbox.daemon().await.get("/v1/monitor?workspace=/no/such").await.problem("workspace_not_found");
}

#[tokio::test]
async fn past_the_watch_limit_it_polls_and_tells_every_listener() {
    let sandbox = committed(&["a/a", "b/b"]).await;
    Output::of(sandbox.command(BINARY).arg("start").env("VANTAGE_WATCH_LIMIT", "2")).await;
    let listeners = [listen(&sandbox, &sandbox.project).await, listen(&sandbox, &sandbox.project).await];
    save(&sandbox, "b/b", THIRD_CHANGED);
    for mut events in listeners {
        assert_has(events.until("monitor.polling").await["detail"].as_str().unwrap(), "over 2 folders");
        assert_eq!(change(&mut events).await, " M b/b:3");
    }
}

#[tokio::test]
async fn a_large_checkout_is_summarised() {
    let sandbox = committed(&["a"]).await;
    (0..1000).for_each(|number| drop(sandbox.write(format!("f{number}"), TEXT)));
    commit(&sandbox).await;
    let mut events = listen(&sandbox, &sandbox.project).await;
    sandbox.git(&["checkout", "-q", "HEAD~"]).await;
    let event = events.next().await.unwrap();
    assert_eq!(event["type"], "monitor.flood", "{event}");
    assert!(event["count"].as_u64().unwrap() > 50);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn listeners_share_one_watcher_which_ends_with_the_last() {
    let sandbox = committed(&["a"]).await;
    let (first, mut second) = (listen(&sandbox, &sandbox.project).await, listen(&sandbox, &sandbox.project).await);
    let pid = fs::read_to_string(sandbox.state.join("daemon.lock")).unwrap();
    let watchers = || {
        let files = fs::read_dir(format!("/proc/{}/fd", pid.trim())).unwrap().flatten();
        files.filter(|file| file.path().read_link().is_ok_and(|target| target.ends_with("anon_inode:inotify"))).count()
    };
    assert_eq!(watchers(), 1);
    drop(first);
    save(&sandbox, "a", THIRD_CHANGED);
    assert_eq!(change(&mut second).await, " M a:3");
    drop(second);
    until("the watcher to end", async || watchers() == 0).await;
}

#[tokio::test]
async fn the_command_prints_names_as_text_and_ends_with_the_daemon() {
    let sandbox = committed(&["a"]).await;
    let mut child = sandbox.command(BINARY).arg("monitor").spawn().unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines();
    let mut printed = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_has(within("the start", said.next_line()).await.unwrap().unwrap(), "Watching");
    save(&sandbox, "\x1b[2J\nx", TEXT);
    assert_eq!(within("a change", printed.next_line()).await.unwrap().unwrap(), "?? ␛[2J␊x:1");
    assert_eq!(sandbox.vantage(&["stop"]).await.code, Some(0));
    assert_eq!(Output::wait(child).await.code, Some(1));
}

#[tokio::test]
async fn a_large_checkout_is_reported_beside_an_edit_and_while_polling() {
    for limit in ["100", "0"] {
        let sandbox = committed(&["a"]).await;
        (0..200).for_each(|number| drop(sandbox.write(format!("f{number}"), TEXT)));
        commit(&sandbox).await;
        sandbox.git(&["branch", "many"]).await;
        sandbox.git(&["checkout", "-q", "HEAD~"]).await;
        Output::of(sandbox.command(BINARY).arg("start").env("VANTAGE_WATCH_LIMIT", limit)).await;
        let mut events = listen(&sandbox, &sandbox.project).await;
        sandbox.git(&["checkout", "-q", "many"]).await;
        save(&sandbox, "a", THIRD_CHANGED);
        events.until("monitor.flood").await;
    }
}

/// Waits for that change, past any others.
async fn until_change(events: &mut Events, expected: &str) {
    while change(events).await != expected {}
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn what_is_added_by_force_or_no_longer_excluded_is_watched() {
    let sandbox = committed(&["a"]).await;
    sandbox.write(".git/info/exclude", "built\nlocal\n");
    sandbox.write("built/a", TEXT);
    sandbox.write("local/a", TEXT);
    let mut events = listen(&sandbox, &sandbox.project).await;
    sandbox.git(&["add", "-f", "built/a"]).await;
    until_change(&mut events, "A  built/a:1").await;
    save(&sandbox, "built/a", THIRD_CHANGED);
    until_change(&mut events, "AM built/a:1").await;
    save(&sandbox, ".git/info/exclude", "built\n");
    until_change(&mut events, "?? local/a:1").await;
    save(&sandbox, "local/a", THIRD_CHANGED);
    until_change(&mut events, "?? local/a:3").await;
}

#[tokio::test]
async fn a_folder_is_followed_as_it_is_replaced_and_becomes_a_repository() {
    let sandbox = Sandbox::new().await;
    fs::remove_dir_all(sandbox.project.join(".git")).unwrap();
    sandbox.write("a", TEXT);
    let mut events = listen(&sandbox, &sandbox.project).await;
    save(&sandbox, "a", THIRD_CHANGED);
    assert_eq!(change(&mut events).await, "?? a:3");
    fs::remove_dir_all(&sandbox.project).unwrap();
    until_change(&mut events, " D a:1").await;
    save(&sandbox, "b", TEXT);
    until_change(&mut events, "?? b:1").await;
    sandbox.git(&["init", "-q"]).await;
    commit(&sandbox).await;
    save(&sandbox, "b", THIRD_CHANGED);
    until_change(&mut events, " M b:3").await;
}
