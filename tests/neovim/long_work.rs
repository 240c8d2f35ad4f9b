use serde_json::json;

use crate::daemon::long_work::{last, said};
use crate::neovim::editor::Editor;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn todos_show_below_the_chat_and_are_edited_in_a_window() {
    let sandbox = Sandbox::new().await;
    let items = json!([{ "text": "Sand", "status": "active" }, { "text": "Paint" }]);
    sandbox.provider.script([
        Turn::call("todos", json!({ "items": items })),
        Turn::text("Planned."),
        Turn::text("Seen."),
    ]);
    let editor = Editor::start(&sandbox).await;
    editor.command("Vantage plan it").await;
    editor.until_answered("Planned.").await;
    editor.until_screen("● Sand").await;
    editor.command("VantageTodos").await;
    editor.until_screen("- [ ] Paint").await;
    editor.keys("<CR>Govarnish<Esc>q").await;
    editor.until_screen("○ varnish").await;
    editor.until_screen("Todos 1/3").await;
    editor.command("Vantage go on").await;
    editor.until_answered("Seen.").await;
    assert_has(said(&last(&sandbox)), "- done: Sand\n- pending: Paint\n- pending: varnish");
    editor.assert_quiet().await;
}

#[tokio::test]
async fn the_tasks_window_follows_a_sub_agent_and_opens_its_conversation() {
    let sandbox = Sandbox::new().await;
    let (slow, feed) = Turn::live();
    let turns = [
        Turn::call("task", json!({ "prompt": "Find the door" })),
        Turn::call("ls", json!({})),
        slow,
        Turn::text("Done."),
    ];
    sandbox.provider.script(turns);
    let editor = Editor::start(&sandbox).await;
    editor.command("Vantage go").await;
    editor.until_screen("○ explore: ls").await;
    editor.command("VantageTasks").await;
    editor.until_screen("working · 1 call").await;
    feed.send("Behind the curtain.");
    feed.finish();
    editor.until_screen("completed · 1 call").await;
    editor.keys("<CR>").await;
    editor.until_screen("Behind the curtain.").await;
    editor.assert_quiet().await;
}

#[tokio::test]
async fn compact_and_clear_leave_the_transcript_whole_and_status_lists_what_is_loaded() {
    let sandbox = Sandbox::new().await;
    sandbox.write("AGENTS.md", "Tabs.");
    sandbox.provider.script([Turn::text(&"Wordy. ".repeat(60)), Turn::text("Gist."), Turn::text("Fresh.")]);
    let editor = Editor::start(&sandbox).await;
    editor.command("Vantage talk").await;
    editor.command("VantageCompact").await;
    editor.until_text("vantage", "A summary replaces").await;
    editor.command("VantageClear!").await;
    editor.command("Vantage again").await;
    editor.until_answered("Fresh.").await;
    assert_has(editor.text("vantage").await, "Wordy.");
    assert_lacks(said(&last(&sandbox)), "Gist.");
    assert_has(said(&last(&sandbox)), "Tabs.");
    editor.command("VantageStatus").await;
    editor.until_text("markdown", "`AGENTS.md`: always").await;
}
