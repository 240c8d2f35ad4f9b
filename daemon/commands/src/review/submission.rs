//! What a reviewer submits. Each finding is checked against the code.

use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use vantage_agent::Tool;
use vantage_protocol::{DiffWaypoint, RunResult, Severity, Side};

use super::finding::LocatedFinding;
use super::fix::Edit;
use super::versions::Versions;
use crate::location::diff::DiffPointer;
use crate::location::{Checked, submit_tool};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    findings: Vec<SubmittedFinding>,
    /// What the change does and where its risk is, in two or three sentences.
    summary: Option<String>,
    /// The changed files, in the best order for reading them.
    reading_order: Option<Vec<String>>,
    /// Your verdict on each earlier finding that you were shown.
    earlier: Option<Vec<EarlierVerdict>>,
}

#[derive(Deserialize, JsonSchema)]
struct SubmittedFinding {
    #[serde(flatten)]
    place: DiffPointer,
    severity: Severity,
    /// The problem, in one short line.
    title: String,
    fix: Option<Edit>,
    /// The id of the dismissed finding that describes the same problem, if you were shown one.
    repeats: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct EarlierVerdict {
    pub id: String,
    pub fixed: bool,
}

/// All that the parts of a review have submitted.
#[derive(Default)]
pub struct Submitted {
    pub findings: Vec<LocatedFinding>,
    pub summaries: Vec<String>,
    pub reading_order: Vec<String>,
    pub earlier: Vec<EarlierVerdict>,
    /// What is wrong with each location or fix that was not found.
    pub skipped: Vec<String>,
    pub gravest_skipped: Option<Severity>,
}

#[derive(Clone, Serialize)]
enum Item {
    Finding(Box<LocatedFinding>),
    /// A finding whose location is wrong.
    Misplaced(Severity),
    Summary(String),
    FileToRead(String),
    Earlier(EarlierVerdict),
}

impl Submitted {
    pub fn add(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.summaries.extend(other.summaries);
        self.reading_order.extend(other.reading_order);
        self.earlier.extend(other.earlier);
        self.skipped.extend(other.skipped);
        self.gravest_skipped = self.gravest_skipped.max(other.gravest_skipped);
    }

    fn of(Checked { found, skipped }: Checked<Item>) -> Self {
        let mut submitted = Self { skipped, ..Self::default() };
        for item in found {
            match item {
                Item::Finding(finding) => submitted.findings.push(*finding),
                Item::Misplaced(severity) => submitted.gravest_skipped = submitted.gravest_skipped.max(Some(severity)),
                Item::Summary(text) => submitted.summaries = vec![text],
                Item::FileToRead(path) => submitted.reading_order.push(path),
                Item::Earlier(verdict) => submitted.earlier.push(verdict),
            }
        }
        submitted
    }
}

/// The tool keeps what it has accepted in `submitted`.
pub fn tool(versions: Arc<Versions>, submitted: Arc<Mutex<Submitted>>) -> Tool {
    submit_tool(
        "submit_review",
        "Gives the user your findings, and ends your work.",
        move |arguments: Arguments, _| {
            let versions = versions.clone();
            async move { Ok(check(&versions, arguments).await) }
        },
        move |checked: Checked<Item>, _| {
            let all = Submitted::of(checked);
            let markdown = format!("{} finding(s).", all.findings.len());
            *submitted.lock() = all;
            async move { Ok(RunResult::Answer { markdown }) }
        },
    )
}

/// A finding whose fix does not apply is kept without the fix.
async fn check(
    versions: &Versions,
    Arguments { findings, summary, reading_order, earlier }: Arguments,
) -> Checked<Item> {
    let mut outcomes = Vec::new();
    for mut submitted in findings {
        let edit = submitted.fix.take();
        let mut located = match locate(versions, &submitted).await {
            Ok(located) => located,
            Err(error) => {
                let error = format!("{error}, for the {} \"{}\"", submitted.severity.name(), submitted.title);
                outcomes.extend([Err(error), Ok(Item::Misplaced(submitted.severity))]);
                continue;
            }
        };
        located.repeats = submitted.repeats.as_deref().map(|id| id.trim_matches(['[', ']']).into());
        if let Some(edit) = edit {
            let lines = versions.lines(&located.finding.file, Side::Right).await;
            if let Err(cause) = lines.and_then(|lines| located.set_fix(edit, &lines, versions.run_context.filter())) {
                outcomes.push(Err(submitted.place.pointer.error(format!("the fix does not apply: {cause}"))));
            }
        }
        outcomes.push(Ok(Item::Finding(located.into())));
    }
    let summary = summary.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()).map(Item::Summary);
    let files = reading_order.into_iter().flatten().filter_map(|path| versions.path(&path).ok()).map(Item::FileToRead);
    outcomes.extend(summary.into_iter().chain(files).chain(earlier.into_iter().flatten().map(Item::Earlier)).map(Ok));
    outcomes.into_iter().collect()
}

async fn locate(versions: &Versions, submitted: &SubmittedFinding) -> Result<LocatedFinding, String> {
    let SubmittedFinding { place, severity, title, .. } = submitted;
    let file = versions.path(&place.pointer.file).map_err(|cause| place.pointer.error(cause))?;
    // Both sides of an unchanged file are the same.
    let side = if versions.changed(&file).is_some() { place.side } else { Side::Right };
    let lines = versions.lines(&file, side).await.map_err(|cause| place.pointer.error(cause))?;
    let DiffWaypoint { waypoint, .. } = place.check(&file, &lines)?;
    Ok(LocatedFinding::at(DiffWaypoint { waypoint, side }, &lines, *severity, title))
}
