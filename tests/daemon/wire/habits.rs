//! What is learned from a server's refusals.

use serde_json::json;

use super::{Conversation, assert_answers, assert_fails};
use crate::support::provider::{Format, Turn};
use crate::support::{assert_has, assert_lacks};

#[tokio::test]
async fn each_session_offers_tools_anew_and_hears_why_they_were_refused() {
    let mut chat = Conversation::speaking(Format::Chat, "").await;
    for complaint in ["`tool calling` is not supported with this model", "'tools' is not supported", "requires --jinja"]
    {
        chat.session = chat.api.session().await;
        let outcome = chat.ask([Turn::error(400, complaint), Turn::text("One.")]).await;
        assert_answers(&outcome, "One.");
        assert_has(outcome.entries("notice")[0]["text"].as_str().unwrap(), complaint);
    }
    let offered: Vec<_> = chat.requests().iter().map(|request| request.body.get("tools").is_some()).collect();
    assert_eq!(offered, [true, false].repeat(3));
}

#[tokio::test]
async fn a_refused_attachment_fails_only_its_own_run() {
    const IMAGE: &str =
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
    let chat = Conversation::speaking(Format::Chat, "").await;
    let refusal = || Turn::error(400, "image_url is only supported by certain models");
    let mut prompt = chat.prompt(json!({}));
    prompt["attachments"] = json!([{"data": IMAGE, "name": "shot.png"}]);
    chat.sandbox.provider.script([refusal()]);
    assert_fails(&chat.api.run(&chat.session, prompt).await.finish().await, "provider_error");
    assert_has(chat.last().body.to_string(), IMAGE);

    let outcome = chat.ask([refusal(), Turn::text("One.")]).await;
    assert_answers(&outcome, "One.");
    assert_has(outcome.entries("notice")[0]["text"].as_str().unwrap(), "left out");
    assert_answers(&chat.ask([Turn::text("Two.")]).await, "Two.");
    assert_lacks(chat.last().body.to_string(), IMAGE);
}
