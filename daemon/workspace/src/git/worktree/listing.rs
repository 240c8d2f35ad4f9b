//! Lists the files that make up a workspace: those that git tracks, and those that it does not ignore.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::process::{as_path, at, fields, git_in, output_with_writer, run, succeeded};

/// A model's instructions and the project's settings belong to the workspace, even if git ignores them.
const ALWAYS_LISTED: [&str; 17] = [
    ".agents/skills",
    ".claude/CLAUDE.md",
    ".claude/skills",
    ".cursor/rules",
    ".cursorrules",
    ".github/copilot-instructions.md",
    ".github/instructions",
    ".mcp.json",
    ".pi/skills",
    ".vantage/actions",
    ".vantage/agents",
    ".vantage/config.json",
    ".vantage/memory",
    ".vantage/skills",
    "AGENTS.md",
    "CLAUDE.local.md",
    "CLAUDE.md",
];
const SUBMODULE_MODE: &[u8] = b"160000";

/// All paths are relative to the root.
#[derive(Default)]
pub struct Listing {
    /// A listed file may be missing on disk.
    pub files: HashSet<PathBuf>,
    /// The root itself, which is the empty path, and each submodule or repository in it.
    pub repositories: Vec<PathBuf>,
    /// The folders of submodules that are not checked out.
    pub empty_submodules: Vec<PathBuf>,
}

impl Listing {
    /// `skipped` has absolute folders to leave out.
    pub fn of(root: &Path, skipped: &[PathBuf]) -> io::Result<Self> {
        let mut listing = Self::default();
        let skipped = skipped.iter().filter_map(|folder| folder.strip_prefix(root).ok());
        let skipped: Vec<_> = skipped.filter(|folder| !folder.as_os_str().is_empty()).collect();
        listing.add_repository(root, Path::new(""), &skipped)?;
        for path in ALWAYS_LISTED {
            listing.add_all_under(root, Path::new(path))?;
        }
        Ok(listing)
    }

    /// Adds the file at `path`, or all the files under it.
    pub(super) fn add_all_under(&mut self, root: &Path, path: &Path) -> io::Result<()> {
        let absolute = root.join(path);
        match absolute.symlink_metadata() {
            Ok(found) if found.is_dir() => {
                for entry in at(&absolute, absolute.read_dir())? {
                    let name = entry?.file_name();
                    if name != ".git" {
                        self.add_all_under(root, &path.join(name))?;
                    }
                }
            }
            Ok(_) => drop(self.files.insert(path.into())),
            Err(_) => {}
        }
        Ok(())
    }

    /// Returns the files in path order, without those that lie behind a link. Such a file is not the workspace's own.
    pub(super) fn reachable_files(&self, root: &Path) -> Vec<&Path> {
        let mut known = HashMap::new();
        let files = self.files.iter().map(PathBuf::as_path).filter(|path| is_plain(path));
        let mut files: Vec<_> =
            files.filter(|path| path.parent().is_some_and(|folder| is_real_folder(root, folder, &mut known))).collect();
        files.sort_unstable_by_key(|path| path.as_os_str());
        files
    }

    fn add_repository(&mut self, root: &Path, top: &Path, skipped: &[&Path]) -> io::Result<()> {
        self.repositories.push(top.into());
        let arguments = ["ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"];
        let mut folders = BTreeSet::new();
        for entry in fields(&run(&mut git_in(&root.join(top), arguments))?) {
            let Some((name, is_folder)) = parse(entry) else { continue };
            let path = top.join(as_path(name));
            if skipped.iter().any(|folder| path.starts_with(folder)) {
                continue;
            }
            if is_folder {
                folders.insert(path.components().collect::<PathBuf>());
            } else {
                self.files.insert(path);
            }
        }
        for folder in folders.into_iter().filter(|folder| is_plain(folder)) {
            if is_real_folder(root, &folder, &mut HashMap::new()) && root.join(&folder).join(".git").exists() {
                self.add_repository(root, &folder, skipped)?;
            } else {
                self.add_all_under(root, &folder)?;
                self.empty_submodules.push(folder);
            }
        }
        Ok(())
    }
}

/// Returns those of the paths that git ignores and does not track.
pub fn are_ignored<'p>(root: &Path, paths: impl Iterator<Item = &'p Path> + Send) -> io::Result<HashSet<PathBuf>> {
    let mut command = git_in(root, ["check-ignore", "-z", "--stdin"]);
    // This command refuses literal paths. The prefix keeps a name from being read as a pattern.
    let output = output_with_writer(command.env_remove("GIT_LITERAL_PATHSPECS"), |stdin| {
        paths.into_iter().try_for_each(|path| stdin.write_all(&[b"./", path.as_os_str().as_bytes(), b"\0"].concat()))
    })?;
    let listed = if output.status.code() == Some(1) { Vec::new() } else { succeeded(output)? };
    Ok(fields(&listed).map(|name| as_path(name.strip_prefix(b"./").unwrap_or(name)).into()).collect())
}

/// Returns the path of an entry of `git ls-files -t --stage`, and whether it is a submodule or another repository.
fn parse(entry: &[u8]) -> Option<(&[u8], bool)> {
    if let Some(untracked) = entry.strip_prefix(b"? ") {
        return Some((untracked, untracked.ends_with(b"/")));
    }
    let tab = entry.iter().position(|byte| *byte == b'\t')?;
    Some((&entry[tab + 1..], entry.get(2..)?.starts_with(SUBMODULE_MODE)))
}

/// An index that came in an archive can name any path.
fn is_plain(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git")))
}

fn is_real_folder<'p>(root: &Path, folder: &'p Path, known: &mut HashMap<&'p Path, bool>) -> bool {
    let Some(parent) = folder.parent() else { return true };
    if let Some(is_real) = known.get(folder) {
        return *is_real;
    }
    let is_real =
        is_real_folder(root, parent, known) && root.join(folder).symlink_metadata().is_ok_and(|found| found.is_dir());
    known.insert(folder, is_real);
    is_real
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_keep_odd_names_and_mark_repositories() {
        assert_eq!(parse(b"H 100644 1a 0\ta\tb ? c"), Some((&b"a\tb ? c"[..], false)));
        assert_eq!(parse(b"? H 160000 1a 0\tx"), Some((&b"H 160000 1a 0\tx"[..], false)));
        assert_eq!(parse(b"H 160000 1a 0\tsub"), Some((&b"sub"[..], true)));
        assert_eq!(parse(b"? nested/"), Some((&b"nested/"[..], true)));
        assert!(!["../x", "/x", "a/.GIT/hooks/x"].iter().any(|path| is_plain(Path::new(path))));
    }
}
