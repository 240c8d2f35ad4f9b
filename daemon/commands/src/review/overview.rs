//! What every part of a review is told about the whole change: its pull request, its commits and its files.

use std::fmt::Write;

use vantage_agent::fenced;
use vantage_workspace::git::{self, ChangedFile, Commit};

use super::target::Change;
use crate::location::diff::HIDDEN;

const COMMIT_LIMIT: usize = 100;

/// The text has at most about `budget` bytes.
pub async fn overview(change: &Change, budget: usize) -> String {
    let versions = &change.versions;
    // The text is masked first, since a cut could go through a secret.
    let section = |title: &str, text: &str| {
        let text = versions.run_context.filter().mask(text.trim());
        let kept = &text[..text.floor_char_boundary(budget / 3)];
        let rest = text[kept.len()..].lines().count();
        let note = if rest > 0 { format!("[And {rest} more lines.]\n") } else { String::new() };
        if text.is_empty() { String::new() } else { format!("{title}:\n{}\n{note}\n", fenced("", kept)) }
    };
    let mut text = String::new();
    if let Some(open) = &change.pull_request {
        let pull_request = &open.pull_request;
        text += &section("The pull request", &format!("{}\n\n{}", pull_request.link.title, pull_request.body));
    }
    text += &section("The commit messages, oldest first", &messages(change, budget / 3).await);
    text += &section("All changed files", &versions.diff.files.iter().map(describe).collect::<String>());
    text
}

/// If the whole messages are over `budget`, each keeps an equal share.
async fn messages(change: &Change, budget: usize) -> String {
    let versions = &change.versions;
    let (root, tip) = &versions.history;
    let base = &versions.diff.comparison.base.commit;
    if base == tip {
        return String::new();
    }
    let commits = git::log(root, &format!("{base}..{tip}"), None, COMMIT_LIMIT).await.unwrap_or_default();
    let is_over = commits.iter().map(|commit| commit.message.len() + 16).sum::<usize>() > budget;
    let share = if is_over { (budget / commits.len()).saturating_sub(16) } else { usize::MAX };
    let mut text = String::new();
    for Commit { id, message, .. } in commits.iter().rev() {
        let message = versions.run_context.filter().mask(message);
        let subject = message.lines().next().unwrap_or_default().len();
        let _ = writeln!(text, "{id} {}\n", &message[..message.floor_char_boundary(share.max(subject))]);
    }
    text
}

fn describe(ChangedFile { path, old_path, status, added, removed, excluded, .. }: &ChangedFile) -> String {
    match (*status, *excluded) {
        (_, Some(HIDDEN)) => "(a file that may not be read)\n".into(),
        (_, Some(reason)) => format!("{path} (not shown: {reason})\n"),
        (ChangedFile::UNTRACKED, None) => format!("A {path}\n"),
        ('R', None) => format!("R {path} +{added} -{removed} (was {old_path})\n"),
        (status, None) => format!("{status} {path} +{added} -{removed}\n"),
    }
}
