//! Reads Codex's transcripts, which are at `sessions/<year>/<month>/<day>/rollout-<time>-<id>.jsonl`.
//!
//! A transcript logs the model's input and output. A forked or rewound conversation continues in a new file. The new
//! file names the part of the older file that it starts from.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files::{SIZE_LIMIT, children, open, stem};
use crate::acp::prompt::typed_text;
use crate::forks::conversation::{Call, Content, Conversation, Message, tagged};

/// Returns the conversation id and path of each transcript, for all workspaces.
pub fn files(home: &Path) -> Vec<(String, PathBuf)> {
    rollouts(home).filter_map(|path| Some((ids(&path)?.0.into(), path))).collect()
}

/// Returns the files that hold a conversation, oldest first, and how many bytes of each belong to it.
pub fn lineage(path: &Path, home: &Path) -> io::Result<Vec<(PathBuf, u64)>> {
    let all = rollouts(home).chain(children(&home.join("archived_sessions")));
    let mut unused: HashMap<String, _> = all.filter_map(|path| Some((ids(&path)?.1.into(), path))).collect();
    let mut parts = Vec::new();
    let mut next = Some((path.to_owned(), path.metadata()?.len()));
    while let Some((path, size)) = next.take() {
        let header = open(&path, SIZE_LIMIT)?.next().transpose()?.unwrap_or_default();
        let base = &header["payload"]["history_base"];
        if let Some((id, end)) = base["thread_id"].as_str().zip(base["end_byte_offset"].as_u64()) {
            let missing =
                || io::Error::other(format!("it continues from {id}, whose transcript is gone or compressed"));
            next = Some((unused.remove(id).ok_or_else(missing)?, end));
        }
        parts.push((path, size));
    }
    parts.reverse();
    Ok(parts)
}

pub fn title(mut records: impl Iterator<Item = Value>, is_here: impl Fn(&Value) -> bool) -> Option<String> {
    // Skip sub-agents and background tasks, whose `source` is an object.
    records.next().filter(|header| is_here(&header["payload"]["cwd"]) && !header["payload"]["source"].is_object())?;
    let mut items = records.filter(|record| record["type"] == "response_item");
    let Some(first) = items.find(|record| !prompt(&record["payload"]).is_empty()) else { return Some(String::new()) };
    let parts = first["payload"]["content"].as_array().into_iter().flatten();
    let texts: Vec<_> = parts.filter_map(|part| part["text"].as_str()).collect();
    Some(typed_text(&texts).map_or_else(|| prompt(&first["payload"]).text, Into::into))
}

pub fn parse(records: impl Iterator<Item = io::Result<Value>>) -> io::Result<Conversation> {
    let mut log = Log::default();
    for record in records {
        let record = record?;
        let payload = &record["payload"];
        match record["type"].as_str() {
            Some("session_meta" | "turn_context") => log.folder = payload["cwd"].as_str().map(PathBuf::from),
            Some("response_item") => log.item(payload),
            Some("compacted") => log.compact(payload),
            Some("event_msg") if payload["type"] == "thread_rolled_back" => {
                log.conversation.roll_back(payload["num_turns"].as_u64().unwrap_or(0));
                log.response = None;
            }
            _ => {}
        }
    }
    Ok(log.conversation)
}

#[derive(Default)]
struct Log {
    conversation: Conversation,
    folder: Option<PathBuf>,
    /// The index of the response that items are being added to.
    response: Option<usize>,
}

impl Log {
    fn item(&mut self, item: &Value) {
        match item["type"].as_str().unwrap_or_default() {
            "message" if item["role"] == "assistant" => {
                let index = self.response();
                self.conversation.add_text(index, &Content::of(&item["content"]).text);
            }
            "message" => {
                let text = Content::of(&item["content"]).text;
                let ran = tagged(&text, "user_shell_command")
                    .and_then(|run| tagged(run, "command").zip(tagged(run, "result")));
                match (ran, prompt(item)) {
                    (_, prompt) if !prompt.is_empty() => self.push(Message::Prompt(prompt)),
                    (Some((command, output)), _) => {
                        self.push(Message::UserCall(Call::shell(command, output, self.folder.clone())))
                    }
                    _ => {}
                }
            }
            "function_call" => {
                let arguments = item["arguments"].as_str().and_then(|json| serde_json::from_str(json).ok());
                self.call(item, arguments.unwrap_or_else(|| item["arguments"].clone()));
            }
            "custom_tool_call" => self.call(item, item["input"].clone()),
            "local_shell_call" => self.call(item, item["action"].clone()),
            "function_call_output" | "custom_tool_call_output" => {
                self.conversation.answer(&item["call_id"], Content::of(&item["output"]), false);
                self.response = None;
            }
            _ => {}
        }
    }

    /// Adds a compaction's summary. OpenAI's own summaries are encrypted and have no `message`, so the full history is
    /// used instead.
    fn compact(&mut self, compaction: &Value) {
        let Some(summary) = compaction["message"].as_str().filter(|summary| !summary.trim().is_empty()) else { return };
        let kept = compaction["replacement_history"].as_array().into_iter().flatten().map(|item| prompt(item).text);
        let texts: Vec<_> = kept.filter(|text| !text.is_empty() && text != summary).chain([summary.into()]).collect();
        self.push(Message::Summary(texts.join("\n\n")));
    }

    fn call(&mut self, item: &Value, arguments: Value) {
        let index = self.response();
        self.conversation.call(index, &item["call_id"], Call::new(&item["name"], arguments, self.folder.clone()));
    }

    fn response(&mut self) -> usize {
        *self.response.get_or_insert_with(|| self.conversation.begin_reply())
    }

    fn push(&mut self, message: Message) {
        self.conversation.messages.push(message);
        self.response = None;
    }
}

/// Returns what the user wrote in an item. Skips Codex's own instructions, which it sends as user text inside tags.
fn prompt(item: &Value) -> Content {
    let is_injected = |text: &str| {
        let tag = text.strip_prefix('<').and_then(|rest| rest.split_once('>')).map(|(tag, _)| tag);
        text.starts_with("# AGENTS.md instructions")
            || tag.is_some_and(|tag| (tag.contains('_') || tag == "skill") && text.ends_with(&format!("</{tag}>")))
    };
    let parts = item["content"].as_array().filter(|_| item["role"] == "user").into_iter().flatten();
    Content::of(&parts.filter(|part| !is_injected(part["text"].as_str().unwrap_or_default().trim())).cloned().collect())
}

fn rollouts(home: &Path) -> impl Iterator<Item = PathBuf> {
    let days = children(&home.join("sessions")).flat_map(|year| children(&year)).flat_map(|month| children(&month));
    days.flat_map(|day| children(&day))
}

/// Returns the conversation's id and the file's id. They differ after the conversation has been rewound.
fn ids(path: &Path) -> Option<(&str, &str)> {
    let ids = stem(path)?.get("rollout-YYYY-MM-DDThh-mm-ss-".len()..)?;
    Some(ids.split_once('_').unwrap_or((ids, ids)))
}
