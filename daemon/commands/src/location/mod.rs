//! Checks the lines that a model points at.
//!
//! A location has a line number and an anchor, which is the text of that line. Models miscount lines but copy them well,
//! so the anchor decides when the two disagree.

mod anchor;
pub mod diff;
mod fingerprint;
mod line_hashes;
mod submission;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use vantage_agent::RunContext;
use vantage_protocol::Waypoint;
use vantage_workspace::{Place, Workspace};

pub use anchor::{AnchorError, Lines};
pub use fingerprint::Fingerprint;
pub use line_hashes::LineHashes;
pub use submission::{Checked, submit_tool};

/// A line of a file and what there is to say about it.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Pointer {
    /// Relative to the workspace.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// The whole text of that line, copied exactly.
    #[serde(default)]
    #[schemars(!default)]
    pub anchor: String,
    /// What to notice there.
    pub description: String,
}

impl Pointer {
    /// Returns the location in `file` with its line number corrected. The error is for the model.
    pub fn check(&self, file: String, lines: &Lines) -> Result<Waypoint, String> {
        let line = lines.check(self.line, &self.anchor).map_err(|cause| self.error(cause))?;
        let anchor = lines.anchor(line).into();
        let description = self.description.trim().into();
        Ok(Waypoint { file, line, anchor, description, stale: false })
    }

    /// Finds a saved pointer in the current lines of its file. The result is stale if the line is gone.
    pub fn follow(self, file: String, lines: &Lines) -> Waypoint {
        let found = lines.follow(self.line, &self.anchor);
        let anchor = found.map_or(self.anchor.trim(), |line| lines.anchor(line)).into();
        Waypoint {
            file,
            line: found.unwrap_or(self.line),
            anchor,
            description: self.description,
            stale: found.is_none(),
        }
    }

    /// An error message that names this location.
    pub fn error(&self, cause: impl std::fmt::Display) -> String {
        format!("{}:{}: {cause}", self.file, self.line)
    }
}

impl From<Waypoint> for Pointer {
    fn from(Waypoint { file, line, anchor, description, .. }: Waypoint) -> Self {
        Self { file, line, anchor, description }
    }
}

/// Checks a model's pointers against the files as the user sees them.
pub async fn check_all(run_context: &RunContext, pointers: &[Pointer]) -> Checked<Waypoint> {
    let mut files = HashMap::new();
    let mut outcomes = Vec::new();
    for pointer in pointers {
        if !files.contains_key(&pointer.file) {
            files.insert(&pointer.file, read_if_permitted(run_context, &pointer.file).await);
        }
        outcomes.push(match &files[&pointer.file] {
            Ok((place, lines)) => pointer.check(place.to_string(), lines),
            Err(cause) => Err(pointer.error(cause)),
        });
    }
    outcomes.into_iter().collect()
}

/// The lines of a file as the user sees it.
pub async fn read(workspace: &Workspace, place: &Place) -> vantage_workspace::Result<Lines> {
    let text = workspace.read_whole(place).await?;
    Ok(vantage_workspace::blocking(move || Lines::new(&text)).await)
}

async fn read_if_permitted(run_context: &RunContext, file: &str) -> Result<(Place, Lines), String> {
    let place = run_context.workspace.place_inside(file)?;
    // By trying anchors, a model could learn what a hidden file contains.
    if run_context.gate.hides(&place.real) || run_context.gate.hides(&place.named) {
        return Err("that file may not be read".into());
    }
    let lines = read(&run_context.workspace, &place).await.map_err(|error| error.to_string())?;
    Ok((place, lines))
}
