use serde_json::json;

use super::{DOWN, enter, last_request, open_with};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_has_all};

#[tokio::test]
async fn a_plan_is_edited_and_approved() {
    let sandbox = Sandbox::new().await;
    sandbox.provider.script([Turn::text("1. Paint the door"), Turn::text("Painted.")]);
    let editor = sandbox.write("../editor.sh", "echo '2. Paint the wall' >> \"$1\"");
    let (mut terminal, _child) = open_with(&sandbox, &[], &[("VISUAL", &format!("sh {}", editor.display()))]).await;
    terminal.send("\x1b[Z").await;
    terminal.until("plan mode").await;
    enter(&mut terminal, "Renovate", "The plan waits").await;
    assert_has(last_request(&sandbox), "[Plan mode]");
    enter(&mut terminal, "", "Go on planning").await;
    terminal.send(&DOWN.repeat(2)).await;
    terminal.until("› Edit the plan").await;
    enter(&mut terminal, "", "› Approve, and start").await;
    let screen = enter(&mut terminal, DOWN, "Painted.").await;
    assert_has_all(last_request(&sandbox), &["I have edited the plan", "2. Paint the wall", "Plan mode is off"]);
    assert_has(screen, "  edits allowed · local/test");
}

#[tokio::test]
async fn todos_live_output_sub_agents_and_jobs_are_shown() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^sh wait.sh$']");
    sandbox.write("wait.sh", "echo compiling; until [ -e ../go ]; do sleep 0.01; done; echo broken; exit 3");
    sandbox.provider.script([
        Turn::call("todos", json!({ "items": [{ "text": "Build it", "status": "active" }, { "text": "Ship it" }] })),
        Turn::call("bash", json!({ "command": "sh wait.sh" })),
        Turn::call("task", json!({ "agent": "explore", "prompt": "Find the cause" })),
        Turn::text("The cause is a typo."),
        Turn::text("All clear."),
    ]);
    let (mut terminal, _child) = open_with(&sandbox, &[], &[]).await;
    terminal.send("Go\r").await;
    assert_has_all(terminal.until("wait.sh\n  compiling\n● Build it").await, &["[>] Build it", "[ ] Ship it"]);
    sandbox.write("../go", "");
    assert_has_all(terminal.until("Done ·").await, &["✗ ", "  broken", "All clear."]);

    enter(&mut terminal, "/tasks", "› explore: Find the cause").await;
    enter(&mut terminal, "", "The cause is a typo.").await;
    enter(&mut terminal, "q!echo serving; sleep 100 &", "1 job").await;
    enter(&mut terminal, "/jobs", "Stop 1").await;
    enter(&mut terminal, DOWN, "Stopped the job").await;
    terminal.until_gone("1 job").await;
}
