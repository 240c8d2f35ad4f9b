use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{KEY, approve_copilot, copilot, failed, first_run, last_key, pi_login, succeeded};
use crate::support::provider::Turn;
use crate::support::{BINARY, Output, Sandbox, Terminal, assert_has, assert_lacks, until, within};

async fn pipe_key(sandbox: &Sandbox, provider: &str, key: &str) -> Output {
    Output::piping(key.as_bytes(), sandbox.command(BINARY).args(["login", provider])).await
}

#[tokio::test]
async fn a_piped_key_serves_until_the_logout_and_is_written_in_one_private_file() {
    let sandbox = Sandbox::new().await;
    first_run(&sandbox);
    assert_eq!(succeeded(pipe_key(&sandbox, "groq", &format!("\u{feff}{KEY}\r\n")).await), "Logged in to groq.\n");
    sandbox.provider.script([Turn::text("One."), Turn::error(401, &format!("Bad key {KEY}"))]);
    assert_eq!(succeeded(sandbox.vantage(&["ask", "Hi"]).await), "One.\n");
    assert_eq!(last_key(&sandbox), KEY);
    assert_lacks(failed(sandbox.vantage(&["ask", "Hi"]).await), KEY);
    assert_has(succeeded(sandbox.vantage(&["login"]).await), "has a key from `vantage login`");
    assert_eq!(fs::metadata(sandbox.state.join("credentials.json")).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(sandbox.written().matches(KEY).count(), 1);

    assert_eq!(succeeded(sandbox.vantage(&["logout", "groq"]).await), "Logged out of groq.\n");
    assert_has(failed(sandbox.vantage(&["ask", "Hi"]).await), "vantage login groq");
    sandbox.vantage(&["stop"]).await;
    assert_lacks(sandbox.written(), KEY);
}

#[tokio::test]
async fn a_variable_that_outranks_a_login_is_named() {
    let sandbox = Sandbox::new().await;
    let with_variable = |action| {
        let mut command = sandbox.command(BINARY);
        command.args([action, "groq"]).env("GROQ_API_KEY", "exported");
        command
    };
    assert_has(succeeded(Output::piping(KEY.as_bytes(), &mut with_variable("login")).await), "GROQ_API_KEY outranks");
    assert_has(succeeded(Output::of(&mut with_variable("logout")).await), "still has a key from GROQ_API_KEY");
}

#[tokio::test]
async fn bad_logins_say_why_and_store_nothing() {
    let sandbox = Sandbox::new().await;
    for (provider, key, cause) in
        [("nobody", KEY, "no provider `nobody`"), ("groq", "", "needs a key"), ("groq", "a b", "not a key")]
    {
        assert_has(failed(pipe_key(&sandbox, provider, key).await), cause);
    }
    assert_has(failed(sandbox.vantage(&["logout", "nobody"]).await), "no provider `nobody`");
    assert_has(succeeded(sandbox.vantage(&["logout", "groq"]).await), "No login was stored");
    assert_lacks(sandbox.written(), KEY);
}

#[tokio::test]
async fn a_typed_key_is_not_shown() {
    let sandbox = Sandbox::new().await;
    let (mut terminal, _child) = Terminal::run(&sandbox, &["login", "groq"]);
    terminal.until("not shown").await;
    terminal.send(&format!("{KEY}\n")).await;
    assert_lacks(terminal.until("Logged in").await.replace('\n', ""), KEY);
    assert_has(sandbox.written(), KEY);
}

#[tokio::test]
async fn a_device_login_shows_its_code_and_waits() {
    let sandbox = Sandbox::new().await;
    copilot(&sandbox);
    let (mut terminal, mut child) = Terminal::run(&sandbox, &["login", "github-copilot"]);
    assert_has(terminal.until("AB-12").await, "https://x.invalid");
    approve_copilot(&sandbox);
    terminal.until("Logged in to copilot.").await;
    assert!(within("the login to end", child.wait()).await.unwrap().success());
    let quota = sandbox.daemon().await.post("/v1/providers/copilot/quota", json!({})).await;
    assert_eq!(quota.json["quota"], json!({"remaining": 12.0, "total": 300.0, "resets": null}));
}

#[tokio::test]
async fn a_waiting_login_does_not_hold_up_the_daemons_stop() {
    let sandbox = Sandbox::new().await;
    copilot(&sandbox);
    let login = sandbox.command(BINARY).args(["login", "copilot"]).spawn().unwrap();
    until("a poll", async || !sandbox.provider.requests_to("/login/oauth").is_empty()).await;
    succeeded(sandbox.vantage(&["stop"]).await);
    assert_has(failed(Output::wait(login).await), "stopped during the login");
}

#[tokio::test]
async fn a_first_run_offers_the_logins_that_work_and_takes_none_unasked() {
    let sandbox = Sandbox::new().await;
    first_run(&sandbox);
    pi_login(&sandbox);
    let message = failed(sandbox.vantage(&["ask", "Hi"]).await);
    assert_has(&message, "vantage models --use groq/");
    assert_lacks(&message, "openai-codex");
    assert_has(succeeded(sandbox.vantage(&["login"]).await), "has expired. Run `vantage login openai-codex`");
    assert!(sandbox.provider.requests().is_empty());

    let (mut terminal, _child) = Terminal::run(&sandbox, &["login"]);
    terminal.until("No model is set").await;
    terminal.send("y\n").await;
    terminal.until("Using groq/").await;
    sandbox.provider.script([Turn::text("One.")]);
    assert_eq!(succeeded(sandbox.vantage(&["ask", "Hi"]).await), "One.\n");
    assert_eq!(last_key(&sandbox), KEY);
}

#[tokio::test]
async fn an_approved_env_shows_no_providers_key() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("api_key_env = 'OWN_KEY'\n[permission.allow.bash.arguments]\ncommand = ['^env$']");
    sandbox.provider.script([Turn::call("bash", json!({"command": "env"})), Turn::text("Done.")]);
    let variables = [("OWN_KEY", KEY), ("OPENAI_API_KEY", KEY), ("ORDINARY", "visible")];
    succeeded(Output::of(sandbox.command(BINARY).args(["ask", "Hi"]).envs(variables)).await);
    let result = sandbox.provider.requests()[1].body.to_string();
    assert_has(&result, "ORDINARY=visible");
    assert_lacks(result + &sandbox.written(), KEY);
}
