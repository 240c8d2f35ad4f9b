//! What a repository stores, and where. The sandbox needs this to decide what a command may see. Everything here blocks.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::command::offline_git;
use super::{Blobs, Repository, is_checkout_of};
use crate::Image;
use crate::sandbox::file_version;

const LIST_INDEX: &str = "ls-files -z";
const LIST_HISTORY: &str = "log -z --all --reflog --root -m --name-only --no-renames --no-show-signature --format=";

impl Repository {
    /// The real path of the folder that holds the settings and the history.
    pub fn shared_folder(&self) -> Option<PathBuf> {
        self.common_folder().canonicalize().ok()
    }

    /// The folders that hold the content of files, including those of submodules.
    pub fn content_folders(&self) -> Vec<PathBuf> {
        let shared = self.shared_folder();
        shared.iter().flat_map(|shared| ["objects", "lfs", "modules"].map(|name| shared.join(name))).collect()
    }

    /// Returns a value that changes when git stores something new.
    pub fn content_version(&self) -> Vec<Option<u64>> {
        let objects = self.common_folder().join("objects").read_dir();
        let folders = objects.into_iter().flatten().flatten().map(|entry| entry.path());
        folders.chain([self.git_folder.join("index")]).map(|path| file_version(&path)).collect()
    }

    pub fn settings_version(&self) -> Option<u64> {
        file_version(&self.common_folder().join("config"))
    }

    /// Calls `visit` once with each path that the index or any commit has. Returns false if git failed, or had not
    /// finished by `deadline`.
    pub fn visit_stored_paths(&self, deadline: Instant, mut visit: impl FnMut(PathBuf)) -> bool {
        let mut seen = HashSet::new();
        [LIST_INDEX, LIST_HISTORY].into_iter().all(|arguments| {
            let Ok(mut git) = offline_git(&self.top).args(arguments.split(' ')).spawn() else { return false };
            let names = git.stdout.take().into_iter().flat_map(|output| BufReader::new(output).split(0));
            // Git ends with an error if the pipe closes early.
            for name in names.map_while(Result::ok).take_while(|_| Instant::now() < deadline) {
                if !name.is_empty() && seen.insert(name.clone()) {
                    visit(self.top.join(OsStr::from_bytes(&name)));
                }
            }
            git.wait().is_ok_and(|status| status.success()) && Instant::now() < deadline
        })
    }

    /// Returns the files that are exactly as `HEAD` has them.
    pub fn committed<'a>(&self, files: impl IntoIterator<Item = &'a Path>) -> Vec<&'a Path> {
        let mut blobs = Blobs::in_git_folder(&self.git_folder);
        let mut is_committed = |file: &Path| {
            let blob = blobs.read(&[b"HEAD:", file.strip_prefix(&self.top).ok()?.as_os_str().as_bytes()].concat())?;
            Some(is_checkout_of(&blob, &Image::read(file).ok()??.bytes))
        };
        files.into_iter().filter(|file| is_committed(file) == Some(true)).collect()
    }

    /// The folders that `core.hooksPath` names in the settings.
    pub fn hook_folders(&self) -> Vec<PathBuf> {
        let listed = offline_git(&self.top).args(["config", "--path", "--get-all", "core.hooksPath"]).output();
        let listed = listed.map(|output| output.stdout).unwrap_or_default();
        String::from_utf8_lossy(&listed).lines().map(|line| self.top.join(line)).collect()
    }
}
