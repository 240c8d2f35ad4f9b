//! Checks locations on either side of a diff.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use vantage_agent::RunContext;
use vantage_protocol::{DiffWaypoint, Problem, Side};
use vantage_secrets::Filter;
use vantage_workspace::git::{ChangedFile, Diff, unusable_name};

use super::{Checked, Lines, Pointer};

/// Two of the reasons why a file is excluded.
pub(crate) const HIDDEN: &str = "it may not be read";
pub(crate) const KEY_FILE: &str = "it holds a private key";

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DiffPointer {
    #[serde(flatten)]
    pub pointer: Pointer,
    /// `left` for a line of the old file, `right` for one of the new. `line` counts in that file.
    #[serde(default = "right_side")]
    #[schemars(!default)]
    pub side: Side,
}

impl DiffPointer {
    /// Returns the location in `file` with its line number corrected. The error is for the model.
    pub(crate) fn check(&self, file: &str, lines: &Lines) -> Result<DiffWaypoint, String> {
        let Self { pointer, side } = self;
        let (side_name, mark) = if *side == Side::Left { ("left", '-') } else { ("right", '+') };
        let waypoint = pointer.check(file.into(), lines).or_else(|error| {
            // The model may have copied the anchor from the patch, with its `+` or `-`.
            let anchor = pointer.anchor.trim_start().strip_prefix(mark).unwrap_or_default().into();
            let unmarked = Pointer { anchor, ..pointer.clone() };
            unmarked.check(file.into(), lines).map_err(|_| format!("{error} ({side_name} side)"))
        })?;
        Ok(DiffWaypoint { waypoint, side: *side })
    }
}

/// Compares two refs, without the files that the model may not see. The defaults are `HEAD` and the working tree.
pub async fn compare(run_context: &RunContext, base: Option<&str>, target: Option<&str>) -> Result<Diff, Problem> {
    let mut diff = Diff::between(&run_context.workspace, base, target).await?;
    diff.add_untracked_and_unsaved().await?;
    exclude_hidden(&mut diff, run_context).await?;
    Ok(diff)
}

/// Excludes the files that the model may not see, under their old or their new path.
pub(crate) async fn exclude_hidden(diff: &mut Diff, run_context: &RunContext) -> Result<(), Problem> {
    // The diff may be in a scratch repository, but the rules are about the user's workspace.
    let is_hidden = |path: &str| run_context.gate.hides(&run_context.workspace.entry(path).real);
    for file in &mut diff.files {
        file.excluded = file.excluded.or(unusable_name(&file.path));
        if is_hidden(&file.path) || is_hidden(&file.old_path) {
            file.excluded = Some(HIDDEN);
        }
    }
    let shown = diff.files.iter().filter(|file| file.excluded.is_none());
    let (old_paths, new_paths): (Vec<_>, Vec<_>) = shown.map(|file| (&*file.old_path, &*file.path)).unzip();
    let (old, new) = tokio::try_join!(
        diff.paths_with_key_markers(Side::Left, &old_paths),
        diff.paths_with_key_markers(Side::Right, &new_paths)
    )?;
    for index in 0..diff.files.len() {
        let ChangedFile { path, old_path, .. } = &diff.files[index];
        let mut is_key = false;
        for (side, has_marker) in [(Side::Left, old.contains(old_path)), (Side::Right, new.contains(path))] {
            if has_marker {
                let text = diff.text_even_if_excluded(path, side).await;
                is_key |= !text.is_ok_and(|text| may_show(run_context.filter(), path, &text));
            }
        }
        if is_key {
            diff.files[index].excluded = Some(KEY_FILE);
        }
    }
    Ok(())
}

/// Returns false for a key file. The filter learns any key inside another file, so that even a part of the key is masked.
pub(crate) fn may_show(filter: &Filter, path: &str, text: &str) -> bool {
    if text.contains("PRIVATE KEY") || text.contains("Private-Lines:") {
        filter.learn_formats(path, text);
    }
    !is_key_file(text)
}

/// Whether the text starts with the marker of a private key. Source code that mentions such a marker does not.
pub(crate) fn is_key_file(text: &str) -> bool {
    let first = text.trim_start_matches('\u{feff}').trim_start().lines().next().unwrap_or_default();
    first.starts_with("-----BEGIN ") && first.contains("PRIVATE KEY") || first.starts_with("PuTTY-User-Key-File-")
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
    pub async fn check(&mut self, point: &DiffPointer) -> Result<DiffWaypoint, String> {
        let file = self.diff.file(&point.pointer.file).map_err(|cause| point.pointer.error(cause))?;
        let lines = self.lines(&file.path, point.side).await.map_err(|cause| point.pointer.error(cause))?;
        point.check(&file.path, lines)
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
