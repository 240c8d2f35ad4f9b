//! Finding, completing and installing skills.

use std::fs;

use serde_json::json;

use crate::daemon::prompts::editing_main;
use crate::support::{Sandbox, assert_has};

#[tokio::test]
async fn a_workspace_s_skill_hides_the_user_s() {
    let sandbox = Sandbox::new().await;
    sandbox
        .write(".pi/skills/x/SKILL.md", "\u{feff}---\r\nname: tidy\r\ndescription: >\r\n  Two\r\n  lines\r\n---\r\n");
    sandbox.write("../home/.agents/skills/tidy/SKILL.md", "---\ndescription: Hidden\n---\n");
    sandbox.write("../home/.pi/agent/skills/group/broken/SKILL.md", "---\n: [\n---\n");
    assert_eq!(sandbox.vantage(&["skills", "list"]).await.stdout, "/tidy  Two lines\n");
}

#[tokio::test]
async fn an_install_updates_its_own_copies_and_spares_edited_ones() {
    let sandbox = Sandbox::new().await;
    assert_eq!(sandbox.vantage(&["skills", "install"]).await.stdout.matches(": installed").count(), 4);
    assert_eq!(sandbox.vantage(&["skills", "list"]).await.stdout.matches(".vantage/").count(), 4);

    let skills = sandbox.home.join(".agents/skills");
    let edited = sandbox.write(skills.join("vantage-distill-session/SKILL.md"), "mine");
    for file in ["SKILL.md", ".installed"] {
        sandbox.write(skills.join("vantage-author-walkthrough").join(file), "an older version");
    }
    let output = sandbox.vantage(&["skills", "install"]).await;
    assert_has(&output.stdout, "vantage-author-walkthrough: updated");
    assert_has(&output.stderr, "vantage-distill-session: left alone");
    assert_eq!((output.code, fs::read_to_string(&edited).unwrap()), (Some(1), "mine".into()));

    assert_eq!(sandbox.vantage(&["skills", "install", "--force"]).await.code, Some(0));
    assert_has(fs::read_to_string(&edited).unwrap(), "agent-context.md");
    assert_eq!(fs::read_to_string(edited.with_extension("md.1")).unwrap(), "mine");
}

#[tokio::test]
async fn the_completion_sources_offer_skills_after_a_slash_in_prompts() {
    let (sandbox, editor) = editing_main().await;
    sandbox.write(".agents/skills/tidy/SKILL.md", "---\ndescription: Tidies\n---\n");
    assert_eq!(editor.eval("require('vantage.integrations.cmp').setup()").await, false);
    editor.lua("Blink = require(select(2, require('vantage.integrations.blink').setup()).module).new()").await;
    assert_eq!(editor.eval("Blink:enabled()").await, false);
    editor.lua("V.prompt({ on_submit = print })").await;
    assert_eq!(editor.eval("Blink:enabled()").await, true);
    let complete = async |line: &str| {
        let context = format!("{{ cursor = {{ 1, {} }}, line = '{line}' }}", line.len());
        editor.lua(&format!("Got = nil; Blink:get_completions({context}, function(r) Got = r.items end)")).await;
        editor.until("Got").await;
        editor.eval("Got").await
    };
    assert_eq!(complete("src/t").await, json!([]));
    let range = json!({ "start": { "line": 0, "character": 3 }, "end": { "line": 0, "character": 5 } });
    assert_eq!(complete("é /t").await[0]["textEdit"], json!({ "newText": "/tidy", "range": range }));
}
