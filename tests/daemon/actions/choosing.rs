//! Asking which action a prompt would run.

use serde_json::json;

use super::define_for_user;
use crate::support::Sandbox;

#[tokio::test]
async fn the_daemon_chooses_among_its_own_actions_and_a_clients() {
    let sandbox = Sandbox::new().await;
    define_for_user(&sandbox, "ticket", "input: required", "Look it up.");
    let api = sandbox.daemon().await;
    let actions = json!([
        { "name": "Mend", "extends": "fix" },
        { "name": "tutor", "instructions": [{ "role": "system", "content": "Teach." }] },
        { "name": "broken", "temperature": "warm" },
    ]);
    for (prompt, default, expected) in [
        ("hello", None, json!([null, null, null, false, false])),
        ("hello", Some("tutor"), json!([null, null, "tutor", false, false])),
        ("hello", Some("Mend"), json!([null, null, null, false, false])),
        ("\u{feff} /mend, please", None, json!(["Mend", "fix", null, false, false])),
        ("/ticket", None, json!(["ticket", "ticket", null, true, false])),
        ("/ticket 7", None, json!(["ticket", "ticket", null, false, false])),
        ("/tutor", None, json!(["tutor", null, null, false, true])),
        ("/broken", None, json!(["broken", null, null, false, false])),
        ("/broken", Some("tutor"), json!(["broken", null, "tutor", false, true])),
        ("/unknown", None, json!([null, null, null, false, false])),
    ] {
        let setup = default.map_or(json!({}), |name| json!({ "action": { "chat": name } }));
        let client = json!({ "workspace": sandbox.project, "setup": setup });
        let query = json!({ "client": client, "prompt": prompt, "actions": actions });
        let choice = api.post("/v1/actions/choose", query).await.json;
        let found = json!([
            choice["called"]["name"],
            choice["called"]["definition"]["name"],
            choice["default"]["name"],
            choice["needs_input"],
            choice["starts_conversation"],
        ]);
        assert_eq!(found, expected, "{prompt:?} with the default {default:?}: {choice}");
    }
    assert_eq!(sandbox.provider.requests().len(), 0);
}
