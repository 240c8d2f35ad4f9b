//! Buffers and hunks after a shell command or another program has changed files.

use serde_json::json;

use super::{OpenedFile, POEM, until_hunks};

#[tokio::test]
async fn an_open_file_follows_a_command() {
    let opened = OpenedFile::poem(false).await;
    opened.editor.command("set noautoread").await;
    opened.shell("sed s/two/TWO/ poem.txt > new.flag; mv new.flag poem.txt").await;
    opened.until_text(&POEM.replace("two", "TWO")).await;
    until_hunks(&opened.editor, &[2]).await;
    opened.editor.command("silent write").await;
    assert_eq!(opened.read("poem.txt"), POEM.replace("two", "TWO"));
    opened.editor.assert_quiet().await;
}

#[tokio::test]
async fn a_file_that_changed_on_disk_and_is_then_renamed_keeps_the_change() {
    for modified in [false, true] {
        let opened = OpenedFile::poem(modified).await;
        let theirs = POEM.replace("one", "theirs");
        opened.sandbox.write("poem.txt", &theirs);
        opened.calls(&[("rename_file", json!({ "path": "poem.txt", "new_path": "verse.txt" }))]).await;
        assert_eq!(opened.editor.eval("vim.fn.expand('%:t')").await, "verse.txt");
        assert_eq!(opened.text().await, if modified { POEM.replace("seven", "seven!") } else { theirs.clone() });
        assert_eq!(opened.editor.eval("pcall(vim.cmd, 'silent write')").await, !modified);
        assert_eq!(opened.read("verse.txt"), theirs);
    }
}

#[tokio::test]
async fn a_command_that_changes_a_thousand_files_opens_none_and_gives_one_summary() {
    let opened = OpenedFile::poem(false).await;
    opened.shell("mkdir many; for n in $(seq 1000); do echo $n > many/$n.txt; done; echo eight >> poem.txt").await;
    opened.until_text(&format!("{POEM}eight\n")).await;
    until_hunks(&opened.editor, &[8]).await;
    assert_eq!(opened.editor.eval("#vim.api.nvim_list_bufs() < 3").await, true);

    opened.editor.command("VantageChanges").await;
    opened.editor.until_screen("900 more files with 900 hunks").await;
    assert_eq!(
        opened.editor.eval("{ #vim.fn.getqflist(), #vim.api.nvim_list_bufs() < 110 }").await,
        json!([102, true])
    );
    opened.editor.assert_quiet().await;
}

#[tokio::test]
async fn the_summary_entry_is_rejected_and_unrejected_as_one() {
    let opened = OpenedFile::poem(false).await;
    opened.shell("mkdir many; for n in $(seq 160); do echo $n > many/$n.txt; done").await;
    opened.editor.command("VantageChanges").await;
    opened.editor.until_screen("60 more files").await;
    opened.editor.command("1VantageReject").await;
    opened.editor.until("#vim.fn.getqflist() == 100").await;
    assert_eq!(opened.editor.eval("#vim.fn.readdir('many')").await, 100);
    opened.editor.command("VantageUnreject").await;
    opened.editor.until_notified("changes to 60 files are pending again").await;
    assert_eq!(opened.editor.eval("#vim.fn.readdir('many')").await, 160);
}

#[tokio::test]
async fn an_editor_of_the_released_protocol_hears_of_many_changes_one_by_one() {
    let opened = OpenedFile::poem(false).await;
    let released = r#"
        local Socket = require("vantage.daemon.socket")
        local send = Socket.send
        function Socket.send(socket, payload)
          if vim.json.decode(payload).type ~= "open" then send(socket, payload) end
        end
        local handlers = require("vantage.daemon.calls").handlers
        local follow = handlers.follow
        function handlers.follow(event, reply)
          assert(event.path, "unknown event")
          follow(event, reply)
        end"#;
    opened.editor.lua(released).await;
    opened.shell("for n in $(seq 60); do echo $n > $n.txt; done; echo eight >> poem.txt").await;
    opened.until_text(&format!("{POEM}eight\n")).await;
}

#[tokio::test]
async fn a_buffer_follows_a_commands_rename_and_its_undo() {
    let opened = OpenedFile::poem(false).await;
    opened.shell("mv poem.txt verse.txt").await;
    opened.editor.until("vim.fn.expand('%:t') == 'verse.txt'").await;
    opened.editor.command("VantageUndo").await;
    opened.editor.until("vim.fn.expand('%:t') == 'poem.txt'").await;
    assert_eq!(opened.text().await, POEM);
}

#[tokio::test]
async fn undo_reverts_what_a_command_did_on_disk_under_unsaved_text() {
    for command in ["echo eight > new.flag; cat poem.txt >> new.flag; mv new.flag poem.txt", "rm poem.txt"] {
        let opened = OpenedFile::poem(true).await;
        let unsaved = opened.text().await;
        opened.shell(command).await;
        opened.editor.command("VantageUndo").await;
        opened.editor.until_notified("Undid the changes to poem.txt").await;
        assert_eq!((opened.read("poem.txt"), opened.text().await), (POEM.into(), unsaved));
    }
}
