//! The steps of any change to the text of one file: the preview, the checks, the write and the report.

use std::sync::{Arc, OnceLock};

use vantage_agent::{Plan, SecretsInEdit, ToolContext, ToolError, ToolOutput};
use vantage_changes::text::{from_utf8, to_utf8, unified};
use vantage_changes::{OpenFile, ReadState, Review, WriteTarget};
use vantage_policy::Effect;
use vantage_protocol::RunResult;
use vantage_secrets::Restorer;
use vantage_workspace::{Charset, Error, Place, blocking, revision};

/// Computes a file's new text from its current text. It runs a second time if the user had to approve the change.
pub trait Revision: Send + Sync + 'static {
    const WRITE_TARGET: WriteTarget = WriteTarget::Auto;

    /// Returns the new text. `current` is `None` if the file does not exist. If the change is all that the run does,
    /// the run's result is returned too. Both texts are UTF-8 if the file has a declared encoding.
    ///
    /// Each of the model's texts must pass through `secrets`, which puts the real values in place of placeholders.
    fn new_contents(
        &self,
        current: Option<&[u8]>,
        secrets: &Restorer<'_>,
    ) -> Result<(Vec<u8>, Option<RunResult>), ToolError>;

    /// The parts of the change that the model wrote, which may have placeholders.
    fn texts_from_model(&self) -> Vec<&str>;

    /// Whether the new text replaces the whole file, and so would destroy any line that the model has not seen.
    fn overwrites(&self) -> bool {
        false
    }

    fn review(&self) -> Review {
        Review::Pending
    }

    /// What the model should know about the last call of `new_contents`. Each sentence starts with a space.
    fn remarks(&self) -> String {
        String::new()
    }
}

/// Returns the plan for changing one file. `verb` starts the call's title.
pub fn plan_file_change<R: Revision>(verb: &str, place: Place, revision: R, context: ToolContext) -> Plan {
    let change = Arc::new(FileChange::new(place.clone(), revision, context));
    let previewed = change.clone();
    let secrets = change.secrets.clone();
    let work = async move {
        let prepared = change.prepare().await?;
        let run_result = prepared.result.clone();
        Ok(ToolOutput { run_result, ..prepared.write().await?.report().await.into() })
    };
    let plan = Plan::with_output(format!("{verb} {place}"), Effect::Edit, work);
    plan.touching("path", &place).restoring(secrets).previewed(async move { previewed.preview().await })
}

pub struct FileChange<R> {
    pub place: Place,
    pub secrets: Arc<SecretsInEdit>,
    revision: Arc<R>,
    context: ToolContext,
    /// The file's text when the user was shown the diff.
    previewed: OnceLock<Option<Vec<u8>>>,
}

/// A change that has passed every check. The file stays locked until the change is written or dropped.
pub struct Prepared<'a, R> {
    change: &'a FileChange<R>,
    file: OpenFile<'a>,
    read_state: ReadState,
    charset: Charset,
    old: Option<Vec<u8>>,
    new: Vec<u8>,
    result: Option<RunResult>,
}

/// A change that has been made.
pub struct Written<'a> {
    pub place: &'a Place,
    /// The old text, or `None` if the change created the file.
    pub old: Option<Vec<u8>>,
    pub new: Vec<u8>,
    context: &'a ToolContext,
    summary: String,
}

impl<R: Revision> FileChange<R> {
    pub fn new(place: Place, revision: R, context: ToolContext) -> Self {
        let secrets = SecretsInEdit::new(place.clone(), revision.texts_from_model());
        Self { place, secrets, revision: Arc::new(revision), context, previewed: OnceLock::new() }
    }

    /// Returns the diff for the user to approve.
    pub async fn preview(&self) -> Result<String, ToolError> {
        let Prepared { old, new, charset, .. } = self.prepare().await?;
        self.previewed.get_or_init(|| old.clone());
        let name = self.place.to_string();
        Ok(blocking(move || {
            let old = old.map(|old| to_utf8(charset, &old));
            unified(&name, old.as_deref(), Some(&to_utf8(charset, &new)))
        })
        .await)
    }

    pub async fn prepare(&self) -> Result<Prepared<'_, R>, ToolError> {
        let Self { place, context, .. } = self;
        // Someone may have put a link in the path while the user was deciding.
        if context.workspace().place(&place.named) != *place {
            return Err(ToolError(format!("{place} now leads somewhere else")));
        }
        let file = context.run_context.changes().open(context.workspace(), place, R::WRITE_TARGET).await?;
        let read_state = file.read_state(&context.author).await?;
        if self.revision.overwrites()
            && let Some(risk) = self.risk_of_overwriting(&file, read_state)
        {
            return Err(ToolError(format!("{place} {risk}. Read all of it first, or edit only the lines that change")));
        }
        if !file.is_unsaved() && place.real.metadata().is_ok_and(|found| found.permissions().readonly()) {
            return Err(Error::ReadOnly(place.to_string()).into());
        }
        let revision = self.revision.clone();
        let old = file.bytes().map(<[u8]>::to_vec);
        let charset = file.charset().await;
        let name = place.to_string();
        let filter = context.run_context.filter().clone();
        let may_add_secrets = self.secrets.may_add();
        let revise = move || {
            let current = old.as_ref().map(|old| to_utf8(charset, old));
            let text = String::from_utf8_lossy(current.as_deref().unwrap_or_default());
            let secrets = Restorer::new(&filter, &text, may_add_secrets);
            let (edited, result) = revision.new_contents(current.as_deref(), &secrets)?;
            let new = from_utf8(charset, old.as_deref().unwrap_or_default(), edited)
                .map_err(|error| ToolError(format!("{name} was not changed: {error}")))?;
            Ok::<_, ToolError>((old, new, result))
        };
        let (old, new, result) = blocking(revise).await?;
        Ok(Prepared { change: self, file, read_state, charset, old, new, result })
    }

    fn risk_of_overwriting(&self, file: &OpenFile<'_>, read_state: ReadState) -> Option<&'static str> {
        if self.previewed.get().is_some_and(|shown| shown.as_deref() != file.bytes()) {
            return Some("has changed since the user saw the diff");
        }
        match read_state {
            _ if file.bytes().is_none_or(<[u8]>::is_empty) => None,
            ReadState::Whole => None,
            ReadState::Stale => Some("has changed since you read it, so your copy is stale"),
            ReadState::Partial => Some("has lines that you have not seen"),
            ReadState::Unseen if file.is_unsaved() => Some("has unsaved changes that you have not seen"),
            // An outside agent reads the disk with its own tools, so there is no record of what it has seen.
            ReadState::Unseen if self.context.is_outside_agent() => None,
            ReadState::Unseen => Some("exists, and you have not read it"),
        }
    }
}

impl<'a, R: Revision> Prepared<'a, R> {
    pub async fn write(self) -> Result<Written<'a>, ToolError> {
        let Self {
            change: FileChange { place, revision: reviser, context, .. },
            mut file,
            read_state,
            old,
            new,
            result,
            ..
        } = self;
        let is_reported = result.is_none();
        if old.as_ref() == Some(&new) {
            let summary = format!("{place} is unchanged: it has that text already, and keeps its own line endings.");
            return Ok(Written { place, old, new, context, summary });
        }
        let mut summary = match (&old, file.is_unsaved()) {
            (None, _) => format!("Created {place}."),
            (_, false) => format!("Changed {place}."),
            (_, true) => {
                format!("Changed {place} in the user's editor. It is not saved, so the disk still has the old text.")
            }
        };
        summary.push_str(&reviser.remarks());
        if old.is_some() && read_state == ReadState::Stale {
            summary
                .push_str(" Someone else has changed it too since you read it, so your copy is stale. Read it again.");
        }
        if is_reported {
            context.remember_diagnostics(place, old.is_none()).await;
        }
        file.write(Some(&new), &context.author, reviser.review()).await?;
        if read_state == ReadState::Unseen && context.is_outside_agent() && !file.is_unsaved() {
            context.record_seen(place, revision(&new), true).await?;
        }
        Ok(Written { place, old, new, context, summary })
    }
}

impl Written<'_> {
    /// Tells the model what happened. A model hears of new diagnostics at the end of its turn. An outside agent hears of
    /// them here, since Vantage does not see where its turns end.
    pub async fn report(self) -> String {
        if self.context.is_outside_agent() {
            self.summary + &self.context.new_diagnostics().await
        } else {
            self.summary
        }
    }
}
