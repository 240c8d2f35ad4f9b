//! The options of `grep` and `find`, the files that they find, and images and PDFs in `read`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::daemon::changes::chat::*;
use crate::support::{Sandbox, assert_has, assert_lacks};

/// One pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const PDF: &str = "%PDF-1.4\npaper";

#[tokio::test]
async fn grep_gives_context_ignores_case_and_lists_files() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a", "1\r\nhit\r\nHIT\r\n4\r\n5\r\n6\r\nhit");
    sandbox.write("src/b", "hit\n2\n");
    sandbox.write("c.rst", "");
    sandbox.write("d.py", "");
    let chat = Chat::new(&sandbox, "ask").await;
    for (tool, arguments, expected) in [
        ("grep", json!({ "pattern": "^hit", "path": "a", "ignore_case": true }), "a:2:hit\na:3:HIT\na:7:hit\n"),
        (
            "grep",
            json!({ "pattern": "hit", "context": 1 }),
            "a-1-1\na:2:hit\na-3-HIT\n--\na-6-6\na:7:hit\n--\nsrc/b:1:hit\nsrc/b-2-2\n",
        ),
        (
            "grep",
            json!({ "pattern": "hit", "path": "a", "context": 2 }),
            "a-1-1\na:2:hit\na-3-HIT\na-4-4\na-5-5\na-6-6\na:7:hit\n",
        ),
        ("grep", json!({ "pattern": "hit", "files_only": true, "context": 1 }), "a\nsrc/b\n"),
        ("find", json!({ "pattern": "*", "path": "src" }), "src/b\n"),
        ("find", json!({ "pattern": "src/**/b", "path": "src" }), "src/b\n"),
        ("grep", json!({ "pattern": "hit", "glob": "src/*", "path": "src" }), "src/b:1:hit\n"),
        ("find", json!({ "pattern": "*.py, *.rst" }), "c.rst\nd.py\n"),
        (
            "grep",
            json!({ "pattern": r"hit\|4" }),
            "No matches. In this pattern, \\| matches a literal |. For alternatives, write | alone.\n",
        ),
        ("find", json!({ "pattern": "*", "path": "gone" }), "Error: gone does not exist"),
    ] {
        assert_eq!(chat.call(tool, arguments).await, expected);
    }
}

#[tokio::test]
async fn searches_find_the_files_that_git_finds() {
    let sandbox = Sandbox::new().await;
    sandbox.write("../.gitignore", "*\n");
    sandbox.write("../home/secret/kept.txt", "needle\n");
    sandbox.write(".gitignore", "*.log\nbuild/*\nlinked\n");
    sandbox.write(".ignore", "src\n");
    for path in ["src/a.rs", "src/kept.log", "src/other.log", "build/kept.txt", "build/other.txt", "linked/kept.txt"] {
        sandbox.write(path, "needle\n");
    }
    let chat = Chat::new(&sandbox, "ask").await;
    let search = async |path: &str| {
        let told = chat.call("grep", json!({ "pattern": "needle", "path": path, "files_only": true })).await;
        assert_eq!(chat.call("find", json!({ "pattern": "*.{rs,log,txt}", "path": path })).await, told);
        told
    };
    assert_eq!(search(".").await, "src/a.rs\n");
    sandbox.git(&["add", "-f", "src/a.rs", "src/kept.log", "build/kept.txt", "linked/kept.txt"]).await;
    std::fs::remove_dir_all(sandbox.project.join("linked")).unwrap();
    std::os::unix::fs::symlink("../home/secret", sandbox.project.join("linked")).unwrap();
    assert_eq!(search(".").await, "build/kept.txt\nsrc/a.rs\nsrc/kept.log\n");
    assert_eq!(search("src").await, "src/a.rs\nsrc/kept.log\n");

    std::fs::remove_dir_all(sandbox.project.join(".git")).unwrap();
    assert_eq!(search(".").await, "src/a.rs\n");
    assert_eq!(search("src").await, "src/a.rs\n");
}

#[tokio::test]
async fn a_search_inside_an_ignored_folder_finds_its_files() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".gitignore", "vendor/**\n");
    sandbox.write("vendor/lib/a.rs", "needle\n");
    let chat = Chat::new(&sandbox, "ask").await;
    assert_eq!(chat.call("grep", json!({ "pattern": "needle" })).await, "No matches.\n");
    assert_eq!(
        chat.call("grep", json!({ "pattern": "needle", "path": "vendor/lib" })).await,
        "vendor/lib/a.rs:1:needle\n"
    );
}

#[tokio::test]
async fn read_shows_images_and_pdfs_in_every_format_that_takes_them() {
    let sandbox = Sandbox::new().await;
    sandbox.write("shot", BASE64_STANDARD.decode(PNG).unwrap());
    sandbox.write("paper.pdf", PDF);
    let formats = [
        ("openai-chat", "/v1"),
        ("openai-responses", "/v1"),
        ("anthropic", "/v1"),
        ("gemini", "/v1beta"),
        ("ollama", ""),
    ];
    for (api, path) in formats {
        let url = sandbox.provider.url();
        sandbox.configure(&format!("model = 'own/x'\n[providers.own]\napi = '{api}'\nbase_url = '{url}{path}'"));
        let calls = [("read", json!({ "path": "shot" })), ("read", json!({ "path": "paper.pdf" }))];
        let told = Chat::new(&sandbox, "ask").await.calls(&calls).await;
        let request = sandbox.provider.requests().pop().unwrap().body.to_string();
        assert_eq!(told[0], "shot is an image of 70 bytes.");
        assert!(request.contains(PNG), "{api}: {request}");
        match api {
            "ollama" => assert_has(&told[1], "paper.pdf is a PDF, which this model (own/x) cannot read."),
            _ => assert!(request.contains(&BASE64_STANDARD.encode(PDF)), "{api}: {request}"),
        }
    }
}

#[tokio::test]
async fn read_says_when_the_model_takes_no_images() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[models.'local/test']\nimages = false");
    sandbox.write("shot.png", BASE64_STANDARD.decode(PNG).unwrap());
    let told = Chat::new(&sandbox, "ask").await.call("read", json!({ "path": "shot.png" })).await;
    assert_eq!(told, "Error: shot.png is an image, which this model (local/test) cannot read.");
    assert_lacks(last_request(&sandbox), PNG);
}
