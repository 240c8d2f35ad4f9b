use serde_json::{Value, json};

use super::{Chat, assert_file, edit, last_request};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, until};

fn request(command: &str, runtime: &str, lines: [usize; 2], cursor: Option<usize>) -> Value {
    let code =
        json!({ "type": "code", "path": "a.lua", "range": { "start": lines[0], "end": lines[1] }, "cursor": cursor });
    json!({ "command": command, "prompt": "Do it", "args": { "runtime": runtime }, "context": [code] })
}

/// Gives the run's last event.
async fn answer(sandbox: &Sandbox, request: Value, text: &str) -> Value {
    sandbox.provider.script([Turn::text(text)]);
    let chat = Chat::new(sandbox, "ask").await;
    chat.api.run(&chat.id, request).await.until("run.finished").await
}

#[tokio::test]
async fn the_agent_runtime_edits_without_asking_and_leaves_hunks() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.lua", "one\n");
    let chat = Chat::new(&sandbox, "ask").await;
    sandbox.provider.script([
        Turn::call("edit", edit("a.lua", "one", "1")),
        Turn::call("remove_file", json!({ "path": "a.lua" })),
        Turn::text("Done."),
    ]);
    let outcome = chat.api.run(&chat.id, request("edit", "agent", [1, 1], Some(0))).await.finish().await;
    assert_has(outcome.entries("tool")[1]["text"].as_str().unwrap(), "no tool `remove_file`");
    assert_eq!(chat.hunks("a.lua").await.len(), 1);
    assert_file(&sandbox, "a.lua", "1\n");
}

#[tokio::test]
async fn a_selection_is_replaced_by_the_code_in_the_answer() {
    let sandbox = Sandbox::new().await;
    for (text, expected) in [
        ("  c()\n", "if x then\r\n  c()\r\nend"),
        ("Here it is:\n\n```lua\nc()\n\nd()\n```\n\nEnjoy.", "if x then\r\n  c()\r\n\r\n  d()\r\nend"),
        ("```\n```", "if x then\r\nend"),
    ] {
        sandbox.write("a.lua", "if x then\r\n  a()\r\n  b()\r\nend");
        assert_eq!(answer(&sandbox, request("edit", "completion", [2, 3], None), text).await["result"]["applied"], 1);
        assert_file(&sandbox, "a.lua", expected);
    }
    assert_eq!(
        answer(&sandbox, request("rewrite", "agent", [1, 1], None), " \n").await["error"]["code"],
        "unusable_answer"
    );
    assert_file(&sandbox, "a.lua", "if x then\r\nend");
}

#[tokio::test]
async fn text_is_inserted_at_the_cursor() {
    let sandbox = Sandbox::new().await;
    for (before, line, column, text, expected) in [
        ("é = f()\n", 1, 7, "```lua\n1, 2\n```", "é = f(1, 2)\n"),
        ("do\n  \nend\n", 2, 2, "  a()\n  b()", "do\n  a()\n  b()\nend\n"),
        ("", 1, 0, "first", "first\n"),
    ] {
        sandbox.write("a.lua", before);
        answer(&sandbox, request("insert", "completion", [line, line], Some(column)), text).await;
        assert_file(&sandbox, "a.lua", expected);
    }
    assert_has(last_request(&sandbox), "<CURSOR>");
}

#[tokio::test]
async fn blocks_apply_where_they_match_and_the_rest_are_named() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.lua", "local a = 1\nx()\nx()\nlocal b = 2");
    let block =
        |search, replace| format!("```lua\n<<<<<<< SEARCH\n{search}\n=======\n{replace}\n>>>>>>> REPLACE\n```\n");
    let text = [
        "`a.lua`\n",
        &block("local a = 1", "local a = 10"),
        "And then:\n",
        &block("x()", "y()"),
        &block("gone", "y()"),
        &block("```lua\nlocal b = 2\n```", "```lua\nlocal b = 20\n```"),
        "other.lua\n",
        &block("local a = 10", "wrong"),
    ];
    let finished = answer(&sandbox, request("edit", "completion", [1, 1], Some(0)), &text.concat()).await;
    assert_file(&sandbox, "a.lua", "local a = 10\nx()\nx()\nlocal b = 20");
    let skipped = [
        "Block 2: its text occurs in more than one place.",
        "Block 3: its text is not in the file.",
        "Block 5: it is for another file.",
    ];
    assert_eq!((&finished["result"]["applied"], &finished["result"]["skipped"]), (&json!(2), &json!(skipped)));

    let nothing = answer(&sandbox, request("edit", "completion", [1, 1], Some(0)), "It is fine as it is.").await;
    assert_eq!((&nothing["status"], &nothing["result"]["applied"]), (&json!("completed"), &json!(0)));
    sandbox.configure_more("[commands.edit]\nmax_file_lines = 3");
    let refused = Chat::new(&sandbox, "ask").await.post("runs", request("edit", "completion", [1, 1], Some(0))).await;
    assert_has(refused.problem("too_large"), "max_file_lines");
}

#[tokio::test]
async fn an_answer_follows_its_lines_and_stops_at_an_overlap() {
    for (meanwhile, status, expected) in
        [("mine\na\nb\n", "completed", "mine\na\nB\n"), ("a\nbé\n", "failed", "a\nbé\n")]
    {
        let sandbox = Sandbox::new().await;
        sandbox.write("a.lua", "a\nb\n");
        let (chat, (turn, feed)) = (Chat::new(&sandbox, "ask").await, Turn::live());
        sandbox.provider.script([turn]);
        let events = chat.api.run(&chat.id, request("rewrite", "completion", [2, 2], None)).await;
        until("the request", async || !sandbox.provider.requests().is_empty()).await;
        sandbox.write("a.lua", meanwhile);
        feed.send("B");
        feed.finish();
        assert_eq!(events.finish().await.status, status);
        assert_file(&sandbox, "a.lua", expected);
    }
}

#[tokio::test]
async fn a_doubtful_answer_changes_nothing_and_the_user_reads_why() {
    let sandbox = Sandbox::new().await;
    let before = "a()\nb()\nc()\nd()\n";
    sandbox.write("a.lua", before);
    let rewrite = || request("rewrite", "completion", [1, 4], None);
    let insert = || request("insert", "completion", [1, 1], Some(0));
    let patch = || request("edit", "completion", [1, 1], Some(0));
    for (request, text, reason) in [
        (rewrite(), "I'm sorry, but I can't help with that.", "declined: \"I'm sorry"),
        (rewrite(), "```lua\nx()\n```\nOr else:\n```lua\ny()\n```", "2 code blocks"),
        (rewrite(), "x()\n\nThis calls x instead.", "prose"),
        (rewrite(), "```lua\nA()\n-- ... rest unchanged ...\n```", "instead of 4 existing line(s)"),
        (rewrite(), "1\ta()\n2\tb()\nnew()", "line numbers"),
        (rewrite(), "```diff\n-x()\n+y()\n```", "does not fit"),
        (insert(), "CANNOT: there is no such API", "declined: \"there is no such API\""),
        (insert(), "Which function do you mean?", "prose"),
        (patch(), "I can't do that.", "declined"),
        (patch(), "```lua\nx()\n```", "no edit"),
    ] {
        let error = answer(&sandbox, request, text).await["error"].take();
        assert_eq!(error["code"], "unusable_answer", "{text}");
        assert_has(error["detail"].as_str().unwrap(), reason);
        assert_file(&sandbox, "a.lua", before);
    }
    assert_has(last_request(&sandbox), "CANNOT:");
}

#[tokio::test]
async fn an_answer_in_another_clear_form_lands() {
    let sandbox = Sandbox::new().await;
    let rewrite = || request("rewrite", "completion", [2, 3], None);
    for (request, text, expected) in [
        (rewrite(), "2\t\ta()\n3\t\tB()", "\ta()\n\tB()"),
        (rewrite(), "```lua\nif x then\n  a()\nend\n```\nUsage:\n```lua\nf()\n```", "\tif x then\n\t\ta()\n\tend"),
        (rewrite(), "<<<<<<< SEARCH\nb()\n=======\nB()\n>>>>>>> REPLACE", "\ta()\n\tB()"),
        (request("edit", "completion", [1, 1], Some(0)), "```diff\n@@ -3 +3 @@\n-\tb()\n+\tB()\n```", "\ta()\n\tB()"),
        (request("insert", "completion", [3, 3], Some(1)), "x()\ny();", "\ta()\n\tx()\n\ty();b()"),
    ] {
        sandbox.write("a.lua", "do\n\ta()\n\tb()\nend\n");
        assert_eq!(answer(&sandbox, request, text).await["status"], "completed", "{text}");
        assert_file(&sandbox, "a.lua", &format!("do\n{expected}\nend\n"));
    }
}

#[tokio::test]
async fn a_fence_is_content_in_markdown_but_not_inside_a_code_block() {
    let sandbox = Sandbox::new().await;
    for (line, expected) in [(1, "```sh\nmake\n```\n```sh\nls\n```\n"), (3, "Build.\n```sh\nmake\n```\n")] {
        sandbox.write("a.md", "Build.\n```sh\nls\n```\n");
        let mut request = request("rewrite", "completion", [line, line], None);
        request["context"][0]["path"] = "a.md".into();
        answer(&sandbox, request, "```sh\nmake\n```").await;
        assert_file(&sandbox, "a.md", expected);
    }
}
