//! The editor's side of the daemon's WebSocket. `vantage acp` and `vantage lsp` both use it to act for an editor.

pub mod socket;
pub mod text;
