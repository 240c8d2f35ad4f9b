//! The tools that an editor answers. A run with no editor gets only those that use another editor's language servers.

mod diagnostics;
mod lsp;
mod rename;
mod show_locations;
mod workspace;

use vantage_agent::{RunContext, Tool, ToolContext, ToolError};
use vantage_protocol::Location;
use vantage_workspace::Workspace;

use crate::listing::Listing;

pub fn tools() -> [Tool; 4] {
    let has_language_servers = |run_context: &RunContext| run_context.with_language_servers().is_some();
    [
        workspace::tool().available_if(has_capable_editor),
        diagnostics::tool().available_if(has_language_servers),
        show_locations::tool().available_if(has_capable_editor),
        lsp::tool().available_if(has_language_servers),
    ]
}

fn with_language_servers(context: &ToolContext) -> Result<Workspace, ToolError> {
    context.run_context.with_language_servers().ok_or_else(|| ToolError("the editor has disconnected".into()))
}

/// Formats one line for each location. Locations in files that may not be read are left out, and a location outside
/// the workspace is listed without its text.
fn list(locations: Vec<Location>, when_empty: &str, context: &ToolContext) -> String {
    let all = locations.len();
    let line = |Location { path, line, text, kind }| {
        let place = Some(context.workspace().place(path))
            .filter(|place| ![&place.real, &place.named].iter().any(|path| context.run_context.gate.hides(path)))?;
        let text = if place.real.starts_with(context.workspace().root()) { text.trim() } else { "" };
        Some(format!("{place}:{line}: {}{text}", kind.map(|kind| kind + ": ").unwrap_or_default()))
    };
    let lines: Vec<_> = locations.into_iter().filter_map(line).collect();
    Listing { more: false, withheld: all - lines.len(), when_empty, when_cut: "Ask about less." }
        .render(lines.into_iter(), context.output_limit)
}

/// An editor that is connected over ACP can only give the text of a file. It cannot even list its modified files.
fn has_capable_editor(run_context: &RunContext) -> bool {
    run_context.workspace.editor().is_some_and(|editor| !editor.cannot_list_modified())
}
