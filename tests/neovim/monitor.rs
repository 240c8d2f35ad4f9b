//! Monitor mode.

use serde_json::json;

use crate::daemon::monitor::{THIRD_CHANGED, committed, monitoring};
use crate::neovim::editor::Editor;

const WHERE: &str = "vim.fn.expand('%:t') .. ':' .. vim.fn.line('.')";
const ENTRIES: &str = "vim.tbl_map(function(e) return e.status .. vim.fs.basename(e.path) end, V.monitor_entries())";

async fn until_at(editor: &Editor, place: &str) {
    editor.until(&format!("{WHERE} == {place:?}")).await;
}

#[tokio::test]
async fn changed_files_open_in_order_as_jumps_and_set_no_option() {
    let sandbox = committed(&["a", "b", "-c %#|.txt"]).await;
    let editor = monitoring(&sandbox, "").await;
    editor.command("set modeline").await;
    sandbox.write("b", THIRD_CHANGED);
    sandbox.write("a", "one\n2\n");
    sandbox.write("-c %#|.txt", "one\ntwo\nvim: set shiftwidth=7 :\n");
    until_at(&editor, "-c %#|.txt:3").await;
    assert_eq!(editor.eval("vim.bo.shiftwidth").await, 8);
    assert_eq!(editor.eval(ENTRIES).await, json!([" M-c %#|.txt", " Ma", " Mb"]));
    for (key, place) in [("<C-o>", "a:2"), ("<C-o>", "b:3"), ("<C-i>", "a:2")] {
        editor.keys(key).await;
        until_at(&editor, place).await;
    }
    sandbox.write("a", "again\n");
    editor.until_screen("again").await;
    sandbox.write("blob", b"\0\x01");
    editor.until_notified("blob changed").await;
    assert_eq!(editor.eval("{ V.monitor(), vim.v.errmsg }").await, json!([false, ""]));
}

#[tokio::test]
async fn own_writes_typing_and_unsaved_work_are_respected() {
    let sandbox = committed(&["mine", "theirs"]).await;
    let editor = monitoring(&sandbox, "self_write_grace_ms = 600000").await;
    editor.edit(&sandbox.project.join("mine")).await;
    editor.keys("isaved<Esc>:write<CR>i").await;
    editor.until("vim.fn.mode() == 'i'").await;
    sandbox.write("theirs", THIRD_CHANGED);
    editor.until("V.monitor_entries()[1]").await;
    assert_eq!(editor.eval(&format!("{{ {WHERE}, {ENTRIES} }}")).await, json!(["mine:1", [" Mtheirs"]]));

    editor.keys("<Esc>:edit theirs<CR>ccunsaved<Esc>").await;
    editor.until_screen("unsaved").await;
    sandbox.write("theirs", "newer\n");
    editor.until_notified("theirs changed on disk").await;
    assert_eq!(editor.eval("vim.fn.getline(1)").await, "unsaved");
}

#[tokio::test]
async fn the_composition_keeps_its_window_and_the_focus() {
    let sandbox = committed(&["a"]).await;
    let editor = monitoring(&sandbox, "").await;
    editor.command("VantageCompose").await;
    sandbox.write("a", "from the agent\n");
    editor.until_screen("from the agent").await;
    assert_eq!(editor.eval("V.is_composition_buffer()").await, true);
}

#[tokio::test]
async fn a_renderer_replaces_the_presentation_also_after_a_restart_of_the_daemon() {
    let sandbox = committed(&["a", "b"]).await;
    let options = "limit = 1, render = function(context) Got = context end, on_stop = function() Stopped = true end";
    let editor = monitoring(&sandbox, options).await;
    let path = sandbox.write("a", THIRD_CHANGED);
    editor.until("Got and Got.line == 3").await;
    let context = json!({ "path": path, "status": " M", "workspace": sandbox.project, "line": 3, "deleted": false, "text": true });
    assert_eq!(editor.eval("{ Got, vim.fn.bufname() }").await, json!([context, ""]));
    std::fs::remove_file(sandbox.project.join("b")).unwrap();
    editor.until("Got.deleted and not Got.line").await;
    assert_eq!(editor.eval(ENTRIES).await, json!([" Db"]));

    sandbox.kill_daemon().await;
    editor.until("vim.fn.writefile({ 'x' }, 'a') and not Got.deleted").await;
    assert_eq!(editor.eval("{ V.monitor(), Stopped }").await, json!([false, true]));
}

#[tokio::test]
async fn a_custom_source_is_polled_and_rescued_when_it_hangs() {
    let sandbox = committed(&["a", "b"]).await;
    let options = "interval_ms = 5, poll_timeout_ms = 100, source = function()
        Files, Polls, Kills = { { path = 'b', status = ' M' } }, 0, 0
        return {
          poll = function(answer)
            Polls = Polls + 1
            return Hang and { kill = function() Kills = Kills + 1 end } or answer(Files)
          end,
          first_hunk = function(_, answer) answer(2) end,
        }
      end";
    let editor = monitoring(&sandbox, options).await;
    editor.until("Polls > 2").await;
    editor.lua("Hang = true").await;
    editor.until("Kills > 1").await;
    let warnings = "#vim.tbl_filter(function(notice) return notice:find('no answer') end, T.notices)";
    assert_eq!(editor.eval(warnings).await, 1);
    editor.lua("Hang, Files[2] = false, { path = 'a', status = 'MM' }").await;
    until_at(&editor, "a:2").await;
    assert_eq!(editor.eval(ENTRIES).await, json!(["MMa"]));
    assert_eq!(editor.eval("{ V.monitor(), #vim.fn.timer_info() }").await, json!([false, 0]));
    assert!(!sandbox.socket().exists());

    editor.setup("{ monitor = { source = function() end } }").await;
    assert_eq!(editor.eval("V.monitor()").await, false);
    editor.until_notified("poll").await;
}
