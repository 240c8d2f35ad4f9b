use super::{found, get};
use crate::support::{Output, Sandbox, assert_has};

#[tokio::test]
async fn secret_ignored_and_excluded_files_are_left_out() {
    let sandbox = Sandbox::new().await;
    for path in ["open.py", ".env", "id_rsa", "build/a.py", "private/a.py", "denied.py", "../home/diary.py"] {
        sandbox.write(path, "walrus = 1\n");
    }
    sandbox.write(".gitignore", "build\n");
    sandbox.write("binary", "walrus\0");
    std::os::unix::fs::symlink(".env", sandbox.project.join("link.py")).unwrap();
    std::os::unix::fs::symlink("../home", sandbox.project.join("linked")).unwrap();
    let all = ["denied.py:1", "open.py:1", "private/a.py:1"];
    assert_eq!(found(&sandbox, "walrus").await, all);

    sandbox.configure_more("[[privacy]]\nexclude = ['private/']\n[permission.deny.read.arguments]\npath = ['denied']");
    assert_eq!(found(&sandbox, "walrus").await, ["open.py:1"]);
    sandbox.write("private/b.py", "walrus()\n");
    let symbol = get(&sandbox, "symbols", &[("name", "walrus")]).await.json;
    assert_eq!(symbol, serde_json::json!({ "definitions": [{ "path": "open.py", "line": 1 }], "references": [] }));
    sandbox.configure_more("");
    assert_eq!(found(&sandbox, "walrus").await, [&all[..], &["private/b.py:1"]].concat());
}

#[tokio::test]
async fn a_huge_or_minified_file_is_found_only_by_its_name() {
    let sandbox = Sandbox::new().await;
    sandbox.write("huge.py", "walrus = 1\n".repeat(400_000));
    sandbox.write("bundle.js", "function walrus(){};".repeat(5000));
    sandbox.write("nested.js", format!("{}walrus", "(\n".repeat(5000)));
    assert_eq!(found(&sandbox, "walrus").await, ["nested.js:5001"]);
    assert_eq!(found(&sandbox, "huge bundle").await, ["huge.py:1", "bundle.js:1"]);
}

#[tokio::test]
async fn the_home_folder_is_refused() {
    let sandbox = Sandbox::new().await;
    let refused = Output::of(sandbox.command(&sandbox.binary).current_dir(&sandbox.home).args(["search", "a"])).await;
    assert_eq!(refused.code, Some(1));
    assert_has(refused.stderr, "it holds the whole home folder. Use the folder of one project");
}

#[tokio::test]
async fn a_long_line_hides_neither_its_match_nor_its_file() {
    let sandbox = Sandbox::new().await;
    sandbox.write("data.py", format!("def otter(): pass{}DATA = '{}'\n", "\n".repeat(60), "x".repeat(200_000)));
    sandbox
        .write("notes.md", format!("{0}walrus {0}\n{1}\n", "and so on ".repeat(60), "用户登录失败时重试".repeat(10)));
    assert_eq!(found(&sandbox, "otter").await, ["data.py:1"]);
    for word in ["walrus", "登录"] {
        let best = &get(&sandbox, "search", &[("q", word)]).await.json["items"][0];
        assert_has(best["lines"][0].as_str().unwrap(), word);
    }
}
