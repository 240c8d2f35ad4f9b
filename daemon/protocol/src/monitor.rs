//! Events about changes that other programs make to a workspace's files.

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
    /// Replaces the individual events when too many files change at once.
    #[serde(rename = "monitor.flood")]
    Flood { count: usize },
    /// The system cannot watch this workspace, so the daemon polls it and reports changes with a delay.
    #[serde(rename = "monitor.polling")]
    Polling { detail: String },
    /// The daemon could not inspect some changes. It tries again at the next change.
    #[serde(rename = "monitor.warning")]
    Warning { detail: String },
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DiskChange {
    /// The path, relative to the workspace.
    pub path: String,
    /// The two status characters of `git status --porcelain`. Both are spaces if the file matches the last commit
    /// again.
    pub status: String,
    /// The first line that differs from the last commit, from 1. A file that is not in that commit is compared with its
    /// last reported text.
    pub line: usize,
    /// The first line that this change has touched, from 1. The file is compared with its last reported text, or else
    /// with the last commit.
    pub edited_line: usize,
    pub deleted: bool,
    /// False for a file that an editor should not open automatically: a binary file, a very large file or a link.
    pub text: bool,
    /// The modification time, in seconds since the Unix epoch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mtime: Option<i64>,
}
