//! Decides which files may be loaded without asking the user: rules, skills, agents, memory, and their imports.

use std::path::{Path, PathBuf};

use vantage_config::{Document, DocumentError};
use vantage_policy::{Concern, Verdict};

use crate::RunContext;

impl RunContext {
    pub fn home(&self) -> Option<PathBuf> {
        self.env.get("HOME").map(|home| self.workspace.place(home).real)
    }

    /// Reads a file if it is not secret, and if its real path is in the workspace or in the folder `also`.
    pub fn auto_load(&self, path: &Path, also: Option<&Path>) -> Result<Document, DocumentError> {
        self.check_auto_load(path, also).and_then(|()| Document::read(path))
    }

    pub fn check_auto_load(&self, path: &Path, also: Option<&Path>) -> Result<(), DocumentError> {
        let place = self.workspace.place(path);
        let is_covered = also.is_some_and(|folder| place.real.starts_with(folder));
        let cause = match self.gate.judge_read(&place.real, &place.named) {
            Verdict::Allow => return Ok(()),
            Verdict::Ask(Concern::Outside(_) | Concern::BroadWorkspace) if is_covered => return Ok(()),
            Verdict::Ask(concern) => concern.to_string(),
            Verdict::Deny(cause) => cause,
        };
        Err(DocumentError { path: path.into(), line: 1, cause })
    }
}
