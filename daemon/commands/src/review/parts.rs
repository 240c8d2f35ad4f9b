//! Cuts a diff into parts that each fit one request. A file is kept in one part if possible.

use std::fmt::Write;

use vantage_protocol::{LeftOut, Problem, Side};
use vantage_workspace::git::{ChangedFile, Diff};

use crate::location::Lines;

/// Each part costs money, so this limits the cost of reviewing a huge diff by mistake.
const PART_LIMIT: usize = 100;
const PATCH_LIMIT: usize = 1 << 20;
const LOCK_FILES: [&str; 4] = [".lock", "-lock.json", "-lock.yaml", "go.sum"];

#[derive(Default)]
pub struct Part {
    pub files: Vec<String>,
    pub text: String,
}

pub struct Split {
    pub parts: Vec<Part>,
    pub left_out: Vec<LeftOut>,
    /// No file was left out because of the limit on parts.
    pub complete: bool,
}

pub async fn split(diff: &Diff, size: usize) -> Result<Split, Problem> {
    let mut split = Split { parts: Vec::new(), left_out: Vec::new(), complete: true };
    let mut ready = diff.numbered_patches().await?;
    for file in &diff.files {
        let added = if split.parts.len() >= PART_LIMIT {
            split.complete = false;
            Err(format!("the review has reached its limit of {PART_LIMIT} parts"))
        } else {
            let patch = patch(diff, file, ready.remove(&*file.path)).await?;
            patch.and_then(|patch| add(&mut split.parts, &file.path, &heading(file), &patch, size))
        };
        split.left_out.extend(added.err().map(|reason| LeftOut { file: file.path.clone(), reason }));
    }
    Ok(split)
}

/// The file's numbered patch, or why it has none.
async fn patch(diff: &Diff, file: &ChangedFile, ready: Option<String>) -> Result<Result<String, String>, Problem> {
    let patch = match file.excluded {
        Some(reason) => Err(reason.into()),
        None if LOCK_FILES.iter().any(|name| file.path.ends_with(name)) => Err("it is a lock file".into()),
        None if file.status == ChangedFile::UNTRACKED => diff.text(&file.path, Side::Right).await.map(|text| {
            Lines::new(&text).numbered().fold(String::new(), |mut patch, (number, line)| {
                let _ = writeln!(patch, "\t{number}\t+{line}");
                patch
            })
        }),
        None => Ok(match ready {
            Some(patch) => patch,
            None => diff.numbered_patch(file).await?,
        }),
    };
    Ok(patch.and_then(|patch| if patch.len() > PATCH_LIMIT { Err("its diff is over 1 MiB".into()) } else { Ok(patch) }))
}

fn heading(ChangedFile { path, old_path, status, .. }: &ChangedFile) -> String {
    match *status {
        'A' | ChangedFile::UNTRACKED => format!("=== {path} (new)\n"),
        'D' => format!("=== {path} (deleted)\n"),
        'R' => format!("=== {path} (was {old_path})\n"),
        _ => format!("=== {path}\n"),
    }
}

fn add(parts: &mut Vec<Part>, file: &str, heading: &str, patch: &str, size: usize) -> Result<(), String> {
    let room = size.saturating_sub(heading.len());
    if patch.split_inclusive('\n').any(|line| line.len() > room) {
        return Err("one of its lines is too long for the model's context window".into());
    }
    let mut rest = patch;
    loop {
        let (piece, later) = rest.split_at(cut(rest, room));
        if parts.last().is_none_or(|last| last.text.len() + piece.len() > room) {
            parts.push(Part::default());
        }
        if let Some(part) = parts.last_mut() {
            part.files.push(file.into());
            part.text.extend([heading, piece]);
        }
        if later.is_empty() {
            return Ok(());
        }
        rest = later;
    }
}

/// The length of the first piece that fits `room`. It ends before a hunk if one starts in the second half, or else after a line.
fn cut(patch: &str, room: usize) -> usize {
    if patch.len() <= room {
        return patch.len();
    }
    let fitting = &patch[..patch.floor_char_boundary(room)];
    fitting.rfind("\n@@").filter(|end| *end > room / 2).or(fitting.rfind('\n')).map_or(patch.len(), |end| end + 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_line_is_in_one_part_that_fits(
            patches in prop::collection::vec("((@@)?[aé ]{0,9}\n){0,30}", 0..6),
            size in 30..200usize,
        ) {
            let mut parts = Vec::new();
            for patch in &patches {
                prop_assert_eq!(add(&mut parts, "file", "=\n", patch, size), Ok(()));
            }
            prop_assert!(parts.iter().all(|part| part.text.len() <= size && part.text.starts_with("=\n")));
            let joined: String = parts.iter().map(|part| part.text.replace("=\n", "")).collect();
            prop_assert_eq!(joined, patches.concat());
        }
    }
}
