//! `remove_file`: removes a file so that it can be had back.

use std::os::unix::fs::MetadataExt;

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Scope, Tool, ToolError};
use vantage_changes::text::unified;
use vantage_policy::Effect;
use vantage_workspace::Place;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
}

pub fn tool() -> Tool {
    Tool::new("remove_file", "Remove a file.", plan)
}

fn plan(Arguments { path }: Arguments, scope: Scope) -> Result<Plan, ToolError> {
    let place = scope.workspace().entry(path);
    let plan = Plan::new(format!("remove {place}"), Effect::Remove, remove(place.clone(), scope.clone()));
    Ok(plan.touching("path", &place).previewed(preview(place, scope)))
}

async fn preview(place: Place, scope: Scope) -> Result<String, ToolError> {
    let found = place.real.symlink_metadata().map_err(|error| place.failed(error))?;
    if found.is_dir() {
        return Err(vantage_workspace::Error::Folder(place.to_string()).into());
    }
    Ok(match text(&place, &scope).await {
        Some(bytes) => unified(&place.to_string(), Some(&bytes), None),
        None if found.is_symlink() => format!("{place} is a link. Its target stays.\n"),
        None => format!("{place} has {} bytes, and no text to show.\n", found.len()),
    })
}

async fn remove(place: Place, scope: Scope) -> Result<String, ToolError> {
    let changes = scope.around.changes();
    // Undo keeps an image of text alone, without its mode, so anything else goes to the trash whatever the setting.
    let is_plain = place.real.metadata().is_ok_and(|found| found.mode() & 0o155 == 0o044);
    if !scope.around.settings.file_ops.trash && is_plain && text(&place, &scope).await.is_some() {
        changes.delete(scope.workspace(), &place, &scope.author).await?;
        return Ok(format!("Removed {place}."));
    }
    let trashed = changes.trash(scope.workspace(), &place, &scope.author).await?;
    Ok(format!("Removed {place}. It is kept as {}.", trashed.display()))
}

async fn text(place: &Place, scope: &Scope) -> Option<Vec<u8>> {
    if place.real.is_symlink() { None } else { scope.workspace().bytes(place).await.ok().flatten() }
}
