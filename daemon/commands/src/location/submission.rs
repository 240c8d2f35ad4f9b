//! The tools by which a model submits locations. A location that cannot be found goes back to the model.
//!
//! A model may spread its locations over several calls in one turn, so accepted calls add up.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use vantage_agent::{Plan, Tool, ToolContext, ToolError, ToolOutput};
use vantage_policy::Effect;
use vantage_protocol::RunResult;

/// After this many refusals, the right locations are accepted and the user is told about the wrong ones.
const MAX_REFUSALS: usize = 2;

/// The outcome of checking a list of locations.
pub struct Checked<T> {
    pub found: Vec<T>,
    /// What is wrong with each location that was not found.
    pub skipped: Vec<String>,
}

impl<T> FromIterator<Result<T, String>> for Checked<T> {
    fn from_iter<I: IntoIterator<Item = Result<T, String>>>(outcomes: I) -> Self {
        let mut checked = Self { found: Vec::new(), skipped: Vec::new() };
        for outcome in outcomes {
            match outcome {
                Ok(found) => checked.found.push(found),
                Err(error) => checked.skipped.push(error),
            }
        }
        checked
    }
}

/// Makes a tool that checks its arguments with `check`, and then gets the run's result from `conclude`.
///
/// `conclude` runs after each accepted call, with the locations of all accepted calls so far. So it must replace
/// whatever it stored before.
pub fn submit_tool<A, T, Checking, Concluding>(
    name: &'static str,
    description: &str,
    check: impl Fn(A, ToolContext) -> Checking + Send + Sync + 'static,
    conclude: impl Fn(Checked<T>, ToolContext) -> Concluding + Send + Sync + 'static,
) -> Tool
where
    A: DeserializeOwned + JsonSchema,
    T: Clone + Serialize + Send + 'static,
    Checking: Future<Output = Result<Checked<T>, ToolError>> + Send + 'static,
    Concluding: Future<Output = Result<RunResult, ToolError>> + Send + 'static,
{
    let conclude = Arc::new(conclude);
    let submissions = Arc::new(Mutex::new(Submissions { accepted: BTreeMap::new(), refusals: 0 }));
    let calls = AtomicUsize::new(0);
    Tool::new(name, description, move |arguments, context: ToolContext| {
        let position = calls.fetch_add(1, Ordering::Relaxed);
        let checking = check(arguments, context.clone());
        let conclude = conclude.clone();
        let submissions = submissions.clone();
        Ok(Plan::with_output(name.replace('_', " "), Effect::Interactive, async move {
            let checked = checking.await?;
            // An outside agent can make several calls at the same time. The lock makes the last result the most complete.
            let mut submissions = submissions.lock().await;
            if !checked.skipped.is_empty() && submissions.refusals < MAX_REFUSALS {
                submissions.refusals += 1;
                let errors = checked.skipped.join("\n");
                return Err(ToolError(format!(
                    "Some locations are wrong, so nothing from this call was taken. Correct or drop them, and submit \
                     this call's whole list again.\n{errors}"
                )));
            }
            submissions.accepted.insert(position, checked);
            let combined = submissions.combined();
            let run_result = Some(conclude(combined, context.clone()).await?);
            Ok(ToolOutput { run_result, ..String::from("The user has your locations.").into() })
        }))
    })
}

struct Submissions<T> {
    /// By the order in which the model made the calls.
    accepted: BTreeMap<usize, Checked<T>>,
    refusals: usize,
}

impl<T: Clone + Serialize> Submissions<T> {
    /// Joins the accepted calls. An item that a later call repeats takes its position in that later call.
    fn combined(&self) -> Checked<T> {
        let mut in_later_calls = HashSet::new();
        let mut found = Vec::new();
        for call in self.accepted.values().rev() {
            let keys: Vec<String> = call.found.iter().map(|item| serde_json::json!(item).to_string()).collect();
            let items = call.found.iter().zip(&keys).rev().filter(|(_, key)| !in_later_calls.contains(*key));
            found.extend(items.map(|(item, _)| item.clone()));
            in_later_calls.extend(keys);
        }
        found.reverse();
        let mut errors = HashSet::new();
        let skipped = self.accepted.values().flat_map(|call| &call.skipped).filter(|error| errors.insert(*error));
        Checked { found, skipped: skipped.cloned().collect() }
    }
}
