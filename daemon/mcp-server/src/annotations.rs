//! Tools that put notes on lines of code. If any location is wrong, the whole list is rejected with the reasons.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_commands::annotate;
use vantage_commands::location::diff::{self, DiffPointer};
use vantage_commands::location::{self, Checked, Pointer};
use vantage_policy::Effect;
use vantage_protocol::{DiffTour, ToolQuery, Tour};

const MAX_LOCATIONS: usize = 500;

#[derive(Deserialize, JsonSchema)]
struct Annotate {
    /// Each `description` is the annotation, in plain text. It replaces an earlier one on its line.
    annotations: Vec<Pointer>,
}

#[derive(Deserialize, JsonSchema)]
struct Walk {
    /// In the order in which to read them.
    stops: Vec<Pointer>,
}

#[derive(Deserialize, JsonSchema)]
struct TourDiff {
    /// A branch, tag or commit: the left side. By default, HEAD.
    base: Option<String>,
    /// Another: the right side. By default, the tracked files of the working tree.
    target: Option<String>,
    /// In the order in which to read them.
    stops: Vec<DiffPointer>,
}

pub fn tools() -> [Tool; 3] {
    [
        tool(
            "annotate",
            "Put notes above lines of code in the user's editor. They stay, and follow their lines.",
            annotate,
        ),
        tool("show_walkthrough", "Lead the user through code: a list of stops, each with a note above its line.", walk),
        tool(
            "show_diff_tour",
            "Lead the user through a git change, side by side, with a note at each stop.",
            tour_diff,
        ),
    ]
}

fn tool<A, Work>(name: &'static str, description: &str, work: fn(A, ToolContext) -> Work) -> Tool
where
    A: DeserializeOwned + JsonSchema + 'static,
    Work: Future<Output = Result<String, ToolError>> + Send + 'static,
{
    Tool::new(name, description, move |arguments, context| {
        Ok(Plan::new(name.into(), Effect::Read, work(arguments, context)))
    })
}

async fn annotate(Annotate { annotations }: Annotate, context: ToolContext) -> Result<String, ToolError> {
    let stops = all_found(location::check_all(&context.run_context, check_count(&annotations)?).await)?;
    if let Some(blank) = stops.iter().find(|stop| stop.description.is_empty()) {
        return Err(ToolError(format!("{}:{}: its `description` is blank.", blank.file, blank.line)));
    }
    annotate::place_at(&context.run_context, stops).await?;
    Ok(format!("Placed {} annotation(s).", annotations.len()))
}

async fn walk(Walk { stops }: Walk, context: ToolContext) -> Result<String, ToolError> {
    let stops = all_found(location::check_all(&context.run_context, check_count(&stops)?).await)?;
    let count = stops.len();
    let tour = Tour { root: context.workspace().root().into(), stops };
    context
        .workspace()
        .query::<bool>(ToolQuery::ShowWalkthrough { guest: guest(&context), tour })
        .await
        .map_err(ToolError)?;
    Ok(format!("{count} stop(s) are in the user's quickfix list."))
}

async fn tour_diff(TourDiff { base, target, stops }: TourDiff, context: ToolContext) -> Result<String, ToolError> {
    let workspace = context.workspace();
    let stops = check_count(&stops)?;
    let diff = diff::compare(&context.run_context, base.as_deref(), target.as_deref()).await?;
    let stops = all_found(diff::check_all(&diff, stops).await)?;
    let summary =
        format!("A tour of {}, with {} stop(s), is in a tab page of the user's editor.", diff.title(), stops.len());
    let tour = DiffTour { root: workspace.root().into(), comparison: diff.comparison, stops };
    workspace.query::<bool>(ToolQuery::ShowDiffTour { guest: guest(&context), tour }).await.map_err(ToolError)?;
    Ok(summary)
}

fn check_count<T>(locations: &[T]) -> Result<&[T], ToolError> {
    match locations.len() {
        1..=MAX_LOCATIONS => Ok(locations),
        count => Err(ToolError(format!("Give from 1 to {MAX_LOCATIONS} locations, not {count}."))),
    }
}

fn all_found<T>(Checked { found, skipped }: Checked<T>) -> Result<Vec<T>, ToolError> {
    if skipped.is_empty() {
        return Ok(found);
    }
    let errors = skipped.join("\n");
    Err(ToolError(format!("Nothing was shown. Correct or drop these, and send the whole list again.\n{errors}")))
}

pub fn guest(context: &ToolContext) -> String {
    let name = context.run_context.model_name();
    name.split_once('/').map_or(name, |(_, guest)| guest).into()
}
