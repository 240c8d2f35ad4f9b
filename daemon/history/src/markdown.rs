//! Renders a conversation as Markdown.

use std::collections::HashMap;

use vantage_agent::fenced;
use vantage_protocol::{Block, Entry, EntryBody, EntryId, Export, ExportedEdit, Todo, TodoStatus, ToolStatus};

use crate::text::{line, message_text, prompt};

const LINE_CHARS: usize = 400;

pub fn render(export: &Export) -> String {
    let Export { title, workspace, created_at, contents, entries, todos, branches, edits, .. } = export;
    let edits: HashMap<&EntryId, &ExportedEdit> = edits.iter().map(|edit| (&edit.entry, edit)).collect();
    let with_edit = |entry: &Entry| {
        let edit = edits.get(&entry.id).filter(|edit| !edit.diff.is_empty());
        paragraphs(entry).into_iter().chain(edit.map(|edit| fenced("diff", &edit.diff)))
    };
    let mut parts = vec![
        format!("# {}", plain(if title.is_empty() { "Conversation" } else { title })),
        format!("{} in {}", created_at.strftime("%F %R UTC"), plain(&workspace.to_string_lossy())),
        "## Contents".into(),
    ];
    let topics = || contents.iter().zip(1..);
    let links = topics().map(|(topic, number)| format!("{number}. [{}](#prompt-{number})", plain(&topic.title)));
    parts.push(links.collect::<Vec<_>>().join("\n"));
    let mut topics = topics().peekable();
    for entry in entries {
        if let Some((topic, number)) = topics.next_if(|(topic, _)| topic.entry == entry.id) {
            parts.push(format!("<a id=\"prompt-{number}\"></a>\n\n## {number}. {}", plain(&topic.title)));
        }
        parts.extend(with_edit(entry));
    }
    parts.extend(todo_section("##", todos));
    let all = entries.iter().chain(branches.iter().flat_map(|branch| &branch.entries));
    let all: HashMap<&EntryId, &Entry> = all.map(|entry| (&entry.id, entry)).collect();
    for (branch, number) in branches.iter().zip(1..) {
        parts.push(format!("## Other branch {number}"));
        parts.extend(branch.entries.first().map(|first| describe_start(first, &all)));
        parts.extend(branch.entries.iter().flat_map(with_edit));
        parts.extend(todo_section("###", &branch.todos));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n") + "\n"
}

/// Says where the branch that begins with `first` leaves the rest of the conversation.
fn describe_start(first: &Entry, all: &HashMap<&EntryId, &Entry>) -> String {
    let parent = |entry: &Entry| all.get(entry.parent.as_ref()?).copied();
    match std::iter::successors(parent(first), |entry| parent(entry)).find_map(prompt) {
        Some(prompt) => format!("> This branch starts after the answer to: {}", plain(&prompt)),
        None => "> This branch starts at the beginning of the conversation.".into(),
    }
}

fn todo_section(heading_mark: &str, todos: &[Todo]) -> Option<String> {
    let item = |Todo { text, status }: &Todo| match status {
        TodoStatus::Pending => format!("\n- [ ] {}", plain(text)),
        TodoStatus::Active => format!("\n- [ ] {} (active)", plain(text)),
        TodoStatus::Done => format!("\n- [x] {}", plain(text)),
        TodoStatus::Skipped => format!("\n- [x] {} (skipped)", plain(text)),
    };
    (!todos.is_empty()).then(|| format!("{heading_mark} Todos\n{}", todos.iter().map(item).collect::<String>()))
}

fn paragraphs(entry: &Entry) -> Vec<String> {
    let text = close_open_fence(message_text(entry).trim_end());
    match &entry.body {
        EntryBody::User(_) | EntryBody::Assistant(_) if text.trim().is_empty() => Vec::new(),
        EntryBody::User(message) => {
            let attached = message.content.iter().filter_map(|block| match block {
                Block::Context { label, .. } => label.as_deref(),
                Block::Media(media) => Some(&*media.name),
                _ => None,
            });
            let notes = attached.map(|name| format!("> Attached: {}", plain(name)));
            ["**You**".into(), text].into_iter().chain(notes).collect()
        }
        EntryBody::Assistant(message) => vec![format!("**{}**", plain(&message.model)), text],
        EntryBody::Tool(result) => {
            let status = match result.status {
                ToolStatus::Ok => "",
                ToolStatus::Failed => " (failed)",
                ToolStatus::Denied => " (denied)",
                ToolStatus::Cancelled => " (cancelled)",
            };
            let title = line(&result.title, LINE_CHARS).replace('&', "&amp;").replace('<', "&lt;");
            vec![format!("<details><summary>{title}{status}</summary>"), fenced("", &result.text), "</details>".into()]
        }
        EntryBody::Notice(notice) => vec![format!("> {}", plain(&notice.text))],
        EntryBody::Compaction(compaction) => vec![format!("> {}", plain(&compaction.text))],
    }
}

/// Shortens the text to one line and escapes Markdown syntax.
fn plain(text: &str) -> String {
    let escaped = |c: char| "\\`*_[]<>&#~".contains(c).then_some('\\').into_iter().chain([c]);
    line(text, LINE_CHARS).chars().flat_map(escaped).collect()
}

/// Closes an unfinished code fence, which would otherwise include the rest of the document.
fn close_open_fence(text: &str) -> String {
    let mut open: Option<(&str, &str)> = None;
    for whole in text.lines() {
        let line = whole.trim_start();
        let Some(mark) = line.chars().next().filter(|c| "`~".contains(*c)) else { continue };
        let (fence, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
        open = match open {
            None if fence.len() >= 3 && !rest.contains('`') => Some((&whole[..whole.len() - line.len()], fence)),
            Some((_, opening)) if fence.starts_with(opening) && rest.trim().is_empty() => None,
            unchanged => unchanged,
        };
    }
    open.map_or_else(|| text.into(), |(indent, fence)| format!("{text}\n{indent}{fence}"))
}
