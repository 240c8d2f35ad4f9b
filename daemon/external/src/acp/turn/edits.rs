//! Tracks the files that no watch covers: ignored files, secret files, and files outside the workspace. Each such file
//! that a call names is read before and after the call. The difference becomes hunks and an undo step.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use agent_client_protocol::v1::schema::{Diff, ToolCallStatus};
use tokio::sync::Mutex;
use vantage_agent::ToolContext;
use vantage_changes::Result;
use vantage_workspace::{Image, Place, revision};

use crate::acp::call::Call;

/// File timestamps can lag behind the clock by this much.
const TIMESTAMP_TOLERANCE: Duration = Duration::from_millis(20);

pub struct Edits {
    /// Says whether the watches record the changes to a file.
    covers: Box<dyn Fn(&Path) -> bool + Send + Sync>,
    files: Mutex<HashMap<PathBuf, File>>,
    started_at: SystemTime,
}

#[derive(Default)]
struct File {
    /// A snapshot from before the call. It is present while a call that names the file is open.
    earlier: Option<Result<Option<Image>>>,
    /// The snapshot was taken while the agent waited for permission, so the call had not changed the file yet.
    is_permitted: bool,
    /// The latest revision of the file whose changes are already accounted for.
    known_revision: Option<String>,
}

impl Edits {
    pub fn new(covers: impl Fn(&Path) -> bool + Send + Sync + 'static) -> Self {
        Self { covers: Box::new(covers), files: Mutex::default(), started_at: SystemTime::now() - TIMESTAMP_TOLERANCE }
    }

    /// Returns whether the watches record the file's changes. No snapshot of such a file is taken.
    pub fn is_watched(&self, place: &Place) -> bool {
        (self.covers)(&place.real)
    }

    pub async fn take_first_snapshot(&self, context: &ToolContext, place: &Place) {
        if self.is_watched(place) {
            return;
        }
        let mut files = self.files.lock().await;
        let file = files.entry(place.real.clone()).or_default();
        if file.earlier.is_none() {
            file.earlier = Some(snapshot(context, place).await);
        }
    }

    /// Takes a new snapshot after a permission request, so that what the user saved meanwhile is not attributed to the
    /// agent.
    pub async fn take_new_snapshot(&self, context: &ToolContext, place: &Place, is_permitted: bool) {
        if self.is_watched(place) {
            return;
        }
        let mut files = self.files.lock().await;
        let file = files.entry(place.real.clone()).or_default();
        if !file.is_permitted {
            let earlier = snapshot(context, place).await;
            *file = File { known_revision: version(&earlier), earlier: Some(earlier), is_permitted };
        }
    }

    /// Runs a write that records its own change, and makes sure that the change is not recorded twice.
    pub async fn bypass<T>(&self, context: &ToolContext, place: &Place, write: impl Future<Output = T>) -> T {
        if self.is_watched(place) {
            return write.await;
        }
        let mut files = self.files.lock().await;
        let outcome = write.await;
        files.insert(
            place.real.clone(),
            File { known_revision: version(&snapshot(context, place).await), ..File::default() },
        );
        outcome
    }

    /// Records the call's change to the file. Returns whether there was a change.
    pub async fn record_change(&self, context: &ToolContext, place: &Place, call: &Call) -> Result<bool> {
        let mut files = self.files.lock().await;
        let changes = context.run_context.changes();
        let workspace = context.workspace();
        let file = files.entry(place.real.clone()).or_default();
        let File { earlier: Some(earlier), known_revision, .. } = std::mem::take(file) else { return Ok(false) };
        let mut has_changed = changes.record_outside_change(workspace, place, earlier?, &context.author).await?;
        let now = snapshot(context, place).await;
        file.known_revision = version(&now);
        if !has_changed && file.known_revision != known_revision && call.reported.status == ToolCallStatus::Completed {
            // The agent wrote the file without asking, before the snapshot was taken. Rebuild the old text from its
            // diffs.
            let Some(now) = now? else { return Ok(false) };
            let diffs = call.diffs_of(workspace, place);
            if let Some(before) = self.before(place, Some(&now.bytes), &diffs) {
                let earlier = before.map(|text| Image { bytes: text.into(), mode: now.mode });
                has_changed = changes.record_outside_change(workspace, place, earlier, &context.author).await?;
            }
        }
        Ok(has_changed)
    }

    /// Returns the file's text before `diffs`. `Some(None)` means that the file did not exist, and `None` that the text
    /// cannot be determined.
    fn before(&self, place: &Place, now: Option<&[u8]>, diffs: &[&Diff]) -> Option<Option<String>> {
        let now = str::from_utf8(now?).ok()?;
        let found = place.real.metadata().ok()?;
        if found.modified().ok()? < self.started_at || diffs.is_empty() {
            return None;
        }
        if let [Diff { old_text: None, new_text, .. }] = diffs {
            // Some agents give no old text for a file that they overwrite.
            return (new_text == now && found.created().ok()? >= self.started_at).then_some(None);
        }
        diffs
            .iter()
            .rev()
            .try_fold(now.to_owned(), |text, diff| replace_unique(&text, &diff.new_text, diff.old_text.as_ref()?))
            .map(Some)
    }
}

/// Returns the text after `diffs` are applied. A diff may hold the whole file or only the changed passage.
pub fn applied(current: Option<&str>, diffs: &[&Diff]) -> Option<String> {
    let next = |text: String, diff: &&Diff| match &diff.old_text {
        Some(old) => replace_unique(&text, old, &diff.new_text),
        None => Some(diff.new_text.clone()),
    };
    if diffs.is_empty() {
        return None;
    }
    diffs.iter().try_fold(current.unwrap_or_default().to_owned(), next)
}

fn replace_unique(text: &str, from: &str, to: &str) -> Option<String> {
    let is_unique =
        text == from || (!from.is_empty() && text.find(from).is_some() && text.find(from) == text.rfind(from));
    is_unique.then(|| text.replacen(from, to, 1))
}

async fn snapshot(context: &ToolContext, place: &Place) -> Result<Option<Image>> {
    Ok(context.workspace().image(place).await?)
}

fn version(earlier: &Result<Option<Image>>) -> Option<String> {
    earlier.as_ref().ok()?.as_ref().map(|image| revision(&image.bytes))
}
