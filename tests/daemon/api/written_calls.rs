//! Tool calls that a model writes into its text.

use super::sent_text;
use crate::support::provider::Turn;
use crate::support::{Outcome, Sandbox, assert_has};

const READ: &str = r#"{"name": "read", "arguments": {"path": "a.txt"}}"#;

/// Has the model give these answers in turn, and checks that it was asked for all of them.
async fn run(sandbox: &Sandbox, answers: &[&str]) -> Outcome {
    sandbox.write("a.txt", "the file's text");
    sandbox.provider.script(answers.iter().map(|answer| Turn::text(answer)));
    let before = sandbox.provider.requests().len();
    let api = sandbox.daemon().await;
    let outcome = api.ask(&api.session().await, "Look").await;
    assert_eq!(sandbox.provider.requests().len() - before, answers.len(), "{answers:?}");
    outcome
}

#[tokio::test]
async fn a_clear_call_is_run() {
    let sandbox = Sandbox::new().await;
    for (answer, calls) in [
        (READ.to_owned(), 1),
        (format!("```json\n{READ}\n```"), 1),
        (format!("[{READ}, {READ}]"), 2),
        (format!("Let me look.\n<tool_call>\n{READ}\n</tool_call>\n<tool_call>{READ}"), 2),
        (r#"{"type": "function", "function": {"name": "read", "arguments": "{\"path\": \"a.txt\"}"}}"#.into(), 1),
        (r#"{"name": "read", "parameters": {"path": "a.txt"}}"#.into(), 1),
    ] {
        let outcome = run(&sandbox, &[&answer, "Done."]).await;
        assert_eq!((&*outcome.status, outcome.entries("tool").len()), ("completed", calls), "{answer}");
        assert_has(sent_text(&sandbox), "the file's text");
    }
}

#[tokio::test]
async fn a_doubtful_call_is_asked_for_again_once() {
    let sandbox = Sandbox::new().await;
    for answer in [
        &format!("I will read it.\n```json\n{READ}\n```"),
        &format!("I will read it.\n{READ}"),
        "<tool_call>\n<function=read>\n<parameter=path>\na.txt\n</parameter>\n</function>\n</tool_call>",
        r#"<function_calls><invoke name="read"><parameter name="path">a.txt</parameter></invoke></function_calls>"#,
        "```xml\n<read>\n<path>a.txt</path>\n</read>\n```",
        r#"[TOOL_CALLS]read[ARGS]{"path": "a.txt"}"#,
        r#"<tool_call>{"name": "read", "arguments": {"path": a.txt}}</tool_call>"#,
    ] {
        let outcome = run(&sandbox, &[answer, "That was an example."]).await;
        assert_eq!((&*outcome.status, outcome.entries("tool").len()), ("completed", 0), "{answer}");
        assert_has(sent_text(&sandbox), "so nothing was run");

        let outcome = run(&sandbox, &[answer, answer]).await;
        assert_eq!(outcome.error["code"], "unusable_answer", "{answer}");
    }
}

#[tokio::test]
async fn an_answer_that_only_talks_about_calls_is_an_answer() {
    let sandbox = Sandbox::new().await;
    for answer in [
        &format!("Qwen wraps a call in `<tool_call>`, as in `<tool_call>{READ}</tool_call>`"),
        &format!("A call looks like this:\n```json\n{READ}\n```\nThe server parses it."),
        r#"{"name": "vantage", "arguments": {}}"#,
        r#"{"name": "read", "description": "Reads a file", "parameters": {"type": "object"}}"#,
    ] {
        let outcome = run(&sandbox, &[answer]).await;
        assert_eq!((&*outcome.status, &*outcome.text), ("completed", answer));
    }
}
