//! Most agents write to the disk themselves. A file that a call names is looked at before and after, and the difference
//! becomes hunks and a step to undo.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use agent_client_protocol::v1::schema::{Diff, ToolCallStatus};
use tokio::sync::Mutex;
use vantage_agent::ToolContext;
use vantage_changes::{DiskSnapshot, Result};
use vantage_workspace::{Place, revision};

use crate::acp::call::Call;

/// File times are coarser than the clock.
const TICK: Duration = Duration::from_millis(20);

pub struct Edits {
    files: Mutex<HashMap<PathBuf, File>>,
    began: SystemTime,
}

#[derive(Default)]
struct File {
    /// While a call that names it is open.
    earlier: Option<Result<DiskSnapshot>>,
    /// That look was taken while the agent waited for its yes, so nothing before it is the call's doing.
    is_permitted: bool,
    /// Of a text whose history is known.
    settled: Option<String>,
}

impl Edits {
    pub fn new() -> Self {
        Self { files: Mutex::default(), began: SystemTime::now() - TICK }
    }

    pub async fn watch(&self, context: &ToolContext, place: &Place) {
        let mut files = self.files.lock().await;
        let file = files.entry(place.real.clone()).or_default();
        if file.earlier.is_none() {
            file.earlier = Some(look(context, place).await);
        }
    }

    /// After a question: what the user has saved meanwhile is not the agent's.
    pub async fn watch_afresh(&self, context: &ToolContext, place: &Place, is_permitted: bool) {
        let mut files = self.files.lock().await;
        let file = files.entry(place.real.clone()).or_default();
        if !file.is_permitted {
            let earlier = look(context, place).await;
            *file = File { settled: version(&earlier), earlier: Some(earlier), is_permitted };
        }
    }

    /// Runs a write that takes the edit path, and so must not count a second time.
    pub async fn bypass<T>(&self, context: &ToolContext, place: &Place, write: impl Future<Output = T>) -> T {
        let mut files = self.files.lock().await;
        let outcome = write.await;
        files.insert(place.real.clone(), File { settled: version(&look(context, place).await), ..File::default() });
        outcome
    }

    /// Says whether the call has changed the file.
    pub async fn settle(&self, context: &ToolContext, place: &Place, call: &Call) -> Result<bool> {
        let (mut files, changes, workspace) =
            (self.files.lock().await, context.run_context.changes(), context.workspace());
        let file = files.entry(place.real.clone()).or_default();
        let File { earlier: Some(earlier), settled, .. } = std::mem::take(file) else { return Ok(false) };
        let mut has_changed = changes.record_outside_change(workspace, place, earlier?, &context.author).await?;
        let now = look(context, place).await;
        file.settled = version(&now);
        if !has_changed && file.settled != settled && call.said.status == ToolCallStatus::Completed {
            // It did not ask, and was quicker than the look. Its diffs are all that there is to go by.
            let now = now?;
            let diffs: Vec<_> = call.diffs().filter(|diff| workspace.place(&diff.path).real == place.real).collect();
            if let Some(before) = self.before(place, now.bytes(), &diffs) {
                let earlier = now.with_earlier_content(before.as_deref().map(str::as_bytes));
                has_changed = changes.record_outside_change(workspace, place, earlier, &context.author).await?;
            }
        }
        Ok(has_changed)
    }

    /// The text before `diffs`, or that there was no file, if that can be told for sure.
    fn before(&self, place: &Place, now: Option<&[u8]>, diffs: &[&Diff]) -> Option<Option<String>> {
        let (now, found) = (str::from_utf8(now?).ok()?, place.real.metadata().ok()?);
        if found.modified().ok()? < self.began || diffs.is_empty() {
            return None;
        }
        if let [Diff { old_text: None, new_text, .. }] = diffs {
            // Some agents give no old text for a file that they overwrite.
            return (new_text == now && found.created().ok()? >= self.began).then_some(None);
        }
        diffs
            .iter()
            .rev()
            .try_fold(now.to_owned(), |text, diff| swap(&text, &diff.new_text, diff.old_text.as_ref()?))
            .map(Some)
    }
}

/// The text that `diffs` lead to. Agents give whole files or only the passages that change.
pub fn applied(current: Option<&str>, diffs: &[&Diff]) -> Option<String> {
    let next = |text: String, diff: &&Diff| match &diff.old_text {
        Some(old) => swap(&text, old, &diff.new_text),
        None => Some(diff.new_text.clone()),
    };
    diffs.iter().try_fold(current.unwrap_or_default().to_owned(), next).filter(|_| !diffs.is_empty())
}

fn swap(text: &str, from: &str, to: &str) -> Option<String> {
    let is_unique =
        text == from || (!from.is_empty() && text.find(from).is_some() && text.find(from) == text.rfind(from));
    is_unique.then(|| text.replacen(from, to, 1))
}

async fn look(context: &ToolContext, place: &Place) -> Result<DiskSnapshot> {
    context.run_context.changes().snapshot_disk(context.workspace(), place).await
}

fn version(earlier: &Result<DiskSnapshot>) -> Option<String> {
    earlier.as_ref().ok()?.bytes().map(revision)
}
