//! Tools by which a model submits locations. What cannot be found goes back to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use vantage_agent::{Plan, Scope, Tool, ToolError};
use vantage_policy::Effect;
use vantage_protocol::RunResult;

/// After so many refusals the locations that are right are taken, and the user is told of the others.
const REFUSALS: usize = 2;

pub struct Checked<T> {
    pub found: Vec<T>,
    /// What is wrong with each of the others.
    pub skipped: Vec<String>,
}

impl<T> FromIterator<Result<T, String>> for Checked<T> {
    fn from_iter<I: IntoIterator<Item = Result<T, String>>>(outcomes: I) -> Self {
        let mut checked = Self { found: Vec::new(), skipped: Vec::new() };
        for outcome in outcomes {
            match outcome {
                Ok(found) => checked.found.push(found),
                Err(fault) => checked.skipped.push(fault),
            }
        }
        checked
    }
}

/// `conclude` gets what `check` let through, and gives the run its result.
pub fn submit_tool<A, T, Checking, Concluding>(
    name: &'static str,
    description: &str,
    check: impl Fn(A, Scope) -> Checking + Send + Sync + 'static,
    conclude: impl Fn(Checked<T>, Scope) -> Concluding + Send + Sync + 'static,
) -> Tool
where
    A: DeserializeOwned + JsonSchema,
    T: Send + 'static,
    Checking: Future<Output = Result<Checked<T>, ToolError>> + Send + 'static,
    Concluding: Future<Output = Result<RunResult, ToolError>> + Send + 'static,
{
    let shared = Arc::new((conclude, AtomicUsize::new(0)));
    Tool::new(name, description, move |arguments, scope: Scope| {
        let (checking, shared) = (check(arguments, scope.clone()), shared.clone());
        Ok(Plan::new(name.replace('_', " "), Effect::Read, async move {
            let (checked, (conclude, refusals)) = (checking.await?, &*shared);
            if !checked.skipped.is_empty() && refusals.fetch_add(1, Ordering::Relaxed) < REFUSALS {
                let faults = checked.skipped.join("\n");
                return Err(ToolError(format!(
                    "Some locations are wrong, so nothing was taken. Correct or drop them, and submit the whole list \
                     again.\n{faults}"
                )));
            }
            scope.deliver(conclude(checked, scope.clone()).await?);
            Ok("The user has your locations.".into())
        }))
    })
}
