//! Takes the place of `inotify.rs` on other systems. No value of this type exists, so the whole tree is scanned.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

pub enum Inotify {}

impl Inotify {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn watch(&mut self, _root: &Path, _folder: &Path) -> bool {
        match *self {}
    }

    pub fn unwatch(&mut self, _watch: i32, _folder: &Path) {
        match *self {}
    }

    pub fn read(&mut self) -> HashMap<PathBuf, Option<i32>> {
        match *self {}
    }

    pub fn source(&self) -> Option<OwnedFd> {
        match *self {}
    }
}
