//! Copying a file's owner and extended attributes. On Linux, the ACL is one of those attributes.

use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};

use rustix::fs::{XattrFlags, fgetxattr, fgetxattr_query, flistxattr, flistxattr_query, fremovexattr, fsetxattr};

/// These attributes vouch for a file's content, so the kernel resets them when the content changes.
const TIED_TO_CONTENT: [&[u8]; 3] = [b"security.capability", b"security.evm", b"security.ima"];

/// Copies all that it can, and then fails if something could not be copied.
pub(super) fn copy(from: &File, to: &File) -> io::Result<()> {
    let original = from.metadata()?;
    // Only root can change a file's owner, but the owner can still change the group.
    let group = fchown(to, None, Some(original.gid()));
    let mut result = fchown(to, Some(original.uid()), None).and(group);
    let wanted = names(from)?;
    // A new file inherits its folder's default ACL, which the original may not have.
    for name in names(to)?.iter().filter(|name| !wanted.contains(name)) {
        result = result.and(fremovexattr(to, name.as_slice()).map_err(io::Error::from));
    }
    for name in &wanted {
        result = result.and(copy_value(from, to, name));
    }
    result
}

fn copy_value(from: &File, to: &File, name: &[u8]) -> io::Result<()> {
    let wanted = value(from, name)?;
    if value(to, name).is_ok_and(|present| present == wanted) {
        return Ok(());
    }
    Ok(fsetxattr(to, name, &wanted, XattrFlags::empty())?)
}

fn names(file: &File) -> io::Result<Vec<Vec<u8>>> {
    // A file system that has no extended attributes answers with an error.
    let Ok(size @ 1..) = flistxattr_query(file) else { return Ok(Vec::new()) };
    let mut list = vec![0; size];
    let size = flistxattr(file, &mut list[..])?;
    let names = list[..size].split(|byte| *byte == 0);
    Ok(names.filter(|name| !name.is_empty() && !TIED_TO_CONTENT.contains(name)).map(Vec::from).collect())
}

fn value(file: &File, name: &[u8]) -> io::Result<Vec<u8>> {
    let mut value = vec![0; fgetxattr_query(file, name)?];
    let size = fgetxattr(file, name, &mut value[..])?;
    value.truncate(size);
    Ok(value)
}
