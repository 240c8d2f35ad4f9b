//! Tracks the files that an agent writes directly to disk, as most agents do. Each file that a call names is read
//! before and after the call. The difference becomes hunks and an undo step.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use agent_client_protocol::v1::schema::{Diff, ToolCallStatus};
use tokio::sync::Mutex;
use vantage_agent::ToolContext;
use vantage_changes::{DiskSnapshot, Result};
use vantage_workspace::{Place, revision};

use crate::acp::call::Call;

/// File timestamps can lag behind the clock by this much.
const TIMESTAMP_TOLERANCE: Duration = Duration::from_millis(20);

pub struct Edits {
    files: Mutex<HashMap<PathBuf, File>>,
    started_at: SystemTime,
}

#[derive(Default)]
struct File {
    /// A snapshot from before the call. It is present while a call that names the file is open.
    earlier: Option<Result<DiskSnapshot>>,
    /// The snapshot was taken while the agent waited for permission, so the call had not changed the file yet.
    is_permitted: bool,
    /// The latest revision of the file whose changes are already accounted for.
    known_revision: Option<String>,
}

impl Edits {
    pub fn new() -> Self {
        Self { files: Mutex::default(), started_at: SystemTime::now() - TIMESTAMP_TOLERANCE }
    }

    pub async fn watch(&self, context: &ToolContext, place: &Place) {
        let mut files = self.files.lock().await;
        let file = files.entry(place.real.clone()).or_default();
        if file.earlier.is_none() {
            file.earlier = Some(snapshot(context, place).await);
        }
    }

    /// Takes a new snapshot after a permission request, so that what the user saved meanwhile is not attributed to the
    /// agent.
    pub async fn take_new_snapshot(&self, context: &ToolContext, place: &Place, is_permitted: bool) {
        let mut files = self.files.lock().await;
        let file = files.entry(place.real.clone()).or_default();
        if !file.is_permitted {
            let earlier = snapshot(context, place).await;
            *file = File { known_revision: version(&earlier), earlier: Some(earlier), is_permitted };
        }
    }

    /// Runs a write that records its own change, and makes sure that the change is not recorded twice.
    pub async fn bypass<T>(&self, context: &ToolContext, place: &Place, write: impl Future<Output = T>) -> T {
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
            let now = now?;
            let diffs: Vec<_> = call.diffs().filter(|diff| workspace.place(&diff.path).real == place.real).collect();
            if let Some(before) = self.before(place, now.bytes(), &diffs) {
                let earlier = now.with_earlier_content(before.as_deref().map(str::as_bytes));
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

async fn snapshot(context: &ToolContext, place: &Place) -> Result<DiskSnapshot> {
    context.run_context.changes().snapshot_disk(context.workspace(), place).await
}

fn version(earlier: &Result<DiskSnapshot>) -> Option<String> {
    earlier.as_ref().ok()?.bytes().map(revision)
}
