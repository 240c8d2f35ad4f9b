use serde_json::json;

use super::{call, call_all};
use crate::support::{Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn read_numbers_lines_and_says_how_to_go_on() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "one\ntwo\nthree\nfour");
    sandbox.write("empty.txt", "");
    for (arguments, expected) in [
        (json!({ "path": "a.txt" }), "1\tone\n2\ttwo\n3\tthree\n4\tfour\n"),
        (
            json!({ "path": "a.txt", "offset": 2, "limit": 2 }),
            "2\ttwo\n3\tthree\n[Cut after line 3. For more, read with offset=4.]\n",
        ),
        (json!({ "path": sandbox.project.join("a.txt"), "offset": 4, "limit": null }), "4\tfour\n"),
        (json!({ "path": "a.txt", "offset": 9 }), "[The file ends at line 4.]"),
        (json!({ "path": "empty.txt" }), "[The file is empty.]"),
        (json!({ "path": "b.txt" }), "Error: b.txt does not exist"),
        (json!({ "path": "." }), "Error: . is a folder"),
        (json!({}), "Bad arguments: missing field `path`. Arguments of read: path, offset?, limit?, skip?"),
    ] {
        assert_eq!(call(&sandbox, "read", arguments).await, expected);
    }
}

#[tokio::test]
async fn a_file_reads_and_greps_the_same_however_it_was_saved() {
    let sandbox = Sandbox::new().await;
    let utf16: Vec<u8> = "\u{feff}één\r\ntwo\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in ["één\ntwo\n".into(), "\u{feff}één\r\ntwo".into(), utf16] {
        sandbox.write("a.txt", bytes);
        let results =
            call_all(&sandbox, &[("read", json!({ "path": "a.txt" })), ("grep", json!({ "pattern": "^(één|two)$" }))])
                .await;
        assert_eq!([&results[0]["text"], &results[1]["text"]], ["1\téén\n2\ttwo\n", "a.txt:1:één\na.txt:2:two\n"]);
    }
}

#[tokio::test]
async fn grep_find_and_ls_give_sorted_results_and_heed_gitignore() {
    let sandbox = Sandbox::new().await;
    for path in ["src/b.rs", "src/a.rs", "src/deep/c.lua", ".github/ci.yml", "target/out.rs"] {
        sandbox.write(path, "first\nneedle\n");
    }
    sandbox.write(".gitignore", "target/\n");
    for (tool, arguments, expected) in [
        ("grep", json!({ "pattern": "need+le", "glob": "*.rs" }), "src/a.rs:2:needle\nsrc/b.rs:2:needle\n"),
        ("grep", json!({ "pattern": "(?i)NEEDLE", "path": "src", "glob": "!*.rs" }), "src/deep/c.lua:2:needle\n"),
        ("grep", json!({ "pattern": "first", "path": "target/out.rs" }), "target/out.rs:1:first\n"),
        ("grep", json!({ "pattern": "repositoryformatversion" }), "No matches.\n"),
        ("grep", json!({ "pattern": "x", "path": "gone" }), "Error: gone does not exist"),
        ("find", json!({ "pattern": "*.{yml,lua}" }), ".github/ci.yml\nsrc/deep/c.lua\n"),
        ("find", json!({ "pattern": "./src/*.rs" }), "src/a.rs\nsrc/b.rs\n"),
        ("find", json!({ "pattern": "src/deep" }), "src/deep/c.lua\n"),
        ("ls", json!({}), ".github/\n.gitignore\nsrc/\ntarget/\n"),
        ("ls", json!({ "path": "src" }), "a.rs\nb.rs\ndeep/\n"),
        ("teleport", json!({}), "There is no tool `teleport` here."),
    ] {
        let text = call(&sandbox, tool, arguments).await;
        assert!(
            text == expected || (tool == "teleport" && text.starts_with(expected)),
            "{tool}: {text:?}, not {expected:?}"
        );
    }
    assert_has(call(&sandbox, "grep", json!({ "pattern": "foo(" })).await, "unclosed group");
}

#[tokio::test]
async fn paths_are_values_and_never_patterns_or_options() {
    let sandbox = Sandbox::new().await;
    sandbox.write("app/i/page.ts", "mark decoy");
    for path in ["my notes/a b.lua", "app/[id]/page.ts", "笔记.txt", "-rf", "100%#|x.txt", "a\\b*{c}.txt", "!bang"] {
        sandbox.write(path, format!("mark {path}"));
        let calls = [
            ("read", json!({ "path": path })),
            ("grep", json!({ "pattern": "mark", "path": path })),
            ("grep", json!({ "pattern": "mark", "glob": path })),
            ("find", json!({ "pattern": path })),
        ];
        let texts: Vec<_> = call_all(&sandbox, &calls).await.iter().map(|result| result["text"].clone()).collect();
        let hit = format!("{path}:1:mark {path}\n");
        assert_eq!(texts, [format!("1\tmark {path}\n"), hit.clone(), hit, format!("{path}\n")]);
    }
    assert_eq!(call(&sandbox, "find", json!({ "pattern": "app/[id]/*.ts" })).await, "app/[id]/page.ts\n");
    assert_eq!(call(&sandbox, "ls", json!({ "path": "app/[id]" })).await, "page.ts\n");
}

#[tokio::test]
async fn binary_files_and_huge_lines_are_capped_on_character_boundaries() {
    let sandbox = Sandbox::new().await;
    sandbox.write("image.bin", b"needle\x00\xff");
    sandbox.write("latin1.txt", b"caf\xe9 needle\n");
    sandbox.write("long.txt", format!("{}needle{}\nlast\n", "漢".repeat(1_000_000), "字".repeat(700_000)));
    assert_has(call(&sandbox, "read", json!({ "path": "image.bin" })).await, "binary file of 8 bytes");
    assert_eq!(call(&sandbox, "read", json!({ "path": "latin1.txt" })).await, "1\tcaf\u{fffd} needle\n");

    let start = call(&sandbox, "read", json!({ "path": "long.txt" })).await;
    assert!(start.len() < 51_000);
    assert_lacks(&start, "\u{fffd}");
    assert_has(&start, "read with offset=1 and skip=49998");
    assert!(call(&sandbox, "read", json!({ "path": "long.txt", "skip": 3_000_000 })).await.starts_with("1\tneedle字"));
    assert_eq!(call(&sandbox, "read", json!({ "path": "long.txt", "offset": 2 })).await, "2\tlast\n");

    let hits = call(&sandbox, "grep", json!({ "pattern": "needle", "glob": "{long.txt,*.bin}" })).await;
    assert!(hits.len() < 400 && hits.starts_with("long.txt:1:[from byte "), "{hits}");
    assert_has(&hits, "漢needle字");
}

#[tokio::test]
async fn a_huge_folder_gives_its_first_results_and_says_so() {
    let sandbox = Sandbox::new().await;
    let first = sandbox.write("many/00000.txt", "needle");
    for n in 1..50_000 {
        std::fs::hard_link(&first, first.with_file_name(format!("{n:05}.txt"))).unwrap();
    }
    let calls = [
        ("ls", json!({ "path": "many" })),
        ("find", json!({ "pattern": "*.txt" })),
        ("grep", json!({ "pattern": "needle" })),
    ];
    let results = call_all(&sandbox, &calls).await;
    for (result, ending) in results.iter().zip([
        "00499.txt\n[Cut after the first 500. There are 50000 in all; use find with a pattern for the rest.]\n",
        "many/00499.txt\n[Cut after the first 500. For the rest, narrow the pattern.]\n",
        "many/00099.txt:1:needle\n[Cut after the first 100. For the rest, narrow the pattern, path or glob.]\n",
    ]) {
        assert_has(result["text"].as_str().unwrap(), ending);
    }
}

#[tokio::test]
async fn long_results_and_schemas_reach_the_provider_exactly() {
    let sandbox = Sandbox::new().await;
    sandbox.write("long.txt", "\"quoted\" \\ é漢🙂\t\u{1}\n".repeat(300));
    let results = call_all(
        &sandbox,
        &[("read", json!({ "path": "long.txt" })), ("read", json!({ "path": "long.txt", "offset": 9 }))],
    )
    .await;
    let request = sandbox.provider.requests().pop().unwrap().body;
    for (message, result) in request["messages"].as_array().unwrap()[3..].iter().zip(&results) {
        assert_eq!(message["content"], result["text"]);
    }
    assert_eq!(request["tools"][0]["function"]["parameters"]["required"], json!(["path"]));
}
