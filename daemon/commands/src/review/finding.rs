//! A finding, and how it is kept in its thread.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use vantage_protocol::{
    DiffWaypoint, Finding, FindingDetails, LineRange, Role, Severity, Side, ThreadKind, ThreadMessage, ThreadStatus,
    Waypoint,
};
use vantage_secrets::Filter;
use vantage_store::threads::ThreadDetails;
use vantage_workspace::digest;

use super::fix::Edit;
use super::versions::Versions;
use crate::location::{Fingerprint, Lines};
use crate::threads::{Draft, Record};

/// A finding with the data that is needed to find its line and apply its fix in a later text.
#[derive(Clone, Serialize, Deserialize)]
pub struct LocatedFinding {
    pub finding: Finding,
    pub data: FindingData,
    /// The id of the dismissed finding that this one repeats, according to the model.
    #[serde(skip)]
    pub repeats: Option<String>,
}

/// The private part of a finding's thread. This is stored, so the names of the fields must stay.
#[derive(Clone, Serialize, Deserialize)]
pub struct FindingData {
    pub side: Side,
    /// The line in the version that was last reviewed.
    pub line: usize,
    /// A finding on a secret has none, since a fingerprint quotes the file.
    pub fingerprint: Option<Fingerprint>,
    /// The fix as the model wrote it, with placeholders for any secrets.
    pub edit: Option<Edit>,
    /// The line at which the edit starts.
    pub edit_start: Option<Fingerprint>,
    /// A digest of the lines that open the blocks around the edit.
    pub edit_blocks: Option<String>,
    /// The working tree had the finding's line at the time of the review.
    pub was_in_workspace: bool,
    /// The subject of the latest review that had the finding.
    #[serde(default)]
    pub subject: String,
    /// The finding's line was gone when a review marked it fixed. The finding is open again if that line comes back.
    #[serde(default)]
    pub was_line_gone: bool,
}

impl LocatedFinding {
    pub fn at(DiffWaypoint { waypoint, side }: DiffWaypoint, lines: &Lines, severity: Severity, title: &str) -> Self {
        let Waypoint { file, line, anchor, description, .. } = waypoint;
        let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut located = Self::without_code(&file, line, severity, &title, &description);
        located.finding.id = digest(format!("{file}\0{side:?}\0{line}\0{anchor}\0{title}").as_bytes())[..8].into();
        located.finding.side = side;
        located.finding.anchor = anchor;
        located.data.side = side;
        located.data.fingerprint = Some(Fingerprint::of(lines, line));
        located
    }

    /// A finding that quotes nothing from its file. Only its id identifies it in a later review.
    pub fn without_code(file: &str, line: usize, severity: Severity, title: &str, description: &str) -> Self {
        let finding = Finding {
            id: digest(format!("{file}\0{title}").as_bytes())[..8].into(),
            severity,
            title: title.into(),
            description: description.into(),
            file: file.into(),
            side: Side::Right,
            line,
            anchor: String::new(),
            current_line: None,
            fix: None,
            thread: None,
            verified: None,
            proof: None,
            still_open: false,
            outdated: false,
        };
        let data = FindingData {
            side: Side::Right,
            line,
            fingerprint: None,
            edit: None,
            edit_start: None,
            edit_blocks: None,
            was_in_workspace: false,
            subject: String::new(),
            was_line_gone: false,
        };
        Self { finding, data, repeats: None }
    }

    /// Returns `None` if the thread is not a finding.
    pub fn of_thread(record: &Record) -> Option<Self> {
        let FindingDetails { id, severity, title, fix, verified, proof, .. } = record.details.finding.clone()?;
        let data = FindingData::deserialize(&record.details.private).ok()?;
        let file = record.path.as_ref()?.strip_prefix(&record.root).ok()?.to_str()?;
        let first = record.messages.first().filter(|message| message.role == Role::Model);
        let finding = Finding {
            id,
            side: data.side,
            anchor: data.fingerprint.as_ref().map(|it| it.anchor.clone()).unwrap_or_default(),
            fix,
            thread: Some(record.id),
            verified,
            proof,
            ..Self::without_code(file, data.line, severity, &title, first.map_or("", |it| &it.text)).finding
        };
        Some(Self { finding, data, repeats: None })
    }

    /// The finding's line in the given versions, if they still have that line. Its file may have been renamed.
    pub async fn find_in(&self, versions: &Versions) -> Option<(String, usize)> {
        let file = versions.path(&self.finding.file).ok()?;
        self.data.fingerprint.as_ref()?;
        let line = self.line_in(&*versions.lines(&file, self.data.side).await.ok()?)?;
        Some((file, line))
    }

    /// The finding's line in a text. A line whose spaces have changed is the same line, unless that change is the fix.
    pub fn line_in(&self, lines: &Lines) -> Option<usize> {
        let fingerprint = self.data.fingerprint.as_ref()?;
        let is_about_spaces = self.data.edit.as_ref().is_some_and(Edit::changes_only_spaces);
        fingerprint.find(lines).or_else(|| fingerprint.find_ignoring_spaces(lines).filter(|_| !is_about_spaces))
    }

    /// Moves the finding to a line of a later version. Its suggested fix stays only if it still applies there.
    pub fn move_to(&mut self, file: String, line: usize, lines: &Lines, filter: &Filter) {
        self.finding.file = file;
        self.finding.line = line;
        self.finding.fix = None;
        self.data.line = line;
        self.data.fingerprint = Some(Fingerprint::of(lines, line));
        if let Some(edit) = self.data.edit.clone().filter(|_| self.data.side == Side::Right)
            && self.check_fix(lines, filter).is_ok()
        {
            let _ = self.set_fix(edit, lines, filter);
        }
    }

    /// Writes the finding into a thread's details. `review` is the id of the review that has the finding.
    pub fn write_to(&self, details: &mut ThreadDetails, review: Option<&str>) {
        let Finding { id, severity, title, fix, verified, proof, .. } = self.finding.clone();
        details.finding =
            Some(FindingDetails { id, review: review.map(Into::into), severity, title, fix, verified, proof });
        details.private = serde_json::json!(self.data);
    }

    /// The new thread for this finding. `first` is its first message.
    pub async fn draft(&self, versions: &Versions, review: Option<&str>, first: ThreadMessage) -> Draft {
        let Finding { file, side, line, .. } = &self.finding;
        let mut details = ThreadDetails { version: versions.thread_version(*side), ..ThreadDetails::default() };
        self.write_to(&mut details, review);
        let lines: Option<Arc<Lines>> = versions.lines(file, *side).await.ok();
        let lines = lines.filter(|lines| self.data.fingerprint.as_ref().and_then(|it| it.find(lines)) == Some(*line));
        Draft {
            kind: ThreadKind::Finding,
            status: ThreadStatus::Open,
            path: Some(versions.run_context.workspace.root().join(file)),
            lines: lines.map(|lines| (lines, LineRange { start: *line, end: *line })),
            messages: vec![first],
            details,
        }
    }
}
