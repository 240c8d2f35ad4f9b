//! `remove_file`: removes a file in a way that can be undone.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_changes::text::unified;
use vantage_policy::Effect;
use vantage_workspace::{Error, Place, blocking};

use crate::paths;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
}

/// What became of a removed file.
pub enum Removed {
    /// The file is at this path in the trash.
    Trashed(PathBuf),
    /// The file had these bytes.
    Deleted(Vec<u8>),
}

pub fn tool() -> Tool {
    Tool::new("remove_file", "Remove a file.", plan)
}

fn plan(Arguments { path }: Arguments, context: ToolContext) -> Result<Plan, ToolError> {
    let place = paths::entry(&path, &context)?;
    let work = {
        let place = place.clone();
        let context = context.clone();
        async move { Ok(remove(&place, &context).await?.report(&place)) }
    };
    let plan = Plan::new(format!("remove {place}"), Effect::Remove, work).touching("path", &place);
    Ok(plan.previewed(async move { preview(&place, &context).await }))
}

/// Fails if there is no file to remove. It changes nothing.
pub fn check(place: &Place, context: &ToolContext) -> Result<std::fs::Metadata, ToolError> {
    match place.real.symlink_metadata().map_err(|error| place.failed(error)) {
        Ok(found) if found.is_dir() => Err(Error::Folder(place.to_string()).into()),
        Err(Error::Missing(_)) => Err(paths::missing(place, context)),
        found => Ok(found?),
    }
}

pub async fn preview(place: &Place, context: &ToolContext) -> Result<String, ToolError> {
    let found = check(place, context)?;
    let name = place.to_string();
    Ok(match text(place, context).await {
        Some(bytes) => blocking(move || unified(&name, Some(&bytes), None)).await,
        None if found.is_symlink() => format!("{place} is a link. Its target stays.\n"),
        None => format!("{place} has {} bytes, and no text to show.\n", found.len()),
    })
}

pub async fn remove(place: &Place, context: &ToolContext) -> Result<Removed, ToolError> {
    let changes = context.run_context.changes();
    // Undo stores only a file's text, without its mode. Any other file goes to the trash, whatever the setting says.
    let has_usual_mode = place.real.metadata().is_ok_and(|found| found.mode() & 0o155 == 0o044);
    if !context.run_context.settings.file_ops.trash
        && has_usual_mode
        && let Some(bytes) = text(place, context).await
    {
        changes.delete(context.workspace(), place, &context.author).await?;
        return Ok(Removed::Deleted(bytes));
    }
    Ok(Removed::Trashed(changes.trash(context.workspace(), place, &context.author).await?))
}

impl Removed {
    pub fn report(&self, place: &Place) -> String {
        match self {
            Self::Trashed(path) => format!("Removed {place}. It is kept as {}.", path.display()),
            Self::Deleted(_) => format!("Removed {place}."),
        }
    }
}

async fn text(place: &Place, context: &ToolContext) -> Option<Vec<u8>> {
    if place.real.is_symlink() { None } else { context.workspace().bytes(place).await.ok().flatten() }
}
