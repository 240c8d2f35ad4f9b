//! `search`: the model looks through the workspace, and submits the places that answer a query.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Definition, Invocation, ToolContext};
use vantage_protocol::{Problem, RunResult, Tour};

use crate::buddy::submission_definition;
use crate::location::{Checked, Pointer, check_all, submit_tool};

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
    submission_definition(&invocation, include_str!("prompts/search.md"), vec![submit], reminder).await
}
