//! The `selection` tool, which returns the user's cursor line and selected text.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Map;
use vantage_agent::{Plan, Tool, ToolContext, ToolError, fenced};
use vantage_policy::Effect;
use vantage_protocol::{Excerpt, LineRange, Selection, ToolQuery};

const CURSOR_LINE_BYTES: usize = 2000;

#[derive(Deserialize, JsonSchema)]
struct Arguments {}

pub fn tool() -> Tool {
    let description = "Get the file that the user works on, the cursor's line and the selected text, saved or not.";
    Tool::new("selection", description, |Arguments {}, context| {
        Ok(Plan::new("selection".into(), Effect::Interactive, read_selection(context)))
    })
}

async fn read_selection(context: ToolContext) -> Result<String, ToolError> {
    let workspace = context.workspace();
    let Some(selection) = workspace.query::<Option<Selection>>(ToolQuery::Selection {}).await.map_err(ToolError)?
    else {
        return Ok("The user has no file on screen.".into());
    };
    let Some(place) = selection.path.as_ref().map(|path| workspace.place(path)) else {
        return Ok(describe("a buffer with no name", selection, context.output_limit));
    };
    // The agent did not choose this file, so a hidden file is refused without asking the user.
    if context.run_context.gate.hides(&place.real) || context.run_context.gate.hides(&place.named) {
        return Err(ToolError("The user is in a file that may not be read.".into()));
    }
    let text = describe(&place.to_string(), selection, context.output_limit);
    let plan = Plan::new(format!("read the selection in {place}"), Effect::Read, async { Ok(text) });
    context.permit("read", &Map::new(), plan.touching("path", &place)).await?.await
}

fn describe(file: &str, Selection { cursor, selected, active, .. }: Selection, limit: usize) -> String {
    let at_cursor = format!("The cursor is in {file}, on {}", quote(cursor, CURSOR_LINE_BYTES));
    match selected.map(|selected| quote(selected, limit)) {
        Some(selected) if active => format!("The user has selected, in {file}, {selected}"),
        Some(selected) => format!("{at_cursor}\nNothing is selected now. The last selection there was in {selected}"),
        None => format!("{at_cursor}\nNothing is selected."),
    }
}

fn quote(Excerpt { range: LineRange { start, end }, text }: Excerpt, limit: usize) -> String {
    let lines = if start == end { format!("line {start}") } else { format!("lines {start}-{end}") };
    let cut = if text.len() > limit { "\n[It is cut here. Use `read` for the rest.]" } else { "" };
    format!("{lines}:\n{}{cut}", fenced("", &text[..text.floor_char_boundary(limit)]))
}
