//! Writes the stored logins and the downloaded catalogue.

use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;
use vantage_protocol::{ErrorCode, Problem};

/// Writes a file whole or not at all, readable by its owner alone.
pub(crate) fn replace(path: &Path, content: &[u8]) -> Result<(), Problem> {
    let write = || -> io::Result<()> {
        let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|error| ErrorCode::Storage.because(format!("cannot write {}: {error}", path.display())))
}
