//! Plans, jobs, the user's own commands and hooks, on a large and a small screen.

use serde_json::json;

use crate::daemon::changes::chat::content;
use crate::neovim::editor::Editor;
use crate::neovim::last_message;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_has_all, assert_lacks, until};

const SIZES: [(i64, i64); 2] = [(160, 50), (80, 24)];

async fn in_the_chat(sandbox: &Sandbox, (columns, rows): (i64, i64)) -> Editor {
    let editor = Editor::sized(sandbox, columns, rows).await;
    editor.edit(&sandbox.write("main.lua", "return 1\n")).await;
    editor.keys(":Vantage<CR>").await;
    editor
}

async fn until_gone(editor: &Editor, text: &str) {
    until(text, async || !editor.screen().await.contains(text)).await;
}

#[tokio::test]
async fn a_plan_is_edited_in_a_buffer_and_approved_with_one_key() {
    for size in SIZES {
        let sandbox = Sandbox::new().await;
        let editor = in_the_chat(&sandbox, size).await;
        sandbox.provider.script([Turn::text("1. Add it.\n2. Delete all.")]);
        editor.keys("/plan add it<CR>").await;
        editor.until_screen("The plan waits for approval  edit gW  approve go").await;
        assert_eq!(editor.eval("vim.fn.mode()").await, "i");

        editor.keys("<Esc>gW").await;
        editor.until_screen("approve and start <CR>").await;
        editor.keys("jccTest it.<Esc>q").await;
        until_gone(&editor, "approve and start").await;
        editor.keys("gW").await;
        editor.until_screen("Test it.").await;
        sandbox.provider.script([Turn::text("Built.")]);
        editor.keys("<CR>").await;
        editor.until_answered("Built.").await;
        let told = last_message(&sandbox);
        assert_has_all(&told, &["Plan mode is off", "1. Add it.\nTest it."]);
        assert_lacks(told, "Delete all");
        for gone in ["[plan]", "approve go", "approve and start"] {
            assert_lacks(editor.screen().await, gone);
        }

        sandbox.provider.script([Turn::text("1. Another."), Turn::text("Built again.")]);
        editor.keys("i/plan more<CR><Esc>").await;
        editor.until_screen("The plan waits").await;
        editor.keys("go").await;
        editor.until_answered("Built again.").await;
        assert_has(last_message(&sandbox), "I approve the plan.");
        editor.assert_quiet().await;
    }
}

#[tokio::test]
async fn a_typed_command_shows_its_output_and_other_text_never_runs() {
    for size in SIZES {
        let sandbox = Sandbox::new().await;
        let editor = in_the_chat(&sandbox, size).await;
        editor.keys("!echo answer $((6 * 7))").await;
        editor.until_screen("! Runs as a command").await;
        editor.keys("<CR>").await;
        editor.until_screen("answer 42").await;
        editor.until_screen("✓ $ echo answer").await;
        sandbox.provider.script([Turn::text("Only read.")]);
        editor.lua("V.chat({ args = '!touch made' })").await;
        editor.until_answered("Only read.").await;
        editor.until("V.history()[1] and V.history()[1].text:find('touch')").await;
        for (index, keys) in ["<Esc>gE", "<Esc>gZ", "<Esc>i<Up>"].into_iter().enumerate() {
            let answer = format!("Read again {index}.");
            sandbox.provider.script([Turn::text(&answer)]);
            editor.keys(keys).await;
            editor.until("vim.fn.getline(1) == ' !touch made'").await;
            assert_lacks(editor.screen().await, "Runs as a command");
            editor.keys("<CR>").await;
            editor.until_answered(&answer).await;
        }
        assert_eq!(content(&sandbox, "made"), None);
        editor.keys("!true<CR>").await;
        editor.until_answered("✓ $ true").await;
        editor.keys("<Esc>gE").await;
        editor.until_screen("! Runs as a command").await;
        assert_eq!(editor.eval("T.notices").await, json!(["Vantage: Undid it. No file was changed."]));
    }
}

#[tokio::test]
async fn a_job_stays_in_view_and_is_shown_and_stopped() {
    for size in SIZES {
        let sandbox = Sandbox::new().await;
        let editor = in_the_chat(&sandbox, size).await;
        editor.keys("!echo port $((8000 + 80)); sleep 600 &<CR><Esc>").await;
        editor.until_screen("show or stop gJ").await;
        editor.keys("gJ").await;
        editor.until_screen("1  running  echo port").await;
        editor.keys("<CR>").await;
        editor.until_screen("port 8080").await;
        editor.keys("x").await;
        editor.until_screen("Job 1, stopped").await;
        editor.keys("q").await;
        until_gone(&editor, "Job running").await;
        editor.assert_quiet().await;

        editor.keys("i!sleep 601 &<CR><Esc>").await;
        editor.until_screen("Job running: sleep 601").await;
        editor.until_answered("→ $ sleep 601").await;
        editor.command("VantageUndo").await;
        editor.until_notified("Stopped the job: sleep 601").await;
        until_gone(&editor, "Job running").await;
    }
}

#[tokio::test]
async fn a_hooks_failure_and_a_stop_hooks_objection_are_on_screen() {
    for size in SIZES {
        let sandbox = Sandbox::new().await;
        sandbox.configure_more(
            "[[hooks.Stop]]\ncommand = 'grep -q active.:true || exit 2'\n[[hooks.UserPromptSubmit]]\ncommand = 'exit 1'",
        );
        let editor = in_the_chat(&sandbox, size).await;
        let (pause, feed) = Turn::live();
        sandbox.provider.script([pause, Turn::text("Now done.")]);
        editor.keys("go<CR>").await;
        editor.until_screen("hook `exit 1` failed").await;
        feed.send("Done.");
        feed.finish();
        editor.until_answered("Now done.").await;
        editor.until_screen("Stop hook").await;
        assert_lacks(editor.screen().await, "Queued");
        assert_eq!(editor.eval("T.notices").await, json!([]));
    }
}

#[tokio::test]
async fn a_running_hook_and_a_failed_job_are_named() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[[hooks.Stop]]\ncommand = 'until [ -e go ]; do sleep 0.02; done'");
    let editor = in_the_chat(&sandbox, (80, 24)).await;
    sandbox.provider.script([Turn::text("Done.")]);
    editor.keys("go<CR>").await;
    editor.until_screen("○ Stop hook `until [ -e go ]").await;
    sandbox.write("go", "");
    editor.until_answered("Done.").await;
    until_gone(&editor, "○ Stop hook").await;

    sandbox.write("serve", "until [ -e fail ]; do sleep 0.02; done; exit 3");
    editor.keys("!sh serve &<CR>").await;
    editor.until_screen("→ $ sh serve (in the background)").await;
    sandbox.write("fail", "");
    editor.until_screen("✗ Job 1 failed with exit code 3: sh serve").await;
}
