//! Sums up what a command changed, for the model and the transcript.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use vantage_workspace::{Image, Workspace};

use crate::Result;
use crate::service::state::FileState;
use crate::service::{Changes, WriteTarget};

/// The summary names this many files of each kind, and counts the rest.
const NAMES_LISTED: usize = 10;
/// Renames with changed content are looked for only among this many deleted and new files.
const MOST_COMPARED_FILES: usize = 50;
/// A file's similarity to another is judged by this many of its lines.
const SAMPLED_LINES: usize = 64;

#[derive(Default)]
pub struct CommandReport {
    pub(super) changes: Vec<FileChange>,
    /// The files that changed and of which there is no copy, each with the reason.
    pub(super) without_copy: Vec<(PathBuf, String)>,
    /// Why nothing could be recorded.
    pub(super) unwatched: Option<String>,
    pub(super) has_moved_head: bool,
}

pub(super) struct FileChange {
    path: PathBuf,
    kind: Kind,
    author_unknown: bool,
    /// For a new or a deleted file, the hash of its content and the lowest hashes of its lines.
    sample: Option<(u64, Vec<u64>)>,
}

#[derive(PartialEq)]
enum Kind {
    Changed,
    Created,
    Deleted,
    RenamedFrom(PathBuf),
}

impl FileChange {
    pub fn new(path: &Path, before: Option<&Image>, after: Option<&Image>, author_unknown: bool) -> Self {
        let (kind, only_image) = match (before, after) {
            (None, after) => (Kind::Created, after),
            (before, None) => (Kind::Deleted, before),
            _ => (Kind::Changed, None),
        };
        let sample = only_image.filter(|image| !image.bytes.is_empty()).map(|image| sample(&image.bytes));
        Self { path: path.into(), kind, author_unknown, sample }
    }
}

impl CommandReport {
    /// The real paths of the files that the command changed.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.changes.iter().map(|change| &*change.path)
    }

    /// Returns a line for each kind of change, each after a line break. A file for which `hides` is true is only counted.
    pub fn describe(&self, workspace: &Workspace, hides: impl Fn(&Path) -> bool) -> String {
        let name = |path: &Path| Some(workspace.show(path).escape_debug().to_string()).filter(|_| !hides(path));
        let mut groups = BTreeMap::<_, (Vec<String>, usize)>::new();
        let mut listed = HashSet::new();
        for FileChange { path, kind, author_unknown, .. } in self.changes.iter().filter(|it| listed.insert(&it.path)) {
            let (heading, shown) = match kind {
                _ if *author_unknown => ((4, "Changed meanwhile, by an unknown author"), name(path)),
                Kind::Changed => ((0, "Changed"), name(path)),
                Kind::Created => ((1, "Created"), name(path)),
                Kind::Deleted => ((2, "Deleted"), name(path)),
                Kind::RenamedFrom(from) => {
                    ((3, "Renamed"), name(from).zip(name(path)).map(|(from, to)| format!("{from} to {to}")))
                }
            };
            add(groups.entry(heading).or_default(), shown);
        }
        for (path, cause) in &self.without_copy {
            let shown = name(path).map(|name| format!("{name} ({cause})"));
            add(groups.entry((5, "Changed, with no way to undo it")).or_default(), shown);
        }
        let line = |((_, heading), (names, unnamed)): ((u8, &str), (Vec<String>, usize))| match (&names[..], unnamed) {
            (names, 0) => format!("\n[{heading}: {}]", names.join(", ")),
            ([], _) => format!("\n[{heading}: {unnamed} file(s)]"),
            (names, _) => format!("\n[{heading}: {} and {unnamed} more]", names.join(", ")),
        };
        let unwatched = self.unwatched.iter().map(|cause| format!("\n[Its changes cannot be undone: {cause}]"));
        groups.into_iter().map(line).chain(unwatched).collect()
    }

    /// Says which part of the command undo cannot revert, if any.
    pub(super) fn not_revertible(&self) -> Option<String> {
        let moved = self.has_moved_head.then(|| "it moved git's HEAD, which stays where it is".to_owned());
        let without_copy = self.without_copy.first().map(|(path, cause)| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let others = self.without_copy.len() - 1;
            let others = if others > 0 { format!(", nor of {others} more") } else { String::new() };
            format!("there is no copy of {name}, since {cause}{others}")
        });
        [moved, without_copy, self.unwatched.clone()].into_iter().flatten().reduce(|all, next| format!("{all}; {next}"))
    }

    /// Joins each deleted file with a new file that has the same content, or half of its lines. Returns the old and the
    /// new path of each rename that it finds.
    pub(super) fn find_renames(&mut self) -> Vec<[PathBuf; 2]> {
        let of_kind = |kind: Kind| {
            let changes = self.changes.iter().enumerate().filter(move |(_, change)| change.kind == kind);
            changes.filter_map(|(index, change)| Some((index, change.sample.as_ref()?)))
        };
        let mut by_content: HashMap<u64, Vec<usize>> = HashMap::new();
        of_kind(Kind::Deleted).for_each(|(index, (hash, _))| by_content.entry(*hash).or_default().insert(0, index));
        // The index of each renamed file's deletion, with the index of its creation.
        let mut renames = HashMap::new();
        let mut unmatched = Vec::new();
        for (created, (hash, lines)) in of_kind(Kind::Created) {
            match by_content.get_mut(hash).and_then(Vec::pop) {
                Some(deleted) => drop(renames.insert(deleted, created)),
                None => unmatched.push((created, lines)),
            }
        }
        for (created, lines) in unmatched.into_iter().take(MOST_COMPARED_FILES) {
            let candidates =
                of_kind(Kind::Deleted).filter(|(index, _)| !renames.contains_key(index)).take(MOST_COMPARED_FILES);
            let shared = |other: &Vec<u64>| {
                100 * lines.iter().filter(|line| other.contains(line)).count() / lines.len().max(other.len())
            };
            let best = candidates.map(|(index, (_, other))| (shared(other), index)).max();
            renames.extend(best.filter(|(percent, _)| *percent >= 50).map(|(_, deleted)| (deleted, created)));
        }
        let paths =
            renames.iter().map(|(from, to)| [from, to].map(|index| self.changes[*index].path.clone())).collect();
        for (deleted, created) in &renames {
            self.changes[*created].kind = Kind::RenamedFrom(self.changes[*deleted].path.clone());
        }
        let mut indexes = 0..;
        self.changes.retain(|_| indexes.next().is_some_and(|index| !renames.contains_key(&index)));
        paths
    }
}

impl Changes {
    /// Notes each of the command's renames in the new file's state.
    pub(super) async fn link_renames(&self, root: &Path, report: &mut CommandReport) -> Result<()> {
        report.find_renames();
        let workspace = Workspace::new(root.into(), None);
        for FileChange { path, kind, .. } in &report.changes {
            if let Kind::RenamedFrom(from) = kind {
                self.note_rename(&workspace, from, path).await?;
            }
        }
        Ok(())
    }

    /// Notes that a command or an outside agent has moved a file. Rejecting all of the new file then restores the old one.
    pub async fn note_rename(&self, workspace: &Workspace, from: &Path, to: &Path) -> Result<()> {
        let mut file = self.open_any(workspace, &workspace.exact(to), WriteTarget::Auto).await?;
        let mut state = FileState::clone(&file.state);
        if let Some(shape) = state.shape.as_mut().filter(|_| from.to_str().is_some()) {
            shape.renamed_from = Some(from.into());
        }
        file.set_state(state).await
    }
}

fn add((names, unnamed): &mut (Vec<String>, usize), name: Option<String>) {
    match name.filter(|_| names.len() < NAMES_LISTED) {
        Some(name) => names.push(name),
        None => *unnamed += 1,
    }
}

fn sample(content: &[u8]) -> (u64, Vec<u64>) {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let lines = content.split_inclusive(|byte| *byte == b'\n').take(100 * SAMPLED_LINES);
    let mut hashes: Vec<_> = lines.map(|line| hasher.hash_one(line)).collect();
    hashes.sort_unstable();
    hashes.dedup();
    hashes.truncate(SAMPLED_LINES);
    (hasher.hash_one(content), hashes)
}
