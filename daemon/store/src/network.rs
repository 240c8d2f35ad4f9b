//! Detects network file systems, on which SQLite's write-ahead log (WAL) can corrupt the database.
//!
//! A WAL needs shared memory, which hosts cannot share, and SQLite does not detect this itself. `docs/reference/storage.md`
//! promises a rollback journal on each of the file systems below. The check is one `statfs` call.

use std::path::Path;

/// Returns the file system's name if `path` is on a network file system. FUSE counts, because it may be SSHFS or a
/// virtual machine's shared folder.
#[cfg(target_os = "linux")]
pub fn network_file_system(path: &Path) -> Option<&'static str> {
    match rustix::fs::statfs(path).ok()?.f_type as u32 {
        0x6969 => Some("NFS"),
        0x517B | 0xFF53_4D42 | 0xFE53_4D42 => Some("SMB"),
        0x5346_414F | 0x6B41_4653 => Some("AFS"),
        0x00C3_6400 => Some("Ceph"),
        0x0102_1997 => Some("9P"),
        0x0BD0_0BD0 => Some("Lustre"),
        0x4750_4653 => Some("GPFS"),
        0x6573_5546 => Some("FUSE"),
        _ => None,
    }
}

/// Returns a description if `path` is on a network file system.
#[cfg(not(target_os = "linux"))]
pub fn network_file_system(path: &Path) -> Option<&'static str> {
    const MNT_LOCAL: u64 = 0x1000;
    (u64::from(rustix::fs::statfs(path).ok()?.f_flags) & MNT_LOCAL == 0).then_some("a remote volume")
}
