//! Changes that other programs make.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type")]
pub enum MonitorEvent {
    /// The first event. Every change after it is reported.
    #[serde(rename = "monitor.ready")]
    Ready {
        #[schema(value_type = String)]
        workspace: PathBuf,
    },
    #[serde(rename = "file.changed")]
    Changed(DiskChange),
    /// Stands for more changes at once than anyone would look at one by one.
    #[serde(rename = "monitor.flood")]
    Flood { count: usize },
    /// The system cannot watch this workspace, so changes come later.
    #[serde(rename = "monitor.polling")]
    Polling { detail: String },
    /// Changes could not be looked at. They are tried again with the next.
    #[serde(rename = "monitor.warning")]
    Warning { detail: String },
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DiskChange {
    /// Relative to the workspace.
    pub path: String,
    /// The two characters of `git status --porcelain`. Two spaces if the file is back to its committed text.
    pub status: String,
    /// The first that differs from the last commit, from 1. In a file that is not in it, from the last report.
    pub line: usize,
    pub deleted: bool,
    /// False for what an editor should not open unasked: a binary or very large file, or a link.
    pub text: bool,
    /// Seconds since the Unix epoch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mtime: Option<i64>,
}
