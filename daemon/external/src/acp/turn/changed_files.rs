//! Finds out which files a finished call has changed, and tells the model and the user.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{ToolCallStatus, ToolKind};
use vantage_agent::Report;
use vantage_changes::{CommandReport, Result};
use vantage_protocol::Level;
use vantage_workspace::{Place, blocking, revision};

use super::ActiveTurn;
use super::edits::applied;
use crate::acp::call::Call;

/// A notice names this many files, and counts the rest.
const NAMES_LISTED: usize = 10;

pub struct ChangedFiles {
    /// The lines for the end of the call's result.
    pub description: String,
    pub warnings: Vec<String>,
}

impl ActiveTurn {
    /// Records the changes of a call that has ended.
    pub(super) async fn record_changes(&self, call: &Call) -> ChangedFiles {
        let context = &self.turn.context;
        let reports = self.watches.finish(call).await;
        let description = reports.iter().map(|report| context.describe_changes(report)).collect();
        let named = if call.changes_files() { call.places(context.workspace()) } else { Vec::new() };
        let has_run = call.refused.is_none() || call.reported.status == ToolCallStatus::Completed;
        let is_own = |path: &&Path| has_run || named.iter().any(|place| place.real == *path);
        let mut changed: BTreeSet<_> =
            reports.iter().flat_map(CommandReport::paths).filter(is_own).map(Path::to_owned).collect();

        let mut warnings = Vec::new();
        for place in &named {
            match self.record_named_file(call, place).await {
                Ok(has_changed) => changed.extend(has_changed.then(|| place.real.clone())),
                Err(_) if call.refused.is_some() || call.reported.status == ToolCallStatus::Failed => {}
                Err(error) => warnings.push(format!("may have changed {place}, and that cannot be undone: {error}")),
            }
        }
        self.link_moves(call, &changed).await;
        if has_run {
            for place in named.iter().filter(|place| changed.contains(&place.real)) {
                self.note_edited(place).await;
            }
        }
        warnings.extend(self.warnings(call, &changed));
        ChangedFiles { description, warnings }
    }

    /// Names the files that changed during the turn, but not during any call.
    pub(super) fn report_unknown_changes(&self, report: &CommandReport) {
        let claimed = &self.state.lock().claimed;
        let paths: BTreeSet<_> = report.paths().filter(|path| !claimed.contains(*path)).collect();
        if !paths.is_empty() {
            let text = format!("Changed meanwhile, by an unknown author: {}.", self.names(&Vec::from_iter(paths)));
            self.turn.report(Report::Notice(Level::Info, text));
        }
    }

    /// Records a change that the call's watch has missed. Returns whether there was one.
    async fn record_named_file(&self, call: &Call, place: &Place) -> Result<bool> {
        let context = &self.turn.context;
        let workspace = context.workspace();
        if !self.edits.is_watched(place) {
            return self.edits.record_change(context, place, call).await;
        }
        if call.reported.status != ToolCallStatus::Completed {
            return Ok(false);
        }
        // The agent may have reported the edit so late that it is recorded already, with an unknown author.
        let diffs: Vec<_> = call.diffs_of(workspace, place).into_iter().cloned().collect();
        let is_removal = call.removes(workspace, place);
        let is_own = move |before: Option<&[u8]>, after: Option<&[u8]>| {
            let Some(after) = after else { return is_removal };
            let Ok(before) = before.map(str::from_utf8).transpose() else { return false };
            applied(before, &Vec::from_iter(&diffs)).is_some_and(|text| text.as_bytes() == after)
        };
        let is_claimed = context.run_context.changes().claim_change(workspace, place, &context.author, is_own).await?;
        self.state.lock().claimed.extend(is_claimed.then(|| place.real.clone()));
        Ok(is_claimed)
    }

    /// Notes the moves that the call names. The watch does not recognize a move that also changes most of the file.
    async fn link_moves(&self, call: &Call, changed: &BTreeSet<PathBuf>) {
        let context = &self.turn.context;
        for (from, to) in call.moves(context.workspace()) {
            if changed.contains(&to.real)
                && !from.real.exists()
                && let Err(error) =
                    context.run_context.changes().note_rename(context.workspace(), &from.real, &to.real).await
            {
                tracing::warn!(%error, "cannot record that an agent has moved a file");
            }
        }
    }

    /// Records that the conversation knows the file as the agent has left it.
    async fn note_edited(&self, place: &Place) {
        let context = &self.turn.context;
        let Ok(image) = context.workspace().image(place).await else { return };
        let revision = blocking(move || revision(&image.map(|image| image.bytes).unwrap_or_default())).await;
        if let Err(problem) = context.record_seen(place, revision, true).await {
            self.turn.report(Report::Failed(problem));
        }
    }

    fn warnings(&self, call: &Call, changed: &BTreeSet<PathBuf>) -> Vec<String> {
        let workspace = self.turn.context.workspace();
        let is_offered_command = call.reported.kind == ToolKind::Execute && self.turn.common_tool("bash").is_some();
        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        for path in changed {
            let cause = if !self.may_edit() && !is_offered_command {
                ", although this command is read-only"
            } else if call.refused.is_some() {
                ", although that was refused"
            } else if workspace.is_modified(&workspace.exact(path)) {
                " on disk, while your buffer has unsaved changes"
            } else {
                continue;
            };
            by_cause.entry(cause).or_default().push(path.as_path());
        }
        by_cause.into_iter().map(|(cause, paths)| format!("changed {}{cause}", self.names(&paths))).collect()
    }

    fn names(&self, paths: &[&Path]) -> String {
        let workspace = self.turn.context.workspace();
        let listed = paths.iter().take(NAMES_LISTED).map(|path| workspace.show(path)).collect::<Vec<_>>().join(", ");
        match paths.len().saturating_sub(NAMES_LISTED) {
            0 => listed,
            more => format!("{listed} and {more} more"),
        }
    }
}
