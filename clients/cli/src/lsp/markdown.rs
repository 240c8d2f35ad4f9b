//! Writes threads and hunks as Markdown, for hovers and answer files.

use pulldown_cmark::{Event, Parser, Tag};
use vantage_protocol::markdown::{escaped, fenced};
use vantage_protocol::{Hunk, Role, Thread, ThreadMessage, ThreadStatus};

use super::diagnostics::shortened;
use super::text::Lines;
use crate::terminal::sanitize;

pub const SEPARATOR: &str = "\n\n---\n\n";

pub fn thread(thread: &Thread) -> String {
    let mut heading = match &thread.finding {
        Some(finding) => format!("**{}** ({})", label(&finding.title), finding.severity.name()),
        None => format!("**{} {}**", thread.kind.name(), thread.id),
    };
    if thread.status != ThreadStatus::Open {
        heading += &format!(", {}", thread.status.label());
    }
    let mut parts = vec![heading];
    parts.extend(thread.excerpt.iter().map(|code| format!("The code was:\n\n{}", fenced("", code.trim_end()))));
    let has_one_author = thread.messages.len() == 1 && thread.messages[0].role == Role::Model;
    for message in &thread.messages {
        parts.extend((!has_one_author).then(|| author(message)));
        parts.push(message.text.clone());
        for hunk in &message.hunks {
            let note = hunk.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
            parts.push(label(&format!("{}:{}{note}", hunk.path, hunk.line)));
            parts.push(diff(&hunk.removed, hunk.added.iter().map(String::as_str)));
        }
    }
    if let Some(finding) = &thread.finding {
        parts.extend((finding.verified == Some(false)).then(|| "A second pass could not confirm this finding.".into()));
        parts.extend(finding.proof.iter().map(|proof| format!("A test shows the problem:\n\n{}", fenced("", proof))));
        let fix = finding.fix.as_ref().map(|fix| diff(&fix.removed, fix.added.iter().map(String::as_str)));
        parts.extend(fix.map(|fix| format!("Suggested fix:\n\n{fix}")));
    }
    parts.join("\n\n")
}

/// Like `thread`, under a heading that says where the thread is.
pub fn located_thread(located: &Thread) -> String {
    let location = located.location().unwrap_or_else(|| "The workspace".into());
    let stale = if located.stale { " (these lines are gone)" } else { "" };
    format!("## {}{stale}\n\n{}", label(&location), thread(located))
}

pub fn hunk(hunk: &Hunk, lines: &Lines<'_>) -> String {
    if hunk.whole_file {
        return format!("**Pending hunk**: {}", label(&hunk.summary));
    }
    let first = hunk.line.saturating_sub(1);
    let note =
        if hunk.mixed { "\n\nThese lines have been edited since, so the hunk can only be accepted." } else { "" };
    format!("**Pending hunk**\n\n{}{note}", diff(&hunk.old, (first..first + hunk.count).map(|line| lines.get(line))))
}

/// Removes control characters, and turns images into text. An editor would fetch an image, and its address could carry
/// private text that a model put there.
pub fn made_safe(markdown: &str) -> String {
    let text = sanitize(markdown);
    let images = Parser::new(&text).into_offset_iter().filter_map(|(event, span)| match event {
        Event::Start(Tag::Image { .. }) => Some(span.start),
        _ => None,
    });
    let mut safe = String::new();
    let mut copied = 0;
    for start in images {
        // Without its exclamation mark, an image is a link.
        safe.extend([&text[copied..start], "Image: "]);
        copied = start + 1;
    }
    safe + &text[copied..]
}

fn author(message: &ThreadMessage) -> String {
    let name = message.author.as_deref().unwrap_or(match message.role {
        Role::User => "You",
        Role::Model => "The model",
        Role::Other => "Someone else",
        Role::Notice => "Vantage",
    });
    let outcome = message.outcome.map(|it| format!(" ({})", ThreadStatus::from(it).label())).unwrap_or_default();
    format!("*{}{outcome}:*", label(name))
}

fn label(text: &str) -> String {
    escaped(&shortened(text, 200)).trim_end().into()
}

fn diff<'a>(removed: &[String], added: impl Iterator<Item = &'a str>) -> String {
    let lines = removed.iter().map(|line| format!("-{line}")).chain(added.map(|line| format!("+{line}")));
    fenced("diff", &lines.collect::<Vec<_>>().join("\n"))
}
