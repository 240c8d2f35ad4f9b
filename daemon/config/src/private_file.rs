//! Writes a file of Vantage's own whole or not at all, readable only by the user.

use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;
use vantage_protocol::{ErrorCode, Problem};

/// Creates or replaces the file.
pub fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    Ok(stage(path, content)?.persist(path).map(drop)?)
}

/// Fails if the file exists.
pub fn write_new(path: &Path, content: &[u8]) -> io::Result<()> {
    Ok(stage(path, content)?.persist_noclobber(path).map(drop)?)
}

/// Like [`write`], with an error that names the file.
pub fn save(path: &Path, content: &[u8]) -> Result<(), Problem> {
    write(path, content)
        .map_err(|error| ErrorCode::Storage.because(format!("cannot write {}: {error}", path.display())))
}

/// Writes a temporary file beside `path`. Such a file has the mode 0600.
fn stage(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    Ok(file)
}
