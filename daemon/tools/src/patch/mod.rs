//! `apply_patch`: changes several files with one patch in OpenAI's format.
//!
//! The gate judges each file as the call of `edit`, `write`, `rename_file` or `remove_file` that does the same. So the
//! user's rules for those tools hold, and a patch can do nothing that the run's other tools could not.

mod heredoc;
mod hunks;
mod parse;
mod transaction;

#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_policy::Effect;
use vantage_workspace::Place;

use crate::paths;
use crate::rename_file::Rename;
pub use heredoc::plan_command;
use parse::{Action, Hunk, Section, parse};
use transaction::Transaction;

const NAME: &str = "apply_patch";
const DESCRIPTION: &str = "Change files, all or none. Give 3 lines of context, without line numbers.
*** Begin Patch
*** Update File: path
*** Move to: optional new path
@@ optional line above, e.g. def f():
 context
-old
+new
*** Add File: path
+line
*** Delete File: path
*** End Patch";
const FILES_IN_TITLE: usize = 5;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    input: String,
}

/// One passage that a patch replaces, for a client to draw.
pub struct PatchPassage {
    pub path: String,
    /// The old text, or `None` for an added file.
    pub old: Option<String>,
    pub new: String,
}

/// All that a patch does to one file.
struct FilePatch {
    path: String,
    /// The text of `*** Add File`.
    content: Option<String>,
    /// The hunks of each `*** Update File`. They apply after `content`.
    updates: Vec<Vec<Hunk>>,
    move_to: Option<String>,
    is_deleted: bool,
}

pub fn tool() -> Tool {
    Tool::new(NAME, DESCRIPTION, |Arguments { input }, context| plan(&input, Path::new(""), context)).free_text()
}

/// Returns the passages that a patch replaces. A patch that cannot be parsed has none.
pub fn patch_passages(patch: &str) -> Vec<PatchPassage> {
    let passages = |Section { path, action }| match action {
        Action::Add(new) => vec![PatchPassage { path, old: None, new }],
        Action::Update { hunks, .. } => {
            let passage =
                |hunk: &Hunk| PatchPassage { path: path.clone(), old: Some(hunk.old_text()), new: hunk.new_text() };
            hunks.iter().filter(|hunk| hunk.has_changes()).map(passage).collect()
        }
        Action::Delete => Vec::new(),
    };
    parse(patch).unwrap_or_default().into_iter().flat_map(passages).collect()
}

/// Plans a patch. Relative paths in the patch start at `folder`, which is empty for the workspace.
fn plan(patch: &str, folder: &Path, context: ToolContext) -> Result<Plan, ToolError> {
    let sections = parse(patch).map_err(|cause| ToolError(format!("Nothing was changed: {cause}.")))?;
    let files = group_by_file(sections, folder, &context)?;
    let mut transaction = Transaction::new(context.clone());
    let mut calls = Vec::new();
    let mut names = Vec::new();
    for file in files {
        names.push(paths::entry(&file.path, &context)?.to_string());
        file.add_to(&mut transaction, &mut calls, &context)?;
    }
    refuse_shared_files(&transaction)?;

    let transaction = Arc::new(transaction);
    let previewed = transaction.clone();
    let secrets = transaction.secrets();
    let effect = if calls.iter().any(|call| call.effect == Effect::Remove) { Effect::Remove } else { Effect::Edit };
    let mut plan = Plan::new(title(&names), effect, async move { transaction.perform().await })
        .previewed(async move { previewed.preview().await })
        .as_call_of(NAME, json!({ "input": patch }));
    for EquivalentCall { tool, arguments, effect, places } in calls {
        plan = plan.including(tool, arguments, effect, &places);
    }
    Ok(secrets.into_iter().fold(plan, Plan::restoring))
}

/// A call of another tool that does the same as a part of the patch.
struct EquivalentCall {
    tool: &'static str,
    arguments: serde_json::Value,
    effect: Effect,
    places: Vec<(&'static str, Place)>,
}

impl FilePatch {
    fn add_to(
        self,
        transaction: &mut Transaction,
        calls: &mut Vec<EquivalentCall>,
        context: &ToolContext,
    ) -> Result<(), ToolError> {
        let Self { path, content, updates, move_to, is_deleted } = self;
        let require = |tool: &str, verb: &str| match context.offers(tool) {
            true => Ok(()),
            false => Err(ToolError(format!("Nothing was changed: you may not {verb} {path} in this task."))),
        };
        if is_deleted {
            require("remove_file", "delete")?;
            let place = paths::entry(&path, context)?;
            let places = vec![("path", place.clone())];
            calls.push(EquivalentCall { tool: "remove_file", arguments: json!({}), effect: Effect::Remove, places });
            transaction.removals.push(place);
            return Ok(());
        }
        let place = paths::file(&path, context)?;
        if content.is_some() && place.real.exists() {
            require("write", "overwrite")?;
        }
        let rename = move_to.map(|new_path| Rename::new(&path, &new_path, context)).transpose()?;
        let rename = rename.filter(|rename| rename.from.real != rename.to.real);
        // The new text of a file that moves ends up at the new path, so the rules for both paths apply.
        for place in [&place].into_iter().chain(rename.iter().map(|rename| &rename.to)) {
            let writes = content.iter().map(|content| ("write", json!({ "content": content })));
            let hunks = updates.iter().flatten().filter(|hunk| hunk.has_changes());
            let edits = hunks.map(|hunk| ("edit", json!({ "old_text": hunk.old_text(), "new_text": hunk.new_text() })));
            calls.extend(writes.chain(edits).map(|(tool, arguments)| EquivalentCall {
                tool,
                arguments,
                effect: Effect::Edit,
                places: vec![("path", place.clone())],
            }));
        }
        if let Some(rename) = rename {
            require("rename_file", "move")?;
            let places = vec![("path", rename.from.clone()), ("new_path", rename.to.clone())];
            calls.push(EquivalentCall { tool: "rename_file", arguments: json!({}), effect: Effect::Rename, places });
            transaction.renames.push(rename);
        } else if content.is_none() && updates.is_empty() {
            return Err(ToolError(format!("Nothing was changed: {path} has that name already.")));
        }
        if content.is_some() || !updates.is_empty() {
            transaction.change_text(place, content, updates);
        }
        Ok(())
    }
}

/// Joins the sections that name the same file. Deleting a file and adding it again counts as overwriting it.
fn group_by_file(sections: Vec<Section>, folder: &Path, context: &ToolContext) -> Result<Vec<FilePatch>, ToolError> {
    let locate =
        |path: String| paths::refuse_unexpanded(&path, context).map(|()| folder.join(path).display().to_string());
    let mut files = Vec::<FilePatch>::new();
    let mut indexes = HashMap::<PathBuf, usize>::new();
    for Section { path, action } in sections {
        let path = locate(path)?;
        let index = *indexes.entry(paths::entry(&path, context)?.real).or_insert(files.len());
        let is_first = index == files.len();
        if is_first {
            let path = path.clone();
            files.push(FilePatch { path, content: None, updates: Vec::new(), move_to: None, is_deleted: false });
        }
        let file = &mut files[index];
        match action {
            Action::Delete if is_first => file.is_deleted = true,
            Action::Add(content) if is_first || file.is_deleted => {
                file.content = Some(content);
                file.is_deleted = false;
            }
            Action::Update { move_to, hunks } if !file.is_deleted && file.move_to.is_none() => {
                file.updates.extend(Some(hunks).filter(|hunks| !hunks.is_empty()));
                file.move_to = move_to.map(locate).transpose()?;
            }
            _ => return Err(named_twice(&path)),
        }
    }
    Ok(files)
}

/// Fails if two paths in the patch lead to the same file, which can happen through a link or a move.
fn refuse_shared_files(transaction: &Transaction) -> Result<(), ToolError> {
    let mut seen = HashSet::new();
    let targets = transaction.renames.iter().map(|rename| &rename.to);
    let mut places = transaction.changed_places().chain(&transaction.removals).chain(targets);
    places.find(|place| !seen.insert(&place.real)).map_or(Ok(()), |place| Err(named_twice(&place.to_string())))
}

fn named_twice(path: &str) -> ToolError {
    ToolError(format!("Nothing was changed: two parts of the patch conflict on {path}. Send them as separate patches."))
}

fn title(names: &[String]) -> String {
    let listed = names[..names.len().min(FILES_IN_TITLE)].join(", ");
    match names.len().saturating_sub(FILES_IN_TITLE) {
        0 => format!("patch {listed}"),
        more => format!("patch {listed} and {more} more"),
    }
}
