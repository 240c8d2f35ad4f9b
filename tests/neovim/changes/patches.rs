//! `apply_patch` with an editor connected, and the size of the tool schemas that such a chat gets.

use serde_json::{Value, json};

use super::{OpenedFile, POEM, until_hunks};
use crate::support::{assert_has, assert_lacks};

#[tokio::test]
async fn a_patch_lands_in_an_unsaved_buffer_and_a_failed_one_leaves_it_alone() {
    let opened = OpenedFile::poem(true).await;
    let update = "*** Begin Patch\n*** Update File: poem.txt\n-six\n+6\n seven!\n";
    let patch = |rest: &str| [("apply_patch", json!({ "input": format!("{update}{rest}*** End Patch") }))];
    let unsaved = POEM.replace("seven", "seven!");
    assert_has(&opened.calls(&patch("*** Add File: x\n+1\n*** Add File: x/y\n+2\n")).await[0], "no file was changed");
    assert_eq!(opened.text().await, unsaved);

    assert_has(&opened.calls(&patch("*** Add File: x\n+1\n")).await[0], "It is not saved");
    assert_eq!(opened.text().await, unsaved.replace("six", "6"));
    assert_eq!(opened.disk(), POEM.as_bytes());
    until_hunks(&opened.editor, &[6]).await;
}

#[tokio::test]
async fn the_tool_schemas_are_plain_and_small() {
    let opened = OpenedFile::poem(false).await;
    for edit_tool in ["edit", "apply_patch"] {
        let settings = format!("[models.'local/test']\nedit_tool = '{edit_tool}'\n[web_search]\nservice = 'brave'");
        opened.sandbox.configure_more(&settings);
        opened.calls(&[("ls", json!({}))]).await;
        let tools = opened.sandbox.provider.requests().pop().unwrap().body["tools"].clone();
        tools.as_array().unwrap().iter().for_each(|tool| assert_plain(&tool["function"]["parameters"]));
        let sent = tools.to_string();
        assert_has(&sent, "show_locations");
        assert_has(&sent, &format!(r#""name":"{edit_tool}""#));
        assert_lacks(&sent, "workdir");
        assert!(sent.len() <= 7300, "{} bytes: {sent}", sent.len());
        let system = opened.sandbox.provider.requests().pop().unwrap().body["messages"][0].to_string();
        assert!(system.len() + sent.len() < 10_000, "{} bytes: {system}", system.len());
    }
}

/// Checks that the schema has only what every provider accepts.
fn assert_plain(schema: &Value) {
    for keyword in schema.as_object().unwrap().keys() {
        assert!(["type", "description", "properties", "required", "items", "enum"].contains(&&**keyword), "{schema}");
    }
    match schema["type"].as_str().unwrap() {
        "object" => schema["properties"].as_object().unwrap().values().for_each(assert_plain),
        "array" => assert_plain(&schema["items"]),
        _ => {}
    }
}
