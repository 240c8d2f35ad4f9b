//! Writes random conversations in each agent's format, adds noise, and checks that they are read back unchanged.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{claude, codex};
use crate::forks::background::Background;
use crate::forks::conversation::{Call, Content, Conversation, Message};
use crate::forks::records::records;

/// A prompt, and the outputs of the calls in each response to it. The last response makes no calls.
#[derive(Debug, Clone)]
struct Exchange {
    prompt: String,
    outputs: Vec<Vec<String>>,
    is_taken_back: bool,
}

impl Exchange {
    fn responses(&self) -> impl Iterator<Item = (usize, &[String])> {
        self.outputs.iter().map(Vec::as_slice).chain([&[][..]]).enumerate()
    }
}

fn exchanges() -> impl Strategy<Value = Vec<Exchange>> {
    let text = || "[a-z][a-z漢🙂\"\\\\\n ]{0,8}";
    let one = (text(), vec(vec(text(), 1..4), 0..3), proptest::bool::weighted(0.2));
    let all = vec(one.prop_map(|(prompt, outputs, is_taken_back)| Exchange { prompt, outputs, is_taken_back }), 1..5);
    all.prop_filter("Claude Code records a rewind only by what follows it", |all| !all[all.len() - 1].is_taken_back)
}

fn expected(exchanges: &[Exchange]) -> Vec<Message> {
    let reply = |(step, outputs): (usize, &[String])| {
        let call = |output: &String| Call::shell("ls", output, None);
        Message::Reply { text: format!("Step {step}."), calls: outputs.iter().map(call).collect() }
    };
    let kept = exchanges.iter().filter(|exchange| !exchange.is_taken_back);
    kept.flat_map(|one| [Message::Prompt(Content::text(&one.prompt))].into_iter().chain(one.responses().map(reply)))
        .collect()
}

fn as_claude(exchanges: &[Exchange]) -> Vec<Value> {
    let mut records = Vec::<Value>::new();
    let mut head = Value::Null;
    let mut add = |parent: &Value, kind: &str, message: Value| {
        let uuid = json!(format!("u{}", records.len()));
        records.push(json!({ "uuid": uuid, "parentUuid": parent, "type": kind, "message": message }));
        uuid
    };
    for (number, exchange) in exchanges.iter().enumerate() {
        let mut at = add(&head, "user", json!({ "content": exchange.prompt }));
        for (step, outputs) in exchange.responses() {
            let block = |block: Value| json!({ "id": format!("m{number}.{step}"), "content": [block] });
            at = add(&at, "assistant", block(json!({ "type": "thinking", "thinking": "Hm." })));
            at = add(&at, "assistant", block(json!({ "type": "text", "text": format!("Step {step}.") })));
            let mut calls = Vec::new();
            for id in 0..outputs.len() {
                let call = json!({ "type": "tool_use", "id": format!("t{id}"), "name": "shell", "input": { "command": "ls" } });
                at = add(&at, "assistant", block(call));
                calls.push(at.clone());
            }
            for (id, output) in outputs.iter().enumerate().rev() {
                let result = json!({ "type": "tool_result", "tool_use_id": format!("t{id}"), "content": output });
                at = add(&calls[id], "user", json!({ "content": [result] }));
            }
        }
        head = if exchange.is_taken_back { head } else { at };
    }
    records
}

fn as_codex(exchanges: &[Exchange]) -> Vec<Value> {
    let item = |payload: Value| json!({ "type": "response_item", "payload": payload });
    let message =
        |role: &str, text: &str| item(json!({ "type": "message", "role": role, "content": [{ "text": text }] }));
    let mut records = Vec::new();
    for exchange in exchanges {
        records
            .extend([message("developer", "Obey."), message("user", "<environment_context>/</environment_context>")]);
        records.push(message("user", &exchange.prompt));
        for (step, outputs) in exchange.responses() {
            records.push(message("assistant", &format!("Step {step}.")));
            records.extend((0..outputs.len()).map(|id| {
                item(json!({ "type": "function_call", "call_id": id, "name": "shell", "arguments": r#"{"command":"ls"}"# }))
            }));
            let output =
                |(id, output)| item(json!({ "type": "function_call_output", "call_id": id, "output": output }));
            records.extend(outputs.iter().enumerate().rev().map(output));
        }
        let rollback = json!({ "type": "event_msg", "payload": { "type": "thread_rolled_back", "num_turns": 1 } });
        records.extend(exchange.is_taken_back.then_some(rollback));
    }
    records
}

fn read(is_claude: bool, bytes: &[u8]) -> Conversation {
    if is_claude { claude::parse(records(bytes)) } else { codex::parse(records(bytes)) }.unwrap()
}

fn written(is_claude: bool, exchanges: &[Exchange]) -> Vec<Value> {
    if is_claude { as_claude(exchanges) } else { as_codex(exchanges) }
}

fn joined(records: &[Value], between: &str) -> String {
    records.iter().map(|record| format!("{record}{between}")).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_active_branch_is_read_through_noise(
        exchanges in exchanges(),
        is_claude: bool,
        between in proptest::sample::select(&["\n", "\r\n", "\n\n", "\n{\"type\":\"new\"}\n", "\n{\"cut\n", "\n[1]\n"][..]),
    ) {
        let file = format!("\u{feff}{}", joined(&written(is_claude, &exchanges), between));
        let mut conversation = read(is_claude, file.as_bytes());
        prop_assert!(!conversation.drop_unfinished());
        prop_assert_eq!(conversation.messages, expected(&exchanges));
    }

    #[test]
    fn a_file_that_is_being_written_gives_only_answered_calls(mut exchanges in exchanges(), is_claude: bool, cut: prop::sample::Index) {
        exchanges.retain(|exchange| !exchange.is_taken_back);
        let file = joined(&written(is_claude, &exchanges), "\n");
        let mut conversation = read(is_claude, &file.as_bytes()[..cut.index(file.len())]);
        conversation.drop_unfinished();
        let mut found = conversation.messages;
        let whole = expected(&exchanges);
        // A reply that was cut off before its first call looks complete, so ignore it.
        found.pop_if(|last| matches!(last, Message::Reply { calls, .. } if calls.is_empty()));
        prop_assert!(whole.starts_with(&found), "{found:#?}");
    }

    #[test]
    fn records_in_any_order_and_shape_give_no_more_than_was_written(
        exchanges in exchanges(),
        is_claude: bool,
        corruptions in vec((any::<prop::sample::Index>(), any::<prop::sample::Index>(), 0..3), 1..8),
    ) {
        let mut records = written(is_claude, &exchanges);
        for (one, other, corruption) in corruptions {
            let one = one.index(records.len());
            let other = other.index(records.len());
            match corruption {
                0 => records.swap(one, other),
                1 => records[one]["parentUuid"] = records[other]["uuid"].clone(),
                _ => records[one][if is_claude { "message" } else { "payload" }] = json!([other]),
            }
        }
        let conversation = read(is_claude, joined(&records, "\n").as_bytes());
        prop_assert!(conversation.messages.len() <= records.len());
        prop_assert!(Background::of(conversation, "Codex", "local/test", 2000).is_ok());
    }
}
