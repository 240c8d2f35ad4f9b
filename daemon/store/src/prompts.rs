//! Prompt history.
