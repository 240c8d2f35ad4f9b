//! The watcher, and monitor mode in Neovim.

mod feed;

use crate::neovim::editor::Editor;
use crate::support::Sandbox;

pub const TEXT: &str = "one\ntwo\nthree\n";
pub const THIRD_CHANGED: &str = "one\ntwo\n3\n";

/// A project with `TEXT` committed under each name.
pub async fn committed(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new().await;
    for name in names {
        sandbox.write(name, TEXT);
    }
    commit(&sandbox).await;
    sandbox
}

pub async fn commit(sandbox: &Sandbox) {
    sandbox.git(&["add", "-A"]).await;
    sandbox.git(&["-c", "gc.auto=0", "commit", "-qm", "Add files"]).await;
}

pub async fn monitoring(sandbox: &Sandbox, options: &str) -> Editor {
    let editor = Editor::start(sandbox).await;
    editor.setup(&format!("{{ monitor = {{ {options} }} }}")).await;
    let callback = "function(event) Started = event.data.workspace end";
    editor
        .lua(&format!(
            "vim.api.nvim_create_autocmd('User', {{ pattern = 'VantageMonitorStarted', callback = {callback} }})"
        ))
        .await;
    editor.command("VantageMonitor").await;
    editor.until(&format!("Started == {:?}", sandbox.project)).await;
    editor
}
