//! Finding the run that wrote a line.

use serde_json::{Value, json};

use super::{editing, settled, shop, start_with};
use crate::daemon::explain::{commit, post, result, run, sent};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has_all};

/// Runs a chat, and returns its session.
pub async fn write(sandbox: &Sandbox, prompt: &str, call: Turn) -> String {
    let api = sandbox.daemon().await;
    let session = api.session().await;
    sandbox.provider.script([call, Turn::text("Negative prices are refunds.")]);
    let mut events = api.run(&session, json!({ "prompt": prompt, "approval": "auto" })).await;
    while let Some(event) = events.next().await.filter(|event| event["type"] != "run.finished") {
        if event["type"] == "approval.requested" {
            api.post(&format!("/v1/approvals/{}", event["id"].as_str().unwrap()), json!({ "decision": "allow" })).await;
        }
    }
    result(&events.finish().await);
    session
}

/// The prompt for each line of the file that has one, by the line's trimmed text.
async fn prompts(sandbox: &Sandbox, file: &str) -> Value {
    let api = sandbox.daemon().await;
    let path = sandbox.project.join(file);
    let mut found = Vec::new();
    for (line, text) in (1..).zip(std::fs::read_to_string(&path).unwrap().lines()) {
        let reply = api.get(&format!("/v1/blame?path={}&line={line}", path.display())).await;
        match reply.status {
            200 => found.push(json!([text.trim(), reply.json["prompt"]])),
            _ => drop(reply.problem("not_found")),
        }
    }
    found.into()
}

fn change(sandbox: &Sandbox, file: &str, change: impl Fn(String) -> String) {
    sandbox.write(file, change(std::fs::read_to_string(sandbox.project.join(file)).unwrap()));
}

#[tokio::test]
async fn a_line_leads_to_its_prompt_after_commits_edits_moves_and_renames() {
    let sandbox = shop().await;
    let guard = "        if item.price < 0:\n            continue\n";
    let session =
        write(&sandbox, "Skip refunds.", editing("        amount +=", &format!("{guard}        amount +="))).await;
    write(&sandbox, "Shout.", editing("item.name", "item.name.upper()")).await;
    let undone = write(&sandbox, "Break.", editing("continue", "break")).await;
    assert_eq!(post(&sandbox, &format!("/v1/sessions/{undone}/undo"), json!({})).await.status, 200);
    assert_eq!(post(&sandbox, &format!("/v1/sessions/{session}/fork"), json!({})).await.status, 201);
    let skip = [json!(["if item.price < 0:", "Skip refunds."]), json!(["continue", "Skip refunds."])];
    let shout = json!(["return item.name.upper()", "Shout."]);
    assert_eq!(prompts(&sandbox, "shop.py").await, json!([skip[0], skip[1], shout]));
    let api = sandbox.daemon().await;
    let relative = format!("/v1/blame?workspace={}&path=shop.py", sandbox.project.display());
    assert_eq!(api.get(&format!("{relative}&line=4")).await.json["session"], session);
    for line in [0, 99] {
        api.get(&format!("{relative}&line={line}")).await.problem("not_found");
    }

    commit(&sandbox).await;
    change(&sandbox, "shop.py", |text| {
        let (total, describe) = text.split_once("\n\n\n").unwrap();
        format!("import os\n{describe}\n\n{total}\n").replace("    ", "\t").replace('\n', "\r\n")
    });
    sandbox.git(&["mv", "shop.py", "store.py"]).await;
    assert_eq!(prompts(&sandbox, "store.py").await, json!([shout, skip[0], skip[1]]));
    write(&sandbox, "Rename.", Turn::call("rename_file", json!({ "path": "store.py", "new_path": "a.py" }))).await;
    write(&sandbox, "Move.", Turn::call("bash", json!({ "command": "mv a.py b.py" }))).await;
    assert_eq!(prompts(&sandbox, "b.py").await, json!([shout, skip[0], skip[1]]));

    // The user moves one function to another file, and rewrites a line of the other function.
    sandbox.write("names.py", "# Names\ndef describe(item):\n    return item.name.upper()\n");
    change(&sandbox, "b.py", |text| text.replace("return item.name.upper()", "pass").replace("< 0", "<= 0"));
    assert_eq!(prompts(&sandbox, "names.py").await, json!([shout]));
    assert_eq!(prompts(&sandbox, "b.py").await, json!([skip[1]]));
}

#[tokio::test]
async fn a_question_about_a_line_gets_the_conversation_that_wrote_it() {
    let sandbox = shop().await;
    write(&sandbox, "Skip refunds.", editing("item.price", "max(item.price, 0)")).await;
    run(&sandbox, json!({ "prompt": "Something else." }), [Turn::text("Fine."), Turn::text("For refunds.")]).await;
    let range = json!({ "start": 4, "end": 4 });
    let question = json!({ "kind": "question", "text": "Why max?", "path": "shop.py", "range": range, "blame": true });
    assert_eq!(settled(&sandbox, &start_with(&sandbox, question).await).await["status"], "answered");
    assert_has_all(sent(&sandbox), &["Skip refunds.", "Negative prices are refunds.", "Why max?"]);
}
