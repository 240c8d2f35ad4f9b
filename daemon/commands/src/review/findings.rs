//! What a reviewer submits, checked against the diff.

use std::sync::Arc;

use crate::comparison::Diff;
use crate::location::{Checked, Fingerprint, Lines, submit_tool};
use crate::tour::diff::{DiffPointer, Sides};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use vantage_agent::Tool;
use vantage_changes::text::{common_ends, replace};
use vantage_protocol::{DiffWaypoint, Finding, Fix, RunResult, Severity, Side, Waypoint};
use vantage_workspace::digest;

#[derive(Deserialize, JsonSchema)]
struct Submitted {
    findings: Vec<Claim>,
}

#[derive(Deserialize, JsonSchema)]
struct Claim {
    #[serde(flatten)]
    place: DiffPointer,
    severity: Severity,
    /// The fault, in one short line.
    title: String,
    fix: Option<Edit>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Edit {
    /// Text that stands once in the new version of that file.
    pub old_text: String,
    /// What takes its place.
    pub new_text: String,
}

impl Edit {
    /// The line at which its old text starts.
    pub fn start(&self, lines: &Lines) -> Result<usize, String> {
        Ok(fix(lines, &Self { old_text: self.old_text.clone(), new_text: "\0".into() })?.line)
    }
}

/// A finding, with what it takes to know its line and make its fix in a later text.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pinpointed {
    pub finding: Finding,
    pub fingerprint: Fingerprint,
    pub edit: Option<Edit>,
    /// Of the line at which the edit starts.
    pub site: Option<Fingerprint>,
}

/// A finding, or the severity of one whose location is wrong.
pub type Claimed = Result<Pinpointed, Severity>;

/// The tool keeps the findings that it has accepted in `submitted`.
pub fn submit(diff: Arc<Diff>, submitted: Arc<Mutex<Checked<Claimed>>>) -> Tool {
    submit_tool(
        "submit_review",
        "Gives the user your findings, and ends your work.",
        move |Submitted { findings }, _| {
            let diff = diff.clone();
            async move { Ok(check_all(&diff, findings).await) }
        },
        move |checked: Checked<Claimed>, _| {
            let markdown = format!("{} finding(s).", checked.found.len());
            *submitted.lock() = checked;
            async move { Ok(RunResult::Answer { markdown }) }
        },
    )
}

/// A finding whose fix is wrong stands without it.
async fn check_all(diff: &Diff, claims: Vec<Claim>) -> Checked<Claimed> {
    let (mut sides, mut outcomes) = (Sides::of(diff), Vec::new());
    for mut claim in claims {
        let edit = claim.fix.take();
        let mut pinpointed = match locate(&mut sides, &claim).await {
            Ok(pinpointed) => pinpointed,
            Err(fault) => {
                let fault = format!("{fault}, for the {} \"{}\"", claim.severity.name(), claim.title);
                outcomes.extend([Err(fault), Ok(Err(claim.severity))]);
                continue;
            }
        };
        if let Some(edit) = edit {
            let lines = sides.lines(&pinpointed.finding.file, Side::Right).await;
            let placed = |lines| Ok((fix(lines, &edit)?, Fingerprint::of(lines, edit.start(lines)?)));
            match lines.map_err(String::clone).and_then(placed) {
                Ok((fix, site)) => {
                    (pinpointed.finding.fix, pinpointed.edit, pinpointed.site) = (Some(fix), Some(edit), Some(site))
                }
                Err(cause) => outcomes.push(Err(claim.place.pointer.fault(format!("the fix does not apply: {cause}")))),
            }
        }
        outcomes.push(Ok(Ok(pinpointed)));
    }
    outcomes.into_iter().collect()
}

async fn locate(sides: &mut Sides<'_>, claim: &Claim) -> Result<Pinpointed, String> {
    let DiffWaypoint { waypoint: Waypoint { file, line, anchor, description, .. }, side } =
        sides.check(&claim.place).await?;
    let fingerprint = Fingerprint::of(sides.lines(&file, side).await?, line);
    let (title, severity) = (claim.title.split_whitespace().collect::<Vec<_>>().join(" "), claim.severity);
    let id = digest(format!("{file}\0{side:?}\0{line}\0{anchor}\0{title}").as_bytes())[..8].into();
    let finding = Finding { id, severity, title, description, file, side, line, anchor, current_line: None, fix: None };
    Ok(Pinpointed { finding, fingerprint, edit: None, site: None })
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
