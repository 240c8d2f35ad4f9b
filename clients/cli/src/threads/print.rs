//! Prints threads for a person to read.

use vantage_protocol::{Role, RunId, Thread, ThreadGroup, ThreadMessage, ThreadStatus};

use crate::terminal::{can_draw, one_line, print_line, print_markdown};

pub fn grouped(mut threads: Vec<Thread>) {
    threads.sort_by_key(|thread| thread.group);
    for group in threads.chunk_by(|one, next| one.group == next.group) {
        print_line(match group[0].group {
            ThreadGroup::NeedsYou => "Needs you",
            ThreadGroup::Answered => "Answered",
            ThreadGroup::Pending => "Pending",
            ThreadGroup::Working => "With the model",
            ThreadGroup::Notes => "Notes",
            ThreadGroup::Closed => "Closed",
        });
        group.iter().for_each(row);
    }
}

pub fn row(thread: &Thread) {
    let Thread { id, kind, status, title, stale, .. } = thread;
    let location = thread.location().unwrap_or_else(|| "workspace".into());
    let stale = if *stale { " (stale)" } else { "" };
    print_line(&one_line(&format!("{:>4}  {}, {}  {location}{stale}  {title}", id.0, kind.name(), status.label())));
}

pub fn thread(thread: &Thread) {
    row(thread);
    if let Some(excerpt) = &thread.excerpt {
        print_line(&format!("\nThe code was:\n{}", excerpt.trim_end()));
    }
    thread.messages.iter().for_each(message);
    if let Some(finding) = &thread.finding
        && let Some(fix) = &finding.fix
    {
        print_line(&format!("\nSuggested fix, at line {}:", fix.line));
        diff(&fix.removed, &fix.added);
        print_line(&one_line(&format!("To apply it, run `vantage review --fix {}`.", finding.id)));
    }
}

/// Prints nothing if the thread was not in the round.
pub fn result_of_round(thread: &Thread, run: &RunId) {
    let of_round: Vec<_> = thread.messages.iter().filter(|message| message.run.as_ref() == Some(run)).collect();
    if !of_round.is_empty() {
        print_line("");
        row(thread);
        of_round.into_iter().for_each(message);
    }
}

fn message(message: &ThreadMessage) {
    let author = message.author.as_deref().unwrap_or(match message.role {
        Role::User => "You",
        Role::Model => "The model",
        Role::Other => "Someone else",
        Role::Notice => "Vantage",
    });
    let outcome = message.outcome.map(|it| format!(" ({})", ThreadStatus::from(it).label())).unwrap_or_default();
    print_line(&format!("\n{}{outcome}:", one_line(author)));
    if message.role == Role::Model && can_draw() {
        print_markdown(&message.text);
    } else {
        message.text.lines().for_each(|line| print_line(format!("  {line}").trim_end()));
    }
    for hunk in &message.hunks {
        let note = hunk.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
        print_line(&one_line(&format!("  @@ {}:{}{note}", hunk.path, hunk.line)));
        diff(&hunk.removed, &hunk.added);
    }
}

fn diff(removed: &[String], added: &[String]) {
    removed.iter().for_each(|line| print_line(&format!("  -{line}")));
    added.iter().for_each(|line| print_line(&format!("  +{line}")));
}
