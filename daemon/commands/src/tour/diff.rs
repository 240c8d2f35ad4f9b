//! `.vantage/diff-tour.json`, and checking locations on either side of a comparison.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use vantage_protocol::{Comparison, DiffTour, DiffWaypoint, Problem, Side};
use vantage_workspace::Workspace;

use super::artifact::{Artifact, VERSION};
use crate::comparison::Diff;
use crate::location::{Checked, Lines, Pointer};

pub(super) const ARTIFACT: Artifact = Artifact {
    path: ".vantage/diff-tour.json",
    remedy: "Write one with :VantageGenerateDiffTour, or with an agent's vantage-author-diff-tour skill.",
};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DiffPointer {
    #[serde(flatten)]
    pub pointer: Pointer,
    /// `left` for a line of the old file, `right` for one of the new. `line` counts in that file.
    #[serde(default = "right")]
    #[schemars(!default)]
    pub side: Side,
}

fn right() -> Side {
    Side::Right
}

#[derive(Serialize, Deserialize)]
struct Written {
    version: u32,
    comparison: WrittenComparison,
    points: Vec<DiffPointer>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct WrittenComparison {
    vcs: String,
    repo_root: String,
    #[serde(flatten)]
    trees: Comparison,
}

/// Reads each side of a file once.
pub struct Sides<'a> {
    diff: &'a Diff,
    read: HashMap<(String, Side), Result<Lines, String>>,
}

impl<'a> Sides<'a> {
    pub fn of(diff: &'a Diff) -> Self {
        Self { diff, read: HashMap::new() }
    }

    /// A model's claim, corrected. The error is for that model.
    pub async fn check(&mut self, DiffPointer { pointer, side }: &DiffPointer) -> Result<DiffWaypoint, String> {
        let file = self.diff.file(&pointer.file).map_err(|cause| pointer.fault(cause))?;
        let lines = self.lines(&file.path, *side).await.map_err(|cause| pointer.fault(cause))?;
        let (name, mark) = if *side == Side::Left { ("left", '-') } else { ("right", '+') };
        let waypoint = pointer.check(file.path.clone(), lines).or_else(|fault| {
            // The anchor may have been copied from the patch, with its mark.
            let anchor = pointer.anchor.trim_start().strip_prefix(mark).unwrap_or_default().into();
            let unmarked = Pointer { anchor, ..pointer.clone() };
            unmarked.check(file.path.clone(), lines).map_err(|_| format!("{fault} ({name} side)"))
        })?;
        Ok(DiffWaypoint { waypoint, side: *side })
    }

    pub async fn lines(&mut self, path: &str, side: Side) -> Result<&Lines, &String> {
        let key = (path.to_owned(), side);
        if !self.read.contains_key(&key) {
            self.read.insert(key.clone(), self.diff.lines(path, side).await);
        }
        self.read[&key].as_ref()
    }
}

pub async fn load(workspace: &Workspace) -> Result<DiffTour, Problem> {
    let Written { comparison, points, .. } = ARTIFACT.read(workspace).await?;
    ARTIFACT.check(points.iter().map(|point| &point.pointer))?;
    if comparison.vcs != "git" || workspace.place(&comparison.repo_root).real != workspace.root() {
        return Err(ARTIFACT.unusable("its `vcs` must be \"git\", and its `repoRoot` \".\""));
    }
    let diff = Diff::of(workspace, comparison.trees).await;
    let diff = diff.map_err(|problem| ARTIFACT.unusable(problem.detail.trim_end_matches('.')))?;
    let (mut sides, mut stops) = (Sides::of(&diff), Vec::new());
    for DiffPointer { pointer, side } in points {
        let file = diff.relative(&pointer.file).map_err(|cause| ARTIFACT.unusable(cause))?;
        // The file may have been renamed since.
        let file = diff.file(&file).map_or(file, |changed| changed.path.clone());
        let lines = sides.lines(&file, side).await.map_err(|cause| ARTIFACT.unusable(cause))?;
        stops.push(DiffWaypoint { waypoint: pointer.follow(file, lines), side });
    }
    Ok(DiffTour { root: workspace.root().into(), comparison: diff.comparison, stops })
}

pub async fn check_all(diff: &Diff, points: &[DiffPointer]) -> Checked<DiffWaypoint> {
    let (mut sides, mut outcomes) = (Sides::of(diff), Vec::new());
    for point in points {
        outcomes.push(sides.check(point).await);
    }
    outcomes.into_iter().collect()
}

pub(super) async fn save(workspace: &Workspace, tour: &DiffTour) -> Result<(), Problem> {
    let comparison = WrittenComparison { vcs: "git".into(), repo_root: ".".into(), trees: tour.comparison.clone() };
    let point = |stop: &DiffWaypoint| DiffPointer { pointer: stop.waypoint.clone().into(), side: stop.side };
    let points = tour.stops.iter().map(point).collect();
    ARTIFACT.write(workspace, &Written { version: VERSION, comparison, points }).await
}
