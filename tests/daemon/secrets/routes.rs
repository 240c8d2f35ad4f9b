//! Planted secrets are sent down every route by which text can reach a provider.

use axum::Router;
use axum::routing::get;
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use reqwest::Method;
use serde_json::{Value, json};

use super::{password, private_key, random, token};
use crate::daemon::acp::puppet::{Stage, allow, execute};
use crate::daemon::actions::define_for_user;
use crate::daemon::changes::chat::commit_all;
use crate::daemon::explain::annotating;
use crate::daemon::forks::{about, called, claude, said, user, write_lines};
use crate::daemon::review::{finding, submitting};
use crate::neovim::editor::Editor;
use crate::support::provider::Turn;
use crate::support::{BINARY, Events, Outcome, Output, assert_has};

/// A password that JSON and URLs spell differently. Its two halves are checked separately.
fn awkward() -> [String; 2] {
    [random(3, 8), random(4, 8)]
}

fn variable() -> String {
    random(5, 24)
}

fn stored_key() -> String {
    random(6, 24)
}

fn in_state_file() -> String {
    random(7, 24)
}

/// This value is in git's history and nowhere else.
fn replaced_password() -> String {
    format!("old-{}", random(8, 12))
}

/// A text with every secret that the project has now.
fn everything() -> String {
    let values = [password(), token(), variable(), stored_key(), in_state_file(), awkward().join("\"/ ")];
    format!("one {}\n{}", values.join("\nand "), private_key())
}

/// Any twelve characters of a secret count as a leak.
fn pieces() -> Vec<String> {
    let key = private_key();
    let lines = key.lines().filter(|line| !line.starts_with('-')).map(String::from);
    let values = [password(), token(), variable(), stored_key(), in_state_file(), replaced_password(), random(9, 24)];
    let pieces =
        |value: String| (0..=value.len() - 12).step_by(4).map(move |start| value[start..start + 12].to_owned());
    values.into_iter().chain(lines).flat_map(pieces).chain(awkward()).collect()
}

struct Project {
    stage: Stage,
    site: String,
}

impl Project {
    async fn new() -> Self {
        let stage = Stage::with("").await;
        let sandbox = &stage.sandbox;
        let config = std::fs::read_to_string(sandbox.state.join("config.toml")).unwrap();
        let config =
            config.replace("model = 'acp/puppet'", "model = 'local/test'").replace("api_key_env = 'GIVEN_KEY'", "");
        sandbox.configure(&format!(
            "{config}\n[tools.dump]\ndescription = 'Dumps'\ncommand = ['cat', 'notes.txt']\n\
             [[agent.models]]\nname = 'other'\nprovider = 'local'\nmodel = 'other'\napiKey = '{}'\n",
            stored_key()
        ));
        sandbox.write(".env", format!("OLD_PASSWORD={}\n", replaced_password()));
        commit_all(sandbox).await;
        let [first, second] = awkward();
        sandbox.write(
            ".env",
            format!("\u{feff}PORT=3000\r\nexport DB_PASSWORD={}\r\nPASS='{first}\"/ {second}'\r\n", password()),
        );
        let state = json!({ "outputs": { "admin_password": { "value": in_state_file() } } });
        sandbox.write("infra/terraform.tfstate.backup", format!("{state:#}"));
        sandbox.write("notes.txt", everything());
        sandbox.write("cart.lua", "local sum = 0\n");
        commit_all(sandbox).await;
        sandbox.write("cart.lua", format!("local sum = 0\nlocal token = '{}'\nconnect('{}')\n", token(), password()));

        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let site = format!("http://{}/", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().route("/", get(async || everything()))).into_future());
        Self { stage, site }
    }

    fn env(&self) -> Value {
        json!({ "PATH": std::env::var("PATH").unwrap(), "HOME": self.stage.sandbox.home, "DEPLOY_TOKEN": variable() })
    }

    /// Runs a request in a new conversation, and allows all that it asks.
    async fn run(&self, body: Value, turns: Vec<Turn>) -> String {
        let session = self.stage.api.session().await;
        self.run_at(&format!("/v1/sessions/{session}/runs"), body, turns).await;
        String::new()
    }

    async fn run_at(&self, route: &str, mut body: Value, turns: Vec<Turn>) -> Outcome {
        self.stage.sandbox.provider.script(turns);
        body["env"] = self.env();
        let mut events = Events::of(self.stage.api.request(Method::POST, route).json(&body)).await;
        while let Some(event) = events.next().await.filter(|event| event["type"] != "run.finished") {
            if event["type"] == "approval.requested" {
                self.stage.api.post(&format!("/v1/approvals/{}", event["id"].as_str().unwrap()), allow()).await;
            }
        }
        let outcome = events.finish().await;
        assert_eq!(outcome.status, "completed", "{}", outcome.error);
        outcome
    }

    fn in_workspace(&self, route: &str) -> String {
        format!("{route}?workspace={}", self.stage.sandbox.project.display())
    }

    async fn prompt(&self, body: Value) -> String {
        self.run(body, vec![Turn::text("Seen.")]).await
    }

    async fn context(&self, item: Value) -> String {
        self.prompt(json!({ "prompt": "Look", "context": [item] })).await
    }

    async fn calls(&self, calls: Vec<(&str, Value)>) -> String {
        let turns = calls.into_iter().map(|(tool, arguments)| Turn::call(tool, arguments)).chain([Turn::text("Seen.")]);
        self.run(json!({ "prompt": "Look" }), turns.collect()).await
    }

    async fn call(&self, tool: &str, arguments: Value) -> String {
        self.calls(vec![(tool, arguments)]).await
    }

    async fn bash(&self, command: &str) -> String {
        self.call("bash", json!({ "command": command })).await
    }

    async fn command(&self, body: Value, turns: Vec<Turn>) -> String {
        self.run_at(&self.in_workspace("/v1/runs"), body, turns).await;
        String::new()
    }

    async fn piped(&self, command: &str) -> String {
        self.stage.sandbox.provider.script([Turn::text("Seen.")]);
        let mut shell = self.stage.sandbox.command("sh");
        let line = format!("{command} | {BINARY} ask Look");
        let output = Output::of(shell.env("DEPLOY_TOKEN", variable()).args(["-c", &line])).await;
        assert_eq!(output.code, Some(0), "{output:?}");
        String::new()
    }

    async fn narrow_terminal(&self) -> String {
        let editor = Editor::sized(&self.stage.sandbox, 30, 40).await;
        editor.command(&format!("terminal printf 'the password: {}\\nand the last line\\n'", password())).await;
        editor.until_screen("and the last line").await;
        self.stage.sandbox.provider.script([Turn::text("Seen.")]);
        editor.command("Vantage Look at #terminal").await;
        editor.until_answered("Seen.").await;
        String::new()
    }

    async fn rule_file(&self) -> String {
        let file = self.stage.sandbox.write("AGENTS.md", everything());
        self.prompt(json!({ "prompt": "Look" })).await;
        std::fs::remove_file(file).unwrap();
        String::new()
    }

    async fn action(&self, header: &str) -> String {
        define_for_user(&self.stage.sandbox, "act", header, "Look.");
        self.prompt(json!({ "prompt": "/act" })).await
    }

    async fn summary(&self) -> String {
        let session = self.stage.api.session().await;
        let turns = vec![Turn::call("read", json!({ "path": "notes.txt" })), Turn::text("Seen.")];
        self.run_at(&format!("/v1/sessions/{session}/runs"), json!({ "prompt": "Look" }), turns).await;
        self.run_at(&format!("/v1/sessions/{session}/compact"), json!({}), vec![Turn::text("Short.")]).await;
        String::new()
    }

    async fn imported(&self) -> String {
        let content = json!([{ "type": "text", "text": everything() }]);
        let entry =
            json!({ "id": "a", "run": "r", "created_at": "2027-01-01T00:00:00Z", "kind": "user", "content": content });
        let export = json!({ "version": 1, "title": token(), "entries": [entry] });
        let session = self.stage.api.post(&self.in_workspace("/v1/sessions/import"), export).await.json["id"].take();
        let route = format!("/v1/sessions/{}/runs", session.as_str().unwrap());
        self.run_at(&route, json!({ "prompt": "Go on" }), vec![Turn::text("Seen.")]).await;
        String::new()
    }

    async fn prompt_history(&self) -> String {
        let route = self.in_workspace("/v1/history");
        self.stage.api.post(&route, json!({ "kind": "chat", "text": everything(), "env": self.env() })).await;
        self.stage.api.get(&route).await.json.to_string()
    }

    async fn search_by_meaning(&self) -> String {
        let sandbox = &self.stage.sandbox;
        let setup = json!({ "embedding_model": "local/embedder" });
        self.stage
            .api
            .post("/v1/search", json!({ "q": password(), "workspace": sandbox.project, "setup": setup }))
            .await;
        sandbox.provider.requests_to("/v1/embeddings").iter().map(|request| request.body.to_string()).collect()
    }

    async fn guest(&self) -> String {
        let call = json!({ "tool": "read", "arguments": { "path": "notes.txt" }, "env": self.env() });
        self.stage.api.post(&self.in_workspace("/v1/guest/calls"), call).await.json.to_string()
    }

    async fn claude_fork(&self) -> String {
        let records =
            [user(&everything())].into_iter().chain(called("Bash", json!({ "command": "./run" }), &everything()));
        claude(&self.stage.sandbox, "c", records.chain([said(&password())]).collect());
        self.command(about("claude_code", "c"), vec![Turn::text("Seen.")]).await
    }

    async fn codex_fork(&self) -> String {
        let sandbox = &self.stage.sandbox;
        let item = |payload: Value| json!({ "type": "response_item", "payload": payload });
        let message = |role| {
            item(json!({ "type": "message", "role": role, "content": [{ "type": "input_text", "text": "Hi" }] }))
        };
        let printed = format!("{}.env:1:OLD_PASSWORD={}\n", everything(), replaced_password());
        let output =
            json!([{ "type": "input_text", "text": json!({ "exit_code": 0, "output": printed }).to_string() }]);
        let script = "text(await tools.exec_command({cmd: \"grep -rn . .\"}))";
        let records = [
            json!({ "type": "session_meta", "payload": { "cwd": sandbox.project } }),
            message("user"),
            item(json!({ "type": "custom_tool_call", "call_id": "1", "name": "exec", "input": script })),
            item(json!({ "type": "custom_tool_call_output", "call_id": "1", "output": output })),
            message("assistant"),
        ];
        write_lines(sandbox.home.join(".codex/sessions/2027/01/02/rollout-2027-01-02T10-00-00-x.jsonl"), &records);
        self.command(about("codex", "x"), vec![Turn::text("Seen.")]).await
    }

    /// Returns what Vantage sent to the agent. A provider's model then goes on with the conversation.
    async fn outside_agent(&self) -> String {
        let stage = &self.stage;
        let body = json!({ "prompt": everything(), "settings": { "model": "acp/puppet" }, "env": self.env() });
        let mut run = stage.api.run(&stage.session, body).await;
        let mut agent = stage.agent().await;
        let mut sent = agent.prompted().await;
        sent +=
            &agent.call("fs/read_text_file", json!({ "path": stage.path("notes.txt"), "line": 9 })).await.to_string();
        let asked = agent.request("terminal/create", json!({ "command": "cat notes.txt" })).await;
        stage.answer(&mut run, allow()).await;
        let terminal = agent.answer_to(asked).await["result"].take();
        agent.call("terminal/wait_for_exit", terminal.clone()).await;
        sent += &agent.call("terminal/output", terminal).await.to_string();

        let asked = agent.ask(execute("1", &format!("login {}", password()))).await;
        stage.answer(&mut run, allow()).await;
        agent.answer_to(asked).await;
        let output = json!({ "stdout": everything() });
        agent
            .update("tool_call_update", json!({ "toolCallId": "1", "status": "completed", "rawOutput": output }))
            .await;
        agent
            .update("plan", json!({ "entries": [{ "content": token(), "priority": "high", "status": "pending" }] }))
            .await;
        for kind in ["agent_thought_chunk", "agent_message_chunk"] {
            for chunk in everything().as_bytes().chunks(7) {
                agent
                    .update(kind, json!({ "content": { "type": "text", "text": str::from_utf8(chunk).unwrap() } }))
                    .await;
            }
        }
        sent += &agent.finish("Done.", run).await.text;
        let route = format!("/v1/sessions/{}/runs", stage.session);
        self.run_at(&route, json!({ "prompt": "Go on" }), vec![Turn::text("Seen.")]).await;
        sent
    }
}

/// Each route returns what it sent elsewhere than in a request to a model.
fn routes(project: &Project) -> Vec<(&'static str, LocalBoxFuture<'_, String>)> {
    let cart = || json!({ "type": "code", "path": "cart.lua" });
    let done = || Turn::text("Seen.");
    let read_notes = || Turn::call("read", json!({ "path": "notes.txt" }));
    let commit_buffer =
        format!("\n# Message\ndiff --git a/.env b/.env\n@@ -1 +0,0 @@\n-OLD_PASSWORD={}\n", replaced_password());
    let location = json!({ "path": "cart.lua", "line": 3, "text": password() });
    let system = format!("system: ['Use the token {}']", token());
    let new_file =
        "mkdir -p a/b && printf 'NEW_TOKEN=%s\\n' $(rev seed.txt) > a/b/.env.local && cut -d= -f2 a/b/.env.l*";
    project.stage.sandbox.write("seed.txt", random(9, 24).chars().rev().collect::<String>() + "\n");
    let long = "yes | head -c 5320; cat notes.txt notes.txt; yes | head -c 10300";
    let in_review = submitting(&[finding("cart.lua", 1, "local sum = 0", "note", "Unused")]);
    vec![
        ("a typed prompt", project.prompt(json!({ "prompt": everything() })).boxed_local()),
        ("a mention", project.prompt(json!({ "prompt": "See @notes.txt" })).boxed_local()),
        ("an attachment", project.prompt(json!({ "prompt": "Look", "attachments": [{ "path": "notes.txt" }] })).boxed_local()),
        ("a buffer", project.context(json!({ "type": "code", "text": everything() })).boxed_local()),
        ("the uncommitted diff", project.context(json!({ "type": "diff" })).boxed_local()),
        ("diagnostics", project.context(json!({ "type": "locations", "label": "errors", "items": [location] })).boxed_local()),
        (
            "the buffer of `git commit -v`",
            project.context(json!({ "type": "code", "path": ".git/COMMIT_EDITMSG", "text": commit_buffer })).boxed_local(),
        ),
        ("a terminal that wraps lines", project.narrow_terminal().boxed_local()),
        ("piped text", project.piped("cat .env notes.txt").boxed_local()),
        ("a piped graph", project.piped("git log -p --graph --color").boxed_local()),
        ("a rule file", project.rule_file().boxed_local()),
        ("an action's system prompt", async move { project.action(&system).await }.boxed_local()),
        ("read", project.call("read", json!({ "path": "notes.txt" })).boxed_local()),
        ("grep", project.call("grep", json!({ "pattern": "[a-z]", "glob": "notes.*" })).boxed_local()),
        (
            "a failed edit",
            project.call("edit", json!({ "path": "cart.lua", "old_text": "local sum = 0\nlocal token = 1\nconnect(", "new_text": "" })).boxed_local(),
        ),
        ("fetch", project.call("fetch", json!({ "url": project.site })).boxed_local()),
        ("the user's own tool", project.call("dump", json!({})).boxed_local()),
        ("`git log -p`", project.bash("git log -p").boxed_local()),
        ("`grep -r`", project.bash("grep -rn -i pass . --exclude-dir=.git").boxed_local()),
        ("`env`", project.bash("env").boxed_local()),
        ("a command that fails", project.bash("cat notes.txt >&2; false").boxed_local()),
        ("JSON", project.bash(r#"sed 's/"/\\"/g; s,/,\\/,g; s/$/\\n/' notes.txt | tr -d '\n'"#).boxed_local()),
        ("a URL", project.bash(r#"sed 's/"\/ /%22%2F%20/; s/^and /q%3D/' notes.txt"#).boxed_local()),
        ("a secret file that the command creates", project.bash(new_file).boxed_local()),
        (
            "output that is cut, and its job",
            project.calls(vec![("bash", json!({ "command": long })), ("job", json!({ "id": 1, "offset": 5333 }))]).boxed_local(),
        ),
        (
            "a sub-agent",
            project
                .run(json!({ "prompt": "Look" }), vec![Turn::call("task", json!({ "prompt": "Read it" })), read_notes(), done(), done()])
                .boxed_local(),
        ),
        ("a summary", project.summary().boxed_local()),
        ("explain", project.command(json!({ "command": "explain", "context": [cart()] }), vec![done()]).boxed_local()),
        (
            "annotate",
            project
                .command(json!({ "command": "annotate", "context": [cart()] }), vec![annotating(&[(2, "local token", "Hm.")])])
                .boxed_local(),
        ),
        ("a review", project.command(json!({ "command": "review" }), vec![in_review]).boxed_local()),
        ("an imported conversation", project.imported().boxed_local()),
        ("prompt history", project.prompt_history().boxed_local()),
        ("a guest of `vantage mcp`", project.guest().boxed_local()),
        ("a fork of Claude Code", project.claude_fork().boxed_local()),
        ("a fork of Codex", project.codex_fork().boxed_local()),
        ("an outside agent", project.outside_agent().boxed_local()),
        ("search by meaning", project.search_by_meaning().boxed_local()),
    ]
}

#[tokio::test]
async fn no_route_brings_a_secret_into_a_request_the_database_or_the_log() {
    let project = Project::new().await;
    let sandbox = &project.stage.sandbox;
    let pieces = pieces();
    let assert_clean = |text: &str, place: &str| {
        if let Some(start) = pieces.iter().find_map(|piece| text.find(piece)) {
            let nearby = text.floor_char_boundary(start.saturating_sub(300))..text.floor_char_boundary(start + 100);
            panic!("a secret is in {place}: {}", &text[nearby]);
        }
    };
    for (name, route) in routes(&project) {
        let earlier = sandbox.provider.requests().len();
        let mut sent = route.await;
        sent.extend(sandbox.provider.requests()[earlier..].iter().map(|request| request.body.to_string()));
        assert_clean(&sent, &format!("what was sent for {name}"));
        assert!(sent.contains("[secret:") || sent.contains("[withheld]"), "no secret took the route of {name}: {sent}");
    }
    let written = sandbox.written();
    assert_has(&written, "accepted");
    assert_clean(&written, "the database or the log");
}
