//! The prompt float, the composition, history, references and skills.

mod completion;
mod history;
mod references;

use crate::neovim::editor::Editor;
use crate::support::Sandbox;

/// The history in Neovim, newest first, as `kind text` with `~` before a draft.
pub const HISTORY: &str =
    "vim.tbl_map(function(e) return (e.submitted and '' or '~') .. e.kind .. ' ' .. e.text end, V.history())";

pub async fn editing_main() -> (Sandbox, Editor) {
    let sandbox = Sandbox::new().await;
    sandbox.daemon().await;
    let editor = Editor::sized(&sandbox, 80, 24).await;
    editor.edit(&sandbox.write("main.lua", "local one = 1\nlocal two = 2\n")).await;
    (sandbox, editor)
}

pub fn sent(sandbox: &Sandbox) -> String {
    sandbox.provider.requests().last().expect("the model was not called").body["messages"].to_string()
}
