//! What the daemon learns about saves and unsaved text, also from a Neovim that has run no Vantage command.

use serde_json::json;

use super::{OpenedFile, POEM, edit, open, until_hunks};
use crate::neovim::editor::Editor;
use crate::support::provider::Turn;
use crate::support::{assert_has, until};

const RECORD_FRAMES: &str = r#"
    Sent = {}
    local Socket = require("vantage.daemon.socket")
    local send = Socket.send
    function Socket.send(socket, payload)
      send(socket, payload)
      table.insert(Sent, vim.json.decode(payload))
    end
    function Saves()
      return vim.iter(Sent):map(function(frame)
        return (frame.type or ""):match("^sav") and frame.type .. " " .. vim.fs.basename(frame.path) or nil
      end):totable()
    end
"#;

async fn until_unsaved_text_is_reported(editor: &Editor) {
    editor.until("vim.iter(Sent):any(function(frame) return frame.type == 'modified' and frame.paths[1] end)").await;
}

#[tokio::test]
async fn what_the_user_saves_during_a_command_is_not_the_commands_change() {
    let opened = OpenedFile::poem(false).await;
    let names = ["a.txt", "b.txt", "quit.txt"];
    let paths = names.map(|name| opened.sandbox.write(name, POEM));
    let other = open(&opened.sandbox, "quit.txt").await;
    opened.script_shell("touch started.flag; until [ -e go.flag ]; do sleep 0.02; done; echo made > made.txt");
    opened.start("auto").await;
    until("the command to start", async || opened.sandbox.project.join("started.flag").exists()).await;

    opened.editor.keys("x:silent write<CR>:silent write copy.txt<CR>:silent 1,2write part.txt<CR>").await;
    opened
        .editor
        .keys(":silent saveas new.txt<CR>:silent edit a.txt<CR>x:silent edit b.txt<CR>x:silent wall<CR>")
        .await;
    opened.editor.until("vim.fn.readfile('b.txt')[1] == 'ne'").await;
    other.quit_with("x:wq<CR>").await;
    opened.sandbox.write("go.flag", "");
    opened.finish().await;
    assert_eq!(opened.pending_files().await, ["made.txt"]);

    opened.editor.command("VantageUndo").await;
    opened.editor.until_notified("Undid the changes to made.txt").await;
    for path in paths {
        assert_eq!(std::fs::read_to_string(path).unwrap(), POEM[1..]);
    }
}

/// Starts a command that changes the poem's second line, and that then waits for `go.flag`.
async fn start_slow_change(opened: &OpenedFile) {
    let change = "sed s/two/TWO/ poem.txt > new.flag; touch -t 203001010000 new.flag; mv new.flag poem.txt";
    opened.script_shell(&format!("{change}; until [ -e go.flag ]; do sleep 0.02; done"));
    opened.start("auto").await;
    until("the command to change the file", async || opened.read("poem.txt").contains("TWO")).await;
}

#[tokio::test]
async fn a_save_that_the_user_confirms_over_a_commands_change_is_the_users() {
    let opened = OpenedFile::poem(false).await;
    start_slow_change(&opened).await;
    opened.editor.keys("x:write<CR>").await;
    opened.editor.until_screen("really want to write").await;
    opened.editor.keys("y<CR>").await;
    until("the save", async || opened.read("poem.txt") == POEM[1..]).await;
    opened.editor.until("not vim.bo.modified").await;
    opened.sandbox.write("go.flag", "");
    opened.finish().await;
    assert_eq!(opened.pending_files().await, [""; 0]);
}

#[tokio::test]
async fn a_commands_change_that_is_reloaded_and_saved_stays_pending() {
    let opened = OpenedFile::poem(false).await;
    start_slow_change(&opened).await;
    opened.editor.command("silent edit").await;
    until_hunks(&opened.editor, &[2]).await;
    opened.editor.command("silent write").await;
    opened.sandbox.write("go.flag", "");
    opened.finish().await;
    assert_eq!(opened.pending_files().await, ["poem.txt"]);
}

#[tokio::test]
async fn a_save_is_announced_before_the_write_and_ends_even_if_the_write_fails() {
    let opened = OpenedFile::poem(false).await;
    opened.sandbox.daemon().await;
    opened.editor.lua(RECORD_FRAMES).await;
    opened.editor.command("autocmd BufWritePre poem.txt lua Before = Saves()").await;
    opened.editor.keys(":silent write<CR>:silent! write missing/poem.md<CR>").await;
    opened.editor.until("#Saves() == 4").await;
    assert_eq!(opened.editor.eval("Before").await, json!(["saving poem.txt"]));
    let expected = ["saving poem.txt", "saved poem.txt", "saving poem.md", "saved poem.md"];
    assert_eq!(opened.editor.eval("Saves()").await, json!(expected));
}

#[tokio::test]
async fn typing_just_before_quitting_accepts_the_hunk_and_a_format_does_not() {
    let opened = OpenedFile::poem(false).await;
    opened.calls(&[("edit", edit("poem.txt", "two", "TWO")), ("edit", edit("poem.txt", "six", "SIX"))]).await;
    until_hunks(&opened.editor, &[2, 6]).await;

    let formatting = open(&opened.sandbox, "poem.txt").await;
    formatting.command("autocmd BufWritePre * silent! %s/^SIX/  SIX/").await;
    formatting.quit_with(":wq<CR>").await;
    open(&opened.sandbox, "poem.txt").await.quit_with("2GA mine<Esc>:wq<CR>").await;
    let api = opened.sandbox.daemon().await;
    until("only the formatted hunk to be pending", async || {
        let hunks = api.get("/v1/changes").await.json["items"][0]["hunks"].clone();
        hunks[0]["line"] == 6 && hunks[1].is_null()
    })
    .await;
}

#[tokio::test]
async fn a_neovim_that_ran_no_command_guards_its_unsaved_text_once_a_daemon_runs() {
    for daemon_is_first in [true, false] {
        let opened = OpenedFile::poem(false).await;
        opened.editor.lua(&format!("T.count_processes(); {RECORD_FRAMES}")).await;
        if daemon_is_first {
            opened.sandbox.daemon().await;
        }
        opened.editor.keys("x").await;
        opened.editor.until("package.loaded['vantage.daemon.background']").await;
        assert_eq!(opened.sandbox.socket().exists(), daemon_is_first);
        for _ in ["the first daemon", "the next daemon"] {
            let api = opened.sandbox.daemon().await;
            until_unsaved_text_is_reported(&opened.editor).await;
            opened.sandbox.provider.script([Turn::call("edit", edit("poem.txt", "two", "TWO")), Turn::text("Done.")]);
            let session = api.session_with(json!({ "workspace": opened.sandbox.project, "approval": "auto" })).await;
            api.ask(&session, "shout").await;
            assert_has(json!(api.entries(&session).await).to_string(), "unsaved changes");
            assert_eq!(opened.disk(), POEM.as_bytes());
            opened.editor.lua("Sent = {}").await;
            opened.sandbox.kill_daemon().await;
        }
        assert_eq!(opened.editor.eval("T.processes").await, 0);
        opened.editor.assert_quiet().await;
    }
}

#[tokio::test]
async fn the_first_daemon_is_found_in_the_usual_folders() {
    let opened = OpenedFile::poem(false).await;
    opened.editor.lua(&format!("vim.env.VANTAGE_HOME = nil; {RECORD_FRAMES}")).await;
    opened.editor.keys("x").await;
    opened.editor.until("package.loaded['vantage.daemon.background']").await;
    let mut serve = opened.sandbox.command(&opened.sandbox.binary);
    let _daemon = serve.arg("serve").env_remove("VANTAGE_HOME").spawn().unwrap();
    until_unsaved_text_is_reported(&opened.editor).await;
}
