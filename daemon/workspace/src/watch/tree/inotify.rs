//! Linux's notifications about changes in folders.
//!
//! The kernel queues a notification before the write returns. Reading the queue until it is empty therefore gives every
//! finished write. No thread reads the queue meanwhile, and the kernel limits its length.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
use rustix::io::Errno;

use crate::watch::folders::folder_limit;

/// File systems on which another machine can write unnoticed: NFS, SMB, CIFS, SMB2, FUSE, 9P, Ceph, AFS, VirtualBox and
/// Lustre.
const REMOTE_FILE_SYSTEMS: [u32; 10] = [
    0x6969,
    0x517b,
    0xff53_4d42,
    0xfe53_4d42,
    0x6573_5546,
    0x0102_1997,
    0x00c3_6400,
    0x5346_414f,
    0x786f_4256,
    0x0bd0_0bd0,
];
/// A program that never stops writing must not keep `read` from returning.
const READ_LIMIT: usize = 100_000;

pub struct Inotify {
    queue: OwnedFd,
    /// The folder of each watch. A folder that has moved keeps its watch, and gets its new path when it is watched again.
    folders: HashMap<i32, PathBuf>,
    limit: usize,
}

impl Inotify {
    pub fn new() -> Option<Self> {
        let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        Some(Self { queue, folders: HashMap::new(), limit: folder_limit() })
    }

    /// Returns false if changes in the folder could go unnoticed.
    pub fn watch(&mut self, root: &Path, folder: &Path) -> bool {
        let names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::MOVE_SELF;
        // A write through a memory map is only reported when the file is closed.
        let contents = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
        let options = WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW | WatchFlags::EXCL_UNLINK;
        let path = root.join(folder);
        match inotify::add_watch(&self.queue, &path, names | contents | options) {
            Ok(watch) => {
                self.folders.insert(watch, folder.into());
                let is_remote =
                    rustix::fs::statfs(&path).is_ok_and(|it| REMOTE_FILE_SYSTEMS.contains(&(it.f_type as u32)));
                self.folders.len() <= self.limit && !is_remote
            }
            // The watch on the folder above reports when this folder returns or becomes readable.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS | Errno::NAMETOOLONG) => true,
            Err(_) => false,
        }
    }

    /// Ends a watch, unless its folder has been watched under another path meanwhile.
    pub fn unwatch(&mut self, watch: i32, folder: &Path) {
        if self.folders.get(&watch).is_some_and(|path| path == folder) {
            self.folders.remove(&watch);
            let _ = inotify::remove_watch(&self.queue, watch);
        }
    }

    /// Returns each path at which something happened, with the watch on the folder above if that watch reported it. The
    /// empty path means that notifications were lost, or that the root was replaced.
    pub fn read(&mut self) -> HashMap<PathBuf, Option<i32>> {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut reader = Reader::new(&self.queue, &mut buffer);
        let mut paths = HashMap::new();
        for _ in 0..READ_LIMIT {
            let event = match reader.next() {
                Ok(event) if !event.events().contains(ReadFlags::QUEUE_OVERFLOW) => event,
                Err(Errno::AGAIN) => return paths,
                _ => {
                    paths.insert(PathBuf::new(), None);
                    continue;
                }
            };
            let Some(folder) = self.folders.get(&event.wd()) else { continue };
            if let Some(name) = event.file_name() {
                paths.insert(folder.join(OsStr::from_bytes(name.to_bytes())), Some(event.wd()));
            } else if event.events().intersects(ReadFlags::IGNORED | ReadFlags::MOVE_SELF) {
                paths.entry(folder.clone()).or_default();
            }
            if event.events().contains(ReadFlags::IGNORED) {
                self.folders.remove(&event.wd());
            }
        }
        paths.insert(PathBuf::new(), None);
        paths
    }

    /// A descriptor that is readable while notifications wait.
    pub fn source(&self) -> Option<OwnedFd> {
        self.queue.try_clone().ok()
    }
}
