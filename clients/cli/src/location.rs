//! Reads a place in a file from the command line, such as `src/main.rs:10-20`, and shows paths as the user would type them.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use vantage_protocol::{LineRange, Problem};

use crate::client::current_folder;
use crate::terminal::one_line;

#[derive(Clone)]
pub struct Location {
    path: String,
    pub range: Option<LineRange>,
}

impl Location {
    pub fn absolute_path(&self) -> Result<String, Problem> {
        Ok(Path::new(&current_folder()?).join(&self.path).display().to_string())
    }
}

impl FromStr for Location {
    type Err = Infallible;

    /// A colon that is not followed by line numbers is part of the file's name.
    fn from_str(text: &str) -> Result<Self, Infallible> {
        let with_lines = || {
            let (path, lines) = text.rsplit_once(':')?;
            let (start, end) = lines.split_once('-').unwrap_or((lines, lines));
            Some(Self {
                path: path.into(),
                range: Some(LineRange { start: start.parse().ok()?, end: end.parse().ok()? }),
            })
        };
        Ok(with_lines().unwrap_or_else(|| Self { path: text.into(), range: None }))
    }
}

/// Returns the path that leads from `folder` to `path`. Both are absolute, or both start at the same folder.
pub fn relative_to(folder: &Path, path: &Path) -> PathBuf {
    let shared = path.iter().zip(folder).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| "..".as_ref());
    up.chain(path.iter().skip(shared)).collect()
}

/// Formats an absolute path from the current folder, on one line.
pub fn shown(path: &Path) -> String {
    let path = current_folder().map_or_else(|_| path.into(), |here| relative_to(Path::new(&here), path));
    one_line(&path.to_string_lossy())
}
