//! Action files and the built-in actions, from the command line and over HTTP.

use serde_json::json;

use super::{Sent, ask, define, define_for_user};
use crate::support::provider::Turn;
use crate::support::{BINARY, Output, Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn an_action_sets_the_tone_of_the_conversation_that_it_begins() {
    let sandbox = Sandbox::new().await;
    let header = "system: You are a pirate.\nmodel: local/parrot\ntemperature: 0.25\ntools: read, grep";
    define_for_user(&sandbox, "Sea/Talk", header, "Tell a tale.");
    ask(&sandbox, &["/sea/talk", "of gold"]).await;
    let first = Sent::last(&sandbox);
    assert!(first.system().starts_with("You are a pirate.\n"), "{}", first.system());
    assert_has(first.prompt(), "Tell a tale.");
    assert!(first.prompt().ends_with("/sea/talk of gold"));
    assert_eq!((&first.0["model"], &first.0["temperature"]), (&json!("parrot"), &json!(0.25)));
    assert_eq!(first.tools(), ["read", "grep"]);

    sandbox.vantage(&["stop"]).await;
    for prompt in ["and then?", "/explain"] {
        ask(&sandbox, &["--continue", prompt]).await;
        let next = Sent::last(&sandbox);
        assert_eq!((next.system(), next.tools(), &next.0["model"]), (first.system(), first.tools(), &first.0["model"]));
        assert_lacks(next.prompt(), "Tell a tale.");
    }
    ask(&sandbox, &["--model", "local/other", "/sea/talk"]).await;
    assert_eq!(Sent::last(&sandbox).0["model"], "other");
    ask(&sandbox, &["plain"]).await;
    assert_lacks(Sent::last(&sandbox).system(), "pirate");
}

#[tokio::test]
async fn an_unknown_name_is_refused_but_a_path_or_a_skill_is_not() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".agents/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nTidy.");
    let api = sandbox.daemon().await;
    let runs = format!("/v1/runs?workspace={}", sandbox.project.display());
    for (command, prompt, name) in
        [("chat", "/explian this", "/explian"), ("question", "\r\n /nope.", "/nope"), ("chat", "/skill:x", "/skill:x")]
    {
        let reply = api.post(&runs, json!({ "command": command, "prompt": prompt })).await;
        assert_has(reply.problem("unknown_command"), name);
    }
    assert!(sandbox.provider.requests().is_empty());
    assert_eq!(api.get("/v1/sessions").await.json["items"], json!([]));
    for prompt in
        ["/usr/bin/x fails", "/tmp is full", "/index.html is gone", "// a note", "`/nope`", "/tidy", "/skill:tidy"]
    {
        ask(&sandbox, &[prompt]).await;
    }
    ask(&sandbox, &["--verbatim", "/explain is a route"]).await;
    assert_lacks(Sent::last(&sandbox).prompt(), "Explain the code");
}

#[tokio::test]
async fn a_broken_file_is_named_with_its_line_and_the_others_load() {
    let sandbox = Sandbox::new().await;
    define(&sandbox, "bad", "description: Bad\nmode: sideways", "Go.");
    sandbox.write(".vantage/actions/good.MD", "\u{feff}\r\n---\r\nDescription: Is: good\r\n---\r\n\r\nBe good.\r\n");
    let listed = sandbox.vantage(&["actions"]).await;
    assert_eq!(listed.code, Some(1));
    assert_has(&listed.stdout, "/good      Is: good\n/refactor");
    assert_has(&listed.stderr, "bad.md:3: `mode`: unknown variant `sideways`");
    assert_has(sandbox.vantage(&["ask", "/bad"]).await.stderr, "bad.md:3");
    assert!(sandbox.provider.requests().is_empty());
    assert_has(ask(&sandbox, &["/good"]).await.stderr, "bad.md:3");
    assert_has(Sent::last(&sandbox).prompt(), "Be good.\n");
}

#[tokio::test]
async fn an_action_says_what_it_lacks() {
    let sandbox = Sandbox::new().await;
    define_for_user(&sandbox, "say", "input: required", "Say it.");
    define_for_user(&sandbox, "mute", "input: ignore", "Say nothing.");
    define_for_user(&sandbox, "odd", "tools: [raed]", "Read.");
    define_for_user(&sandbox, "doc", "enabled: false", "");
    for (prompt, cause) in [
        ("/say", "needs more words"),
        ("/refactor", "needs code"),
        ("/odd", "no tool `raed`"),
        ("/doc", "turned off"),
        ("/commit", "nothing is staged"),
        ("/compact", "needs a conversation"),
    ] {
        assert_has(sandbox.vantage(&["ask", prompt]).await.stderr, cause);
    }
    assert!(sandbox.provider.requests().is_empty());
    ask(&sandbox, &["/mute", "these words"]).await;
    assert_lacks(Sent::last(&sandbox).prompt(), "these words");
}

#[tokio::test]
async fn commit_describes_what_is_staged_but_no_secret() {
    let sandbox = Sandbox::new().await;
    sandbox.git(&["commit", "--allow-empty", "-qm", "feat: begin"]).await;
    sandbox.write("a.txt", "staged\n");
    sandbox.write(".env", "KEY=hunter2\n");
    sandbox.git(&["add", "."]).await;
    sandbox.write("a.txt", "later\n");
    ask(&sandbox, &["/commit"]).await;
    let sent = Sent::last(&sandbox);
    for part in ["+staged", "feat: begin", "no code fence"] {
        assert_has(sent.prompt(), part);
    }
    for part in ["hunter2", "later"] {
        assert_lacks(sent.prompt(), part);
    }
    assert!(sent.tools().is_empty());

    // As under `git commit --all`.
    let with_index = |program| {
        let mut command = sandbox.command(program);
        command.env("GIT_INDEX_FILE", ".git/other-index");
        command
    };
    Output::of(with_index("git").args(["add", "a.txt"])).await;
    sandbox.provider.script([Turn::text("Add a")]);
    Output::of(with_index(BINARY).args(["ask", "/commit"])).await;
    assert_has(Sent::last(&sandbox).prompt(), "+later");
}

#[tokio::test]
async fn over_http_an_inline_action_edits_the_code_that_it_is_given() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let session = api.session().await;
    for (prompt, name, lines, before, answer, after) in [
        ("/refactor", "a.lua", [2, 2], "a\n  b\nc\n", "```\nB\n```", "a\n  B\nc\n"),
        ("/doc", "b.lua", [2, 3], "a\r\n  b\r\n  c", "-- One\n-- Two", "a\r\n  -- One\r\n  -- Two\r\n  b\r\n  c"),
        ("/doc", "c.py", [1, 2], "def f():\n    pass\n", "'''F.'''", "def f():\n    '''F.'''\n    pass\n"),
        ("/after", "d.lua", [1, 2], "a\nb", "c", "a\nb\nc"),
    ] {
        define_for_user(&sandbox, "after", "mode: insert\ninsert: { placement: Below }", "Go on.");
        let path = sandbox.write(name, before);
        let language = if name.ends_with("py") { "python" } else { "lua" };
        let code = json!({ "type": "code", "path": name, "language": language, "range": { "start": lines[0], "end": lines[1] } });
        sandbox.provider.script([Turn::text(answer)]);
        let outcome = api.run(&session, json!({ "prompt": prompt, "context": [code] })).await.finish().await;
        assert_eq!(outcome.status, "completed", "{outcome:?}");
        assert_eq!(std::fs::read_to_string(path).unwrap(), after);
    }
}

#[tokio::test]
async fn named_instructions_keep_what_changes_out_of_the_system_prompt() {
    let sandbox = Sandbox::new().await;
    sandbox.git(&["checkout", "-qb", "topic"]).await;
    sandbox.write("src/a.txt", "one\ntwo\nthree\n");
    sandbox.write(".env", "");
    let header = "system: [prose_system, system_info, directory_structure, agents_md]\n\
                  instructions: [verbatim, { name: current_buffer, show_line_numbers: true }]";
    define(&sandbox, "all", header, "");
    sandbox.write("AGENTS.md", "Use short words.");
    let api = sandbox.daemon().await;
    let code = json!({ "type": "code", "path": "src/a.txt", "range": { "start": 2, "end": 2 } });
    sandbox.provider.script([Turn::text("Seen.")]);
    api.run(&api.session().await, json!({ "prompt": "/all", "context": [code] })).await.finish().await;
    let sent = Sent::last(&sandbox);
    assert_has(sent.system(), "editor of prose");
    assert_lacks(sent.system(), "topic");
    for part in ["Git branch: topic", "\nsrc/a.txt\n", "\ntwo\n", "3\tthree"] {
        assert_has(sent.prompt(), part);
    }
    assert_lacks(sent.prompt(), ".env");
    assert_eq!(sent.0.to_string().matches("Use short words.").count(), 1);
}

#[tokio::test]
async fn compact_is_the_command_of_that_name() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let session = api.session().await;
    sandbox.provider.script([Turn::text(&"Long. ".repeat(500)), Turn::text("Short.")]);
    api.ask(&session, "Hello").await;
    let outcome = api.ask(&session, "/compact keep the names").await;
    assert_eq!(outcome.of_type("run.started")[0]["command"], "compact");
    assert_has(Sent::last(&sandbox).0.to_string(), "keep the names");
}
