//! A project's files as the user sees them: an editor's unsaved text where there is any, and otherwise the disk.
//! This crate knows nothing about models or permissions.

mod buffer;
mod charset;
pub mod diff;
mod digest;
mod disk;
mod editor;
mod editorconfig;
mod editors;
mod error;
mod fuzzy;
pub mod git;
mod glob;
mod grep;
mod image;
mod list;
mod path;
pub mod process;
mod queries;
mod recent;
mod replace;
mod root;
pub mod sandbox;
mod text;
mod walk;
pub mod watch;
mod whole_file;

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use buffer::{Buffer, Format};
pub use charset::Charset;
pub use digest::{digest, revision};
pub use editor::{Editor, Loading};
pub use editors::Editors;
pub use error::{Error, Result};
pub use fuzzy::FileFinder;
pub use git::{GitOverview, Uncommitted, git};
pub use glob::file_type_glob;
pub use grep::{Hit, Line, Query};
pub use image::{Image, Mode};
pub use list::Child;
pub use path::Place;
pub use recent::PerRecentWorkspace;
pub use root::{project_of, root_of};
pub use text::{Text, read_text_file};
pub use walk::{Found, Search};

#[derive(Clone)]
pub struct Workspace {
    root: PathBuf,
    editor: Option<Arc<dyn Editor>>,
}

impl Workspace {
    /// `root` is canonical, as `root_of` gives it.
    pub fn new(root: PathBuf, editor: Option<Arc<dyn Editor>>) -> Self {
        Self { root, editor }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }
}

/// Runs file I/O or long computation off the async thread.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let result = spawn_boxed(Box::new(|| Box::new(work()))).await;
    *result.downcast().expect("the result has the type that the work returns")
}

/// All blocking work has this one type. Otherwise tokio's task code is compiled again for each of hundreds of callers.
async fn spawn_boxed(work: Box<dyn FnOnce() -> Box<dyn Any + Send> + Send>) -> Box<dyn Any + Send> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
