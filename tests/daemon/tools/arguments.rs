//! Calls that use other agents' names, or values of the wrong type.

use serde_json::{Value, json};

use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has};

#[tokio::test]
async fn a_call_that_means_one_thing_runs_as_meant() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['.*']");
    sandbox.write("src/a.rs", "one\nTwo\nthree\n");
    sandbox.write("src/b.py", "two(\n");
    let cases = [
        ("read", json!({ "path": "src/a.rs", "offset": "3", "limit": null }), "3\tthree\n"),
        ("Read", json!({ "file_path": "src/a.rs", "offset": 3.0, "limit": "" }), "3\tthree\n"),
        ("read_file", json!({ "filePath": "src/a.rs", "start_line": 3, "end_line": 3 }), "3\tthree\n"),
        ("grep", json!({ "pattern": "two$", "-i": "true", "-n": true }), "src/a.rs:2:Two\n"),
        (
            "Grep",
            json!({ "pattern": "three", "-B": 1, "output_mode": "content" }),
            "src/a.rs-2-Two\nsrc/a.rs:3:three\n",
        ),
        ("grep", json!({ "pattern": "o", "type": "py", "output_mode": "files_with_matches" }), "src/b.py\n"),
        (
            "grep_search",
            json!({ "pattern": "TWO(", "fixed_strings": true, "case_sensitive": false }),
            "src/b.py:1:two(\n",
        ),
        ("Glob", json!({ "pattern": "*.py", "dir_path": "src" }), "src/b.py\n"),
        ("bash", json!({ "command": "ls", "workdir": "src", "description": "List" }), "a.rs\nb.py\n"),
        ("functions.exec_command", json!({ "cmd": "ls", "yield_time_ms": 1000 }), "src\n"),
        ("shell", json!({ "command": ["bash", "-lc", "echo 1 | tr 1 2"] }), "2\n"),
        ("shell", json!({ "command": ["echo", "a  b", "$HOME; x"] }), "a  b $HOME; x\n"),
        (
            "bash",
            json!({ "command": "sleep 60", "timeout_ms": 50 }),
            "Error: it was killed at its time limit of 0.05 s.\n",
        ),
        ("Bash", json!({ "command": "sleep 60", "timeout": 1000 }), "Error: it was killed at its time limit of 1 s.\n"),
        ("write", json!({ "path": "c.json", "content": { "a": [1] } }), "Created c.json."),
        (
            "edit",
            json!({ "file_path": "c.json", "old_string": 1, "new_string": "2", "replace_all": "False" }),
            "Changed c.json.",
        ),
        ("edit", json!({ "path": "c.json", "edits": r#"[{"oldText": "a", "newText": "b"}]"# }), "Changed c.json."),
        (
            "TodoWrite",
            json!({ "todos": [{ "content": "A", "status": "completed", "activeForm": "B" }] }),
            "Saved: 1 of 1 done.",
        ),
    ];
    let chat = Chat::new(&sandbox, "edits").await;
    for (tool, arguments, expected) in cases {
        assert_eq!(chat.call(tool, arguments.clone()).await, expected, "{tool} {arguments}");
    }
    assert_file(&sandbox, "c.json", "{\n  \"b\": [\n    2\n  ]\n}\n");
}

#[tokio::test]
async fn any_other_call_is_told_how_to_fix_it() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "one\n");
    let chat = Chat::new(&sandbox, "edits").await;
    for (tool, arguments, expected) in [
        (
            "read",
            json!({ "path": "a.txt", "lines": 3 }),
            "unknown argument `lines`. Arguments of read: path, offset?, limit?",
        ),
        ("read", json!({}), "missing field `path`. Arguments of read: path,"),
        ("read", json!({ "path": "a.txt", "offset": "four" }), "`offset`: invalid type"),
        ("read", json!({ "path": "a.txt", "file_path": "b.txt" }), "`path` and `file_path` both set `path`"),
        ("grep", json!({ "pattern": "o", "multiline": true }), "this value of `multiline` is not supported"),
        ("grep", json!({ "pattern": "o", "-v": true }), "unknown argument `-v`"),
        ("edit", json!({ "path": "a.txt", "edits": [{ "old": "one" }] }), "an item of `edits`: old_text, new_text"),
        ("edit", json!({ "path": "a.txt", "old_text": "one" }), "`new_text` is missing"),
        ("write", json!({ "path": "b.txt", "content": ["one", "two"] }), "expected a string"),
        ("write", json!({ "path": "b.txt", "content": null }), "missing field `content`"),
    ] {
        assert_has(chat.call(tool, arguments).await, expected);
    }
    assert_eq!(content(&sandbox, "b.txt"), None);
    assert_file(&sandbox, "a.txt", "one\n");
}

#[tokio::test]
async fn no_alias_gets_round_a_rule_or_reaches_a_tool_that_the_run_lacks() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(
        "[permission.deny.edit.arguments]
        new_text = ['unsafe']
        [permission.allow.bash.arguments]
        command = ['.*']
        [permission.deny.bash.arguments]
        command = ['^touch']
        [permission.ask.bash.arguments]
        background = ['true']",
    );
    sandbox.write("a.rs", "one two\n");
    let chat = Chat::new(&sandbox, "auto").await;
    let edits = json!([{ "oldText": "one", "newText": "1" }, { "oldText": "two", "newText": "unsafe" }]);
    for (tool, arguments) in [
        ("Edit", json!({ "file_path": "a.rs", "old_string": "one", "new_string": "unsafe" })),
        ("MultiEdit", json!({ "file_path": "a.rs", "edits": edits.to_string() })),
        ("Bash", json!({ "cmd": "touch made" })),
        ("shell", json!({ "command": ["touch", "made"] })),
    ] {
        assert_has(chat.call(tool, arguments).await, "permission.deny.");
    }
    let (approval, _) = chat.asked("Bash", json!({ "command": "true", "run_in_background": "True" }), deny()).await;
    assert_eq!(approval["tool"], "bash");

    let calls = Turn::call("Write", json!({ "file_path": "made", "content": "" }))
        .and_call("apply_patch", json!({ "input": "*** Add File: made\n+x\n*** End Patch" }))
        .and_call("Read", json!({ "file_path": "a.rs" }));
    sandbox.provider.script([calls, Turn::text("Done.")]);
    let outcome = chat.api.run(&chat.id, json!({ "command": "question", "prompt": "Why?" })).await.finish().await;
    let results = outcome.entries("tool");
    results[..2].iter().for_each(|result| assert_has(result["text"].as_str().unwrap(), "There is no tool"));
    assert_eq!([&results[2]["name"], &results[2]["text"]], ["read", "1\tone two\n"]);
    assert_eq!(content(&sandbox, "made"), None);
}

#[tokio::test]
async fn a_users_tool_keeps_its_arguments_apart_from_their_types() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(
        "[tools.echo]
        description = 'Echo'
        command = ['cat']
        read_only = true
        [tools.echo.parameters]
        type = 'object'
        [tools.echo.parameters.properties]
        count = { type = 'integer' }
        code = { type = 'string' }
        either = { type = ['string', 'integer'] }
        flags = { type = 'array', items = { type = 'boolean' } }
        unset = { type = 'string' }
        cleared = { anyOf = [{ type = 'string' }, { type = 'null' }] }",
    );
    let given = json!({
        "count": "4", "code": "007", "either": "5", "flags": "[\"true\"]", "unset": null, "cleared": null, "file_path": "6",
    });
    let told = Chat::new(&sandbox, "ask").await.call("echo", given).await;
    assert_eq!(
        serde_json::from_str::<Value>(&told).unwrap(),
        json!({ "count": 4, "code": "007", "either": "5", "flags": [true], "cleared": null, "file_path": "6" })
    );
}
