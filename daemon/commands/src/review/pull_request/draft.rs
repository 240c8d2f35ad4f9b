//! Writes the review to post: the findings and the user's own messages that the pull request does not have yet.
//!
//! A forge takes comments only on the lines of its diff. Everything else goes into the review's own text, the summary.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::RangeInclusive;

use vantage_protocol::markdown::{escaped, fenced};
use vantage_protocol::{
    DraftComment, ErrorCode, Finding, Fix, LeftOut, Problem, Review, ReviewDraft, Role, Side, ThreadMessage,
    ThreadStatus,
};
use vantage_workspace::digest;
use vantage_workspace::git::Hunk;

use super::OpenPullRequest;
use super::import::{Imported, message_key};
use super::markers::{self, Marker};
use crate::review::finding::LocatedFinding;
use crate::review::stored::StoredReview;
use crate::threads::Record;

/// GitHub takes at most 65,536 characters in one text.
const SUMMARY_BYTES: usize = 60_000;
const TEXT_BYTES: usize = 8000;
/// A marker has a shorter copy of a finding's description.
const MARKED_DESCRIPTION_BYTES: usize = 1000;
const MARKED_PASSAGES: usize = 800;
const LISTED_FILES: usize = 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    OnLines,
    InSummary,
}

struct Writer<'a> {
    open: &'a OpenPullRequest,
    placement: Placement,
    hunks: HashMap<String, Vec<Hunk>>,
    comments: Vec<DraftComment>,
    /// The texts that go into the summary, each with its marker.
    in_summary: Vec<(String, Marker)>,
    held_back: Vec<String>,
}

/// A line of the pull request's latest version.
struct Line {
    path: String,
    side: Side,
    number: usize,
}

impl OpenPullRequest {
    pub(super) async fn draft(&self, imported: &Imported, placement: Placement) -> Result<ReviewDraft, Problem> {
        let run_context = &self.versions.run_context;
        let link = &self.pull_request.link;
        let head = &self.pull_request.head;
        let mut writer = Writer {
            open: self,
            placement,
            hunks: HashMap::new(),
            comments: Vec::new(),
            in_summary: Vec::new(),
            held_back: Vec::new(),
        };
        let records = self.records().await?;
        let mut summary = String::new();
        let mut marker = Marker::Review { commit: None, passages: Vec::new(), left_out: Vec::new() };
        if let Some(stored) = StoredReview::latest_of(run_context, &link.url).await? {
            let commit = stored.commit.clone().unwrap_or_default();
            let passages = stored.passages.iter().take(MARKED_PASSAGES).cloned().collect();
            let review = stored.with_findings(run_context.store(), &run_context.workspace).await?;
            let is_posted = imported.reviewed_commits.contains(&commit);
            if commit == *head {
                writer.add_findings(&review, &records, imported).await;
                let is_reviewed_now =
                    |file: &String| review.reviewed.contains(file) && review.left_out.iter().all(|it| it.file != *file);
                let covers_more = imported.left_out.iter().any(is_reviewed_now);
                if !is_posted || covers_more || !writer.comments.is_empty() || !writer.in_summary.is_empty() {
                    summary = summarise(&review, head);
                    let left_out = review.left_out.iter().take(LISTED_FILES).map(|it| it.file.clone()).collect();
                    marker = Marker::Review { commit: Some(commit), passages, left_out };
                }
            } else if !is_posted || unposted(&review, &records).next().is_some() {
                let detail =
                    format!("Pull request #{} has new commits since its review. Review it again.", link.number);
                return Err(ErrorCode::Conflict.because(detail));
            }
        }
        for record in &records {
            writer.add_messages(record).await;
        }
        Ok(writer.finish(summary, marker))
    }
}

impl Writer<'_> {
    async fn add_findings(&mut self, review: &Review, records: &[Record], imported: &Imported) {
        for located in unposted(review, records).collect::<Vec<_>>() {
            self.add_finding(located).await;
        }
        // An earlier review that was never posted may have found a finding fixed.
        let fixed = records.iter().filter(|it| it.status == ThreadStatus::Fixed && it.details.forge_id.is_some());
        for LocatedFinding { finding, .. } in fixed.filter_map(LocatedFinding::of_thread) {
            if !imported.fixed.contains(&finding.id) {
                let text = format!("**Fixed:** {} ({})", escaped(&finding.title), path_text(&finding.file));
                self.in_summary.push((text, Marker::Fixed(finding.id)));
            }
        }
    }

    async fn add_finding(&mut self, mut located: LocatedFinding) {
        let line = located.find_in(&self.open.versions).await.map(|(path, number)| Line {
            path,
            side: located.data.side,
            number,
        });
        let finding = &located.finding;
        let mut text = format!("{}\n\n{}", headline(finding), escaped(cut(&finding.description, TEXT_BYTES)));
        let mut lines = None;
        let mut suggestion = None;
        if let Some(line) = &line
            && self.is_in_diff(line, line.number..=line.number).await
        {
            let suggested = self.suggestion(line, finding.fix.as_ref()).await;
            lines = Some(suggested.as_ref().map_or(line.number..=line.number, |(lines, _)| lines.clone()));
            suggestion = suggested.map(|(_, text)| text);
        }
        let patch = finding.fix.as_ref().map(|fix| fenced("diff", cut(&fix.patch().join("\n"), TEXT_BYTES)));
        text.extend(suggestion.or(patch).map(|fix| format!("\n\n{fix}")));
        if let Some(proof) = &finding.proof {
            let proof = fenced("", cut(proof, 2 * TEXT_BYTES));
            let _ = write!(text, "\n\n<details><summary>The failing test</summary>\n\n{proof}\n\n</details>");
        }
        let place = format!("{}, line {}", path_text(&finding.file), finding.line);

        located.finding.description = cut(&located.finding.description, MARKED_DESCRIPTION_BYTES).into();
        located.finding.fix = None;
        located.finding.proof = None;
        located.finding.thread = None;
        located.data.edit = None;
        located.data.edit_start = None;
        located.data.was_in_workspace = false;
        self.open.versions.run_context.filter().mask_fields(&mut located);
        let marker = Marker::Finding(located.into());
        match line.zip(lines) {
            Some((line, lines)) => self.comment(line, lines, None, &text, marker),
            None => self.in_summary.push((format!("In {place}:\n\n{text}"), marker)),
        }
    }

    /// The fix as a block that the author can apply, and the lines that the block replaces. They include `line`.
    async fn suggestion(&mut self, line: &Line, fix: Option<&Fix>) -> Option<(RangeInclusive<usize>, String)> {
        let Fix { line: first, removed, added } =
            fix.filter(|_| self.open.forge.has_suggestions() && line.side == Side::Right)?;
        let after = first + removed.len();
        let range = line.number.min(*first)..=line.number.max(after - 1);
        let lines = self.open.versions.lines(&line.path, Side::Right).await.ok()?;
        let kept = |numbers: std::ops::Range<usize>| numbers.filter_map(|number| lines.get(number));
        let new: Vec<_> = kept(*range.start()..*first)
            .chain(added.iter().map(String::as_str))
            .chain(kept(after..range.end() + 1))
            .collect();
        let new = new.join("\n");
        // The forge would commit a secret's placeholder in place of the real value.
        let has_secret = self.open.versions.run_context.filter().mask(&new).contains("[secret:");
        let applies =
            kept(*first..after).eq(removed.iter().map(String::as_str)) && !has_secret && new.len() <= TEXT_BYTES;
        let block =
            if new.is_empty() && added.is_empty() { "```suggestion\n```".into() } else { fenced("suggestion", &new) };
        (applies && self.is_in_diff(line, range.clone()).await).then_some((range, block))
    }

    /// Adds the user's own comments and replies. What the user wrote to a model is never posted.
    async fn add_messages(&mut self, record: &Record) {
        let is_unposted = |it: &&ThreadMessage| it.role == Role::User && !it.to_model && it.forge_id.is_none();
        let messages: Vec<_> = record.messages.iter().filter(is_unposted).collect();
        let first_comment = self.open.first_comment(record);
        let is_of_other_review =
            LocatedFinding::of_thread(record).is_some_and(|it| it.data.subject != self.open.pull_request.link.url);
        if messages.is_empty() || first_comment.is_none() && (record.status.is_closed() || is_of_other_review) {
            return;
        }
        let versions = &self.open.versions;
        let path = record.path.as_ref().and_then(|path| versions.path(path.to_str()?).ok());
        let side = record.details.version.as_ref().map_or(Side::Right, |version| version.side);
        let mut line = None;
        if let Some((path, anchor)) = path.clone().zip(record.anchor.as_ref())
            && let Ok(lines) = versions.lines(&path, side).await
        {
            line = anchor.start.find(&lines).map(|number| Line { path, side, number });
        }
        if let Some(path) =
            path.as_ref().filter(|path| first_comment.is_none() && line.is_none() && versions.changed(path).is_none())
        {
            return self
                .held_back
                .push(format!("Your comment on {path} is about code that this pull request does not have."));
        }
        // Only a comment on a line can have replies. Its id is a number.
        let parent = first_comment.filter(|id| id.bytes().all(|byte| byte.is_ascii_digit()));
        let is_reply = parent.is_some() && self.open.forge.has_replies() && self.placement == Placement::OnLines;
        let is_in_diff = match &line {
            Some(line) => self.is_in_diff(line, line.number..=line.number).await,
            None => false,
        };
        let number = line.as_ref().map_or(0, |line| line.number);
        let mut last = number + record.anchor.as_ref().map_or(0, |anchor| anchor.more_lines);
        let has_range = match line.as_ref().filter(|_| self.open.forge.has_ranges()) {
            Some(line) => self.is_in_diff(line, number..=last).await,
            None => false,
        };
        if !has_range {
            last = number;
        }
        for message in messages {
            let marker = Marker::Message { key: message_key(message), in_reply_to: first_comment.map(Into::into) };
            if message.text.len() > SUMMARY_BYTES / 2 {
                self.held_back
                    .push(format!("Your comment \"{}…\" is too long for a pull request.", cut(&message.text, 40)));
            } else if let Some(path) = path.clone().filter(|_| is_reply || is_in_diff) {
                self.comment(Line { path, side, number }, number..=last, parent, &message.text, marker);
            } else {
                self.in_summary.push((introduction(record, message, path.as_deref(), number) + &message.text, marker));
            }
        }
    }

    /// Whether one hunk of the diff has all these lines.
    async fn is_in_diff(&mut self, Line { path, side, .. }: &Line, numbers: RangeInclusive<usize>) -> bool {
        let versions = &self.open.versions;
        let Some(file) = versions.changed(path).filter(|_| self.placement == Placement::OnLines) else { return false };
        if !self.hunks.contains_key(path) {
            self.hunks.insert(path.clone(), versions.diff.hunks(file).await.unwrap_or_default());
        }
        let has = |hunk: &Hunk, number| hunk.lines.iter().any(|line| line.number(*side) == Some(number));
        self.hunks[path].iter().any(|hunk| has(hunk, *numbers.start()) && has(hunk, *numbers.end()))
    }

    fn comment(
        &mut self,
        Line { path, side, .. }: Line,
        lines: RangeInclusive<usize>,
        parent: Option<&str>,
        text: &str,
        marker: Marker,
    ) {
        let body = markers::join(&self.open.versions.run_context.filter().mask(text), &[marker]);
        let in_reply_to = parent.map(Into::into);
        self.comments.push(DraftComment {
            path,
            side,
            start_line: *lines.start(),
            line: *lines.end(),
            in_reply_to,
            body,
        });
    }

    fn finish(self, mut summary: String, marker: Marker) -> ReviewDraft {
        let Self { open, comments, in_summary, mut held_back, .. } = self;
        let size_of = |text: &str, marker: &Marker| markers::join(text, std::slice::from_ref(marker)).len();
        let mut size = size_of(&summary, &marker);
        let mut all_markers = vec![marker];
        let mut left_over = 0;
        for (text, marker) in in_summary {
            let needed = size_of(&text, &marker) + 8;
            if size + needed > SUMMARY_BYTES {
                left_over += 1;
                continue;
            }
            size += needed;
            summary += if summary.is_empty() { "" } else { "\n\n---\n\n" };
            summary += &text;
            all_markers.push(marker);
        }
        if left_over > 0 {
            held_back.push(format!("{left_over} more item(s) do not fit in the summary. Post again to add them."));
        }
        if summary.is_empty() && !comments.is_empty() {
            summary = format!("{} comment(s).", comments.len());
        }
        let summary = open.versions.run_context.filter().mask(&summary);
        let body = if summary.is_empty() { String::new() } else { markers::join(&summary, &all_markers) };
        let digest = digest(serde_json::json!([open.pull_request.link.url, body, comments]).to_string().as_bytes());
        ReviewDraft { pull_request: open.pull_request.link.clone(), body, comments, held_back, digest }
    }
}

/// The review's findings that the pull request does not have.
fn unposted(review: &Review, records: &[Record]) -> impl Iterator<Item = LocatedFinding> {
    let records = records.iter().filter(|record| record.details.forge_id.is_none());
    let by_id: HashMap<_, _> = records.map(|record| (Some(record.id), record)).collect();
    review.findings.iter().filter_map(move |finding| LocatedFinding::of_thread(by_id.get(&finding.thread)?))
}

fn summarise(review: &Review, commit: &str) -> String {
    let mut text = format!("**Review of {} by Vantage.** {}.", &commit[..8], review.counts());
    if !review.summary.is_empty() {
        let _ = write!(text, "\n\n{}", escaped(cut(&review.summary, TEXT_BYTES)));
    }
    let mut list = |title: &str, items: Vec<String>| {
        if !items.is_empty() {
            let _ = write!(text, "\n\n{title}\n");
            text.extend(items.iter().take(LISTED_FILES).map(|item| format!("\n- {item}")));
            text.extend((items.len() > LISTED_FILES).then(|| format!("\n- and {} more", items.len() - LISTED_FILES)));
        }
    };
    let order = review.reading_order.iter().filter(|_| review.reading_order.len() > 1);
    list("A good order for reading:", order.map(|path| path_text(path)).collect());
    let open = review.findings.iter().filter(|finding| finding.still_open);
    list("Still open:", open.map(|it| format!("{} ({})", escaped(cut(&it.title, 200)), path_text(&it.file))).collect());
    // The reason for a failure may quote a provider's error, which is not for the public.
    let left_out = |LeftOut { file, reason }: &LeftOut| {
        format!("{}: {}", path_text(file), escaped(reason.split(':').next().unwrap_or_default()))
    };
    list("Not reviewed:", review.left_out.iter().map(left_out).collect());
    list(
        "Reported at a place that was not found:",
        review.skipped.iter().map(|it| escaped(&cut(it, 300).replace('\n', " "))).collect(),
    );
    text
}

fn headline(finding: &Finding) -> String {
    let labels: String = finding.labels().iter().map(|label| format!(" ({label})")).collect();
    format!("**{}:** {}{labels}", finding.severity.name(), escaped(cut(&finding.title, 300)))
}

/// Says what a message in the summary is about. `line` is 0 if there is none.
fn introduction(record: &Record, message: &ThreadMessage, path: Option<&str>, line: usize) -> String {
    let mut text = match path {
        Some(path) if line > 0 => format!("In {}, line {line}:\n\n", path_text(path)),
        Some(path) => format!("In {}:\n\n", path_text(path)),
        None => String::new(),
    };
    if let Some(first) = record.messages.first().filter(|first| *first != message) {
        let _ = write!(text, "> {}\n\n", escaped(cut(first.text.lines().next().unwrap_or_default(), 200)));
    }
    text
}

fn path_text(path: &str) -> String {
    escaped(&format!("`{}`", path.replace(['`', '\n', '\r'], " ")))
}

/// Every text here comes from a thread or a stored review, so it has been masked already.
fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
