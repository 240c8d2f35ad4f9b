//! Reads the log of `HEAD` in a repository that keeps its refs in the reftable format. Only git can read that format.
//!
//! Git does not show where an entry is stored. So a position in the log is a digest of the entry and the one before it.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::command::offline_git;
use super::repository::{HeadMove, is_commit_message};
use crate::digest;

/// Moves that are further back are not read.
const MOST_ENTRIES: usize = 1000;
const CACHED_REPOSITORIES: usize = 16;
const NO_COMMIT: &str = "0000000000000000000000000000000000000000";

/// The last known position of each repository, with its list of tables at that time. Every change of a ref changes that list.
static POSITIONS: Mutex<Vec<(PathBuf, Vec<u8>, u64)>> = Mutex::new(Vec::new());

/// Returns `None` if the repository has another format. This runs git only after a ref has changed.
pub fn position(top: &Path, git_folder: &Path) -> Option<u64> {
    let tables = std::fs::read(git_folder.join("reftable/tables.list")).ok()?;
    if let Some((.., position)) = POSITIONS.lock().iter().find(|(own, list, _)| own == top && *list == tables) {
        return Some(*position);
    }
    let position = position_of(&entries(top, 2));
    let mut positions = POSITIONS.lock();
    positions.retain(|(own, ..)| own != top);
    positions.truncate(CACHED_REPOSITORIES - 1);
    positions.insert(0, (top.into(), tables, position));
    Some(position)
}

/// The moves after `position`, oldest first. Returns `None` if the log no longer has that position.
pub fn moves_since(top: &Path, position: u64) -> Option<Vec<HeadMove>> {
    let entries = entries(top, MOST_ENTRIES);
    let count = (0..=entries.len()).find(|index| position_of(&entries[*index..]) == position)?;
    let commit = |index: usize| entries.get(index).and_then(|entry| entry.split(' ').next()).unwrap_or(NO_COMMIT);
    let head_move = |index: usize| HeadMove {
        from: commit(index + 1).into(),
        to: commit(index).into(),
        is_commit: entries[index].split_once('\t').is_some_and(|(_, message)| is_commit_message(message)),
    };
    Some((0..count).rev().map(head_move).collect())
}

/// The latest entries first. Each has the commit, the time, a tab and the message.
fn entries(top: &Path, count: usize) -> Vec<String> {
    let mut git = offline_git(top);
    git.args(["log", "--walk-reflogs", "--no-show-signature", "--date=raw", "--format=%H %gd%x09%gs"]);
    let output = git.args([&format!("--max-count={count}"), "HEAD", "--"]).output().map(|output| output.stdout);
    String::from_utf8_lossy(&output.unwrap_or_default()).lines().map(Into::into).collect()
}

/// An empty log has the position 0.
fn position_of(latest_first: &[String]) -> u64 {
    let Some(latest) = latest_first.first() else { return 0 };
    let digest = digest(format!("{latest}\n{}", latest_first.get(1).map_or("", String::as_str)).as_bytes());
    u64::from_str_radix(&digest[..12], 16).unwrap_or_default()
}
