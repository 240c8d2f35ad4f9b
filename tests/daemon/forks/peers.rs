//! Against a real interactive Pi and a real tmux. `make test-peers` runs these.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pty_process::{OwnedWritePty, Size};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;

use super::{ask, editing, post, question, sent, sockets};
use crate::neovim::agent_terminal::{RECORDER, assert_pasted};
use crate::support::provider::Turn;
use crate::support::{Output, Sandbox, assert_has, assert_lacks, until, within};

/// On a pseudo-terminal, with the bridge loaded. Its provider is known to Pi alone.
struct Pi {
    keyboard: OwnedWritePty,
    screen: Arc<Mutex<vt100::Parser>>,
    child: Child,
}

impl Pi {
    async fn start(sandbox: &Sandbox) -> Self {
        let (pty, pts) = pty_process::open().unwrap();
        pty.resize(Size::new(60, 160)).unwrap();
        let bridge = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("pi");
        let usual = sandbox.command("pi");
        let variables = usual.as_std().get_envs().filter_map(|(name, value)| Some((name, value?)));
        let command = pty_process::Command::new(configured_pi(sandbox)).arg("-e").arg(bridge);
        let command = command.current_dir(&sandbox.project).env_clear().envs(variables).envs(OFFLINE);
        let command = command.env("TERM", "xterm-256color").env("VANTAGE_PI_SOCKETS", sockets(sandbox));
        let child = command.kill_on_drop(true).spawn(pts).unwrap();
        let ((mut output, keyboard), screen) = (pty.into_split(), Arc::new(Mutex::new(vt100::Parser::new(60, 160, 0))));
        let shown = screen.clone();
        tokio::spawn(async move {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes).await {
                shown.lock().process(&bytes[..count]);
            }
        });
        let pi = Self { keyboard, screen, child };
        pi.until(&format!("Vantage bridge: {}/", sockets(sandbox).display())).await;
        pi
    }

    async fn enter(&mut self, line: &str) {
        self.keyboard.write_all(format!("\x1b[200~{line}\x1b[201~\r").as_bytes()).await.unwrap();
    }

    async fn until(&self, text: &str) {
        until(text, async || self.screen.lock().screen().contents().contains(text)).await;
    }
}

const OFFLINE: [(&str, &str); 3] = [("PI_OFFLINE", "1"), ("PI_SKIP_VERSION_CHECK", "1"), ("PI_TELEMETRY", "0")];

fn configured_pi(sandbox: &Sandbox) -> PathBuf {
    let settings = json!({
        "enableInstallTelemetry": false, "cacheWarming": "off", "compaction": { "keepRecentTokens": 1 },
        "defaultProvider": "theirs", "defaultModel": "one", "defaultThinkingLevel": "low",
    });
    let provider = json!({
        "baseUrl": format!("{}/v1", sandbox.provider.url()), "api": "openai-completions", "apiKey": "key-of-pi",
        "models": [{ "id": "one" }, { "id": "two", "reasoning": true }],
    });
    sandbox.write("../home/.pi/agent/settings.json", settings.to_string());
    sandbox.write("../home/.pi/agent/models.json", json!({ "providers": { "theirs": provider } }).to_string());
    Path::new(&std::env::var("VANTAGE_TEST_NODE_MODULES").expect("VANTAGE_TEST_NODE_MODULES")).join(".bin/pi")
}

async fn until_pi_is(sandbox: &Sandbox, state: &str) {
    let body = json!({ "setup": question("adjacent")["setup"] });
    until(state, async || post(sandbox, "/v1/loaded", body.clone()).await.json.to_string().contains(state)).await;
}

#[tokio::test]
#[ignore = "needs Pi"]
async fn a_busy_pi_is_forked_at_its_latest_complete_turn_and_never_notices() {
    let sandbox = Sandbox::new().await;
    sandbox.write("cart.lua", "FILE TEXT");
    let mut pi = Pi::start(&sandbox).await;
    assert_has(ask(&sandbox, question("adjacent")).await.1, "for theirs/one");

    let ((second_turn, second), (third_turn, third)) = (Turn::live(), Turn::live());
    sandbox.provider.script([Turn::call("read", json!({ "path": "cart.lua" })), second_turn]);
    pi.enter("FIRST TASK").await;
    second.send("HALF SAID");
    pi.until("HALF SAID").await;
    let (forked, notices) = ask(&sandbox, question("adjacent")).await;
    for part in ["FIRST TASK", "FILE TEXT"] {
        assert_has(&forked, part);
    }
    for part in ["HALF SAID", "operating inside pi"] {
        assert_lacks(&forked, part);
    }
    assert_has(notices, "Pi is busy");
    assert_eq!(sandbox.provider.requests().pop().unwrap().headers["authorization"], "Bearer key-of-pi");

    second.finish();
    until_pi_is(&sandbox, "· idle").await;
    sandbox.provider.script([third_turn]);
    pi.enter("SECOND TASK").await;
    third.send("UNDER WAY");
    pi.until("UNDER WAY").await;
    let of_parent = sent(&sandbox).to_string();
    for part in ["Why?", "FORK'S ANSWER"] {
        assert_lacks(&of_parent, part);
    }
    let (forked, _) = ask(&sandbox, question("adjacent")).await;
    assert_has(&forked, "HALF SAID");
    for part in ["SECOND TASK", "UNDER WAY", "FORK'S ANSWER"] {
        assert_lacks(&forked, part);
    }
    third.send(" AND DONE");
    third.finish();
    pi.until("UNDER WAY AND DONE").await;
    assert_lacks(sandbox.written(), "FILE TEXT");
}

#[tokio::test]
#[ignore = "needs Pi"]
async fn the_bridge_follows_pi_through_models_summaries_and_sessions() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".env", "HIDDEN VALUE");
    let mut pi = Pi::start(&sandbox).await;
    let files = || sockets(&sandbox).read_dir().unwrap().map(|file| file.unwrap().path()).collect::<Vec<_>>();
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&sockets(&sandbox)), mode(&files()[0])), (0o700, 0o600));

    for (prompt, answer) in [("OLD TASK", "OLD ANSWER"), ("NEW TASK", "NEW ANSWER")] {
        sandbox.provider.script([Turn::text(answer)]);
        pi.enter(prompt).await;
        pi.until(answer).await;
        until_pi_is(&sandbox, "· idle").await;
    }
    sandbox.provider.improvise(|request| request.body["tools"].is_null().then(|| Turn::text("THE SUMMARY")));
    pi.enter("/compact").await;
    pi.until("Compacted from").await;
    pi.enter("/model theirs/two").await;
    pi.until("Model: two").await;
    pi.enter("!cat .env").await;
    pi.until("HIDDEN VALUE").await;
    until("the command's end", async || ask(&sandbox, question("auto")).await.1.contains("Kept from the model: .env"))
        .await;
    let forked = sent(&sandbox);
    assert_eq!((&forked["model"], &forked["reasoning_effort"]), (&json!("two"), &json!("low")));
    assert_has(forked.to_string(), "THE SUMMARY");
    for part in ["OLD ANSWER", "HIDDEN VALUE"] {
        assert_lacks(forked.to_string(), part);
    }

    pi.enter("/new").await;
    pi.until("New session started").await;
    assert_lacks(ask(&sandbox, question("auto")).await.0, "THE SUMMARY");
    pi.enter("/quit").await;
    within("Pi to exit", pi.child.wait()).await.unwrap();
    assert_eq!(files(), Vec::<PathBuf>::new());
    assert_has(post(&sandbox, "/v1/runs", question("auto")).await.problem("peer_failed"), "is gone");
}

#[tokio::test]
#[ignore = "needs Pi"]
async fn pi_in_a_terminal_gets_a_selection_and_waits_for_enter() {
    let sandbox = Sandbox::new().await;
    let editor =
        editing(&sandbox, &format!("{{ cli = {{ agents = {{ pi = {:?} }} }} }}", configured_pi(&sandbox))).await;
    for (name, value) in OFFLINE {
        editor.lua(&format!("vim.env.{name} = '{value}'")).await;
    }
    editor.keys("Vj:VantageCLI pi<CR>").await;
    editor.until_screen("@cart.lua lines 1-2").await;
    assert!(sandbox.provider.requests().is_empty());
    sandbox.provider.script([Turn::text("IT ADDS ONE")]);
    editor.keys("why?<CR>").await;
    editor.until_screen("IT ADDS ONE").await;
    assert_has(sent(&sandbox).to_string(), r"@cart.lua lines 1-2\n```lua\nlocal sum = 0\nsum = sum + 1\n```\nwhy?");
    editor.keys(r"<C-\><C-n>").await;
    editor.quit().await;
}

#[tokio::test]
#[ignore = "needs tmux"]
async fn an_agent_in_a_tmux_pane_gets_pastes_until_it_leaves() {
    let sandbox = Sandbox::new().await;
    let socket = sandbox.home.join("tmux");
    let _server = sandbox.command("tmux").args(["-D", "-f", "/dev/null", "-S"]).arg(&socket).spawn().unwrap();
    until("tmux to listen", async || socket.exists()).await;
    let tmux = async |arguments: &[&str]| {
        Output::of(sandbox.command("tmux").arg("-S").arg(&socket).args(arguments)).await.stdout
    };
    tmux(&["new-session", "-d", "-s", "work", "sh", "-c", RECORDER, ";", "new-window", "sh"]).await;
    until("the agent", async || tmux(&["display", "-p", "-t", "%0", "#{pane_current_command}"]).await == "cat\n").await;
    tmux(&["copy-mode", "-t", "%0"]).await;

    let editor = editing(&sandbox, "{}").await;
    editor.lua(&format!("vim.env.TMUX = {socket:?} .. ',0,0'; T.choose('cat')")).await;
    editor.command("2VantageCLI tmux").await;
    editor.until_notified("Pasted into cat in tmux pane work:0.0").await;
    assert_eq!(editor.eval("#T.offered").await, 1);
    editor.lua(r"V.cli_send({ args = '; kill-server #(touch marker)\27[201~\nEnter' }); V.cli_reference()").await;
    let texts =
        ["@cart.lua line 2\n```lua\nsum = sum + 1\n```\n", "; kill-server #(touch marker)␛[201~\nEnter", "@cart.lua "];
    assert_pasted(&sandbox, &texts).await;
    assert_eq!(tmux(&["list-buffers"]).await, "");

    tmux(&["respawn-pane", "-k", "-t", "%0", "sh"]).await;
    editor.command("VantageCLISend touch marker").await;
    editor.until_notified("has exited. Nothing was pasted.").await;
}
