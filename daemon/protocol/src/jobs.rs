//! Jobs, which are commands that run in the background.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::SessionId;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Job {
    /// The job's number in its conversation.
    pub id: usize,
    pub session: SessionId,
    pub command: String,
    pub status: JobStatus,
    /// Present once the job has exited by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[schema(value_type = String, format = DateTime)]
    pub started_at: Timestamp,
    /// The last 64 KiB that the job has printed, with secrets masked. A list of jobs leaves this out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    Running,
    Exited,
    /// The user, the model or an undo has stopped the job.
    Stopped,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Jobs {
    /// The jobs, oldest first.
    pub items: Vec<Job>,
}
