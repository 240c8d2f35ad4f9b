//! Conversations of Claude Code and Codex on disk.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::{about, ask, called, claude, post, said, sent, user, write_lines};
use crate::support::{Sandbox, assert_has, assert_lacks};

fn codex(sandbox: &Sandbox, ids: &str, mut header: Value, records: &[Value]) -> PathBuf {
    header.as_object_mut().unwrap().entry("cwd").or_insert(json!(sandbox.project));
    let path = sandbox.home.join(format!(".codex/sessions/2027/01/02/rollout-2027-01-02T10-00-00-{ids}.jsonl"));
    write_lines(path, &[&[json!({ "type": "session_meta", "payload": header })], records].concat())
}

fn item(payload: Value) -> Value {
    json!({ "type": "response_item", "payload": payload })
}

fn message(role: &str, text: &str) -> Value {
    item(json!({ "type": "message", "role": role, "content": [{ "type": "input_text", "text": text }] }))
}

fn age(path: PathBuf, minutes: u64) {
    std::fs::File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_mins(minutes)).unwrap();
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("no {part} in {rest}")).1);
}

#[tokio::test]
async fn only_this_workspaces_conversations_are_listed_each_with_its_receiver() {
    let sandbox = Sandbox::new().await;
    let within = |folder: &str| {
        let mut prompt = user(&format!("In\n\u{1b}{folder}"));
        prompt["cwd"] = json!(sandbox.write(format!("{folder}/file"), "").parent().unwrap().canonicalize().unwrap());
        vec![prompt, said("Yes.")]
    };
    age(claude(&sandbox, "top", vec![user("<command-name>/model</command-name>"), user("Fix it"), said("Done.")]), 3);
    age(claude(&sandbox, "below", within("src")), 1);
    claude(&sandbox, "neighbour", within("../project-two"));
    let asked = [message("user", "# AGENTS.md instructions for /\n"), message("user", "Add tests")];
    age(codex(&sandbox, "mine", json!({ "source": "cli" }), &asked), 2);
    codex(&sandbox, "helper", json!({ "source": { "subagent": "review" } }), &asked);
    codex(&sandbox, "other", json!({ "cwd": sandbox.home }), &asked);

    let items = post(&sandbox, "/v1/adjacent", json!({})).await.json["items"].clone();
    let row = |item: &Value| format!("{} {} {}", item["agent"], item["title"], item["model"]).replace('"', "");
    let rows: Vec<_> = items.as_array().unwrap().iter().map(row).collect();
    assert_eq!(rows, ["Claude Code In src local/test", "Codex Add tests local/test", "Claude Code Fix it local/test"]);
    assert_eq!(items[2]["choice"], about("claude_code", "top")["args"]["adjacent"]);
    for (agent, id) in [("claude_code", "neighbour"), ("codex", "other"), ("claude_code", "../top")] {
        post(&sandbox, "/v1/runs", about(agent, id)).await.problem("not_found");
    }
    assert!(sandbox.provider.requests().is_empty());
}

#[tokio::test]
async fn a_claude_code_fork_ends_at_the_last_complete_turn_and_stores_none_of_it() {
    let sandbox = Sandbox::new().await;
    let [call, result] = called("Edit", json!({ "file_path": "cart.lua", "new_string": "sum = 1" }), "Updated.");
    let [running, _] = called("Bash", json!({ "command": "UNFINISHED" }), "");
    let attached = json!({ "type": "file", "filename": "notes.md", "content": { "file": { "content": "ATTACHED" } } });
    let attachment = json!({ "type": "attachment", "attachment": attached });
    let path = claude(
        &sandbox,
        "c",
        vec![user("Fix it"), attachment, call, result, said("THE REASON"), user("NEXT"), running],
    );
    let before = std::fs::read(&path).unwrap();

    let (sent, notices) = ask(&sandbox, about("claude_code", "c")).await;
    assert_in_order(&sent, &["Fix it", "ATTACHED", "new_string: sum = 1", "Updated.", "THE REASON", "Why?"]);
    for part in ["NEXT", "UNFINISHED"] {
        assert_lacks(&sent, part);
    }
    assert_eq!(notices, "Forked Claude Code conversation c, for local/test. Its unfinished turn is left out.");
    assert_lacks(sandbox.written(), "THE REASON");
    assert_eq!(std::fs::read(path).unwrap(), before);
}

#[tokio::test]
async fn after_a_compaction_the_fork_knows_what_the_agent_does() {
    let sandbox = Sandbox::new().await;
    let boundary = json!({
        "type": "system", "subtype": "compact_boundary", "parentUuid": null, "logicalParentUuid": "u3",
        "compactMetadata": { "preservedSegment": { "headUuid": "u3", "tailUuid": "u3" } },
    });
    let mut summary = user("SUMMARY");
    summary["isCompactSummary"] = json!(true);
    claude(
        &sandbox,
        "c",
        vec![user("OLD"), said("OLD"), user("OLD"), said("KEPT"), boundary, summary, user("NEW"), said("END")],
    );
    let (sent, _) = ask(&sandbox, about("claude_code", "c")).await;
    assert_in_order(&sent, &["SUMMARY", "KEPT", "NEW", "END"]);
    assert_lacks(sent, "OLD");

    for (summary, known, unknown) in [("SUMMARY", "SUMMARY", "OLD"), ("", "OLD", "SUMMARY")] {
        let kept =
            [message("user", "TASK")["payload"].clone(), json!({ "type": "compaction", "encrypted_content": "x" })];
        let compacted = json!({ "type": "compacted", "payload": { "message": summary, "replacement_history": kept } });
        codex(
            &sandbox,
            "x",
            json!({}),
            &[message("user", "TASK"), message("assistant", "OLD"), compacted, message("assistant", "END")],
        );
        let (sent, _) = ask(&sandbox, about("codex", "x")).await;
        assert_in_order(&sent, &["TASK", known, "END"]);
        assert_lacks(sent, unknown);
    }
}

#[tokio::test]
async fn a_rewound_codex_conversation_goes_on_from_part_of_its_earlier_file() {
    let sandbox = Sandbox::new().await;
    let patch = "*** Begin Patch\n*** Update File: cart.lua\n+sum = 1\n*** End Patch";
    let mut records = vec![
        message("developer", "INJECTED"),
        message("user", "Fix it"),
        item(json!({ "type": "custom_tool_call", "call_id": "1", "name": "apply_patch", "input": patch })),
        item(json!({ "type": "custom_tool_call_output", "call_id": "1", "output": "Patched." })),
    ];
    let end = codex(&sandbox, "x", json!({}), &records).metadata().unwrap().len();
    records.extend([message("user", "REWOUND"), message("assistant", "REWOUND")]);
    let earlier = codex(&sandbox, "x", json!({}), &records);
    age(earlier.clone(), 1);
    let header = json!({ "history_base": { "thread_id": "x", "end_byte_offset": end } });
    codex(&sandbox, "x_y", header, &[message("user", "Instead"), message("assistant", "END")]);

    let (sent, _) = ask(&sandbox, about("codex", "x")).await;
    assert_in_order(&sent, &["Fix it", "+sum = 1", "Patched.", "Instead", "END"]);
    for part in ["INJECTED", "REWOUND"] {
        assert_lacks(&sent, part);
    }
    std::fs::remove_file(earlier).unwrap();
    assert_has(post(&sandbox, "/v1/runs", about("codex", "x")).await.problem("peer_failed"), "gone or compressed");
}

#[tokio::test]
async fn a_long_conversation_is_fitted_and_says_what_gave_way() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("context_window = 8192");
    let exchange = |number: usize| {
        let [call, result] = called("Read", json!({ "file_path": number }), &"漢".repeat(3000));
        [user(&format!("PROMPT {number}.")), call, result, said(&format!("ANSWER {number}."))]
    };
    claude(&sandbox, "c", (0..40).flat_map(exchange).collect());
    let (body, notices) = ask(&sandbox, about("claude_code", "c")).await;
    assert_in_order(&body, &["Its start is left out", "PROMPT 39.", "… left out …", "ANSWER 39."]);
    assert_lacks(&body, "PROMPT 0.");
    assert_in_order(&notices, &["To fit local/test", "older message(s) left out", "shortened"]);
    assert!(sent(&sandbox)["messages"].to_string().len() < 8192 * 2);
}

#[tokio::test]
async fn nothing_is_sent_for_a_transcript_that_is_unusable_or_was_picked_for_another_provider() {
    let sandbox = Sandbox::new().await;
    claude(&sandbox, "new", vec![user("Hi"), json!({ "type": "answer.v9", "words": "Hello" })]);
    assert_has(
        post(&sandbox, "/v1/runs", about("claude_code", "new")).await.problem("peer_failed"),
        "no complete turn",
    );

    let huge = claude(&sandbox, "huge", vec![user("Hi"), said("Hello")]);
    std::fs::File::options().write(true).open(huge).unwrap().set_len(1 << 30).unwrap();
    assert_has(post(&sandbox, "/v1/runs", about("claude_code", "huge")).await.problem("too_large"), "256 MiB");

    claude(&sandbox, "c", vec![user("Hi"), said("Hello")]);
    let mut body = about("claude_code", "c");
    body["args"]["adjacent"]["provider"] = json!("ollama");
    assert_has(post(&sandbox, "/v1/runs", body).await.problem("forbidden"), "picked for ollama");
    assert!(sandbox.provider.requests().is_empty());
}
