//! Finds the work in a worktree that no apply brings back: ignored files, stashes and the commits of other branches.

use std::collections::HashSet;
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::head_of;
use super::process::{as_path, at, fields, git_in, run, run_with_input, text, trimmed};

/// The names of files and folders that only tools write. A model may put its work into `build`, `dist` or `out`.
const GENERATED_NAMES: &str = "node_modules __pycache__ CMakeFiles _build .build .cache .coverage .dart_tool .DS_Store \
                               .eslintcache .git .gradle .next .nuxt .parcel-cache .svelte-kit .tox .turbo .zig-cache";
const GENERATED_EXTENSIONS: &str = "a class d dll dylib o pyc so swp tsbuildinfo";
/// A folder that has one of these files is a cache or has installed packages.
const SIGNS_OF_GENERATED_FOLDER: [&str; 4] = ["CACHEDIR.TAG", ".rustc_info.json", "CMakeCache.txt", "pyvenv.cfg"];

/// Returns the ignored files that were written after `since`, without build output and copies of the origin's files.
/// `repositories` and the result are relative to the worktree.
pub fn ignored_files(
    worktree: &Path,
    repositories: &[PathBuf],
    origin: &Path,
    since: SystemTime,
) -> io::Result<Vec<PathBuf>> {
    let mut unvisited = Vec::new();
    for top in repositories {
        let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let listed = run(&mut git_in(&worktree.join(top), list))?;
        unvisited.extend(fields(&listed).map(|name| top.join(as_path(name)).components().collect::<PathBuf>()));
    }
    let version = |found: Metadata| (found.len(), found.modified().ok());
    let mut files = Vec::new();
    while let Some(name) = unvisited.pop() {
        let path = worktree.join(&name);
        let Ok(found) = path.symlink_metadata() else { continue };
        if is_generated(&path) {
            continue;
        }
        if found.is_dir() {
            for entry in at(&path, path.read_dir())? {
                unvisited.push(name.join(entry?.file_name()));
            }
        } else if found.is_file()
            && found.modified()? > since
            && origin.join(&name).symlink_metadata().ok().map(version) != Some(version(found))
        {
            files.push(name);
        }
    }
    Ok(files)
}

/// Names the stash, the branches and the tags whose commits the origin lacks. The commits that lead to `HEAD` do not
/// count, since an apply brings their files. They do count in a repository that only the worktree has.
pub fn refs_only_in(worktree: &Path, repositories: &[PathBuf], origin: &Path) -> io::Result<Vec<PathBuf>> {
    let mut names = Vec::new();
    for top in repositories {
        let (own, users) = (worktree.join(top), origin.join(top));
        let is_copy = users.join(".git").exists();
        let mut list = git_in(&own, ["for-each-ref", "--format=%(objectname) %(refname:short)"]);
        list.args(head_of(&own).filter(|_| is_copy).map(|head| format!("--no-merged={head}")));
        let listed = text(list.args(["refs/heads", "refs/tags", "refs/stash"]))?;
        let mut refs: Vec<_> = listed.lines().filter_map(|line| line.split_once(' ')).collect();
        if is_copy {
            let ids: String = refs.iter().map(|(id, _)| format!("{id}\n")).collect();
            let answers = trimmed(&run_with_input(&mut git_in(&users, ["cat-file", "--batch-check"]), ids.as_bytes())?);
            let missing: HashSet<_> = answers.lines().filter_map(|line| line.strip_suffix(" missing")).collect();
            refs.retain(|(id, _)| missing.contains(id));
        }
        names.extend(refs.into_iter().map(|(_, name)| top.join(name)));
    }
    Ok(names)
}

fn is_generated(path: &Path) -> bool {
    GENERATED_NAMES.split(' ').any(|name| path.ends_with(name))
        || GENERATED_EXTENSIONS
            .split(' ')
            .any(|extension| path.extension() == Some(extension.as_ref()) && path.is_file())
        || SIGNS_OF_GENERATED_FOLDER.iter().any(|sign| path.join(sign).exists())
}
