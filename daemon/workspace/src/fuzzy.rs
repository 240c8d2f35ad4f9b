//! Finds a file from a few of the letters in its path. The list of files is kept current between keystrokes.

use std::cmp::Reverse;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use parking_lot::Mutex;

use crate::watch::FileList;
use crate::{Error, PerRecentWorkspace, Result, blocking};

const FILE_LIMIT: usize = 1_000_000;
/// Where the system reports no changes, a refresh reads the whole tree. Keystrokes within this time share one.
const RESCAN_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct FileFinder(PerRecentWorkspace<Mutex<Option<Files>>>);

struct Files {
    list: FileList,
    /// The list's paths, each followed by a NUL. Reading them from one block of memory halves the time of a search.
    paths: String,
    /// `None` until a refresh has found all files.
    refreshed_at: Option<Instant>,
}

impl FileFinder {
    /// Returns the best `limit` matches among the files that git does not ignore. Among equally good matches, shorter
    /// paths come first.
    pub async fn find(&self, root: &Path, query: &str, limit: usize) -> Result<Vec<String>> {
        let pattern = Pattern::parse(query, CaseMatching::Smart, Normalization::Smart);
        let files = self.0.get(root);
        let folder = root.to_owned();
        let find = move || {
            folder.read_dir()?;
            let mut slot = files.lock();
            let new = || Files { list: FileList::new(&folder, |_| false), paths: String::new(), refreshed_at: None };
            // The slot is empty during the refresh, so a failure leaves no incomplete list.
            let files = slot.take().unwrap_or_else(new).refreshed()?;
            Ok(best_matches(slot.insert(files).paths.split_terminator('\0'), &pattern, limit))
        };
        blocking(find).await.map_err(|cause| Error::Io { path: root.display().to_string(), cause })
    }
}

impl Files {
    fn refreshed(mut self) -> io::Result<Self> {
        if self.list.has_notifications() || self.refreshed_at.is_none_or(|time| time.elapsed() > RESCAN_INTERVAL) {
            let too_many = || io::Error::other("it has over a million files. Use a smaller folder as the workspace");
            if !self.list.refresh(FILE_LIMIT).ok_or_else(too_many)?.is_empty() {
                self.paths = self.list.paths().flat_map(|path| [path, "\0"]).collect();
            }
            self.refreshed_at = Some(Instant::now());
        }
        Ok(self)
    }
}

fn best_matches<'a>(paths: impl Iterator<Item = &'a str>, pattern: &Pattern, limit: usize) -> Vec<String> {
    let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
    let mut letters = Vec::new();
    let rank = |path: &'a str| {
        let score = pattern.score(Utf32Str::new(path, &mut letters), &mut matcher)?;
        Some((Reverse(score), path.len(), path))
    };
    let mut ranked: Vec<_> = paths.filter_map(rank).collect();
    if ranked.len() > limit {
        ranked.select_nth_unstable(limit);
        ranked.truncate(limit);
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(.., path)| path.into()).collect()
}
