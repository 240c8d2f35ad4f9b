//! Single cases: ignore rules, git's conversions, limits, waiting and recovery.

use std::fs;
use std::io::Write;
use std::path::Path;

use futures::FutureExt;

use super::{CLASSES, Project, Tree, take_all};
use crate::Image;
use crate::git::{Repository, is_checkout_of};

/// Each change is `PATH: BEFORE > AFTER`. An absent file is `-`, and a file without a copy is `?`.
async fn described(tree: &Tree) -> Vec<String> {
    let text = |image: Result<Option<Image>, String>| match image {
        Ok(Some(image)) => String::from_utf8_lossy(&image.bytes).trim_end_matches('\n').to_owned(),
        Ok(None) => "-".into(),
        Err(_) => "?".into(),
    };
    let changes = take_all(tree).await.into_iter();
    changes.map(|(path, it)| format!("{}: {} > {}", path.display(), text(it.before), text(it.after))).collect()
}

async fn check(setup: &str, command: &str, expected: &[&str]) {
    for is_watched in [true, false] {
        let project = Project::new(setup);
        let tree = project.open(is_watched).await;
        project.run(command);
        assert_eq!(described(&tree).await, expected, "{command}");
    }
}

#[tokio::test]
async fn a_change_of_the_rules_creates_and_deletes_nothing() {
    let setup = "mkdir out; echo 1 > out/a; echo 1 > out.log; echo 'out*' > .gitignore";
    let command = "echo 2 | tee out/a out.log; rm .gitignore";
    check(setup, command, &[".gitignore: out* > -", "out/a: ? > 2", "out.log: ? > 2"]).await;
    check("mkdir out; echo 1 | tee out/a out.log", "echo 'out*' > .gitignore", &[".gitignore: - > out*"]).await;
    let setup = "git init -q; echo a > .git/info/exclude; echo 1 > a";
    check(setup, "echo 2 > a; rm .git/info/exclude", &["a: ? > 2"]).await;
}

#[tokio::test]
async fn tracked_files_are_covered_although_ignored() {
    let setup = "git init -q; mkdir out; echo 1 | tee out/a out/b; commit; echo out > .gitignore";
    check(setup, "echo 2 | tee out/a out/new; git rm -q out/b", &["out/a: 1 > 2", "out/b: 1 > -"]).await;
    let setup = "git init -q; echo 1 > a; commit";
    check(setup, "echo a > .gitignore; echo 2 > a", &[".gitignore: - > a", "a: 1 > 2"]).await;
}

#[tokio::test]
async fn a_file_that_is_changed_and_ignored_at_once_has_its_change() {
    let command = "printf 'a\\nb\\nd' > .gitignore; echo 22 | tee a d/a";
    check("mkdir d; echo 1 | tee a b d/a d/b", command, &[".gitignore: - > a\nb\nd", "a: 1 > 22", "d/a: 1 > 22"]).await;
}

#[tokio::test]
async fn secrets_and_touches_are_no_changes() {
    check("git init -q; echo 1 | tee a .env; commit", "touch a .vantage-1; echo 2 > .env; mkfifo pipe", &[]).await;
}

#[tokio::test]
async fn the_earlier_content_is_exact_whatever_git_stores() {
    let setup = r"git init -q; git config filter.swap.clean 'tr 1 9'
        printf 'crlf text\nswapped filter=swap\n' > .gitattributes
        printf '1\r\n' > crlf; echo 1 | tee swapped assumed; commit
        git update-index --assume-unchanged assumed; echo 3 > assumed";
    check(setup, "echo 2 | tee crlf swapped assumed", &["assumed: 3 > 2", "crlf: 1\r > 2", "swapped: 1 > 2"]).await;
}

#[tokio::test]
async fn removed_submodules_and_nested_repositories_have_their_content() {
    let setup = "git init -q; git init -q nested; (cd nested; echo 1 > a; commit)
        git submodule -q add ./nested sub; (cd sub; echo 2 > a; commit)";
    check(setup, "rm -rf nested sub", &["nested/a: 1 > -", "sub/a: 2 > -"]).await;
}

#[tokio::test]
async fn a_large_file_has_no_copy() {
    let setup = "dd if=/dev/null of=large bs=1 seek=17000000";
    check(setup, "echo 1 > large", &["large: ? > 1"]).await;
}

#[tokio::test]
async fn clean_files_are_not_copied() {
    let project = Project::new("git init -q; echo 1 > clean; commit; echo 123 > untracked");
    let tree = project.open(true).await;
    assert_eq!(tree.state().lock().known.copied_bytes(), 4);
    project.run("for name in $(seq 300); do echo 1 > $name; done; commit");
    tree.forget_changes().await;
    assert_eq!(tree.state().lock().known.copied_bytes(), 4);
}

#[tokio::test]
async fn lost_notifications_lose_no_change() {
    let project = Project::new("mkdir folder; echo 1 > folder/a");
    let tree = project.open(true).await;
    // The kernel merges equal notifications that follow each other, so two files take turns.
    let mut files = [".vantage-1", ".vantage-2"].map(|name| fs::File::create(project.root.join(name)).unwrap());
    for count in 0..20_000 {
        files[count % 2].write_all(b"1").unwrap();
    }
    project.run("echo 2 > folder/a");
    assert_eq!(described(&tree).await, ["folder/a: 1 > 2"]);
}

#[tokio::test]
async fn waiting_ends_at_a_change() {
    let project = Project::new("");
    let tree = project.open(true).await;
    assert!(tree.wait_for_change().now_or_never().is_none());
    tokio::join!(tree.wait_for_change(), async {
        tree.changed_paths().await;
        project.run("echo 1 > a");
    });
    tree.wait_for_change().await;
}

#[tokio::test]
async fn a_labelled_tree_is_recovered_after_compaction() {
    let project = Project::new("git init -q; echo 1 | tee clean gone; commit; echo 1 > untracked");
    let tree = project.open(true).await;
    for byte in 0..12 {
        fs::write(project.root.join("large"), vec![byte; 1 << 20]).unwrap();
        tree.forget_changes().await;
    }
    assert!(tree.folder.log().metadata().unwrap().len() < 9 << 20);
    tree.set_label(Some("label".into()));
    project.run("echo 2 | tee clean untracked new; rm gone");
    std::mem::forget(tree);
    let (root, label, tree) = Tree::recover(&project.folder(), CLASSES).await.unwrap();
    assert_eq!((&root, &*label), (&project.root, "label"));
    assert_eq!(described(&tree).await, ["clean: 1 > 2", "gone: 1 > -", "new: - > 2", "untracked: 1 > 2"]);
    tree.set_label(None);
    std::mem::forget(tree);
    assert!(Tree::recover(&project.folder(), CLASSES).await.is_none());
    assert!(!project.folder().exists());
}

#[tokio::test]
async fn a_change_that_was_taken_is_recovered_until_it_is_confirmed() {
    let project = Project::new("echo 1 | tee stored lost gone");
    let tree = project.open(true).await;
    tree.set_label(Some("label".into()));
    project.run("echo 2 | tee stored lost; rm gone");
    assert_eq!(described(&tree).await.len(), 3);
    tree.confirm(&project.root.join("stored")).await;
    std::mem::forget(tree);
    let (_, _, tree) = Tree::recover(&project.folder(), CLASSES).await.unwrap();
    assert_eq!(described(&tree).await, ["gone: 1 > -", "lost: 1 > 2"]);
}

#[tokio::test]
async fn the_data_folder_is_not_covered() {
    let project = Project::new("");
    let tree = Tree::open(&project.root, &project.root.join("data/trees/one"), CLASSES).await.unwrap();
    let covers = |path: &str| tree.covers(&project.root.join(Path::new(path)));
    assert_eq!(["a", "data/database", ".git/config", ".env", "../a"].map(covers), [true, false, false, false, false]);
}

#[tokio::test]
async fn a_repository_reports_moves_stashes_and_files() {
    let project = Project::new("git init -q; echo 1 > 'a\nb'; commit");
    let file = project.root.join("a\nb");
    let repository = Repository::containing(&project.root.join("no/such")).unwrap();
    let position = repository.log_position();
    project.run("echo 22 > 'a\nb'; commit; git reset -q --hard HEAD^; echo 3 > new; git stash -qu");
    let moves = repository.moves_since(position).await;
    assert_eq!(moves.iter().map(|it| it.is_commit).collect::<Vec<_>>(), [true, false]);
    assert_eq!(repository.moves_since(position + 1).await, []);
    let revisions = ["HEAD".into(), moves[0].to.clone(), "unknown".into()];
    assert_eq!(repository.files(&revisions, &file).await, [Some(b"1\n".into()), Some(b"22\n".into()), None]);
    let revisions = ["HEAD".into(), format!("{}^3", repository.stashes().await[0])];
    assert_eq!(repository.files(&revisions, &project.root.join("new")).await, [None, Some(b"3\n".into())]);
    assert!(is_checkout_of(b"1\n", b"1\r\n") && !is_checkout_of(b"1", b"1\r"));
}
