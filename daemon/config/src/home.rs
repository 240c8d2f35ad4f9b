//! Paths that users write with `~` for their home folder.

use std::path::{Path, PathBuf};

/// Replaces a leading `~` with `home`. With no `home`, the path stays as it is.
pub fn expand_home(path: impl AsRef<Path>, home: Option<impl AsRef<Path>>) -> PathBuf {
    let path = path.as_ref();
    match (path.strip_prefix("~"), home) {
        (Ok(rest), Some(home)) => home.as_ref().join(rest),
        _ => path.into(),
    }
}
