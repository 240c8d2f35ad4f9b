//! What gets reviewed, and what is left out.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::*;
use crate::support::{BINARY, assert_has, assert_lacks};

#[tokio::test]
async fn the_working_tree_has_its_untracked_files_and_each_file_left_out_is_named() {
    let sandbox = with_fault().await;
    sandbox.git(&["config", "diff.external", "false"]).await;
    sandbox.git(&["config", "color.ui", "always"]).await;
    sandbox.write(ODD, "\u{feff}first\r\nsecond\r\n");
    sandbox.write(".env", "KEY=hunter2\n");
    sandbox.write("logo.png", b"\x89PNG\0");
    sandbox.write("Cargo.lock", "pinned\n");
    symlink(".env", sandbox.project.join("link")).unwrap();
    let before = contents(&sandbox.project);
    let looking = Turn::call("search_version", json!({ "text": "e" }))
        .and_call("search_version", json!({ "text": "KEY=" }))
        .and_call("read_version", json!({ "path": ".env" }))
        .and_call("read_version", json!({ "path": "link" }))
        .and_call("read_version", json!({ "path": ".git/config" }))
        .and_call("read_version", json!({ "path": "../state/config.toml" }));
    let turns = [looking, submitting(&[finding(ODD, 1, "second", "note", "Odd")])];
    let review = review_json(&sandbox, &["--lens", "mind the signs"], turns).await;

    assert_eq!(review["reviewed"], json!(["cart.lua", ODD]));
    assert_eq!(column(&review["left_out"], "file"), json!([".env", "Cargo.lock", "link", "logo.png"]));
    assert_eq!(column(&review["findings"], "line"), json!([2]));
    for part in [r"\t4\t+    sum = sum - item.price", r"\t1\t+first\n", "mind the signs", r"cart.lua:6\t  return sum"] {
        assert_has(sent(&sandbox), part);
    }
    for part in ["hunter2", "base_url", "repositoryformatversion"] {
        assert_lacks(sent(&sandbox), part);
    }
    assert!(contents(&sandbox.project) == before);
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_name_that_is_not_text_and_a_file_that_a_rule_hides_are_left_out() {
    use std::os::unix::ffi::OsStrExt;

    let sandbox = with_fault().await;
    sandbox.configure_more("[permission.deny.read.arguments]\npath = ['cart']");
    sandbox.write(std::ffi::OsStr::from_bytes(b"caf\xe9.txt"), "text\n");
    let reasons = column(&review_json(&sandbox, &[], []).await["left_out"], "reason");
    assert_eq!(reasons, json!(["it may not be read", "its name is not UTF-8"]));
}

#[tokio::test]
async fn an_empty_diff_calls_no_model_and_bad_input_is_named() {
    let sandbox = Sandbox::new().await;
    for arguments in [&[][..], &["--staged"]] {
        let output = review(&sandbox, arguments, []).await;
        assert_eq!(output.code, Some(0), "{output:?}");
        assert_has(output.stdout, "Nothing to review");
    }
    sandbox.write("cart.lua", CART);
    commit(&sandbox).await;
    for (arguments, message) in [
        (&["nowhere"][..], "Unknown ref `nowhere`"),
        (&["HEAD...nowhere"], "Unknown ref `nowhere`"),
        (&["HEAD..HEAD", "HEAD"], "has its own end"),
        (&["--fix", "no/such"], "no finding `no/such`"),
    ] {
        let output = review(&sandbox, arguments, []).await;
        assert_eq!((output.code, &*output.stdout), (Some(2), ""), "{output:?}");
        assert_has(output.stderr, message);
    }
    fs::remove_dir_all(sandbox.project.join(".git")).unwrap();
    assert_has(review(&sandbox, &[], []).await.stderr, "is not a git repository");
    assert!(sandbox.provider.requests().is_empty());
}

#[tokio::test]
async fn staged_changes_are_reviewed_as_they_are_in_the_index() {
    let sandbox = with_fault().await;
    sandbox.git(&["add", "cart.lua"]).await;
    sandbox.git(&["mv", "cart.lua", "笔记.lua"]).await;
    sandbox.git(&["update-index", "--split-index"]).await;
    sandbox.write("笔记.lua", format!("-- unstaged\n{}", read(&sandbox, "笔记.lua")));
    let before = contents(&sandbox.project);
    let looking = Turn::call("read_version", json!({ "path": "笔记.lua" }));
    let turns = [looking, submitting(&[finding("笔记.lua", 4, FAULTY, "error", "Sign")])];
    let review = review_json(&sandbox, &["--staged"], turns).await;
    assert_eq!((&review["findings"][0]["line"], &review["findings"][0]["current_line"]), (&json!(4), &json!(5)));
    assert_has(sent(&sandbox), "笔记.lua (was cart.lua)");
    assert_lacks(sent(&sandbox), "unstaged");
    assert!(contents(&sandbox.project) == before);
}

#[tokio::test]
async fn a_hook_stops_a_commit_of_all_that_has_an_error() {
    let sandbox = with_fault().await;
    script(&sandbox.project.join(".git/hooks/pre-commit"), "exec vantage review --staged");
    sandbox.provider.script([submitting(&[wrong_sign()])]);
    let commit = ["-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-am", "Fault"];
    let output = Output::of(sandbox.command("git").args(commit)).await;
    assert_eq!(output.code, Some(1), "{output:?}");
    assert_has(output.stderr, "cart.lua:4: error: Wrong sign");
}

#[tokio::test]
async fn a_branch_is_reviewed_from_its_merge_base_in_a_linked_worktree_too() {
    let sandbox = with_fault().await;
    sandbox.git(&["switch", "-qc", "topic"]).await;
    commit(&sandbox).await;
    sandbox.git(&["switch", "-q", "main"]).await;
    sandbox.write("later.txt", "on main\n");
    commit(&sandbox).await;
    for (arguments, files) in [
        (&["main...topic"][..], json!(["cart.lua"])),
        (&["main..topic"], json!(["cart.lua", "later.txt"])),
        (&["topic", "main"], json!(["cart.lua", "later.txt"])),
        (&["topic...", "WORKTREE"], json!(["later.txt"])),
    ] {
        assert_eq!(review_json(&sandbox, arguments, [submitting(&[])]).await["reviewed"], files, "{arguments:?}");
    }

    let (linked, alias) = (sandbox.home.join("linked"), sandbox.home.join("alias"));
    sandbox.git(&["worktree", "add", "-q", linked.to_str().unwrap(), "topic"]).await;
    symlink(&linked, &alias).unwrap();
    sandbox.provider.script([submitting(&[wrong_sign()])]);
    let output = Output::of(sandbox.command(BINARY).args(["review", "main...", "--staged"]).current_dir(alias)).await;
    assert_has(output.stdout, "1 error in 1 file of main (merge base) → the staged changes.");
}

#[tokio::test]
async fn a_pull_request_is_fetched_beside_the_repository() {
    let sandbox = with_fault().await;
    let upstream = sandbox.home.join("upstream");
    let upstream = upstream.to_str().unwrap();
    sandbox.git(&["clone", "-q", "--no-hardlinks", ".", upstream]).await;
    fs::rename(sandbox.project.join("cart.lua"), format!("{upstream}/cart.lua")).unwrap();
    sandbox.write("cart.lua", CART);
    sandbox.git(&["-C", upstream, "commit", "-qam", "Fault"]).await;
    let (base, head) = (["rev-parse", "HEAD"], ["-C", upstream, "rev-parse", "HEAD"]);
    let view = json!({ "number": 7, "url": format!("{upstream}/pull/7"), "baseRefName": "main",
                       "baseRefOid": hash(&sandbox, &base).await, "headRefOid": hash(&sandbox, &head).await });
    let gh =
        format!("[ \"$GH_TOKEN $6\" = 'mine 7' ] || {{ echo \"no pull request $6\" >&2; exit 1; }}\necho '{view}'");
    script(&sandbox.home.join("bin/gh"), &gh);
    sandbox.daemon().await;
    let before = contents(&sandbox.project);
    let path = format!("{}/bin:{}", sandbox.home.display(), std::env::var("PATH").unwrap());
    let review = async |name| {
        Output::of(sandbox.command(BINARY).args(["review", "--pr", name]).env("PATH", &path).env("GH_TOKEN", "mine"))
            .await
    };

    assert_has(review("8").await.stderr, "gh says: no pull request 8");
    sandbox.provider.script([Turn::call("search_version", json!({ "text": "sum -" })), submitting(&[wrong_sign()])]);
    let output = review("#7").await;
    assert_eq!(output.code, Some(1), "{output:?}");
    assert_has(output.stdout, "1 error in 1 file of main (merge base) → pull request #7.");
    assert_has(sent(&sandbox), r"cart.lua:4\t    sum = sum - item.price");
    let latest = review_json(&sandbox, &["--last"], []).await;
    assert_eq!(latest["findings"][0]["current_line"], Value::Null);
    let fix = super::review(&sandbox, &["--fix", latest["findings"][0]["id"].as_str().unwrap()], []).await;
    assert_has(fix.stderr, "cart.lua differs from what was reviewed");
    assert!(contents(&sandbox.project) == before);
}

#[tokio::test]
async fn a_lone_base_a_commit_and_paths_choose_only_the_users_own_work() {
    let sandbox = with_fault().await;
    sandbox.git(&["switch", "-qc", "topic"]).await;
    commit(&sandbox).await;
    sandbox.git(&["switch", "-q", "main"]).await;
    sandbox.write("teammate.txt", "on main\n");
    commit(&sandbox).await;
    sandbox.git(&["switch", "-q", "topic"]).await;
    sandbox.write("docs/new.txt", "untracked\n");
    for (arguments, files) in [
        (&["main"][..], json!(["cart.lua", "docs/new.txt"])),
        (&["main", "--staged"], json!(["cart.lua"])),
        (&["main", "WORKTREE"], json!(["cart.lua", "teammate.txt", "docs/new.txt"])),
        (&["--commit", "main"], json!(["teammate.txt"])),
        (&["--commit", "main~"], json!(["cart.lua"])),
        (&["main", "--path", "docs/"], json!(["docs/new.txt"])),
    ] {
        assert_eq!(review_json(&sandbox, arguments, [submitting(&[])]).await["reviewed"], files, "{arguments:?}");
    }
    sandbox.provider.script([submitting(&[])]);
    let mut from_folder = sandbox.command(BINARY);
    from_folder.args(["review", "main", "--", "../cart.lua"]).current_dir(sandbox.project.join("docs"));
    assert_has(Output::of(&mut from_folder).await.stdout, "No findings in 1 file of main (merge base)");
    assert_lacks(sent(&sandbox), "+untracked");
    assert_has(review(&sandbox, &["--path", "nowhere"], []).await.stderr, "there is no nowhere");
    assert_has(review(&sandbox, &["--path", "../home"], []).await.stderr, "not a file inside the repository");
}

#[tokio::test]
async fn private_keys_and_ignored_files_stay_out_whatever_their_names() {
    let sandbox = Sandbox::new().await;
    let key = format!("-----BEGIN {} PRIVATE KEY-----\nhunter2\n", "OPENSSH");
    sandbox.write("kept", &key);
    sandbox.write("emptied", &key);
    sandbox.write(".gitignore", "local.yml\n");
    commit(&sandbox).await;
    sandbox.write("emptied", "gone\n");
    sandbox.write("deploy", key.replace('2', "22"));
    sandbox.write("local.yml", "password: hunter2\n");
    sandbox.write("cart.lua", CART);
    symlink("local.yml", sandbox.project.join("alias")).unwrap();
    for arguments in [&[][..], &["--staged"]] {
        let reading = |turn: Turn, path| turn.and_call("read_version", json!({ "path": path }));
        let search = Turn::call("search_version", json!({ "text": "hunter" }));
        let looking = ["kept", "deploy", "local.yml", "alias", ".gitignore"].into_iter().fold(search, reading);
        let review = review_json(&sandbox, arguments, [looking, submitting(&[])]).await;
        assert_eq!(review["reviewed"], json!(["cart.lua"]));
        assert_eq!(review["left_out"].to_string().matches("it holds a private key").count(), 2);
        assert_lacks(sent(&sandbox), "hunter2");
        assert_has(sent(&sandbox), r"1\tlocal.yml");
        sandbox.git(&["add", "--all"]).await;
    }
}

#[tokio::test]
async fn an_attribute_does_not_exempt_a_text_file() {
    let sandbox = with_fault().await;
    sandbox.write(".gitattributes", "* -diff\n");
    sandbox.write("logo.png", b"\x89PNG\0");
    sandbox.git(&["add", "--all"]).await;
    for arguments in [&[][..], &["--staged"]] {
        let review = review_json(&sandbox, arguments, [submitting(&[wrong_sign()])]).await;
        assert_eq!(review["left_out"], json!([{ "file": "logo.png", "reason": "it is binary" }]));
        assert_has(sent(&sandbox), FAULTY);
    }
}

#[tokio::test]
async fn staged_changes_in_conflict_are_refused_with_the_remedy() {
    let sandbox = with_fault().await;
    sandbox.git(&["stash", "-q"]).await;
    sandbox.write("cart.lua", CART.replace("sum + ", "sum * "));
    commit(&sandbox).await;
    Output::of(sandbox.command("git").args(["stash", "pop"])).await;
    let output = review(&sandbox, &["--staged"], []).await;
    assert_eq!(output.code, Some(2));
    assert_has(output.stderr, "files are in conflict. Resolve them");
}
