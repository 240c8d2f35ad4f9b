//! Packs the passages into parts that each fit one request. Files that belong together stay in one part if they fit.

use std::collections::{BTreeMap, HashMap, HashSet};

use vantage_index::{Role, module_path};

use super::callers::Mentions;
use super::passages::{FileChange, Passage};

/// Each part costs money, so this limits the cost of reviewing a huge diff by mistake.
pub const PART_LIMIT: usize = 100;

#[derive(Default)]
pub struct Part<'a> {
    pub files: Vec<(&'a FileChange, Vec<&'a Passage>)>,
    size: usize,
}

impl<'a> Part<'a> {
    pub fn paths(&self) -> Vec<String> {
        self.files.iter().map(|(file, _)| file.path.clone()).collect()
    }

    pub fn passages(&self) -> impl Iterator<Item = &'a Passage> {
        self.files.iter().flat_map(|(_, passages)| passages.iter().copied())
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for (file, passages) in &self.files {
            text += &file.heading;
            text.extend(passages.iter().map(|passage| passage.text.as_str()));
        }
        text
    }

    /// Whether the part has this line of the new version.
    pub fn shows(&self, path: &str, line: usize) -> bool {
        let mut passages = self.files.iter().filter(|(file, _)| file.path == path).flat_map(|(_, passages)| passages);
        passages.any(|passage| passage.lines.as_ref().is_some_and(|lines| lines.contains(&line)))
    }

    fn push(&mut self, file: &'a FileChange, passage: &'a Passage) {
        self.size += passage.text.len();
        match self.files.last_mut() {
            Some((last, passages)) if last.path == file.path => passages.push(passage),
            _ => {
                self.size += file.heading.len();
                self.files.push((file, vec![passage]));
            }
        }
    }
}

/// Groups the files: a file goes with the files that use its changed definitions, and with its tests. Within a group,
/// a definition comes before its uses, and tests come last.
pub fn groups<'a>(files: &'a [FileChange], mentions: &Mentions) -> Vec<Vec<&'a FileChange>> {
    let positions: HashMap<_, _> = files.iter().enumerate().map(|(index, file)| (file.path.as_str(), index)).collect();
    let roles: Vec<_> = files.iter().map(|file| Role::of(&file.path, "")).collect();
    let sources = files.iter().enumerate().filter(|(index, _)| roles[*index] == Role::Source);
    let by_stem: HashMap<_, _> = sources.map(|(index, file)| (stem(&file.path), index)).collect();

    let mut leaders: Vec<usize> = (0..files.len()).collect();
    let mut used_files = vec![0; files.len()];
    for (index, file) in files.iter().enumerate() {
        let users: HashSet<_> = mentions.users_of(file).filter_map(|path| positions.get(path).copied()).collect();
        users.iter().filter(|user| **user != index).for_each(|user| used_files[*user] += 1);
        // This joins a test with its source, and a C file with its header.
        let is_related = roles[index] == Role::Test || file.path.ends_with(".c") || file.path.ends_with(".h");
        let namesake = by_stem.get(&stem(&file.path)).copied().filter(|_| is_related);
        for other in users.into_iter().chain(namesake) {
            let pair = [index, other].map(|file| leader(&mut leaders, file));
            leaders[pair[0].max(pair[1])] = pair[0].min(pair[1]);
        }
    }
    let mut groups: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for index in 0..files.len() {
        groups.entry(leader(&mut leaders, index)).or_default().push(index);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.iter_mut().for_each(|group| group.sort_by_key(|index| (roles[*index], used_files[*index])));
    groups.sort_by_key(|group| (roles[group[0]], &files[group[0]].path));
    groups.into_iter().map(|group| group.into_iter().map(|index| &files[index]).collect()).collect()
}

/// Packs the passages whose digest is not in `seen`. The result may have more than `PART_LIMIT` parts.
pub fn pack<'a>(groups: &[Vec<&'a FileChange>], seen: &HashSet<String>, size: usize) -> Vec<Part<'a>> {
    let unseen = |file: &'a FileChange| file.passages.iter().filter(|passage| !seen.contains(&passage.digest));
    let size_of = |file: &'a FileChange| {
        let sizes = unseen(file).map(|passage| passage.text.len());
        sizes.reduce(|all, next| all + next).map_or(0, |all| all + file.heading.len())
    };
    let mut parts = vec![Part::default()];
    // What is too large for any part gains nothing by starting a new one.
    let make_room = |parts: &mut Vec<Part<'a>>, needed: usize| {
        if needed <= size && parts.last().is_some_and(|last| last.size + needed > size) {
            parts.push(Part::default());
        }
    };
    for group in groups {
        make_room(&mut parts, group.iter().map(|file| size_of(file)).sum());
        for file in group {
            make_room(&mut parts, size_of(file));
            for passage in unseen(file) {
                let is_started =
                    parts.last().and_then(|part| part.files.last()).is_some_and(|(last, _)| last.path == file.path);
                make_room(&mut parts, size.min(passage.text.len() + if is_started { 0 } else { file.heading.len() }));
                if let Some(part) = parts.last_mut() {
                    part.push(file, passage);
                }
            }
        }
    }
    parts.retain(|part| !part.files.is_empty());
    parts
}

/// The first file of the group that has `file`.
fn leader(leaders: &mut [usize], mut file: usize) -> usize {
    while leaders[file] != file {
        leaders[file] = leaders[leaders[file]];
        file = leaders[file];
    }
    file
}

/// The name of a file's module, without the words that mark a test.
fn stem(path: &str) -> String {
    let name = module_path(path).rsplit('/').next().unwrap_or_default().to_lowercase();
    let name = ["tests", "test", "spec"].iter().find_map(|mark| name.strip_suffix(mark)).unwrap_or(&name);
    name.strip_prefix("test_").unwrap_or(name).trim_end_matches(['_', '.']).into()
}
