//! `lsp`: asks the editor's language server. A model names a symbol and its line, since it cannot count columns.

use std::io::BufRead;

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_policy::Effect;
use vantage_protocol::{Location, LspAction, ToolQuery};
use vantage_workspace::Place;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    action: LspAction,
    path: String,
    line: Option<usize>,
    /// A name on that line. For symbols: a query for the whole workspace
    symbol: Option<String>,
    new_name: Option<String>,
}

pub fn tool() -> Tool {
    Tool::new("lsp", "Ask the editor's language server about a symbol, or rename it everywhere.", plan)
}

fn plan(arguments: Arguments, context: ToolContext) -> Result<Plan, ToolError> {
    let place = context.workspace().place(&arguments.path);
    let title = format!("{:?} {} in {place}", arguments.action, arguments.symbol.as_deref().unwrap_or("all"));
    // A rename takes each file through the gate later, once the server has named the files.
    let effect = if arguments.action == LspAction::Rename { Effect::Interactive } else { Effect::Read };
    Ok(Plan::new(format!("lsp {title}"), effect, ask(arguments, place.clone(), context)).touching("path", &place))
}

async fn ask(
    Arguments { action, line, symbol, new_name, .. }: Arguments,
    place: Place,
    context: ToolContext,
) -> Result<String, ToolError> {
    let (line, column, text) = match (action, line, symbol) {
        (LspAction::Symbols, _, query) => (1, 0, query),
        (LspAction::Rename, ..) if new_name.is_none() => return Err(ToolError("a rename needs `new_name`".into())),
        (_, Some(line @ 1..), Some(symbol)) => (line, column(&place, line, &symbol, &context).await?, new_name),
        _ => return Err(ToolError("this action needs `line` and `symbol`".into())),
    };
    let editor = super::with_language_servers(&context)?;
    let query = ToolQuery::Lsp { action, path: place.real.clone(), line, column, text };
    if action == LspAction::Rename {
        let files = context.cancel.run_until_cancelled(editor.query(query)).await.unwrap_or(Ok(Vec::new()));
        return super::rename::apply(files.map_err(ToolError)?, &context).await;
    }
    let found: Vec<Location> = editor.query(query).await.map_err(ToolError)?;
    Ok(super::list(found, "The language server found nothing.", &context))
}

/// Returns the column at which the symbol first occurs on the line as a whole word.
async fn column(place: &Place, line: usize, symbol: &str, context: &ToolContext) -> Result<usize, ToolError> {
    let bytes = super::with_language_servers(context)?
        .read(place, move |text| text.reader.split(b'\n').nth(line - 1).transpose())
        .await?
        .unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let found = text
        .match_indices(symbol)
        .find(|(at, _)| !text[..*at].ends_with(is_word) && !text[at + symbol.len()..].starts_with(is_word));
    // In `module.name`, the symbol is `name`.
    let last_part = symbol.rfind(['.', ':']).map_or(0, |at| at + 1);
    found.map(|(at, _)| at + last_part).ok_or_else(|| ToolError(format!("`{symbol}` is not on line {line} of {place}")))
}
