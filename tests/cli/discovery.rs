use crate::support::provider::Turn;
use crate::support::{BINARY, Output, Sandbox, assert_has};

async fn ask(sandbox: &Sandbox, variables: &[&str]) -> Output {
    Output::of(sandbox.command(BINARY).args(["ask", "Hi"]).envs(variables.iter().map(|name| (name, "a-key")))).await
}

#[tokio::test]
async fn the_first_choice_is_announced_and_then_kept_to() {
    let sandbox = Sandbox::new().await;
    let url = sandbox.provider.url();
    sandbox.configure(&format!("[providers.openai]\nbase_url = '{url}/v1'\n[providers.groq]\nbase_url = '{url}/v1'"));
    sandbox.provider.script([Turn::text("One."), Turn::text("Two.")]);
    let first = ask(&sandbox, &["GROQ_API_KEY"]).await;
    assert_eq!(first.stdout, "One.\n", "{first:?}");
    assert_has(&first.stderr, "Using groq/");
    assert_has(&first.stderr, "GROQ_API_KEY");

    sandbox.vantage(&["stop"]).await;
    assert_eq!(ask(&sandbox, &["GROQ_API_KEY", "OPENAI_API_KEY"]).await.stderr, "");
    let requests = sandbox.provider.requests();
    assert_eq!(requests[0].body["model"], requests[1].body["model"]);

    let moved = ask(&sandbox, &["OPENAI_API_KEY"]).await;
    assert_eq!((moved.code, sandbox.provider.requests().len()), (Some(1), 2));
    assert_has(&moved.stderr, "GROQ_API_KEY");
    assert_has(&moved.stderr, "keeps to it");
}

#[tokio::test]
async fn with_nothing_to_use_one_message_says_what_to_do() {
    let sandbox = Sandbox::new().await;
    sandbox.configure("");
    sandbox.provider.reply("/api/tags", 404, serde_json::json!({}));
    let output = ask(&sandbox, &[]).await;
    assert_eq!((output.code, &*output.stdout, output.stderr.matches("vantage: ").count()), (Some(1), "", 1));
    for remedy in ["OPENAI_API_KEY", "Ollama", "config.toml"] {
        assert_has(&output.stderr, remedy);
    }
    assert_eq!(sandbox.vantage(&["check"]).await.code, Some(3));
}
