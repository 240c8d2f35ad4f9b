//! What git's index says about the files of a working tree. These functions block, and make git read no such file.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::Metadata;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Stdio;

use super::Repository;
use super::command::offline_git;

/// Selects the files that git may convert without a change in size.
const CONVERTED_FILES: &str = ":(exclude,attr:!filter !ident !working-tree-encoding)";
/// The flags for a conflict, `assume-unchanged`, `intent-to-add` and `skip-worktree`.
const UNRELIABLE_FLAGS: u32 = 0x3000 | 0x8000 | 1 << 29 | 1 << 30;

/// The parts of a file's metadata that the index records, each cut to 32 bits as in the index.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct IndexStat {
    ctime: (u32, u32),
    mtime: (u32, u32),
    inode: u32,
    size: u32,
}

struct IndexEntry<'a> {
    path: &'a OsStr,
    id: &'a str,
    stat: IndexStat,
    flags: u32,
}

impl IndexStat {
    pub fn of(found: &Metadata) -> Self {
        Self {
            ctime: (found.ctime() as u32, found.ctime_nsec() as u32),
            mtime: (found.mtime() as u32, found.mtime_nsec() as u32),
            inode: found.ino() as u32,
            size: found.len() as u32,
        }
    }
}

impl Repository {
    /// The paths from the top that git tracks although a rule ignores them.
    pub(crate) fn tracked_but_ignored(&self) -> Vec<PathBuf> {
        let listing = self.list(&["--cached", "--ignored", "--exclude-standard"]).unwrap_or_default();
        names(&listing).map(PathBuf::from).collect()
    }

    /// Finds the `files` whose exact bytes git has, and returns their blob ids. The keys are paths from the top.
    pub(crate) fn exact_blobs<'a>(&self, files: &HashMap<&'a OsStr, IndexStat>) -> Option<Vec<(&'a OsStr, String)>> {
        let index_time = IndexStat::of(&self.git_folder.join("index").metadata().ok()?).mtime;
        let listing = self.list(&["--stage", "--debug"])?;
        let converted = self.list(&["--", CONVERTED_FILES])?;
        let converted: HashSet<_> = names(&converted).collect();
        let mut rest = &listing[..];
        let clean = std::iter::from_fn(|| next_entry(&mut rest)).filter_map(|entry| {
            let (path, stat) = files.get_key_value(entry.path)?;
            // A file that is as new as the index may have changed again within the same clock tick.
            let is_reliable = entry.flags & UNRELIABLE_FLAGS == 0 && stat.ctime < index_time;
            (is_reliable && entry.stat == *stat && !converted.contains(path)).then_some((*path, entry.id, stat.size))
        });
        let clean: Vec<_> = clean.collect();
        // A blob of another size has other line endings. A partial clone may lack the blob.
        let sizes = self.blob_sizes(clean.iter().flat_map(|(_, id, _)| [id, "\n"]).collect())?;
        let exact = clean.into_iter().zip(sizes.lines()).filter(|((.., size), line)| line.parse() == Ok(*size));
        Some(exact.map(|((path, id, _), _)| (path, id.into())).collect())
    }

    fn list(&self, options: &[&str]) -> Option<Vec<u8>> {
        let mut command = offline_git(&self.top);
        let output =
            command.env_remove("GIT_LITERAL_PATHSPECS").args(["ls-files", "-z"]).args(options).output().ok()?;
        output.status.success().then_some(output.stdout)
    }

    /// Returns one line for each line of `ids`.
    fn blob_sizes(&self, ids: String) -> Option<String> {
        let mut command = offline_git(&self.top);
        command.args(["cat-file", "--batch-check=%(objectsize)", "--buffer"]).stdin(Stdio::piped());
        let mut child = command.spawn().ok()?;
        let mut requests = child.stdin.take()?;
        std::thread::scope(|scope| {
            scope.spawn(move || requests.write_all(ids.as_bytes()));
            String::from_utf8(child.wait_with_output().ok()?.stdout).ok()
        })
    }
}

fn names(listing: &[u8]) -> impl Iterator<Item = &OsStr> {
    listing.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(OsStr::from_bytes)
}

/// An entry is `MODE ID STAGE\tPATH\0`, and then five lines of labelled numbers. Git does not promise this format, so
/// parsing stops at anything else. The remaining files then count as changed.
fn next_entry<'a>(rest: &mut &'a [u8]) -> Option<IndexEntry<'a>> {
    let id = str::from_utf8(take_until(rest, b'\t')?).ok()?.split(' ').nth(1)?;
    let path = OsStr::from_bytes(take_until(rest, 0)?);
    let mut field = |label: &str, end: u8| str::from_utf8(take_until(rest, end)?).ok()?.strip_prefix(label);
    let time = |text: &str| {
        let (seconds, nanoseconds) = text.split_once(':')?;
        Some((seconds.parse().ok()?, nanoseconds.parse().ok()?))
    };
    let ctime = time(field("  ctime: ", b'\n')?)?;
    let mtime = time(field("  mtime: ", b'\n')?)?;
    field("  dev: ", b'\t')?;
    let inode = field("ino: ", b'\n')?.parse().ok()?;
    field("  uid: ", b'\n')?;
    let size = field("  size: ", b'\t')?.parse().ok()?;
    let flags = u32::from_str_radix(field("flags: ", b'\n')?, 16).ok()?;
    Some(IndexEntry { path, id, stat: IndexStat { ctime, mtime, inode, size }, flags })
}

fn take_until<'a>(rest: &mut &'a [u8], end: u8) -> Option<&'a [u8]> {
    let (taken, after) = rest.split_at(rest.iter().position(|byte| *byte == end)?);
    *rest = &after[1..];
    Some(taken)
}
