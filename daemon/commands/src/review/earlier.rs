//! What a review takes over from the latest review of the same subject: the passages that need no second look, and the
//! findings that are still open.

use std::collections::HashSet;
use std::fmt::Write;

use vantage_agent::{RunContext, fenced};
use vantage_protocol::{Finding, Problem, Role, Side, ThreadStatus};

use super::finding::LocatedFinding;
use super::matching::Known;
use super::passages::{Changes, FileChange, is_chosen};
use super::stored::StoredReview;
use super::submission::EarlierVerdict;
use super::target::Change;
use super::versions::Versions;

const MESSAGE_BYTES: usize = 600;
const REPLIES: usize = 4;

pub struct Earlier {
    /// The digests of the passages that are not sent again.
    pub seen: HashSet<String>,
    /// Only what is new is reviewed, and the model is asked about the open findings.
    pub is_continued: bool,
    pub findings: Vec<EarlierFinding>,
}

pub struct EarlierFinding {
    /// The finding has its line in the new version, if that line is still there.
    pub located: LocatedFinding,
    /// The code that the finding is about is still there.
    pub has_line: bool,
    /// The first pass is asked whether the finding is fixed.
    pub is_asked_about: bool,
    replies: String,
}

/// The latest review of the same subject.
pub struct Previous {
    /// The digests of its passages and of its focus.
    pub passages: HashSet<String>,
    /// The ids of its findings. Absent if only the pull request remembers that review.
    pub findings: Option<Vec<String>>,
}

/// The staged changes and the working tree are twins. A review of one takes over the findings that both have.
pub struct Twin {
    subject: String,
    /// The change under review has all that the twin's latest review has seen.
    is_included: bool,
}

/// What a review looks at.
pub struct Scope<'a> {
    pub subject: &'a str,
    pub twin: Option<Twin>,
    pub paths: &'a [String],
    /// A digest of the model, the lens, the prompt and the options. A review with another focus starts afresh.
    pub focus: &'a str,
}

impl Earlier {
    /// If nothing has changed since the previous review, the user wants a second opinion, and gets a whole review.
    pub async fn of(
        versions: &Versions,
        changes: &Changes,
        known: &[Known],
        scope: Scope<'_>,
        previous: Option<Previous>,
    ) -> Self {
        let current: HashSet<_> = changes.digests().chain([scope.focus.to_owned()]).collect();
        let previous = previous.filter(|it| it.passages.contains(scope.focus) && it.passages != current);
        let mut findings = Vec::new();
        for known @ Known { record, located } in known {
            let is_open = !record.status.is_closed();
            let is_of_subject = located.data.subject == scope.subject && is_open;
            let is_asked_about = previous.as_ref().is_some_and(|previous| match &previous.findings {
                // A review of the working tree may have found something fixed that this subject still has.
                Some(ids) if ids.contains(&located.finding.id) => {
                    !record.status.is_closed() || record.status == ThreadStatus::Fixed
                }
                Some(_) => is_of_subject && record.details.forge_id.is_some(),
                None => is_of_subject,
            });
            let file = &located.finding.file;
            let twin = scope.twin.as_ref().filter(|twin| twin.subject == located.data.subject);
            let may_be_back = record.status == ThreadStatus::Fixed && located.data.was_line_gone;
            let counts_with_line =
                (is_open || may_be_back) && (twin.is_some() || located.data.subject == scope.subject);
            if (is_of_subject || is_asked_about || counts_with_line)
                && (located.data.fingerprint.is_none() || !versions.is_hidden(file))
                // A review of some paths has nothing to say about the findings in other changed files.
                && (is_chosen(scope.paths, file) || versions.changed(file).is_none())
            {
                let finding = EarlierFinding::of(versions, changes, known, is_asked_about).await;
                let is_here = finding.has_line && twin.is_none_or(|twin| twin.is_included || finding.is_in(changes));
                findings.extend((is_of_subject || is_asked_about || is_here).then_some(finding));
            }
        }
        Self { is_continued: previous.is_some(), seen: previous.map(|it| it.passages).unwrap_or_default(), findings }
    }

    /// The open findings that the first pass was not asked about and has not `found` again, although their code is still
    /// there. A model can overlook a problem, so these stay open unless the second pass refutes them.
    pub fn unreported(&self, found: &[LocatedFinding]) -> Vec<LocatedFinding> {
        let reported: HashSet<_> = found.iter().map(|located| located.finding.thread).collect();
        let open = self.findings.iter().filter(|it| !it.is_asked_about && it.has_line);
        let mut unreported: Vec<_> =
            open.filter(|it| !reported.contains(&it.located.finding.thread)).map(|it| it.located.clone()).collect();
        unreported.iter_mut().for_each(|located| located.finding.still_open = true);
        unreported
    }

    /// Tells the model about the open findings in the files that `belongs` accepts, in about `budget` bytes.
    pub fn describe(&self, belongs: impl Fn(&str) -> bool, budget: usize) -> Option<String> {
        let mut text = String::new();
        let asked = self.findings.iter().filter(|it| it.is_asked_about && it.located.data.fingerprint.is_some());
        for EarlierFinding { located, has_line, replies, .. } in asked.filter(|it| belongs(&it.located.finding.file)) {
            let Finding { id, severity, title, description, file, line, anchor, .. } = &located.finding;
            let place =
                if *has_line { format!("{file}:{line}") } else { format!("{file}, on a line that has changed") };
            let entry = format!(
                "[{id}] {} at {place}: {title}\n> {}\n{}\n{replies}",
                severity.name(),
                cut(anchor),
                cut(description)
            );
            if text.len() + entry.len() <= budget {
                let _ = writeln!(text, "{entry}");
            }
        }
        (!text.is_empty()).then(|| {
            format!(
                "These findings of an earlier review are open. Do not report them again. Check each against the new \
                 version, and say in `earlier` whether it is fixed. A reply is a claim to check.\n{}",
                fenced("", &text)
            )
        })
    }
}

impl Twin {
    pub async fn of(run_context: &RunContext, change: &Change, changes: &Changes) -> Result<Option<Self>, Problem> {
        let Some(subject) = change.twin_subject() else { return Ok(None) };
        let latest = StoredReview::latest_of(run_context, &subject).await?;
        let current: HashSet<_> = changes.digests().collect();
        // The first digest is that of the review's focus.
        let seen = latest.as_ref().and_then(|latest| latest.passages.get(1..)).unwrap_or_default();
        let is_included = !seen.is_empty() && seen.iter().all(|digest| current.contains(digest));
        Ok(Some(Self { subject, is_included }))
    }
}

impl EarlierFinding {
    async fn of(
        versions: &Versions,
        changes: &Changes,
        Known { record, located }: &Known,
        is_asked_about: bool,
    ) -> Self {
        let mut located = located.clone();
        located.data.was_line_gone = false;
        let mut has_line = false;
        if let Some((file, line)) = located.find_in(versions).await
            && let Ok(lines) = versions.lines(&file, located.data.side).await
        {
            let is_removed = |change: &FileChange| change.path == file && change.removed_lines.contains(&line);
            has_line = match located.data.side {
                Side::Left => changes.files.iter().any(is_removed),
                Side::Right => !located.is_fix_applied(&lines),
            };
            located.move_to(file, line, &lines, versions.run_context.filter());
        } else {
            located.finding.fix = None;
        }
        let people = record.messages.iter().filter(|message| matches!(message.role, Role::User | Role::Other));
        let people: Vec<_> = people.collect();
        let mut replies = String::new();
        for message in &people[people.len().saturating_sub(REPLIES)..] {
            let _ = writeln!(
                replies,
                "Reply from {}: {}",
                message.author.as_deref().unwrap_or("the user"),
                cut(&message.text)
            );
        }
        Self { located, has_line, is_asked_about, replies }
    }

    /// Whether a passage of the change shows the finding's line. Call this only if the finding has its line.
    fn is_in(&self, changes: &Changes) -> bool {
        let Finding { file, side, line, .. } = &self.located.finding;
        let passages = changes.files.iter().filter(|change| change.path == *file).flat_map(|change| &change.passages);
        *side == Side::Left || passages.filter_map(|passage| passage.lines.as_ref()).any(|lines| lines.contains(line))
    }

    /// The model's verdict decides. Without one, a finding is fixed if its line is gone.
    pub fn is_fixed(&self, verdicts: &[EarlierVerdict]) -> bool {
        let verdict = verdicts.iter().find(|verdict| verdict.id.trim_matches(['[', ']']) == self.located.finding.id);
        verdict.map_or(!self.has_line, |verdict| verdict.fixed)
    }
}

/// The text comes from a thread, so it has been masked already.
pub fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(MESSAGE_BYTES)]
}
