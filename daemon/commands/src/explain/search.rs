//! `search`: the model starts from the code index's results, and submits the places that answer a query.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Definition, Invocation, ToolContext};
use vantage_index::{check_query, listing};
use vantage_protocol::{CodeMatch, Problem, RunResult, Tour};

use crate::buddy::submission_definition;
use crate::location::{Checked, Pointer, check_all, submit_tool};

const CANDIDATES: usize = 10;
/// How long the command waits for a new index.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Deserialize, JsonSchema)]
struct Results {
    /// The best first. Empty if nothing answers the query.
    results: Vec<Pointer>,
}

pub async fn define(invocation: Invocation) -> Result<Definition, Problem> {
    let submit = submit_tool(
        "submit_search_results",
        "Gives the user the places that you found, and ends the search.",
        |Results { results }, context: ToolContext| async move { Ok(check_all(&context.run_context, &results).await) },
        |Checked { found, skipped }, context| async move {
            Ok(RunResult::Found { matches: Tour { root: context.workspace().root().into(), stops: found }, skipped })
        },
    );
    let reminder = "The user sees only what you submit. Call submit_search_results now, with no results if need be.";
    let definition =
        submission_definition(&invocation, include_str!("prompts/search.md"), vec![submit], reminder).await?;
    let Some(places) = candidates(&invocation).await else { return Ok(definition) };
    let heading = "A search by words ranks these places highest. Some may be wrong, and others may be missing.";
    let text = format!("{heading}\n{}", listing(&places).join("\n"));
    let paths = places.into_iter().map(|place| place.path).collect();
    Ok(definition.with_quotes(None, text, paths, &invocation.run_context).await)
}

async fn candidates(invocation: &Invocation) -> Option<Vec<CodeMatch>> {
    let query = Some(invocation.prompt.clone()).filter(|query| check_query(query).is_ok())?;
    let index = invocation.run_context.code_index().ok()?;
    index.read_if_ready(PATIENCE, move |reader| reader.search(&query, CANDIDATES)).await.filter(|it| !it.is_empty())
}
