//! Tools, calls and results: none of them may fail a request.

use serde_json::{Value, json};
use vantage_model::ToolSpec;

use super::exchange::{Exchange, MODELS, tool, yes};
use super::{Conversation, FORMATS, assert_answers, read};
use crate::support::provider::{Format, Turn};
use crate::support::{assert_has, assert_lacks};

#[tokio::test]
async fn any_schema_is_accepted_and_its_names_are_mapped_back() {
    for model in MODELS {
        let mut exchange = Exchange::new().await;
        let properties = json!({
            "$filter": {"type": "string"},
            "list": {"type": "array"},
            "pair": {"type": "array", "items": [{"type": "string"}, {"type": "number"}]},
            "lost": {"$ref": "#/definitions/lost"},
        });
        exchange.tools.push(tool("bare", json!({"type": "object"})));
        exchange.tools.push(tool("odata.query", json!({"oneOf": [{"properties": properties}]})));
        let call = exchange.call(model, Turn::call("odata_query", json!({"_filter": "a"}))).await;
        assert_eq!((&call["name"], &call["arguments"]), (&json!("odata.query"), &json!({"$filter": "a"})));
        exchange.ask(model, [yes()]).await;
        assert_lacks(exchange.sent().to_string(), "$filter");
        assert_eq!(exchange.library.provider.requests().len(), 2, "{model}");
    }
}

#[tokio::test]
async fn a_tool_that_is_still_refused_is_left_out_with_one_notice() {
    for (model, complaint) in [
        (MODELS[0], "Invalid schema for function 'odd': something is wrong"),
        (MODELS[1], "Invalid 'tools[1].description': string too long"),
        (MODELS[2], "tools.1.custom.input_schema: JSON schema is invalid"),
        (MODELS[3], "* GenerateContentRequest.tools[0].function_declarations[1].parameters: bad"),
    ] {
        let mut exchange = Exchange::new().await;
        exchange.tools.push(tool("odd", json!({})));
        exchange.ask(model, [Turn::error(400, complaint), yes()]).await;
        exchange.assert_one_notice("`odd`");
        exchange.add_prompt();
        exchange.ask(model, [yes()]).await;
        assert!(exchange.notices.is_empty());
        assert_has(exchange.sent()["tools"].to_string(), "read");
        assert_lacks(exchange.sent()["tools"].to_string(), "odd");
    }
}

#[tokio::test]
async fn tools_past_the_providers_limit_are_left_out_with_a_notice() {
    let mut exchange = Exchange::new().await;
    exchange.tools.extend((0..200).map(|number| tool(&format!("tool{number}"), json!({}))));
    exchange.ask(MODELS[1], [yes()]).await;
    exchange.assert_one_notice("at most 128 tools");
    assert_eq!(exchange.library.resolve(MODELS[2]).await.unwrap().tool_limit(), None);
}

#[tokio::test]
async fn the_image_of_a_result_reaches_the_model_even_if_the_call_failed() {
    let image = json!([{"name": "shot.png", "media_type": "image/png", "data": "iVBORw0KGgoAAAAN"}]);
    for model in
        ["deepseek/deepseek-flash", "mistral/mistral-medium-latest", MODELS[1], MODELS[2], MODELS[3], MODELS[4]]
    {
        let mut exchange = Exchange::new().await;
        let message = exchange.ask(model, [read("a").and_call("read", json!({"path": "b"}))]).await;
        for (call, status) in message.calls().zip(["failed", "ok"]) {
            exchange.add_result(&call.id, status, image.clone());
        }
        exchange.ask(model, [yes()]).await;
        assert_eq!(exchange.sent().to_string().matches("iVBORw0KGgoAAAAN").count(), 2, "{model}");
    }
}

#[tokio::test]
async fn the_user_is_told_once_about_an_image_that_the_model_cannot_read() {
    let mut exchange = Exchange::new().await;
    exchange.add(
        "user",
        json!({"content": [{"type": "media", "name": "a.gif", "media_type": "image/gif", "data": "R0lG"}]}),
    );
    exchange.ask(MODELS[3], [yes()]).await;
    exchange.assert_one_notice("a.gif");
    exchange.add_prompt();
    exchange.ask(MODELS[3], [yes()]).await;
    assert!(exchange.notices.is_empty());
}

#[tokio::test]
async fn a_free_text_tool_is_a_function_where_the_model_has_no_such_tools() {
    let patch = json!({"input": "*** Begin Patch\n\"a\"\n"});
    let mut exchange = Exchange::new().await;
    exchange.tools =
        vec![ToolSpec { free_text: true, ..tool("patch", json!({"properties": {"input": {"type": "string"}}})) }];
    assert_eq!(exchange.call(MODELS[1], Turn::call("patch", patch.clone())).await["arguments"], patch);
    exchange.ask(MODELS[1], [yes()]).await;
    let sent = exchange.sent();
    assert_eq!(sent["tools"], json!([{"type": "custom", "name": "patch", "description": "A tool."}]));
    assert_eq!(
        (&sent["input"][1]["input"], &sent["input"][2]["type"]),
        (&patch["input"], &json!("custom_tool_call_output"))
    );

    exchange.add_prompt();
    exchange.ask("openai/gpt-4o", [yes()]).await;
    let sent = exchange.sent();
    assert_eq!(
        (&sent["tools"][0]["type"], &sent["input"][1]["arguments"]),
        (&json!("function"), &json!(patch.to_string()))
    );

    exchange.add_prompt();
    exchange.ask(MODELS[1], [Turn::error(400, "Invalid value: 'custom'"), yes()]).await;
    assert_eq!(exchange.sent()["tools"][0]["type"], "function");
}

#[tokio::test]
async fn a_gpt_model_is_offered_apply_patch_as_free_text() {
    let chat = Conversation::speaking(Format::Responses, "").await;
    assert_answers(&chat.ask_with(json!({"model": "via-responses/gpt-5.4"}), [yes()]).await, "Yes.");
    let sent = chat.last().body;
    let offered = sent["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "apply_patch").unwrap();
    assert_eq!(offered["type"], "custom");
}

#[tokio::test]
async fn an_illegal_tool_name_is_an_error_for_the_model_and_breaks_no_later_request() {
    for format in FORMATS {
        let chat = Conversation::speaking(format, "").await;
        let outcome = chat.ask([Turn::call("read<|channel|>commentary", json!({"path": "a.txt"})), yes()]).await;
        assert_answers(&outcome, "Yes.");
        assert_eq!(outcome.entries("tool")[0]["status"], "failed");
        assert_answers(&chat.ask([yes()]).await, "Yes.");
    }
}

#[tokio::test]
async fn arguments_with_a_raw_newline_or_encoded_twice_are_read_as_meant() {
    let expected = json!({"text": "a\n\tb"});
    for model in &MODELS[..3] {
        for arguments in ["{\"text\": \"a\n\tb\"}".into(), json!(expected.to_string()).to_string()] {
            let call = Exchange::new().await.call(model, Turn::text("").and_raw_call("read", &arguments)).await;
            assert_eq!((&call["arguments"], &call["invalid"]), (&expected, &Value::Null), "{model}");
        }
    }
}

#[tokio::test]
async fn a_call_that_groq_rejects_is_an_error_that_the_model_can_mend() {
    let chat = Conversation::speaking(Format::Chat, "retries = 0").await;
    let error = |generated: &str| {
        let message = "parameters for tool read did not match schema: missing 'path'";
        json!({"error": {"message": message, "code": "tool_use_failed", "failed_generation": generated}})
    };
    for rejection in [
        Turn::raw_error(400, &error(r#"{"name": "read", "arguments": {"file": 1}}"#).to_string()),
        Turn::raw(&format!("event: error\ndata: {}\n\n", error("<function=read>{\"pa"))),
        Turn::raw(&format!("data: {}\n\n", error(""))),
    ] {
        let outcome = chat.ask([rejection, read("a.txt"), yes()]).await;
        assert_answers(&outcome, "Yes.");
        let [rejected, mended] = outcome.entries("tool")[..] else { panic!("{outcome:?}") };
        assert_has(rejected["text"].as_str().unwrap(), "missing 'path'");
        assert_eq!(mended["status"], "ok");
    }
}

#[tokio::test]
async fn a_history_with_repeated_ids_and_a_missing_result_is_accepted_everywhere() {
    let mut exchange = Exchange::new().await;
    let call = json!({"type": "tool_call", "id": "functions.read:0", "name": "read", "arguments": {}});
    for has_result in [true, true, false] {
        exchange.add("assistant", json!({"content": [call], "model": MODELS[0], "stop": "finished"}));
        exchange.add_result(if has_result { "functions.read:0" } else { "other" }, "ok", json!([]));
    }
    for model in MODELS {
        exchange.add_prompt();
        exchange.ask(model, [yes()]).await;
    }
    exchange.tools.clear();
    exchange.add_prompt();
    exchange.ask(MODELS[2], [yes()]).await;
    assert_lacks(exchange.sent().to_string(), "tool_use");
    assert_has(exchange.sent().to_string(), "Seen");
}
