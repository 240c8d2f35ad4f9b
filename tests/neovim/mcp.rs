use serde_json::json;

use crate::daemon::mcp::remote::browse;
use crate::daemon::mcp::site::Site;
use crate::daemon::mcp::*;
use crate::neovim::editor::{Editor, PROMPT};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has};

#[tokio::test]
async fn a_resource_is_picked_into_the_prompt_and_the_servers_state_is_shown() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    editor.setup(&format!("{{ mcp = {{ notes = vim.json.decode([[{}]]) }} }}", scripted())).await;
    editor.lua("T.choose('The plan')").await;
    editor.command("VantageResource").await;
    editor.until_text(PROMPT, "@notes:note://plan").await;
    editor.until("vim.fn.mode() == 'i'").await;
    sandbox.provider.script([Turn::text("On Friday.")]);
    editor.keys("When?<Esc><CR>").await;
    editor.until_answered("On Friday.").await;
    assert_has(last_body(&sandbox).to_string(), "Ship on Friday.");

    editor.command("VantageServers").await;
    editor.until_screen("notes · running, 18 tools, 1 prompt, resources").await;
    editor.keys("s").await;
    editor.until_text("vantage_servers", "/notes:summary topic [tone] · Sum a topic up").await;
    editor.keys("q").await;
    editor.assert_quiet().await;

    sandbox.write("mode", "die");
    editor.command("VantageServers restart notes").await;
    editor.until_notified("The MCP server notes failed: it exited with 3.").await;
    editor.command("VantageStatus").await;
    editor.until_screen("out of cheese").await;
}

#[tokio::test]
async fn a_login_opens_the_browser() {
    let (sandbox, site) = (Sandbox::new().await, Site::start().await);
    site.state.lock().token = Some("unissued".into());
    sandbox.configure_more(&format!("[mcp.site]\nurl = '{}/mcp'", site.url));
    let editor = Editor::start(&sandbox).await;
    editor.lua("vim.ui.open = function(url) T.opened = url end").await;
    editor.command("VantageServers login").await;
    editor.until("T.opened").await;
    browse(editor.eval("T.opened").await.as_str().unwrap()).await;
    editor.until_notified("Logged in to site.").await;
    assert_eq!(editor.eval("vim.v.errmsg").await, json!(""));
}
