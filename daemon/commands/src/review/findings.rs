//! The findings that a reviewer submits, checked against the diff.

use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use vantage_agent::Tool;
use vantage_changes::text::{common_ends, replace};
use vantage_protocol::{DiffWaypoint, Finding, Fix, RunResult, Severity, Side, Waypoint};
use vantage_secrets::{Filter, Restorer};
use vantage_workspace::digest;
use vantage_workspace::git::Diff;

use crate::location::diff::{DiffFiles, DiffPointer};
use crate::location::{Checked, Fingerprint, Lines, submit_tool};

#[derive(Deserialize, JsonSchema)]
struct Submission {
    findings: Vec<SubmittedFinding>,
}

#[derive(Deserialize, JsonSchema)]
struct SubmittedFinding {
    #[serde(flatten)]
    place: DiffPointer,
    severity: Severity,
    /// The problem, in one short line.
    title: String,
    fix: Option<Edit>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Edit {
    /// Text that occurs once in the new version of that file.
    pub old_text: String,
    /// What takes its place.
    pub new_text: String,
}

impl Edit {
    /// Returns the edit with the values that `file` has for its placeholders.
    pub fn restored(&self, filter: &Filter, file: &str) -> Result<Self, String> {
        let restorer = Restorer::new(filter, file, false);
        let restore = |text| restorer.restore(text).map(String::from).map_err(|error| error.to_string());
        Ok(Self { old_text: restore(&self.old_text)?, new_text: restore(&self.new_text)? })
    }

    /// The line at which the old text starts.
    pub fn start(&self, lines: &Lines) -> Result<usize, String> {
        Ok(fix(lines, &Self { old_text: self.old_text.clone(), new_text: "\0".into() })?.line)
    }
}

/// A finding with the data that is needed to find its line and apply its fix in a later text. This is stored.
#[derive(Clone, Serialize, Deserialize)]
pub struct LocatedFinding {
    pub finding: Finding,
    pub fingerprint: Fingerprint,
    pub edit: Option<Edit>,
    /// The line at which the edit starts.
    #[serde(rename = "site")]
    pub edit_start: Option<Fingerprint>,
}

/// A finding, or the severity of one whose location is wrong.
pub type CheckedFinding = Result<LocatedFinding, Severity>;

/// The tool keeps the findings that it has accepted in `submitted`.
pub fn submit(diff: Arc<Diff>, submitted: Arc<Mutex<Checked<CheckedFinding>>>) -> Tool {
    submit_tool(
        "submit_review",
        "Gives the user your findings, and ends your work.",
        move |Submission { findings }, context| {
            let diff = diff.clone();
            async move { Ok(check_all(&diff, findings, context.run_context.filter()).await) }
        },
        move |checked: Checked<CheckedFinding>, _| {
            let markdown = format!("{} finding(s).", checked.found.len());
            *submitted.lock() = checked;
            async move { Ok(RunResult::Answer { markdown }) }
        },
    )
}

/// A finding whose fix does not apply is kept without the fix.
async fn check_all(diff: &Diff, findings: Vec<SubmittedFinding>, filter: &Filter) -> Checked<CheckedFinding> {
    let mut files = DiffFiles::of(diff);
    let mut outcomes = Vec::new();
    for mut submitted in findings {
        let edit = submitted.fix.take();
        let mut located = match locate(&mut files, &submitted).await {
            Ok(located) => located,
            Err(error) => {
                let error = format!("{error}, for the {} \"{}\"", submitted.severity.name(), submitted.title);
                outcomes.extend([Err(error), Ok(Err(submitted.severity))]);
                continue;
            }
        };
        if let Some(edit) = edit {
            let lines = files.lines(&located.finding.file, Side::Right).await;
            let placed = |lines: &Lines| {
                let text: String = lines.numbered().flat_map(|(_, line)| [line, "\n"]).collect();
                let edit = edit.restored(filter, &text)?;
                Ok((fix(lines, &edit)?, Fingerprint::of(lines, edit.start(lines)?)))
            };
            match lines.map_err(String::clone).and_then(placed) {
                Ok((fix, edit_start)) => {
                    located.finding.fix = Some(fix);
                    located.edit = Some(edit);
                    located.edit_start = Some(edit_start);
                }
                Err(cause) => {
                    outcomes.push(Err(submitted.place.pointer.error(format!("the fix does not apply: {cause}"))))
                }
            }
        }
        outcomes.push(Ok(Ok(located)));
    }
    outcomes.into_iter().collect()
}

async fn locate(files: &mut DiffFiles<'_>, submitted: &SubmittedFinding) -> Result<LocatedFinding, String> {
    let DiffWaypoint { waypoint: Waypoint { file, line, anchor, description, .. }, side } =
        files.check(&submitted.place).await?;
    let fingerprint = Fingerprint::of(files.lines(&file, side).await?, line);
    let title = submitted.title.split_whitespace().collect::<Vec<_>>().join(" ");
    let severity = submitted.severity;
    let id = digest(format!("{file}\0{side:?}\0{line}\0{anchor}\0{title}").as_bytes())[..8].into();
    let finding = Finding { id, severity, title, description, file, side, line, anchor, current_line: None, fix: None };
    Ok(LocatedFinding { finding, fingerprint, edit: None, edit_start: None })
}

fn fix(lines: &Lines, Edit { old_text, new_text }: &Edit) -> Result<Fix, String> {
    let old: Vec<_> = lines.numbered().map(|(_, line)| line).collect();
    let text: String = old.iter().flat_map(|line| [*line, "\n"]).collect();
    let fixed = replace(text.as_bytes(), old_text, new_text).map_err(|mismatch| mismatch.brief())?;
    let fixed = String::from_utf8_lossy(&fixed);
    let new: Vec<_> = fixed.lines().collect();
    if old == new {
        return Err("it changes nothing".into());
    }
    let (head, tail) = common_ends(&old, &new);
    let middle = |lines: &[&str]| lines[head..lines.len() - tail].iter().map(|line| (*line).into()).collect();
    Ok(Fix { line: head + 1, removed: middle(&old), added: middle(&new) })
}
