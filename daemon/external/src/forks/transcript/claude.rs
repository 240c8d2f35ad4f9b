//! Reads Claude Code's transcripts, which are at `projects/<folder's slug>/<id>.jsonl`.
//!
//! The records form a tree through `parentUuid`. Each block of a response is a separate record, and each result is a
//! child of its call. The path from the last record to the root therefore misses some parts of a response. The parser
//! collects those parts by response id and call id.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::files::{children, stem};
use crate::acp::prompt::typed_text;
use crate::forks::conversation::{Call, Content, Conversation, Message, tagged};

/// Claude Code cuts a longer slug at this length and appends a hash.
const SLUG_LENGTH: usize = 200;

/// Returns the id and path of each transcript. Some may belong to other workspaces, because slugs are ambiguous and are
/// matched by prefix.
pub fn files(home: &Path, root: &Path) -> Vec<(String, PathBuf)> {
    let plain = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let slug: String = root.to_string_lossy().encode_utf16().take(SLUG_LENGTH).map(plain).collect();
    let projects = children(&home.join("projects"))
        .filter(|folder| folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&slug)));
    projects.flat_map(|folder| children(&folder)).filter_map(|path| Some((stem(&path)?.into(), path))).collect()
}

pub fn title(records: impl Iterator<Item = Value>, is_here: impl Fn(&Value) -> bool) -> Option<String> {
    let mut prompts = records.filter(|record| record["type"] == "user").peekable();
    prompts.peek().filter(|first| is_here(&first["cwd"]) && first["isSidechain"] != true)?;
    // Text that starts with a tag is a command or a command's output.
    let typed = |record: Value| {
        let texts: Vec<String> = match &record["message"]["content"] {
            Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str().map(String::from)).collect(),
            other => vec![Content::of(other).text],
        };
        let texts: Vec<_> = texts.iter().map(String::as_str).collect();
        let own = || texts.iter().copied().find(|text| !text.trim().is_empty() && !text.starts_with('<'));
        typed_text(&texts).or_else(own).map(String::from)
    };
    let prompt = prompts.filter(|record| record["isMeta"] != true).find_map(typed).unwrap_or_default();
    Some(prompt.split_inclusive('\n').filter(|line| !line.contains("pasted_content id=")).collect())
}

pub fn parse(records: impl Iterator<Item = io::Result<Value>>) -> io::Result<Conversation> {
    let mut tree = Tree::default();
    for record in records {
        tree.add(&record?);
    }
    Ok(tree.branch())
}

#[derive(Default)]
struct Tree {
    /// The messages of all branches.
    all: Conversation,
    /// A parent comes before its children.
    nodes: Vec<Node>,
    by_uuid: HashMap<String, usize>,
    leaf: Option<usize>,
    /// The id and the index of the latest response, until a prompt follows.
    response: Option<(Value, usize)>,
    /// The first and last of the nodes that the latest compaction kept unchanged.
    kept: Option<(usize, usize)>,
}

struct Node {
    parent: Option<usize>,
    message: Option<usize>,
}

impl Tree {
    fn add(&mut self, record: &Value) {
        let Some(uuid) = record["uuid"].as_str().filter(|_| record["isSidechain"] != true) else { return };
        if self.by_uuid.contains_key(uuid) {
            return;
        }
        let node = |uuid: &Value| self.by_uuid.get(uuid.as_str()?).copied();
        // A compaction starts a new tree, and names the end of the old tree as its logical parent. If a damaged line
        // hides the parent, use the previous node.
        let named = [&record["parentUuid"], &record["logicalParentUuid"]].into_iter().find(|uuid| uuid.is_string());
        let parent = named.and_then(|uuid| node(uuid).or(self.nodes.len().checked_sub(1)));
        if record["subtype"] == "compact_boundary" {
            let segment = &record["compactMetadata"]["preservedSegment"];
            self.kept = node(&segment["headUuid"]).zip(node(&segment["tailUuid"]));
        }
        let folder = record["cwd"].as_str().map(PathBuf::from);
        let message = match record["type"].as_str() {
            Some("user") => self.user(record, folder),
            Some("assistant") => self.assistant(record, folder),
            Some("attachment") => attached(&record["attachment"]).map(|message| self.push(message)),
            _ => None,
        };
        if record["message"].is_object() {
            self.leaf = Some(self.nodes.len());
        }
        self.by_uuid.insert(uuid.into(), self.nodes.len());
        self.nodes.push(Node { parent, message });
    }

    fn user(&mut self, record: &Value, folder: Option<PathBuf>) -> Option<usize> {
        let parts = &record["message"]["content"];
        for part in parts.as_array().into_iter().flatten().filter(|part| part["type"] == "tool_result") {
            self.all.answer(&part["tool_use_id"], Content::of(&part["content"]), part["is_error"] == true);
        }
        let content = Content::of(parts);
        if content.is_empty() || record["isMeta"] == true {
            return None;
        }
        self.response = None;
        let text = &content.text;
        if text.starts_with("<bash-stdout>") {
            let Some(Message::UserCall(command)) = self.all.messages.last_mut() else { return None };
            let streams = ["bash-stdout", "bash-stderr"].map(|tag| tagged(text, tag).unwrap_or_default());
            command.output = Some(Content::text(streams.join("\n")));
            return None;
        }
        let message = match tagged(text, "bash-input").filter(|_| text.starts_with("<bash-input>")) {
            Some(command) => Message::UserCall(Call::shell(command, "", folder)),
            None if record["isCompactSummary"] == true => Message::Summary(content.text),
            None => Message::Prompt(content),
        };
        Some(self.push(message))
    }

    fn assistant(&mut self, record: &Value, folder: Option<PathBuf>) -> Option<usize> {
        let message = &record["message"];
        // Skip messages that Claude Code wrote itself, such as API errors.
        if message["model"] == "<synthetic>" {
            return None;
        }
        let index = match &self.response {
            Some((id, index)) if *id == message["id"] => *index,
            _ => self.all.begin_reply(),
        };
        self.response = Some((message["id"].clone(), index));
        self.all.add_text(index, &Content::of(&message["content"]).text);
        for part in message["content"].as_array().into_iter().flatten().filter(|part| part["type"] == "tool_use") {
            self.all.call(index, &part["id"], Call::new(&part["name"], part["input"].clone(), folder.clone()));
        }
        Some(index)
    }

    fn push(&mut self, message: Message) -> usize {
        self.all.messages.push(message);
        self.all.messages.len() - 1
    }

    /// Returns the branch that was last written to.
    fn branch(self) -> Conversation {
        let mut path: Vec<_> = std::iter::successors(self.leaf, |&node| self.nodes[node].parent).collect();
        path.reverse();
        let is_summary = |&node: &usize| {
            self.nodes[node].message.is_some_and(|index| matches!(self.all.messages[index], Message::Summary(_)))
        };
        // Move the messages that a compaction kept to after its summary.
        if let Some((first, last)) = self.kept
            && let (Ok(first), Ok(last)) = (path.binary_search(&first), path.binary_search(&last))
            && let Some(summary) = path.iter().rposition(is_summary).filter(|&summary| first <= last && last < summary)
        {
            path[first..=summary].rotate_left(last + 1 - first);
        }
        let mut all: Vec<_> = self.all.messages.into_iter().map(Some).collect();
        Conversation::of(path.into_iter().filter_map(|node| all[self.nodes[node].message?].take()).collect())
    }
}

/// Converts the two kinds of attachment that come from the user. Other attachments are Claude Code's instructions to
/// its model.
fn attached(attachment: &Value) -> Option<Message> {
    match attachment["type"].as_str()? {
        "queued_command" => Some(Message::Prompt(Content::of(&attachment["prompt"]))),
        "file" => Some(Message::UserCall(Call {
            output: Some(Content::text(attachment["content"]["file"]["content"].as_str()?)),
            ..Call::new(&"Read".into(), json!({ "file_path": attachment["filename"] }), None)
        })),
        _ => None,
    }
}
