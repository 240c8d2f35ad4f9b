//! Runs random file operations, and compares the tree's changes with those between two full snapshots.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::super::stat::{hash, metadata};
use super::{Project, TreeChange, take_all};
use crate::Image;

const SEEDS: u64 = 12;
const ROUNDS: usize = 60;
/// Other systems may refuse a name that is not UTF-8.
const ODD_NAME: &[u8] = if cfg!(target_os = "linux") { b"d\xff\n" } else { b"d\n" };
const NAMES: [&[u8]; 5] = [b"a", b"b", b"a.c", ODD_NAME, b"ignored"];

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = hash(self.0);
        self.0 as usize % limit
    }

    fn path(&mut self) -> PathBuf {
        (0..=self.below(3)).map(|_| OsStr::from_bytes(NAMES[self.below(NAMES.len())])).collect()
    }
}

#[tokio::test]
async fn changes_equal_the_difference_of_snapshots() {
    for seed in 0..SEEDS {
        let mut random = Random(seed);
        let project = Project::new("echo ignored > .gitignore");
        let root = &project.root;
        (0..60).for_each(|_| operate(root, &mut random));
        if seed % 2 == 0 {
            project.run("git init -q; commit");
        }
        let tree = project.open(seed % 3 != 0).await;
        let mut known = snapshot(root);
        for round in 0..ROUNDS {
            for _ in 0..=random.below(8) {
                operate(root, &mut random);
                if random.below(4) == 0 {
                    tree.changed_paths().await;
                }
            }
            let present = snapshot(root);
            let paths: BTreeSet<_> = known.keys().chain(present.keys()).collect();
            let change = |path: &PathBuf| TreeChange {
                before: Ok(known.get(path).cloned()),
                after: Ok(present.get(path).cloned()),
            };
            let changes = paths.into_iter().map(|path| (path.clone(), change(path)));
            let mut expected: Vec<_> = changes.filter(|(_, change)| change.before != change.after).collect();
            if random.below(5) == 0 {
                tree.forget_changes().await;
                expected.clear();
            } else if let Some((path, change)) = expected.pop() {
                assert_eq!(tree.take(&root.join(path)).await, Some(change), "seed {seed}, round {round}");
            }
            assert_eq!(take_all(&tree).await, expected, "seed {seed}, round {round}");
            known = present;
        }
    }
}

/// Many operations fail, for example because their file does not exist. No operation follows a link.
fn operate(root: &Path, random: &mut Random) {
    let relative = random.path();
    let other = random.path();
    let has_link_above = |path: &Path| path.ancestors().skip(1).any(|folder| root.join(folder).is_symlink());
    if has_link_above(&relative) || has_link_above(&other) {
        return;
    }
    let path = root.join(&relative);
    let is_link = metadata(root, &relative).unwrap().is_some_and(|found| found.is_symlink());
    let _ = match random.below(10) {
        0..4 if !is_link => {
            let content = [b'0' + random.below(3) as u8, random.below(2) as u8];
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, content))
        }
        4 if !is_link => fs::set_permissions(&path, Permissions::from_mode([0o755, 0o700][random.below(2)])),
        5 => symlink(root.join(other), &path),
        6 | 7 => fs::rename(&path, root.join(other)),
        8 => fs::remove_dir_all(&path),
        _ => fs::remove_file(&path),
    };
}

fn snapshot(root: &Path) -> BTreeMap<PathBuf, Image> {
    let mut files = BTreeMap::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for child in folder.read_dir().unwrap().map(Result::unwrap) {
            let path = child.path();
            if path.ends_with(".git") || path.ends_with("ignored") {
                continue;
            }
            if child.file_type().unwrap().is_dir() {
                folders.push(path);
            } else {
                files.insert(path.strip_prefix(root).unwrap().into(), Image::read(&path).unwrap().unwrap());
            }
        }
    }
    files
}
