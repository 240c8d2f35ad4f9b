//! Lists and opens transcript files.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::forks::records::records;

pub const SIZE_LIMIT: u64 = 256 << 20;

pub fn open(path: &Path, size: u64) -> io::Result<impl Iterator<Item = io::Result<Value>> + use<>> {
    Ok(records(BufReader::new(File::open(path)?.take(size))))
}

pub fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|child| child.path())
}

/// Returns the name of a `.jsonl` file without the extension.
pub fn stem(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()?.strip_suffix(".jsonl")
}
