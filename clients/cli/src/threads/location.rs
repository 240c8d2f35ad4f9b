//! Reads a place in a file from the command line, such as `src/main.rs:10-20`.

use std::convert::Infallible;
use std::path::Path;
use std::str::FromStr;

use vantage_protocol::{LineRange, Problem};

use crate::client::current_folder;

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
