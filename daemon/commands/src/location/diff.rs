//! Checks locations on either side of a diff.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use vantage_agent::RunContext;
use vantage_policy::Gate;
use vantage_protocol::{DiffWaypoint, Problem, Side};
use vantage_workspace::Workspace;
use vantage_workspace::git::Diff;

use super::{Checked, Lines, Pointer};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DiffPointer {
    #[serde(flatten)]
    pub pointer: Pointer,
    /// `left` for a line of the old file, `right` for one of the new. `line` counts in that file.
    #[serde(default = "right_side")]
    #[schemars(!default)]
    pub side: Side,
}

/// Compares two refs, without the files that the model may not see. The defaults are `HEAD` and the working tree.
pub async fn compare(run_context: &RunContext, base: Option<&str>, target: Option<&str>) -> Result<Diff, Problem> {
    let mut diff = Diff::between(&run_context.workspace, base, target).await?;
    exclude_hidden(&mut diff, &run_context.gate).await?;
    Ok(diff)
}

/// Excludes the files that the model may not see.
pub(crate) async fn exclude_hidden(diff: &mut Diff, gate: &Gate) -> Result<(), Problem> {
    // The diff may be in a scratch repository, but the rules are about the user's workspace.
    let workspace = Workspace::new(gate.root.clone(), None);
    diff.exclude_secrets(|path| gate.hides(&workspace.entry(path).real)).await
}

/// Checks a model's pointers against the two sides of a diff.
pub async fn check_all(diff: &Diff, points: &[DiffPointer]) -> Checked<DiffWaypoint> {
    let mut files = DiffFiles::of(diff);
    let mut outcomes = Vec::new();
    for point in points {
        outcomes.push(files.check(point).await);
    }
    outcomes.into_iter().collect()
}

/// The files of a diff. Each side of a file is read only once.
pub(crate) struct DiffFiles<'a> {
    diff: &'a Diff,
    cache: HashMap<(String, Side), Result<Lines, String>>,
}

impl<'a> DiffFiles<'a> {
    pub fn of(diff: &'a Diff) -> Self {
        Self { diff, cache: HashMap::new() }
    }

    /// Returns the location with its line number corrected. The error is for the model.
    pub async fn check(&mut self, DiffPointer { pointer, side }: &DiffPointer) -> Result<DiffWaypoint, String> {
        let file = self.diff.file(&pointer.file).map_err(|cause| pointer.error(cause))?;
        let lines = self.lines(&file.path, *side).await.map_err(|cause| pointer.error(cause))?;
        let (side_name, mark) = if *side == Side::Left { ("left", '-') } else { ("right", '+') };
        let waypoint = pointer.check(file.path.clone(), lines).or_else(|error| {
            // The model may have copied the anchor from the patch, with its `+` or `-`.
            let anchor = pointer.anchor.trim_start().strip_prefix(mark).unwrap_or_default().into();
            let unmarked = Pointer { anchor, ..pointer.clone() };
            unmarked.check(file.path.clone(), lines).map_err(|_| format!("{error} ({side_name} side)"))
        })?;
        Ok(DiffWaypoint { waypoint, side: *side })
    }

    pub async fn lines(&mut self, path: &str, side: Side) -> Result<&Lines, &String> {
        let key = (path.to_owned(), side);
        if !self.cache.contains_key(&key) {
            self.cache.insert(key.clone(), self.diff.text(path, side).await.map(|text| Lines::new(&text)));
        }
        self.cache[&key].as_ref()
    }
}

fn right_side() -> Side {
    Side::Right
}
