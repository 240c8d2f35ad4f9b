//! Watching a workspace.
