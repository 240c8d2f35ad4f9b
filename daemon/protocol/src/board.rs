//! The board, which shows what every conversation is doing.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Approval, Session, Worktree};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Board {
    /// The conversations that wait come first, then the running ones, and then the rest by their last use.
    pub items: Vec<BoardRow>,
}

/// Each event holds the whole board. The first one is sent when the stream opens.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type")]
pub enum BoardEvent {
    #[serde(rename = "board.changed")]
    Changed { items: Vec<BoardRow> },
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct BoardRow {
    #[serde(flatten)]
    pub session: Session,
    pub state: BoardState,
    /// One line on what the conversation does, waits for, or did last.
    pub step: String,
    /// The number of the conversation's pending hunks, without those in a worktree.
    pub pending: usize,
    /// The known cost in US dollars, including that of sub-agents.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// What the conversation waits for, oldest first.
    pub approvals: Vec<Approval>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<Worktree>,
    /// The worktree, the check, the hunks and the cost, in a few words each.
    pub labels: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BoardState {
    /// A run waits for the user's answer.
    Waiting,
    Running,
    /// The last run has ended, and the user has not read it.
    Unread,
    /// The last run has failed, or was interrupted.
    Failed,
    Idle,
}

impl BoardState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Running => "running",
            Self::Unread => "unread",
            Self::Failed => "failed",
            Self::Idle => "idle",
        }
    }
}
