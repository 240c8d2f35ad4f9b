//! What a shell command changes becomes hunks of its run.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Chat, assert_file, commit_all, content, edit};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_has_all, assert_lacks, until};

/// The mode and the content of every file, link and folder outside `.git`.
fn tree(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with(".git"))
    {
        let metadata = path.symlink_metadata().unwrap();
        let target = fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes());
        found.insert(path.clone(), (metadata.mode(), target.or_else(|_| fs::read(&path)).unwrap_or_default()));
        if metadata.is_dir() {
            found.extend(tree(&path));
        }
    }
    found
}

async fn project_with_every_kind_of_file(in_git: bool) -> Sandbox {
    let sandbox = Sandbox::new().await;
    for name in ["edited.txt", "moved.txt", "src/deep/gone.txt", "run.sh", "becomes-folder"] {
        sandbox.write(name, format!("{name}\r\nsecond line\r\n"));
    }
    sandbox.write("logo.png", b"\x89PNG\0old");
    fs::set_permissions(sandbox.write("private.sh", "key\n"), PermissionsExt::from_mode(0o700)).unwrap();
    symlink("edited.txt", sandbox.project.join("link")).unwrap();
    if in_git {
        commit_all(&sandbox).await;
    } else {
        fs::remove_dir_all(sandbox.project.join(".git")).unwrap();
    }
    sandbox.write("untracked.txt", "mine\n");
    sandbox.write("edited.txt", "edited.txt\nuncommitted\n");
    sandbox
}

const EVERY_KIND_OF_CHANGE: &str = r"
    printf 'EDITED\nuncommitted\n' > edited.txt; mv moved.txt arrived.txt; rm src/deep/gone.txt private.sh untracked.txt
    chmod +x run.sh; printf '\211PNG\0new' > logo.png; ln -sf run.sh link; touch empty.txt
    rm becomes-folder; mkdir -p becomes-folder/inner; echo new > becomes-folder/inner/new.txt";

#[tokio::test]
async fn every_kind_of_change_is_undone_and_redone() {
    for in_git in [true, false] {
        let sandbox = project_with_every_kind_of_file(in_git).await;
        let chat = Chat::with_shell(&sandbox).await;
        let before = tree(&sandbox.project);
        let result = chat.shell(EVERY_KIND_OF_CHANGE).await;
        assert_has_all(
            result,
            &["[Changed: edited.txt, link, logo.png, run.sh]", "[Renamed: moved.txt to arrived.txt]"],
        );
        let after = tree(&sandbox.project);
        let changed = chat.changed_files().await;
        assert_eq!(changed.len(), 12, "{changed:?}");
        assert_eq!(chat.hunks("run.sh").await[0]["summary"], "mode 644 became 755");

        for _ in 0..2 {
            assert_eq!(chat.undo().await["not_reverted"], json!([]));
            assert_eq!(tree(&sandbox.project), before);
            assert_eq!(chat.changed_files().await, [""; 0]);
            assert_eq!(chat.post("redo", json!({})).await.status, 200);
            assert_eq!(tree(&sandbox.project), after);
            assert_eq!(chat.changed_files().await, changed);
        }
    }
}

#[tokio::test]
async fn every_kind_of_change_is_rejected_and_the_reject_taken_back() {
    let sandbox = project_with_every_kind_of_file(true).await;
    let chat = Chat::with_shell(&sandbox).await;
    let files = || tree(&sandbox.project).into_iter().filter(|(path, _)| !path.is_dir()).collect::<Vec<_>>();
    let before = files();
    chat.shell(EVERY_KIND_OF_CHANGE).await;
    let after = files();
    let changed = chat.changed_files().await;
    for path in changed.iter().rev() {
        let rejected = chat.resolve(path, "reject", Value::Null).await;
        assert_eq!(rejected.status, 200, "{path}: {rejected:?}");
    }
    assert_eq!(files(), before);
    for path in &changed {
        let unrejected = chat.resolve(path, "unreject", Value::Null).await;
        assert_eq!(unrejected.status, 200, "{path}: {unrejected:?}");
    }
    assert_eq!((files(), chat.changed_files().await), (after, changed));
}

#[tokio::test]
async fn a_rename_by_command_and_by_edit_goes_back_whole() {
    let sandbox = Sandbox::new().await;
    let paths = ["a.py", "b.py", "c.py"];
    paths.iter().for_each(|path| drop(sandbox.write(path, "total = 1\n")));
    commit_all(&sandbox).await;
    let chat = Chat::with_shell(&sandbox).await;
    chat.calls(&[
        ("bash", chat.script("sed -i.bak s/total/sum/ a.py b.py; rm *.bak")),
        ("edit", edit("c.py", "total", "sum")),
    ])
    .await;
    assert_eq!(chat.changed_files().await, paths);
    chat.undo().await;
    paths.iter().for_each(|path| assert_file(&sandbox, path, "total = 1\n"));
}

#[tokio::test]
async fn rejecting_a_moved_file_brings_the_old_one_back() {
    let sandbox = Sandbox::new().await;
    sandbox.write("old.txt", "one\ntwo\nthree\nfour\n");
    let chat = Chat::with_shell(&sandbox).await;
    chat.shell("mv old.txt new.txt; echo five >> new.txt").await;
    chat.resolve("new.txt", "reject", Value::Null).await;
    assert_eq!(
        [content(&sandbox, "old.txt"), content(&sandbox, "new.txt")],
        [Some("one\ntwo\nthree\nfour\n".into()), None]
    );
}

#[tokio::test]
async fn ignored_and_secret_files_are_not_tracked() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".gitignore", "build/\n*.db\n");
    sandbox.write("local.db", "mine\n");
    sandbox.write(".env", "TOKEN=the-old-secret\n");
    let chat = Chat::with_shell(&sandbox).await;
    chat.shell("mkdir build; echo out > build/out; echo TOKEN=the-new-secret > .env; echo build/ > .gitignore").await;
    assert_eq!(chat.changed_files().await, [".gitignore"]);
    chat.undo().await;
    assert_file(&sandbox, "local.db", "mine\n");
    assert_file(&sandbox, ".env", "TOKEN=the-new-secret\n");
}

#[tokio::test]
async fn undo_keeps_an_ignored_file_that_a_command_moved_to_a_tracked_path() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".gitignore", "*.db\n");
    sandbox.write("local.db", "the only copy\n");
    sandbox.write("a.txt", "tracked\n");
    let chat = Chat::with_shell(&sandbox).await;
    chat.shell("mv local.db data.txt; mv a.txt b.txt; echo new > c.txt").await;
    let undone = chat.undo().await;
    let [message] = &undone["not_reverted"].as_array().unwrap()[..] else { panic!("{undone}") };
    let (_, in_trash) = message.as_str().unwrap().split_once("The file is now ").unwrap();
    assert_eq!(std::fs::read_to_string(in_trash).unwrap(), "the only copy\n");
    assert_eq!(["data.txt", "b.txt", "c.txt"].map(|path| content(&sandbox, path)), [None, None, None]);
    assert_file(&sandbox, "a.txt", "tracked\n");
}

#[tokio::test]
async fn a_checkout_makes_no_hunks_and_a_commit_by_the_model_accepts_none() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "one\n-\nmain\n");
    commit_all(&sandbox).await;
    sandbox.git(&["checkout", "-qb", "other"]).await;
    sandbox.write("a.txt", "one\n-\nother\n");
    sandbox.write("only.txt", "other\n");
    commit_all(&sandbox).await;
    let chat = Chat::with_shell(&sandbox).await;

    assert_eq!(chat.shell("git checkout -q -").await, "No output.");
    assert_has(chat.undo().await["not_reverted"].to_string(), "it moved git's HEAD");
    assert_file(&sandbox, "a.txt", "one\n-\nmain\n");

    chat.shell("git checkout -q other; printf 'ONE\\n-\\nother\\n' > a.txt; git commit -qam Model").await;
    assert_eq!(chat.changed_files().await, ["a.txt"]);
    assert_eq!(Value::from_iter(chat.hunks("a.txt").await.iter().map(|hunk| hunk["old"].clone())), json!([["one"]]));
    let git_files =
        || ["index", "HEAD", "logs/HEAD"].map(|name| fs::read(sandbox.project.join(".git").join(name)).unwrap());
    let before = git_files();
    chat.undo().await;
    assert_file(&sandbox, "a.txt", "one\n-\nother\n");
    assert!(git_files() == before);
}

#[tokio::test]
async fn the_users_uncommitted_work_survives_a_hard_reset() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "one\n");
    commit_all(&sandbox).await;
    sandbox.write("a.txt", "one\nmine\n");
    sandbox.write("notes.txt", "mine\n");
    let chat = Chat::with_shell(&sandbox).await;
    chat.shell("git reset -q --hard; git clean -qfd").await;
    chat.undo().await;
    assert_file(&sandbox, "a.txt", "one\nmine\n");
    assert_file(&sandbox, "notes.txt", "mine\n");
}

/// A script that says that it has started, and then waits until the test lets it go on.
fn waiting(sandbox: &Sandbox) -> String {
    format!("touch {0}/started; while [ ! -e {0}/go ]; do sleep 0.01; done", sandbox.home.display())
}

async fn until_started(sandbox: &Sandbox) {
    until("the command to start", async || sandbox.home.join("started").exists()).await;
}

#[tokio::test]
async fn what_another_conversation_changes_meanwhile_is_not_the_commands() {
    let sandbox = Sandbox::new().await;
    ["ours.txt", "edited.txt", "named.txt"].iter().for_each(|path| drop(sandbox.write(path, "old\n")));
    let ours = Chat::with_shell(&sandbox).await;
    let other = Chat::with_shell(&sandbox).await;
    let events = ours.begin(&[("bash", ours.script(&format!("{}; echo new > ours.txt", waiting(&sandbox))))]).await;
    until_started(&sandbox).await;
    other.edit("edited.txt", "old", "new").await;
    let naming = format!("{} named.txt", other.script("echo new > $1")["command"].as_str().unwrap());
    assert_has(other.call("bash", json!({ "command": naming })).await, "[Changed: named.txt]");
    assert_has(other.shell("echo new > unnamed.txt").await, "by an unknown author: unnamed.txt]");
    sandbox.provider.script([Turn::text("Done.")]);
    sandbox.write(sandbox.home.join("go"), "");
    events.finish().await;

    assert_eq!(ours.undo().await["files"], json!([sandbox.project.join("ours.txt")]));
    ["edited.txt", "named.txt", "unnamed.txt"].iter().for_each(|path| assert_file(&sandbox, path, "new\n"));
}

#[tokio::test]
async fn changes_during_a_job_have_an_unknown_author_and_are_undone_only_on_request() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::with_shell(&sandbox).await;
    let mut job = chat.script(&format!("{}; echo job > late.txt", waiting(&sandbox)));
    job["background"] = true.into();
    chat.call("bash", job).await;
    sandbox.write(sandbox.home.join("go"), "");
    until("the job's file to have a hunk", async || chat.changed_files().await == ["late.txt"]).await;
    assert_eq!(chat.hunks("late.txt").await[0]["author_unknown"], true);

    assert_eq!(chat.undo().await["author_unknown"], json!([sandbox.project.join("late.txt")]));
    assert_file(&sandbox, "late.txt", "job\n");
    chat.post("redo", json!({})).await;
    chat.post("undo", json!({ "author_unknown": true })).await;
    assert_eq!((content(&sandbox, "late.txt"), chat.changed_files().await), (None, Vec::new()));
}

#[tokio::test]
async fn what_a_command_changed_before_a_crash_can_be_taken_back() {
    let sandbox = Sandbox::new().await;
    sandbox.write("notes.txt", "mine\n");
    let chat = Chat::with_shell(&sandbox).await;
    let _events = chat.begin(&[("bash", chat.script(&format!("echo lost > notes.txt; {}", waiting(&sandbox))))]).await;
    until_started(&sandbox).await;
    sandbox.kill_daemon().await;
    let chat = Chat { api: sandbox.daemon().await, ..chat };
    chat.resolve("notes.txt", "reject", Value::Null).await;
    assert_file(&sandbox, "notes.txt", "mine\n");
}

#[tokio::test]
async fn many_files_give_one_summary_and_a_file_with_no_copy_is_named() {
    let sandbox = Sandbox::new().await;
    fs::File::create(sandbox.project.join("huge.bin")).unwrap().set_len(17 << 20).unwrap();
    let chat = Chat::with_shell(&sandbox).await;
    let result = chat.shell("mkdir out; for n in $(seq 100 219); do echo $n > out/$n; done; rm huge.bin").await;
    assert_has_all(&result, &["out/109 and 110 more]", "with no way to undo it: huge.bin"]);
    assert_lacks(result, "out/110");
    assert_has(chat.undo().await["not_reverted"].to_string(), "there is no copy of huge.bin");
    assert!(!sandbox.project.join("out").exists());
}

#[tokio::test]
async fn folders_are_undone_and_redone_with_their_modes() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".gitignore", "*.o\n");
    sandbox.write("private/inner/a.txt", "mine\n");
    for (name, mode) in [("private", 0o700), ("empty", 0o750), ("opened", 0o700), ("kept", 0o755)] {
        fs::create_dir_all(sandbox.project.join(name)).unwrap();
        fs::set_permissions(sandbox.project.join(name), PermissionsExt::from_mode(mode)).unwrap();
    }
    let chat = Chat::with_shell(&sandbox).await;
    let before = tree(&sandbox.project);
    chat.shell("rm -r private empty kept; chmod 777 opened; mkdir -p new/inner kept; echo new > kept/b.txt").await;
    let after = tree(&sandbox.project);
    for _ in 0..2 {
        assert_eq!(chat.undo().await["not_reverted"], json!([]));
        assert_eq!(tree(&sandbox.project), before);
        assert_eq!(chat.post("redo", json!({})).await.status, 200);
        assert_eq!(tree(&sandbox.project), after);
    }

    chat.resolve("private/inner/a.txt", "reject", Value::Null).await;
    assert_eq!(sandbox.project.join("private").metadata().unwrap().mode(), 0o40700);
    sandbox.write("new/mine.o", "mine");
    chat.undo().await;
    assert_file(&sandbox, "new/mine.o", "mine");
    assert!(!sandbox.project.join("new/inner").exists());
}

#[tokio::test]
async fn an_undo_that_a_kill_interrupts_is_finished_and_leaves_nothing_behind() {
    let sandbox = Sandbox::new().await;
    let names: Vec<_> = (100..300).map(|number| format!("private/{number}")).collect();
    names.iter().for_each(|name| drop(sandbox.write(name, name)));
    fs::set_permissions(sandbox.project.join("private"), PermissionsExt::from_mode(0o500)).unwrap();
    let chat = Chat::with_shell(&sandbox).await;
    let before = tree(&sandbox.project);
    chat.shell("chmod u+w private; rm -r private; mkdir new").await;

    let mut undo = sandbox.command("curl");
    undo.arg("--unix-socket").arg(sandbox.socket()).args(["-s", "-o", "/dev/null", "--json", "{}"]);
    let _undo = undo.arg(format!("http://vantage/v1/sessions/{}/undo", chat.id)).spawn().unwrap();
    until("the undo to begin", async || content(&sandbox, &names[0]).is_some()).await;
    sandbox.kill_daemon().await;
    if content(&sandbox, &names[199]).is_none() {
        sandbox.write("private/.vantage-left", &names[199]);
    }
    sandbox.daemon().await;
    assert_eq!(tree(&sandbox.project), before);
    assert_eq!(chat.post("redo", json!({})).await.status, 200);
    assert!(!sandbox.project.join("private").exists());
}

#[tokio::test]
async fn undo_removes_the_folders_that_a_tool_made_and_no_other() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "a\n");
    fs::create_dir(sandbox.project.join("mine")).unwrap();
    let chat = Chat::new(&sandbox, "edits").await;
    let before = tree(&sandbox.project);
    let write = ("write", json!({ "path": "mine/new/deep/b.txt", "content": "b\n" }));
    chat.calls(&[write, ("rename_file", json!({ "path": "a.txt", "new_path": "moved/a.txt" }))]).await;
    let after = tree(&sandbox.project);
    for _ in 0..2 {
        chat.undo().await;
        assert_eq!(tree(&sandbox.project), before);
        assert_eq!(chat.post("redo", json!({})).await.status, 200);
        assert_eq!(tree(&sandbox.project), after);
    }
}

#[tokio::test]
async fn a_folder_that_a_link_has_replaced_comes_back() {
    let sandbox = Sandbox::new().await;
    sandbox.write("old/a.txt", "mine\n");
    let chat = Chat::with_shell(&sandbox).await;
    chat.shell("mv old new; ln -s new old").await;
    assert_ne!(chat.resolve("new/a.txt", "reject", Value::Null).await.status, 200);
    assert_file(&sandbox, "new/a.txt", "mine\n");
    chat.undo().await;
    assert!(!sandbox.project.join("old").is_symlink());
    assert_eq!(["old/a.txt", "new/a.txt"].map(|path| content(&sandbox, path)), [Some("mine\n".into()), None]);
}

#[tokio::test]
async fn an_edit_that_one_command_commits_and_merges_is_pending() {
    for merge in ["git merge -q --no-edit other", "git rebase -q other"] {
        let sandbox = Sandbox::new().await;
        sandbox.write("a.txt", "one\n-\n-\n-\ntwo\n");
        commit_all(&sandbox).await;
        sandbox.git(&["checkout", "-qb", "other"]).await;
        sandbox.write("a.txt", "theirs\n-\n-\n-\ntwo\n");
        commit_all(&sandbox).await;
        sandbox.git(&["checkout", "-q", "-"]).await;
        let chat = Chat::with_shell(&sandbox).await;
        chat.shell(&format!("printf 'one\\n-\\n-\\n-\\nTWO\\n' > a.txt; git commit -qam Model; {merge}")).await;
        assert_eq!(chat.replaced_lines("a.txt").await, json!([["two"]]), "{merge}");
        chat.undo().await;
        assert_file(&sandbox, "a.txt", "theirs\n-\n-\n-\ntwo\n");
    }
}

#[tokio::test]
async fn the_mode_of_the_top_folder_is_undone() {
    let sandbox = Sandbox::new().await;
    let mode = || sandbox.project.metadata().unwrap().mode();
    let before = mode();
    let chat = Chat::with_shell(&sandbox).await;
    chat.shell("chmod 777 .").await;
    assert_eq!(mode(), 0o40777);
    chat.undo().await;
    assert_eq!(mode(), before);
}
