//! The plan for any change to one file's text: its preview, its way through the edit path, and its report.

use std::fmt::Write;
use std::sync::{Arc, OnceLock};

use vantage_agent::{Plan, Scope, ToolError};
use vantage_changes::text::unified;
use vantage_changes::{Familiarity, Landing, OpenFile, Review};
use vantage_policy::Effect;
use vantage_protocol::{Diagnostic, RunResult};
use vantage_workspace::Place;

const DIAGNOSTICS_SHOWN: usize = 10;

/// A way to make a file's next text from its present one. It is asked again if the user had to approve it first.
pub trait Revision: Send + Sync + 'static {
    const LANDING: Landing = Landing::Usual;
    /// The new text does not depend on the old, so it would wipe out whatever its author has not seen.
    const OVERWRITES: bool = false;

    /// `current` is `None` if there is no such file. Also gives the run's result, if this is all that the run does.
    fn revise(&self, current: Option<&[u8]>) -> Result<(Vec<u8>, Option<RunResult>), ToolError>;

    fn review(&self) -> Review {
        Review::Pending
    }
}

pub fn revise<R: Revision>(verb: &str, place: Place, revision: R, scope: Scope) -> Plan {
    let job = Arc::new(Job { place: place.clone(), revision, scope, previewed: OnceLock::new() });
    let shown = job.clone();
    let plan = Plan::new(format!("{verb} {place}"), Effect::Edit, async move { job.perform().await });
    plan.touching("path", &place).previewed(async move { shown.preview().await })
}

struct Job<R> {
    place: Place,
    revision: R,
    scope: Scope,
    /// The text that the user was shown a diff against.
    previewed: OnceLock<Option<Vec<u8>>>,
}

impl<R: Revision> Job<R> {
    async fn preview(&self) -> Result<String, ToolError> {
        let (_, file) = self.open().await?;
        self.previewed.get_or_init(|| file.bytes().map(Into::into));
        let (bytes, _) = self.revision.revise(file.bytes())?;
        Ok(unified(&self.place.to_string(), file.bytes(), Some(&bytes)))
    }

    async fn perform(&self) -> Result<String, ToolError> {
        let (workspace, place) = (self.scope.workspace(), &self.place);
        let (is_stale, mut file) = self.open().await?;
        let (bytes, result) = self.revision.revise(file.bytes())?;
        let is_reported = result.is_none();
        result.into_iter().for_each(|result| self.scope.deliver(result));
        let mut report = match (file.bytes(), file.is_unsaved()) {
            (Some(current), _) if current == bytes => {
                return Ok(format!("{place} is unchanged: it has that text already, and keeps its own line endings."));
            }
            (None, _) => format!("Created {place}."),
            (_, false) => format!("Changed {place}."),
            (_, true) => {
                format!("Changed {place} in the user's editor. It is not saved, so the disk still has the old text.")
            }
        };
        let before = if is_reported { workspace.diagnostics(place, false).await } else { None };
        file.write(Some(&bytes), &self.scope.author, self.revision.review()).await?;
        drop(file);
        if is_stale {
            report
                .push_str(" Someone else has changed it too since you read it, so your copy is stale. Read it again.");
        }
        if let Some(before) = before {
            list_new(before, workspace.diagnostics(place, true).await.unwrap_or_default(), &mut report);
        }
        Ok(report)
    }

    /// Also says whether the model's copy of the file is stale.
    async fn open(&self) -> Result<(bool, OpenFile<'_>), ToolError> {
        let (scope, place) = (&self.scope, &self.place);
        // A link may have been put in its way while the user was deciding.
        if scope.workspace().place(&place.named) != *place {
            return Err(ToolError(format!("{place} now leads somewhere else")));
        }
        let file = scope.around.changes().open(scope.workspace(), place, R::LANDING).await?;
        let familiarity = file.familiarity(&scope.author).await?;
        let risk = match familiarity {
            _ if self.previewed.get().is_some_and(|shown| shown.as_deref() != file.bytes()) => {
                Some("has changed since the user saw the diff")
            }
            _ if file.bytes().is_none_or(<[u8]>::is_empty) => None,
            Familiarity::Stale => Some("has changed since you read it, so your copy is stale"),
            Familiarity::Partial => Some("has lines that you have not seen"),
            Familiarity::Unseen if file.is_unsaved() => Some("has unsaved changes that you have not seen"),
            Familiarity::Unseen | Familiarity::Whole => None,
        };
        match risk.filter(|_| R::OVERWRITES) {
            Some(risk) => Err(ToolError(format!("{place} {risk}. Read all of it first, or use edit"))),
            None => Ok((file.bytes().is_some() && familiarity == Familiarity::Stale, file)),
        }
    }
}

/// Lines move, so a diagnostic counts as old if one with the same words was there before.
fn list_new(mut before: Vec<Diagnostic>, mut after: Vec<Diagnostic>, report: &mut String) {
    after.retain(|now| {
        let same = before.iter().position(|then| (&then.severity, &then.message) == (&now.severity, &now.message));
        same.map(|index| before.swap_remove(index)).is_none()
    });
    if !after.is_empty() {
        let _ = write!(report, "\n{} new diagnostic(s):", after.len());
    }
    for Diagnostic { line, severity, message } in after.iter().take(DIAGNOSTICS_SHOWN) {
        let _ = write!(report, "\n{line}: {severity}: {}", &message[..message.floor_char_boundary(400)]);
    }
}
