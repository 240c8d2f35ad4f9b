//! Loads and saves `.vantage/diff-tour.json`.

use serde::{Deserialize, Serialize};
use vantage_protocol::{Comparison, DiffTour, DiffWaypoint, Problem};
use vantage_workspace::Workspace;
use vantage_workspace::git::Diff;

use super::json_file::{JsonFile, VERSION};
use crate::location::diff::{DiffFiles, DiffPointer};

pub(super) const FILE: JsonFile = JsonFile {
    path: ".vantage/diff-tour.json",
    remedy: "Write one with :VantageGenerateDiffTour, `vantage tour --diff` or an agent's vantage-author-diff-tour skill.",
};

#[derive(Serialize, Deserialize)]
struct SavedTour {
    version: u32,
    comparison: SavedComparison,
    points: Vec<DiffPointer>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SavedComparison {
    vcs: String,
    repo_root: String,
    #[serde(flatten)]
    trees: Comparison,
}

pub async fn load(workspace: &Workspace) -> Result<DiffTour, Problem> {
    let SavedTour { comparison, points, .. } = FILE.read(workspace).await?;
    FILE.check(points.iter().map(|point| &point.pointer))?;
    if comparison.vcs != "git" || workspace.place(&comparison.repo_root).real != workspace.root() {
        return Err(FILE.unusable("its `vcs` must be \"git\", and its `repoRoot` \".\""));
    }
    let diff = Diff::of(workspace, comparison.trees).await;
    let diff = diff.map_err(|problem| FILE.unusable(problem.detail.trim_end_matches('.')))?;
    let mut files = DiffFiles::of(&diff);
    let mut stops = Vec::new();
    for DiffPointer { pointer, side } in points {
        let file = diff.relative(&pointer.file).map_err(|cause| FILE.unusable(cause))?;
        // The file may have been renamed since.
        let file = diff.file(&file).map_or(file, |changed| changed.path.clone());
        let lines = files.lines(&file, side).await.map_err(|cause| FILE.unusable(cause))?;
        stops.push(DiffWaypoint { waypoint: pointer.follow(file, lines), side });
    }
    Ok(DiffTour { root: workspace.root().into(), comparison: diff.comparison, stops })
}

pub(super) async fn save(workspace: &Workspace, tour: &DiffTour) -> Result<(), Problem> {
    let comparison = SavedComparison { vcs: "git".into(), repo_root: ".".into(), trees: tour.comparison.clone() };
    let point = |stop: &DiffWaypoint| DiffPointer { pointer: stop.waypoint.clone().into(), side: stop.side };
    let points = tour.stops.iter().map(point).collect();
    FILE.write(workspace, &SavedTour { version: VERSION, comparison, points }).await
}
