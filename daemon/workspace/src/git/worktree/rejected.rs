//! The merges that treat rejected changes specially: `--all` brings them again, and a hand-back leaves them in the worktree.

use std::collections::HashSet;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::process::{run, run_with_input, text, trimmed};
use super::{Merged, Snapshots};

/// With these settings, the second side wins where both have changed the same lines. `merge-tree -X` needs git 2.43.
const SECOND_SIDE_WINS: [&str; 4] =
    ["-c", "merge.default=second", "-c", "merge.second.driver=git merge-file --theirs %A %O %B || cp %B %A"];

/// The snapshots that a merge works with.
pub struct Sides {
    /// `base` without the conversation's work.
    pub original: String,
    /// What the user has got already, including what they have rejected since.
    pub base: String,
    pub work: String,
    pub user: String,
}

/// The user's side at the time of a hand-back.
pub struct HandBack {
    /// `user` without the conversation's work.
    pub original: String,
    pub user: String,
    /// The commit at the user's `HEAD`.
    pub head: Option<String>,
}

impl Snapshots {
    /// Merges the new work and the rejected changes with the user's files.
    pub fn merge_all(&self, Sides { original, base, work, user }: &Sides) -> io::Result<Merged> {
        let with_rejected = self.merge(original, base, user)?;
        match with_rejected.conflicts.is_empty() {
            true => self.merge(base, work, &with_rejected.tree),
            false => self.merge(original, work, user),
        }
    }

    /// A plain merge drops the changes that the user has rejected. This puts back those that conflict with nothing.
    ///
    /// Returns the files of the worktree, and its next base. Both have those changes, so a plain apply leaves them out.
    pub fn keep_rejected(&self, sides: &Sides, merged_tree: &str) -> io::Result<(String, String)> {
        let Sides { original, base, user, .. } = sides;
        let with_rejected = self.add_changes(original, base, user)?;
        let merged = self.snapshot_of_tree(merged_tree)?;
        let work = self.add_changes(user, &with_rejected, &merged)?;
        let next_base = self.add_changes(&merged, &work, user)?;
        Ok((work, next_base))
    }

    /// Stores the user's side of a hand-back under `name`.
    pub fn store_hand_back(&self, sides: &Sides, head: Option<&str>, name: &str) -> io::Result<()> {
        let Sides { original, base, user, .. } = sides;
        let original = self.add_changes(base, original, user)?;
        let tree = format!("{user}^{{tree}}");
        let mut command = self.git(["commit-tree", "-p", &original, "-p", user, &tree]);
        let commit = run_with_input(&mut command, head.unwrap_or_default().as_bytes())?;
        self.keep(&trimmed(&commit), name)
    }

    pub fn hand_back(&self, name: &str) -> io::Result<HandBack> {
        let reference = super::snapshots::reference(name);
        let listed = text(&mut self.git(["for-each-ref", "--format=%(parent)%0a%(subject)", &reference]))?;
        let (parents, head) = listed.split_once('\n').map_or((&*listed, None), |(parents, head)| (parents, Some(head)));
        if parents.is_empty() {
            return Err(io::Error::other("the record of the last hand-back is missing"));
        }
        // Git lists two equal parents once.
        let (original, user) = parents.split_once(' ').unwrap_or((parents, parents));
        Ok(HandBack { original: original.into(), user: user.into(), head: head.map(Into::into) })
    }

    /// Returns the snapshot `target` with the changes from `before` to `after`. A change that conflicts is left out.
    fn add_changes(&self, before: &str, after: &str, target: &str) -> io::Result<String> {
        if before == after {
            return Ok(target.into());
        }
        let Merged { tree, conflicts } = self.merge_with(&SECOND_SIDE_WINS, before, after, target)?;
        let conflicts: HashSet<_> = conflicts.into_iter().collect();
        let mut entries = Vec::new();
        for file in self.raw_differences(&tree, target)? {
            // Git gives a file this name if the other side has a folder in its place.
            let mut renamed = file.path.clone().into_os_string();
            renamed.push("~user");
            if conflicts.contains(&file.path) || conflicts.contains(&PathBuf::from(renamed)) {
                let [_, wanted] = file.sides;
                let (mode, id) = wanted.unwrap_or_else(|| (0, "0".repeat(tree.len())));
                entries
                    .extend([format!("{mode:o} {id}\t").as_bytes(), file.path.as_os_str().as_bytes(), b"\0"].concat());
            }
        }
        let scratch = tempfile::tempdir_in(&self.root)?;
        let git = |arguments: &[&str]| {
            let mut command = self.git(arguments.iter().copied());
            command.env("GIT_INDEX_FILE", scratch.path().join("index"));
            command
        };
        run(&mut git(&["read-tree", &tree]))?;
        run_with_input(&mut git(&["update-index", "-z", "--index-info"]), &entries)?;
        self.snapshot_of_tree(&text(&mut git(&["write-tree"]))?)
    }

    /// The id is the one that `take` gives for the same files.
    fn snapshot_of_tree(&self, tree: &str) -> io::Result<String> {
        let commit = format!("tree {tree}\nauthor Vantage <> 0 +0000\ncommitter Vantage <> 0 +0000\n\n");
        let id = run_with_input(&mut self.git(["hash-object", "-t", "commit", "-w", "--stdin"]), commit.as_bytes())?;
        Ok(trimmed(&id))
    }
}
