//! Checking locations against files. Models miscount lines but copy them well, so the text of a line, its anchor,
//! outranks its number.

mod anchor;
mod fingerprint;
mod submission;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::HashMap;
use std::io::{self, Read};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use vantage_agent::Surroundings;
use vantage_protocol::Waypoint;
use vantage_workspace::{Place, Workspace};

pub use anchor::{Lines, Miss};
pub use fingerprint::Fingerprint;
pub use submission::{Checked, submit_tool};

/// A larger file has no lines to point at.
pub const FILE_LIMIT: u64 = 16 << 20;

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
    /// A model's claim about `file`, corrected. The error is for that model.
    pub fn check(&self, file: String, lines: &Lines) -> Result<Waypoint, String> {
        let line = lines.check(self.line, &self.anchor).map_err(|miss| self.fault(miss))?;
        let (anchor, description) = (lines.anchor(line).into(), self.description.trim().into());
        Ok(Waypoint { file, line, anchor, description, stale: false })
    }

    /// Where a pointer that was written down earlier leads now.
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

    pub fn fault(&self, cause: impl std::fmt::Display) -> String {
        format!("{}:{}: {cause}", self.file, self.line)
    }
}

impl From<Waypoint> for Pointer {
    fn from(Waypoint { file, line, anchor, description, .. }: Waypoint) -> Self {
        Self { file, line, anchor, description }
    }
}

/// Checks a model's pointers against the files as the user sees them.
pub async fn check_all(around: &Surroundings, pointers: &[Pointer]) -> Checked<Waypoint> {
    let (mut files, mut outcomes) = (HashMap::new(), Vec::new());
    for pointer in pointers {
        if !files.contains_key(&pointer.file) {
            files.insert(&pointer.file, readable(around, &pointer.file).await);
        }
        outcomes.push(match &files[&pointer.file] {
            Ok((place, lines)) => pointer.check(place.to_string(), lines),
            Err(cause) => Err(pointer.fault(cause)),
        });
    }
    outcomes.into_iter().collect()
}

/// Refuses a path that leads out of the workspace, through a link too.
pub fn inside(workspace: &Workspace, file: &str) -> Result<Place, String> {
    let place = workspace.place(file);
    match place.real.strip_prefix(workspace.root()) {
        Ok(rest) if rest.as_os_str().is_empty() => Err(format!("`{file}` names no file")),
        Ok(_) => Ok(place),
        Err(_) => Err(format!("`{file}` is outside the workspace")),
    }
}

/// A file as the user sees it.
pub async fn read(workspace: &Workspace, place: &Place) -> vantage_workspace::Result<Lines> {
    let lines = workspace.read(place, |text| {
        let mut bytes = Vec::new();
        match text.reader.take(FILE_LIMIT + 1).read_to_end(&mut bytes)? as u64 {
            0..=FILE_LIMIT => Ok(Lines::new(&String::from_utf8_lossy(&bytes))),
            _ => Err(io::Error::other("it is over 16 MiB")),
        }
    });
    lines.await
}

async fn readable(around: &Surroundings, file: &str) -> Result<(Place, Lines), String> {
    let place = inside(&around.workspace, file)?;
    // Whether an anchor is right would tell what the file holds.
    if around.gate.hides(&place.real) || around.gate.hides(&place.named) {
        return Err("that file may not be read".into());
    }
    let lines = read(&around.workspace, &place).await.map_err(|error| error.to_string())?;
    Ok((place, lines))
}
