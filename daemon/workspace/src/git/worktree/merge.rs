//! Compares snapshots, and merges two of them.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use vantage_protocol::LineCounts;

use super::Snapshots;
use super::process::{as_path, fields, run, run_with_input, succeeded, text, trimmed};
use crate::disk::EDIT_LIMIT;
use crate::{Image, Mode};

/// The line that starts a conflict in a merged file.
const CONFLICT_MARKER: &str = "<<<<<<< worktree";
/// The old and the new content of all files that differ must fit in this many bytes.
const TOTAL_LIMIT: u64 = 512 << 20;

pub struct Merged {
    /// The merged files, which have conflict markers where the merge failed.
    pub tree: String,
    pub conflicts: Vec<PathBuf>,
}

/// A file that differs. A mode is one of the three that git knows.
pub struct Difference {
    pub path: PathBuf,
    pub before: Option<Image>,
    pub after: Option<Image>,
}

/// A file that differs, with each side that exists.
pub(super) struct RawDifference {
    pub path: PathBuf,
    pub sides: [Option<Entry>; 2],
}

/// The mode and the object id of a file.
pub(super) type Entry = (u32, String);

/// Counts the conflicts that a hand-back has marked in a file's content.
pub fn count_conflicts(content: &[u8]) -> usize {
    content.split(|byte| *byte == b'\n').filter(|line| line.starts_with(CONFLICT_MARKER.as_bytes())).count()
}

impl Snapshots {
    /// Merges what has changed since `base` in the worktree and in the user's tree. It follows renames on either side.
    pub fn merge(&self, base: &str, worktree: &str, user: &str) -> io::Result<Merged> {
        self.merge_with(&[], base, worktree, user)
    }

    /// `settings` are options of git itself.
    pub(super) fn merge_with(&self, settings: &[&str], base: &str, worktree: &str, user: &str) -> io::Result<Merged> {
        // Git labels the sides of a conflict with the names of their branches.
        for (branch, snapshot) in [("refs/heads/worktree", worktree), ("refs/heads/user", user)] {
            let tree = format!("{snapshot}^{{tree}}");
            let commit = text(&mut self.git(["commit-tree", "-p", base, "-m", branch, &tree]))?;
            run(&mut self.git(["update-ref", branch, &commit]))?;
        }
        let merge = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", "worktree", "user"];
        let output = self.git(settings.iter().copied().chain(merge)).output()?;
        let has_conflicts = output.status.code() == Some(1) && !output.stdout.is_empty();
        let listed = if has_conflicts { output.stdout } else { succeeded(output)? };
        let mut listed = fields(&listed);
        let tree = trimmed(listed.next().unwrap_or_default());
        let mut conflicts: Vec<PathBuf> = listed.map(|name| as_path(name).into()).collect();
        if has_conflicts && conflicts.is_empty() {
            conflicts.push(".".into());
        }
        Ok(Merged { tree, conflicts })
    }

    /// Returns the files that differ, with their content.
    pub fn differences(&self, before: &str, after: &str) -> io::Result<Vec<Difference>> {
        let listed = self.raw_differences(before, after)?;
        let sides = || listed.iter().flat_map(|file| file.sides.iter().flatten().map(move |(_, id)| (&file.path, id)));
        let ids: String = sides().map(|(_, id)| format!("{id}\n")).collect();
        let sizes = run_with_input(&mut self.git(["cat-file", "--batch-check=%(objectsize)"]), ids.as_bytes())?;
        let sizes =
            trimmed(&sizes).lines().map(str::parse).collect::<Result<Vec<u64>, _>>().map_err(io::Error::other)?;
        let too_large = |cause: String| Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
        if let Some(((path, _), _)) = sides().zip(&sizes).find(|(_, size)| **size > EDIT_LIMIT) {
            return too_large(format!("{} is over the limit of 16 MiB for a file that is changed", path.display()));
        }
        if sizes.iter().sum::<u64>() > TOTAL_LIMIT {
            return too_large(format!("the changed files are over the limit of {} MiB", TOTAL_LIMIT >> 20));
        }

        // Each object comes as an empty line, its content, and a line break.
        let output = run_with_input(&mut self.git(["cat-file", "--batch="]), ids.as_bytes())?;
        let mut rest = &output[..];
        let mut sizes = sizes.into_iter();
        let mut image = |side: &Option<(u32, String)>| {
            let Some((mode, _)) = side else { return Ok(None) };
            let size = sizes.next().unwrap_or_default() as usize;
            let object = rest.split_off(..size + 2).ok_or_else(|| io::Error::other("git cut its output short"))?;
            Ok::<_, io::Error>(Some(Image { bytes: object[1..=size].into(), mode: Mode(*mode) }))
        };
        let read = |RawDifference { path, sides }: &RawDifference| {
            Ok(Difference { path: path.clone(), before: image(&sides[0])?, after: image(&sides[1])? })
        };
        listed.iter().map(read).collect()
    }

    /// Returns the number of files that differ, and of their lines.
    pub fn count(&self, before: &str, after: &str) -> io::Result<(usize, LineCounts)> {
        let listed = text(&mut self.git(["diff-tree", "-r", "--find-renames", "--numstat", before, after]))?;
        let counts = |line: &str| {
            let mut numbers = line.split('\t').map(|number| number.parse().unwrap_or(0));
            LineCounts { added: numbers.next().unwrap_or(0), removed: numbers.next().unwrap_or(0) }
        };
        Ok((listed.lines().count(), listed.lines().map(counts).fold(LineCounts::default(), |sum, next| sum + next)))
    }

    /// Returns the differences as a patch that `git apply` takes.
    pub fn patch(&self, before: &str, after: &str) -> io::Result<Vec<u8>> {
        run(&mut self.git(["diff-tree", "-r", "--find-renames", "--patch", "--binary", before, after]))
    }

    /// Returns all files of a snapshot.
    pub(super) fn entries(&self, commit: &str) -> io::Result<HashMap<PathBuf, Entry>> {
        let empty_tree = text(&mut self.git(["hash-object", "-t", "tree", "--stdin"]))?;
        let files = self.raw_differences(&empty_tree, commit)?.into_iter();
        Ok(files.filter_map(|RawDifference { path, sides: [_, entry] }| Some((path, entry?))).collect())
    }

    pub(super) fn raw_differences(&self, before: &str, after: &str) -> io::Result<Vec<RawDifference>> {
        let listed = run(&mut self.git(["diff-tree", "-r", "-z", "--raw", "--no-abbrev", before, after]))?;
        let listed: Vec<_> = fields(&listed).collect();
        let parse = |entry: &[&[u8]]| {
            let facts = String::from_utf8_lossy(entry[0]);
            let facts: Vec<_> = facts.trim_start_matches(':').split(' ').collect();
            let side = |index: usize| {
                let mode = u32::from_str_radix(facts.get(index)?, 8).ok().filter(|mode| *mode != 0)?;
                Some((mode, (*facts.get(index + 2)?).to_owned()))
            };
            RawDifference { path: as_path(entry[1]).into(), sides: [side(0), side(1)] }
        };
        Ok(listed.chunks_exact(2).map(parse).collect())
    }
}
