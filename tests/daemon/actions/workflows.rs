//! Actions of several prompts.

use serde_json::json;

use super::{Sent, define_for_user};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has};

const STEPS: &str = "steps:\n  - Plan it\n  - { prompt: Make it, until: cat done, limit: 2 }\n  - Sum it up";

async fn with_workflow() -> Sandbox {
    let sandbox = Sandbox::new().await;
    define_for_user(&sandbox, "flow", STEPS, "Work with care.");
    sandbox
}

#[tokio::test]
async fn a_step_repeats_with_its_command_s_output_until_that_succeeds() {
    let sandbox = with_workflow().await;
    sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^cat done$']\n");
    let write = Turn::call("write", json!({ "path": "done", "content": "" }));
    sandbox.provider.script([
        Turn::text("Planned."),
        Turn::text("Tried."),
        write,
        Turn::text("Made."),
        Turn::text("Summed."),
    ]);
    let output = sandbox.vantage(&["ask", "--approval", "edits", "/flow"]).await;
    assert_eq!((output.code, &*output.stdout), (Some(0), "Planned.\n\nTried.\n\nMade.\n\nSummed.\n"), "{output:?}");
    let prompts: Vec<_> = sandbox.provider.requests().into_iter().map(|request| Sent(request.body).prompt()).collect();
    assert_has(&prompts[0], "Work with care.\n\nPlan it");
    assert_eq!((&*prompts[1], &*prompts[4]), ("Make it", "Sum it up"));
    assert_has(&prompts[2], "cat: done: No such file");
    assert!(prompts[2].ends_with("Make it"));
}

#[tokio::test]
async fn a_workflow_fails_at_its_limit() {
    let sandbox = with_workflow().await;
    sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^cat done$']\n");
    sandbox.provider.script(["Planned.", "Tried.", "Tried again."].map(Turn::text));
    let output = sandbox.vantage(&["ask", "/flow"]).await;
    assert_eq!((output.code, sandbox.provider.requests().len()), (Some(1), 3));
    assert_has(output.stderr, "stopped at step 2: `cat done` failed after try 2 of 2, with exit code 1");
}

#[tokio::test]
async fn its_command_passes_the_gate_and_a_no_or_a_cancel_ends_it() {
    let sandbox = with_workflow().await;
    let api = sandbox.daemon().await;
    for (denies, status) in [(true, "failed"), (false, "cancelled")] {
        let session = api.session().await;
        sandbox.provider.script(["Planned.", "Tried."].map(Turn::text));
        let mut events = api.run(&session, json!({ "prompt": "/flow" })).await;
        let approval = events.until("approval.requested").await;
        assert_eq!(approval["title"], "$ cat done");
        match denies {
            true => {
                api.post(&format!("/v1/approvals/{}", approval["id"].as_str().unwrap()), json!({ "decision": "deny" }))
                    .await
            }
            false => api.post(&format!("/v1/sessions/{session}/cancel"), json!({})).await,
        };
        assert_eq!(events.finish().await.status, status);
    }
    assert_eq!(sandbox.provider.requests().len(), 4);
}
