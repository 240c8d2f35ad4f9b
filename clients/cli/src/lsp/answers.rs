//! Shows long text. LSP can only ask an editor to open a file, so each answer is written to a private Markdown file.
//! The files are removed when the server exits.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use lsp_types::MessageType;
use parking_lot::Mutex;
use rustix::process::{Pid, test_kill_process};
use serde_json::json;
use url::Url;
use vantage_config::Paths;
use vantage_protocol::{ErrorCode, Problem};

use super::folders::real_path;
use super::markdown::made_safe;
use super::server::Server;

const FOLDER_PREFIX: &str = "lsp-answers-";

pub struct Answers {
    folder: PathBuf,
    /// The files that were written, oldest first.
    files: Mutex<Vec<PathBuf>>,
}

impl Answers {
    pub fn new(paths: &Paths) -> Self {
        remove_leftovers(&paths.runtime);
        let folder = real_path(&paths.runtime).join(format!("{FOLDER_PREFIX}{}", std::process::id()));
        Self { folder, files: Mutex::default() }
    }

    pub fn contains(&self, real: &Path) -> bool {
        real.starts_with(&self.folder)
    }

    pub fn last(&self) -> Option<PathBuf> {
        self.files.lock().last().cloned()
    }

    /// Each answer gets a new file, because an editor may not reload a file that it has open.
    pub fn write(&self, name: &str, markdown: &str) -> Result<PathBuf, Problem> {
        let mut files = self.files.lock();
        let path = self.folder.join(format!("{name}-{}.md", files.len() + 1));
        let write = || -> io::Result<()> {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
            fs::write(&path, made_safe(markdown.trim_end()) + "\n")
        };
        write().map_err(|error| ErrorCode::Storage.because(format!("Cannot write {}: {error}.", path.display())))?;
        files.push(path.clone());
        Ok(path)
    }

    pub fn remove_all(&self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

pub async fn open(server: &Server, path: &Path) {
    // Helix handles this request without declaring it, so every editor is asked. Without `takeFocus`, Helix opens a split.
    let params = json!({ "uri": Url::from_file_path(path).ok(), "takeFocus": !server.capabilities.is_helix });
    if !server.peer.request("window/showDocument", params).await.is_ok_and(|result| result["success"] == true) {
        server.peer.show(MessageType::INFO, &format!("The answer is in {}", path.display()));
    }
}

/// Removes the folders of servers that were killed.
fn remove_leftovers(runtime: &Path) {
    for entry in fs::read_dir(runtime).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let pid = name.to_str().and_then(|name| name.strip_prefix(FOLDER_PREFIX)?.parse::<u32>().ok());
        if pid.and_then(|pid| Pid::from_raw(pid.try_into().ok()?)).is_some_and(|pid| test_kill_process(pid).is_err()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
