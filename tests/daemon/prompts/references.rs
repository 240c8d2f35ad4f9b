//! `@path` and `/skill` in a prompt.

use serde_json::json;

use super::sent;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn mentions_resolve_to_files_of_the_workspace() {
    let sandbox = Sandbox::new().await;
    for name in ["a.lua", "my notes/a b.lua", "app/[id]/page.ts", "app/i/page.ts", "笔记.txt", "-x%#|.c", "../outside"]
    {
        sandbox.write(name, "");
    }
    let api = sandbox.daemon().await;
    for (text, expected) in [
        ("see @a.lua, then (@./a.lua).", Some("file: \"a.lua\"")),
        ("@my notes/a b.lua lines 3-4", Some("file: \"my notes/a b.lua\"")),
        ("@app/[id]/page.ts?", Some("file: \"app/[id]/page.ts\"")),
        ("x\r\n@笔记.txt\r\n", Some("file: \"笔记.txt\"")),
        ("@-x%#|.c", Some("file: \"-x%#|.c\"")),
        ("in @app/", Some("folder: \"app\"")),
        ("me@a.lua @ a.lua @... @missing @../outside @", None),
    ] {
        let route = format!("/v1/references?workspace={}", sandbox.project.display());
        let reply = api.post(&route, json!({ "text": text })).await.json;
        let listed: Vec<_> = reply["text"].as_str().unwrap().split("\n- ").skip(1).collect();
        assert_eq!(listed, Vec::from_iter(expected), "{text}");
    }
}

#[tokio::test]
async fn a_question_is_told_names_but_no_contents_and_no_secret() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.lua", "FILE TEXT");
    sandbox.write(".env", "KEY=1");
    sandbox.write(".agents/skills/tidy/SKILL.md", "---\nname: tidy\n---\nSKILL TEXT");
    sandbox.write(".agents/skills/other/SKILL.md", "");
    sandbox.provider.script([Turn::text("Yes.")]);
    let api = sandbox.daemon().await;
    let request = json!({ "command": "question", "prompt": "/skill:tidy @a.lua @.env /unknown /other/path", "context": [{ "type": "code", "text": "x" }] });
    api.run(&api.session().await, request).await.finish().await;
    let sent = sent(&sandbox).replace('\\', "");
    assert_has(&sent, "- file: \"a.lua\"");
    assert_has(&sent, "- skill tidy, with instructions in \".agents/skills/tidy/SKILL.md\"");
    for absent in [" TEXT", "\".env\"", "skill other", "skill unknown"] {
        assert_lacks(&sent, absent);
    }
}

#[tokio::test]
async fn the_chat_attaches_a_text_file_once_and_names_what_it_does_not_attach() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a b.txt", "first\nsecond\n");
    sandbox.write("src/large.txt", "LARGE\n".repeat(30_000));
    sandbox.write("image.bin", "BINARY\0");
    let api = sandbox.daemon().await;
    for (prompt, text, copies, named) in [
        ("@a b.txt and `@a b.txt` and @./a b.txt.", ">1\\tfirst\\n>2\\tsecond", 1, None),
        ("\u{feff}@a b.txt line 2\r\n", " 1\\tfirst\\n>2\\tsecond", 1, None),
        ("`@a b.txt`", "first", 0, Some("a b.txt")),
        ("@src/large.txt", "LARGE", 0, Some("src/large.txt")),
        ("@src/large.txt lines 7-7", ">7\\tLARGE", 1, None),
        ("@image.bin", "BINARY", 0, Some("image.bin")),
    ] {
        sandbox.provider.script([Turn::text("Seen.")]);
        api.ask(&api.session().await, prompt).await;
        let request = sandbox.provider.requests().pop().unwrap();
        let message = request.body["messages"].as_array().unwrap().last().unwrap().to_string();
        assert_eq!(message.matches(text).count(), copies, "{prompt}: {message}");
        let listed = message.split("- file: \\\"").nth(1).and_then(|rest| rest.split('\\').next());
        assert_eq!(listed, named, "{prompt}");
    }
}

#[tokio::test]
async fn the_chat_refuses_to_attach_a_secret_unless_it_is_quoted() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".env", "KEY=hunter2");
    let refused = sandbox.vantage(&["ask", "why is @.env ignored?"]).await;
    assert_has(refused.stderr, "Nothing was sent");
    assert_eq!(sandbox.provider.requests().len(), 0);
    sandbox.provider.script([Turn::text("Because.")]);
    assert_eq!(sandbox.vantage(&["ask", "why is `@.env` ignored?"]).await.code, Some(0));
    assert_lacks(sent(&sandbox), "hunter2");
}
