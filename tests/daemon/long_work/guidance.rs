use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::{last, said, tools};
use crate::support::provider::Turn;
use crate::support::{Outcome, Sandbox, assert_has, assert_lacks};

async fn ask(sandbox: &Sandbox, session: &str, calls: &[(&str, Value)]) -> (Outcome, String) {
    let turns = calls.iter().map(|(name, arguments)| Turn::call(name, arguments.clone()));
    sandbox.provider.script(turns.chain([Turn::text("Done.")]));
    let outcome = sandbox.daemon().await.ask(session, "Go").await;
    assert_eq!(outcome.status, "completed", "{outcome:#?}");
    (outcome, said(&last(sandbox)))
}

async fn loaded(sandbox: &Sandbox) -> String {
    let path = format!("/v1/loaded?workspace={}", sandbox.project.display());
    sandbox.daemon().await.post(&path, json!({})).await.json.to_string()
}

#[tokio::test]
async fn all_rule_files_apply_once_and_a_change_is_appended() {
    let sandbox = Sandbox::new().await;
    let rules = [
        ("../state/AGENTS.md", "RULE of the config folder"),
        ("../home/.claude/CLAUDE.md", "RULE of the user @more.md"),
        ("../home/.claude/more.md", "RULE that the user imports"),
        ("AGENTS.md", "\u{feff}RULE of agents\r\n"),
        ("CLAUDE.md", "RULE of Claude, see @AGENTS.md and @docs/a.md. Not `@docs/no.md`.\n```\n@docs/no.md\n```"),
        ("docs/a.md", "RULE imported, with @b.md"),
        ("docs/b.md", "RULE imported twice over, with @a.md"),
        (".github/copilot-instructions.md", "RULE of Copilot"),
        (".cursor/rules/always.mdc", "---\ndescription:\nglobs:\nalwaysApply: true\n---\nRULE of Cursor"),
    ];
    rules.iter().for_each(|(path, text)| drop(sandbox.write(path, text)));
    sandbox.write("docs/no.md", "RULE in code");
    sandbox.write(".cursor/rules/db.mdc", "---\ndescription: Use when: migrating\n---\nRULE on request");
    let session = sandbox.daemon().await.session().await;
    let (_, first) = ask(&sandbox, &session, &[]).await;
    assert_eq!(first.matches("RULE").count(), rules.len(), "{first}");
    assert_has(&first, ".cursor/rules/db.mdc: Use when: migrating");

    sandbox.write("AGENTS.md", "RULE changed");
    let (_, second) = ask(&sandbox, &session, &[]).await;
    let added = second.strip_prefix(&first).unwrap();
    assert_eq!((added.matches("RULE").count(), added.contains("RULE changed")), (1, true));
}

#[tokio::test]
async fn a_folder_s_rules_join_when_a_file_under_it_is_first_touched() {
    let sandbox = Sandbox::new().await;
    sandbox.write("web/AGENTS.md", "RULE of the web");
    sandbox.write(
        ".cursor/rules/ts.mdc",
        "---\nglobs: *.{ts,tsx}, scripts/**\nalwaysApply: false\n---\nRULE of TypeScript",
    );
    let (css, ts) = (sandbox.write("web/ui/a.css", "a"), sandbox.write("web/ui/b.tsx", "b"));
    let session = sandbox.daemon().await.session().await;
    assert_lacks(ask(&sandbox, &session, &[]).await.1, "RULE");
    let (_, sent) = ask(&sandbox, &session, &[("read", json!({ "path": css }))]).await;
    assert_eq!((sent.matches("RULE").count(), sent.contains("RULE of the web")), (1, true));
    let (_, sent) = ask(&sandbox, &session, &[("read", json!({ "path": ts }))]).await;
    assert_eq!((sent.matches("RULE").count(), sent.contains("RULE of TypeScript")), (2, true));
    assert_has(loaded(&sandbox).await, "for files in web");

    sandbox.provider.script([Turn::text("Short.")]);
    sandbox.daemon().await.run(&session, json!({ "command": "compact" })).await.finish().await;
    let (_, sent) = ask(&sandbox, &session, &[("read", json!({ "path": ts }))]).await;
    assert_eq!((sent.matches("RULE").count(), sent.contains("Short.")), (2, true));
}

#[tokio::test]
async fn the_model_is_told_once_of_each_rule_or_note_that_is_gone() {
    let sandbox = Sandbox::new().await;
    let deleted = ["AGENTS.md", "web/AGENTS.md", ".vantage/memory/a.md"];
    for name in deleted.iter().chain(&["docs/style.md", "api/AGENTS.md"]) {
        sandbox.write(name, format!("Text of {name}"));
    }
    sandbox.write("CLAUDE.md", "See @docs/style.md");
    let reads = ["web/a", "api/a"].map(|name| ("read", json!({ "path": sandbox.write(name, "a") })));
    let session = sandbox.daemon().await.session().await;
    ask(&sandbox, &session, &reads).await;
    let (_, earlier) = ask(&sandbox, &session, &[]).await;
    assert_lacks(&earlier, "has been removed");

    deleted.iter().for_each(|name| std::fs::remove_file(sandbox.project.join(name)).unwrap());
    sandbox.write("CLAUDE.md", "No import");
    ask(&sandbox, &session, &[]).await;
    let (_, later) = ask(&sandbox, &session, &[]).await;
    let added = later.strip_prefix(&earlier).unwrap();
    assert_eq!(added.matches("has been removed").count(), 4, "{added}");
    deleted.iter().chain(&["docs/style.md"]).for_each(|name| assert_has(added, &format!("from {name}")));

    sandbox.write("AGENTS.md", "Text of AGENTS.md");
    assert_has(ask(&sandbox, &session, &[]).await.1.strip_prefix(&later).unwrap(), "Text of AGENTS.md");
}

#[tokio::test]
async fn nothing_pulls_in_a_secret_or_an_outside_file() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".env", "LEAK");
    let outside = sandbox.write("../home/notes.md", "---\ndescription: LEAK\n---\nLEAK");
    sandbox.write("CLAUDE.md", "Fine.\n@.env\n@~/notes.md\n@../home/notes.md");
    sandbox.write("../home/.claude/CLAUDE.md", "@~/notes.md @../../state/config.toml");
    sandbox.write(".agents/skills/tidy/SKILL.md", "---\ndescription: Tidies\n---\nSweep.");
    for link in ["AGENTS.md", ".vantage/memory/a.md", ".claude/skills/x/SKILL.md", ".vantage/agents/a.md"] {
        let link = sandbox.project.join(link);
        std::fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(&outside, link).unwrap();
    }
    let calls =
        ["../../../.env", "../../../../home/notes.md"].map(|file| ("skill", json!({ "name": "tidy", "file": file })));
    let (outcome, sent) = ask(&sandbox, &sandbox.daemon().await.session().await, &calls).await;
    assert_lacks(&sent, "LEAK");
    assert_lacks(&sent, "base_url");
    assert_has(
        json!(outcome.entries("notice")).to_string(),
        "CLAUDE.md:2: the import @.env, since .env may hold secrets",
    );
    assert_lacks(loaded(&sandbox).await, "LEAK");
}

#[tokio::test]
async fn skills_are_listed_and_load_on_demand_and_broken_files_are_named() {
    let sandbox = Sandbox::new().await;
    let session = sandbox.daemon().await.session().await;
    ask(&sandbox, &session, &[]).await;
    assert!(!tools(&last(&sandbox)).contains(&"skill".into()));

    sandbox.write(
        "../home/.claude/skills/ship/SKILL.md",
        "---\nname: ship\ndescription: Use when: releasing\n---\nTag it.",
    );
    sandbox.write("../home/.claude/skills/ship/steps.md", "Then push.");
    sandbox.write(".pi/skills/bad/SKILL.md", "---\nname: bad\ndescription: [1, 2]\n---\n");
    sandbox.write(".cursor/rules/bad.mdc", "\n---\nalwaysApply: true\nglobs: a[\n---\nNever.");
    let session = sandbox.daemon().await.session().await;
    let (outcome, sent) = ask(&sandbox, &session, &[]).await;
    assert_has(&sent, "- ship: Use when: releasing");
    assert_lacks(&sent, "Tag it.");
    for place in ["bad/SKILL.md:3", "bad.mdc:4"] {
        assert_has(json!(outcome.entries("notice")).to_string(), place);
        assert_has(loaded(&sandbox).await, place);
    }
    let calls = [("skill", json!({ "name": "ship" })), ("skill", json!({ "name": "ship", "file": "steps.md" }))];
    let (outcome, sent) = ask(&sandbox, &session, &calls).await;
    assert!(sent.contains("Tag it.") && sent.contains("Then push.") && outcome.entries("notice").is_empty());
}

#[tokio::test]
async fn memory_that_one_conversation_writes_reaches_the_next() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let session = api.session_with(json!({ "workspace": sandbox.project, "approval": "edits" })).await;
    let note = json!({ "path": ".vantage/memory/build.md", "content": "Use ninja." });
    assert_has(ask(&sandbox, &session, &[("write", note)]).await.1, "`.vantage/memory/*.md`");
    sandbox.write(".vantage/memory/long.md", "LONG ".repeat(5000));
    let (_, sent) = ask(&sandbox, &api.session().await, &[]).await;
    assert!(sent.contains("Use ninja.") && sent.contains("memory/long.md") && !sent.contains("LONG"));
}

#[tokio::test]
async fn rules_that_are_too_long_for_the_window_are_named_instead() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("context_window = 8000");
    sandbox.write("AGENTS.md", "RULE ".repeat(6000));
    let (outcome, sent) = ask(&sandbox, &sandbox.daemon().await.session().await, &[]).await;
    assert!(sent.contains("AGENTS.md") && !sent.contains("RULE"));
    assert_has(outcome.entries("notice")[0]["text"].as_str().unwrap(), "Too long");
}

#[tokio::test]
async fn a_skill_for_the_user_loads_only_after_the_user_names_it() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".claude/skills/lint/SKILL.md", "---\ndescription: Lint\n---\nRun the linter.");
    sandbox.write(".claude/skills/ship/SKILL.md", "---\ndisable-model-invocation: true\n---\nTag it.");
    sandbox.write(".claude/skills/ship/steps.md", "Then push.");
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let calls = [json!({ "name": "ship" }), json!({ "name": "/ship", "file": "steps.md" })].map(|call| ("skill", call));
    let (_, sent) = ask(&sandbox, &session, &calls).await;
    assert_has(&sent, "Only the user can start the skill `ship`");
    assert!(!sent.contains("Tag it.") && !sent.contains("Then push."));

    sandbox.provider.script([Turn::text("Shall I?")]);
    api.ask(&session, "Now use /ship.").await;
    let (_, sent) = ask(&sandbox, &session, &calls).await;
    assert!(sent.contains("Tag it.") && sent.contains("Then push."));
}
