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
async fn a_run_is_told_names_but_no_contents_and_no_secret() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.lua", "FILE TEXT");
    sandbox.write(".env", "KEY=1");
    sandbox.write(".agents/skills/tidy/SKILL.md", "---\nname: tidy\n---\nSKILL TEXT");
    sandbox.write(".agents/skills/other/SKILL.md", "");
    sandbox.provider.script([Turn::text("Yes.")]);
    assert_eq!(sandbox.vantage(&["ask", "/skill:tidy @a.lua @.env /unknown /other/path"]).await.code, Some(0));
    let sent = sent(&sandbox).replace('\\', "");
    assert_has(&sent, "- file: \"a.lua\"");
    assert_has(&sent, "- skill tidy, with instructions in \".agents/skills/tidy/SKILL.md\"");
    for absent in [" TEXT", "\".env\"", "skill other", "skill unknown"] {
        assert_lacks(&sent, absent);
    }
}
