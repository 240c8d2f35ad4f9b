//! `.vantage/walkthrough.json`, and `walkthrough`, the command that writes it.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use vantage_agent::{Definition, Invocation, ToolContext};
use vantage_protocol::{Problem, RunResult, Tour};
use vantage_workspace::Workspace;

use super::json_file::{JsonFile, VERSION};
use crate::buddy::submission_definition;
use crate::location::{self, Checked, Pointer, check_all, submit_tool};

const FILE: JsonFile = JsonFile {
    path: ".vantage/walkthrough.json",
    remedy: "Write one with :VantageGenerateWalkthrough, `vantage tour` or an agent's vantage-author-walkthrough skill.",
};

#[derive(Serialize, Deserialize)]
struct SavedTour {
    version: u32,
    pointers: Vec<Pointer>,
}

#[derive(Deserialize, JsonSchema)]
struct Submitted {
    /// In the order in which to read them.
    pointers: Vec<Pointer>,
}

pub async fn load(workspace: &Workspace) -> Result<Tour, Problem> {
    let SavedTour { pointers, .. } = FILE.read(workspace).await?;
    FILE.check(pointers.iter())?;
    let mut files = HashMap::new();
    let mut stops = Vec::new();
    for pointer in pointers {
        let place = workspace.place_inside(&pointer.file).map_err(|cause| FILE.unusable(cause))?;
        if !files.contains_key(&place.real) {
            // A file that is gone makes its stops stale.
            files.insert(place.real.clone(), location::read(workspace, &place).await.unwrap_or_default());
        }
        stops.push(pointer.follow(place.to_string(), &files[&place.real]));
    }
    Ok(Tour { root: workspace.root().into(), stops })
}

pub(crate) async fn define(invocation: Invocation) -> Result<Definition, Problem> {
    FILE.place(&invocation.run_context.workspace)?;
    let submit = submit_tool(
        "submit_walkthrough",
        "Gives the user your walkthrough, and ends your work.",
        |Submitted { pointers }, context: ToolContext| async move { Ok(check_all(&context.run_context, &pointers).await) },
        |Checked { found: stops, skipped }, context| async move {
            if !stops.is_empty() {
                let pointers = stops.iter().cloned().map(Pointer::from).collect();
                FILE.write(context.workspace(), &SavedTour { version: VERSION, pointers }).await?;
            }
            Ok(RunResult::Walked { walkthrough: Tour { root: context.workspace().root().into(), stops }, skipped })
        },
    );
    let reminder = "The user sees only what you submit. Call submit_walkthrough now.";
    let instructions = include_str!("prompts/walkthrough.md");
    let definition = submission_definition(&invocation, instructions, vec![submit], reminder).await?;
    Ok(super::project_map::add_to(definition, &invocation).await)
}
