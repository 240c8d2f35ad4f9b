//! Adds the context that an action asks for to its request. The policy checks it like any context that a user attaches.

use std::path::PathBuf;

use vantage_agent::IncomingRequest;
use vantage_instructions::mentions;
use vantage_protocol::InstructionName::{CurrentBuffer, CurrentContext, Diagnostics, NearbyCode, StagedDiff, Verbatim};
use vantage_protocol::{Action, ActionMode, Context, ErrorCode, LineRange, Location, NewRun, Problem, ToolQuery};
use vantage_workspace::git::Git;

/// Whether the user gave the action something to work on. The position of the cursor does not count.
pub fn has_input(request: &NewRun) -> bool {
    let is_only_a_position =
        |item: &Context| matches!(item, Context::Focus { .. } | Context::Code { cursor: Some(_), .. });
    !request.attachments.is_empty() || !request.context.iter().all(is_only_a_position) || has_mentions(&request.prompt)
}

pub fn has_mentions(prompt: &str) -> bool {
    mentions::in_prose(prompt).next().is_some()
}

/// Whether there is a file for the answer to go into.
pub fn has_target(request: &NewRun) -> bool {
    code(request).is_some()
}

pub async fn gather(action: &Action, incoming: IncomingRequest<'_>, request: &mut NewRun) -> Result<(), Problem> {
    let mut found = Vec::new();
    if action.uses(&[Diagnostics]) {
        found.extend(diagnostics(incoming, request).await);
    }
    if action.uses(&[StagedDiff]) {
        found.extend(staged(action, incoming, request).await?);
    }
    let edits = matches!(action.mode, ActionMode::Insert | ActionMode::Diff) && has_target(request);
    if !edits && !action.uses(&[NearbyCode, CurrentBuffer, Verbatim]) {
        let reduce = |item| match item {
            Context::Code { cursor: Some(_), path, range, .. } => {
                let path = path.filter(|_| action.uses(&[CurrentContext]))?;
                Some(Context::Focus { path, line: range.map(|range| range.start) })
            }
            other => Some(other),
        };
        request.context = std::mem::take(&mut request.context).into_iter().filter_map(reduce).collect();
    }
    request.context.extend(found);
    Ok(())
}

/// The file that the user points at, and the lines in question.
fn code(request: &NewRun) -> Option<(&PathBuf, Option<LineRange>)> {
    let last = request.context.iter().rfind(|item| matches!(item, Context::Code { .. }));
    if let Some(Context::Code { path: Some(path), range, .. }) = last { Some((path, *range)) } else { None }
}

/// The editor's diagnostics for the lines in question. Returns `None` without an editor.
async fn diagnostics(incoming: IncomingRequest<'_>, request: &NewRun) -> Option<Context> {
    let (path, range) = code(request)?;
    let query = ToolQuery::AllDiagnostics { path: Some(incoming.workspace.place(path).named) };
    let mut items: Vec<Location> = incoming.workspace.query(query).await.ok()?;
    items.retain(|item| range.is_none_or(|range| (range.start..=range.end).contains(&item.line)));
    Some(Context::Locations { label: "diagnostics".into(), items })
}

async fn staged(action: &Action, incoming: IncomingRequest<'_>, request: &NewRun) -> Result<Option<Context>, Problem> {
    let arguments = ["diff", "--cached", "--no-ext-diff", "--no-textconv", "--no-color", "--"];
    let patch = Git::new(incoming.workspace.root()).with_index(incoming.env.get("GIT_INDEX_FILE")).run(arguments).await;
    let cause = match patch {
        Ok(patch) if !patch.is_empty() => {
            let text = String::from_utf8_lossy(&patch).into();
            return Ok(Some(Context::Text { label: Some("staged changes".into()), text }));
        }
        _ if has_input(request) => return Ok(None),
        Ok(_) => "nothing is staged. Use `git add` first",
        Err(_) => "the workspace is not in git",
    };
    Err(ErrorCode::InvalidRequest.because(format!("/{} needs staged changes, and {cause}.", action.name)))
}
